"""The input and output IR of each workaround for flang's lowering."""

import pytest
from cufrt._core import lib
from passes import (
    DEVICE_CODE,
    HOST_CODE,
    IN_ONE_PROCESS,
    count_operations,
    evaluate_integer,
    find_call,
    list_callees,
    trace_pipeline,
    trace_step,
)

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.operands import get_operand

pytestmark = IN_ONE_PROCESS


@pytest.fixture
def steps():
    return trace_pipeline(HOST_CODE)


def list_allocators(function):
    named = (
        call
        for call in function.walk_operations("fir.call")
        if call.callee == "cufrt_use_allocator"
    )
    return [fortran.get_constant_value(call.operands[1]) for call in named]


def describe_byte_copy(function):
    """The names of the destination and the source, and the bytes."""
    destination, origin, size = find_call(function, "cufrt_transfer_bytes").operands[:3]
    return (
        fortran.get_variable_name(destination),
        fortran.get_variable_name(origin),
        fortran.get_constant_value(size),
    )


def test_only_unused_builtin_data_is_dropped(steps):
    change = steps["drop-builtin-data"]
    dropped = change.before.module.symbols.keys() - change.after.module.symbols.keys()
    assert dropped
    assert [symbol for symbol in dropped if "host_code" in symbol] == []
    assert [symbol for symbol in dropped if f"@{symbol}" in change.after.text] == []


def test_each_cuda_allocate_sets_its_allocator(steps):
    change = steps["set-allocators"]
    assert list_allocators(change.before["allocates"]) == []
    named = list_allocators(change.after["allocates"])
    assert named == [lib.ALLOCATOR_DEVICE, lib.ALLOCATOR_PINNED]


def test_a_constructor_sets_the_allocator_of_a_managed_component(steps):
    change = steps["set-constructor-allocators"]
    assert list_allocators(change.before["constructs"]) == []
    assert list_allocators(change.after["constructs"]) == [lib.ALLOCATOR_MANAGED]


def test_strings_are_allocated_with_all_their_characters(steps):
    (allocation,) = (
        steps["allocate-whole-strings"].after["has_strings"].walk_operations("cuf.alloc")
    )
    assert allocation.get_type_attribute("in_type").text == "!fir.array<?xi8>"
    assert evaluate_integer(allocation.operands[0]) == 3 * 5


def test_a_pointer_is_deallocated_as_a_pointer(steps):
    change = steps["fix-pointer-deallocation"]
    assert names.ALLOCATABLE_DEALLOCATE in change.count_removed("frees_pointer")
    assert names.CUDA_POINTER_DEALLOCATE in change.count_added("frees_pointer")
    assert change.is_unchanged("frees_allocatable")


def test_an_allocatable_is_freed_by_its_owner_and_a_temporary_directly(steps):
    change = steps["free-by-owner"]
    assert change.count_removed("frees_on_host") == {"fir.freemem": 1}
    assert change.count_added("frees_on_host")["cufrt_release"] == 1
    assert count_operations(change.after["converts"])["fir.freemem"] > 0
    assert change.is_unchanged("converts")


def test_an_initial_value_is_copied_to_the_device(steps):
    change = steps["copy-initial-values"]
    assert "cufrt_transfer_bytes" not in list_callees(change.before[names.MAIN_PROGRAM])
    _, origin, size = describe_byte_copy(change.after[names.MAIN_PROGRAM])
    assert (origin.endswith("initialised"), size) == (True, 8)


def test_default_values_are_not_stored_to_the_device_by_the_host(steps):
    change = steps["stage-default-initialization"]
    assert change.count_removed("has_defaults") == {names.INITIALIZE: 1, "fir.copy": 1}
    assert list_callees(change.after["has_defaults"]) == [
        "cufrt_initialize",
        "cufrt_transfer_bytes",
    ]
    assert change.is_unchanged("has_host_defaults")


def test_the_host_copy_of_a_device_array_keeps_its_lower_bound(steps):
    def get_shape_operation(stage):
        (element,) = stage["reads_from_zero"].walk_operations("hlfir.designate")
        return get_operand(fortran.get_view_base(element).producer, "shape").producer.name

    change = steps["keep-lower-bounds"]
    assert get_shape_operation(change.before) == "fir.shape"
    assert get_shape_operation(change.after) == "fir.shape_shift"


def test_an_intrinsics_argument_is_read_from_a_host_copy(steps):
    def count_device_reads(stage):
        elements = stage["converts"].walk_operations("hlfir.designate")
        return sum(fortran.get_cuda_attribute(element.result) == "device" for element in elements)

    change = steps["download-expression-arrays"]
    assert (count_device_reads(change.before), count_device_reads(change.after)) == (1, 0)
    added = change.count_added("converts")
    assert added["fir.allocmem"] == added["cufrt_transfer"] == added["fir.freemem"] == 1


