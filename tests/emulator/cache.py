"""Cache directories that are populated once, even under concurrent requests."""

import fcntl
from collections.abc import Callable
from pathlib import Path


def populate_once(directory: Path, populate: Callable[[], None]) -> None:
    """Calls `populate` under a file lock, unless an earlier call completed `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    with open(directory / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / "complete").exists():
            populate()
            (directory / "complete").touch()
