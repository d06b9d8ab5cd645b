"""An assumed-shape dummy is repacked on the host, or left in place (LLVM pull request 195950)."""

from dataclasses import dataclass

from cufrt.policy.decision import Decision, Facts

PLACEMENTS = ("repacked", "in-place")


@dataclass(frozen=True, kw_only=True)
class RepackFacts(Facts):
    """A dummy that `-frepack-arrays` applies to."""

    cuda_attribute: str | None = None


def decide_placement(facts: RepackFacts) -> Decision:
    if facts.cuda_attribute:
        return Decision("in-place", f"a host copy of a {facts.cuda_attribute} dummy is host memory")
    return Decision("repacked", "it is a host dummy")
