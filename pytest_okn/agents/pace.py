"""Keeping a model to its ``requests_per_minute``."""

import time
from dataclasses import dataclass

from pytest_okn.graph.store import cache_folder
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import StopRun
from pytest_okn.util.files import locked
from pytest_okn.util.text import digest


@dataclass(frozen=True)
class Pace:
    """Spaces the requests to one model evenly.

    The time of the latest request is kept in a locked file in the user's cache, so that the limit
    holds across episodes, xdist workers and runs.
    """

    api: str
    model: str
    requests_per_minute: float

    def wait(self, deadline: Deadline) -> None:
        """Sleep until the next request may go, and postpone ``deadline`` by as much."""
        seconds = self._reserve()
        deadline.postpone(seconds)
        time.sleep(seconds)

    def _reserve(self) -> float:
        """Book the next request that the rate limit allows, and return the seconds until it."""
        path = cache_folder() / "pace" / digest(self.api, self.model)
        try:
            with locked(path):
                now = time.time()
                due = max(now, float(path.read_text() or 0) + 60 / self.requests_per_minute)
                path.write_text(repr(due))
        except (OSError, ValueError) as error:
            raise StopRun(
                f"requests_per_minute cannot be kept in {path}: {error}. "
                "Set OKN_CACHE_DIR to another folder."
            ) from error
        return due - now
