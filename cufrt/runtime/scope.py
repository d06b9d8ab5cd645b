"""Audits a scope of this process, and reads its allocation counters."""

from __future__ import annotations

import gc
from dataclasses import dataclass, fields

import numpy as np

from cufrt._core import lib
from cufrt.auditing import leaks
from cufrt.auditing.blame import update_blame
from cufrt.auditing.error_findings import make_error_findings
from cufrt.auditing.ledger_report import index_unit_sites
from cufrt.auditing.placements import parse_unit_tables
from cufrt.ledger.reader import Ledger, decode_c_string
from cufrt.report.kinds import sort_by_severity
from cufrt.report.model import DataCounts, DescriptorCounts, Finding, Report
from cufrt.report.sources import attach_sources
from cufrt.runtime import binding
from cufrt.runtime.arrays import get_referenced_addresses
from cufrt.runtime.descriptors import start

_open_scopes: list[Audit] = []


@dataclass(frozen=True)
class Counters:
    """Descriptors in use, the bytes that the pool holds for them, and array data."""

    current: int
    peak: int
    total: int
    current_bytes: int
    pool_bytes: int
    peak_pool_bytes: int
    data_bytes: int
    peak_data_bytes: int
    total_data_bytes: int


@dataclass(frozen=True)
class SiteUsage:
    file: str
    line: int
    descriptors: int = 0
    descriptor_bytes: int = 0
    blocks: int = 0
    data_bytes: int = 0


@dataclass(frozen=True)
class Snapshot:
    """The live allocations of each source line.

    `later - earlier` lists the changes, largest growth first.
    """

    sites: dict[tuple[str, int], SiteUsage]

    def __sub__(self, earlier: Snapshot) -> list[SiteUsage]:
        changes = []
        for key in self.sites.keys() | earlier.sites.keys():
            current, old = (side.sites.get(key, SiteUsage(*key)) for side in (self, earlier))
            if current != old:
                changes.append(
                    SiteUsage(
                        *key,
                        *(
                            getattr(current, f.name) - getattr(old, f.name)
                            for f in fields(current)[2:]
                        ),
                    )
                )
        return sorted(
            changes,
            key=lambda usage: (-usage.descriptor_bytes - usage.data_bytes, usage.file, usage.line),
        )


def _read_process_ledger() -> Ledger:
    file = lib.cufrt_get_ledger_file()
    binding.check_status(file < 0)
    return Ledger(file, "this process's ledger")


def _find_reachable_addresses() -> set[int]:
    """Returns the addresses of the data allocations that compiled code can still reach."""
    lib.cufrt_mark_reachable()
    data = _read_process_ledger().live_data
    return set(data["address"][data["marks"] & lib.ALLOCATION_REACHABLE != 0].tolist())


def counters() -> Counters:
    """Returns the allocation counters since the process started."""
    ledger = _read_process_ledger()
    live, header = ledger.count_live_descriptors().values(), ledger.header
    return Counters(
        sum(counts.count for counts in live),
        ledger.peak_live,
        ledger.allocated,
        sum(counts.bytes for counts in live),
        header.pool_bytes,
        header.peak_pool_bytes,
        header.data_bytes,
        header.peak_data_bytes,
        header.total_data_bytes,
    )


def snapshot() -> Snapshot:
    ledger, site_table = _read_process_ledger(), binding.make_site_table()
    entries = [
        (site, (counts.count, counts.bytes, 0, 0))
        for site, counts in ledger.count_live_descriptors().items()
    ]
    entries += [
        (site, (0, 0, 1, nbytes)) for site, nbytes in ledger.live_data[["site", "bytes"]].tolist()
    ]
    totals: dict[tuple[str, int], list[int]] = {}
    for site, amounts in entries:
        key = site_table[site].file, site_table[site].line
        totals[key] = [a + b for a, b in zip(totals.get(key, [0] * 4), amounts, strict=True)]
    return Snapshot({key: SiteUsage(*key, *amounts) for key, amounts in totals.items()})


class Audit:
    """`findings` and `report` are current inside the `with` block, and final after it."""

    def __init__(self, device: str | None = None) -> None:
        self._device = device
        self._initial_ledger: Ledger | None = None
        self._final_report: Report | None = None
        # Entering a scope marks all live slots as seen, so outer scopes first record their own.
        self._allocated_in_scope = np.empty(0, np.uint64)

    def __enter__(self) -> Audit:
        if self._initial_ledger:
            raise RuntimeError("an audit can be entered only once")
        start(self._device)
        self._initial_ledger = _read_process_ledger()
        for scope in _open_scopes:
            new = (
                slots.addresses[slots.unseen_mask]
                for slots in self._initial_ledger.iterate_slot_batches()
            )
            scope._allocated_in_scope = np.concatenate([scope._allocated_in_scope, *new])
        lib.cufrt_mark_seen()
        lib.cufrt_count_audit(1)
        _open_scopes.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _open_scopes.remove(self)
        lib.cufrt_count_audit(-1)
        self._final_report = self.report

    @property
    def findings(self) -> list[Finding]:
        return self.report.findings

    @property
    def report(self) -> Report:
        if self._initial_ledger is None:
            raise RuntimeError("use an audit in a `with` statement")
        return self._final_report or self._build_report_since(self._initial_ledger)

    def _find_unreachable_data(
        self, ledger: Ledger, serial: int
    ) -> list[tuple[int, int, int, bool]]:
        """Returns the data allocations after `serial` that no Python array or library variable
        references.
        """
        new = ledger.live_data[ledger.live_data["serial"] > serial]
        reachable = get_referenced_addresses()
        if not reachable.issuperset(new["address"].tolist()):
            reachable |= _find_reachable_addresses()
        columns = new[["address", "site", "bytes", "space"]].tolist()
        return [
            (site, nbytes, space, True)
            for address, site, nbytes, space in columns
            if address not in reachable
        ]

    def _build_report_since(self, initial_ledger: Ledger) -> Report:
        serial, site_table = initial_ledger.header.allocation_serial, binding.make_site_table()
        if get_referenced_addresses():
            gc.collect()
        lib.cufrt_collect_traps()
        lib.cufrt_mark_stale()
        ledger = _read_process_ledger()
        live = ledger.count_live_descriptors(
            lambda slots: slots.unseen_mask | np.isin(slots.addresses, self._allocated_in_scope),
            serial,
        )
        findings = make_error_findings(
            {f: n - initial_ledger.error_counts.get(f, 0) for f, n in ledger.error_counts.items()},
            site_table,
        )
        exit_state = leaks.ExitState(scopes_ended=True, is_python_scope=True)
        unit_sites = index_unit_sites(parse_unit_tables(ledger))
        findings += leaks.find_descriptor_leaks(live, site_table, unit_sites, exit_state)
        findings += leaks.find_data_leaks(self._find_unreachable_data(ledger, serial), site_table)
        attach_sources(findings)
        update_blame(findings, unit_sites.values())
        header, allocated = ledger.header, ledger.allocated - initial_ledger.allocated
        freed = allocated - sum(counts.count for counts in live.values())
        return Report(
            device=decode_c_string(header.device),
            device_model=decode_c_string(header.device_model),
            descriptors=DescriptorCounts(
                allocated, freed, ledger.peak_live, header.peak_pool_bytes
            ),
            data=DataCounts(
                header.data_bytes,
                header.peak_data_bytes,
                header.total_data_bytes - initial_ledger.header.total_data_bytes,
            ),
            findings=sort_by_severity(findings),
        )
