"""Requests to an OpenAI-compatible endpoint: retried, metered, and ended by the deadline."""

import random
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from typing import Self
from urllib.parse import parse_qsl
from urllib.parse import urlsplit

import openai
import openai.resources.chat  # else imported on first use, in the first episode's time

from pytest_okn.agents import endings
from pytest_okn.agents.openai_replies import Completion
from pytest_okn.agents.openai_replies import Meter
from pytest_okn.core import limits
from pytest_okn.core.deadline import Deadline
from pytest_okn.core.errors import DeadlinePassed
from pytest_okn.core.retry import retry_after
from pytest_okn.core.secrets import public_url
from pytest_okn.core.text import read_json

_RETRIES = 4  # for failures other than a busy API, which is retried until the deadline
_BUSY = (429, 503, 529)
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 30.0
_CONNECT_S = 15.0
_CONTEXT_FULL = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|exceeds? (the )?(\w+ )?context (window|size|length|limit)|input token count.* exceeds",
    re.IGNORECASE,
)


class ContextFull(Exception):
    """The conversation no longer fits the model."""


@dataclass
class _Failure(Exception):
    what: str
    status: int | None = None
    billable: bool = True
    retry: bool = True
    retry_after_s: float = 0.0


class Chat:
    """One episode's connection."""

    def __init__(
        self, base_url: str, api_key: str | None, deadline: Deadline, meter: Meter
    ) -> None:
        parts = urlsplit(base_url)
        self._url = public_url(base_url)
        self._deadline = deadline
        self._meter = meter
        self._headers = {} if api_key else {"Authorization": openai.Omit()}
        self._client = openai.OpenAI(
            base_url=parts._replace(query="").geturl(),
            default_query=dict(parse_qsl(parts.query)),
            api_key=api_key or "unused",  # given none, the client would take OPENAI_API_KEY
            max_retries=0,  # its own retries know nothing of the deadline or the bill
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._client.close()

    def complete(self, model: str, messages: list[Any], options: Mapping[str, Any]) -> Completion:
        failures: list[_Failure] = []
        while not self._deadline.passed:
            self._meter.uncounted += 1
            try:
                completion = _parse(
                    self._deadline.wait_for(lambda: self._post(model, messages, options))
                )
            except TimeoutError:
                break
            except ContextFull:
                self._meter.uncounted -= 1
                raise
            except _Failure as failure:
                self._meter.uncounted -= not failure.billable
                failures.append(failure)
                self._wait_to_retry(failures)
            else:
                if completion.usage:
                    self._meter.count(completion.usage)
                    self._meter.uncounted -= 1
                return completion
        raise endings.still_failing(failures[-1].what) if failures else DeadlinePassed()

    def _wait_to_retry(self, failures: list[_Failure]) -> None:
        last = failures[-1]
        if not last.retry or sum(each.status not in _BUSY for each in failures) > _RETRIES:
            raise endings.error(f"{self._url}: {last.what}. {endings.remedy(last.status)}")
        backoff = min(_FIRST_WAIT_S * 2 ** min(len(failures) - 1, 10), _LONGEST_WAIT_S)
        wait = max(last.retry_after_s, backoff * random.uniform(0.75, 1))
        if wait >= self._deadline.remaining:
            raise endings.still_failing(f"{last.what}; the next try was due in {wait:.1f} s")
        time.sleep(wait)

    def _post(self, model: str, messages: list[Any], options: Mapping[str, Any]) -> bytes:
        body = bytearray()
        try:
            with self._client.chat.completions.with_streaming_response.create(
                model=model,
                messages=[],
                # As extra_body, a long history skips the client's slow type conversion.
                extra_body={**options, "messages": messages},
                extra_headers=self._headers,
                timeout=openai.Timeout(self._deadline.remaining + 1, connect=_CONNECT_S),
            ) as response:
                try:
                    for chunk in response.iter_bytes():
                        body += chunk
                        if len(body) > limits.ANSWER_BYTES or self._deadline.passed:
                            break
                except Exception as error:  # the HTTP library's own, which openai does not wrap
                    raise _Failure(f"the reply broke off: {error}") from error
        except openai.APIStatusError as error:
            raise _refusal(error.status_code, error.response.text, error.response.headers) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            unsent = type(cause).__name__ in ("ConnectError", "ConnectTimeout")
            raise _Failure(f"no reply: {endings.quote(str(cause))}", billable=not unsent) from None
        if len(body) > limits.ANSWER_BYTES:
            raise _Failure(f"the reply is over {limits.in_mib(limits.ANSWER_BYTES)}", retry=False)
        if self._deadline.passed:
            raise TimeoutError
        return bytes(body)


def _parse(body: bytes) -> Completion:
    try:
        return Completion.model_validate(read_json(body))
    except ValueError:
        said = endings.quote(body.decode(errors="replace"))
        raise _Failure(f"the reply is not a chat completion: {said}") from None


def _refusal(status: int, text: str, headers: Mapping[str, str]) -> Exception:
    if status in (400, 413, 422) and _CONTEXT_FULL.search(text):
        return ContextFull()
    return _Failure(
        f"HTTP {status}: {endings.quote(text)}",
        status,
        billable=endings.may_be_billed(status),
        retry=(status in (408, 409, 429) or status >= 500) and "insufficient_quota" not in text,
        retry_after_s=retry_after(headers.get("retry-after")) or 0.0,
    )
