"""A Fortran statement as tokens, and the edits that a rewrite can make to it."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      '(?:[^']|'')*'? | "(?:[^"]|"")*"?
    | \.[a-z]+\.
    | [a-z_$@][\w$@]*
    | (?P<hollerith>\d+)h
    | (?:\d+(?:\.(?![a-z]+\.)\d*)?|\.\d+)(?:[deq][-+]?\d+)?(?:_\w+)?
    | <<< | >>> | :: | => | == | /= | <= | >= | \*\* | \S
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LABEL = re.compile(r"\s*(\d+)\s*")
_CLOSERS = {"(": ")", "[": "]", "<<<": ">>>"}
_BEFORE_HOLLERITH = ("(", ",", "/", "=")

Span = tuple[int, int]
"""A half-open range of token indices."""


class Token(NamedTuple):
    text: str
    start: int


def tokenize_statement(text: str) -> Iterator[Token]:
    """A string or a Hollerith constant is one token, so that no rewrite can match inside it."""
    position, previous = 0, ""
    while found := _TOKEN.search(text, position):
        position = found.end()
        if found["hollerith"] and previous in _BEFORE_HOLLERITH:
            position += int(found["hollerith"])
        elif found["hollerith"]:
            position = found.end("hollerith")
        previous = text[found.start() : position]
        yield Token(previous, found.start())


def is_name(word: str) -> bool:
    return word[:1].isalpha() or word[:1] == "_"


class Statement:
    """A statement or a directive, whose `sentinel` is such as `!$cuf`. Indices exclude the
    label."""

    def __init__(self, text: str, file: str = "", line: int = 0, sentinel: str = "") -> None:
        self.file, self.line, self.sentinel = file, line, sentinel
        label = None if sentinel else _LABEL.match(text)
        self.label = label[1].lstrip("0") if label else ""
        self.text = text[label.end() if label else 0 :].strip()
        self.before: list[Statement] = []
        self.after: list[Statement] = []
        self.is_changed = False

    @cached_property
    def tokens(self) -> list[Token]:
        return list(tokenize_statement(self.text))

    @cached_property
    def words(self) -> list[str]:
        """The tokens in lower case."""
        return [token.text.lower() for token in self.tokens]

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}"

    def get_word(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def has_words(self, index: int, *words: str) -> bool:
        return tuple(self.words[index : index + len(words)]) == words

    @property
    def start(self) -> int:
        """The first token after a construct's name."""
        return 2 if self.get_word(1) == ":" and not self.sentinel else 0

    @property
    def construct_name(self) -> str:
        return self.words[0] if self.start else ""

    def find_closing_bracket(self, opening: int) -> int:
        """Returns the index of the bracket that closes the one at `opening`, or the token count."""
        depth = 0
        for index in range(opening, len(self.words)):
            depth += self.words[index] in _CLOSERS
            depth -= self.words[index] in _CLOSERS.values()
            if not depth:
                return index
        return len(self.words)

    def walk_outside_brackets(self, start: int = 0, end: int | None = None) -> Iterator[int]:
        """Yields the indices from `start` to `end` that no bracket in that range encloses."""
        index, end = start, len(self.words) if end is None else end
        while index < end:
            yield index
            index = (
                self.find_closing_bracket(index) if self.words[index] in _CLOSERS else index
            ) + 1

    def find_word(self, word: str, start: int = 0, end: int | None = None) -> int | None:
        """Returns the index of the first `word` outside brackets."""
        return next(
            (i for i in self.walk_outside_brackets(start, end) if self.words[i] == word), None
        )

    def split_list(self, start: int, end: int | None = None) -> list[Span]:
        """Returns the spans of the comma-separated items from `start` to `end`."""
        end = len(self.words) if end is None else end
        commas = [i for i in self.walk_outside_brackets(start, end) if self.words[i] == ","]
        spans = zip([start, *(comma + 1 for comma in commas)], [*commas, end], strict=True)
        return [(first, last) for first, last in spans if first < last]

    def split_arguments(self, opening: int) -> list[Span]:
        return self.split_list(opening + 1, self.find_closing_bracket(opening))

    def skip_keyword(self, argument: Span) -> Span:
        """Returns the span of an argument's value, without any `keyword=`."""
        start, end = argument
        return (start + 2 if self.get_word(start + 1) == "=" else start), end

    def find_designator_end(self, start: int) -> int:
        """Returns the index after the subscripts and components that follow the name at `start`."""
        index = start + 1
        while self.get_word(index) in ("(", "%"):
            index = (
                self.find_closing_bracket(index) + 1 if self.get_word(index) == "(" else index + 2
            )
        return index

    @property
    def is_assignment(self) -> bool:
        """Keywords are not reserved, so `type(1) = 2` has to be told from a declaration."""
        return not self.sentinel and self.get_word(self.find_designator_end(0)) in ("=", "=>")

    @property
    def action(self) -> int:
        """The index at which the statement starts, after the condition of a one-line IF."""
        if self.has_words(0, "if", "(") and not self.is_assignment:
            after = self.find_closing_bracket(1) + 1
            return 0 if self.words[after:] == ["then"] else after
        return self.start

    def find_references(self, *names: str) -> list[int]:
        """Returns the indices of `names`, except as components or keywords. They are in reverse
        order, so that replacing one does not move the others."""
        return [
            index
            for index in reversed(range(len(self.words)))
            if self.words[index] in names
            and self.get_word(index - 1) != "%"
            and not self._is_keyword_argument(index)
        ]

    def _is_keyword_argument(self, index: int) -> bool:
        return self.get_word(index + 1) == "=" and self.get_word(index - 1) in ("(", ",")

    def _get_offset(self, index: int) -> int:
        return self.tokens[index].start if index < len(self.tokens) else len(self.text)

    def get_text(self, start: int, end: int | None = None) -> str:
        return self.text[
            self._get_offset(start) : None if end is None else self._get_offset(end)
        ].strip()

    def replace_tokens(self, start: int, end: int | None, text: str) -> None:
        head = self.text[: self._get_offset(start)]
        self.text = f"{head} {text} {'' if end is None else self.get_text(end)}".strip()
        self.is_changed = True
        self.__dict__.pop("tokens", None)
        self.__dict__.pop("words", None)

    def add_before(self, text: str, sentinel: str = "") -> None:
        self.before.append(Statement(text, self.file, self.line, sentinel))
        self.is_changed = True

    def add_after(self, text: str, sentinel: str = "") -> None:
        self.after.append(Statement(text, self.file, self.line, sentinel))
        self.is_changed = True
