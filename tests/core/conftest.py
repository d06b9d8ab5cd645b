from dataclasses import dataclass
from pathlib import Path

import pytest
from support import ROOT, run_checked


@dataclass(frozen=True)
class Symbol:
    """One entry of an object's symbol table."""

    file: str
    """The source, relative to csrc/device/sim."""
    name: str
    kind: str
    """nm's letter: `U` for an undefined symbol, and lower case for a local one."""
    section: str


def read_symbols(object_file: Path, file: str) -> list[Symbol]:
    lines = run_checked(["nm", "--format=sysv", object_file]).splitlines()
    rows = ([column.strip() for column in line.split("|")] for line in lines if "|" in line)
    return [Symbol(file, row[0], row[2], row[-1]) for row in rows]


@pytest.fixture(scope="session")
def simulator_symbols(tmp_path_factory: pytest.TempPathFactory) -> list[Symbol]:
    """The symbols of each source of the simulator. Without optimization, none is dropped."""
    core, object_file = ROOT / "csrc", tmp_path_factory.mktemp("simulator") / "object.o"
    simulator, symbols = core / "device" / "sim", []
    for source in sorted(simulator.rglob("*.c")):
        flags = ["-O0", "-fPIC", "-D_GNU_SOURCE", f"-I{core}"]
        run_checked(["cc", "-c", *flags, source, "-o", object_file])
        symbols += read_symbols(object_file, str(source.relative_to(simulator)))
    return symbols
