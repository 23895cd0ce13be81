"""Requests to an OpenAI-compatible endpoint: retried, metered, and ended by the deadline."""

import contextlib
import json
import random
import time
from typing import Self
from urllib.parse import parse_qsl
from urllib.parse import urlsplit

import httpx2
import openai

from pytest_okn.agents import endings
from pytest_okn.agents.openai.failures import ApiFailure
from pytest_okn.agents.openai.replies import Api
from pytest_okn.agents.openai.replies import Json
from pytest_okn.agents.openai.replies import ModelReply
from pytest_okn.agents.openai.replies import Stream
from pytest_okn.agents.pace import Pace
from pytest_okn.agents.prices import Meter
from pytest_okn.agents.usage import Usage
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.http import CONNECT_S
from pytest_okn.util.http import ReplyTooLarge
from pytest_okn.util.http import read_body
from pytest_okn.util.http import require_room
from pytest_okn.util.http import retry_after
from pytest_okn.util.http import tls_context
from pytest_okn.util.http import with_retries
from pytest_okn.util.secrets import public_url
from pytest_okn.util.text import read_json
from pytest_okn.util.text import well_formed

_RETRIES = 4  # for failures other than a busy API, which is retried while there is time
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 30.0
_STREAM_OVERHEAD = 8  # a stream wraps each token in an event of its own


