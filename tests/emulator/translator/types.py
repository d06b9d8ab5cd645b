"""The types that instructions name, and their counterparts in `prelude/types.h`."""

from dataclasses import dataclass

SIGNED = ("s16", "s32", "s64")
INTEGERS = (*SIGNED, "u16", "u32", "u64")
BITS = ("b16", "b32", "b64")
BYTES = ("b8", "u8", "s8")
HALVES = ("f16", "bf16")
FLOATS = (*HALVES, "f32", "f64")


@dataclass(frozen=True)
class Type:
    """A PTX type. `kind` is b, u, s, f, bf or pred."""

    kind: str
    bits: int

    @staticmethod
    def parse(name: str) -> Type:
        kind = name.rstrip("0123456789")
        return Type(kind, 1 if kind == "pred" else int(name.removeprefix(kind)))

    def __str__(self) -> str:
        return f"{self.kind}{self.bits}"

    @property
    def bytes(self) -> int:
        return self.bits // 8

    @property
    def is_float(self) -> bool:
        return self.kind in ("f", "bf")

    @property
    def is_signed(self) -> bool:
        return self.kind == "s"

    @property
    def c_type(self) -> str:
        """The C type in which values of this type are computed."""
        if self.kind == "pred":
            return "bool"
        if self.is_float:
            return "f32" if self.bits == 32 else "f64"
        return f"s{self.bits}" if self.is_signed else f"u{self.bits}"

    @property
    def doubled(self) -> Type:
        return Type(self.kind, 2 * self.bits)

    @property
    def unsigned(self) -> Type:
        return Type("u", self.bits)

    @property
    def copy_type(self) -> Type:
        """The type used for moves: floats are moved as integers, to preserve every bit."""
        return self.unsigned if self.is_float else self

    @property
    def limits(self) -> str:
        """The minimum and maximum of this integer type, as two C arguments."""
        if self.is_signed:
            return f"-((s128)1 << {self.bits - 1}), (s128)make_low_mask({self.bits - 1})"
        return f"0, (s128)make_low_mask({self.bits})"


PREDICATE, U16, U32, U64 = map(Type.parse, ("pred", "u16", "u32", "u64"))
