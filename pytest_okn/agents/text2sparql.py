"""``text2sparql:URL``: a service that turns a question into a query."""

import functools
from dataclasses import dataclass

import httpx2

from pytest_okn.agents import endings
from pytest_okn.agents import refusals
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.protocol import Task
from pytest_okn.agents.queries import gateway_of
from pytest_okn.agents.queries import hand_in_result
from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.records.values import check_url
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.http import CONNECT_S
from pytest_okn.util.http import ReplyTooLarge
from pytest_okn.util.http import read_body
from pytest_okn.util.http import retry_after
from pytest_okn.util.http import tls_context
from pytest_okn.util.http import with_retries
from pytest_okn.util.secrets import public_url
from pytest_okn.util.text import read_json

_WAITS_S = (0.5, 2.0)  # before each further try
_RATE_LIMIT_WAITS_S = (0.5, 2.0, 5.0, 15.0)  # the last is repeated while there is time


@dataclass
class _Unavailable(Exception):
    """A request to the service failed in a way that is worth retrying."""

    what: str
    wait_s: float = 0.0
    is_rate_limit: bool = False


@dataclass(frozen=True)
class Text2Sparql:
    """The agent that asks a TEXT2SPARQL service for a query, and hands in that query's result."""

    url: str

    def run(self, task: Task, log: Log) -> None:
        gateway = gateway_of(task, public_url(self.url))
        assert task.question
        if query := self._query_in(self._ask(task.question, task.deadline)):
            hand_in_result(gateway, [query], task.question.prefixes)
        else:
            log.stopped = "the service replied with an empty query"

    def _ask(self, question: QuestionInfo, deadline: Deadline) -> bytes:
        url = httpx2.URL(self.url)
        dataset = url.params.get("dataset") or question.dataset or ""
        url = url.copy_merge_params({"question": question.text, "dataset": dataset})
        seen: list[_Unavailable] = []

        def wait_after(failures: list[_Unavailable], lost_s: float) -> float | None:
            seen.append(last := failures[-1])
            earlier = sum(each.is_rate_limit == last.is_rate_limit for each in failures[:-1])
            waits = _RATE_LIMIT_WAITS_S if last.is_rate_limit else _WAITS_S
            if earlier >= len(waits) and not last.is_rate_limit:
                return None
            wait_s = max(waits[min(earlier, len(waits) - 1)], last.wait_s)
            return wait_s if deadline.excuse(lost_s + wait_s) else None

        try:
            send = functools.partial(deadline.wait_for, lambda: self._get(url, deadline))
            return with_retries(send, _Unavailable, wait_after)
        except (TimeoutError, _Unavailable):
            if not seen:  # or the time went on an outage, and not on the system's slowness
                raise DeadlinePassed from None
        check = "its rate limit" if seen[-1].is_rate_limit else "that it is up"
        raise self._error(f"{seen[-1].what}. Check {check}; then use --okn-resume.")

    def _get(self, url: httpx2.URL, deadline: Deadline) -> bytes:
        timeout = httpx2.Timeout(deadline.remaining + 1, connect=CONNECT_S)
        try:
            with httpx2.stream(
                "GET", url, timeout=timeout, follow_redirects=True, verify=tls_context()
            ) as response:
                body = read_body(response.iter_bytes(), limits.ANSWER_BYTES, deadline)
        except ReplyTooLarge as error:
            raise self._error(f"its {error}.") from None
        except httpx2.HTTPError as error:
            raise _Unavailable(f"no reply: {endings.quote(str(error))}") from None
        if response.is_success:
            return body
        said = f"HTTP {response.status_code}: {endings.quote(body.decode(errors='replace'))}"
        wait_s = retry_after(response.headers.get("retry-after")) or 0.0
        is_rate_limit = response.status_code == 429
        if is_rate_limit and refusals.says_over_quota(said, wait_s):
            raise self._error(f"{said}. {endings.OVER_QUOTA}")
        if is_rate_limit or response.status_code == 408 or response.is_server_error:
            raise _Unavailable(said, wait_s, is_rate_limit)
        raise self._error(
            f"{said}. Check the URL, and that it knows the dataset {url.params['dataset']!r}. "
            "That is the record's `#+ dataset:`, unless the URL ends in ?dataset=NAME."
        )

    def _query_in(self, body: bytes) -> str:
        try:
            query: str = (read_json(body)["query"] or "").strip()
        except (AttributeError, KeyError, TypeError, ValueError):
            said = endings.quote(body.decode(errors="replace"))
            raise self._error(
                f'its reply is not {{"query": ...}}: {said}. Check the URL.'
            ) from None
        return query

    def _error(self, message: str) -> EpisodeError:
        return endings.error(f"{public_url(self.url)}: {message}")


def text2sparql_model(name: str, url: str) -> Model:
    try:
        httpx2.URL(check_url(url))
    except (ValueError, httpx2.InvalidURL) as error:
        raise InputError(f"--okn-model text2sparql:URL: {error}.") from error
    identity = public_url(url)
    return Model(
        name,
        Text2Sparql(url),
        None,
        priced=False,
        identity={"agent": "text2sparql", "url": identity},
    )
