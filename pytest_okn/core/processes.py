"""Child processes that cannot outlive their use, even if this process is killed."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from pathlib import Path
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
