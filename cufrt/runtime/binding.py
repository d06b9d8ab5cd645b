"""Calls into the core, and turns its failures into exceptions."""

import os
from typing import NoReturn

from cufrt._core import ffi, lib
from cufrt.auditing.error_findings import make_error_findings
from cufrt.errors import DeviceError, MisuseError
from cufrt.ledger.reader import SPACES, ErrorReport, RawSite, decode_c_string
from cufrt.ledger.sites import SiteTable

SPACE_NUMBERS = {name: number for number, name in enumerate(SPACES)}


def get_space_number(space: str) -> int:
    if not isinstance(space, str) or space not in SPACE_NUMBERS:
        raise ValueError(f"unknown space {space!r}: use managed, device, pinned or host")
    return SPACE_NUMBERS[space]


def make_pointer(address: int) -> object:
    if not 0 <= address < 1 << 64:
        raise ValueError(f"address must be from 0 to 2**64 - 1, got {address}")
    return ffi.cast("void *", address)


def _read_raw_site(site: int) -> RawSite | None:
    record = lib.cufrt_get_site_record(site)
    return (
        RawSite(os.fsdecode(ffi.string(ffi.cast("char *", record.text))), record.line)
        if record
        else None
    )


def make_site_table() -> SiteTable:
    return SiteTable(_read_raw_site)


def raise_last_misuse() -> NoReturn:
    raise MisuseError(
        make_error_findings(
            {ErrorReport.from_record(lib.cufrt_get_last_error_report()[0]): 1}, make_site_table()
        )[0]
    )


def raise_misuse(cause: int, alloc_site: int, free_site: int = 0, nbytes: int = 0) -> NoReturn:
    """Records an error with `cause` at the caller's line, and raises it as a `MisuseError`."""
    lib.cufrt_record_error(cause, alloc_site, free_site, nbytes)
    raise_last_misuse()


def check_status(status: int) -> None:
    if status == lib.ERROR_REPORTED:
        raise_last_misuse()
    if status:
        raise DeviceError(decode_c_string(lib.cufrt_error()))


def read_bytes(address: int, nbytes: int) -> bytes:
    buffer = bytearray(nbytes)
    check_status(lib.cufrt_copy(ffi.from_buffer(buffer), make_pointer(address), nbytes))
    return bytes(buffer)


def synchronize() -> None:
    """Waits for all queued work."""
    check_status(lib.cufrt_synchronize())
