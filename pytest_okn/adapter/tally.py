"""What happens in a session beside the episodes' verdicts, which a gate must not paper over."""

from collections.abc import Iterator

import pytest

from pytest_okn.core.text import counted


class Tally:
    def __init__(self) -> None:
        self.failures = 0
        self._episode_failures = 0
        self._finished = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.failures += report.failed
        self._episode_failures += report.failed and "okn" in dict(report.user_properties)
        self._finished += report.when == "teardown"

    def objections(self, session: pytest.Session) -> Iterator[str]:
        # The session's count also has collection errors, and what plugins add, such as coverage.
        if others := max(session.testsfailed, self.failures) - self._episode_failures:
            yield f"broken records or ordinary tests failed: {others}"
        if (unrun := session.testscollected - self._finished) > 0:
            yield f"the session ended with {counted(unrun, 'item')} not run"
