"""Directories of module files that are compiled once, and kept in the user's cache."""

import fcntl
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from cufrt.errors import CufrtError
from cufrt.paths import get_cache_directory

_CHECKSUM_FILE = "checksum"


def _compute_checksum(directory: Path) -> str:
    total = 0
    for path in sorted(directory.iterdir()):
        if path.name != _CHECKSUM_FILE:
            total = zlib.crc32(os.fsencode(path.name) + path.read_bytes(), total)
    return f"{total:08x}"


def _is_intact(directory: Path) -> bool:
    try:
        return (directory / _CHECKSUM_FILE).read_bytes() == _compute_checksum(directory).encode()
    except OSError:
        return False


def get_cached_directory(name: str, inputs: str, compile_into: Callable[[Path], None]) -> Path:
    """Returns the directory that `compile_into` fills, and rebuilds it if it is corrupt.

    `inputs` is the cache key, and must include everything that the files depend on.
    """
    encoded = os.fsencode(inputs)
    directory = (
        get_cache_directory() / f"{name}-{zlib.crc32(encoded):08x}{zlib.adler32(encoded):08x}"
    )
    if _is_intact(directory):
        return directory
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with directory.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # parallel builds wait for the first
            if not _is_intact(directory):
                shutil.rmtree(directory, ignore_errors=True)
                directory.unlink(missing_ok=True)
                directory.mkdir()
                compile_into(directory)
                (directory / _CHECKSUM_FILE).write_text(_compute_checksum(directory))
    except OSError as error:
        raise CufrtError(
            f"cannot write {directory}: {error.strerror}; set XDG_CACHE_HOME"
        ) from None
    return directory
