"""Files with no CUDA in them, which skip most of the pipeline."""

from pathlib import Path

import pytest
from support import FC, list_findings, normalize_lines, run_checked, run_command, write_file

import cufrt

CONSTANT = "real, allocatable :: a(:)\na = [1.0, 2.0]\nprint '(f3.1)', a\nend\n"


@pytest.mark.parametrize("place_arrays", [False, True], ids=["host only", "whole pipeline"])
def test_an_array_constant_gets_no_managed_descriptor(place_arrays):
    result = cufrt.audit_program(write_file("p.f90", CONSTANT), place_arrays=place_arrays)
    assert normalize_lines(result.stdout) == ["1.0", "2.0"]
    assert (result.report.policy, result.report.descriptors.allocated) == ("compiler", 0)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_crash_has_its_line(level):
    source = write_file("p.f90", "integer, pointer, volatile :: p\np => null()\np = 1\nend\n")
    assert list_findings(cufrt.audit_program([source, level]).report) == [("host-crash", 3, 1)]


def test_a_plain_file_frees_managed_data_that_it_is_given():
    plain = """module m
    contains
      subroutine drop(a)
        real, allocatable :: a(:)
        deallocate(a)
      end
    end
    """
    main = """use m
    real, managed, allocatable :: own(:)
    real, allocatable :: moved(:)
    allocate(own(10))
    call move_alloc(own, moved)
    call drop(moved)
    end
    """
    sources = [write_file("m.f90", plain), write_file("main.cuf", main)]
    report = cufrt.audit_program(sources, policy="scoped").report
    assert (report.findings, report.data.peak_bytes, report.data.live_bytes) == ([], 40, 0)


def test_save_temps_shows_the_build_that_ships():
    source = write_file("p.f90", CONSTANT)
    run_checked([FC, "-c", source, "-o", "usual.o"])
    run_checked([FC, "-c", source, "-save-temps", "-o", "saved.o"])
    usual, saved = (run_checked(["objdump", "-dr", name]) for name in ("usual.o", "saved.o"))
    assert saved.replace("saved.o", "usual.o") == usual
    (stage,) = Path().glob("p.*.mlir")
    assert "cufrt_handle_main_return" in stage.read_text()


def test_a_host_only_build_imports_no_pass_for_device_code():
    process = run_command(
        [FC, "-c", write_file("p.f90", CONSTANT)], {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert "cufrt.compiler.pipeline" in process.stderr
    assert "cufrt.compiler.offload.loops" not in process.stderr


def test_the_macros_are_listed_on_request():
    listed = run_checked([FC, "-E", "-dM", "-DSIZE=3", write_file("p.F90", "end\n")])
    assert "#define SIZE 3" in listed.splitlines()
