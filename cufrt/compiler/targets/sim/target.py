"""Compiles device code to an ordinary object, which the simulated device calls."""

from functools import cache
from pathlib import Path

from cufrt._core import ffi
from cufrt.compiler.flang import names
from cufrt.compiler.flang.builder import (
    INTERNAL,
    LLVM_POINTER,
    POINTER,
    FirBuilder,
    LlvmBuilder,
    add_global,
    define_as_zero,
)
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.offload import names as device_names
from cufrt.compiler.offload.procedures import DeviceCode, Procedure
from cufrt.compiler.settings import Settings
from cufrt.compiler.targets.entries import get_parameter_bytes
from cufrt.compiler.targets.prelude import read_prelude
from cufrt.compiler.targets.sim.checked_code import CheckedCode
from cufrt.compiler.targets.sim.entries import add_entry
from cufrt.compiler.targets.sim.execution_modes import add_spin_yields, get_execution_mode
from cufrt.compiler.targets.sim.worker_parameter import STATIC_SHARED, pass_worker
from cufrt.compiler.targets.target import Target
from cufrt.errors import UnsupportedError

_PRELUDE = Path(__file__).with_name("prelude.fir")
_CHECKS = Path(__file__).with_name("checks.fir")
_SHARED_ALIGNMENT = 256
_MAX_INLINED_ACCESSES = 200


@cache
def uses_avx2() -> bool:
    """Returns true if this CPU has AVX2, in which case kernels are compiled for it.

    Its masked stores let a loop over threads be vectorised despite `if (i <= n)`.
    """
    return " avx2 " in Path("/proc/cpuinfo").read_text()


def _get_field_offsets(member: str) -> dict[str, object]:
    """Returns the offset in a `WorkerView` of each field of its `member`."""
    view = dict(ffi.typeof("WorkerView").fields)[member]
    return {name: view.offset + field.offset for name, field in view.type.fields}


def _get_checked_entry(kernel: Procedure) -> str:
    return device_names.get_entry_symbol(kernel.symbol) + "_checked"


def _add_entries(code: DeviceCode, kernel: Procedure) -> list[Operation]:
    """Defines and returns the plain and the checked entry of `kernel`."""
    body = device_names.get_device_version(kernel.symbol)
    checked_body = device_names.get_checked_version(body)
    plain_mode = get_execution_mode(code, kernel, is_checked=False)
    checked_mode = get_execution_mode(code, kernel, is_checked=True)
    plain, checked = device_names.get_entry_symbol(kernel.symbol), _get_checked_entry(kernel)
    return [
        add_entry(code.module, plain, body, kernel, plain_mode),
        add_entry(code.module, checked, checked_body, kernel, checked_mode, is_checked=True),
    ]


def _reject_unsupported(code: DeviceCode) -> None:
    for procedure, body in code.walk_bodies():
        if procedure.cluster:
            raise UnsupportedError(
                procedure.location, "the simulated device does not run thread block clusters"
            )
        for operation in body.walk_operations():
            if operation.name.startswith("nvvm."):
                raise UnsupportedError(
                    operation.location,
                    f"the simulated device does not run this intrinsic ({operation.name})",
                )


def _redirect_output(code: DeviceCode) -> None:
    """Sends the I/O statements of `code` to a unit that only device code uses.

    The host may be in the middle of a PRINT, and a unit takes one statement at a time.
    """
    for begin in code.module.find_calls_to(*names.UNIT_ARGUMENT):
        position, build = (
            names.UNIT_ARGUMENT[begin.callee],
            FirBuilder.create_above(code.module, begin),
        )
        begin.set_operand(
            position, build.call("cufrt_get_device_unit", [begin.operands[position]], "i32").result
        )
        for end in (user for user in begin.result.users if user.callee == names.END_STATEMENT):
            FirBuilder.create_below(code.module, end).call("cufrt_flush_device_output")


