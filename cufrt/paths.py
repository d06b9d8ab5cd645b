"""Locates the package's own files, and formats and writes the paths of users' files."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

from cufrt.errors import CufrtError

PACKAGE_DIRECTORY = Path(__file__).parent


def get_native_directory() -> Path:
    """Returns the directory of `lib` and `include`.

    An editable install keeps it separate from the sources.
    """
    spec = find_spec("cufrt._core")
    if spec is None or spec.origin is None:
        raise CufrtError("cufrt's C core is not built: install the package with `pip install .`")
    return Path(spec.origin).parent


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cufrt"


def format_display_path(path: str) -> str:
    """Returns `path` relative to the working directory, if it is inside that directory.

    This keeps reports comparable between checkouts.
    """
    path = os.path.normpath(path)
    return path.removeprefix(os.getcwd().rstrip(os.sep) + os.sep)


def require_file(path: str | Path) -> Path:
    if not Path(path).is_file():
        raise CufrtError(f"{path}: {'is a directory' if Path(path).is_dir() else 'no such file'}")
    return Path(path)


def write_atomically(path: str | Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if Path(path).exists() and not Path(path).is_file():  # /dev/stdout, or a pipe
            Path(path).write_bytes(data)
            return
        target = Path(path).resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".cufrt-") as directory:
            temporary_file = Path(directory) / target.name
            temporary_file.write_bytes(data)
            temporary_file.replace(target)
    except OSError as error:
        raise CufrtError(f"cannot write {path}: {error.strerror}") from None
