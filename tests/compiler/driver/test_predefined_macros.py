import pytest
from support import FC, run_checked, write_file


@pytest.mark.parametrize("flags", [[], ["-fopenmp", "-fopenacc"]])
def test_plain_fortran_has_the_macros_of_stock_flang(flags):
    flang = ["flang-22", "-fPIC", "-E", *flags]  # cufrt always makes position-independent code
    defined = run_checked([*flang, "-dM", write_file("empty.F90", "end\n")]).splitlines()
    names = [line.split()[1] for line in defined if not line.startswith("#define __TIME")]
    uses = "".join(f"x = {name}\n" for name in [*names, "_CUDA", "_OPENACC", "__NVCOMPILER"])
    source = write_file("plain.F90", uses + "end\n").absolute()
    expected = run_checked([*flang, "-P", source])
    assert "x = 22" in expected
    assert run_checked([FC, "-E", "-P", *flags, source]).split() == expected.split()
