"""Moves the mask of a kernel loop's DO CONCURRENT into its body, since flang ignores it."""

from cufrt.compiler.source.loops import find_kernel_loops
from cufrt.compiler.source.view import Source
from cufrt.errors import UnsupportedError


def move_masks_into_loops(source: Source) -> None:
    for kernel in find_kernel_loops(source):
        loop, header = kernel.loop, kernel.loop.header
        if not loop.is_concurrent:
            continue
        start, end = header.split_arguments(loop.control + 1)[-1]
        if header.find_word("=", start, end) is not None:  # the last item is an index
            continue
        if loop.end.label:
            raise UnsupportedError(
                header.location, "a masked kernel loop must end with an END DO that has no label"
            )
        header.add_after(f"if ({header.get_text(start, end)}) then")
        header.after.insert(0, header.after.pop())  # around whatever other rewrites have added
        loop.end.add_before("end if")
        header.replace_tokens(start - 1, end, "")
