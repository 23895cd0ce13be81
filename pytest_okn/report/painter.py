"""Figures drawn by a second process, which imports matplotlib while the episodes run."""

import contextlib
import gc
import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable
from collections.abc import Iterator
from pathlib import Path

from pytest_okn.report import figures
from pytest_okn.report.document import Figure
from pytest_okn.util.processes import guarded_process

_DONE = b"."


class Painter:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        self._begun: set[str] = set()

    def begin(self, drawings: Iterable[Figure], folder: Path) -> None:
        """Have these drawn meanwhile. Then call ``save_figure`` for each, in the same order."""
        orders = []
        for figure in drawings:
            with contextlib.suppress(AttributeError, TypeError, pickle.PicklingError):
                orders.append(pickle.dumps((figure, folder.absolute())))
                self._begun.add(figure.name)
        assert self._process.stdin
        unsent = memoryview(pickle.dumps(orders))
        with contextlib.suppress(BrokenPipeError):
            while unsent:
                unsent = unsent[self._process.stdin.write(unsent) :]

    def save_figure(self, figure: Figure, folder: Path) -> None:
        """If that process fails, drawing here either works or gives the reason."""
        assert self._process.stdout
        if figure.name not in self._begun or self._process.stdout.read(1) != _DONE:
            figures.save_figure(figure, folder)


@contextlib.contextmanager
def start_painter() -> Iterator[Painter]:
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # idle ones would spin, beside the episodes
    with guarded_process([sys.executable, "-P", "-m", __name__], env=env) as process:
        yield Painter(process)


def _serve() -> None:
    gc.disable()  # it draws a handful of figures, and ends
    importlib.import_module("pytest_okn.report.build")  # most figures' functions are there
    # The first figure loads fonts and backends.
    figures.render(Figure("first", "", lambda figure: figure.subplots().grid(), (1, 1)))
    for order in pickle.load(sys.stdin.buffer):
        figures.save_figure(*pickle.loads(order))
        sys.stdout.buffer.write(_DONE)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
