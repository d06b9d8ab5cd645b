"""Splits the procedures of a long file into batches for the later passes of `cufrt check`.

Several of flang's passes search the whole module for each symbol, which takes quadratic time, and
batches can run in parallel.
"""

from collections.abc import Iterator

from cufrt.compiler.flang import fortran
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.unit import Unit

LAST_STEP_OF_WHOLE_FILE = "outline-kernel-loops"
"""Later steps inspect no procedure other than the current one and the kernels."""
BATCH_BYTES = 3 << 20


def _partition_functions(module: Module) -> list[list[Operation]]:
    groups: list[list[Operation]] = [[]]
    remaining_bytes = BATCH_BYTES
    for function in module.list_functions():
        if remaining_bytes <= 0:
            groups.append([])
            remaining_bytes = BATCH_BYTES
        groups[-1].append(function)
        remaining_bytes -= len(function.format_text())
    return groups


def _make_external_declaration(operation: Operation) -> Operation:
    if operation.name != "func.func" or not operation.has_body or fortran.is_kernel(operation):
        return operation
    declaration = operation.clone_with_operands(())
    fortran.drop_body(declaration)
    return declaration


def _format_batch(group: list[Operation], module: Module, position: dict[Operation, int]) -> str:
    """Returns a module with `group` and every symbol that it needs, in the order of the file."""
    included, pending = {operation: operation for operation in group}, list(group)
    while pending:
        for symbol in fortran.find_needed_symbols(pending.pop()):
            operation = module.symbols.get(symbol)
            if operation in position and operation not in included:
                included[operation] = _make_external_declaration(operation)
                pending.append(included[operation])
    return module.format_subset(
        [included[operation] for operation in sorted(included, key=position.__getitem__)]
    )


def split_into_batches(unit: Unit) -> Iterator[Unit]:
    """Yields a unit for each batch, or `unit` itself if it is short."""
    # In managed mode, any procedure may be the one that shows a component's attribute.
    groups = [] if unit.settings.flags.managed_mode else _partition_functions(unit.host)
    if len(groups) < 2:
        yield unit
        return
    position = {operation: number for number, operation in enumerate(unit.host)}
    for group in groups:
        yield Unit(unit.path, _format_batch(group, unit.host, position), unit.settings, unit.source)
