"""A file's table of sites: what was decided where, and what flang does there."""

import json
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from cufrt.compiler.flang import fortran
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.syntax import Location
from cufrt.errors import CufrtError
from cufrt.policy.component import ComponentFacts
from cufrt.policy.decision import Decision, Facts
from cufrt.policy.descriptor import DescriptorFacts
from cufrt.policy.repack import RepackFacts
from cufrt.unit_table import TAG_SEPARATOR, Role, SiteEntry, UnitTable

# A site's operation gets a column that no source has. Locations survive every pass, so the site
# can be found again in whatever flang has made of it.
TAG_COLUMN = 1_900_000_000
TAG_PREFIX = ":1900"


@dataclass
class Site:
    rule: str
    facts: Facts
    decision: Decision | None = None
    compiler: str | None = None
    role: Role = Role.OTHER
    until: int = 0
    """The last line at which a running procedure still needs what was allocated here."""
    nbytes: int = 0
    listed: bool = True
    observed_at_run_time: bool = False
    runs_once: bool = False
    freed_by_compiler: bool = False
    launches: tuple[Location, ...] = ()
    """The source locations of the launches that use the descriptor, which may be far from the
    site."""
    sample: Site | None = field(default=None, repr=False, compare=False)
    """Under `check`, the equivalent site whose placement by flang this one shares."""
    launched_elsewhere: bool = False
    """True if a kernel of another file receives the descriptor, under that file's policy."""
    since: int = 0
    """For a repacked dummy: the first line of its procedure."""
    index: int = 0

    @property
    def decided(self) -> str | None:
        return self.decision.placement if self.decision else self.compiler

    @property
    def is_released(self) -> bool | None:
        """For a managed descriptor, whether anything frees it."""
        if self.rule != "descriptor" or self.decided != "managed":
            return None
        return self.freed_by_compiler or bool(self.decision and self.decision.release)

    @property
    def is_meant_for_device(self) -> bool:
        """A dummy or a component whose data the program expects device code to reach."""
        if isinstance(self.facts, ComponentFacts):
            return self.facts.managed_mode and self.facts.allocatable
        return isinstance(self.facts, RepackFacts) and bool(self.facts.cuda_attribute)

    @property
    def location(self) -> str:
        return Location(self.facts.file, self.facts.line, TAG_COLUMN + self.index).text

    def create_entry(self) -> SiteEntry:
        facts, reason = self.facts, self.decision.reason if self.decision else "flang's own choice"
        return SiteEntry(
            self.rule,
            facts.file,
            facts.line,
            facts.name,
            self.decided,
            self.compiler,
            reason,
            self.until,
            self.listed,
            operation=facts.operation if isinstance(facts, DescriptorFacts) else "",
            procedure=facts.procedure,
            column=facts.column,
            launched=facts.launched if isinstance(facts, DescriptorFacts) else None,
            released=self.is_released,
            runs_once=self.runs_once,
            has_external_kernel=self.launched_elsewhere,
            start_line=self.since,
            is_device_data=self.is_meant_for_device,
        )


def gather_common_facts(operation: Operation, variable: Value | None = None) -> dict[str, Any]:
    """Returns the facts that every rule receives about `operation` and its `variable`."""
    location = operation.location
    facts = {
        "file": location.file,
        "line": location.line,
        "procedure": fortran.get_procedure_name(operation),
    }
    facts["column"] = location.column if location.column < TAG_COLUMN else 0
    if variable:
        type_ = variable.parsed_type.target
        facts |= {
            "name": fortran.get_variable_name(variable),
            "rank": type_.rank,
            "size": type_.nbytes,
        }
    return facts


def query_policy[FactsT: Facts](
    rule: Callable[[FactsT], Decision | None], facts: FactsT, allowed: Collection[str]
) -> Decision | None:
    """Calls `rule`, a policy's method that may be a user's, and validates its decision."""
    location = f"{facts.file}:{facts.line}"
    try:
        decision = rule(facts)
    except Exception as error:
        raise CufrtError(f"{location}: the policy raised {error!r}") from error
    if decision is None or (isinstance(decision, Decision) and decision.placement in allowed):
        return decision
    raise CufrtError(
        f"{location}: the policy returned {decision!r}; expected None, or a Decision for "
        f"{' or '.join(allowed)}"
    )


class SiteTable:
    def __init__(self, identity: str) -> None:
        """`identity` must differ between any two objects of one program, as their IR does."""
        encoded = identity.encode(errors="surrogateescape")
        self.unit = f"{zlib.crc32(encoded):08x}{zlib.adler32(encoded):08x}"
        self.sites: list[Site] = []

    def add_site(self, site: Site, operation: Operation | None = None) -> Site:
        site.index = len(self.sites)
        self.sites.append(site)
        if operation:
            operation.location_text = site.location
        return site

    def find_site(self, operation: Operation) -> Site | None:
        if TAG_PREFIX not in operation.location_text:
            return None
        index = operation.location.column - TAG_COLUMN
        return self.sites[index] if 0 <= index < len(self.sites) else None

    def format_file_argument(self, site: Site) -> str:
        """Returns the string that the runtime receives as the file name of `site`."""
        tag = f"{site.role}{self.unit}:{site.index}"
        return TAG_SEPARATOR.join([site.facts.file, tag, site.facts.name])

    def format_manifest(self, policy: str) -> str:
        sites = {
            str(site.index): site.create_entry()
            for site in self.sites
            if site.listed or site.role != Role.OTHER
        }
        return json.dumps(UnitTable(self.unit, policy, sites), default=vars)
