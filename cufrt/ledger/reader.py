"""Reads a ledger file: a finished program's, a running one's, or this process's own."""

from __future__ import annotations

import builtins
import mmap
import os
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cufrt._core import ffi, lib
from cufrt.errors import CufrtError

SPACES = ("host", "pinned", "device", "managed")
_MAGIC = b"cufrtLG\0"
_MAX_PAGES_PER_BATCH = 256
_ALLOCATION_FIELDS = dict(ffi.typeof("AllocationRecord").fields)
_ALLOCATION_DTYPE = np.dtype(
    [(name, f"u{ffi.sizeof(field.type)}") for name, field in _ALLOCATION_FIELDS.items()], align=True
)
_PAGE_FIELDS = struct.Struct("<8xQII")
_PAGE_HEADER_BYTES: int = ffi.sizeof("PageRecord")

Mask = NDArray[np.bool_]


def decode_c_string(characters: Any) -> str:
    return os.fsdecode(ffi.string(characters))


@dataclass(frozen=True)
class RawSite:
    text: str
    line: int
    observed: int = 0
    stack: int = 0
    """The number of the site that stores this site's call stack."""


@dataclass(frozen=True)
class ErrorReport:
    cause: int
    site: int
    alloc_site: int
    free_site: int
    other_site: int
    launch_site: int
    bytes: int
    block: tuple[int, int, int]
    thread: tuple[int, int, int]
    kernel: str
    subject: str
    record: builtins.bytes
    """All fields, as the core formats a message from them."""

    @classmethod
    def from_record(cls, record: Any) -> ErrorReport:
        sites = (
            record.site,
            record.alloc_site,
            record.free_site,
            record.other_site,
            record.launch_site,
        )
        return cls(
            record.cause,
            *sites,
            record.bytes,
            tuple(record.block),
            tuple(record.thread),
            decode_c_string(record.kernel),
            decode_c_string(record.subject),
            ffi.buffer(ffi.addressof(record))[:],
        )


@dataclass
class LiveCounts:
    """The live descriptors of one site."""

    count: int = 0
    bytes: int = 0
    never_launched: int = 0
    stale: int = 0

    def add_descriptors(self, count: int, nbytes: int, marks: int) -> None:
        self.count += count
        self.bytes += count * nbytes
        self.never_launched += 0 if marks & lib.SLOT_LAUNCHED else count
        self.stale += count if marks & lib.SLOT_STALE else 0


@dataclass
class SlotBatch:
    """The slot records of several pool pages that have the same slot size."""

    slot_bytes: int
    bases: list[int]
    records: NDArray[np.uint32]
    """One for each slot: its state in the high 16 bits, and its site in the low 16 bits."""

    @property
    def unseen_mask(self) -> Mask:
        """True for each live slot that was allocated after the last call of `cufrt_mark_seen`."""
        states = self.records >> 16
        mask: Mask = (states > 0) & (states < lib.SLOT_RETIRED) & (states & lib.SLOT_SEEN == 0)
        return mask

    @property
    def addresses(self) -> NDArray[np.uint64]:
        offsets = np.arange(len(self.records) // len(self.bases), dtype=np.uint64) * np.uint64(
            self.slot_bytes
        )
        return (np.array(self.bases, np.uint64)[:, None] + offsets).ravel()


