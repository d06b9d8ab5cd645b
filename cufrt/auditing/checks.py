"""The names of the simulated device's checks, as `--checks` takes them."""

from collections.abc import Iterable

from cufrt._core import lib
from cufrt.errors import CufrtError

CHECKS = {
    "bounds": lib.CHECK_BOUNDS,
    "unset": lib.CHECK_UNSET,
    "races": lib.CHECK_RACES,
    "sync": lib.CHECK_ORDER,
    "growth": lib.CHECK_GROWTH,
    "all": lib.ALL_CHECKS,
    "none": 0,
}
# A finding kind is an alias of the check that reports it. Interfaces are compared in every run.
_CHECK_ALIASES = {
    "out-of-bounds": "bounds",
    "stale-data": "bounds",
    "uninitialized-read": "unset",
    "data-race": "races",
    "race": "races",
    "missing-sync": "sync",
    "data-growth": "growth",
    "handle-leak": "growth",
    "interface-mismatch": "none",
}


def encode_checks(checks: str | Iterable[str]) -> str:
    """Encodes `checks`, an iterable or a comma-separated string of names, for CUFRT_CHECKS."""
    mask = 0
    for requested in checks.split(",") if isinstance(checks, str) else checks:
        name = requested.strip().lower()
        name = _CHECK_ALIASES.get(name, name)
        if name not in CHECKS:
            raise CufrtError(f"unknown check '{requested.strip()}': use {', '.join(CHECKS)}")
        mask |= CHECKS[name]
    return str(mask)
