"""The kinds of PTX symbol, each with its representation in C."""

from collections import ChainMap
from dataclasses import dataclass

from emulator.ptx.syntax import BranchTargets, Function, PtxError, Signature

C_SPACE_NAMES = {
    None: "GENERIC",
    "global": "GLOBAL",
    "shared": "SHARED",
    "local": "LOCAL",
    "const": "CONSTANT",
    "param": "PARAMETER",
}


@dataclass
class Register:
    value: str
    is_read: bool = True


@dataclass
class MemorySymbol:
    """A variable or kernel parameter. `address` is an address in `space`, not a generic one."""

    space: str
    address: str


@dataclass
class CallParameter:
    """An argument or result of a `.func`, represented in C by the byte array `array`.

    If its address is taken, it also has a copy in local memory at `local_address`.
    """

    array: str
    bytes: int
    local_address: str | None = None


@dataclass
class Callee:
    """A function. `address` is a synthetic value that is not a valid memory address."""

    function: Function
    address: int
    is_address_taken: bool


Symbol = Register | MemorySymbol | CallParameter | Callee | BranchTargets | Signature


class Scope(ChainMap[str, Symbol]):
    def __missing__(self, name: str) -> Symbol:
        raise PtxError(f"undefined symbol `{name}`")


def mangle_name(name: str) -> str:
    """Returns the C identifier for the PTX `name`, prefixed to avoid the prelude's names."""
    return "ptx_" + name.replace("%", "$$")


def create_special_registers() -> dict[str, Symbol]:
    lane_bit = "(1u << self->laneid)"
    values = {
        "WARP_SZ": "WARP_SIZE",
        "%laneid": "self->laneid",
        "%warpid": "self->warpid",
        "%dynamic_smem_size": "self->dynamic_smem_size",
        "%lanemask_eq": lane_bit,
        "%lanemask_lt": f"({lane_bit} - 1)",
        "%lanemask_le": f"(2 * {lane_bit} - 1)",
        "%lanemask_ge": f"(~({lane_bit} - 1))",
        "%lanemask_gt": f"(~(2 * {lane_bit} - 1))",
        "%clock": "machine->read_clock()",
        "%clock64": "machine->read_clock()",
        "%globaltimer": "machine->read_clock()",
    }
    for axis in "xyz":
        for name in ("tid", "ntid", "ctaid", "nctaid", "cluster_nctaid"):
            values[f"%{name}.{axis}"] = f"self->{name}.{axis}"
        cluster = f"self->cluster_nctaid.{axis}"
        values[f"%cluster_ctaid.{axis}"] = f"(self->ctaid.{axis} % {cluster})"
        values[f"%clusterid.{axis}"] = f"(self->ctaid.{axis} / {cluster})"
        values[f"%nclusterid.{axis}"] = f"(self->nctaid.{axis} / {cluster})"
    return {name: Register(value) for name, value in values.items()}
