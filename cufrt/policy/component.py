"""Places derived-type components under `-gpu=mem:managed` (LLVM pull request 223087)."""

from dataclasses import dataclass

from cufrt.policy.decision import Decision, Facts

PLACEMENTS = ("managed", "host")


@dataclass(frozen=True, kw_only=True)
class ComponentFacts(Facts):
    """A site that allocates the data of a component with no CUDA attribute of its own."""

    allocatable: bool = True
    managed_mode: bool = True


def decide_placement(facts: ComponentFacts) -> Decision:
    if not facts.managed_mode:
        return Decision("host", "-gpu=mem:managed is off")
    if not facts.allocatable:
        return Decision("host", "only allocatable components move")
    return Decision("managed", "an allocatable component's data is managed; its object stays put")
