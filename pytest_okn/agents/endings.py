"""How an episode can end short, in the same words for every agent."""

from pytest_okn.core import format_1
from pytest_okn.util import limits
from pytest_okn.util.errors import ApiSilent
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.secrets import redact

# The model's own doing, for ``Log.stopped``.
TURN_LIMIT = f"the model used all of its {limits.TURNS} turns"
FULL_CONTEXT = "the model's context window is full"
CUT_OFF = format_1.CUT_OFF
REFUSAL = "the model refused"
MALFORMED_CALL = "the model wrote a tool call that its API could not read"

BUDGET_SPENT = "the episode's dollar budget is spent"
OVER_QUOTA = (
    "Waiting will not cure this. Raise the account's limit or credit, or let a daily quota "
    "renew; then use --okn-resume."
)
_QUOTE_CHARS = 500
_REMEDIES = {
    400: "Check the model's id, effort and parameters.",
    401: "Check the API key.",
    402: "Check the account's credit.",
    403: "Check that the API key may use this model.",
    404: "Check the model's id and the base URL.",
    429: "Check the account's limits, or run fewer episodes at once; then use --okn-resume.",
}


def remedy(status: int | None) -> str:
    """Return advice for an HTTP status from a model's API, or for no reply at all (None)."""
    return _REMEDIES.get(status or 0, "Check that the API is up; then use --okn-resume.")


def may_be_billed(status: int | None) -> bool:
    """Return whether a request that failed with ``status`` may still have been charged for.

    A refusal is free, but a lost reply, or a proxy that gave up waiting, may not be.
    """
    return status in (None, 502, 504, 524)


def quote(text: str) -> str:
    """Return another program's message as one short line without secrets, to quote in ours."""
    return " ".join(redact(text).split())[:_QUOTE_CHARS].rstrip(".")


def error(message: str) -> EpisodeError:
    """Return an ``EpisodeError`` whose message has its secrets hidden."""
    return EpisodeError(redact(message))


def out_of_time(silent_s: float, episode_s: float, has_replied: bool) -> DeadlinePassed:
    """Return the exception for a passed deadline: ``ApiSilent`` if the API used up the time.

    ``silent_s`` is how long the open request has shown no sign of life.
    """
    if silent_s and not has_replied:
        return ApiSilent("the model's API never sent a reply")
    if silent_s > episode_s / 2:
        return ApiSilent(f"the model's API sent nothing for the last {silent_s:.0f} s")
    return DeadlinePassed()


def waited_too_long(failure: str, wait_s: float) -> EpisodeError:
    """Return the error for a retry that would exceed the episode's allowance for waits."""
    return error(
        f"The model's API was still failing ({failure}), and another {wait_s:.1f} s is more than "
        "an episode may wait. Check its status and the account's limits, or give the model a "
        "`requests_per_minute`; then use --okn-resume."
    )


def still_failing(failure: str) -> EpisodeError:
    """Return the error for a deadline that passed while the API was failing with ``failure``.

    Such an episode counts as an outage, and not as the model running out of time.
    """
    return error(
        f"The model's API was still failing when time ran out ({failure}). "
        "Check its status and the account's limits; then use --okn-resume."
    )
