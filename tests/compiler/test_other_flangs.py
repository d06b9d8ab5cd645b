"""The self-test of another flang version. The stubs wrap the real flang with another number."""

import os
import shutil

import pytest
from support import EXAMPLES, run_cufrt, write_file

from cufrt.compiler.flang.toolchain import Toolchain, find_toolchain
from cufrt.compiler.self_test import run_self_test
from cufrt.errors import BuildError

CLEAN = EXAMPLES / "clean.cuf"


@pytest.fixture(scope="module")
def flang(tmp_path_factory):
    """A flang that reports version 99.0.0. Each of its tools first runs the hook of the same
    name."""
    real, root = find_toolchain().flang, tmp_path_factory.mktemp("flang99")
    (root / "bin").mkdir()
    (root / "lib").symlink_to(real.parent.parent / "lib")
    version = '[ "$1" = --version ] && echo flang version 99.0.0git && exit\n'
    for tool in ("flang", "fir-opt", "tco"):
        script = f"#!/bin/sh\n{version}"
        script += f'[ -f "{root}/{tool}.hook" ] && . "{root}/{tool}.hook"\n'
        script += f'exec "{real.with_name(tool)}" "$@"\n'
        write_file(root / "bin" / tool, script).chmod(0o755)
    return root / "bin" / "flang"


@pytest.fixture(autouse=True)
def empty_self_test_cache(flang, monkeypatch):
    cache = flang.parent.parent / "cache"
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.setenv("CUFRT_FLANG", str(flang))
    for cached_result in cache.glob("cufrt/self-test-*/"):
        shutil.rmtree(cached_result)
    for hook in flang.parent.parent.glob("*.hook"):
        hook.unlink()


def install_hook(flang, tool, script):
    write_file(flang.parent.parent / f"{tool}.hook", script)


def test_a_version_that_passes_is_tested_once_for_each_build_of_it(flang):
    process = run_cufrt("doctor")
    assert (process.returncode, "99.0.0" in process.stdout) == (0, True)
    assert "ok       self-test" in process.stdout
    assert run_cufrt("audit", CLEAN).stdout.split() == ["10100"]
    install_hook(flang, "fir-opt", "exit 1")
    run_self_test(Toolchain(str(flang)))
    before = flang.with_name("fir-opt").stat()
    os.utime(flang.with_name("fir-opt"))
    try:
        install_hook(flang, "flang", "exit 1")
        with pytest.raises(BuildError, match="self-test"):
            run_self_test(Toolchain(str(flang)))
    finally:
        os.utime(flang.with_name("fir-opt"), ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_failure_names_the_version_and_the_step(flang):
    install_hook(flang, "fir-opt", "echo \"error: unknown argument '$1'\" >&2; exit 1")
    checked, doctor = run_cufrt("check", CLEAN), run_cufrt("doctor")
    assert (checked.returncode, doctor.returncode) == (2, 2)
    for output in (checked.stderr, doctor.stdout):
        assert "is flang 99.0.0" in output
        assert "the step `place descriptors`" in output
        assert "unknown argument" in output


def test_a_flang_that_makes_wrong_code_builds_nothing(flang):
    real = find_toolchain().find_tool("tco")
    install_hook(flang, "tco", f'"{real}" "$@" | sed "s/(i0)/(z0)/"; exit')
    process = run_cufrt("build", CLEAN, "-o", "program")
    assert (process.returncode, os.path.exists("program")) == (2, False)
    assert "the step `run`: the program must print" in process.stderr
