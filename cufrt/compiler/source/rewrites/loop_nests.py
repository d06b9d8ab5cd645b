"""Distributes only those loops of `kernel do(n)` that form a rectangular nest.

flang rejects statements between the loops, and evaluates an inner bound once, before the outer
index has a value. The remaining loops run within each thread, which is always correct.
"""

from cufrt.compiler.source.loops import Loop, find_kernel_loops
from cufrt.compiler.source.view import Source


def _get_rectangular_depth(loop: Loop) -> int:
    indices = {loop.variable}
    while loop.inner:
        inner = loop.inner[0]
        last = inner.end if inner.end is loop.end else loop.body[-1]
        is_tight = loop.body[0] is inner.header and last is inner.end
        ends_with_action = loop.end.get_word(0) not in ("end", "enddo", "continue")
        if not inner.variable or not is_tight or (ends_with_action and inner.end is not loop.end):
            break
        if any(index > inner.control for index in inner.header.find_references(*indices)):
            break
        indices.add(inner.variable)
        loop = inner
    return len(indices)


def limit_nest_depths(source: Source) -> None:
    for kernel in find_kernel_loops(source):
        if not kernel.loop.is_concurrent:
            kernel.limit_depth(_get_rectangular_depth(kernel.loop))
        elif span := kernel.depth_span:  # flang distributes all indices, and crashes on a depth
            kernel.directive.replace_tokens(*span, "")
