"""The last step: compiles host code in the LLVM dialect, with the device code, to one object."""

from cufrt.compiler.flang.toolchain import run_tool
from cufrt.compiler.openmp.image import compile_image
from cufrt.compiler.unit import Unit


def write_object(unit: Unit) -> None:
    assert unit.device_objects
    settings, device_parts = unit.settings, unit.device_objects.result()
    toolchain, llvm_ir = settings.toolchain, unit.output.with_suffix(".ll")
    joins_objects = bool(device_parts) and not settings.flags.assembly_only
    host_output = unit.output.with_suffix(".host.o") if joins_objects else unit.output

    def compile_host(text: str) -> str:
        code = toolchain.translate_to_llvm_ir(text)
        if device_parts and not joins_objects:
            code = run_tool([toolchain.find_tool("llvm-link"), "-S", "-", *device_parts], code)
        llvm_ir.write_text(code, errors="surrogateescape")
        options = [*settings.frontend_options, settings.optimization_level]
        if unit.has_openmp_image:
            options.append(f"-fembed-offload-object={compile_image(unit, llvm_ir)}")
        toolchain.compile_ir(llvm_ir, options, host_output)
        return ""

    unit.run_tool_on_module(unit.host, compile_host)
    if joins_objects:
        run_tool(["ld", "-r", host_output, *device_parts, "-o", unit.output])
