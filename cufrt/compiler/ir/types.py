"""FIR types, and their layout on x86-64."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from cufrt.compiler.ir import syntax

ADDRESSES = ("ref", "heap", "ptr", "llvm_ptr")
BOXES = ("box", "class")
MAX_RANK = 15

_EXTENTS = re.compile(r"\*:|(?:(?:\d+|\?)x)*")
_FLOAT_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8, "f80": 16, "f128": 16}


@dataclass(frozen=True, eq=False)
class Type:
    text: str
    kind: str
    """The FIR type's name, or `integer`, `real`, `complex` or `other`."""
    inner: Type | None = None
    """The wrapped type. For an HLFIR expression, the array or the scalar that is its value."""
    shape: tuple[int | None, ...] = ()
    name: str = ""
    """The name of a derived type, or the kind of a character type."""
    components: tuple[tuple[str, Type], ...] = ()
    """The names and types of the components; empty where a type recurs inside itself."""
    scalar_bytes: int | None = None

    @property
    def is_address(self) -> bool:
        return self.kind in ADDRESSES

    @property
    def is_box(self) -> bool:
        return self.kind in BOXES

    @property
    def is_simple(self) -> bool:
        """True if a value fits in a register, and holds no address."""
        return self.kind in ("integer", "real", "logical") and (self.scalar_bytes or 0) <= 8

    @property
    def target(self) -> Type:
        """The pointee of an address type; any other type itself."""
        return self.inner if self.inner and self.is_address else self

    @property
    def data(self) -> Type:
        """The array or scalar behind all addresses and descriptors."""
        return self.inner.data if self.inner and (self.is_address or self.is_box) else self

    @property
    def element(self) -> Type:
        data = self.data
        return data.inner if data.kind == "array" and data.inner else data

    def is_box_of(self, kind: str) -> bool:
        """`kind` is `heap` for an allocatable, and `ptr` for a POINTER."""
        return self.is_box and self.inner is not None and self.inner.kind == kind

    @property
    def is_volatile(self) -> bool:
        return self.text.endswith(", volatile>")

    @property
    def rank(self) -> int:
        return len(self.data.shape)

    @property
    def is_untyped(self) -> bool:
        """True for the generic descriptors and addresses that the runtime's functions take."""
        return self.element.text in ("none", "i8")

    def has_part(self, predicate: Callable[[Type], bool]) -> bool:
        """True if `predicate` holds for this type, or for a component at any depth."""
        parts = () if self.is_box else self.element.components
        return predicate(self) or any(part.has_part(predicate) for _, part in parts)

    @property
    def has_descriptors(self) -> bool:
        return self.has_part(lambda part: part.is_box)

    @property
    def has_allocatables(self) -> bool:
        return self.has_part(lambda part: part.is_box_of("heap"))

    @property
    def is_recursive(self) -> bool:
        """True if a derived type is reached again from within itself."""
        return _is_recursive(self.element, ())

    @property
    def count(self) -> int | None:
        extents = [extent for extent in self.shape if extent is not None]
        return math.prod(extents) if len(extents) == len(self.shape) else None

    @property
    def alignment(self) -> int:
        if self.kind in ("array", "complex") and self.inner:
            return self.inner.alignment
        if self.kind == "type":
            return max((type_.alignment for _, type_ in self.components), default=1)
        if self.kind == "char":
            return int(self.name)
        return self.scalar_bytes or 8

    @property
    def nbytes(self) -> int | None:
        """The size in bytes; None if it is known only at run time."""
        if self.is_box:
            has_addendum = (
                self.kind == "class" or self.element.kind == "type" or self.element.text == "none"
            )
            return 24 + 24 * len(self.data.shape) + 16 * has_addendum
        if self.kind in ("array", "complex") and self.inner:
            count, element_bytes = self.count if self.kind == "array" else 2, self.inner.nbytes
            return None if count is None or element_bytes is None else count * element_bytes
        if self.kind == "type":
            return _round_up(self.compute_offsets()[-1], self.alignment)
        return self.scalar_bytes

    def compute_offsets(self) -> list[int]:
        """Returns the byte offset of each component, followed by the end of the last one."""
        offsets, end = [], 0
        for _, type_ in self.components:
            offsets.append(_round_up(end, type_.alignment))
            end = offsets[-1] + (type_.nbytes or 0)
        return [*offsets, end]


