"""Resolves the ledger's site numbers to source locations and call stacks."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

from cufrt._core import lib
from cufrt.ledger.reader import RawSite
from cufrt.ledger.symbols import MAIN_PROGRAM, symbolise_offsets
from cufrt.paths import format_display_path
from cufrt.report.model import Frame
from cufrt.unit_table import Role, split_site_text

_SYSTEM_DIRECTORIES = ("/usr/lib", "/lib")
_CUFRT_LIBRARIES = ("/libcufrt_mpi.so", "/libcufrt_openmp.so")

Address = tuple[str, str]
"""A module, and an offset in it."""


@dataclass(frozen=True)
class SiteLocation:
    file: str = ""
    line: int = 0
    role: Role | None = None
    """None if the program has no site table that covers this location."""
    key: str = ""
    """The site's key in that table: `unit:index`."""
    name: str = ""
    """The variable that the site allocates."""


def _parse_addresses(site: RawSite | None) -> list[Address]:
    lines = site.text.splitlines() if site and site.line < 0 else []
    pairs = (line.partition(" ") for line in lines)
    return [
        (module, offset)
        for offset, _, module in pairs
        if offset.isalnum()
        and not module.startswith(_SYSTEM_DIRECTORIES)
        and not module.endswith(_CUFRT_LIBRARIES)
    ]


class SiteTable:
    def __init__(self, get_raw_site: Callable[[int], RawSite | None]) -> None:
        self._get_raw_site = get_raw_site
        self._frames: dict[Address, list[Frame]] = {}

    def _get_stack_addresses(self, site: int) -> list[Address]:
        raw_site = self._get_raw_site(site)
        return _parse_addresses(
            self._get_raw_site(raw_site.stack) if raw_site and raw_site.stack else raw_site
        )

    def symbolise_sites(self, sites: Iterable[int]) -> None:
        """Symbolises and caches the call stacks of `sites`, with one subprocess for each module."""
        unresolved_offsets: dict[str, dict[str, None]] = defaultdict(dict)
        for module, offset in (
            address for site in sites for address in self._get_stack_addresses(site)
        ):
            if (module, offset) not in self._frames:
                unresolved_offsets[module][offset] = None
        for module, offsets in unresolved_offsets.items():
            for offset, frames in zip(
                offsets, symbolise_offsets(module, list(offsets)), strict=True
            ):
                self._frames[module, offset] = frames

    def get_stack(self, site: int) -> list[Frame]:
        """Returns the call stack of `site`, innermost first, starting in the site's procedure."""
        self.symbolise_sites([site])
        frames = [
            frame for address in self._get_stack_addresses(site) for frame in self._frames[address]
        ]
        names = [frame.function for frame in frames]
        # The only caller of the main program is the entry point that flang generates.
        return frames[: names.index(MAIN_PROGRAM) + 1] if MAIN_PROGRAM in names else frames

    def get_callers(self, site: int) -> list[Frame]:
        """Returns the callers of `site`. Consecutive equal frames, as in recursion, are merged."""
        return [frame for frame, _ in groupby(self.get_stack(site)[1:])]

    def __getitem__(self, site: int) -> SiteLocation:
        raw_site = self._get_raw_site(site)
        if raw_site is None:
            return SiteLocation("(sites past the limit)" if site == lib.SITE_OVERFLOW else "")
        if raw_site.line < 0:
            resolved = (SiteLocation(frame.file, frame.line) for frame in self.get_stack(site))
            unresolved = (
                SiteLocation(f"{format_display_path(module)}+0x{offset}")
                for module, offset in _parse_addresses(raw_site)
            )
            return next(resolved, None) or next(unresolved, SiteLocation())
        file, tag, name = split_site_text(raw_site.text)
        role = Role(tag[0]) if tag[:1] in list(Role) else None
        return SiteLocation(
            format_display_path(file) if file else "", raw_site.line, role, tag[1:], name
        )
