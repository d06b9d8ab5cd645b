"""DO constructs, and the kernel loops that `!$cuf kernel do` makes of them."""

from dataclasses import dataclass, field

from cufrt.compiler.source.statements import Statement
from cufrt.compiler.source.view import Source


@dataclass(eq=False)
class Loop:
    header: Statement
    end: Statement
    body: list[Statement]
    """The statements of the loop and of its inner loops, without `end`."""
    inner: list[Loop] = field(default_factory=list)

    @property
    def control(self) -> int:
        """The index in the header of the loop variable, or of WHILE or CONCURRENT."""
        index = self.header.start + 1
        if self.header.get_word(index).isdigit():
            index += 1
        return index + 1 if self.header.get_word(index) == "," else index

    @property
    def variable(self) -> str:
        """Empty for a loop that is not counted."""
        is_counted = self.header.get_word(self.control + 1) == "="
        return self.header.get_word(self.control) if is_counted else ""

    @property
    def is_concurrent(self) -> bool:
        return self.header.has_words(self.control, "concurrent", "(")


@dataclass
class KernelLoop:
    directive: Statement
    loop: Loop

    @property
    def depth_span(self) -> tuple[int, int] | None:
        """The tokens of `(n)` in `kernel do(n)`."""
        opening = 1 if self.directive.get_word(0) == "kerneldo" else 2
        has_depth = self.directive.get_word(opening) == "("
        return (opening, self.directive.find_closing_bracket(opening) + 1) if has_depth else None

    def limit_depth(self, max_depth: int) -> None:
        """Limits the directive to `max_depth` loops. Deeper loops run within each thread."""
        if span := self.depth_span:
            requested_depth = self.directive.get_text(span[0] + 1, span[1] - 1)
            if not requested_depth.isdigit() or int(requested_depth) > max_depth:
                self.directive.replace_tokens(*span, f"(min({requested_depth}, {max_depth}))")


def is_do(statement: Statement) -> bool:
    return (
        not statement.sentinel
        and statement.get_word(statement.start) == "do"
        and not statement.is_assignment
    )


def get_end_label(header: Statement) -> str:
    label = header.get_word(header.start + 1)
    return label.lstrip("0") if label.isdigit() else ""


def is_loop_end(header: Statement, statement: Statement) -> bool:
    if label := get_end_label(header):
        return statement.label == label
    return statement.has_words(0, "end", "do") or (
        statement.get_word(0) == "enddo" and not statement.is_assignment
    )


def _read_loop(statements: list[Statement], start: int) -> tuple[Loop, int] | None:
    """Returns the loop at `start` and the index of its end, which nested labelled loops may
    share."""
    header, inner, position = statements[start], [], start + 1
    while position < len(statements):
        if is_do(statements[position]):
            found = _read_loop(statements, position)
            if not found:
                return None
            inner.append(found[0])
            position = found[1]
            shares_end = bool(get_end_label(header))
        else:
            shares_end = True
        if shares_end and is_loop_end(header, statements[position]):
            return Loop(
                header, statements[position], statements[start + 1 : position], inner
            ), position
        position += 1
    return None


def find_kernel_loops(source: Source) -> list[KernelLoop]:
    statements, found = source.statements, []
    for position, directive in enumerate(statements[:-1]):
        is_kernel = directive.sentinel == "!$cuf" and directive.get_word(0).startswith("kernel")
        if is_kernel and is_do(statements[position + 1]):
            loop = _read_loop(statements, position + 1)
            found += [KernelLoop(directive, loop[0])] if loop else []
    return found


def filter_device_code(source: Source, statements: list[Statement]) -> list[Statement]:
    """Returns the `statements` that are in a device procedure or in a kernel loop."""
    if not statements:
        return []
    in_loops = {
        s for kernel in find_kernel_loops(source) for s in (*kernel.loop.body, kernel.loop.end)
    }
    return [s for s in statements if s in in_loops or source.get_scope(s).is_device_code]


def filter_host_code(source: Source, statements: list[Statement]) -> list[Statement]:
    """Returns the `statements` that `filter_device_code` omits."""
    on_device = set(filter_device_code(source, statements))
    return [statement for statement in statements if statement not in on_device]
