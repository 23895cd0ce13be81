"""Running pytest in a process of its own, and seeing what it leaves behind."""

import contextlib
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import pytest

_MARK = "OKN_TEST_PROJECT"
# A new Python spends longer on these imports than on a small run. The server does them once.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *("jinja2", "pdb", "unittest"),
        *("pytest", "pytest_jsonreport.plugin", "pytest_timeout", "xdist.plugin"),
        *("pytest_okn.api", "pytest_okn.adapter.activation", "pytest_okn.kinds.rows.kind"),
    ]
)


class PytestProcess:
    """A pytest that runs in the background, with the methods of ``subprocess.Popen``."""

    def __init__(self, folder, words, outputs):
        self._outputs = outputs
        environment = os.environ | {_MARK: str(folder)}
        self._process = _FORKS.Process(target=_main, args=(folder, words, environment, outputs))
        self._process.start()
        self.kill, self.terminate = self._process.kill, self._process.terminate

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self._process.pid, number)

    def wait(self, timeout=180):
        self._process.join(timeout)
        assert self.returncode is not None, f"pytest is still running after {timeout} s"
        return self.returncode

    def communicate(self, timeout=180):
        self.wait(timeout)
        return tuple(path.read_text(encoding="utf-8") for path in self._outputs)


def _main(folder, words, environment, outputs):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, start=1):
        with path.open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    sys.exit(int(pytest.main(words)))


@contextlib.contextmanager
def _running(folder, words):
    with tempfile.TemporaryDirectory() as scratch:
        process = PytestProcess(folder, words, [Path(scratch, "stdout"), Path(scratch, "stderr")])
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def started(project, *args):
    """Run pytest in the background during a ``with`` block. Each string is split at its spaces."""
    return _running(project.path, [word for arg in args for word in arg.split()])


def run_apart(folder, words):
    """Run pytest to its end, and return what pytester would."""
    began = time.monotonic()
    with _running(folder, list(map(str, words))) as process:
        out, err = process.communicate()
    print(out, err)  # for the report of a test that fails
    seconds = time.monotonic() - began
    return pytest.RunResult(process.returncode, out.splitlines(), err.splitlines(), seconds)


def survivors(project):
    """The ids of the programs that a ``started`` pytest began. Only Linux shows any."""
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
