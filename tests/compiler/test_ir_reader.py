"""Our IR reader against xDSL, and our type sizes against flang's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLES, PROGRAMS, run_checked, write_file
from xdsl.context import Context
from xdsl.parser import Parser

from cufrt.compiler.flang.builtin_data import drop_unused_builtin_data
from cufrt.compiler.flang.toolchain import find_toolchain, run_tool
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import parse_type


def emit_generic_fir(source, *flags):
    fir = run_checked(["flang-22", "-fc1", "-emit-fir", *flags, source, "-o", "-"])
    module = Module(
        run_tool(
            [
                find_toolchain().find_tool("fir-opt"),
                "--mlir-print-op-generic",
                "--mlir-print-local-scope",
            ],
            fir,
        )
    )
    drop_unused_builtin_data(module)
    return module.format_text()


@pytest.mark.parametrize(
    "arguments",
    [
        [EXAMPLES / "leak_loop.cuf"],
        [EXAMPLES / "acc_present.cuf", "-fopenacc"],
        [PROGRAMS / "correct" / "openacc_host_data.f90"],
    ],
)
def test_operations_and_uses_agree_with_xdsl(arguments):
    text = emit_generic_fir(*arguments)
    theirs = list(Parser(Context(allow_unregistered=True), text).parse_op().walk())[1:]
    ours = Module(text).root.walk_operations()
    our_numbers, their_numbers = ({op: n for n, op in enumerate(ops)} for ops in (ours, theirs))
    assert len(ours) > 100
    assert [
        (
            op.name,
            len(op.regions),
            [our_numbers.get(v.owner) for v in op.operands],
            [len(v.users) for v in op.results],
        )
        for op in ours
    ] == [
        (
            op.op_name.data,
            len(op.regions),
            [their_numbers.get(v.owner) for v in op.operands],
            [len(list(v.uses)) for v in op.results],
        )
        for op in theirs
    ]


def test_writing_every_operation_from_its_parts_changes_nothing():
    text = emit_generic_fir(PROGRAMS / "correct" / "host_fortran.f90")
    module = Module(text)
    for operation in module.root.walk_operations():
        operation.edit_details()
    fir_opt = [find_toolchain().find_tool("fir-opt")]
    assert run_tool(fir_opt, module.format_text()) == run_tool(fir_opt, text)


@given(st.text())
def test_any_text_survives_quoting(text):
    quoted = syntax.quote_string(text)
    assert syntax.unquote_string(quoted) == text
    assert syntax.split_list(f"{quoted}, <{quoted}, 1>") == [quoted, f"<{quoted}, 1>"]


def test_sizes_agree_with_flang():
    source = write_file(
        "sizes.f90",
        """type inner; integer(1) :: a; complex(8) :: z; character(3) :: c; end type
        type outer; logical(2) :: l; type(inner) :: i(2); real, allocatable :: h(:,:)
        class(*), pointer :: u
        type(outer), pointer :: next; procedure(), pointer, nopass :: f
        real(10) :: w; character(2, 4) :: t; end type
        type(outer) :: x
        print *, storage_size(x) / 8
        end""",
    )
    run_checked(["flang-22", source, "-o", "sizes"])
    declared = Module(emit_generic_fir(source)).symbols["_QFEx"].get_attribute("type")
    assert parse_type(declared).nbytes == int(run_checked(["./sizes"]))
