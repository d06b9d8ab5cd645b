"""Formats a kernel's signature as text, which the core compares at a launch and can print."""

from cufrt.compiler.flang import names
from cufrt.compiler.ir.types import Type


def _format_type(type_: Type) -> str:
    if type_.kind in ("integer", "real", "logical"):
        return f"{type_.kind}({type_.nbytes})"
    if type_.kind == "complex" and type_.inner:
        return f"complex({type_.inner.nbytes})"
    if type_.kind == "type":
        return f"a type of {type_.nbytes} bytes"
    return "character" if type_.kind == "char" else "any type"


def format_argument(type_: Type, attributes: dict[str, str]) -> str:
    element = _format_type(
        type_.inner if type_.kind == "boxchar" and type_.inner else type_.element
    )
    if type_.target.is_box:
        return f"a descriptor of rank {type_.rank} for {element};"
    is_address = (type_.is_address or type_.kind == "boxchar") and names.CUDA_DUMMY in attributes
    return f"{'the address' if is_address else 'a value'} of {element};"
