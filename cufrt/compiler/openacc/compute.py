"""Outlines a compute construct as a kernel of one thread, which works on the device's copies."""

from dataclasses import replace

from cufrt._core import lib
from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import get_operand, get_operand_groups
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.offload.loops.accesses import Effect
from cufrt.compiler.offload.loops.captures import Capture, Region
from cufrt.compiler.offload.loops.kernel import OutlinedKernel
from cufrt.compiler.offload.loops.roles import Plan, Role, is_array
from cufrt.compiler.offload.procedures import remove_unused_declarations
from cufrt.compiler.openacc import bodies, privates
from cufrt.compiler.openacc.clauses import (
    COPY,
    TERMINATORS,
    Context,
    DirectiveBuilder,
    get_clause_variable,
    get_clauses,
    inline_body,
    is_pointer_variable,
)
from cufrt.compiler.openacc.loops import ATOMIC_ACCESSES, lower_loops_and_atomics
from cufrt.compiler.openacc.visibility import Designator, VisibleClauses, get_designator


def _is_scalar_variable(capture: Capture) -> bool:
    """False for a part of an array or of an object."""
    whole = capture.declarations[-1].result if capture.declarations else capture.address
    return whole.parsed_type.is_address and privates.is_scalar(whole.parsed_type.target)


def _get_designators(capture: Capture) -> set[Designator]:
    """Returns each name by which a clause may refer to `capture`: its own, its parents' and its
    COMMON block's."""
    variables = [declare.get_string("uniq_name") for declare in capture.declarations]
    designator = (*variables[:1], *capture.name.split("%")[1:])
    names = {designator[:length] for length in range(1, len(designator) + 1)}
    if block := capture.storage.match_producer("fir.address_of"):
        variables.append(block.get_symbol_reference("symbol"))
    return names | {(name,) for name in variables if _is_scalar_variable(capture)}


def _get_component_flag(capture: Capture) -> int:
    is_component = is_pointer_variable(capture.address) and "%" in capture.name
    return lib.CLAUSE_IS_COMPONENT if is_component else 0


def _find_sizing_declaration(capture: Capture) -> Operation | None:
    return next(
        (d for d in capture.declarations if fortran.get_view_base(d) is capture.address), None
    )


