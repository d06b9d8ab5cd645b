"""Rewrites EXIT, CYCLE and forward GOTO in a kernel loop without branches, which flang rejects.

A jump sets an integer to its target's number. While that is not 0, statements are skipped and loops
end. At the target it is cleared.
"""

from cufrt.compiler.source.constructs import Construct, read_constructs
from cufrt.compiler.source.loops import KernelLoop, Loop, find_kernel_loops, get_end_label
from cufrt.compiler.source.statements import Statement
from cufrt.compiler.source.view import Source
from cufrt.errors import UnsupportedError

_JUMP = "cufrt_jump"
_NOT_JUMPING = f"{_JUMP} == 0"

Target = tuple[str, Statement]
"""`exit` or `cycle` with a construct's first statement, or `goto` with a labelled one."""


def _get_jump_words(statement: Statement) -> list[str]:
    """Such as `["exit", "outer"]` or `["goto", "10"]`; empty for any other statement."""
    words = statement.words[statement.action :]
    if words[:2] == ["go", "to"]:
        words = ["goto", *words[2:]]
    is_jump = words[:1] in (["exit"], ["cycle"], ["goto"]) and len(words) <= 2
    return words if is_jump and not statement.sentinel else []


class _Rewriter:
    def __init__(self, statements: list[Statement]) -> None:
        self._labelled = {s.label: s for s in statements if s.label}
        self._numbers: dict[Target, int] = {}
        self._enclosing_constructs: list[Construct] = []
        self.affected_loops: set[Statement] = set()
        """The first statement of each loop that a jump ends or continues."""
        self.ended_early: set[Statement] = set()

    def _find_target(self, statement: Statement, kind: str, name: str = "") -> Target:
        if kind == "goto":
            labelled = self._labelled.get(name.lstrip("0"))
            ended = [c for c in self._enclosing_constructs if c.last is labelled]
            if ended:
                return "cycle" if ended[-1].kind == "do" else "exit", ended[-1].first
            if labelled:
                return kind, labelled
        for construct in reversed(self._enclosing_constructs if kind != "goto" else []):
            if construct.first.construct_name == name if name else construct.kind == "do":
                return kind, construct.first
        raise UnsupportedError(
            statement.location, "a jump in a kernel loop must have its target inside that loop"
        )

    def _format_jump_reset(self, target: Target) -> str:
        return f"if ({_JUMP} == {self._numbers[target]}) {_JUMP} = 0"

    def _rewrite_block(self, block: list[Construct]) -> set[Target]:
        """Returns the targets of the jumps that may still be pending at the end of `block`."""
        pending: set[Target] = set()
        is_guarded = False
        for child, following in zip(block, [*block[1:], None], strict=False):
            if ("goto", child.first) in pending:
                pending.remove(("goto", child.first))
                child.first.add_before(self._format_jump_reset(("goto", child.first)))
            if pending and not is_guarded:
                child.first.add_before(f"if ({_NOT_JUMPING}) then")
                is_guarded = True
            leaving = self.rewrite_construct(child)
            pending |= leaving
            if is_guarded and (leaving or not following or ("goto", following.first) in pending):
                child.last.add_after("end if")
                is_guarded = False
        return pending

    def _stop_loop_on_jump(self, construct: Construct) -> None:
        """Rewrites the loop as a DO WHILE, so that its variable keeps its value at the jump."""
        header, end = construct.first, construct.last
        loop = Loop(header, end, [])
        control, condition = loop.control, _NOT_JUMPING
        header.add_before("block")
        if loop.variable:
            first, last, *step = (header.get_text(*span) for span in header.split_list(control + 2))
            header.add_before("integer(8) :: cufrt_first, cufrt_step, cufrt_trips")
            header.add_before(f"cufrt_first = {first}")
            header.add_before(f"cufrt_step = {step[0] if step else 1}")
            header.add_before(f"cufrt_trips = (({last}) - cufrt_first + cufrt_step) / cufrt_step")
            header.add_before(f"{loop.variable} = cufrt_first")
            end.add_before(f"if ({_NOT_JUMPING}) {loop.variable} = {loop.variable} + cufrt_step")
            end.add_before("cufrt_trips = cufrt_trips - 1")
            condition += " .and. cufrt_trips > 0"
        elif header.get_word(control) == "while":
            header.add_before("logical :: cufrt_goes_on")
            header.add_before(f"cufrt_goes_on = {header.get_text(control + 1)}")
            end.add_before(f"if ({_NOT_JUMPING}) cufrt_goes_on = {header.get_text(control + 1)}")
            condition += " .and. cufrt_goes_on"
        elif loop.is_concurrent:
            raise UnsupportedError(header.location, "no jump may leave a DO CONCURRENT")
        header.replace_tokens(control, None, f"while ({condition})")
        end.add_after("end block")

    def _finish_loop(self, construct: Construct, leaving: set[Target]) -> None:
        header, end = construct.first, construct.last
        shares_end = any(other.last is end for other in self._enclosing_constructs)
        shares_end |= any(child.last is end for child in construct.parts[0])
        if get_end_label(header) and (
            shares_end or end.get_word(0) not in ("end", "enddo", "continue")
        ):
            raise UnsupportedError(
                header.location, "a loop with a jump in it needs an END DO of its own"
            )
        self.affected_loops.add(header)
        if ("cycle", header) in leaving:
            leaving.remove(("cycle", header))
            end.add_before(self._format_jump_reset(("cycle", header)))
        if leaving:
            self.ended_early.add(header)
            self._stop_loop_on_jump(construct)

    def rewrite_construct(self, construct: Construct) -> set[Target]:
        """Returns the targets of the jumps that leave `construct`."""
        if jump := _get_jump_words(construct.first):
            target = self._find_target(construct.first, *jump)
            number = self._numbers.setdefault(target, len(self._numbers) + 1)
            construct.first.replace_tokens(construct.first.action, None, f"{_JUMP} = {number}")
            return {target}
        self._enclosing_constructs.append(construct)
        leaving = {target for part in construct.parts for target in self._rewrite_block(part)}
        self._enclosing_constructs.pop()
        if leaving and construct.kind == "do":
            self._finish_loop(construct, leaving)
        if ("exit", construct.first) in leaving:
            leaving.remove(("exit", construct.first))
            construct.last.add_after(self._format_jump_reset(("exit", construct.first)))
        return leaving


