"""A line now and then with the spend so far and the time left."""

import time
from datetime import timedelta

import pytest

from pytest_okn.core.episode import FREE
from pytest_okn.core.episode import Spend
from pytest_okn.report.cells import show_spend
from pytest_okn.runs.result import Result
from pytest_okn.runs.start import RunStart

_EVERY_S = 10.0


class Progress:
    """Prints the episodes done, the spend and the time left during a run."""

    def __init__(self, terminal: pytest.TerminalReporter, start: RunStart) -> None:
        self._terminal = terminal
        self._replayed = start.finished
        self._planned = len(start.manifest.plan.episodes)
        self._spent_earlier = dict(start.spent)
        self._spent = FREE  # on the episodes run now, with their earlier tries
        self._ran = 0
        self._started = time.monotonic()
        self._last_shown: float | None = None

    def count(self, result: Result) -> None:
        """Take in an episode that has ended, and print a line if one is due."""
        episode = result.id
        if episode in self._replayed:
            return
        self._ran += 1
        self._spent_earlier.pop(episode, None)
        self._spent = Spend.total([self._spent, result.total_spend])
        is_first_paid = self._last_shown is None and not result.is_baseline
        is_due = time.monotonic() - (self._last_shown or self._started) >= _EVERY_S
        if (is_first_paid or is_due) and len(self._replayed) + self._ran < self._planned:
            self._show()

    def _show(self) -> None:
        self._last_shown = time.monotonic()
        done = len(self._replayed) + self._ran
        left_s = (self._last_shown - self._started) / self._ran * (self._planned - done)
        self._terminal.ensure_newline()
        if self._terminal.config.get_terminal_writer().width_of_current_line:
            self._terminal.line("")  # xdist's dots belong to no file, so the line is still open
        spent = show_spend(Spend.total([self._spent, *self._spent_earlier.values()]))
        self._terminal.line(
            f"okn: {done} of {self._planned} episodes, "
            f"{'cost unknown' if spent == 'unknown' else f'{spent} spent'}, "
            f"about {timedelta(seconds=round(left_s))} left"
        )
