"""Child processes that cannot outlive their use, and this process's own signals."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from pathlib import Path
from types import FrameType
from typing import IO

# The guard leads the child's process group. Its input closes when we die, however we die.
_GUARD = ("/bin/sh", "-c", "trap '' INT TERM HUP; read _; kill -s KILL 0")


@contextlib.contextmanager
def guarded_process(
    command: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stderr: int | IO[bytes] = subprocess.DEVNULL,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start ``command`` with piped input and output; on leaving, kill it and all it started.

    A descendant that starts a session of its own is out of reach.
    """
    with subprocess.Popen(
        _GUARD,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        process_group=0,
    ) as guard:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=env,
            cwd=cwd,
            bufsize=0,
            process_group=guard.pid,
        )
        with child:
            try:
                yield child
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(guard.pid, signal.SIGKILL)
                child.kill()


Handler = Callable[[int, FrameType | None], object]


@contextlib.contextmanager
def handling(number: signal.Signals, handler: Handler) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # signals never interrupt this thread
        return
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


@contextlib.contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Let the block finish, and only then be interrupted."""
    received: list[int] = []

    def note(number: int, frame: FrameType | None) -> None:
        received.append(number)

    try:
        with contextlib.ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                stack.enter_context(handling(number, note))
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