def _prepend_statements(statements: list[Statement], model: Statement, texts: list[str]) -> None:
    statements[:0] = [Statement(text, model.file, model.line) for text in texts]
    model.is_changed = True


_DECLARATION = ["block", f"integer :: {_JUMP}", f"{_JUMP} = 0"]


def _run_on_one_thread(source: Source, kernel: KernelLoop) -> None:
    source.warnings.append(
        (kernel.directive, "this kernel loop runs on one thread: a jump leaves it early")
    )
    kernel.directive.add_before("block")
    kernel.directive.add_before("integer :: cufrt_once")
    header, end = kernel.loop.header, kernel.loop.end
    _prepend_statements(header.before, header, ["do cufrt_once = 1, 1", *_DECLARATION])
    for text in ("end block", "end do", "end block"):
        end.add_after(text)


def _declare_in_outermost_body(kernel: KernelLoop, rewriter: _Rewriter) -> int:
    """Returns the number of loops that can still be distributed over the threads."""
    loop, depth = kernel.loop, 1
    while loop.header not in rewriter.affected_loops and len(loop.inner) == 1:
        inner = loop.inner[0]
        is_tight = loop.body[0] is inner.header and inner.end in (loop.body[-1], loop.end)
        if not is_tight or inner.header in rewriter.ended_early:
            break
        loop, depth = inner, depth + 1
    for text in _DECLARATION:
        loop.header.add_after(text)
    loop.end.add_before("end block")
    return depth


def _rewrite_loop(source: Source, kernel: KernelLoop) -> None:
    statements = [kernel.loop.header, *kernel.loop.body, kernel.loop.end]
    rewriter = _Rewriter(statements)
    if rewriter.rewrite_construct(read_constructs(statements)[0]):
        raise UnsupportedError(
            kernel.directive.location,
            "a GOTO in a kernel loop may only go forwards: write a DO WHILE",
        )
    if kernel.loop.header in rewriter.ended_early:
        _run_on_one_thread(source, kernel)
        kernel.limit_depth(1)
    else:
        kernel.limit_depth(_declare_in_outermost_body(kernel, rewriter))


def rewrite_loop_jumps(source: Source) -> None:
    if source.may_contain("exit", "cycle", "go"):
        for kernel in find_kernel_loops(source):
            if any(map(_get_jump_words, kernel.loop.body)):
                _rewrite_loop(source, kernel)
