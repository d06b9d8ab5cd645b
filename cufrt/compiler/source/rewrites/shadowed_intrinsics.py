"""Gives device code the intrinsics that the host generics of `cudafor` shadow."""

from cufrt.compiler.source.loops import filter_device_code
from cufrt.compiler.source.view import Source

_SHADOWED = ("sum", "maxval", "minval")


def restore_shadowed_intrinsics(source: Source) -> None:
    for statement in filter_device_code(source, source.find_statements_with(*_SHADOWED)):
        scope = source.get_scope(statement)
        for index in statement.find_references(*_SHADOWED):
            name = statement.words[index]
            found = source.lookup_symbol(scope, name)
            if statement.get_word(index + 1) == "(" and found and found.scope.name == "cudafor":
                scope.add_use(f"use cufrt_intrinsics, only: cufrt_{name} => {name}")
                statement.replace_tokens(index, index + 1, f"cufrt_{name}")
