"""Ctrl-C and SIGTERM."""

import contextlib
import signal
import threading
from collections.abc import Callable
from collections.abc import Iterator
from types import FrameType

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
        with handling(signal.SIGINT, note), handling(signal.SIGTERM, note):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
