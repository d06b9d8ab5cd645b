"""The input and output IR of each pass that moves code to the device."""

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
)

from cufrt.compiler.flang import names
from cufrt.compiler.flang.operands import get_operands
from cufrt.compiler.ir.module import get_signature
from cufrt.compiler.offload.local_memory import MAX_AUTOMATIC_STACK_BYTES
from cufrt.compiler.offload.names import get_address_slot_symbol, get_device_version

pytestmark = IN_ONE_PROCESS
KERNEL, HELPER = "_QMdevice_codePtakes_pair", "_QMdevice_codePhelper"


@pytest.fixture
def steps():
    return trace_pipeline(DEVICE_CODE)


def test_a_derived_type_goes_by_value_as_words_in_both_the_kernel_and_its_launch(steps):
    change = steps["simplify-parameters"]
    assert len(get_signature(change.before["takes_pair"])[0]) == 2
    parameters = get_signature(change.after["takes_pair"])[0]
    assert parameters == ["i64", "i64", "!fir.box<!fir.array<?xf32>>"]
    (launch,) = change.after["launches_pair"].walk_operations("cuf.kernel_launch")
    assert [argument.type for argument in get_operands(launch, "arguments")] == parameters


def test_a_descriptor_that_the_kernel_only_reads_is_planned_as_a_parameter(steps):
    assert steps.unit.parameter_plans[KERNEL].descriptor_bytes == {2: 48}


def test_device_versions_call_each_other_and_take_the_threads_indices(steps):
    device = steps["extract-device-code"].device.module.symbols
    kernel, helper = device[get_device_version(KERNEL)], device[get_device_version(HELPER)]
    assert list_callees(kernel) == [helper.symbol]
    assert get_signature(kernel)[0][3:] == ["i32"] * lib.INDICES
    assert not kernel.has_attribute(names.CUDA_PROCEDURE)
    globals_used = [
        op.get_symbol_reference("symbol") for op in helper.walk_operations("fir.address_of")
    ]
    assert get_address_slot_symbol("_QMdevice_codeEoffset") in globals_used
    assert "_QMdevice_codeEoffset" not in globals_used


def test_modulo_needs_no_runtime_and_an_automatic_array_gets_fixed_storage(steps):
    before, code = steps["extract-device-code"].device.module, steps.unit.device
    helper, automatic = get_device_version(HELPER), "_QMdevice_codePhas_automatic"
    assert list_callees(before.symbols[helper]) == ["_FortranAModuloReal4"]
    assert list_callees(code.module.symbols[helper]) == ["_FortranAModReal4"]
    slots = code.module.symbols[get_device_version(automatic)].walk_operations("fir.alloca")
    assert None not in [slot.get_type_attribute("in_type").nbytes for slot in slots]
    assert code.procedures[automatic].local_bytes >= MAX_AUTOMATIC_STACK_BYTES


def test_the_host_keeps_only_the_names_of_device_procedures(steps):
    change = steps["remove-device-code"]
    assert [op.name for op in change.after["takes_pair"].entry] == ["func.return"]
    assert [op.name for op in change.after["helper"].entry] == ["fir.unreachable"]
    assert change.is_unchanged("launches_pair")


def test_the_host_accesses_a_managed_variable_through_its_address_slot():
    function = trace_pipeline(HOST_CODE)["remove-device-code"].after["counts"]
    used = {op.get_symbol_reference("symbol") for op in function.walk_operations("fir.address_of")}
    assert get_address_slot_symbol("_QMhost_codeEcounter") in used
    assert "_QMhost_codeEcounter" not in used
    assert list_callees(function) == ["cufrt_initialize_modules"]


def test_a_section_is_bounds_checked_before_it_is_copied():
    change = trace_pipeline(HOST_CODE)["check-transfer-bounds"]
    function = change.after["copies_section"]
    order = [op.name for op in function.walk_operations("fir.call", "cuf.data_transfer")]
    assert order == ["fir.call", "cuf.data_transfer"]
    rank, corners = find_call(function, "cufrt_check_section").operands[2:4]
    assert (evaluate_integer(rank), evaluate_integer(corners)) == (1, 2)
    assert count_operations(change.after["copies_plainly"])["cufrt_check_section"] == 0
