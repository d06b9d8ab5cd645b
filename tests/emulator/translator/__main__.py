"""`python -m emulator.translator CACHE`, which the library runs when it loads a module.

Reads PTX from standard input, and writes the compiled shared library to standard output.
"""

import hashlib
import subprocess
import sys
from pathlib import Path

from emulator.cache import populate_once
from emulator.ptx.modules import read_module
from emulator.ptx.syntax import PtxError
from emulator.translator.image import translate_module

PRELUDE_DIRECTORY = Path(__file__).parent.parent / "prelude"
# Unoptimized code compiles several times faster, and keeps arithmetic between the two calls that
# change the rounding mode.
COMPILE_COMMAND = [
    *("cc", "-O0", "-pipe", "-shared", "-fPIC", "-Wl,-Bsymbolic", f"-I{PRELUDE_DIRECTORY}"),
    *("-fwrapv", "-fno-strict-aliasing", "-frounding-math", "-ffp-contract=off"),
    *("-Werror", "-Wno-overflow"),
]


def compile_module(ptx: str, directory: Path) -> None:
    (directory / "module.ptx").write_text(ptx)
    (directory / "module.c").write_text(translate_module(read_module(ptx)))
    subprocess.run(
        [*COMPILE_COMMAND, "module.c", "-lm", "-o", "module.so"], cwd=directory, check=True
    )


def main() -> None:
    ptx = sys.stdin.read()
    directory = Path(sys.argv[1], hashlib.sha256(ptx.encode()).hexdigest()[:16])
    try:
        populate_once(directory, lambda: compile_module(ptx, directory))
    except PtxError as error:
        sys.exit(f"emulator: {error}\nemulator: the PTX is in {directory / 'module.ptx'}")
    sys.stdout.buffer.write((directory / "module.so").read_bytes())


main()
