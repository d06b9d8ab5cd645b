"""Tells the runtime which variables of the main program are live, and when the program ends.

The input is HLFIR. The output calls the core before the main program's return and each STOP.
"""

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import (
    POINTER,
    FirBuilder,
)
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type

_STOPS = (names.STOP, names.STOP_WITH_TEXT, names.EXIT)


def _may_contain_address(type_: Type) -> bool:
    return type_.is_box or type_.element.kind == "type" or type_.element.text == "i64"


def _keep_variables(module: Module, main: Operation, end: Operation) -> None:
    build = FirBuilder.create_above(module, end)
    for declare in main.entry:
        if declare.name in fortran.DECLARES and names.is_main_variable(
            declare.get_string("uniq_name")
        ):
            storage = fortran.get_view_base(declare)
            stored = storage.parsed_type.target
            if (
                stored.nbytes
                and _may_contain_address(stored)
                and not names.is_generated(declare.get_string("uniq_name"))
            ):
                size = build.constant(stored.nbytes, "i64")
                build.call("cufrt_add_root", [build.convert(declare.results[-1], POINTER), size])
    build.call("cufrt_handle_main_return")


def add_end_hooks(module: Module) -> None:
    main = module.symbols.get(names.MAIN_PROGRAM)
    for end in main.walk_operations("func.return") if main else ():
        assert main
        _keep_variables(module, main, end)
    for stop in module.find_calls_to(*_STOPS):
        FirBuilder.create_above(module, stop).call("cufrt_handle_stop")
