"""Installs the package as users do, and runs the main job outside the checkout."""

import shutil
import sys
from pathlib import Path

import pytest
from support import EXAMPLES, ROOT, run_checked, run_command

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_audits_a_program(route):
    files = run_checked(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT).split(
        "\0"
    )
    for name in filter(lambda name: (ROOT / name).is_file(), files):
        Path("clone", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, Path("clone", name))
    run_checked([sys.executable, "-m", "venv", "user env"])
    pip = ["user env/bin/python", "-m", "pip"]
    if route == "wheel":
        run_checked([*pip, "wheel", "--no-deps", "./clone"])
        run_checked([*pip, "install", *Path().glob("cufrt-*.whl")])
    else:
        git = ["git", "-C", "clone", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Everything"]):
            run_checked([*git, *arguments])
        run_checked([*pip, "install", f"git+{Path('clone').absolute().as_uri()}"])
    shutil.rmtree("clone")
    shutil.copy(EXAMPLES / "leak_loop.cuf", ".")
    cold_cache = {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    completed = run_command(["user env/bin/cufrt", "audit", "leak_loop.cuf"], cold_cache)
    assert (completed.returncode, completed.stdout) == (1, "100300\n"), completed.stderr
    assert "leak_loop.cuf:22: error: leak" in completed.stderr
