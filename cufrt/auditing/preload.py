"""Interposes cufrt's runtime on another, shared, CUDA Fortran runtime through LD_PRELOAD."""

import ctypes
import os
import shutil
import subprocess
from collections.abc import Mapping

from cufrt.errors import CufrtError
from cufrt.paths import get_native_directory

_LIBRARY = "libcufrt.so"
_ENTRY_POINT_PREFIX = "_FortranACUF"
_RELINK_HINT = "link it to the shared runtime, or with `cufrt config --libs`"


def _list_entry_points(path: str, *options: str) -> set[str]:
    """Returns the runtime entry points that `nm` lists for `path` with `options`.

    A script has none.
    """
    try:
        listing = subprocess.run(["nm", "--portability", *options, "--", path], capture_output=True)
    except OSError as error:
        raise CufrtError(f"--preload needs `nm`, from binutils: {error.strerror}") from None
    symbols = (field.partition("@")[0] for field in os.fsdecode(listing.stdout).split())
    return {symbol for symbol in symbols if symbol.startswith(_ENTRY_POINT_PREFIX)}


class Preload:
    """Preloads cufrt into one program, and detects when that has no effect.

    The dynamic loader does not report that case.
    """

    def __init__(self, program: str) -> None:
        self._program, path = program, shutil.which(program) or program
        if _list_entry_points(path, "--defined-only") or _list_entry_points(
            path, "-D", "--defined-only"
        ):
            raise CufrtError(
                f"{program} has a CUDA Fortran runtime linked in statically, which --preload "
                f"cannot replace: {_RELINK_HINT}"
            )
        self._imported = _list_entry_points(path, "-D", "--undefined-only")

    def make_environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        # LD_PRELOAD cannot contain a path with a space, but LD_LIBRARY_PATH can.
        additions = {"LD_PRELOAD": _LIBRARY, "LD_LIBRARY_PATH": str(get_native_directory() / "lib")}
        return {
            name: f"{value}:{inherited[name]}" if inherited.get(name) else value
            for name, value in additions.items()
        }

    def require_entry_points(self) -> None:
        """Raises unless the program imports a runtime entry point.

        Call it after a run that never called cufrt, which is valid only if the program could have
        called it.
        """
        if not self._imported:
            raise CufrtError(
                f"--preload had no effect: {self._program} called no shared CUDA Fortran runtime. "
                f"If its runtime is linked in statically, {_RELINK_HINT}"
            )

    def collect_notes(self, descriptor_count: int) -> list[str]:
        """Returns notes on the calls that the audit may have missed."""
        library = ctypes.CDLL(str(get_native_directory() / "lib" / _LIBRARY))
        if unknown := sorted(name for name in self._imported if not hasattr(library, name)):
            return [f"cufrt lacks {', '.join(unknown)}, so the program's own runtime served them"]
        if not self._imported and not descriptor_count:
            return [
                "cufrt allocated no descriptor: if the program's CUDA Fortran runtime is linked "
                "statically, --preload saw only its CUDA calls"
            ]
        return []
