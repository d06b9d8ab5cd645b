import json
import shutil
import sys
from pathlib import Path

import pytest
from support import (
    CUFRT,
    EXAMPLES,
    compile_c_program,
    get_mpirun_command,
    list_findings,
    normalize_lines,
    run_checked,
    run_command,
    run_cufrt,
    write_file,
)

import cufrt

CLEAN = EXAMPLES / "clean.cuf"
KERNEL = "attributes(global) subroutine k(a)\n{use}\nreal :: a(2)\n{statement}\nend\n"


def get_rejection_message(*arguments, **options):
    completed = run_cufrt(*arguments, **options)
    assert (completed.returncode, completed.stdout) == (2, "")
    assert "Traceback" not in completed.stderr
    assert "Stack dump" not in completed.stderr
    return completed.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", "absent.cuf"], "absent.cuf: no such file"),
        (["audit"], "no input file"),
        (["audit", "."], ".: is a directory"),
        (["audit", "/bin/true"], "did not use cufrt's runtime"),
        (["audit", "--policy", "scoped", "/bin/true"], "is already built"),
        (["audit", CLEAN, "--policy", "best"], "unknown policy 'best'"),
        (["audit", CLEAN, "--frobnicate"], "--frobnicate"),
        (["audit", CLEAN, "-o", "out"], "use `cufrt build`"),
        (["audit", CLEAN, "--json", "no/such/out.json"], "its directory does not exist"),
        (["audit", "--json", CLEAN, EXAMPLES / "leak_loop.cuf"], "will not overwrite"),
        (["audit", CLEAN, "--suppress", "leek"], "cannot suppress 'leek'"),
        (["build", CLEAN, "--target", "sm_11"], "does not know the architecture sm_11"),
        (["build", CLEAN, "--target", "gfx90a"], "unknown target"),
        (["build", CLEAN, "-I"], "-I needs a value"),
        (["build", EXAMPLES / "arrays.f90"], "undefined reference to `fill_'"),
        (["config"], "--cflags"),
        (["frobnicate"], "unknown command"),
    ],
)
def test_invalid_usage_is_rejected(arguments, message):
    assert message in get_rejection_message(*arguments)


def test_a_build_never_overwrites_its_source():
    shutil.copy(CLEAN, "a.cuf")
    assert "one of the inputs" in get_rejection_message("build", "a.cuf", "-o", "a.cuf")
    assert Path("a.cuf").read_text() == CLEAN.read_text()


def test_a_compile_error_shows_flangs_diagnostics():
    assert "bad.cuf:2:1: error: No explicit type declared for 'x'" in get_rejection_message(
        "audit", write_file("bad.cuf", "implicit none\nx = 1\nend\n")
    )


@pytest.mark.parametrize(
    ("use", "statement", "message"),
    [
        ("use cublas", "", "k.cuf:2: the cublas module is not supported"),
        (
            "use cooperative_groups\ntype(cluster_group) :: g",
            "call syncthreads(g)",
            "k.cuf:5: thread block clusters are not supported",
        ),
        ("", "call tma_bulk_commit_group()", "k.cuf:4: the simulated device does not run"),
    ],
)
def test_an_unsupported_construct_is_named_in_the_error(use, statement, message):
    assert message in get_rejection_message(
        "build", "-c", write_file("k.cuf", KERNEL.format(use=use, statement=statement))
    )


def test_clusters_are_rejected_by_name():
    source = write_file("k.cuf", "attributes(global) cluster_dims(2, 1, 1) subroutine k()\nend\n")
    assert (
        "k.cuf:1: the simulated device does not run thread block clusters"
        in get_rejection_message("build", "-c", source)
    )


def test_a_missing_or_unsupported_flang_names_the_package_to_install():
    assert "apt-get install flang-22" in get_rejection_message(
        "audit", CLEAN, env={"PATH": "/nowhere"}
    )
    write_file("flang", "#!/bin/sh\necho flang version 19.1.7\n").chmod(0o755)
    assert "is flang 19.1.7, but cufrt builds with flang 22" in get_rejection_message(
        "check", CLEAN, env={"CUFRT_FLANG": "./flang"}
    )


