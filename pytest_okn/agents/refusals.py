"""Whose doing it is when a model's API refuses a request, for every agent.

A stand-in decides: the opening request, with its settings, tools and length but not its question.
If the API takes that and still refuses the real one, the cause is what the model did or read.
"""

import re

from pytest_okn.agents import endings

# These are about the key, the account, the address or the moment, whatever the request holds.
_NOT_ABOUT_THE_REQUEST = (401, 402, 404, 405, 407, 408, 409, 429)
# Common wordings save asking, and give the reason its name. Any other is left to the stand-in.
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|exceeds? (the )?(\w+ )?context (window|size|length|limit)|input token count.* exceeds",
    re.IGNORECASE,
)
_MALFORMED_CALL = re.compile(
    r"(pars(e|ing)|malformed)[ _](the |model's )*(tool|function)[ _]call|tool_use_failed",
    re.IGNORECASE,
)
_CONTENT_NAMED = re.compile(
    r"context(?! deadline| cancel)|\btokens?[ _](limit|count)|too (long|many tokens)"
    r"|(input|prompt|sequence)[ _](length|tokens\b(?!\\?\"))|(tool|function)[ _]call\b|filter"
    r"|safety|moderat|sensitive|prohibited|policy",
    re.IGNORECASE,
)
# How a conversation with tool calls is laid out is our doing and the server's, never the model's.
_HISTORY_UNFIT = re.compile(
    r"\broles?\b(?!\\?\")|tool_call_id|thought[ _]signature|reasoning_content|chat[ _]template"
    r"|tool (messages?|results?|responses?) (is|are) not (supported|allowed)",
    re.IGNORECASE,
)
_NO_QUOTA = re.compile(
    r"insufficient[ _](quota|balance|credit|funds)|exceeded_current_quota|request too large"
    r"|\blimit:? 0(?![\d.]*[1-9])|spend(ing)? (cap|limit)|credits? (are|is) depleted",
    re.IGNORECASE,
)
_LONG_QUOTA = re.compile(r"per[ _-]?(day|month)|daily|monthly|\b[RT]PD\b", re.IGNORECASE)
_LIMIT_AND_REQUEST = re.compile(
    r"Limit:? (\d{1,15})\b.{0,40}?Requested:? ~?(\d{1,15})", re.IGNORECASE
)
_TRIVIAL = "Reply with OK."
HISTORY_UNFIT = (
    "The server does not take a conversation with tool results in it. Check its chat template, "
    "or try the other `api`."
)
TOO_LONG_AT_THE_START = (
    "The first request does not fit the model's context. Offer fewer tools, lower its output "
    "limit, or give it a longer context."
)


def is_refusal(status: int | None) -> bool:
    """Return whether the request's content could be the cause of this HTTP status."""
    return status is not None and 400 <= status < 500 and status not in _NOT_ABOUT_THE_REQUEST


def says_over_quota(message: str, retry_after_s: float = 0.0) -> bool:
    """Return whether a rate limit is one that no wait within an episode can cure.

    That is an empty account, a limit of 0, one request that is larger than the whole allowance,
    or a quota for the day. Some daily quotas refill bit by bit, and then say when to come back.
    """
    sizes = _LIMIT_AND_REQUEST.search(message)
    if _NO_QUOTA.search(message) or (sizes and int(sizes[2]) > int(sizes[1])):
        return True
    refills = retry_after_s or "try again in" in message
    return _LONG_QUOTA.search(message) is not None and not refills


def says_too_long(message: str) -> bool:
    return _TOO_LONG.search(message) is not None


def says_malformed_call(message: str) -> bool:
    return _MALFORMED_CALL.search(message) is not None


def says_history_unfit(message: str) -> bool:
    """Return whether an error is about the layout of the conversation's roles or tool results."""
    return _HISTORY_UNFIT.search(message) is not None


def names_the_content(message: str) -> bool:
    """Return whether an error mentions the request's content: its length, tool calls or safety.

    Only such a server error is worth testing with a harmless prompt, to see whether the content
    caused it. Any other is the API's own trouble.
    """
    return _CONTENT_NAMED.search(message) is not None


def stand_in(prompt: str) -> str:
    """Return a harmless prompt, padded to take at least as many tokens as ``prompt``.

    Sending it in place of ``prompt`` shows whether an API rejected the content or the settings.
    """
    return _TRIVIAL + " ." * ((len(prompt.encode()) - len(_TRIVIAL) + 1) // 2)


def ending(refusal: str) -> str:
    """Return why the episode stopped, given an API refusal that the model caused.

    The text is for ``Log.stopped``.
    """
    if says_too_long(refusal):
        return endings.FULL_CONTEXT
    return f"the API refused what the model had written or read ({refusal})"
