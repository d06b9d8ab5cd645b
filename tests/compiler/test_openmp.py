"""OpenMP's target constructs on LLVM's offload runtime, and the audit of their mappings."""

import sys
from pathlib import Path

import pytest
from support import (
    EXAMPLES,
    PROGRAMS,
    list_programs,
    normalize_lines,
    run_checked,
    run_command,
    write_file,
)

import cufrt
from cufrt.compiler.openmp import toolchain

OPENMP_PROGRAMS = PROGRAMS / "openmp"


def audit_openmp_program(name, policy="scoped"):
    return cufrt.audit_program([OPENMP_PROGRAMS / name, "-fopenmp"], policy=policy).report


@pytest.mark.parametrize("program", list_programs("openmp"), ids=str)
def test_a_program_prints_what_a_device_would_and_has_only_its_marked_findings(program):
    result = cufrt.audit_program(program.inputs, policy="scoped")
    program.check_output(result.stdout)
    program.check_findings(result.report)


def test_optimised_regions_print_the_same():
    (program,) = (p for p in list_programs("openmp") if str(p) == "parallel_regions")
    program.check_output(cufrt.audit_program([*program.inputs, "-O2"]).stdout)


@pytest.mark.parametrize(
    ("policy", "pointer_placement"), [("compiler", "mapped"), ("scoped", "unmapped")]
)
def test_the_runtime_shows_what_was_mapped_and_what_that_moved(policy, pointer_placement):
    report = audit_openmp_program("pointer_components.f90", policy)
    seen = {p.name: p.observed for p in report.placements if (p.rule, p.line) == ("mapping", 25)}
    assert seen == {
        "g%own": "mapped",
        "g%lent": pointer_placement,
        "g%neighbour": pointer_placement,
        "g%neighbour%payload": pointer_placement,
    }
    (first,) = (directive for directive in report.directives if directive.line == 25)
    target_bytes = 4 * (5000 + 7000) if pointer_placement == "mapped" else 0
    assert first.executions == 1
    assert 400 <= first.bytes_to_device - target_bytes < 1200
    assert 400 <= first.bytes_to_host - target_bytes < 1200


def test_a_stale_mapping_names_the_directive_too():
    (finding,) = (f for f in audit_openmp_program("stale_mappings.f90").findings if f.line == 19)
    assert [(site.role, site.line) for site in finding.sites] == [("mapped", 12)]


def test_a_partial_mapping_is_shown_with_the_requested_range():
    (finding,) = audit_openmp_program("partly_present.f90").findings
    assert "bytes 20 to 200" in finding.message
    assert "bytes 0 to 40" in finding.message
    assert [(site.role, site.line) for site in finding.sites] == [("mapped", 7)]


def test_regions_are_rejected_for_a_gpu():
    with pytest.raises(cufrt.CufrtError, match=r"omp_pointer.f90:12: .*--target sim"):
        cufrt.build([EXAMPLES / "omp_pointer.f90", "-fopenmp"], "program", target="sm_90")


def test_regions_are_rejected_without_the_offload_runtime(monkeypatch):
    monkeypatch.setitem(toolchain._PACKAGES, "lib/absent.so", "libabsent-{}")
    with pytest.raises(cufrt.CufrtError, match=r"f90:12: .*apt-get install libabsent-\d+"):
        cufrt.build([EXAMPLES / "omp_pointer.f90", "-fopenmp"], "program", target="sim")


LIBRARY = """
subroutine keep(a) bind(c)
  integer :: a(4)
  !$omp target enter data map(to: a)
  !$omp target
  a = 2
  !$omp end target
end subroutine
subroutine fetch(a) bind(c)
  integer :: a(4)
  !$omp target exit data map(from: a)
end subroutine
"""


def test_regions_in_an_archive_reach_the_device():
    Path("a, b").mkdir()
    source = write_file("a, b/library.F90", LIBRARY.upper().replace("\n", "\r\n"))
    cufrt.build([source, "-fopenmp", "-c"], "library.o", target="sim")
    run_checked(["ar", "rcs", "libregions.a", "library.o"])
    main = """
    interface
      subroutine keep(a) bind(c)
        integer :: a(4)
      end subroutine
    end interface
    procedure(keep), bind(c) :: fetch
    integer :: a(4) = 1
    call keep(a); print *, a(1); call fetch(a); print *, a(1)
    end
    """
    cufrt.build([write_file("main.f90", main), "-L.", "-lregions"], "program", target="sim")
    assert normalize_lines(run_command(["./program"]).stdout) == ["1", "2"]


def test_python_probes_what_a_library_has_mapped():
    cufrt.build([write_file("library.f90", LIBRARY), "-fopenmp", "-shared"], "lib.so", target="sim")
    script = """
import ctypes, cufrt
library, a = ctypes.CDLL("./lib.so"), (ctypes.c_int * 4)()
library.keep(a)
copy = cufrt.probe(ctypes.addressof(a) + 4).mapped_to
print(a[1], ctypes.c_int.from_address(copy).value)
library.fetch(a)
print(a[1], cufrt.probe(ctypes.addressof(a)).mapped_to)
"""
    assert normalize_lines(run_checked([sys.executable, "-c", script])) == ["0 2", "2 None"]


def test_a_region_calls_a_procedure_of_a_file_that_has_no_region():
    helper = "module m\ncontains\ninteger function two()\n!$omp declare target\ntwo = 2\nend\nend\n"
    main = "use m\n!$omp target map(from: i)\ni = two()\n!$omp end target\nprint *, i\nend\n"
    sources = [write_file("m.f90", helper), write_file("main.f90", main), "-fopenmp"]
    assert normalize_lines(cufrt.audit_program(sources).stdout) == ["2"]
