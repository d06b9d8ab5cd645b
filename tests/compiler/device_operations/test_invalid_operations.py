"""An invalid assignment or reduction of device arrays stops with its cause and its line."""

import pytest
from support import PROGRAMS, run_command, write_file

import cufrt

pytestmark = pytest.mark.xdist_group("invalid operations")
SOURCE = PROGRAMS / "scenarios" / "invalid_operations.cuf"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return cufrt.build(SOURCE, tmp_path_factory.mktemp("invalid") / "program")


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("gather", "uses `a_d(5)`, but the bounds are (1:4)"),
        ("scatter", "uses `a_d(5)`, but the bounds are (1:4)"),
        ("device_subscript", "uses `a_d(5)`, but the bounds are (1:4)"),
        ("dimension", "DIM=3 is not a dimension"),
        ("mask", "has 4 elements, and its mask 3"),
    ],
)
def test_the_program_stops_at_the_statement(program, scenario, message):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    (line,) = (number for number, text in lines if f"('{scenario}')" in text)
    process = run_command([program, scenario])
    assert (process.returncode > 0, process.stdout) == (True, "")
    assert message in process.stderr
    assert f"{SOURCE.name}:{line}" in process.stderr


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("integer, device, allocatable :: b(:)", "the same type, rank and CUDA attribute"),
        ("real, device, allocatable :: b(:, :)", "the same type, rank and CUDA attribute"),
        ("real, allocatable :: b(:)", "the same type, rank and CUDA attribute"),
        ("real, device :: b(3)", "must be ALLOCATABLE"),
    ],
)
def test_move_alloc_between_different_arrays_is_rejected(declaration, message):
    text = f"real, device, allocatable :: a(:)\n{declaration}\ncall move_alloc(a, b)\nend\n"
    with pytest.raises(cufrt.CufrtError, match=rf"move\.cuf:3.*{message}"):
        cufrt.build(write_file("move.cuf", text), "program")
