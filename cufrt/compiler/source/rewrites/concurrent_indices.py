"""Copies each index of a kernel loop's DO CONCURRENT to a variable of the same name.

flang gives such an index a type of its own, and then cannot compute with it.
"""

from cufrt.compiler.source.loops import Loop, find_kernel_loops
from cufrt.compiler.source.statements import Statement
from cufrt.compiler.source.view import Source


def _rename_indices(loop: Loop) -> dict[str, str]:
    """Returns each index's new name. All then have the type that the header states."""
    header, opening = loop.header, loop.control + 1
    colons = header.find_word("::", opening + 1, header.find_closing_bracket(opening))
    first = opening + 1 if colons is None else colons + 1
    starts = [start for start, _ in header.split_list(first, header.find_closing_bracket(opening))]
    names: dict[str, str] = {}
    for start in reversed([start for start in starts if header.get_word(start + 1) == "="]):
        names[header.get_word(start)] = f"cufrt_index_{len(names)}"
        header.replace_tokens(start, start + 1, names[header.get_word(start)])
    if colons is None:
        header.replace_tokens(first, first, "integer(8) ::")
    return names


def _copy_indices(loop: Loop) -> None:
    header = loop.header
    states_type = (
        header.find_word("::", loop.control + 2, header.find_closing_bracket(loop.control + 1))
        is not None
    )
    names = _rename_indices(loop)
    # A block cannot ask for the kind of a name that it declares itself, so an outer one does.
    # No intrinsic is called, since the program may have variables named `kind` or `int`.
    lines = ["block"]
    lines += [
        f"integer, parameter :: {new}_kind = {new if states_type else old}%kind"
        for old, new in names.items()
    ]
    lines += ["block", *(f"integer({new}_kind) :: {old}" for old, new in names.items())]
    lines += [f"{old} = {new}" for old, new in names.items()]
    header.after[:0] = [Statement(line, header.file, header.line) for line in lines]
    loop.end.add_before("end block")
    loop.end.add_before("end block")


def copy_concurrent_indices(source: Source) -> None:
    for kernel in find_kernel_loops(source):
        if kernel.loop.is_concurrent and not kernel.loop.end.label:
            _copy_indices(kernel.loop)
