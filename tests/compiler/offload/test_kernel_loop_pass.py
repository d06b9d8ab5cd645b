"""The outlining of kernel loops. The tests interpret the IR to find each thread's iterations."""

import ctypes
import itertools
import math

import pytest
from cufrt._core import lib
from hypothesis import given
from hypothesis import strategies as st
from passes import (
    DEVICE_CODE,
    IN_ONE_PROCESS,
    evaluate_integer,
    find_call,
    list_callees,
    trace_pipeline,
)

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.operands import get_operands
from cufrt.compiler.offload.loops.combining import REDUCE_BLOCK
from cufrt.compiler.offload.names import COVERAGE_FLAG
from cufrt.paths import get_native_directory

pytestmark = IN_ONE_PROCESS
ALL_STARS = 0b111111


def choose_geometry(extents, stars, trips, flags):
    """Returns the grid and the block that the core chooses, and whether they cover `trips`."""
    core = ctypes.CDLL(get_native_directory() / "lib" / "libcufrt.so")
    chosen = (ctypes.c_int32 * 6)(*extents)
    covers = core.cufrt_choose_loop_geometry(chosen, stars, *map(ctypes.c_int64, trips), flags)
    return chosen[:3], chosen[3:], covers


class Outlined:
    def __init__(self, procedure):
        stage = trace_pipeline(DEVICE_CODE)["outline-kernel-loops"].after
        self.host = stage[procedure]
        (launch,) = self.host.walk_operations("cuf.kernel_launch")
        self.kernel = stage.module.symbols[launch.callee]
        stars, *trips, flags = map(
            evaluate_integer, find_call(self.host, "cufrt_choose_loop_geometry").operands[1:]
        )
        extents = [
            evaluate_integer(store.operands[0])
            for store in self.host.walk_operations("fir.store")[:6]
        ]
        self.grid, self.block, self.covers = choose_geometry(extents, stars, trips, flags)
        arguments = zip(self.kernel.entry.arguments, get_operands(launch, "arguments"), strict=True)
        self.parameters = {
            dummy: evaluate_integer(actual) for dummy, actual in arguments if actual.type == "index"
        }
        if self.kernel.has_attribute(COVERAGE_FLAG):
            (test,) = self.kernel.entry.arguments[0].users
            self.parameters[test.result] = self.covers

    def _map_index_loads(self, *by_variable):
        """The value of each load of threadIdx, blockIdx, blockDim and gridDim."""
        variables, found = dict(zip(names.INDEX_VARIABLES, by_variable, strict=True)), {}
        for component in self.kernel.walk_operations("fir.coordinate_of"):
            whole, axis = component.operands
            address = fortran.strip_aliases(whole).match_producer("fir.address_of")
            for load in component.result.users if address else ():
                found[load.result] = variables[address.get_symbol_reference("symbol")][
                    evaluate_integer(axis)
                ]
        return found

    def _interpret_block(self, block, known):
        """Yields what each iteration stores in the loop variables."""
        stored = {}
        for operation in block:
            if operation.name in ("fir.iterate_while", "fir.do_loop"):
                first, last, step = (
                    evaluate_integer(bound, known) for bound in operation.operands[:3]
                )
                for number in range(first, last + 1, step):
                    counter = operation.entry.arguments[0]
                    yield from self._interpret_block(operation.entry, known | {counter: number})
                    repeats = list(operation.entry)[-1].operands
                    if repeats and not evaluate_integer(repeats[0], known):
                        break
            elif operation.name == "fir.store":
                value, address = operation.operands
                if (name := fortran.get_variable_name(address)) in ("i", "j"):
                    stored[name] = evaluate_integer(value, known)
        if stored:
            yield tuple(stored[name] for name in sorted(stored))

    def list_iterations_by_thread(self):
        def list_positions(extents):
            return itertools.product(*(range(1, extent + 1) for extent in extents))

        return [
            list(self._interpret_block(self.kernel.entry, self.parameters | indices))
            for block in list_positions(self.grid)
            for thread in list_positions(self.block)
            for indices in [self._map_index_loads(thread, block, self.block, self.grid)]
        ]


@pytest.mark.parametrize(
    ("procedure", "grid", "block", "iterations"),
    [
        ("one_loop", [2, 1, 1], [4, 1, 1], itertools.product(range(3, 61, 2))),
        ("two_loops", [2, 1, 1], [2, 3, 1], itertools.product(range(1, 10), range(1, 8))),
    ],
)
def test_a_grid_smaller_than_its_loop_runs_each_iteration_once(procedure, grid, block, iterations):
    loop = Outlined(procedure)
    assert (loop.grid, loop.block) == (grid, block)
    thread_iterations = loop.list_iterations_by_thread()
    assert sorted(itertools.chain(*thread_iterations)) == list(iterations)
    assert all(thread_iterations)


def test_neighbouring_threads_take_neighbouring_iterations():
    first, second = Outlined("one_loop").list_iterations_by_thread()[:2]
    assert (first, second) == ([(3,), (19,), (35,), (51,)], [(5,), (21,), (37,), (53,)])


def test_the_host_stores_the_final_value_of_the_index():
    host = Outlined("one_loop").host
    assert host.walk_operations("cuf.kernel") == []
    stores = [
        s
        for s in host.walk_operations("fir.store")
        if fortran.get_variable_name(s.operands[1]) == "i"
    ]
    assert [evaluate_integer(store.operands[0]) for store in stores] == [61]


def test_a_default_grid_gives_each_thread_at_most_one_iteration():
    loop = Outlined("default_grid")
    assert (loop.grid, loop.block, loop.covers) == ([2, 2, 1], [64, 4, 1], True)
    thread_iterations = loop.list_iterations_by_thread()
    assert sorted(itertools.chain(*thread_iterations)) == list(
        itertools.product(range(1, 71), range(1, 6))
    )
    assert max(map(len, thread_iterations)) == 1


@given(
    st.tuples(*[st.integers(0, 300) | st.integers(0, 2**40)] * 3),
    st.sampled_from([0, lib.LOOP_HAS_REDUCTIONS, lib.LOOP_HAS_REDUCTIONS | lib.LOOP_IS_LIGHT]),
)
def test_a_default_geometry_is_within_cudas_limits(trips, flags):
    grid, block, covers = choose_geometry([1] * 6, ALL_STARS, trips, flags)
    limits = [2**31 - 1, 65535, 65535, 1024, 1024, 64]
    assert all(1 <= extent <= limit for extent, limit in zip(grid + block, limits, strict=True))
    assert math.prod(block) <= 1024
    assert covers == all(
        count <= blocks * threads < 2**31
        for count, blocks, threads in zip(trips, grid, block, strict=True)
    )
    assert covers or flags or max(trips) > 65535


def test_a_sum_runs_each_iteration_once_and_is_reduced_in_the_block():
    loop = Outlined("sums")
    assert (loop.grid, loop.block) == ([1, 1, 1], [256, 1, 1])
    thread_iterations = loop.list_iterations_by_thread()
    assert sorted(itertools.chain(*thread_iterations)) == [(i,) for i in range(1, 1001)]
    assert REDUCE_BLOCK in list_callees(loop.kernel)


def test_a_recurrence_runs_in_order_on_one_thread():
    loop = Outlined("recurs")
    assert math.prod(loop.grid + loop.block) == 1
    assert loop.list_iterations_by_thread() == [[(i,) for i in range(1, 1001)]]
    assert REDUCE_BLOCK not in list_callees(loop.kernel)
