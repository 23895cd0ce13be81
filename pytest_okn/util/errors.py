"""What can go wrong, sorted by who has to act."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A file or option is wrong. The message names it, and the remedy."""


class EpisodeError(Exception):
    """The run's own trouble (model API, login, server start, key query): never a grade."""


class ServerDidNotStart(EpisodeError):
    """An MCP server did not get ready. The message is the reason, and the end of its stderr."""

    def __init__(self, reason: str, stderr: str) -> None:
        super().__init__(f"{reason} Its stderr ends:\n{stderr}" if stderr else reason)
        self.reason = reason


class StopRun(EpisodeError):
    """Trouble that every later episode would meet too, such as a data file that has changed."""


class DeadlinePassed(Exception):
    """The episode ran out of time."""


class ApiSilent(DeadlinePassed):
    """The time went on waiting for a model's API that sent nothing."""


class OverBudget(Exception):
    """The episode ran out of money."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the likeliest spelling of ``word``, or lists the choices."""
    choices = sorted(known)
    by_case = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), by_case, n=1):
        return f"Did you mean {by_case[close[0]]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none."
