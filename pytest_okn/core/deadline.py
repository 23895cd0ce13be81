"""A moment by which work must end."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Self
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True, order=True)
class Deadline:
    at: float  # on the monotonic clock

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(time.monotonic() + seconds)

    @property
    def remaining(self) -> float:
        return max(0.0, self.at - time.monotonic())

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.at

    def wait_for(self, work: Callable[[], T]) -> T:
        """Do ``work`` in a thread, and raise ``TimeoutError`` if it is not done by the deadline.

        A socket's timeout starts again with each byte, so only this keeps a total one.
        """
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return outcome.result(self.remaining)
