"""Supplies the shuffles and the votes without a mask, which flang's device module lacks."""

from cufrt.compiler.source.loops import filter_device_code
from cufrt.compiler.source.view import Source

_MISSING = ("__shfl", "__shfl_up", "__shfl_down", "__shfl_xor", "ballot", "allthreads", "anythread",
            "activemask")  # fmt: skip
_ALL_LANES = "-1"


def rewrite_warp_procedures(source: Source) -> None:
    for statement in filter_device_code(source, source.find_statements_with(*_MISSING, "syncwarp")):
        scope = source.get_scope(statement)
        for index in statement.find_references(*_MISSING):
            name = statement.words[index]
            # A user's procedure or array with the same name takes precedence.
            if statement.get_word(index + 1) == "(" and not source.lookup_symbol(scope, name):
                scope.add_use(f"use cufrt_warp, only: cufrt_{name} => {name}")
                statement.replace_tokens(index, index + 1, f"cufrt_{name}")
        call = statement.words[statement.action :]
        has_no_mask = call in (["call", "syncwarp"], ["call", "syncwarp", "(", ")"])
        if has_no_mask and not source.lookup_symbol(scope, "syncwarp"):
            statement.replace_tokens(statement.action + 2, None, f"({_ALL_LANES})")
