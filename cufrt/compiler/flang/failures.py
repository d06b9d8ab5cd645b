"""Finds the procedure on which one of flang's tools fails, if the tool reports no line."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.diagnostics import ToolError, create_lowering_error
from cufrt.compiler.ir.module import Module
from cufrt.errors import BuildError
from cufrt.paths import format_display_path


def bisect_failure[Item](
    items: Sequence[Item], is_failing_with: Callable[[int], bool]
) -> Item | None:
    """Returns the item whose inclusion first makes `is_failing_with(item_count)` true.

    Returns None if it is true for no items, or false for all of them.
    """
    count = bisect_left(range(len(items) + 1), True, key=is_failing_with)
    return items[count - 1] if 0 < count <= len(items) else None


def _keep_first_functions(text: str, count: int) -> str:
    module = Module(text)
    for function in module.list_functions()[count:]:
        fortran.drop_body(function)
    return module.format_text()


def explain_failure(
    source: str, text: str, tool: Callable[[str], str], error: ToolError
) -> BuildError:
    _, line, message = error.parse_first_error()

    def is_failing_with(count: int) -> bool:
        try:
            tool(_keep_first_functions(text, count))
        except ToolError as again:
            return again.parse_first_error()[2] == message
        return False

    failing_function = (
        None if line else bisect_failure(Module(text).list_functions(), is_failing_with)
    )
    if not failing_function or not failing_function.location.line:
        return create_lowering_error(source, error)
    name = names.get_source_name(failing_function.symbol)
    subject = "the main program" if failing_function.symbol == names.MAIN_PROGRAM else f"`{name}`"
    location = (
        f"{format_display_path(failing_function.location.file)}:{failing_function.location.line}"
    )
    return BuildError(f"{location}: {subject} cannot be lowered: {message}")
