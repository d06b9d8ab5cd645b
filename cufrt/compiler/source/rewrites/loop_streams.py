"""Lets a kernel loop's stream be any integer, as in `stream=0`, and come fourth with no keyword."""

from cufrt.compiler.source.loops import find_kernel_loops
from cufrt.compiler.source.view import Source

_GRID_AND_BLOCK = 2


def rewrite_loop_streams(source: Source) -> None:
    for kernel in find_kernel_loops(source):
        directive = kernel.directive
        chevrons = directive.find_word("<<<")
        others = [] if chevrons is None else directive.split_arguments(chevrons)[_GRID_AND_BLOCK:]
        if not others:
            continue
        start, end = others[-1]
        if directive.has_words(start, "stream", "="):
            start += 2
        elif len(others) != 2:  # the third is the bytes of shared memory, which a loop cannot use
            continue
        directive.replace_tokens(
            others[0][0], end, f"stream=int({directive.get_text(start, end)}, 8)"
        )
