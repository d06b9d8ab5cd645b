import shutil

import pytest

from cufrt.compiler.module_cache import get_cached_directory


def replace_with_file(directory):
    shutil.rmtree(directory)
    directory.write_text("")


CORRUPTIONS = {
    "truncated": lambda directory: (directory / "m.mod").write_text("mod"),
    "deleted": lambda directory: (directory / "m.mod").unlink(),
    "no checksum": lambda directory: (directory / "checksum").unlink(),
    "replaced by a file": replace_with_file,
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_modules_are_recompiled_only_after_corruption(corruption, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    builds = []

    def get_modules():
        return get_cached_directory(
            "m", "", lambda directory: builds.append((directory / "m.mod").write_text("module"))
        )

    assert (get_modules() == get_modules(), len(builds)) == (True, 1)
    CORRUPTIONS[corruption](get_modules())
    assert ((get_modules() / "m.mod").read_text(), len(builds)) == ("module", 2)
