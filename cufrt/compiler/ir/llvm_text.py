"""Parses the subset of textual LLVM IR that the points-to analysis needs.

LLVM's own tools reject the text of a newer LLVM. This parser skips every attribute, flag and
instruction that it does not know.
"""

import os
import re
from dataclasses import dataclass, field

from cufrt.compiler.ir.syntax import Location, find_group_end, split_list, unquote_string
from cufrt.errors import BuildError

_NAME = r'(?:"[^"]*"|[-\w$.]+)'
_BEFORE_COMMENT = re.compile(r'(?:"[^"]*"|[^";]+)*')
_INSTRUCTION = re.compile(rf"\s+(?:(%{_NAME}) = )?(?:(?:must|no)?tail )?([a-z_]+) (.*)")
_CALLEE = re.compile(rf"([@%]{_NAME})\(")
_LAST_WORD = re.compile(rf"[@%]?{_NAME}$")
_ATTACHMENTS = re.compile(r"(?:, ![\w.]+ !\d+)+$")
_DEBUG_LOCATION = re.compile(r"!dbg (!\d+)")
_METADATA = re.compile(r"(!\d+) = (?:distinct )?!(\w+)\((.*)\)$")
_STRING_CONSTANT = re.compile(rf'(@{_NAME}) = .*\] c("[^"]*")')
_PRODUCER = re.compile(r'(?m)^!\d+ = .*"[^"]*flang(?:-new)? version (\d+\.\d+\.\d+)')
_TOP_LEVEL = re.compile(r"(?m)^(?:define|declare|source_filename|target) ")
_LOCAL_NAME = re.compile(rf"%{_NAME}")

JOINS = ("phi", "select", "bitcast", "addrspacecast", "freeze")
"""The opcodes whose result is one of their operands."""
CALLS = ("call", "invoke")
_PARSED_OPCODES = {"alloca", "getelementptr", "load", "store", "ret", *JOINS, *CALLS}


@dataclass(frozen=True, eq=False)
class Instruction:
    opcode: str
    result: str
    operands: list[str]
    """The operands with their types and attributes, such as `ptr nonnull %3`; a call's
    arguments."""
    callee: str
    line: int
    """The line number in the `.ll` file."""
    debug_location: str

    def get_operand_value(self, index: int) -> str:
        """Returns operand `index` as `%3`, `@name`, `48` or `null`; empty for a constant
        expression."""
        found = _LAST_WORD.search(self.operands[index])
        return found[0] if found else ""

    def list_local_names(self) -> list[str]:
        """Returns each `%name` among the operands: values, labels and named types."""
        return _LOCAL_NAME.findall(" ".join(self.operands))


@dataclass(eq=False)
class Function:
    symbol: str
    parameters: list[str]
    instructions: list[Instruction] = field(default_factory=list)


def _parse_symbol(reference: str) -> str:
    return unquote_string(reference[1:]) if reference.endswith('"') else reference[1:]


def _parse_callee_and_arguments(text: str) -> tuple[str, list[str]]:
    """The callee is empty for a call through a pointer, and for inline assembly."""
    found = _CALLEE.search(text)
    if not found:
        return "", []
    arguments = split_list(text[found.end() : find_group_end(text, found.end() - 1) - 1])
    return _parse_symbol(found[1]) if found[1].startswith("@") else "", arguments


def _parse_instruction(line: str, number: int) -> Instruction | None:
    found = _INSTRUCTION.match(line)
    if not found or found[2] not in _PARSED_OPCODES:
        return None
    result, opcode, rest = found.groups("")
    debug_location, rest = _DEBUG_LOCATION.search(rest), _ATTACHMENTS.sub("", rest)
    callee, operands = (
        _parse_callee_and_arguments(rest) if opcode in CALLS else ("", split_list(rest))
    )
    return Instruction(
        opcode, result, operands, callee, number, debug_location[1] if debug_location else ""
    )


def _parse_function(line: str) -> Function:
    symbol, parameters = _parse_callee_and_arguments(line)
    names = (_LAST_WORD.search(parameter) for parameter in parameters)
    return Function(symbol, [name[0] if name else "" for name in names])


class LlvmModule:
    def __init__(self, text: str, path: str) -> None:
        if not _TOP_LEVEL.search(text):
            raise BuildError(f"{path} is not LLVM IR as text; llvm-dis turns bitcode into that")
        self.functions: dict[str, Function] = {}
        self.strings: dict[str, str] = {}
        """The text of each string constant, by its reference."""
        self._metadata: dict[str, str] = {}
        self._current_function: Function | None = None
        producer = _PRODUCER.search(text)
        self.flang_version = producer[1] if producer else ""
        for number, line in enumerate(text.split("\n"), 1):
            try:
                self._parse_line(line, number)
            except ValueError:
                raise BuildError(f"{path}:{number}: cannot read this line of LLVM IR") from None
        if self._current_function:
            raise BuildError(
                f"{path}: the file ends within the function {self._current_function.symbol}"
            )

    def _parse_line(self, line: str, number: int) -> None:
        if ";" in line and (code := _BEFORE_COMMENT.match(line)):
            line = code[0]
        line = line.rstrip()
        if self._current_function is None:
            if line.startswith("define "):
                self._current_function = _parse_function(line)
                self.functions[self._current_function.symbol] = self._current_function
            elif node := _METADATA.match(line):
                self._metadata[node[1]] = node[3]
            elif constant := _STRING_CONSTANT.match(line):
                self.strings[constant[1]] = unquote_string(constant[2]).rstrip("\0")
        elif line == "}":
            self._current_function = None
        elif instruction := _parse_instruction(line, number):
            self._current_function.instructions.append(instruction)

    def _parse_metadata_fields(self, node: str) -> dict[str, str]:
        pairs = (item.partition(": ") for item in split_list(self._metadata.get(node, "")))
        return {name: value for name, _, value in pairs}

    def get_source_location(self, instruction: Instruction) -> Location | None:
        """Returns None if `instruction` has no debug information."""
        debug_location = self._parse_metadata_fields(instruction.debug_location)
        file = self._parse_metadata_fields(
            self._parse_metadata_fields(debug_location.get("scope", "")).get("file", "")
        )
        line, column = debug_location.get("line", "0"), debug_location.get("column", "0")
        if "filename" not in file or line == "0" or not (line + column).isdecimal():
            return None
        path = os.path.join(
            unquote_string(file.get("directory", '""')), unquote_string(file["filename"])
        )
        return Location(path, int(line), int(column))

    def get_source_function(self, instruction: Instruction) -> str:
        """Returns the function that contained `instruction` before inlining; empty if unknown."""
        scope = self._parse_metadata_fields(
            self._parse_metadata_fields(instruction.debug_location).get("scope", "")
        )
        return unquote_string(scope.get("linkageName", '""'))
