"""PTX text as a stream of tokens."""

import re

from emulator.ptx.syntax import Number, PtxError

# `.loc` and `.file` are ignored: they are debug information, terminated by a newline.
_TOKEN = re.compile(
    r"""
      (?P<ignored> //.* | /\*[\s\S]*?\*/ | \.(?:loc|file)\s.* | \n )
    | "[^"]*"
    | [\w$%.]+ (?: ::[\w.]+ )*
    | \S
    """,
    re.VERBOSE,
)
_FLOAT = re.compile(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}")
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|[1-9]\d*|0)U?")
_NAME = re.compile(r"[A-Za-z_$%][\w$]*(\.[xyz])?")


class Tokens:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = []
        self._lines: list[int] = []
        self._position = 0
        line = 1
        for match in _TOKEN.finditer(text):
            if match["ignored"]:
                line += match[0].count("\n")
            else:
                self._tokens.append(match[0])
                self._lines.append(line)
        self._tokens.append("")
        self._lines.append(line)

    @property
    def line(self) -> int:
        return self._lines[self._position]

    def peek_token(self) -> str:
        """Returns the next token without consuming it, or an empty string at the end."""
        return self._tokens[self._position]

    def read_token(self) -> str:
        token = self.peek_token()
        if not token:
            raise PtxError("unexpected end of PTX")
        self._position += 1
        return token

    def accept(self, *choices: str) -> str | None:
        return self.read_token() if self.peek_token() in choices else None

    def expect(self, *choices: str) -> str:
        if self.peek_token() not in choices:
            raise self.make_syntax_error()
        return self.read_token()

    def make_syntax_error(self) -> PtxError:
        return PtxError(f"PTX line {self.line}: unexpected token `{self.peek_token()}`")

    def read_name(self) -> str:
        if not _NAME.fullmatch(self.peek_token()):
            raise self.make_syntax_error()
        return self.read_token()

    def is_at_number(self) -> bool:
        return self.peek_token() == "-" or self.peek_token()[:1].isdigit()

    def read_integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        if not _INTEGER.fullmatch(self.peek_token()):
            raise self.make_syntax_error()
        return sign * int(self.read_token().removesuffix("U"), 0)

    def read_number(self) -> Number:
        if _FLOAT.fullmatch(self.peek_token()):
            digits = self.read_token()[2:]
            return Number(int(digits, 16), float_bits=4 * len(digits))
        return Number(self.read_integer())

    def read_offset(self) -> int:
        """Reads the optional offset after a name, such as `+8`; returns 0 if there is none."""
        return self.read_integer() if self.accept("+") or self.peek_token() == "-" else 0

    def read_list(self, terminator: str, read_item) -> list:
        """Reads comma-separated items with `read_item`, and consumes `terminator`."""
        items = []
        while not self.accept(terminator):
            if items:
                self.expect(",")
            items.append(read_item(self))
        return items
