"""Classifies an input file by its suffix."""

from pathlib import Path

FIXED_FORM = {".f", ".for", ".ftn", ".fpp", ".f77"}
FORTRAN = {".cuf", ".f90", ".f95", ".f03", ".f08", ".f18", *FIXED_FORM}
IR = {".fir", ".hlfir", ".mlir"}


def is_fortran(path: Path) -> bool:
    return path.suffix.lower() in FORTRAN


def is_ir(path: Path) -> bool:
    return path.suffix.lower() in IR


def is_c(path: Path) -> bool:
    return path.suffix.lower() == ".c"
