"""Builds for a GPU, checked with NVIDIA's own tools. Nothing here runs on one."""

import re
from pathlib import Path

import pytest
from compiler.test_examples import CASES, get_inputs
from support import EXAMPLES, PROGRAMS, list_programs, run_checked, run_cufrt, write_file

import cufrt
from cufrt.compiler.cuda_files import find_cuda_file
from cufrt.compiler.targets.nvptx.fat_binary import pack_fat_binary

BUILDS = {name: get_inputs(name) for name in [*CASES, "stale_data.cuf"] if name != "components.cuf"}
BUILDS |= {
    str(p): p.inputs
    for p in list_programs("correct")
    if not p.only_simulated and "<<<" in p.path.read_text()
}
BUILDS |= {
    "openacc": [PROGRAMS / "correct" / "openacc.cuf", "-fopenacc"],
    "stencil": sorted((EXAMPLES / "stencil").glob("*.cuf")),
}


def read_fat_binary(program):
    run_checked(["objcopy", "--dump-section", ".nv_fatbin=image", program, "/dev/null"])
    return Path("image").read_bytes()


def read_ptx(program):
    return re.search(rb"\.version \d+\.\d+\n\.target[^\0]*", read_fat_binary(program))[0].decode()


def read_host_strings(program):
    """Leaves out the cubin, whose own symbol table names every entry."""
    return Path(program).read_bytes().replace(read_fat_binary(program), b"").decode("latin-1")


def build_and_assemble(arguments, target="sm_90"):
    cufrt.build(arguments, "program", target=target)
    ptx = write_file("program.ptx", read_ptx("program"))
    run_checked([find_cuda_file("bin/ptxas"), f"-arch={target}", ptx, "-o", "program.cubin"])
    return ptx.read_text()


@pytest.mark.parametrize("name", BUILDS)
def test_the_ptx_assembles_and_has_each_registered_kernel(name):
    entries = set(re.findall(r"\.entry (\w+)", build_and_assemble(BUILDS[name])))
    registered = set(
        re.findall(r"\0(cufrt_(?:kernel|specialized)_\w+)(?=\0)", read_host_strings("program"))
    )
    assert entries == registered != set()


@pytest.mark.parametrize(
    "arguments",
    [
        get_inputs("components.cuf"),
        [EXAMPLES / "arrays.f90", "-c"],
    ],
)
def test_the_examples_without_kernels_build(arguments):
    cufrt.build(arguments, "program", target="sm_90")
    assert b".nv_fatbin" not in Path("program").read_bytes()


def test_variables_barriers_and_reductions_become_their_instructions():
    assert re.search(
        r"\.attribute\(\.managed\).* _QMstateEvisits = 4", build_and_assemble(BUILDS["module_data"])
    )
    assert all(
        part in build_and_assemble(BUILDS["barriers"], "sm_80")
        for part in ("bar.sync", "st.shared", ".extern .shared")
    )
    # The only atomic operation of a reduction counts the blocks that have finished.
    reductions = build_and_assemble(BUILDS["kernel_loops"])
    assert "shfl.sync" in reductions
    assert not re.search(r"(atom|red)\.\S*(max|min|f32|f64|cas)", reductions)


@pytest.mark.parametrize("has_cubin", [False, True])
@pytest.mark.parametrize("target", ["sm_75", "sm_90", "sm_90a"])
def test_our_container_is_byte_for_byte_nvidias(target, has_cubin):
    ptx = f".version 8.0\n.target {target}\n.address_size 64\n.entry k() {{ ret; }}\n"
    run_checked(
        [find_cuda_file("bin/ptxas"), f"-arch={target}", write_file("k.ptx", ptx), "-o", "k.elf"]
    )
    images = [
        f"--image3=kind={kind},sm={target.removeprefix('sm_')},file=k.{kind}"
        for kind in (["elf", "ptx"] if has_cubin else ["ptx"])
    ]
    packer = find_cuda_file("bin/fatbinary")
    run_checked([packer, "-64", "--create", "expected", "--compress=false", *images])
    cubin = Path("k.elf").read_bytes() if has_cubin else b""
    assert pack_fat_binary(ptx, target, cubin) == Path("expected").read_bytes()


@pytest.mark.parametrize("target", ["sm_90", "sm_100"])
def test_a_cubin_is_embedded_beside_the_ptx(target):
    program = cufrt.build(EXAMPLES / "clean.cuf", "program", target=target)
    assert b"\x7fELF" in read_fat_binary(program)
    assert f".target {target}" in read_ptx(program)


def test_device_code_is_linked_across_objects_and_libraries():
    for name in ("physics", "grids", "kernels", "solver"):
        cufrt.build([EXAMPLES / "stencil" / f"{name}.cuf", "-c"], target="sm_90")
    run_checked(["ar", "rc", "libparts.a", "physics.o", "grids.o", "kernels.o", "solver.o"])
    ptx = build_and_assemble([EXAMPLES / "stencil" / "main.cuf", "-L.", "-lparts"])
    assert ptx.count(".entry cufrt_kernel_") == 3


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("print '(f4.1)', a(1)", "k.cuf:3: this input or output statement"),
        ("a(1) = real(sqrt(cmplx(a(2), 1.0)))", "k.cuf:3: this needs csqrtf"),
    ],
)
def test_code_unsupported_on_a_gpu_is_rejected_with_its_line(statement, message):
    process = run_cufrt(
        "build",
        "-c",
        "--target",
        "sm_90",
        write_file(
            "k.cuf", f"attributes(global) subroutine k(a)\nreal :: a(2)\n{statement}\nend\n"
        ),
    )
    assert (process.returncode, message in process.stderr) == (2, True)


@pytest.mark.parametrize(("target", "device"), [("sm_90", "sim"), ("sim", "cuda")])
def test_an_executable_rejects_the_other_device(target, device):
    cufrt.build(EXAMPLES / "clean.cuf", "program", target=target)
    process = run_cufrt("audit", "--device", device, "./program")
    assert (process.returncode, process.stderr) == (
        2,
        f"cufrt: this program was built with --target {target} and cannot run on "
        f"--device {device}\n",
    )
