"""Compiles device code to LLVM IR for NVPTX, which is embedded in a section of the host's object.

It becomes PTX when the program is linked.
"""

from pathlib import Path

from cufrt.compiler.flang import passes
from cufrt.compiler.flang.builder import (
    EXTERNAL,
    LLVM_POINTER,
    FirBuilder,
    LlvmBuilder,
    add_global,
    add_llvm_global,
    add_llvm_string,
)
from cufrt.compiler.ir import syntax, types
from cufrt.compiler.ir.model import Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload import names as device_names
from cufrt.compiler.offload.procedures import DeviceCode
from cufrt.compiler.settings import Settings
from cufrt.compiler.targets.nvptx.device_ir import TRIPLE, adapt_to_gpu
from cufrt.compiler.targets.nvptx.entries import add_entries
from cufrt.compiler.targets.nvptx.link import GPU_IMAGE, SECTION
from cufrt.compiler.targets.nvptx.printing import lower_prints
from cufrt.compiler.targets.target import Target


class NvptxTarget(Target):
    def __init__(self, settings: Settings, unit: str) -> None:
        super().__init__(settings, unit)
        self._shared: dict[str, int] = {}
        self._llvm_ir = ""

    def allocate_static_shared(self, build: FirBuilder, name: str, nbytes: int) -> Value:
        symbol, type_ = f"cufrt_shared_{len(self._shared)}", types.format_array("i8", nbytes)
        self._shared[symbol] = nbytes
        return build.address_of(
            add_global(build.module, symbol, type_).symbol, types.format_ref(type_)
        )

    def has_own_data(self) -> bool:
        return True

    def prepare_device_code(self, code: DeviceCode) -> None:
        lower_prints(code.module)
        for kernel in code.kernels:
            add_entries(code.module, kernel)

    def compile_device_code(self, code: DeviceCode) -> list[Path]:
        if not code.module.symbols:
            return []
        toolchain = self.settings.toolchain
        lowering = [
            *passes.get_fir_optimization_passes(True, stack_arrays=False),
            *passes.get_code_generation_passes(True, for_host=False),
        ]
        module = Module(toolchain.run_fir_opt(code.module.format_text(), lowering))
        adapt_to_gpu(module, code, self._shared)
        llvm_ir = toolchain.translate_to_llvm_ir(module.format_text(), f"--target={TRIPLE}")
        managed = [variable.symbol for variable in code.own_variables if variable.is_managed]
        exported = [device_names.get_entry_symbol(kernel.symbol) for kernel in code.kernels]
        exported += [
            device_names.get_entry_symbol(kernel.symbol, is_specialized=True)
            for kernel in code.kernels
            if kernel.is_specialized
        ]
        exported += [variable.symbol for variable in code.own_variables]
        header = f"; {' '.join([self.settings.target, *exported])}\n"
        self._llvm_ir = header + syntax.add_managed_annotations(llvm_ir, managed)
        return []

    def embed_device_code(self, host: Module, code: DeviceCode) -> None:
        if not self._llvm_ir:
            return
        payload = add_llvm_string(
            host, f"cufrt_device_ir_{self.unit}", self._llvm_ir, "#llvm.linkage<weak>"
        )
        payload.set_attribute("section", syntax.quote_string(SECTION))
        # These symbols make the linker extract the object from a library.
        for procedure, body in code.walk_bodies():
            if not body.has_attribute("llvm.linkage"):
                zero = syntax.format_typed_number(0, "i8")
                add_llvm_global(
                    host,
                    device_names.get_device_version(procedure.symbol),
                    "i8",
                    EXTERNAL,
                    value=zero,
                )

    def build_image(self, build: LlvmBuilder, code: DeviceCode) -> Value:
        """Returns the GPU image, which the link step defines from every object's device code."""
        procedures = code.procedures.values()
        needed = {
            device_names.get_device_version(s)
            for p in procedures
            for s in p.calls - code.procedures.keys()
        }
        needed |= {
            device_names.get_address_slot_symbol(symbol)
            for p in procedures
            for symbol in p.variables
        }
        needed |= code.imported_constants
        # Nothing else in the host's code would make the linker take these from a library.
        for symbol in sorted(needed):
            build.call("cufrt_add_root", [build.external_address(symbol), build.constant(0, "i64")])
        image = build.external_address(GPU_IMAGE, "#llvm.linkage<extern_weak>")
        return build.call("cufrt_select_gpu_image", [image], LLVM_POINTER).result
