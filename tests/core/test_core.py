"""The C core from inside, under sanitizers; see c/white_box.c."""

import functools

import pytest
from support import ROOT, run_checked, run_command

from cufrt.compiler.flang import names
from cufrt.compiler.flang.toolchain import find_toolchain

pytestmark = pytest.mark.xdist_group("core")
ADDRESS, THREAD = "address,undefined", "thread"
CALLED_BY_THE_CORE = """Malloc MallocManaged HostAlloc Free FreeHost Memcpy MemcpyAsync MemAdvise
LaunchKernel PointerGetAttributes GetSymbolAddress DeviceGetAttribute DeviceSynchronize
StreamCreateWithPriority StreamSynchronize StreamIsCapturing ThreadExchangeStreamCaptureMode
EventCreateWithFlags EventRecord EventQuery EventDestroy"""

SEPARATE_LIBRARIES = ("python", "mpi", "host", "image")  # directories of csrc


@pytest.fixture(scope="module")
def white_box(tmp_path_factory):
    @functools.cache
    def build_program(sanitizers):
        program, core = tmp_path_factory.mktemp("core") / "white_box", ROOT / "csrc"
        sources = [
            ROOT / "tests" / "core" / "c" / "white_box.c",
            *(path for path in core.rglob("*.c") if path.parent.name not in SEPARATE_LIBRARIES),
        ]
        flags = [
            "-O1",
            "-g",
            "-D_GNU_SOURCE",
            f"-I{core}",
            f"-fsanitize={sanitizers}",
            "-fno-sanitize-recover=all",
        ]
        runtime = [
            *(f"-Wl,-u,{symbol}" for symbol in names.CALLED_BY_THE_CORE),
            find_toolchain().runtime_library,
        ]
        run_checked(["cc", *flags, *sources, *runtime, "-lm", "-o", program])
        return program

    # Older sanitizers cannot cope with the address randomisation of newer kernels.
    return lambda sanitizers, *arguments: run_command(
        ["setarch", "-R", build_program(sanitizers), *arguments],
        {"CUFRT_SIM_MEMORY": "1024", "ASAN_OPTIONS": "detect_leaks=0"},
    )


def assert_clean(done):
    assert (done.returncode, done.stderr[:3000]) == (0, ""), done.stdout


@pytest.mark.parametrize("sanitizers", [ADDRESS, THREAD])
@pytest.mark.parametrize("scenario", ["stress 1", "stress 2", "race"])
def test_threads(white_box, sanitizers, scenario):
    assert_clean(white_box(sanitizers, *scenario.split()))


@pytest.mark.parametrize("function", CALLED_BY_THE_CORE.split())
def test_a_failing_cuda_call_is_reported_and_the_ledger_stays_consistent(white_box, function):
    done = white_box(ADDRESS, "inject", function)
    assert_clean(done)
    assert int(done.stdout) > 0


@pytest.mark.parametrize("scenario", ["capture", "exclusive", "devices"])
def test_what_only_real_hardware_has_with_the_table_patched(white_box, scenario):
    assert_clean(white_box(ADDRESS, scenario))


def test_off_the_simulated_device_a_launch_on_host_data_never_runs(white_box):
    done = white_box(ADDRESS, "unsafe")
    assert (done.returncode, done.stderr.startswith("cufrt: host-data")) == (1, True)
