from passes import (
    HOST_CODE,
    IN_ONE_PROCESS,
    evaluate_integer,
    find_call,
    list_callees,
    trace_pipeline,
)

from cufrt.compiler.flang import names

pytestmark = IN_ONE_PROCESS


def test_a_constructor_registers_the_kernel_and_each_module_variable():
    after = trace_pipeline(HOST_CODE)["register"].after
    constructor = after["cufrt_register"]
    assert list_callees(constructor).index(names.REGISTER_MODULE) < list_callees(constructor).index(
        names.REGISTER_FUNCTION
    )
    for callee, symbol in [
        (names.REGISTER_FUNCTION, "_QMhost_codePkernel"),
        (names.REGISTER_VARIABLE, "_QMhost_codeElimit"),
        ("cufrt_register_managed", "cufrt_address_of__QMhost_codeEcounter"),
    ]:
        assert (
            find_call(constructor, callee).operands[1].producer.get_symbol_reference("global_name")
            == symbol
        )
    assert evaluate_integer(find_call(constructor, names.REGISTER_VARIABLE).operands[3]) == 4
    (at_start,) = (op for op in after.module if op.name == "llvm.mlir.global_ctors")
    assert at_start.find_referenced_symbols() == {"cufrt_register", "cufrt_finish"}
