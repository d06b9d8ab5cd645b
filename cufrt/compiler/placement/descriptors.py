"""Decides the placement of the descriptors that flang's code generation will create.

The input is FIR. In the output, each embox, rebox and load of a descriptor is tagged with its site,
and launches and BIND(C) calls request the temporary copies that the policy decides.
"""

from collections.abc import Iterator
from dataclasses import replace

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import (
    ANY_DESCRIPTOR,
    POINTER,
    FirBuilder,
)
from cufrt.compiler.flang.control_flow import RunsOnce, find_uses_through_joins
from cufrt.compiler.flang.operands import get_operand, get_operands
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module, get_argument_attributes
from cufrt.compiler.offload.by_value import ParameterPlan
from cufrt.compiler.offload.names import is_outlined
from cufrt.compiler.offload.parameters import request_descriptor_copy
from cufrt.compiler.placement.samples import keep_samples
from cufrt.compiler.placement.sites import Site, SiteTable, gather_common_facts, query_policy
from cufrt.compiler.settings import Settings
from cufrt.policy import Decision, descriptor
from cufrt.policy.descriptor import DescriptorFacts
from cufrt.unit_table import Role

ACC_CLAUSE = "cufrt_acc_clause"
"""A marker call that represents a data clause until flang has placed its descriptor."""

Plans = dict[str, ParameterPlan]
Use = tuple[Operation, Value]

_OWN_FUNCTIONS = ("cufrt_for_", "cufrt_transfer", "cufrt_initialize", "cufrt_wait_if")
_OPERATIONS: dict[str, descriptor.Operation] = {
    **dict.fromkeys(fortran.EMBOXES, "embox"),
    **dict.fromkeys(fortran.REBOXES, "rebox"),
    "fir.load": "load",
}
_DESCRIPTOR_SOURCES = (names.ALLOCATE_DESCRIPTOR, names.ACC_DEVICE_POINTER)


def _has_device_origin(value: Value, device_globals: set[str]) -> bool:
    """flang's `isDeviceAllocation`."""
    direct = True
    while step := value.match_producer("fir.load", "fir.box_addr", *fortran.ALIASES):
        direct &= step.name in fortran.DECLARES
        value = fortran.get_view_base(step)
    producer = value.producer
    if producer is None:
        attribute = fortran.get_dummy_cuda_attribute(value)
        return direct and attribute in ("device", "managed", "constant", "shared")
    if producer.name == "fir.address_of":
        return producer.get_symbol_reference("symbol") in device_globals
    return producer.callee.startswith((names.ALLOCATE_MEMORY, *_DESCRIPTOR_SOURCES))


def _is_runtime_descriptor_copy(load: Operation) -> bool:
    source = fortran.strip_aliases(get_operand(load, "address")).match_producer("fir.call")
    return source is not None and source.callee.startswith(_DESCRIPTOR_SOURCES)


def _is_launch(operation: Operation) -> bool:
    """False for an outlined loop, which always gets a copy of a descriptor."""
    return (
        operation.name == "gpu.launch_func"
        and operation.get_attribute(names.CUDA_PROCEDURE) is not None
        and not is_outlined(operation.get_symbol_reference("kernel"))
    )


def _find_argument_indices(launch: Operation, box: Value) -> list[int]:
    return [
        index for index, argument in enumerate(get_operands(launch, "arguments")) if argument is box
    ]


def _is_foreign_call(module: Module, call: Operation, box: Value) -> bool:
    if call.name != "fir.call" or fortran.is_runtime_call(call):
        return False
    if "bind_c" not in call.get_flags("procedure_attrs"):
        return False
    callee = module.symbols.get(call.callee)
    dummies = zip(call.operands, get_argument_attributes(callee) if callee else (), strict=False)
    expects_device_data = any(
        actual is box and names.CUDA_DUMMY in dummy for actual, dummy in dummies
    )
    return expects_device_data or fortran.get_cuda_attribute(box) is not None


def _is_only_for_cufrt(box: Value) -> bool:
    """True if only cufrt's `cudafor` and workarounds use `box`, directly or through copies."""
    users = [user for user, _ in fortran.find_final_uses(box)]
    return bool(users) and all(_is_cufrt_use(user) for user in users)


