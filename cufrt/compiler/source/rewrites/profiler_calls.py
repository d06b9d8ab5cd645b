"""Lets `cudaProfilerStart` and `cudaProfilerStop` be functions too. Programs use them both ways."""

from cufrt.compiler.source.view import Source

_FUNCTIONS = {
    "cudaprofilerstart": "cufrt_profiler_start",
    "cudaprofilerstop": "cufrt_profiler_stop",
}


def rewrite_profiler_calls(source: Source) -> None:
    for statement in source.find_statements_with(*_FUNCTIONS):
        scope = source.get_scope(statement)
        for index in statement.find_references(*_FUNCTIONS):
            name = statement.words[index]
            found = source.lookup_symbol(scope, name)
            is_function = (
                statement.get_word(index + 1) == "(" and statement.get_word(index - 1) != "call"
            )
            if is_function and found and found.scope.name == "cudafor":
                scope.add_use(f"use cudafor, only: {_FUNCTIONS[name]}")
                statement.replace_tokens(index, index + 1, _FUNCTIONS[name])
