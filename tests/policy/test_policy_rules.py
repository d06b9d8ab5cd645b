import pytest
from hypothesis import given
from hypothesis import strategies as st

from cufrt.policy import (
    ArrayFacts,
    ArrayLimits,
    ComponentFacts,
    Conservative,
    Decision,
    DescriptorFacts,
    MappingFacts,
    Policy,
    RepackFacts,
    Scoped,
    array,
)


@pytest.mark.parametrize(
    ("facts", "conservative", "scoped"),
    [
        ({}, "stack", "stack"),
        ({"device_origin": True}, "managed", "stack"),
        ({"device_origin": True, "acc_clause": True}, "stack", "stack"),
        ({"device_origin": True, "acc_clause": True, "operation": "load"}, "managed", "stack"),
        ({"launched": True, "acc_clause": True}, "managed", "managed"),
        ({"foreign_call": True}, "managed", "managed"),
        ({"device_origin": True, "operation": "embox", "rank": 0}, "stack", "stack"),
        ({"launched": True, "in_device_code": True}, "stack", "stack"),
        ({"operation": "variable"}, "managed", "stack"),
        ({"operation": "variable", "escapes": True}, "managed", "managed"),
    ],
)
def test_descriptor_rule(facts, conservative, scoped):
    decided = [policy.descriptor(DescriptorFacts(**facts)) for policy in (Conservative(), Scoped())]
    assert [decision.placement for decision in decided] == [conservative, scoped]
    assert not decided[0].release
    assert Policy().descriptor(DescriptorFacts(**facts)) is None


def test_repack_component_and_mapping_rules():
    policy = Conservative()
    assert [policy.repack(RepackFacts(cuda_attribute=a)).placement for a in (None, "pinned")] == [
        "repacked",
        "in-place",
    ]
    components = (
        ComponentFacts(),
        ComponentFacts(allocatable=False),
        ComponentFacts(managed_mode=False),
    )
    assert [policy.component(facts).placement for facts in components] == [
        "managed",
        "host",
        "host",
    ]
    mappings = (MappingFacts(), MappingFacts(pointer=True), MappingFacts(pointer=True, named=True))
    assert [policy.mapping(facts).placement for facts in mappings] == [
        "mapped",
        "unmapped",
        "mapped",
    ]


def make_temporary(nbytes, **facts):
    return ArrayFacts(
        **{"temporary": True, "on_stack": False, "provably_freed": True, "nbytes": nbytes, **facts}
    )


def decide_placements(arrays, *hook, **limits):
    return [d and d.placement for d in array.decide_procedure(arrays, ArrayLimits(**limits), *hook)]


def test_array_thresholds_and_modes():
    arrays = [
        make_temporary(64),
        make_temporary(65),
        ArrayFacts(runtime_size=True),
        ArrayFacts(),
        make_temporary(8, provably_freed=False),
    ]
    assert decide_placements(arrays) == ["stack", "heap", "heap", None, "heap"]
    assert decide_placements(arrays, small_bytes=1024) == ["stack", "stack", "heap", None, "heap"]
    assert decide_placements(arrays, stack_arrays=True) == [
        "stack",
        "stack",
        "stack",
        "stack",
        "heap",
    ]


def test_user_variables_count_towards_the_budget_but_may_exceed_it():
    assert decide_placements(
        [
            ArrayFacts(nbytes=(4 << 20) - 8),
            make_temporary(8),
            make_temporary(8),
            ArrayFacts(nbytes=1 << 30),
        ]
    ) == ["stack", "stack", "heap", "stack"]


def test_a_hook_cannot_put_an_unfreed_array_on_the_stack():
    def choose_stack(facts, limits, used):
        return Decision("stack", "because")

    assert decide_placements(
        [make_temporary(10**6), make_temporary(8, provably_freed=False)], choose_stack
    ) == [
        "stack",
        "heap",
    ]


@given(st.lists(st.integers(0, 200)), st.integers(0, 1000))
def test_temporaries_never_exceed_the_budget(sizes, budget):
    decided = decide_placements(list(map(make_temporary, sizes)), stack_budget=budget)
    assert (
        sum(size for size, placement in zip(sizes, decided, strict=True) if placement == "stack")
        <= budget
    )
