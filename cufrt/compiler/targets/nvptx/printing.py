"""Lowers each list-directed PRINT to one `vprintf`, so that the lines of threads do not interleave.

The input is device FIR with calls of flang's I/O runtime. The output calls only `vprintf`.
"""

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.errors import UnsupportedError

MAX_ITEMS = 32
MAX_VARIABLE_TEXT_LENGTH = 256
_REALS = {"f32": "%.9g", "f64": "%.17g"}


class _Statement:
    def __init__(self, module: Module, begin: Operation) -> None:
        self.module, self.frame = module, FirBuilder.create_in_frame(module, begin)
        self.format, self.words = "", list[Value]()
        self._after_text = False

    def _format_number(self, build: FirBuilder, value: Value) -> str:
        is_real = value.type in _REALS
        self.words.append(build.to_word(build.convert(value, "f64" if is_real else "i64")))
        if not is_real:
            return "%lld"
        # As on the host, a whole number ends in a point.
        truncated = build.convert(build.convert(value, "i32"), value.type)
        is_whole = build.compare("oeq", truncated, value)
        is_short = build.compare(
            "olt",
            build.add_value("math.absf", [value], value.type),
            build.constant("1.0e9", value.type),
        )
        is_whole = build.select(is_short, is_whole, is_short)
        point = build.select(is_whole, build.string_constant("."), build.string_constant(""))
        self.words.append(build.convert(point, "i64"))
        return _REALS[value.type] + "%s"

    def _format_text(self, build: FirBuilder, address: Value, length: Value) -> str:
        literal = fortran.get_constant_text(self.module, address)
        if literal is not None and fortran.get_constant_value(length) == len(literal.encode()):
            return literal.replace("%", "%%")
        # CUDA's printf needs the text to end in NUL.
        capacity = fortran.get_constant_value(length) or MAX_VARIABLE_TEXT_LENGTH
        copy = self.frame.alloca(types.format_array("i8", capacity + 1))
        copied_length = build.arith("minsi", length, build.constant(capacity, "i64"))
        build.copy_bytes(copy, address, copied_length)
        build.store(build.constant(0, "i8"), build.element_address(copy, copied_length, "i8"))
        self.words.append(build.convert(copy, "i64"))
        return "%s"

    def add_item(self, output: Operation) -> None:
        build, kind = (
            FirBuilder.create_above(self.module, output),
            output.callee.removeprefix(names.OUTPUT_ITEM),
        )
        _, *values = output.operands
        if kind == "Ascii":
            item = self._format_text(build, *values)
        elif kind == "Logical":
            self.words.append(
                build.convert(
                    build.select(values[0], build.string_constant("T"), build.string_constant("F")),
                    "i64",
                )
            )
            item = "%s"
        elif kind.startswith("Complex"):
            item = (
                f"({self._format_number(build, values[0])},{self._format_number(build, values[1])})"
            )
        elif kind.startswith(("Integer", "Real")) and values[0].parsed_type.is_simple:
            item = self._format_number(build, values[0])
        else:
            raise UnsupportedError(
                output.location, "on a GPU, PRINT takes only scalars of intrinsic type"
            )
        # List-directed output puts no blank between two texts.
        self.format += item if kind == "Ascii" and self._after_text else f" {item}"
        self._after_text = kind == "Ascii"

    def finish_statement(self, end: Operation) -> None:
        if len(self.words) > MAX_ITEMS:
            raise UnsupportedError(
                end.location,
                f"on a GPU, PRINT takes at most {MAX_ITEMS} values; a real counts as two",
            )
        build = FirBuilder.create_above(self.module, end)
        arguments = self.frame.alloca(types.format_array("i64", max(len(self.words), 1)))
        for number, word in enumerate(self.words):
            build.store(word, build.element_address(arguments, number, "i64"))
        build.call(
            "vprintf",
            [build.string_constant(self.format + "\n"), build.convert(arguments, POINTER)],
            "i32",
        )
        end.replace_with(build.constant(0))


def lower_prints(module: Module) -> None:
    for begin in module.find_calls_to(names.BEGIN_LIST_OUTPUT):
        steps = [operation for operation in begin.block if begin.result in operation.operands]
        is_straight = (
            len(steps) == len(begin.result.users) and steps[-1].callee == names.END_STATEMENT
        )
        if not is_straight or any(step.result.users for step in steps[:-1]):
            raise UnsupportedError(
                begin.location, "this input or output statement cannot run on a GPU"
            )
        statement = _Statement(module, begin)
        for output in steps[:-1]:
            statement.add_item(output)
            output.erase_from_parent()
        statement.finish_statement(steps[-1])
        begin.erase_from_parent()