class ComputeConstruct:
    def __init__(self, context: Context, operation: Operation, visible: VisibleClauses) -> None:
        self.context, self.module = context, context.module
        self.operation, self.visible = operation, visible
        self.host = DirectiveBuilder.create_above(self.module, operation)
        self._groups = get_operand_groups(operation)
        self._shared = visible.shared | {(name,) for name in context.declared}
        self._reduced: set[Designator] = set()
        self._private_copies: set[Value] = set()

    def _build_condition(self) -> Value | None:
        """Returns an `i1` that is true if the construct runs on the device; None if it always
        does."""
        host, conditions = self.host, list(self._groups["if"])
        if self.operation.has_attribute("selfAttr"):
            return host.constant(0, "i1")
        for on_host in self._groups["self"]:
            conditions.append(host.arith("xori", on_host, host.constant(1, "i1")))
        if len(conditions) > 1:
            return host.arith("andi", *conditions)
        return next(iter(conditions), None)

    def _share_reduction_results(self) -> None:
        """Returns the result of a reduction or an atomic update to the host, as if COPY named
        it."""
        compute = self.operation
        totals = get_clauses(compute, "reductions")
        for loop in compute.walk_operations("acc.loop"):
            if not any(outer.name == "acc.loop" for outer in loop.walk_ancestors()):
                totals += get_clauses(loop, "reductions")
        variables = [get_clause_variable(clause) for clause in totals]
        self._reduced = set(map(get_designator, variables))
        variables += [
            get_operand(atomic, "address") for atomic in compute.walk_operations(*ATOMIC_ACCESSES)
        ]
        self._shared |= set(map(get_designator, variables))

    def _lower_body(self, on_device: Value) -> None:
        compute, context = self.operation, self.context
        private_clauses = get_clauses(compute, "private") + get_clauses(compute, "firstprivate")
        reductions = get_clauses(compute, "reductions")
        for clause in get_clauses(compute):
            clause.result.replace_with(get_clause_variable(clause))
        compute.set_operands([])
        for clause in reductions:
            privates.lower_reduction(self.module, clause, compute)
        for clause in private_clauses + compute.walk_operations("acc.private"):
            copy = privates.privatize_from_host(context, self.host, clause, compute, on_device)
            if copy:
                self._private_copies.add(copy)
            elif clause in private_clauses:
                FirBuilder.create_at_start(self.module, compute).insert_operation(
                    clause.remove_from_parent()
                )
        lower_loops_and_atomics(context, compute)
        for bounds in compute.walk_operations("acc.bounds"):
            bounds.erase_from_parent()
        for declare in compute.walk_operations("hlfir.declare"):
            fortran.clear_dummy_scope(declare)
        bodies.separate_array_components(self.module, compute)
        remove_unused_declarations(compute)

    def _is_passed_by_value(self, capture: Capture) -> bool:
        """Applies OpenACC's rule for a variable that no clause names: a scalar is FIRSTPRIVATE."""
        if not _is_scalar_variable(capture):
            return False
        is_shared = _get_designators(capture) & (self.visible.mapped | self._shared)
        return not capture.declarations or not (is_shared or self.operation.name == "acc.kernels")

    def _substitute_address(self, capture: Capture, address: Value) -> Capture:
        users = [user for user in capture.address.users if user.is_within(self.operation)]
        capture.address.replace_with(address, dict.fromkeys(users))
        return replace(capture, address=address)

    def _plan_by_value(self, capture: Capture) -> Plan:
        if not capture.effect & Effect.CHANGES:
            return Plan(capture, Role.READ_ONLY)
        may_be_absent = capture.has_flag("optional") or bool(
            capture.address.match_producer("arith.select")
        )
        private_capture = self._substitute_address(
            capture, privates.copy_scalar(self.host, capture.address, may_be_absent)
        )
        return (
            Plan(private_capture, Role.SHARED)
            if may_be_absent
            else Plan(private_capture, Role.PRIVATE, True)
        )

    def _get_implicit_flags(self, capture: Capture) -> int:
        is_exempt = _is_scalar_variable(capture) or _get_designators(capture) & self._reduced
        if self.visible.default_is_present and not is_exempt:
            return 0
        is_plain = not capture.type.has_descriptors
        is_only_read = is_plain and not capture.effect & (Effect.CHANGES | Effect.ESCAPES)
        return COPY & ~lib.CLAUSE_COPIES_OUT if is_only_read else COPY

    def _map_data(
        self, build: DirectiveBuilder, clauses: list[Operation], data: list[Capture]
    ) -> None:
        for clause in clauses:
            build.add_clause(self.context, clause)
        for capture in data:
            if not _get_designators(capture) & self.visible.mapped:
                flags = self._get_implicit_flags(capture) | _get_component_flag(capture)
                build.add_implicit_clause(
                    capture.address, flags, capture.name, _find_sizing_declaration(capture)
                )
        build.call("cufrt_acc_open")

    def _plan_device_copy(self, build: DirectiveBuilder, capture: Capture) -> Plan:
        if is_pointer_variable(capture.address):
            bodies.preserve_descriptor(self.module, self.operation, capture)
        if capture.address not in self._private_copies:
            address = build.relocate_variable(
                "cufrt_acc_translate_for_region",
                capture.address,
                _get_component_flag(capture),
                capture.name,
                declare=_find_sizing_declaration(capture),
            )
            capture = self._substitute_address(capture, address)
        takes_descriptor = capture.type.is_box and not is_array(capture)
        return Plan(capture, Role.READ_ONLY if takes_descriptor else Role.IN_PLACE)

    def _run_on_host(self, build: FirBuilder) -> None:
        copy = build.insert_operation(bodies.clone_construct(self.operation))
        frame = FirBuilder.create_in_frame(self.module, copy)
        for local in copy.entry:
            if local.name == "fir.alloca" and not local.operands:
                frame.insert_operation(local.remove_from_parent())
        inline_body(FirBuilder.create_above(self.module, copy), copy)

    def _launch_kernel(self, plans: list[Plan]) -> None:
        kernel = OutlinedKernel(Region(self.module, self.operation), "the region")
        has_pointers = any(plan.capture.has_flag("target", "pointer") for plan in plans)
        kernel.add_captured_parameters(plans, may_alias=has_pointers)
        kernel.move_body(kernel.device, TERMINATORS)
        kernel.build_launch([kernel.host.constant(1)] * 6, None, waits=True)
        self.context.kernels.append(kernel.function)
        self.operation.erase_from_parent()

    def lower_construct(self) -> None:
        compute, host = self.operation, self.host
        condition, clauses = self._build_condition(), get_clauses(compute)
        host.begin_directive()
        FirBuilder.create_below(self.module, compute).call("cufrt_acc_close")
        self._share_reduction_results()
        self._lower_body(condition or host.constant(1, "i1"))
        plans, data = [], []
        for capture in Region(self.module, compute).isolate_captures(
            lambda call, index: Effect.UPDATES
        ):
            if not self.context.needs_copy(capture.cuda_attribute):
                role = Role.SHARED if capture.effect & Effect.CHANGES else Role.READ_ONLY
                plans.append(Plan(capture, Role.IN_PLACE if is_array(capture) else role))
            elif self._is_passed_by_value(capture):
                plans.append(self._plan_by_value(capture))
            else:
                data.append(capture)
        if condition:
            self._run_on_host(host.if_then(host.arith("xori", condition, host.constant(1, "i1"))))
            host.if_then(condition).insert_operation(compute.remove_from_parent())
        build = DirectiveBuilder.create_above(self.module, compute)
        self._map_data(build, clauses, [c for c in data if c.address not in self._private_copies])
        self._launch_kernel(plans + [self._plan_device_copy(build, capture) for capture in data])