def test_doctor_fails_only_if_a_requirement_is_missing():
    with_flang, without_flang = (
        run_cufrt("doctor"),
        run_cufrt("doctor", env={"CUFRT_FLANG": "/no/flang"}),
    )
    assert (
        with_flang.returncode,
        "sim (cufrt simulated device)" in with_flang.stdout,
        "22." in with_flang.stdout,
    ) == (0, True, True)
    assert (without_flang.returncode, "MISSING  flang" in without_flang.stdout) == (2, True)


def test_audit_forwards_stdin_stdout_arguments_and_exit_status():
    source = write_file(
        "echo.f90",
        "character(9) :: a\nread *, n\ncall get_command_argument(2, a)\n"
        "print '(i0, a)', n, trim(a)\nstop 5\nend\n",
    )
    completed = run_cufrt("audit", source, "--", "one", "--json", input="42\n")
    assert (completed.returncode, completed.stdout, "failed with status 5" in completed.stderr) == (
        5,
        "42--json\n",
        True,
    )


def test_build_prints_the_default_target():
    assert (
        run_cufrt("build", CLEAN).stderr == "cufrt: built for --target sim, this machine's device\n"
    )
    assert run_checked(["env", "-i", "./a.out"]) == "10100\n"
    assert [path.name for path in Path().iterdir()] == ["a.out"]


def test_importing_loads_neither_numpy_nor_cupy():
    code = (
        "import sys, cufrt, cufrt.cli; print('numpy' in sys.modules); "
        "cufrt.alloc_descriptor(8); print('cupy' in sys.modules)"
    )
    assert run_checked([sys.executable, "-c", code]).split() == ["False", "False"]


VARIANTS = {
    "crlf.cuf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom.cuf": lambda text: b"\xef\xbb\xbf" + text,
    "latin.cuf": lambda text: text.replace(
        b"(field)\n  end do", b"(field) ! d\xe9j\xe0 \x85 \x0c\n  end do"
    ),
    "UPPER.CUF": bytes.upper,
    "mixed.Cuf": bytes,
    "no end.cuf": bytes.rstrip,
    "a \"b\" 'c' é $(x) %r\\/d@e.cuf": bytes,
}


