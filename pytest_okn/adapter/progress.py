"""A line now and then with the spend so far and the time left."""

import time
from datetime import timedelta

import pytest

from pytest_okn.core.episode import Spend
from pytest_okn.report.money import format_spend
from pytest_okn.runs.opening import Opening
from pytest_okn.runs.result import Result

_EVERY_S = 10.0


class Progress:
    def __init__(self, terminal: pytest.TerminalReporter, opening: Opening) -> None:
        self._terminal = terminal
        self._replayed = opening.finished
        self._planned = len(opening.manifest.plan.episodes)
        self._spent = dict(opening.spent)
        self._ran = 0
        self._started = self._last_shown = time.monotonic()
        self._has_shown = False

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        payload = dict(report.user_properties).get("okn")
        if report.when != "teardown" or not payload:
            return
        result = Result.model_validate(payload)
        if result.id in self._replayed:
            return
        self._ran += 1
        self._spent[result.id] = result.total_spend
        now = time.monotonic()
        is_first_paid = not self._has_shown and not result.is_baseline
        if is_first_paid or now - self._last_shown >= _EVERY_S:
            self._has_shown, self._last_shown = True, now
            done = len(self._replayed) + self._ran
            left_s = (now - self._started) / self._ran * (self._planned - done)
            spent = format_spend(Spend.total(self._spent.values()))
            self._terminal.write_line(
                f"okn: {done} of {self._planned} episodes, {spent} spent, "
                f"about {timedelta(seconds=round(left_s))} left"
            )
