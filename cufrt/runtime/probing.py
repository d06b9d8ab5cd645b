"""Queries the memory space of an address from CUDA, and its allocation from the ledger."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from cufrt._core import ffi, lib
from cufrt.ledger.reader import SPACES
from cufrt.report.model import format_location
from cufrt.runtime import binding
from cufrt.runtime.exchange import get_strided_array

_STATES = ("untracked", "live", "freed")


@dataclass(frozen=True)
class Probe:
    address: int
    space: str
    device: int
    device_pointer: int
    host_pointer: int
    state: str
    """`live` or `freed` for memory that cufrt allocated, and otherwise `untracked`."""
    kind: str | None = None
    """`descriptor` or `data`."""
    base: int | None = None
    nbytes: int | None = None
    site: str | None = None
    free_site: str | None = None
    mapped_to: int | None = None
    """The address of the device copy, where OpenACC or OpenMP has mapped this one."""


def get_address(value: Any) -> int:
    """Returns `value` itself if it is an integer, else the address of that descriptor or array."""
    if isinstance(value, Integral):
        return int(value)
    return int(value.address if hasattr(value, "address") else get_strided_array(value).address)


def query_address(address: int) -> Any:
    result = ffi.new("cufrt_probe_result *")
    binding.check_status(lib.cufrt_probe(binding.make_pointer(address), result))
    return result


def probe(thing: Any) -> Probe:
    """Queries `cudaPointerGetAttributes` for `thing`: an address, an array or a descriptor."""
    address = get_address(thing)
    result, site_table = query_address(address), binding.make_site_table()
    device_pointer, host_pointer, base = (
        int(ffi.cast("uintptr_t", p))
        for p in (result.device_pointer, result.host_pointer, result.base)
    )
    cuda_attributes = (address, SPACES[result.space], result.device, device_pointer, host_pointer)
    mapped_to = int(ffi.cast("uintptr_t", lib.cufrt_mapped_address(binding.make_pointer(address))))
    if not result.state:
        return Probe(*cuda_attributes, "untracked", mapped_to=mapped_to or None)
    site, free_site = (
        format_location(site_table[n].file, site_table[n].line) if n else None
        for n in (result.site, result.free_site)
    )
    return Probe(
        *cuda_attributes,
        _STATES[result.state],
        "descriptor" if result.is_descriptor else "data",
        base,
        result.bytes,
        site,
        free_site,
        mapped_to or None,
    )


def assert_space(thing: Any, space: str) -> None:
    """Raises a `placement-mismatch` unless the probe finds `thing` in `space`."""
    binding.check_status(
        lib.cufrt_assert_space_here(
            binding.make_pointer(get_address(thing)), binding.get_space_number(space)
        )
    )


def require_usable(address: int, by_host: bool = False) -> Any:
    """Returns the core's probe result for `address`.

    It raises `MisuseError` if the memory is freed, or if `by_host` is true and it is device memory.
    """
    result = query_address(address)
    if result.state == lib.CUFRT_FREED:
        cause = lib.CAUSE_FREED_DESCRIPTOR if result.is_descriptor else lib.CAUSE_STALE_DATA
        binding.raise_misuse(cause, result.site, result.free_site, result.bytes)
    if by_host and result.space == lib.CUFRT_DEVICE:
        binding.raise_misuse(lib.CAUSE_HOST_ACCESS, result.site, 0, result.bytes)
    return result
