"""Adds the parentheses in `status = cudaDeviceSynchronize`, as NVIDIA's compiler does."""

from cufrt.compiler.source.view import Source

_TAKE_NO_ARGUMENT = ("cudadevicesynchronize", "cudathreadsynchronize", "cudagetlasterror",
                     "cudapeekatlasterror", "cudadevicereset")  # fmt: skip


def add_missing_parentheses(source: Source) -> None:
    for statement in source.find_statements_with(*_TAKE_NO_ARGUMENT):
        name = statement.words[-1]
        if name in _TAKE_NO_ARGUMENT and statement.words[-2:-1] == ["="]:
            found = source.lookup_symbol(source.get_scope(statement), name)
            if found and found.scope.name == "cudafor":
                statement.replace_tokens(len(statement.words), None, "()")
