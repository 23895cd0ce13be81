"""Running pytest in the background, and seeing what it leaves behind."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

_MARK = "OKN_TEST_PROJECT"


@contextlib.contextmanager
def started(project, *args):
    words = [word for arg in args for word in arg.split()]
    with subprocess.Popen(
        [sys.executable, "-m", "pytest", *words],
        cwd=project.path,
        env=os.environ | {_MARK: str(project.path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell starts background jobs with SIGINT ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def survivors(project):
    """The ids of processes that descend from ``started``. Only Linux shows any."""
    mark = f"{_MARK}={project.path}\0".encode()
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if mark in environment.read_bytes():
                found.append(int(environment.parent.name))
    return found


def wait_until(condition, give_up_s=120):
    deadline = time.monotonic() + give_up_s
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.005)
    return met
