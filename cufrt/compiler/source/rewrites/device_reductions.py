"""Gets reductions of device arrays in host code past flang's semantic analysis.

flang rejects a device variable as an argument of an intrinsic, but not that variable in
parentheses. `offload/arrays/reductions.py` then moves the reduction to the device.
"""

from cufrt.compiler.source.designators import get_cuda_attribute, read_designator
from cufrt.compiler.source.loops import filter_host_code
from cufrt.compiler.source.scopes import Symbol
from cufrt.compiler.source.statements import Span, Statement
from cufrt.compiler.source.view import Source

_REDUCTIONS = ("sum", "maxval", "minval", "maxloc", "minloc")
_PREDEFINED_STREAMS = ("cudastreamlegacy", "cudastreamperthread")


def _is_declared_as_stream(symbol: Symbol) -> bool:
    """A module file has the kind's value, not its name, so `cudafor`'s streams are listed."""
    if symbol.scope.name == "cudafor":
        return symbol.name in _PREDEFINED_STREAMS
    return "cuda_stream_kind" in symbol.type_words


def _is_cudafor_form(source: Source, statement: Statement, arguments: list[Span]) -> bool:
    """True for the forms that the generics of `cudafor` take: an array, and perhaps a stream."""
    if any(statement.has_words(start, "stream", "=") for start, _ in arguments):
        return True
    parts = read_designator(source, statement, arguments[-1])
    symbol = parts[-1].symbol if parts else None
    if not symbol or len(arguments) > 2:
        return False
    return _is_declared_as_stream(symbol) if arguments[1:] else symbol.type_keyword != "complex"


def _parenthesize_arguments(source: Source, statement: Statement, name_index: int) -> None:
    arguments = statement.split_arguments(name_index + 1)
    found = source.lookup_symbol(source.get_scope(statement), statement.words[name_index])
    if found and found.scope.name == "cudafor":
        if not arguments or _is_cudafor_form(source, statement, arguments):
            return
    elif found and "intrinsic" not in found.attributes:
        return
    for argument in reversed(arguments):
        start, end = statement.skip_keyword(argument)
        if get_cuda_attribute(source, statement, (start, end)) == "device":
            statement.replace_tokens(start, end, f"({statement.get_text(start, end)})")


def parenthesize_reduced_arrays(source: Source) -> None:
    for statement in filter_host_code(source, source.find_statements_with(*_REDUCTIONS)):
        for index in statement.find_references(*_REDUCTIONS):
            if statement.get_word(index + 1) == "(":
                _parenthesize_arguments(source, statement, index)