def _is_cufrt_use(user: Operation) -> bool:
    if user.name in fortran.REBOXES or user.name == "fir.box_addr":
        return _is_only_for_cufrt(user.result)
    if user.name == "fir.store":  # flang changes a rank by way of a temporary
        address = get_operand(user, "address")
        others = [use for use, _ in fortran.find_final_uses(address) if use is not user]
        return bool(address.match_producer("fir.alloca") and others) and all(
            map(_is_cufrt_use, others)
        )
    if user.name == "fir.load":
        return _is_only_for_cufrt(user.result)
    return user.callee.startswith(_OWN_FUNCTIONS)


class _Finder:
    def __init__(
        self, module: Module, table: SiteTable, settings: Settings, plans: Plans, list_all: bool
    ) -> None:
        self.module, self.table, self.settings = module, table, settings
        self.plans, self.list_all = plans, list_all
        self.descriptors: list[Operation] = []
        self._parameter_sites: dict[int, Site] = {}
        device = module.symbols.get(names.DEVICE_MODULE)
        self.device_globals = (
            {op.symbol for op in device.walk_operations("fir.global")} if device else set()
        )

    def visit_function(self, function: Operation, in_device_code: bool) -> None:
        self._end, self._once = fortran.find_last_line(function), RunsOnce(function)
        self._followed: set[Use] = set()
        for operation in function.walk_operations(*_OPERATIONS):
            if operation.result.parsed_type.is_box:
                self._add_site(operation, in_device_code)
                self.descriptors.append(operation)
        for launch in filter(_is_launch, function.walk_operations("gpu.launch_func")):
            for argument in dict.fromkeys(get_operands(launch, "arguments")):
                if argument.parsed_type.target.is_box and (launch, argument) not in self._followed:
                    self._add_forwarded_site(launch, argument)

    def _get_plan(self, launch: Operation) -> ParameterPlan:
        return self.plans.get(launch.get_symbol_reference("kernel"), ParameterPlan({}, False))

    def _is_passable_by_value(self, launch: Operation, box: Value) -> bool:
        fitting = self._get_plan(launch).descriptor_bytes
        if not self.plans:  # IR whose kernels are already in a GPU module
            return box.parsed_type.is_box
        return all(index in fitting for index in _find_argument_indices(launch, box))

    def _add_site(self, operation: Operation, in_device_code: bool) -> None:
        box, source, location = (
            operation.result,
            fortran.get_view_base(operation),
            operation.location,
        )
        uses = list(find_uses_through_joins(box))
        foreign = [use for use in uses if _is_foreign_call(self.module, *use)]
        launches = [use for use in uses if _is_launch(use[0])]
        is_load = operation.name == "fir.load"
        facts = DescriptorFacts(
            **gather_common_facts(operation, box),
            operation=_OPERATIONS[operation.name],
            device_origin=not in_device_code
            and (
                _is_runtime_descriptor_copy(operation)
                if is_load
                else _has_device_origin(source, self.device_globals)
            ),
            launched=bool(launches),
            fits_parameter=bool(launches)
            and all(self._is_passable_by_value(*use) for use in launches),
            acc_clause=any(
                user.name.startswith("acc.") or user.callee == ACC_CLAUSE for user, _ in uses
            ),
            foreign_call=bool(foreign),
            in_device_code=in_device_code,
        )
        site = self.table.add_site(
            Site("descriptor", facts, nbytes=box.parsed_type.nbytes or 0), operation
        )
        site.runs_once = operation in self._once
        if not self.list_all:
            site.launches = tuple(dict.fromkeys(launch.location for launch, _ in launches))
        site.launched_elsewhere = any(
            not self._get_plan(use).is_defined_here for use, _ in launches
        )
        if _is_only_for_cufrt(box):
            # cufrt's cudafor takes descriptors where NVIDIA's takes addresses, so this is not
            # flang's error.
            site.decision, site.listed = Decision("stack", "only cudafor reads it"), False
            return
        site.decision = query_policy(self.settings.policy.descriptor, facts, descriptor.PLACEMENTS)
        concerns_device = (
            facts.device_origin or facts.launched or facts.acc_clause or facts.foreign_call
        )
        site.listed = self.list_all or concerns_device or site.decided == "managed"
        declared = source.match_producer(*fortran.DECLARES)
        is_dummy = declared is not None and declared.location.line == location.line
        site.until = (
            self._end if is_dummy else max((user.location.line for user, _ in uses), default=0)
        )
        escapes = any(user.name in ("fir.call", "gpu.launch_func") for user, _ in uses)
        site.observed_at_run_time = self.settings.observe_all or escapes
        if self._has_temporary_copies(site) and (launches or foreign):
            site.role, site.observed_at_run_time = Role.RELEASED, False
            for user, known_as in launches:
                # After a join, it may be another descriptor that arrives.
                is_joined = fortran.strip_aliases(known_as) is not box
                self._copy_for_launch(site, user, known_as, only_host=is_joined)
            self._followed.update(launches)
            for user, known_as in foreign:
                self._copy_for_call(site, user, known_as)

    def _add_forwarded_site(self, launch: Operation, box: Value) -> None:
        if box.parsed_type.is_box and fortran.strip_aliases(box).match_producer(*_OPERATIONS):
            return
        if (call := fortran.strip_aliases(box).producer) and call.callee == names.DEVICE_ADDRESS:
            return
        facts = DescriptorFacts(
            **gather_common_facts(launch, box),
            operation="forward",
            launched=True,
            fits_parameter=self._is_passable_by_value(launch, box),
        )
        decision = query_policy(self.settings.policy.descriptor, facts, descriptor.PLACEMENTS)
        # Its storage is another site's, so all that can be done here is to copy it.
        if decision and decision.placement != "stack" and self.settings.apply:
            site = self.table.add_site(
                Site("descriptor", facts, decision, "inherited", Role.RELEASED)
            )
            site.launched_elsewhere = not self._get_plan(launch).is_defined_here
            self._copy_for_launch(site, launch, box, only_host=True)

    def _has_temporary_copies(self, site: Site) -> bool:
        """True also for a parameter: if the kernel expects an address, the launch makes a copy."""
        is_copied = site.decided == "parameter" or bool(site.is_released)
        return self.settings.apply and is_copied

    def _copy_for_launch(
        self, site: Site, launch: Operation, box: Value, only_host: bool = False
    ) -> None:
        for index in _find_argument_indices(launch, box):
            fits = index in self._get_plan(launch).descriptor_bytes
            use_site = (
                self._get_parameter_site(site) if fits and site.decided == "managed" else site
            )
            request_descriptor_copy(
                FirBuilder.create_above(self.module, launch, use_site.location), index, only_host
            )

    def _get_parameter_site(self, site: Site) -> Site:
        """A descriptor that is managed for one use can still be a parameter in another. That use
        gets a site of its own, so that the probe finds at each what was decided there."""
        assert isinstance(site.facts, DescriptorFacts)
        if site.index not in self._parameter_sites:
            facts = replace(site.facts, fits_parameter=True, foreign_call=False)
            decision = query_policy(self.settings.policy.descriptor, facts, descriptor.PLACEMENTS)
            is_parameter = decision is not None and decision.placement == "parameter"
            use_site = replace(site, facts=facts, decision=decision, compiler="inherited")
            self._parameter_sites[site.index] = (
                self.table.add_site(use_site) if is_parameter else site
            )
        return self._parameter_sites[site.index]

    def _copy_for_call(self, site: Site, call: Operation, box: Value) -> None:
        build = FirBuilder.create_above(self.module, call, site.location)
        copy = build.call_with_site(
            "cufrt_call_copy", [build.convert(box, ANY_DESCRIPTOR)], POINTER
        ).result
        call.edit_details()
        box.replace_with(copy, [call])
        FirBuilder.create_below(self.module, call, site.location).call_with_site(
            "cufrt_call_copy_free", [copy]
        )


def _walk_functions(module: Module) -> Iterator[tuple[Operation, bool]]:
    """Yields each function, and whether it is device code, which only IR input to `check`
    contains."""
    for operation in module:
        if operation.name == "func.func" and operation.has_body:
            if operation.may_contain("box<", "class<"):
                yield operation, False
        elif operation.name == "gpu.module":
            nested = operation.walk_operations("gpu.func", "func.func")
            yield from ((function, True) for function in nested if function.has_body)


def decide_descriptors(
    module: Module, table: SiteTable, settings: Settings, plans: Plans, list_all: bool
) -> None:
    finder = _Finder(module, table, settings, plans, list_all)
    for function, in_device_code in _walk_functions(module):
        if list_all or not in_device_code:
            finder.visit_function(function, in_device_code)
    if not (settings.apply or list_all):
        variables = module.find_calls_to(names.ALLOCATE_DESCRIPTOR)
        keep_samples(module, table, [*finder.descriptors, *variables], finder.device_globals)
