"""Moves a region into a new kernel, and replaces the region with a launch of that kernel."""

from dataclasses import dataclass

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.flang.operands import get_operands
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import set_signature
from cufrt.compiler.offload import names as device_names
from cufrt.compiler.offload.loops import combining
from cufrt.compiler.offload.loops.captures import Capture, Region, get_character_length
from cufrt.compiler.offload.loops.roles import (
    MAX_BYTES_BY_VALUE,
    Plan,
    Role,
    is_array,
    is_on_device,
)
from cufrt.compiler.offload.parameters import get_parameter_index, request_descriptor_copy
from cufrt.errors import UnsupportedError


@dataclass
class _Parameter:
    actual: Value
    name: str = ""
    by_value: bool = False
    staged_bytes: Value | None = None
    """The size of the copy of host memory that the launch gives the kernel, if it makes one."""
    use: int = lib.STAGED_INPUT
    copies_descriptor: bool = False


class OutlinedKernel:
    def __init__(self, region: Region, title: str) -> None:
        module, operation = region.module, region.operation
        self.region, self.host = region, FirBuilder.create_above(module, operation)
        symbol = device_names.get_outlined_symbol(
            fortran.get_enclosing_function(operation).symbol, len(module.symbols)
        )
        self.device = FirBuilder.create_function(module, symbol, location=operation.location.text)
        self.function = module.symbols[symbol]
        self.function.set_attribute(names.CUDA_PROCEDURE, names.KERNEL_PROCEDURE)
        self.function.set_attribute(
            device_names.TITLE, syntax.quote_string(f"{title} at line {operation.location.line}")
        )
        self._parameters: list[_Parameter] = []
        self._reductions: list[combining.Reduction] = []
        self._last_values: list[tuple[Value, Value]] = []
        self._must_wait = self._may_alias = False

    def _add_parameter(self, parameter: _Parameter) -> Value:
        self._parameters.append(parameter)
        return self.function.entry.add_argument(parameter.actual.type)

    def pass_value(self, value: Value) -> Value:
        return self._add_parameter(_Parameter(value, by_value=not value.parsed_type.is_simple))

    def pass_coverage_flag(self, flag: Value) -> Value:
        """Makes the `i32` value `flag` the kernel's first parameter, and returns it as an `i1`.
        Each entry of the kernel replaces that parameter with a constant."""
        assert not self._parameters
        self.function.set_attribute(device_names.COVERAGE_FLAG, "")
        return self.device.compare("ne", self.pass_value(flag), self.device.constant(0))

    def _pass_storage(self, capture: Capture, use: int) -> Value:
        """Returns an address at which the kernel reads and writes the variable `capture`.

        `use` is one of the core's `STAGED_` values.
        """
        if is_on_device(capture):
            return self._add_parameter(_Parameter(capture.address, capture.name))
        type_ = capture.type
        if type_.is_box and type_.rank and use == lib.STAGED_INPUT:
            return self._add_parameter(
                _Parameter(capture.address, capture.name, copies_descriptor=True)
            )
        if type_.nbytes is None and not get_character_length(capture):
            raise UnsupportedError(
                self.region.operation.location, f"`{capture.name}` has no known size"
            )
        if type_.is_box:
            size = self.host.constant(0, "i64")
        else:
            size = self.host.compute_byte_size(type_, get_character_length(capture))
        return self._add_parameter(_Parameter(capture.address, capture.name, False, size, use))

    def _pass_initial_value(self, capture: Capture) -> Value:
        """Returns an address at which the kernel reads the value that `capture` has at the
        launch."""
        type_ = capture.type
        fits = 0 < (type_.nbytes or 0) <= MAX_BYTES_BY_VALUE and not type_.has_descriptors
        may_be_missing = capture.has_flag("optional", "cray_pointee")
        if is_on_device(capture) or may_be_missing or not fits:
            return self._pass_storage(capture, lib.STAGED_INPUT)
        self._wait_for_host_read(capture)
        return self._add_parameter(_Parameter(capture.address, capture.name, by_value=True))

    def _wait_for_host_read(self, capture: Capture) -> None:
        if capture.is_implicitly_managed:
            self.host.call("cufrt_wait_if_launched", [self.host.convert(capture.address, POINTER)])

    def wait_for_captures(self, plans: list[Plan]) -> None:
        """Lets the tests of `plans` read the read-only scalars before the launch does."""
        for plan in plans if any(plan.test for plan in plans) else ():
            if plan.role is Role.READ_ONLY and plan.capture.type.is_simple:
                self._wait_for_host_read(plan.capture)

    def _start_reduction(self, plan: Plan) -> Value:
        capture = plan.capture
        private_copy = combining.create_partial_result(self.device, plan.operator, capture.type)
        first_value = None if is_on_device(capture) else self._pass_initial_value(capture)
        total = self._pass_storage(capture, lib.STAGED_RESULT)
        self._reductions.append(
            combining.Reduction(plan.operator, private_copy, total, first_value)
        )
        return private_copy

    def _create_private_copy(self, plan: Plan) -> Value:
        private_copy = self.device.alloca(plan.capture.type.text)
        if plan.needs_first_value:
            self.device.copy_variable(private_copy, self._pass_initial_value(plan.capture))
        return private_copy

    def _pass_in_place(self, capture: Capture) -> Value:
        is_descriptor = is_array(capture) and capture.type.is_box
        return self._add_parameter(
            _Parameter(capture.address, capture.name, copies_descriptor=is_descriptor)
        )

    def _pass_capture(self, plan: Plan) -> Value:
        capture = plan.capture
        # The host may modify an implicitly managed array, so it waits while the kernel reads it.
        if capture.is_implicitly_managed and capture.type.rank:
            self._must_wait |= _is_reading_plain_components(self.region, capture)
        if plan.role is Role.IN_PLACE:
            return self._pass_in_place(capture)
        if plan.role is Role.READ_ONLY:
            return self._pass_initial_value(capture)
        if plan.role in (Role.SHARED, Role.FLAG):
            return self._pass_storage(capture, lib.STAGED_INPUT_OUTPUT)
        if plan.role is Role.REDUCTION:
            return self._start_reduction(plan)
        private_copy = self._create_private_copy(plan)
        if plan.role is Role.LAST_PRIVATE:
            self._last_values.append((private_copy, self._pass_storage(capture, lib.STAGED_RESULT)))
        return private_copy

    def add_captured_parameters(self, plans: list[Plan], may_alias: bool = False) -> None:
        """Replaces each value that the region uses from outside with a parameter or a private
        copy."""
        planned = {plan.capture.address: plan for plan in plans}
        self._may_alias = may_alias or _may_alias(plans)
        for declare in (
            self.region.operation.walk_operations("hlfir.declare") if self._may_alias else ()
        ):
            fortran.add_flag(declare, "target")
        for value in self.region.find_outside_values():
            inside = (
                self._pass_capture(planned[value]) if value in planned else self.pass_value(value)
            )
            value.replace_with(
                self.device.convert(inside, value.type), self.region.find_users(value)
            )

    def move_body(self, build: FirBuilder, terminators: tuple[str, ...]) -> None:
        body = self.region.operation.regions[0]
        body[0].arguments, body[0].types = [], []
        self.region.operation.clear_body()
        build.inline_region(body, terminators)

    def keep_last_values(self, build: FirBuilder, is_last_iteration: Value) -> None:
        last = build.if_then(is_last_iteration) if self._last_values else build
        for private_copy, result_address in self._last_values:
            last.copy_variable(result_address, private_copy)

    def finish_reductions(self, grid: Value, stream: Value | None) -> None:
        """Ends the kernel with the code that combines its reductions. `grid` is the host address
        of the launch's extents."""
        if not self._reductions:
            return
        host = self.host
        handle = host.convert(host.load(stream), "i64") if stream else host.constant(0, "i64")
        word_count = host.constant(combining.count_words(self._reductions))
        call = host.call_with_site("cufrt_get_reduction_scratch", [grid, word_count, handle], "i64")
        combining.combine_partial_results(
            self.device, self._reductions, self.pass_value(call.result)
        )

    def build_launch(
        self, geometry: list[Value], stream: Value | None, waits: bool = False
    ) -> Operation:
        self.device.add_operation("func.return")
        attributes = [
            _get_parameter_attributes(parameter, self._may_alias) for parameter in self._parameters
        ]
        set_signature(self.function, self.function.entry.types, attributes)
        host = self.host
        for index, parameter in enumerate(self._parameters):
            if parameter.copies_descriptor:
                request_descriptor_copy(
                    host, get_parameter_index(self.function, index), only_host=False
                )
            elif parameter.staged_bytes:
                position = host.constant(get_parameter_index(self.function, index))
                arguments = [position, parameter.staged_bytes, host.constant(parameter.use)]
                host.call_with_site("cufrt_launch_stage", arguments)
        if waits or self._must_wait:
            host.call("cufrt_make_launch_blocking")
        extents = ("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z")
        return host.add_with_groups(
            "cuf.kernel_launch",
            (),
            {"callee": syntax.format_symbol_reference(self.function.symbol)},
            **{name: [extent] for name, extent in zip(extents, geometry, strict=True)},
            shared=[host.constant(0)],
            stream=[stream] if stream else [],
            arguments=[parameter.actual for parameter in self._parameters],
        )


