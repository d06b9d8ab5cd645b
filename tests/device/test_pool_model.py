import pytest
from cufrt._core import lib
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import cufrt


class PoolAgainstDictionary(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.live, self.allocation_count = {}, 0
        self.start = cufrt.counters()

    @rule(
        nbytes=st.sampled_from([1, 48, 72, 75, 512, 600]),
        space=st.sampled_from(["host", "pinned", "device", "managed"]),
        count=st.integers(1, 90),
    )
    def allocate_descriptors(self, nbytes, space, count):
        for _ in range(count):
            descriptor = cufrt.alloc_descriptor(nbytes, space)
            self.allocation_count += 1
            content = bytes([self.allocation_count % 256]) * nbytes
            descriptor.write(content)
            assert descriptor.address not in self.live
            self.live[descriptor.address] = descriptor, content

    @precondition(lambda self: self.live)
    @rule(stride=st.integers(1, 5))
    def free(self, stride):
        for address in list(self.live)[::stride]:
            descriptor, content = self.live.pop(address)
            assert descriptor.read() == content
            descriptor.free()
        assert cufrt.probe(address).state == "freed"
        with pytest.raises(cufrt.MisuseError, match="double-free"):
            cufrt.free_descriptor(address)

    @invariant()
    def check_ledger_matches_model(self):
        counters = cufrt.counters()
        assert (counters.current - self.start.current, counters.total - self.start.total) == (
            len(self.live),
            self.allocation_count,
        )
        assert counters.current_bytes - self.start.current_bytes == sum(
            len(content) for _, content in self.live.values()
        )
        assert counters.peak >= counters.current
        assert not lib.cufrt_check_pool()

    def teardown(self):
        for descriptor, _ in self.live.values():
            descriptor.free()


TestPoolAgainstDictionary = PoolAgainstDictionary.TestCase
TestPoolAgainstDictionary.settings = settings(max_examples=15, stateful_step_count=20)