def test_the_host_reads_constant_data_from_a_copy(steps):
    def find_loaded_attributes(stage):
        loads = stage["reads_constant"].walk_operations("fir.load")
        return {fortran.get_cuda_attribute(load.operands[0]) for load in loads}

    change = steps["copy-for-host-reads"]
    assert find_loaded_attributes(change.before) - find_loaded_attributes(change.after) == {
        "constant"
    }
    assert describe_byte_copy(change.after["reads_constant"])[1:] == ("limit", 4)


def test_only_a_transfer_that_flang_miscompiles_calls_the_core(steps):
    change = steps["fix-transfers"]
    assert change.count_removed("has_strings") == {"cuf.data_transfer": 1}
    sides = find_call(change.after["has_strings"], "cufrt_transfer").operands[:2]
    assert list(map(fortran.get_variable_name, sides)) == ["d", "h"]
    assert change.is_unchanged("copies_plainly")


def test_a_whole_managed_copy_waits_and_an_element_does_not(steps):
    change = steps["wait-before-managed-copies"]
    order = [
        op.name for op in change.after["copies_managed"].walk_operations("fir.call", "hlfir.assign")
    ]
    assert order == ["fir.call", "fir.call", "hlfir.assign"]
    assert change.count_added("copies_managed")["cufrt_wait_if_managed"] == 2
    assert change.is_unchanged("copies_managed_element")


def test_a_result_is_returned_from_the_stack_and_not_from_managed_memory(steps):
    def get_result_storage(stage):
        (end,) = stage["returns_owner"].walk_operations("func.return")
        return fortran.strip_aliases(end.operands[0].producer.operands[0]).producer.name

    change = steps["copy-results-out"]
    assert (get_result_storage(change.before), get_result_storage(change.after)) == (
        "cuf.alloc",
        "fir.alloca",
    )


def test_only_a_large_variable_moves_to_the_heap(steps):
    function = steps["move-large-variables"].after["has_large_array"]
    on_stack = {slot.get_string("bindc_name") for slot in function.walk_operations("fir.alloca")}
    assert on_stack & {"large", "small"} == {"small"}
    (memory,) = function.walk_operations("fir.allocmem")
    assert memory.get_type_attribute("in_type").nbytes == 300000 * 4
    assert function.walk_operations("func.return")[0].previous.name == "fir.freemem"


def test_the_parameters_of_a_launch_are_allocated_outside_its_loop(steps):
    def count_slots_outside_entry(stage):
        function = stage["launches"]
        return sum(
            slot.block is not function.entry for slot in function.walk_operations("llvm.alloca")
        )

    change = steps["hoist-launch-parameters"]
    assert count_slots_outside_entry(change.before) > 0 == count_slots_outside_entry(change.after)


def test_constant_data_loses_its_address_space(steps):
    change = steps["keep-constants-in-host-space"]
    attributes = [stage["limit"].get_enum("data_attr") for stage in (change.before, change.after)]
    assert attributes == ["constant", "device"]


def test_a_recursive_device_global_is_declared_without_flangs_pass():
    trace = trace_pipeline(DEVICE_CODE)
    device = trace["declare-device-globals"].after.module.symbols[names.DEVICE_MODULE]
    assert {"head", "offset"} <= {
        names.get_source_name(op.symbol) for op in device.walk_operations("fir.global")
    }
    assert not trace.unit.flang_declares_device_globals


def test_the_gpu_module_is_removed(steps):
    change = steps["remove-gpu-module"]
    removed = change.before.module.symbols.keys() - change.after.module.symbols.keys()
    assert removed == {names.DEVICE_MODULE}
    assert not change.after.module.root.has_attribute("gpu.container_module")


def test_the_helper_of_an_integer_power_loses_its_comdat(steps):
    def list_comdat_helpers(stage):
        functions = [op for op in stage.module.list_functions() if op.has_attribute("comdat")]
        return [op.symbol for op in functions if "ipowi" in op.symbol]

    change = steps["remove-function-comdats"]
    assert (len(list_comdat_helpers(change.before)), list_comdat_helpers(change.after)) == (1, [])


def test_a_descriptor_in_a_gpu_function_is_removed():
    change = trace_step(
        "avoid-crashes-in-gpu-module",
        """module attributes {gpu.container_module} {
          gpu.module @device {
            gpu.func @kernel(%a: !fir.ref<f32>) kernel {
              %box = fir.embox %a : (!fir.ref<f32>) -> !fir.box<f32>
              gpu.return
            }
          }
        }""",
    )
    assert change.count_removed("device") == {"fir.embox": 1}