def _is_reading_plain_components(region: Region, capture: Capture) -> bool:
    """True if `region` reads components other than descriptors from the array `capture`."""
    element = capture.type.element
    return element.kind == "type" and any(
        record.name == element.name and not dict(record.components).get(name, record).is_box
        for selection in region.operation.walk_operations("hlfir.designate")
        for record, name in fortran.get_selected_components(selection)
    )


def _may_alias(plans: list[Plan]) -> bool:
    """True if two captures may overlap. flang assumes that arguments do not, unless they are
    targets."""
    reached = [plan.capture for plan in plans if plan.role is Role.IN_PLACE]
    has_associate_names = any(len(capture.declarations) > 1 for capture in reached)
    is_overlaid = any(
        get_operands(d, "storage") for capture in reached for d in capture.declarations
    )
    return has_associate_names or is_overlaid or any(plan.role is Role.SHARED for plan in plans)


def _get_parameter_attributes(parameter: _Parameter, may_alias: bool) -> dict[str, str]:
    attributes = {names.DUMMY_NAME: syntax.quote_string(parameter.name)}
    if not parameter.by_value and not parameter.actual.parsed_type.is_simple:
        attributes[names.CUDA_DUMMY] = names.DEVICE_DATA
        if may_alias:
            attributes[names.TARGET_DUMMY] = ""
    return attributes
