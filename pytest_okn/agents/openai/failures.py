"""A request that brought no reply from the model, however the API says so."""

import contextlib
import json
import re
from dataclasses import dataclass
from typing import Self

from pytest_okn.agents import endings
from pytest_okn.agents import refusals
from pytest_okn.agents.fields import field_of
from pytest_okn.util.text import read_json

_BUSY = (429, 503, 529)
_NAMES_RESPONSES = re.compile(r"/responses\b|\bResponses API", re.IGNORECASE)
_NAMES_STREAMING = re.compile(r"\bstream", re.IGNORECASE)
_NAMES_A_LIMIT = re.compile(r"insufficient_quota|rate_limit|tokens per min")
# Reasons to finish which say that the server gave up, so that the reply is not whole.
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource", "network_error")
# Inside a 200, an error may have a name in place of its HTTP status.
_STATUS_BY_NAME = {
    "rate_limit": 429,
    "quota": 429,
    "resource_exhausted": 429,
    "overloaded": 529,
    "server_error": 500,
    "invalid": 400,
    "context": 400,
    "filter": 400,
    "policy": 400,
    "bad_request": 400,
    "badrequest": 400,
}


@dataclass
class ApiFailure(Exception):
    """A failed request to a model's API: what happened, and whether to retry or to bill it."""

    what: str
    status: int | None = None
    billable: bool = True
    retry: bool = True
    retry_after_s: float = 0.0
    is_refusal: bool = False  # what the request held may be the cause
    has_output: bool = False  # the model wrote something, and the API would not pass it on
    remedy: str | None = None  # in place of the usual one for its status

    @property
    def is_busy(self) -> bool:
        return self.status in _BUSY

    @property
    def may_be_refusal(self) -> bool:
        """Whether this seeming server error may really be a rejection of the request's content.

        Local servers and routers may report a prompt that is too long as HTTP 500, for example.
        """
        return self.status in (None, 500, 502) and refusals.names_the_content(self.what)

    @property
    def asks_for_responses(self) -> bool:
        return _NAMES_RESPONSES.search(self.what) is not None

    @property
    def asks_for_streaming(self) -> bool:
        return _NAMES_STREAMING.search(self.what) is not None

    @classmethod
    def of_status(cls, status: int, text: str, retry_after_s: float = 0.0) -> Self:
        """Classify a reply that has an HTTP error status."""
        error: dict[str, object] = {}
        with contextlib.suppress(ValueError):
            error = field_of(read_json(text), "error", dict)
        has_output = "failed_generation" in error or refusals.says_malformed_call(text)
        # Groq gives a request that is over the allowance for a minute the status 413.
        is_limit = status == 429 or _NAMES_A_LIMIT.search(text) is not None
        is_spent = is_limit and refusals.says_over_quota(text, retry_after_s)
        is_refusal = not is_spent and (
            has_output
            or refusals.is_refusal(status)
            or (status == 404 and _NAMES_RESPONSES.search(text) is not None)
            or (status == 500 and refusals.says_too_long(text))
        )
        return cls(
            f"HTTP {status}: {endings.quote(text)}",
            status,
            billable=has_output or endings.may_be_billed(status),
            retry=(status in (408, 409, 429) or status >= 500) and not (is_spent or is_refusal),
            retry_after_s=retry_after_s,
            is_refusal=is_refusal,
            has_output=has_output,
            remedy=endings.OVER_QUOTA if is_spent else None,
        )

    @classmethod
    def inside(cls, body: object) -> Self | None:
        """Return the failure reported in the body of a reply with status 200, if any.

        A router sends the status before it knows how the request will end.
        """
        match body:
            case {"error": error} if error:
                pass
            case {"choices": [{"error": error}, *_]} if error:
                pass
            case {"choices": [{"finish_reason": reason} as choice, *_]} if reason in _BROKEN_OFF:
                error = choice.get("native_finish_reason") or reason
            case {"object": "error"}:
                error = body
            case _:
                return None
        text = json.dumps({"error": error}, ensure_ascii=False)
        is_plain = refusals.says_too_long(text) or refusals.says_malformed_call(text)
        if status := _status_of(error) or (400 if is_plain else None):
            return cls.of_status(status, text)
        return cls(f"the reply ended in an error: {endings.quote(text)}")


def _status_of(error: object) -> int | None:
    if not isinstance(error, dict):
        return None
    codes = [str(error.get(name)).lower() for name in ("code", "status", "status_code", "type")]
    numbers = (int(code) for code in codes if len(code) == 3 and code.isdecimal())
    named = (status for code in codes for name, status in _STATUS_BY_NAME.items() if name in code)
    return next((status for status in (*numbers, *named) if status >= 400), None)
