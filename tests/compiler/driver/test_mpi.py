"""A real MPI, with device buffers on the simulated device."""

from pathlib import Path

from support import (
    CUFRT,
    FC,
    PROGRAMS,
    get_mpirun_command,
    normalize_lines,
    run_checked,
    run_command,
    write_file,
)


def test_a_reexported_mpi_module_declares_subroutines():
    run_checked([FC, "-c", write_file("world.f90", "module world\nuse mpi\nend\n")])
    text = """use world, only: mpi_init, mpi_comm_size, mpi_comm_world, mpi_finalize
call mpi_init(i)
call mpi_comm_size(mpi_comm_world, n, i)
call mpi_finalize(i)
print *, n
end
"""
    run_checked([FC, write_file("main.f90", text), "world.o"])
    assert normalize_lines(run_checked([*get_mpirun_command(1), "./a.out"])) == ["1"]


def test_an_mpifort_build_sends_large_messages_between_device_buffers():
    source = PROGRAMS / "auxiliary" / "device_messages.cuf"
    built = run_command(["mpifort", "-cuda", source, "-o", "app"], {"OMPI_FC": str(FC)})
    assert (built.returncode, built.stderr) == (0, "")
    assert normalize_lines(run_checked([*get_mpirun_command(2), "./app"])) == ["T T T T T"] * 2
    run_checked([*get_mpirun_command(2), *CUFRT, "audit", "--json", "%r.json", "./app"])
    assert "no findings" in run_checked([*CUFRT, "report", *sorted(Path().glob("*.json"))])


def test_host_access_to_device_memory_is_revoked_when_a_request_completes():
    text = """use mpi
integer, device :: a(8), b(8)
integer :: requests(2)
call mpi_init(i)
a = 1
call mpi_irecv(b, 8, mpi_integer, 0, 0, mpi_comm_self, requests(1), i)
call mpi_isend(a, 8, mpi_integer, 0, 0, mpi_comm_self, requests(2), i)
call mpi_waitall(2, requests, mpi_statuses_ignore, i)
call touch(b)
call mpi_finalize(i)
end
subroutine touch(x)
integer :: x(8)
x(1) = 2
end
"""
    process = run_command(
        [*get_mpirun_command(1), *CUFRT, "audit", "-w", write_file("p.cuf", text)]
    )
    assert "p.cuf:14: error: host-access" in process.stderr
