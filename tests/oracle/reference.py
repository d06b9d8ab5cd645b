"""Computes a program's expected output by running its plain form, built by stock flang."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from oracle.program import Program

FLANG = os.environ.get("CUFRT_FLANG", "flang-22")

_NEGATIVE_ZERO = re.compile(r"(?<= )-(?=0\.(\s|$))")


class GeneratorError(Exception):
    """The plain form failed to build or run, which is a bug in the generator."""


def normalize_output(output: str) -> str:
    """Removes the sign of each zero in `output`, because it depends on evaluation order."""
    return _NEGATIVE_ZERO.sub("", output)


def compute_expected_output(program: Program, level: str = "-O0") -> str:
    with tempfile.TemporaryDirectory(prefix="oracle-") as directory:
        Path(directory, "plain.f90").write_text(program.plain)
        for command in ([FLANG, "-w", level, "plain.f90", "-o", "plain"], ["./plain"]):
            process = subprocess.run(
                command, cwd=directory, capture_output=True, text=True, timeout=120
            )
            if process.returncode:
                raise GeneratorError(f"the plain form of {program.name} fails:\n{process.stderr}")
    return normalize_output(process.stdout)
