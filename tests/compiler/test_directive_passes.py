"""The input and output IR of each pass for OpenMP and OpenACC."""

import pytest
from passes import IN_ONE_PROCESS, Input, find_call, trace_pipeline

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.operands import get_operands

pytestmark = IN_ONE_PROCESS


@pytest.fixture
def steps():
    return trace_pipeline(Input("directives.f90", ("-fopenmp",), until="track-mapped-locals"))


def test_a_construct_is_passed_to_the_runtime_with_its_line(steps):
    change = steps["offload-openmp"]
    assert change.before.module.root.get_attribute("omp.target_triples") == "[]"
    assert "x86_64" in change.after.module.root.get_attribute("omp.target_triples")
    call = find_call(change.after["maps_implicitly"], "cufrt_omp_set_directive_site")
    assert (call.location.line, call.next.name) == (9, "omp.target")


def test_a_data_region_gets_its_device_and_a_pointer_its_device_address(steps):
    change = steps["fix-mappings"]
    before, after = (
        s["asks_for_pointer"].walk_operations("omp.target_data")[0]
        for s in (change.before, change.after)
    )
    assert before.entry.arguments[0].users
    assert not after.entry.arguments[0].users
    device = after.operands[0]
    assert device.producer.callee == "cufrt_omp_get_default_device"
    assert find_call(after, "cufrt_omp_get_device_pointer").operands[1] is device


def list_mapped_components(stage):
    (name,) = {
        e.get_symbol_reference("mapper_id")
        for e in stage["maps_implicitly"].walk_operations("omp.map.info")
    } - {""}
    entries = stage.module.symbols[name].walk_operations("omp.map.info")
    sent = (entry for entry in entries if get_operands(entry, "data"))
    return [fortran.get_variable_name(entry.operands[0]).rpartition("%")[2] for entry in sent]


def test_the_implicit_mapper_loses_the_data_of_a_pointer(steps):
    change = steps["decide-mappings"]
    assert list_mapped_components(change.before) == ["own", "lent"]
    assert list_mapped_components(change.after) == ["own"]


def test_only_a_local_that_may_be_mapped_is_tracked_at_the_return(steps):
    call = find_call(steps["track-mapped-locals"].after["enters_local"], "cufrt_end_variable_scope")
    assert fortran.get_variable_name(call.operands[0]) == "mapped"
    assert call.next.name == "func.return"


def test_an_openacc_region_becomes_calls_around_a_launch():
    pipeline_input = Input("regions.f90", ("-fopenacc",), until="lower-openacc")
    change = trace_pipeline(pipeline_input)["lower-openacc"]
    assert change.before["copies_and_computes"].walk_operations("acc.serial")
    remaining = change.after["copies_and_computes"].walk_operations()
    assert [operation.name for operation in remaining if operation.name.startswith("acc.")] == []
    order = [op.name if op.name == "cuf.kernel_launch" else op.callee for op in remaining]
    expected = [
        "cufrt_acc_open",
        "cufrt_acc_translate_for_region",
        "cuf.kernel_launch",
        "cufrt_acc_close",
    ]
    assert [step for step in order if step in expected] == expected
