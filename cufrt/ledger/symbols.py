"""Resolves the offsets in a call stack to the user's source lines."""

import os
import re
import shutil
import subprocess

from cufrt.paths import format_display_path
from cufrt.report.model import Frame

MAIN_PROGRAM = "the main program"
# LLVM's comes first: GNU's gives inlined Fortran the name of the procedure that it is inlined in.
_SYMBOLISERS = ("llvm-addr2line-22", "addr2line")
_INTERNAL_SOURCES = ("flang-rt/", "flang/runtime/", ".device.fir")
# cufrt generates kernel entry points and inlined checks, but they carry the user's line numbers.
_INTERNAL_FUNCTION = re.compile(r"cufrt_(?!on_device_|checked_)")
_DEVICE_CLONE_PREFIX = re.compile(r"cufrt_(?:on_device|checked)_")


def _demangle_symbol(symbol: str) -> str:
    symbol = _DEVICE_CLONE_PREFIX.sub("", symbol)
    if symbol.startswith("cufrt_loop_"):
        return "a kernel loop"
    if symbol == "_QQmain":
        return MAIN_PROGRAM
    if symbol.startswith("_Q"):
        return re.split("[A-Z]", symbol.partition(".")[0])[-1]
    return "" if symbol == "??" else symbol.removesuffix("_")


def _parse_frame(function: str, position: str) -> Frame | None:
    file, _, line = position.partition(" (discriminator")[0].rpartition(":")
    is_user_frame = not _INTERNAL_FUNCTION.match(function) and not any(
        part in file for part in _INTERNAL_SOURCES
    )
    if not line.isdigit() or not int(line) or not is_user_frame:
        return None
    return Frame(format_display_path(file), int(line), _demangle_symbol(function))


def _name_inlined_program(frames: list[Frame]) -> list[Frame]:
    """Renames the frame of a main program that was inlined in C's `main` to `MAIN_PROGRAM`.

    Debug information identifies such a frame only by the program's name in upper case.
    """
    if len(frames) > 1 and frames[-1].function == "main" and frames[-2].function.isupper():
        return [*frames[:-2], Frame(frames[-2].file, frames[-2].line, MAIN_PROGRAM)]
    return frames


def symbolise_offsets(module: str, offsets: list[str]) -> list[list[Frame]]:
    """Returns, for each of `offsets` in `module`, its frame and those of its inlining callers."""
    frames: list[list[Frame]] = []
    tool = next(filter(None, map(shutil.which, _SYMBOLISERS)), None)
    if tool and os.path.isfile(module):
        command = [tool, "--addresses", "--functions", "--inlines", "-e", module]
        completed = subprocess.run(command, input="\n".join(offsets).encode(), capture_output=True)
        lines = iter(os.fsdecode(completed.stdout).splitlines())
        for text in lines:
            if text.startswith("0x"):
                frames.append([])
            elif frames and (frame := _parse_frame(text, next(lines, ""))):
                frames[-1].append(frame)
    if len(frames) != len(offsets):
        return [[] for _ in offsets]
    return [_name_inlined_program(inlined) for inlined in frames]
