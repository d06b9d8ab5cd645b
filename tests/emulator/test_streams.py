"""Tests that commands execute as late as CUDA allows.

The host observes which commands have executed through managed and pinned memory.
"""

from ctypes import c_float, c_int32

import pytest

from emulator.harness import INFER_DIRECTION, INVALID_VALUE, NON_BLOCKING, NOT_READY

LEGACY, HOST_TO_DEVICE = 0, 1
ONES = 0x01010101


@pytest.fixture
def enqueue_marker(cuda):
    """Returns a function that enqueues a memset, and returns a word that is 0 until it runs."""

    def enqueue(stream):
        word = cuda.allocate_managed([0])
        assert cuda.MemsetAsync(word, 1, 4, stream) == 0
        return word

    return enqueue


def get_completion_flags(*words):
    return [word[0] == ONES for word in words]


def test_a_kernel_runs_only_when_its_stream_is_synchronized(cuda):
    word, stream = cuda.allocate_managed([0]), cuda.call_for_result("StreamCreate")
    assert cuda.register_kernel("st.u32 [%rd0], 1;").launch(word, stream=stream) == 0
    assert (
        cuda.StreamSynchronize(cuda.call_for_result("StreamCreate")),
        cuda.StreamDestroy(stream),
    ) == (0, 0)
    assert word[0] == 0
    assert (cuda.DeviceSynchronize(), word[0]) == (0, 1)


def test_the_legacy_stream_is_ordered_with_blocking_streams_only(cuda, enqueue_marker):
    blocking, non_blocking = (
        cuda.call_for_result("StreamCreate"),
        cuda.call_for_result("StreamCreateWithFlags", NON_BLOCKING),
    )
    words = [
        enqueue_marker(LEGACY),
        enqueue_marker(non_blocking),
        enqueue_marker(blocking),
        enqueue_marker(LEGACY),
    ]
    assert cuda.StreamSynchronize(blocking) == 0
    assert get_completion_flags(*words) == [True, False, True, False]
    words = [words[1], enqueue_marker(blocking), enqueue_marker(LEGACY)]
    assert cuda.StreamSynchronize(LEGACY) == 0
    assert get_completion_flags(*words) == [False, True, True]
    words = [words[0], enqueue_marker(LEGACY), enqueue_marker(non_blocking)]
    assert cuda.StreamSynchronize(non_blocking) == 0
    assert get_completion_flags(*words) == [True, False, True]


def test_unordered_streams_execute_newest_first(cuda):
    word = cuda.allocate_managed([0])
    for value in (1, 2):
        assert cuda.MemsetAsync(word, value, 1, cuda.call_for_result("StreamCreate")) == 0
    assert (cuda.DeviceSynchronize(), word[0]) == (0, 1)


def test_an_event_orders_only_the_commands_before_it(cuda, enqueue_marker):
    first, second = cuda.call_for_result("StreamCreate"), cuda.call_for_result("StreamCreate")
    start, end, elapsed = (
        cuda.call_for_result("EventCreate"),
        cuda.call_for_result("EventCreate"),
        (c_float * 1)(),
    )
    assert cuda.EventRecord(start, first) == 0
    before = enqueue_marker(first)
    assert cuda.EventRecord(end, first) == 0
    after = enqueue_marker(first)
    assert cuda.EventElapsedTime(elapsed, start, end) == NOT_READY
    assert (cuda.StreamWaitEvent(second, end, 0), cuda.StreamSynchronize(second)) == (0, 0)
    assert get_completion_flags(before, after) == [True, False]
    assert (cuda.EventElapsedTime(elapsed, start, end), elapsed[0] > 0) == (0, True)


def test_polling_reports_not_ready_and_then_completes(cuda, enqueue_marker):
    word = enqueue_marker(LEGACY)
    results = [(cuda.StreamQuery(LEGACY), *get_completion_flags(word)) for _ in range(10)]
    assert (results[0], results[-1], cuda.GetLastError()) == ((NOT_READY, False), (0, True), 0)


