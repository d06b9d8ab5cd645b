"""Gives `syncthreads(group)` the barrier of that cooperative group. flang has no such form."""

from cufrt.compiler.source.view import Source
from cufrt.errors import UnsupportedError

_BARRIERS = {
    "thread_group": "syncthreads()",
    "coalesced_group": "syncwarp(-1)",
    "grid_group": "cufrt_sync_grid()",
}
_GROUPS = {
    "this_thread_block": "thread_group",
    "this_warp": "coalesced_group",
    "this_grid": "grid_group",
}


def rewrite_group_barriers(source: Source) -> None:
    for statement in source.find_statements_with("syncthreads"):
        call, scope = statement.action, source.get_scope(statement)
        if (
            not statement.has_words(call, "call", "syncthreads", "(")
            or statement.get_word(call + 3) == ")"
        ):
            continue
        argument = statement.get_word(call + 3)
        variable = source.lookup_symbol(scope, argument)
        group = variable.type_name if variable and variable.type_name else _GROUPS.get(argument, "")
        if group == "cluster_group":
            raise UnsupportedError(
                statement.location, "thread block clusters are not supported: use one block"
            )
        if group in _BARRIERS and not source.lookup_symbol(scope, "syncthreads"):
            if group == "grid_group":
                scope.add_use("use cufrt_warp, only: cufrt_sync_grid")
            statement.replace_tokens(call + 1, None, _BARRIERS[group])
