"""A policy is one method for each rule. A method that returns None leaves the choice to flang."""

import pkgutil
import runpy

from cufrt.errors import CufrtError
from cufrt.policy import array, component, descriptor, mapping, repack
from cufrt.policy.decision import Decision


class Policy:
    """Keeps every choice of the installed flang. Subclass any policy to implement a rule."""

    fixes_deallocation = False
    """Routes each DEALLOCATE to the runtime routine and the allocator that own the data."""
    passes_by_value = False
    """Kernels receive the descriptors that they cannot modify by value, in their parameters."""

    @property
    def name(self) -> str:
        built_in = (name for name, policy in BUILT_IN_POLICIES.items() if policy is type(self))
        return next(built_in, type(self).__name__.lower())

    def descriptor(self, facts: descriptor.DescriptorFacts) -> Decision | None:
        return None

    def repack(self, facts: repack.RepackFacts) -> Decision | None:
        return None

    def component(self, facts: component.ComponentFacts) -> Decision | None:
        return None

    def mapping(self, facts: mapping.MappingFacts) -> Decision | None:
        return None

    def array(
        self, facts: array.ArrayFacts, limits: array.ArrayLimits, stack_used: int
    ) -> Decision | None:
        return None


class Conservative(Policy):
    def descriptor(self, facts: descriptor.DescriptorFacts) -> Decision | None:
        return descriptor.decide_conservative(facts)

    def repack(self, facts: repack.RepackFacts) -> Decision | None:
        return repack.decide_placement(facts)

    def component(self, facts: component.ComponentFacts) -> Decision | None:
        return component.decide_placement(facts)

    def mapping(self, facts: mapping.MappingFacts) -> Decision | None:
        return mapping.decide_placement(facts)

    def array(
        self, facts: array.ArrayFacts, limits: array.ArrayLimits, stack_used: int
    ) -> Decision | None:
        return array.decide_placement(facts, limits, stack_used)


class Scoped(Conservative):
    fixes_deallocation = True

    def descriptor(self, facts: descriptor.DescriptorFacts) -> Decision | None:
        return descriptor.decide_scoped(facts)


class ByValue(Scoped):
    passes_by_value = True

    def descriptor(self, facts: descriptor.DescriptorFacts) -> Decision | None:
        return descriptor.decide_by_value(facts)


BUILT_IN_POLICIES = {
    "compiler": Policy,
    "conservative": Conservative,
    "scoped": Scoped,
    "by-value": ByValue,
}


def load_policy(policy: str | Policy | type[Policy]) -> Policy:
    """Instantiates `policy`: a policy, its class, a built-in name, `file.py:Class` or
    `module:Class`.
    """
    resolved: object = policy
    if isinstance(policy, str):
        source, _, name = policy.rpartition(":")
        if not source and policy.lower() not in BUILT_IN_POLICIES:
            choices = ", ".join(BUILT_IN_POLICIES)
            raise CufrtError(f"unknown policy '{policy}': use {choices} or file.py:Class")
        try:
            if source.endswith(".py"):
                resolved = runpy.run_path(source)[name]
            else:
                resolved = (
                    pkgutil.resolve_name(policy) if source else BUILT_IN_POLICIES[policy.lower()]
                )
        except Exception as error:
            raise CufrtError(f"cannot load the policy {policy}: {error!r}") from error
    if isinstance(resolved, type) and issubclass(resolved, Policy):
        return resolved()
    if isinstance(resolved, Policy):
        return resolved
    raise CufrtError(f"{policy} is not a cufrt.policy.Policy")
