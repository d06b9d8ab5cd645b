"""Pure functions from facts to a placement and its reason, independent of IR and CUDA."""

from cufrt.policy.array import ArrayFacts, ArrayLimits
from cufrt.policy.component import ComponentFacts
from cufrt.policy.decision import Decision
from cufrt.policy.descriptor import DescriptorFacts
from cufrt.policy.mapping import MappingFacts
from cufrt.policy.policies import ByValue, Conservative, Policy, Scoped, load_policy
from cufrt.policy.repack import RepackFacts

__all__ = [
    "ArrayFacts",
    "ArrayLimits",
    "ByValue",
    "ComponentFacts",
    "Conservative",
    "Decision",
    "DescriptorFacts",
    "MappingFacts",
    "Policy",
    "RepackFacts",
    "Scoped",
    "load_policy",
]
