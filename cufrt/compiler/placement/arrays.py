"""Places local arrays and array temporaries on the stack or the heap.

The input is FIR. In the output, each array has a site, and those decided for the heap are there and
pinned there. flang's `stack-arrays` pass proves which others are always freed, and moves them.
"""

from dataclasses import replace

from cufrt.compiler.flang import fortran, names, passes
from cufrt.compiler.flang.workarounds.stack_use import move_to_heap
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.placement.sites import Site, SiteTable, gather_common_facts, query_policy
from cufrt.compiler.settings import Settings
from cufrt.policy import ArrayFacts, ArrayLimits, Conservative, Decision, Policy, array

_DEVICE_REGIONS = ("omp.target", "acc.serial", "acc.parallel", "acc.kernels", "acc.loop",
                   "cuf.kernel", "gpu.launch")  # fmt: skip
_ALLOCATIONS = ("fir.alloca", "fir.allocmem")


def _is_in_parallel_region(operation: Operation) -> bool:
    return any(
        outer.name.startswith(("omp.", "acc.", "cuf.")) for outer in operation.walk_ancestors()
    )


def _gather_facts(allocation: Operation) -> ArrayFacts:
    stored = allocation.get_type_attribute("in_type")
    nbytes = stored.nbytes
    runtime_size = bool(allocation.operands) or nbytes is None
    symbol = allocation.get_string("uniq_name")
    return ArrayFacts(
        **gather_common_facts(allocation),
        rank=stored.rank,
        size=None if runtime_size else nbytes,
        name=names.get_source_name(symbol).removesuffix(".alloc")
        or allocation.get_string("bindc_name"),
        on_stack=allocation.name == "fir.alloca",
        temporary=not symbol,
        runtime_size=runtime_size,
        nbytes=None if runtime_size else nbytes,
    )


def _find_arrays(function: Operation) -> list[Operation]:
    return [
        allocation
        for allocation in function.walk_operations(*_ALLOCATIONS)
        if allocation.get_type_attribute("in_type").kind == "array"
        and not any(outer.name in _DEVICE_REGIONS for outer in allocation.walk_ancestors())
        and not fortran.is_device_code(function)
        and not _is_kernel_parameter_storage(allocation)
    ]


def _is_kernel_parameter_storage(allocation: Operation) -> bool:
    return allocation.name == "fir.alloca" and not (
        allocation.has_attribute("uniq_name") or allocation.has_attribute("bindc_name")
    )


def _may_move(
    allocation: Operation, facts: ArrayFacts, limits: ArrayLimits, policy: Policy
) -> bool:
    """False if `provably_freed` cannot change the decision. Computing that fact takes a whole
    pass."""
    if facts.on_stack or allocation.get_attribute("fir.must_be_heap"):
        return False
    if type(policy).array not in (Policy.array, Conservative.array):
        return True  # a user's rule may read any fact
    decision = array.decide_placement(facts, limits, stack_used=0)
    return decision is not None and decision.placement == "stack"


def _find_provably_freed(
    module: Module, sites: dict[Operation, Site], table: SiteTable, settings: Settings
) -> set[int]:
    """Returns the sites that `stack-arrays` moves to the stack, or drops as used only by their
    free."""
    moved = Module(settings.toolchain.run_fir_opt(module.format_text(), passes.STACK_ARRAYS))
    left = {
        site.index: op.name
        for op in moved.walk_operations(*_ALLOCATIONS)
        if (site := table.find_site(op))
    }
    return {
        site.index
        for operation, site in sites.items()
        if left.get(site.index) == "fir.alloca" or (site.index not in left and _is_freed(operation))
    }


def _is_freed(allocation: Operation) -> bool:
    return any(user.name == "fir.freemem" for user, _ in fortran.find_final_uses(allocation.result))


def decide_arrays(module: Module, table: SiteTable, settings: Settings) -> None:
    found = {function: _find_arrays(function) for function in module.list_functions()}
    found_facts = {op: _gather_facts(op) for arrays in found.values() for op in arrays}
    sites = {op: table.add_site(Site("array", facts), op) for op, facts in found_facts.items()}
    limits = replace(
        settings.limits, stack_arrays=settings.limits.stack_arrays or settings.flags.stack_arrays
    )
    candidates = {
        op: sites[op]
        for op, facts in found_facts.items()
        if _may_move(op, facts, limits, settings.policy)
    }
    freed = _find_provably_freed(module, candidates, table, settings) if candidates else set()

    def query_array_rule(facts: ArrayFacts, limits: ArrayLimits, used: int) -> Decision | None:
        return query_policy(
            lambda facts: settings.policy.array(facts, limits, used), facts, array.PLACEMENTS
        )

    for function, arrays in found.items():
        all_facts = [
            replace(found_facts[op], provably_freed=sites[op].index in freed) for op in arrays
        ]
        decisions = array.decide_procedure(all_facts, limits, query_array_rule)
        for operation, facts, decision in zip(arrays, all_facts, decisions, strict=True):
            site = sites[operation]
            is_moved_by_flang = facts.provably_freed and settings.flags.stack_arrays
            site.facts, site.decision = facts, decision
            site.compiler = "stack" if facts.on_stack or is_moved_by_flang else "heap"
            if facts.on_stack and site.decided == "heap" and _is_in_parallel_region(operation):
                site.decision = Decision(
                    "stack", "the policy chose the heap, but each thread has its own copy"
                )
            if settings.apply and site.decided == "heap" and facts.on_stack:
                move_to_heap(module, function, operation)
            elif settings.apply and site.decided == "heap":
                operation.set_attribute("fir.must_be_heap", "true")
