"""Selects the components that an OpenMP map of a derived type copies (LLVM pull request 177848)."""

from dataclasses import dataclass

from cufrt.policy.decision import Decision, Facts

PLACEMENTS = ("mapped", "unmapped")


@dataclass(frozen=True, kw_only=True)
class MappingFacts(Facts):
    """An allocatable or POINTER component of an object that a target construct maps."""

    pointer: bool = False
    named: bool = False
    """A map clause, or the user's own mapper, names the component."""
    dereferenced: bool = False
    """The region reads or writes the component's data."""
    behind_unmapped: bool = False
    """The path to the component contains another component that is not mapped."""


def decide_placement(facts: MappingFacts) -> Decision:
    if facts.named:
        return Decision("mapped", "a map clause names it")
    if facts.behind_unmapped:
        return Decision("unmapped", "it lies behind a component that is not mapped")
    if facts.pointer:
        return Decision("unmapped", "implicit maps skip POINTER components")
    return Decision("mapped", "implicit maps take allocatable components")