class Ledger:
    def __init__(self, file: int, name: str) -> None:
        self.name = name
        header_bytes = ffi.sizeof("LedgerHeader")
        # The header is read first: a running program grows the file before it updates `used`.
        header_image = os.pread(file, header_bytes, 0)
        if len(header_image) < header_bytes or not header_image.startswith(_MAGIC):
            raise CufrtError(f"{name} is not a cufrt ledger, or is truncated")
        self.header = ffi.from_buffer("LedgerHeader *", header_image)
        if self.header.version != lib.LEDGER_VERSION:
            raise CufrtError(
                f"{name} was written by another version of cufrt: read it with that version"
            )
        if not header_bytes <= self.header.used <= os.fstat(file).st_size:
            raise self._make_corruption_error()
        self._bytes = np.frombuffer(
            mmap.mmap(file, self.header.used, prot=mmap.PROT_READ), np.uint8
        )
        self.sites: dict[int, RawSite] = {}
        self.error_counts: dict[ErrorReport, int] = {}
        self.units: list[bytes] = []
        self.samples: list[tuple[int, dict[int, int]]] = []
        self.data_samples: list[tuple[int, dict[int, int]]] = []
        self.site_statistics: list[Any] = []
        self.directives: list[Any] = []
        self.allocated, self._balance, self._unfolded = 0, 0, 0
        self._pages: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        self._allocation_chunks = [np.empty(0, _ALLOCATION_DTYPE)]
        self._read_chunks(-(-header_bytes // lib.LEDGER_ALIGNMENT) * lib.LEDGER_ALIGNMENT)
        allocations = np.concatenate(self._allocation_chunks)
        self.live_allocations = allocations[allocations["state"] == lib.ALLOCATION_LIVE]

    @classmethod
    def open(cls, path: Path) -> Ledger:
        try:
            with path.open("rb") as file:
                return cls(file.fileno(), str(path))
        except OSError as error:
            raise CufrtError(f"cannot read {path}: {error.strerror}") from None

    def _make_corruption_error(self) -> CufrtError:
        return CufrtError(f"{self.name} is a corrupt cufrt ledger")

    def _read_chunks(self, offset: int) -> None:
        data = self._bytes.data
        while offset + lib.LEDGER_ALIGNMENT <= len(data):
            tag, size = struct.unpack_from("<II", data, offset)
            if not size or size % lib.LEDGER_ALIGNMENT or offset + size > len(data):
                raise self._make_corruption_error()
            if tag == lib.CHUNK_PAGE:
                base, slots, slot_bytes = _PAGE_FIELDS.unpack_from(data, offset)
                if (
                    not slots
                    or _PAGE_HEADER_BYTES + 4 * slots > size
                    or not 0 < slot_bytes < 1 << 16
                ):
                    raise self._make_corruption_error()
                self._pages[slot_bytes, slots].append((base, offset + _PAGE_HEADER_BYTES))
            elif tag != lib.CHUNK_PADDING:
                self._read_chunk(tag, bytes(data[offset : offset + size]))
            offset += size

    def _parse_record(self, type_: str, chunk: bytes) -> Any:
        if len(chunk) < ffi.sizeof(type_):
            raise self._make_corruption_error()
        return ffi.from_buffer(f"{type_} *", chunk)

    def _add_error(self, error: ErrorReport, count: int) -> None:
        if error.cause >= lib.CAUSE_COUNT:
            raise self._make_corruption_error()
        self.error_counts[error] = self.error_counts.get(error, 0) + count

    def _read_traps(self, traps: Any) -> None:
        """Records an error for each ready entry of `traps`.

        A trap stores its own call stack, which gets a site number from `MAX_SITE_RECORDS` up, above
        those of all real sites.
        """
        for site, trap in enumerate(traps, lib.MAX_SITE_RECORDS):
            error = ErrorReport.from_record(trap.report)
            # A program that ran to completion has recovered from the signal.
            has_recovered = self.header.ended_ns and site == lib.MAX_SITE_RECORDS
            if trap.state == lib.TRAP_READY and not has_recovered:
                self.sites[site] = RawSite(decode_c_string(trap.stack), -1)
                self._add_error(replace(error, site=error.site or site), 1)

    def _read_chunk(self, tag: int, chunk: bytes) -> None:
        if tag == lib.CHUNK_SITE:
            site = self._parse_record("SiteRecord", chunk)
            text = chunk[ffi.offsetof("SiteRecord", "text") :].partition(b"\0")[0]
            self.sites[site.id] = RawSite(os.fsdecode(text), site.line, site.observed, site.stack)
        elif tag == lib.CHUNK_ERROR:
            record = self._parse_record("ErrorRecord", chunk)
            self._add_error(ErrorReport.from_record(record.report), record.count)
        elif tag == lib.CHUNK_TRAPS:
            self._read_traps(self._parse_record("TrapsRecord", chunk).traps)
        elif tag == lib.CHUNK_UNIT:
            self.units.append(chunk[ffi.sizeof("Chunk") :].partition(b"\0")[0])
        elif tag == lib.CHUNK_SAMPLE:
            sample = self._parse_record("SampleRecord", chunk)
            (self.data_samples if sample.is_data else self.samples).append(
                (
                    sample.time_ns,
                    {s: n for s, n in zip(sample.sites, sample.live, strict=True) if n},
                )
            )
        elif tag == lib.CHUNK_SITE_STATISTICS:
            self.site_statistics.append(self._parse_record("SiteStatisticsRecord", chunk))
        elif tag == lib.CHUNK_DIRECTIVE:
            self.directives.append(self._parse_record("DirectiveRecord", chunk))
        elif tag == lib.CHUNK_ALLOCATIONS:
            self._allocation_chunks.append(
                np.frombuffer(
                    ffi.buffer(self._parse_record("AllocationTableRecord", chunk).allocations)[:],
                    _ALLOCATION_DTYPE,
                )
            )
        elif tag == lib.CHUNK_HEAP:
            heap = self._parse_record("HeapRecord", chunk)
            headroom = heap.ceiling - heap.allocations
            self.allocated += heap.allocations
            self._balance += heap.high - headroom
            self._unfolded = max(self._unfolded, headroom)
        else:
            raise self._make_corruption_error()

    @property
    def peak_live(self) -> int:
        return int(max(self.header.peak_live, self._balance + self._unfolded))

    def iterate_slot_batches(self) -> Iterator[SlotBatch]:
        for (slot_bytes, slot_count), pages in self._pages.items():
            for first in range(0, len(pages), _MAX_PAGES_PER_BATCH):
                batch = pages[first : first + _MAX_PAGES_PER_BATCH]
                records = np.concatenate(
                    [self._bytes[offset : offset + 4 * slot_count] for _, offset in batch]
                )
                yield SlotBatch(slot_bytes, [base for base, _ in batch], records.view(np.uint32))

    def count_live_descriptors(
        self, select: Callable[[SlotBatch], Mask] | None = None, after_serial: int = 0
    ) -> dict[int, LiveCounts]:
        counts_by_site: dict[int, LiveCounts] = defaultdict(LiveCounts)
        for slots in self.iterate_slot_batches():
            records = slots.records * select(slots) if select else slots.records
            # Adjacent records are usually equal, so they are run-length encoded first.
            starts = np.concatenate(([0], np.flatnonzero(records[1:] != records[:-1]) + 1))
            unique, group = np.unique(records[starts], return_inverse=True)
            counts = np.bincount(group, np.diff(starts, append=len(records)))
            for record, count in zip(unique.tolist(), counts.tolist(), strict=True):
                state, site = divmod(record, 1 << 16)
                if 0 < state < lib.SLOT_RETIRED:
                    counts_by_site[site].add_descriptors(int(count), state & lib.SLOT_BYTES, state)
        allocations = self.live_allocations[
            self.live_allocations["kind"] == lib.ALLOCATION_DESCRIPTOR
        ]
        for site, nbytes, marks, serial in allocations[
            ["site", "bytes", "marks", "serial"]
        ].tolist():
            if serial > after_serial:
                counts_by_site[site].add_descriptors(1, nbytes, marks)
        return dict(counts_by_site)

    @property
    def live_data(self) -> NDArray[np.void]:
        data: NDArray[np.void] = self.live_allocations[
            self.live_allocations["kind"] != lib.ALLOCATION_DESCRIPTOR
        ]
        return data
