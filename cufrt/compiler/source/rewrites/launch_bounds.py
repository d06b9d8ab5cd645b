"""Adds the second operand of LAUNCH_BOUNDS, which flang requires. Its value 1 constrains
nothing."""

from cufrt.compiler.source.view import Source


def complete_launch_bounds(source: Source) -> None:
    for statement in source.find_statements_with("launch_bounds"):
        index = statement.find_word("launch_bounds")
        is_prefix = index is not None and "subroutine" in statement.words[index:]
        if index is not None and is_prefix and len(statement.split_arguments(index + 1)) == 1:
            closing = statement.find_closing_bracket(index + 1)
            statement.replace_tokens(closing, closing, ", 1")
