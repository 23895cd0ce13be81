"""When to stop starting episodes. The count is a file, so all workers see the same one."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from pytest_okn.util.errors import StopRun
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import digest

# The file is padded to this size and rewritten in place, so it still works on a full disk.
_SIZE = 16384
KEYS = "keys"  # errors in a row are counted for each model, and under this name for answer keys


class _StopState(BaseModel):
    spent_usd: float = 0.0
    streaks: dict[str, list[str]] = {}  # for each model, and for keys: what has failed in a row
    stopped: str | None = None


class StopRules:
    """Stops a run at its limit in dollars, after too many errors in a row, or on request."""

    def __init__(self, folder: Path, max_usd: float | None, max_errors: int) -> None:
        self._path = folder / "stop_rules.json"
        self._max_usd = max_usd
        self._max_errors = max_errors

    def release(self, spent_usd: float) -> None:
        """Let episodes start: clear any error counts and stop, and set the run's cost so far."""
        self._path.write_text(_StopState(spent_usd=spent_usd).model_dump_json().ljust(_SIZE))

    def reason_to_stop(self) -> str | None:
        """Return why no more episodes may start, or None. Once there is a reason, it stays."""
        with self._state() as state:
            if not state.stopped and self._is_spent(state):
                state.stopped = (
                    f"${state.spent_usd:.2f} is spent, and --okn-max-usd is {self._max_usd:g}"
                )
            return state.stopped

    @property
    def stopped(self) -> str | None:
        with self._state() as state:
            return state.stopped

    @property
    def is_spent(self) -> bool:
        with self._state() as state:
            return self._is_spent(state)

    def _is_spent(self, state: _StopState) -> bool:
        return bool(self._max_usd and state.spent_usd >= self._max_usd)

    def stop_for(self, error: Exception | None) -> None:
        """Stop the run if ``error`` is one that no later episode would escape."""
        if isinstance(error, StopRun):
            self.stop(redact(str(error)))

    def stop(self, reason: str) -> None:
        with self._state() as state:
            state.stopped = state.stopped or reason[:500]

    def count(self, lane: str, attempt: Path, trouble: str | None, usd: float | None = 0) -> None:
        """Add ``usd`` to the run's cost, and stop the run after too many errors in a row.

        Errors are counted for each ``lane``: a model's name, or ``KEYS`` for answer keys' queries.
        ``trouble`` is what went wrong, and None ends the streak. ``attempt`` is the episode's file,
        or the question's, and each counts once.
        """
        with self._state() as state:
            state.spent_usd += usd or 0
            streak = state.streaks.pop(lane, [])
            if lane != KEYS:  # an episode has run, so its answer key worked
                state.streaks.pop(KEYS, None)
            if trouble:
                state.streaks[lane] = streak = list({*streak, digest(attempt)})
                if len(streak) >= self._max_errors and not state.stopped:
                    last = trouble.strip().partition("\n")[0][:300]
                    state.stopped = f"{len(streak)} errors in a row for {lane}; the last: {last}"

    @contextlib.contextmanager
    def _state(self) -> Iterator[_StopState]:
        with self._path.open("r+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            stored = file.read()
            before = stored[: stored.rfind(b"}") + 1]  # far quicker than stripping the padding
            state = _StopState.model_validate_json(before)
            yield state
            if (after := state.model_dump_json().encode()) != before:
                file.seek(0)
                file.write(after.ljust(len(stored)))
