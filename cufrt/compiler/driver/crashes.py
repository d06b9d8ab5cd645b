"""Finds the statement that crashes flang's front end, by bisecting over the statements."""

from collections.abc import Callable

from cufrt.compiler.flang.failures import bisect_failure
from cufrt.compiler.source.statements import Statement
from cufrt.compiler.source.view import Source

_ACTIONS = ("call", "print", "write", "read", "allocate", "deallocate")


def _is_removable(statement: Statement) -> bool:
    is_one_line_if = statement.get_word(0) == "if" and statement.action > 0
    is_action = statement.is_assignment or is_one_line_if or statement.get_word(0) in _ACTIONS
    return is_action and not statement.sentinel


def find_crashing_statement(source: Source, is_crashing: Callable[[], bool]) -> Statement | None:
    """`is_crashing` runs flang on the current text of `source`, which is left modified."""
    texts = {
        candidate: candidate.text for candidate in source.statements if _is_removable(candidate)
    }

    def is_crashing_with(count: int) -> bool:
        for number, (statement, text) in enumerate(texts.items()):
            statement.replace_tokens(0, None, text if number < count else "continue")
        return is_crashing()

    return bisect_failure(list(texts), is_crashing_with)
