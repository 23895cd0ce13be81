"""A moment by which work must end."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from dataclasses import field
from typing import Self
from typing import TypeVar

T = TypeVar("T")

_LEAST_SPARE_S = 90.0  # enough to outlast a limit that is counted by the minute


@dataclass(order=True)
class Deadline:
    """A moment on the monotonic clock.

    An episode's agent, gateway and alarm share one, so postponing it moves it for all three.
    """

    at: float
    spare_s: float = field(default=0.0, compare=False)  # how much more ``excuse`` will grant
    postponed_s: float = field(default=0.0, compare=False)

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(time.monotonic() + seconds, spare_s=max(seconds, _LEAST_SPARE_S))

    def postpone(self, seconds: float) -> None:
        self.at += seconds
        self.postponed_s += seconds

    def excuse(self, seconds: float) -> bool:
        """Postpone the deadline by ``seconds`` if enough spare time is left.

        Return whether it was postponed. The spare time makes up for rate limits and failed
        requests, and in all is the time first allowed, or 90 s if that is more.
        """
        if seconds > self.spare_s:
            return False
        self.spare_s -= seconds
        self.postpone(seconds)
        return True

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
