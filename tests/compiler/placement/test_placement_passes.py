"""The input and output IR of each pass that applies a policy's decisions."""

import pytest
from cufrt._core import lib
from passes import (
    HOST_CODE,
    IN_ONE_PROCESS,
    INPUT_DIRECTORY,
    PLACEMENTS,
    UNRELEASED,
    count_operations,
    evaluate_integer,
    find_call,
    list_callees,
    trace_pipeline,
)

from cufrt.compiler.flang import fortran, names

pytestmark = IN_ONE_PROCESS


@pytest.fixture
def steps():
    return trace_pipeline(HOST_CODE)


def test_a_device_dummy_is_not_repacked_and_a_host_dummy_is(steps):
    change = steps["decide-repacking"]
    assert change.count_removed("device_dummy") == {"fir.pack_array": 1, "fir.unpack_array": 1}
    assert count_operations(change.after["host_dummy"])["fir.pack_array"] == 1


@pytest.mark.parametrize(
    ("step", "operation"),
    [("decide-variables", "cuf.alloc"), ("add-allocation-sites", "cuf.allocate")],
)
def test_variables_and_allocations_are_tagged_with_their_names(steps, step, operation):
    def find_sites(stage):
        return [
            steps.unit.table.find_site(op) for op in stage["allocates"].walk_operations(operation)
        ]

    assert find_sites(steps[step].before) == [None, None]
    assert [site.facts.name for site in find_sites(steps[step].after)] == ["d", "p"]


def test_the_runtime_is_notified_of_the_program_end_and_of_live_variables(steps):
    after = steps["add-end-hooks"].after
    assert list_callees(after[names.MAIN_PROGRAM])[-2:] == [
        "cufrt_add_root",
        "cufrt_handle_main_return",
    ]
    kept, size = find_call(after[names.MAIN_PROGRAM], "cufrt_add_root").operands
    assert (fortran.get_variable_name(kept), evaluate_integer(size)) == ("kept", 48)
    assert list_callees(after["stops"])[-2:] == ["cufrt_handle_stop", names.STOP]


def test_a_launch_and_a_call_of_c_each_get_a_copy_of_their_descriptor(steps):
    change = steps["decide-descriptors"]
    position, only_host = find_call(change.after["launches"], "cufrt_launch_copy").operands[:2]
    assert (evaluate_integer(position), evaluate_integer(only_host)) == (0, 0)
    function = change.after["calls_c"]
    copy = find_call(function, "cufrt_call_copy").result
    assert find_call(function, "foreign").operands == [copy]
    assert find_call(function, "cufrt_call_copy_free").operands[0] is copy
    assert change.is_unchanged("host_dummy")


def test_descriptors_that_no_kernel_reads_move_to_the_stack(steps):
    change = steps["place-descriptors"]
    assert change.count_removed("allocates") == {
        names.ALLOCATE_DESCRIPTOR: 4,
        names.FREE_DESCRIPTOR: 2,
    }
    assert change.count_added("allocates")["llvm.alloca"] == 4


def test_a_launched_descriptor_moves_to_managed_memory_and_is_probed():
    change = trace_pipeline(UNRELEASED)["place-descriptors"]
    assert names.ALLOCATE_DESCRIPTOR not in list_callees(change.before["launches"])
    storage = find_call(change.after["launches"], names.ALLOCATE_DESCRIPTOR)
    assert evaluate_integer(storage.operands[0]) == 48
    assert "cufrt_observe" in [user.callee for user in storage.result.users]


def test_a_call_gets_the_file_and_line_of_its_statement(steps):
    change = steps["fill-in-sites"]
    file, line = find_call(change.after["has_strings"], "cufrt_transfer").operands[-2:]
    source = (INPUT_DIRECTORY / HOST_CODE.source).read_text().splitlines()
    assert source[evaluate_integer(line) - 1].strip() == "d = h"
    text = change.after.module.symbols[file.producer.get_symbol_reference("global_name")]
    assert HOST_CODE.source in text.get_string("value")


def test_an_automatic_array_moves_to_the_heap_and_a_fixed_one_stays():
    function = trace_pipeline(PLACEMENTS)["decide-arrays"].after["has_automatic"]
    on_stack = {slot.get_string("bindc_name") for slot in function.walk_operations("fir.alloca")}
    assert on_stack & {"automatic", "fixed"} == {"fixed"}
    assert [
        memory.has_attribute("fir.must_be_heap")
        for memory in function.walk_operations("fir.allocmem")
    ] == [True]


def test_a_component_gets_its_allocator_before_it_is_assigned():
    function = trace_pipeline(PLACEMENTS)["decide-components"].after["assigns_component"]
    assert list_callees(function) == [
        "cufrt_use_allocator",
        names.ASSIGN,
        "cufrt_component_observe",
    ]
    assert (
        evaluate_integer(find_call(function, "cufrt_use_allocator").operands[1])
        == lib.ALLOCATOR_COMPONENT
    )
