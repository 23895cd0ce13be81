"""File locks. The system releases them when their holder dies, so none goes stale."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def locked(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Hold the lock. Without ``wait``, raise ``BlockingIOError`` if another process has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(file, mode if wait else mode | fcntl.LOCK_NB)
        yield


def is_held(path: Path) -> bool:
    """Whether some process holds the lock exclusively."""
    try:
        with locked(path, wait=False, shared=True):
            return False
    except BlockingIOError:
        return True