@pytest.mark.parametrize("name", VARIANTS)
def test_encoding_line_endings_and_file_name_do_not_change_the_finding(name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(VARIANTS[name]((EXAMPLES / "leak_loop.cuf").read_bytes()))
    result = cufrt.audit_program(name)
    assert (result.stdout, list_findings(result.report), result.report.findings[0].file) == (
        "100300\n",
        [("leak", 22, 2000)],
        name,
    )
    assert result.report.findings[0].source.lower().startswith("call advance<<<")


def test_fixed_form_preprocessing_includes_libraries_and_module_directories():
    for directory in ("inc", "mods"):
        Path(directory).mkdir()
    write_file("inc/size.h", "#define SIZE 4\n")
    write_file(
        "fixed.F",
        """C     Fixed form, with a continuation.
      module old
      contains
      attributes(global) subroutine put(a)
      integer a(*)
      a(threadIdx%x) =
     &  VALUE
      end subroutine
      end module
""",
    )
    write_file(
        "main.F90",
        '#include "size.h"\nuse old\ninteger, device :: a(SIZE)\ninteger :: h(SIZE)\n'
        "call put<<<1, SIZE>>>(a)\nh = a\nprint *, sum(h), kind(1.0)\nend\n",
    )
    run_checked([*CUFRT, "build", "-cuda", "-c", "-g", "-O3", "-DVALUE=3", "-Jmods", "fixed.F"])
    run_checked(["ar", "rc", "libold.a", "fixed.o"])
    run_checked(
        [
            *CUFRT,
            "build",
            "-cuda",
            "-I",
            "inc",
            "-Imods",
            "-fdefault-real-8",
            "main.F90",
            "-L",
            ".",
            "-lold",
            "-lcudart",
            "-o",
            "program",
        ]
    )
    assert normalize_lines(run_checked(["./program"])) == ["12 8"]


def test_a_finding_in_an_included_file_is_reported_there():
    lines = (EXAMPLES / "leak_loop.cuf").read_text().splitlines(keepends=True)
    write_file("loop.inc", "".join(lines[20:23]))
    report = cufrt.audit_program(
        write_file("main.cuf", "".join([*lines[:20], "include 'loop.inc'\n", *lines[23:]]))
    ).report
    assert [(finding.file, finding.line, finding.count) for finding in report.findings] == [
        ("loop.inc", 2, 2000)
    ]


def test_python_can_load_a_library_that_cufrt_built():
    write_file(
        "lib.cuf",
        "integer function work() bind(c)\ninteger, device, allocatable :: a(:)\nallocate(a(3))\n"
        "a = 4\nwork = a(2)\nend\n",
    )
    cufrt.build(["lib.cuf", "-shared"], "libwork.so")
    code = (
        "import ctypes, cufrt\n"
        "with cufrt.audit() as a: print(ctypes.CDLL('./libwork.so').work())\n"
        "print(a.findings, a.report.data.total_bytes)"
    )
    assert normalize_lines(run_checked([sys.executable, "-c", code])) == ["4", "[] 12"]


MPI_PROGRAM = """
module k
contains
  attributes(global) subroutine touch(a)
    real :: a(:)
  end subroutine
end module
use k
include 'mpif.h'
real, device, allocatable :: a(:)
integer :: rank, total, error
call mpi_init(error)
call mpi_comm_rank(mpi_comm_world, rank, error)
allocate(a(4))
do i = 1, merge(30, 5, rank == 2)
  call touch<<<1, 1>>>(a)
end do
call mpi_allreduce(rank, total, 1, mpi_integer, mpi_sum, mpi_comm_world, error)
if (rank == 0) print '(i0)', total
call mpi_finalize(error)
end
"""


@pytest.mark.parametrize("interface", ["use mpi", "include 'mpif.h'"])
def test_mpi_writes_one_report_per_rank_and_the_merge_shows_differences(interface):
    cufrt.build(
        write_file("app.cuf", MPI_PROGRAM.replace("include 'mpif.h'", interface)),
        "app",
        policy="compiler",
    )
    completed = run_command(
        [*get_mpirun_command(4), *CUFRT, "audit", "--json", "run.%r.json", "./app"]
    )
    assert completed.stdout.split()[0] == "6"
    merged = run_cufrt("report", *sorted(Path().glob("run.*.json")))
    assert (merged.returncode, "ranks differ: 60 on 2; 10 on 0, 1, 3" in merged.stdout) == (1, True)


def test_the_slurm_rank_is_substituted_in_the_report_name():
    run_cufrt(
        "audit",
        "--json",
        "run.%r.json",
        compile_c_program("int main(void) { DELETE(NEW(8)); }"),
        env={"SLURM_PROCID": "7"},
    )
    assert cufrt.load_report("run.7.json").rank == "7"


def test_bench_marks_simulated_rows_and_saves_its_results():
    completed = run_cufrt("bench", "--rounds", "2")
    assert (
        completed.returncode,
        "says nothing about a GPU" in completed.stdout,
        "round 2 of 2" in completed.stderr,
    ) == (0, True, True)
    rows = {
        (row["group"], row["name"]): row
        for row in json.loads(Path("cufrt-bench.json").read_text())["rows"]
    }
    assert len(rows) == 3 * 3 * 7 + 2 * 6
    assert all(
        row["simulated"]
        for (group, name), row in rows.items()
        if row["seconds"] and ("launch" in group or "upstream" in name)
    )
    explicit, by_value, scoped, compiler = (
        rows["a time step", name]["counts"]
        for name in ("explicit shape", "by-value", "scoped", "compiler")
    )
    descriptors = [counts["descriptors"] for counts in (explicit, by_value, scoped, compiler)]
    assert descriptors == [0, 0, 3 * 21000, 6 * 21000 + 3]
    calls = "CUDA calls a launch"
    assert 1 <= explicit[calls] == by_value[calls] <= scoped[calls] <= 4
    assert Path("cufrt-bench.svg").read_text().count("<rect") == 1 + sum(
        bool(row["seconds"]) for row in rows.values()
    )


def test_bench_times_a_users_program():
    completed = run_cufrt("bench", "--rounds", "1", "--steps", "1000", EXAMPLES / "leak_loop.cuf")
    assert (
        completed.returncode,
        "2001 descriptors" in completed.stdout,
        "allocate and free" in completed.stdout,
    ) == (0, True, False)


def test_a_source_without_a_main_program_is_rejected():
    assert "None of the inputs has a main program" in get_rejection_message(
        "audit", write_file("empty.cuf", "")
    )
