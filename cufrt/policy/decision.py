"""The input and the result of a placement rule."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Decision:
    """A placement and the reason for it."""

    placement: str
    reason: str
    release: bool = False
    """For a managed descriptor: each use by device code gets a copy, freed after that use."""


@dataclass(frozen=True, kw_only=True)
class Facts:
    """The facts about a site that every rule receives."""

    file: str = ""
    line: int = 0
    name: str = ""
    column: int = 0
    procedure: str = ""
    rank: int | None = None
    """The rank of the data, or None if it is unknown."""
    size: int | None = None
    """The size in bytes of the descriptor or array that is placed, or None if it is unknown."""