class SimTarget(Target):
    def __init__(self, settings: Settings, unit: str) -> None:
        super().__init__(settings, unit)
        self._shared_start = f"cufrt_shared_start_{unit}"
        self._shared_bytes = 0

    def allocate_static_shared(self, build: FirBuilder, name: str, nbytes: int) -> Value:
        """Returns the address of a static shared variable of `nbytes`.

        Each block has one area for the whole program's shared variables. This file's start at an
        offset that is assigned when the program starts.
        """
        if self._shared_start not in build.module.symbols:
            define_as_zero(build.module, add_global(build.module, self._shared_start, "i64"))
        start = build.load(build.address_of(self._shared_start, types.format_ref("i64")))
        offset = build.arith("addi", start, build.constant(self._shared_bytes, "i64"))
        self._shared_bytes += (nbytes // _SHARED_ALIGNMENT + 2) * _SHARED_ALIGNMENT
        return build.call(STATIC_SHARED, [offset, build.constant(nbytes, "i64")], POINTER).result

    def has_own_data(self) -> bool:
        return False

    def prepare_device_code(self, code: DeviceCode) -> None:
        _reject_unsupported(code)
        _redirect_output(code)
        add_spin_yields(code)
        self._checked = CheckedCode(code.module, self.unit)
        self._checked.add_versions(code)
        entries = [entry for kernel in code.kernels for entry in _add_entries(code, kernel)]
        pass_worker(code.module, entries)

    def compile_device_code(self, code: DeviceCode) -> list[Path]:
        if not code.procedures:
            return []
        code.module.include_prelude(read_prelude(_PRELUDE, _get_field_offsets("kernel")))
        inlined = f"llvm.linkage = {INTERNAL}, passthrough = "
        # Inlining thousands of checks would take minutes to compile.
        is_small = len(self._checked.table) <= _MAX_INLINED_ACCESSES
        attributes = {
            "inlined": inlined + '["alwaysinline"]',
            "checker": inlined + ('["alwaysinline"]' if is_small else '["noinline"]'),
        }
        code.module.include_prelude(
            read_prelude(_CHECKS, _get_field_offsets("checks") | attributes)
        )
        source = self.settings.work_directory / f"{self.unit}.device.fir"
        source.write_text(code.module.format_text(), errors="surrogateescape")
        options = [*self.settings.code_options, "-O2", "-vectorize-loops", "-vectorize-slp"]
        options.append("-debug-info-kind=line-tables-only")
        if uses_avx2():
            options += ["-target-feature", "+avx2"]
        output = source.with_suffix(".ll" if self.settings.flags.assembly_only else ".o")
        self.settings.toolchain.compile_ir(source, options, output)
        return [output]

    def _define_kernel(
        self, build: LlvmBuilder, image: Value, code: DeviceCode, kernel: Procedure
    ) -> None:
        entry = device_names.get_entry_symbol(kernel.symbol)
        plain_mode = get_execution_mode(code, kernel, is_checked=False)
        checked_mode = get_execution_mode(code, kernel, is_checked=True)
        reachable, _ = code.find_reachable(kernel)
        constants = (
            v.type.nbytes or 0 for v in code.variables.values() if v.attribute == "constant"
        )
        facts = ffi.new("KernelFacts *")
        facts.mode, facts.checked_mode = plain_mode, checked_mode
        facts.parameter_count = len(kernel.dummies)
        facts.shared_bytes = sum(procedure.shared_bytes for procedure in reachable)
        facts.local_bytes = sum(procedure.local_bytes for procedure in reachable)
        facts.constant_bytes = sum(constants)
        facts.max_threads = next(iter(kernel.launch_bounds), 0)
        numbers = [*memoryview(ffi.buffer(facts)).cast("i"), *get_parameter_bytes(kernel)]
        entries = [entry, _get_checked_entry(kernel)]
        arguments = [build.string_constant(entry), *map(build.external_address, entries)]
        build.call(
            "cufrt_sim_define_kernel",
            [image, *arguments, build.integer_array(f"{entry}_facts", numbers)],
        )

    def build_image(self, build: LlvmBuilder, code: DeviceCode) -> Value:
        image = build.call("cufrt_sim_image", (), LLVM_POINTER).result
        if uses_avx2() and code.procedures:
            build.call("cufrt_sim_require_avx2")
        if self._shared_bytes:
            size = build.constant(self._shared_bytes, "i64")
            build.call(
                "cufrt_sim_reserve_shared", [build.external_address(self._shared_start), size]
            )
        if code.procedures:
            table = self._checked.table
            accesses = [build.string_constant("".join(table)), build.constant(len(table))]
            build.call(
                "cufrt_sim_define_accesses",
                [build.external_address(self._checked.first_access), *accesses],
            )
        for kernel in code.kernels:
            self._define_kernel(build, image, code, kernel)
        for variable in code.own_variables:
            address_slot = build.address_of(device_names.get_address_slot_symbol(variable.symbol))
            arguments = [
                build.string_constant(variable.symbol),
                address_slot,
                build.address_of(variable.symbol),
            ]
            build.call("cufrt_sim_define_variable", [image, *arguments])
        return image