def _is_recursive(type_: Type, outer: tuple[str, ...]) -> bool:
    if type_.kind != "type":
        return False
    within = (*outer, type_.name)
    return type_.name in outer or any(
        _is_recursive(part.element, within) for _, part in type_.components
    )


def format_ref(target: str) -> str:
    return f"!fir.ref<{target}>"


def format_heap(target: str) -> str:
    return f"!fir.heap<{target}>"


def format_box(data: str) -> str:
    return f"!fir.box<{data}>"


def format_array(element: str, *extents: int | None) -> str:
    """None in `extents` stands for an extent that is known only at run time."""
    return f"!fir.array<{''.join(f'{_format_size(extent)}x' for extent in extents)}{element}>"


def format_character(length: int | None, kind: int = 1) -> str:
    return f"!fir.char<{kind},{_format_size(length)}>"


def _format_size(size: int | None) -> str:
    return "?" if size is None else str(size)


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def _parse_record(text: str, body: str) -> Type:
    name = re.split("[({<]", body, maxsplit=1)[0]
    start = body.find("{")
    fields = (
        syntax.split_list(body[start + 1 : syntax.find_group_end(body, start) - 1])
        if start >= 0
        else []
    )
    pairs = (field.partition(":") for field in fields)
    return Type(text, "type", name=name, components=tuple((n, parse_type(t)) for n, _, t in pairs))


def _parse_array(text: str, body: str) -> Type:
    extents = _EXTENTS.match(body)
    assert extents
    sizes = ["?"] * MAX_RANK if extents[0] == "*:" else extents[0].split("x")[:-1]
    shape = tuple(None if size == "?" else int(size) for size in sizes)
    return Type(text, "array", parse_type(body[extents.end() :]), shape)


@lru_cache(maxsize=4096)
def parse_type(text: str) -> Type:
    head, _, rest = text.partition("<")
    kind, body = head.removeprefix("!fir."), rest[:-1]
    if kind in ADDRESSES or kind in BOXES:
        inner = parse_type(body.removesuffix(", volatile"))
        return Type(text, kind, inner, scalar_bytes=8 if kind in ADDRESSES else None)
    if kind == "array":
        return _parse_array(text, body)
    if kind == "type":
        return _parse_record(text, body)
    if kind == "complex":
        return Type(text, kind, parse_type(body))
    if kind == "logical":
        return Type(text, kind, scalar_bytes=int(body))
    if kind == "boxchar":
        return Type(text, kind, parse_type(format_character(None, int(body))))
    if head == "!hlfir.expr":
        data = body.removesuffix("?")  # `?` marks a polymorphic expression
        return Type(
            text,
            "expr",
            _parse_array(f"!fir.array<{data}>", data)
            if data[0] in "?0123456789"
            else parse_type(data),
        )
    if kind == "char":
        width, _, length = body.partition(",")
        nbytes = None if length == "?" else int(width) * int(length or 1)
        return Type(text, kind, name=width, scalar_bytes=nbytes)
    if text in _FLOAT_BYTES:
        return Type(text, "real", scalar_bytes=_FLOAT_BYTES[text])
    if integer := re.fullmatch(r"[su]?i(\d+)|index", text):
        return Type(text, "integer", scalar_bytes=max(int(integer[1] or 64) // 8, 1))
    is_pointer = kind in ("boxproc", "tdesc", "!llvm.ptr") or text.startswith("(")
    return Type(
        text, kind if head.startswith("!fir.") else "other", scalar_bytes=8 if is_pointer else None
    )