def test_a_copy_from_pageable_memory_is_staged_and_returns_before_completion(cuda):
    device, host = cuda.call_for_result("Malloc", 4), (c_int32 * 1)(7)
    non_blocking, observed = (
        cuda.call_for_result("StreamCreateWithFlags", NON_BLOCKING),
        cuda.allocate_pinned([0]),
    )
    assert cuda.Memcpy(device, host, 4, HOST_TO_DEVICE) == 0
    host[0] = 8
    assert cuda.MemcpyAsync(observed, device, 4, INFER_DIRECTION, non_blocking) == 0
    assert (cuda.StreamSynchronize(non_blocking), observed[0] in (0, 7, 8)) == (0, False)
    assert cuda.read_words(device, 1) == [7]


def test_memset_and_copies_between_device_and_managed_memory_are_asynchronous(cuda):
    device, filled, copied = (
        cuda.call_for_result("Malloc", 4),
        cuda.allocate_managed([0]),
        cuda.allocate_managed([0]),
    )
    assert cuda.Memset(filled, 1, 4) == 0
    assert cuda.Memcpy(device, filled, 4, INFER_DIRECTION) == 0
    assert cuda.Memcpy(copied, device, 4, INFER_DIRECTION) == 0
    assert get_completion_flags(filled, copied) == [False, False]
    assert (cuda.Free(device), *get_completion_flags(filled, copied)) == (0, True, True)


def test_a_copy_from_pinned_memory_reads_it_late_only_if_it_is_asynchronous(cuda):
    device, pinned = cuda.call_for_result("Malloc", 8), cuda.allocate_pinned([1])
    assert cuda.Memcpy(device, pinned, 4, INFER_DIRECTION) == 0
    assert cuda.MemcpyAsync(device + 4, pinned, 4, INFER_DIRECTION, LEGACY) == 0
    pinned[0] = 2
    assert cuda.read_words(device, 2) == [1, 2]


def test_a_round_trip_through_pageable_memory_keeps_its_order(cuda):
    source, target, host = (
        cuda.allocate_managed([5]),
        cuda.call_for_result("Malloc", 4),
        (c_int32 * 1)(),
    )
    assert cuda.MemcpyAsync(host, source, 4, INFER_DIRECTION, LEGACY) == 0
    assert host[0] == 0
    assert cuda.MemcpyAsync(target, host, 4, INFER_DIRECTION, LEGACY) == 0
    assert cuda.read_words(target, 1) == [5]


def test_a_copy_is_checked_for_bounds_and_direction(cuda):
    device, host = cuda.call_for_result("Malloc", 4), (c_int32 * 2)()
    assert cuda.Memcpy(device, host, 8, INFER_DIRECTION) == INVALID_VALUE
    assert cuda.Memcpy(host, device, 4, HOST_TO_DEVICE) == INVALID_VALUE
    assert cuda.Memset(host, 0, 4) == INVALID_VALUE


def test_2d_copies_and_memsets_use_the_pitch(cuda):
    pitch, host = (c_int32 * 2)(), (c_int32 * 6)(1, 2, 3, 4, 5, 6)
    device = cuda.call_for_result("MallocPitch", pitch, 8, 2)
    assert cuda.Memcpy2D(device, pitch[0], host, 12, 8, 2, INFER_DIRECTION) == 0
    assert cuda.Memset2DAsync(device, pitch[0], 0, 4, 2, LEGACY) == 0
    assert (cuda.read_words(device, 2), cuda.read_words(device + pitch[0], 2)) == ([0, 2], [0, 5])


def test_an_asynchronous_free_is_stream_ordered(cuda):
    device, observed = cuda.call_for_result("MallocAsync", 4, LEGACY), cuda.allocate_pinned([0])
    assert cuda.MemsetAsync(device, 1, 4, LEGACY) == 0
    assert cuda.MemcpyAsync(observed, device, 4, INFER_DIRECTION, LEGACY) == 0
    assert (cuda.FreeAsync(device, LEGACY), *get_completion_flags(observed)) == (0, False)
    assert (cuda.DeviceSynchronize(), *get_completion_flags(observed)) == (0, True)
    assert cuda.Free(device) == INVALID_VALUE
