"""The lexical pieces of MLIR's generic form. Nothing outside this package looks inside IR text."""

import os
import re
from functools import lru_cache
from typing import NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_BRACKETS = re.compile(rf"{_STRING}|->|[<>(){{}}\[\],]")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_NEEDS_ESCAPE = re.compile(r"[^ !#-\[\]-~]")
_LOCATION = re.compile(rf"({_STRING}):(\d+):(\d+)")
_SYMBOL = re.compile(rf"{_STRING}|@({_STRING}|[\w$.]+)")
_NEEDS_TYPE_INFORMATION = re.compile(
    r"box<|class<|tdesc<|cuf\.data_transfer|select_type|hlfir\.(?!declare|designate)"
)
_RECORD_NAME = re.compile(r"!fir\.type<([\w.$]+)")


class Location(NamedTuple):
    file: str
    line: int
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def text(self) -> str:
        return f"loc({quote_string(self.file)}:{self.line}:{self.column})"


@lru_cache(maxsize=1024)
def parse_location(text: str) -> Location:
    found = _LOCATION.search(text)
    if not found:
        return Location("", 0)
    return Location(unquote_string(found[1]), int(found[2]), int(found[3]))


def find_group_end(text: str, start: int) -> int:
    """The index just past the bracket that closes the one at `start`."""
    depth = 0
    for token in _BRACKETS.finditer(text, start):
        mark = token[0]
        if mark in "<({[":
            depth += 1
        elif mark in ">)}]":
            depth -= 1
            if not depth:
                return token.end()
    raise ValueError(f"unbalanced brackets in IR: {text[start : start + 80]}")


def split_list(text: str) -> list[str]:
    """Splits at the commas that are outside all brackets and strings."""
    items, depth, start = [], 0, 0
    for token in _BRACKETS.finditer(text):
        mark = token[0]
        if mark in "<({[":
            depth += 1
        elif mark in ">)}]":
            depth -= 1
        elif mark == "," and not depth:
            items.append(text[start : token.start()].strip())
            start = token.end()
    last = text[start:].strip()
    return [*items, last] if last else items


def parse_dictionary(text: str) -> dict[str, str]:
    """`{a = 1, b}` becomes {"a": "1", "b": ""}."""
    pairs = (item.partition(" = ") for item in split_list(text[1:-1]))
    return {name: value for name, _, value in pairs}


def format_dictionary(entries: dict[str, str]) -> str:
    items = (f"{name} = {value}" if value else name for name, value in entries.items())
    return "{" + ", ".join(items) + "}"


def parse_function_type(text: str) -> tuple[list[str], list[str]]:
    end = find_group_end(text, 0)
    results = text[end + len(" -> ") :]
    return split_list(text[1 : end - 1]), (
        split_list(results[1:-1]) if results.startswith("(") else [results]
    )


def format_function_type(inputs: list[str], results: list[str]) -> str:
    return f"({', '.join(inputs)}) -> ({', '.join(results)})"


def quote_string(text: str) -> str:
    raw = os.fsencode(text).decode("latin-1")
    return '"' + _NEEDS_ESCAPE.sub(lambda found: f"\\{ord(found[0]):02X}", raw) + '"'


def unquote_string(text: str) -> str:
    if "\\" not in text:
        return text[1:-1]

    def decode_escape(found: re.Match[bytes]) -> bytes:
        code = found[1]
        return bytes.fromhex(code.decode()) if len(code) == 2 else code

    return os.fsdecode(_ESCAPE.sub(decode_escape, text[1:-1].encode()))


def parse_symbol_name(reference: str) -> str:
    """The last name in `@module::@name`."""
    name = reference.rpartition("@")[2]
    return unquote_string(name) if name.startswith('"') else name


def find_symbols(text: str) -> set[str]:
    lines = "\n".join([line for line in text.split("\n") if "@" in line])
    return {parse_symbol_name(name) for name in set(_SYMBOL.findall(lines)) if name}


def may_contain_prefix(text: str, *prefixes: str) -> bool:
    """False only if no operation or attribute in `text` has a name with one of `prefixes`."""
    return any(f'"{prefix}' in text or f"#{prefix}" in text for prefix in prefixes)


def find_boxed_records(text: str) -> set[str]:
    """Returns the derived types in `text` whose run-time information code generation may need."""
    lines = [line for line in text.split("\n") if "!fir.type<" in line]
    return {
        name
        for line in lines
        if _NEEDS_TYPE_INFORMATION.search(line)
        for name in _RECORD_NAME.findall(line)
    }


def parse_enum_value(attribute: str) -> str:
    """`device` from `#cuf.cuda<device>`, and `any` from `#nvvm<match_sync_kind any>`."""
    return attribute.partition("<")[2].rstrip(">").rpartition(" ")[2]


def parse_enum_flags(attribute: str) -> set[str]:
    """The words of `#fir.var_attrs<allocatable, target>`."""
    return set(re.findall(r"\w+", attribute.partition("<")[2]))


def remove_flag(attribute: str, flag: str) -> str:
    """Removes `flag` from flags that are joined by bars, as in
    `#omp<clause_map_flags to|always>`."""
    return re.sub(rf"\|{flag}\b|\b{flag}\|", "", attribute, count=1)


def parse_integers(attribute: str) -> list[int]:
    """From `array<i32: 1, 2>`, `[1, 2]` or `3 : i64`."""
    body = attribute.partition(":")[2] if attribute.startswith("array<") else attribute
    return [int(number) for number in re.findall(r"(?<![\w.])-?\d+", body)]


def format_integer_array(values: list[int]) -> str:
    return f"array<i32: {', '.join(map(str, values))}>" if values else "array<i32>"


def format_symbol_reference(name: str) -> str:
    return "@" + quote_string(name)


def format_typed_number(number: int | str, type_: str) -> str:
    return f"{number} : {type_}"


def format_dense_integers(values: list[int]) -> str:
    return f"dense<{values}> : tensor<{len(values)}xi32>"


def format_attribute_list(items: list[str]) -> str:
    return f"[{', '.join(items)}]"


def rename_source(text: str, old: str, new: str) -> str:
    """Changes the file of every location in a module's text."""
    return text.replace(quote_string(old) + ":", quote_string(new) + ":")


def find_defined_symbols(text: str) -> set[str]:
    """Returns the functions and globals of a prelude, in MLIR's custom form or in LLVM IR."""
    return set(re.findall(r"(?m)^(?:define|func\.func|fir\.global) [^@]*@([\w.]+)", text))


def add_managed_annotations(llvm_ir: str, symbols: list[str]) -> str:
    """Marks globals of LLVM IR as managed for NVPTX, which MLIR has no way to say."""
    for number, symbol in enumerate(symbols, 900_000):
        llvm_ir += f'!{number} = !{{ptr addrspace(1) @{symbol}, !"managed", i32 1}}\n'
        llvm_ir += f"!nvvm.annotations = !{{!{number}}}\n"
    return llvm_ir
