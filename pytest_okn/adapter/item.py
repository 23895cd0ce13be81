"""One episode as a pytest item, and its verdict as a pytest outcome."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any

import pytest
import pytest_timeout

from pytest_okn.adapter.collect import RecordItem
from pytest_okn.agents.baseline import PREFIX
from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.core.episode import EpisodeId
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.harness import NotRun
from pytest_okn.runs.question import Question
from pytest_okn.runs.rescore import Rescorer
from pytest_okn.runs.result import DECLARED
from pytest_okn.runs.result import Result
from pytest_okn.runs.runner import GRACE_S
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.text import one_line
from pytest_okn.util.text import printable


class EpisodeMissed(Exception):
    """The agent did not get it right. Only this is ever excused by an xfail."""


class EpisodeItem(RecordItem):
    """One episode as a test. It runs in ``setup()``, so the run's own trouble shows as an error."""

    def __init__(
        self,
        *,
        harness: Harness | Rescorer | None,
        question: Question[Any],
        episode_id: EpisodeId,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.question = question
        self.episode_id = episode_id
        self._harness = harness
        self._result: Result | None = None
        record, model = question.record, episode_id.model
        facets = episode_id.model_dump() | {"tier": record.tier, "arm": record.arm}
        self.add_marker(pytest.mark.okn(**facets, kind=record.kind))
        self.add_marker(_NO_WHOLE_ITEM_TIMEOUT)
        name = model.removeprefix(PREFIX)
        self.is_planned = not names_a_baseline(model) or question.baseline(name) is not None
        if not self.is_planned:
            self.add_marker(pytest.mark.skip(reason=f"{record.name} has no control {name}"))

    def setup(self) -> None:
        if self.config.option.setuponly:
            return
        assert self._harness, "only a dry run has none"
        assert self.parent
        self.parent.addfinalizer(self.question.release)  # when the record's file is done
        try:
            result = self._harness.result(self.question, self.episode_id, self._alarm)
        except NotRun as reason:
            pytest.skip(str(reason))
        self.user_properties.append(("okn", result.as_stored()))
        if result.verdict == "error":
            pytest.fail(printable(f"error: {result.message}"), pytrace=False)
        self._result = result

    def runtest(self) -> None:
        result, self._result = self._result, None
        assert result
        mode = self.question.context.options.upstream
        met = [fault for fault in result.upstream if fault.kind != DECLARED]
        notes = (note for note in result.notes if note not in result.message)
        message = "\n".join([result.message or result.verdict, *notes])
        message += "".join(f"\nupstream fault in {one_line(str(fault))}" for fault in met[:3])
        if met and mode == "fail":
            raise EpisodeMissed(message)
        if result.upstream and result.verdict in ("correct", "upstream"):
            fault = one_line(str(result.upstream[0]))
            is_declared = len(met) < len(result.upstream)
            reason = f"correct despite an upstream fault: {fault}"
            if result.verdict == "upstream":
                reason = f"upstream fault: {fault}"
            if result.verdict == "upstream" or is_declared or mode == "xfail-strict":
                self.add_marker(pytest.mark.xfail(strict=True, raises=EpisodeMissed, reason=reason))
        if result.verdict != "correct":
            raise EpisodeMissed(message)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, EpisodeMissed):
            return printable(str(excinfo.value))
        return super().repr_failure(excinfo, style)

    @contextlib.contextmanager
    def _alarm(self, deadline: Deadline) -> Iterator[None]:
        """Apply pytest-timeout to the block: the agent alone, without keys, saving or grading."""
        if threading.current_thread() is not threading.main_thread():
            yield  # here it could only end the whole process
            return
        seconds = deadline.remaining + GRACE_S
        settings = pytest_timeout.Settings(
            timeout=seconds, method="signal", func_only=True, disable_debugger_detection=True
        )
        try:
            self.ihook.pytest_timeout_set_timer(item=self, settings=settings)
            try:
                _make_alarm_follow(deadline)
                yield
            finally:
                self.ihook.pytest_timeout_cancel_timer(item=self)
        except pytest.fail.Exception as failure:
            if "Timeout" in str(failure):
                raise DeadlinePassed from None
            raise RuntimeError(f"the agent called pytest.fail: {failure}") from failure


def _make_alarm_follow(deadline: Deadline) -> None:
    """Set pytest-timeout's alarm again if it rings for a deadline that has been postponed."""
    interrupt = signal.getsignal(signal.SIGALRM)
    if not callable(interrupt):  # another plugin has taken over the timer
        return

    def ring(number: int, frame: FrameType | None) -> None:
        if (seconds := deadline.at + GRACE_S - time.monotonic()) > 0:
            signal.setitimer(signal.ITIMER_REAL, seconds)
        else:
            interrupt(number, frame)

    signal.signal(signal.SIGALRM, ring)


_NO_WHOLE_ITEM_TIMEOUT = pytest.mark.timeout(0)
