"""The site table that the build embeds in a program, and the audit reads from the ledger."""

from dataclasses import dataclass
from enum import StrEnum

from cufrt._core import lib

TAG_SEPARATOR = chr(lib.SITE_TAG)


def split_site_text(text: str) -> tuple[str, str, str]:
    """Splits a site's `text` into its file, its tag (role, unit and index) and its variable."""
    file, _, rest = text.partition(TAG_SEPARATOR)
    tag, _, name = rest.partition(TAG_SEPARATOR)
    return file, tag, name


class Role(StrEnum):
    """Why an allocation could still be live when the program ends."""

    TEMPORARY = chr(lib.ROLE_TEMPORARY)
    """Nothing frees it."""
    KEPT = "k"
    """A variable of the main program."""
    LOCAL = "l"
    """Freed when its scope ends."""
    RELEASED = "r"
    """Freed in stream order after each use."""
    OTHER = "o"


@dataclass(frozen=True)
class SiteEntry:
    rule: str
    file: str
    line: int
    name: str
    decided: str | None
    compiler: str | None
    reason: str
    end_line: int
    is_listed: bool
    operation: str
    procedure: str = ""
    column: int = 0
    launched: bool | None = None
    released: bool | None = None
    runs_once: bool = False
    has_external_kernel: bool = False
    start_line: int = 0
    is_device_data: bool = False


@dataclass(frozen=True)
class UnitTable:
    unit: str
    policy: str
    sites: dict[str, SiteEntry]