class ApiConnection:
    """One episode's client of a model's API, which retries requests and meters their cost."""

    def __init__(
        self,
        base_url: str,
        api_key: str | None,
        deadline: Deadline,
        meter: Meter,
        pace: Pace | None,
    ) -> None:
        parts = urlsplit(base_url)
        self.unfinished: ModelReply | None = None  # what had been streamed when the deadline passed
        self._url = public_url(base_url)
        self._deadline = deadline
        self._episode_s = deadline.remaining
        self._meter = meter
        self._pace = pace
        self._has_replied = False
        self._silent_since = 0.0
        self._headers = {} if api_key else {"Authorization": openai.Omit()}
        self._client = openai.OpenAI(
            base_url=parts._replace(query="").geturl(),
            default_query=dict(parse_qsl(parts.query)),
            api_key=api_key or "unused",  # given none, the client would take OPENAI_API_KEY
            max_retries=0,  # its own retries know nothing of the deadline or the bill
            http_client=openai.DefaultHttpxClient(verify=tls_context()),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._client.close()

    def ask(self, api: Api, request: Json) -> tuple[ModelReply, Usage]:
        """Send a request to the model, retrying failures, and return the reply and its usage.

        If the API rejects what the request holds, raise ``ApiFailure`` without retrying. The caller
        decides whether the model is to blame.
        """
        seen: list[ApiFailure] = []

        def wait_after(failures: list[ApiFailure], lost_s: float) -> float | None:
            seen.append(failures[-1])
            return None if failures[-1].is_refusal else self._backoff(failures, lost_s)

        self._silent_since = time.monotonic()
        try:
            return with_retries(lambda: self._ask_once(api, request), ApiFailure, wait_after)
        except TimeoutError:
            silent_s = time.monotonic() - self._silent_since
        if seen and not self.unfinished:  # a stream that had begun shows that the API recovered
            raise endings.still_failing(seen[-1].what)
        raise endings.out_of_time(silent_s, self._episode_s, self._has_replied)

    def error(self, failure: ApiFailure, remedy: str | None = None) -> EpisodeError:
        remedy = remedy or failure.remedy or endings.remedy(failure.status)
        return endings.error(f"{self._url}: {failure.what}. {remedy}")

    def _ask_once(self, api: Api, request: Json) -> tuple[ModelReply, Usage]:
        if self._deadline.passed:
            raise TimeoutError
        if self._pace:
            self._pace.wait(self._deadline)
        stream = api.stream()
        self._meter.open()
        self._silent_since = time.monotonic()
        try:
            body = self._deadline.wait_for(lambda: self._post(api.path, request, stream))
        except TimeoutError:
            self.unfinished = _words_so_far(api, stream.body())
            raise
        except ApiFailure as failure:
            self._meter.settle(Usage(), may_be_billed=failure.billable)
            raise
        usage, inside = Usage.of(body), ApiFailure.inside(body)
        is_free = inside and not inside.billable and not _words_so_far(api, body)
        self._meter.settle(usage, may_be_billed=not is_free)
        if inside:
            raise inside
        try:
            reply = api.read(body)
        except ValueError:
            said = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
            raise ApiFailure(f"the reply is not {api.reply_name}: {endings.quote(said)}") from None
        self._has_replied = True
        return reply, usage

    def _backoff(self, failures: list[ApiFailure], lost_s: float) -> float:
        """Return how long to wait. Neither that nor the failed try counts against the deadline."""
        last = failures[-1]
        if not last.retry or sum(not each.is_busy for each in failures) > _RETRIES:
            raise last if last.may_be_refusal else self.error(last)
        backoff = min(_FIRST_WAIT_S * 2 ** min(len(failures) - 1, 10), _LONGEST_WAIT_S)
        wait = max(last.retry_after_s, backoff * random.uniform(0.75, 1))
        if not self._deadline.excuse(lost_s + wait):
            raise endings.waited_too_long(last.what, wait)
        return wait

    def _post(self, path: str, request: Json, stream: Stream) -> object:
        """Send the request. Return the reply's JSON, or its text if it is not JSON."""
        timeout = openai.Timeout(self._deadline.remaining + 1, connect=CONNECT_S)
        try:
            response = self._client.post(
                path,
                body=request,
                cast_to=httpx2.Response,
                stream=True,
                options={"headers": self._headers, "timeout": timeout},
            )
            with contextlib.closing(response):
                if response.headers.get("content-type", "").startswith("text/event-stream"):
                    return self._read_events(response, stream)
                return self._read_body(response)
        except openai.APIStatusError as error:
            wait_s = retry_after(error.response.headers.get("retry-after")) or 0.0
            raise ApiFailure.of_status(error.status_code, error.response.text, wait_s) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            unsent = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise ApiFailure(
                f"no reply: {endings.quote(str(cause))}", billable=not unsent
            ) from None
        except ReplyTooLarge as error:
            raise ApiFailure(f"the {error}", retry=False) from None
        except httpx2.HTTPError as error:
            raise ApiFailure(f"the reply broke off: {endings.quote(str(error))}") from None

    def _read_body(self, response: httpx2.Response) -> object:
        body = read_body(response.iter_bytes(), limits.ANSWER_BYTES, self._deadline)
        try:
            return read_json(body)
        except ValueError:
            return body.decode(errors="replace")

    def _read_events(self, response: httpx2.Response, stream: Stream) -> Json:
        """Read a streamed reply into one body. Keep-alive comments count as no sign of life."""
        size = 0
        for event in httpx2.EventSource(response, limits.ANSWER_BYTES):
            size += len(event.data)
            require_room(size, _STREAM_OVERHEAD * limits.ANSWER_BYTES, self._deadline)
            if event.data.strip() == "[DONE]":
                break
            if not event.data.strip():
                continue
            try:
                stream.add(json.loads(event.data))
            except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
                raise ApiFailure(f"the stream is malformed: {endings.quote(event.data)}") from None
            self._has_replied, self._silent_since = True, time.monotonic()
        body = well_formed(stream.body())  # only now: two events may share one emoji
        if not (stream.is_whole or ApiFailure.inside(body)):
            raise ApiFailure("the reply broke off: its stream gave no reason to finish")
        return body


def _words_so_far(api: Api, body: object) -> ModelReply | None:
    with contextlib.suppress(ValueError):
        reply = api.read(body)
        if reply.text or reply.thinking or reply.calls:
            return reply
    return None
