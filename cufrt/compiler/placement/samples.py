"""Under `check`, reduces the FIR to one sample of each equivalence class of descriptors.

flang's code generation places a descriptor by the origin of its data and by its uses. A long file
has thousands of descriptors in a few dozen classes, and generating code for all would take half of
the time.
"""

from collections.abc import Hashable, Iterator

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.control_flow import find_uses_through_joins
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.placement.sites import Site, SiteTable


def _get_operation_key(operation: Operation) -> Hashable:
    """Includes the callee only for a runtime function: no other name can affect the placement."""
    callee = operation.callee if operation.name == "fir.call" else ""
    return operation.name, callee if names.is_runtime_function(callee) else ""


def _get_equivalence_key(operation: Operation, site: Site, device_globals: set[str]) -> Hashable:
    """Returns everything on which the placement of the descriptor `operation` may depend."""
    *views, storage = fortran.walk_view_chain(operation.result)
    source = storage.producer
    origin = (
        (_get_operation_key(source), source.get_symbol_reference("symbol") in device_globals)
        if source
        else fortran.get_dummy_cuda_attribute(storage)
    )
    type_ = operation.result.parsed_type
    return (
        (type_.kind, type_.rank, type_.element.kind, site.decision),
        tuple(
            (view.producer.name, view.producer.get_enum("data_attr"))
            for view in views
            if view.producer
        ),
        origin,
        frozenset(user.name for user in operation.result.users),
        frozenset(
            _get_operation_key(user) for user, _ in find_uses_through_joins(operation.result)
        ),
    )


def _find_transitive_inputs(roots: list[Operation]) -> set[Operation]:
    needed, pending = set(roots), list(roots)
    while pending:
        operation = pending.pop()
        operands: list[Value] = [*operation.operands]
        for inner in operation.walk_operations():
            operands += inner.operands
        for producer in (value.producer for value in operands):
            if producer and producer not in needed:
                needed.add(producer)
                pending.append(producer)
    return needed


def _select_distinct_uses(sample: Operation) -> list[Operation]:
    uses = find_uses_through_joins(sample.result)
    return [
        *{
            (_get_operation_key(user), known_as is sample.result): user for user, known_as in uses
        }.values()
    ]


def _walk_to_side_effect(operation: Operation) -> Iterator[Operation]:
    """Yields users up to a side effect, without which flang would drop the use and the sample."""
    while user := next((user for result in operation.results for user in result.users), None):
        yield user
        operation = user


def _prune_function(function: Operation, samples: list[Operation]) -> None:
    """Keeps only `samples`, their uses, and the branches. An operation with regions stays whole."""
    operations = [operation for block in function.regions[0] for operation in block]
    uses = [user for sample in samples for user in _select_distinct_uses(sample)]
    uses += [later for user in uses for later in _walk_to_side_effect(user)]
    frame = [op for op in operations if op.next is None or op.regions]
    needed = _find_transitive_inputs([*samples, *uses, *frame])
    for operation in operations:
        if operation not in needed:
            operation.remove_from_parent()


def keep_samples(
    module: Module, table: SiteTable, descriptors: list[Operation], device_globals: set[str]
) -> None:
    """Gives each descriptor's site its sample, and drops all code that no sample needs."""
    samples: dict[Hashable, Site] = {}
    by_function: dict[Operation, list[Operation]] = {}
    for operation in descriptors:
        if site := table.find_site(operation):
            site.sample = samples.setdefault(
                _get_equivalence_key(operation, site, device_globals), site
            )
            if site.sample is site:
                by_function.setdefault(fortran.get_enclosing_function(operation), []).append(
                    operation
                )
    for function in module.list_functions():
        if function in by_function:
            _prune_function(function, by_function[function])
        else:
            fortran.drop_body(function)
