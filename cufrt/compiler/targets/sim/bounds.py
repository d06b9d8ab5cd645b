"""Checks the subscripts of checked device code against the bounds that the arrays declare."""

from cufrt.compiler.flang import subscripts
from cufrt.compiler.flang.builder import INTERNAL, FirBuilder
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.targets.sim.worker_parameter import SUBSCRIPT_CHECKER_PREFIX

_AXIS_FIELDS = 3  # of the core's `Axis`: the subscript, the lower bound and the extent


def _get_checker(module: Module, rank: int) -> str:
    """Returns the symbol of the function that checks `rank` subscripts, and defines it once.

    The function takes the array's address, the access index and each axis. It returns true if the
    array is allocated and every subscript is within its bounds.
    """
    symbol = f"{SUBSCRIPT_CHECKER_PREFIX}{rank}"
    if symbol in module.symbols:
        return symbol
    build = FirBuilder.create_function(
        module, symbol, ["i64", "i32", *["i64"] * (_AXIS_FIELDS * rank)], ["i1"]
    )
    module.symbols[symbol].set_attribute("llvm.linkage", INTERNAL)
    base, access_index, *numbers = build.block.arguments
    record = build.alloca(types.format_array("i64", len(numbers)))
    is_valid = build.compare("ne", base, build.constant(0, "i64"))
    for start in range(0, len(numbers), _AXIS_FIELDS):
        subscript, lower, extent = numbers[start : start + _AXIS_FIELDS]
        # Seen as unsigned, an unknown extent is the largest there is.
        is_within = build.compare("ult", build.arith("subi", subscript, lower), extent)
        is_valid = build.arith("andi", is_valid, is_within)
    is_invalid = build.arith("xori", is_valid, build.constant(1, "i1"))
    # The hint moves the reporting code out of the path that valid accesses take.
    unlikely = build.add_operation(
        "llvm.intr.expect", [is_invalid, build.constant(0, "i1")], ["i1"]
    ).result
    failed = build.if_then(unlikely)
    for index, number in enumerate(numbers):
        failed.store(number, failed.element_address(record, index, "i64"))
    report = "cufrt_check_bad_subscripts"
    failed.call(report, [base, failed.convert(record, "i64"), failed.constant(rank), access_index])
    module.symbols[report].set_attribute("passthrough", '["cold"]')
    build.add_operation("func.return", [is_valid])
    return symbol


def check_subscripts(build: FirBuilder, selector: Operation, access_index: Value) -> Value | None:
    """Emits the bounds check of `selector`, which selects an element or a section.

    Returns an `i1` that is true if an element's subscripts are within bounds. Returns None for a
    section, and where the bounds are unknown.
    """
    selection = subscripts.read_selection(build, selector)
    if not selection:
        return None
    checker = _get_checker(build.module, len(selection.corners[0]) // _AXIS_FIELDS)
    if not selection.has_elements:
        return build.call(
            checker, [selection.base, access_index, *selection.corners[0]], "i1"
        ).result
    build = build.if_then(selection.has_elements)
    for corner in selection.corners:
        build = build.if_then(
            build.call(checker, [selection.base, access_index, *corner], "i1").result
        )
    return None
