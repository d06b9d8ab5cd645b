"""Undoes the copy that `-frepack-arrays` makes of a dummy."""

from cufrt.compiler.flang import fortran
from cufrt.compiler.ir.model import Operation


def remove_repacking(pack: Operation) -> None:
    for user in list(pack.result.users):
        if user.name == "fir.unpack_array":
            user.erase_from_parent()
    pack.replace_with(fortran.get_view_base(pack))
