"""A remote endpoint, through SPARQLWrapper, with the total deadline and retries that it lacks."""

import ast
import http.client
import json
import math
import time
import urllib.error
from typing import Any
from typing import cast
from urllib.parse import unquote
from urllib.parse import urlsplit

import SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import SPARQLWrapperException

from pytest_okn import __version__
from pytest_okn.core import limits
from pytest_okn.core.deadline import Deadline
from pytest_okn.core.retry import retry_after
from pytest_okn.core.secrets import public_url
from pytest_okn.core.table import Table
from pytest_okn.sparql.complaints import MALFORMED
from pytest_okn.sparql.complaints import TOO_HEAVY
from pytest_okn.sparql.readonly import require_table_query
from pytest_okn.sparql.results import excerpt
from pytest_okn.sparql.results import read_results
from pytest_okn.sparql.source import EndpointError
from pytest_okn.sparql.source import QueryError
from pytest_okn.sparql.source import SparqlError

DEFAULT_TIMEOUT_S = 300.0
BACKOFF_S = (0.25, 1.0)  # before the second and the third try
_LONGEST_RETRY_AFTER_S = 60.0
_PARTIAL_RESULT_HEADERS = ("X-SQL-State", "X-SPARQL-MaxRows")  # Virtuoso's


class _Transient(EndpointError):
    """A failure that may pass on another try."""

    wait_s: float | None = None


class Endpoint:
    def __init__(self, url: str, timeout: float | None = None) -> None:
        self._url = urlsplit(url)
        self.name = public_url(url)
        self.timeout = timeout or DEFAULT_TIMEOUT_S

    def open(self) -> None:
        """Each query makes a connection of its own."""

    def close(self) -> None:
        """Each query closes its connection."""

    def select(self, query: str, deadline: Deadline | None = None) -> Table:
        require_table_query(query)
        limit = Deadline.after(self.timeout)
        deadline = min(deadline or limit, limit)
        for backoff_s in BACKOFF_S:
            try:
                return self._try_until(query, deadline)
            except _Transient as error:
                wait_s = backoff_s if error.wait_s is None else error.wait_s
                if wait_s >= min(deadline.remaining, _LONGEST_RETRY_AFTER_S):
                    raise
                time.sleep(wait_s)
        return self._try_until(query, deadline)

    def _try_until(self, query: str, deadline: Deadline) -> Table:
        allowed_s = deadline.remaining
        try:
            return read_results(deadline.wait_for(lambda: self._fetch(query, deadline)))
        except TimeoutError:
            message = f"{self.name} gave no answer within {allowed_s:.3g} s."
            raise QueryError("timeout", message) from None

    def _fetch(self, query: str, deadline: Deadline) -> bytes:
        client = self._client(query, deadline)
        try:
            with client.query().response as response:
                if response.url != client.endpoint:
                    moved = public_url(response.url)
                    raise EndpointError("bad-reply", f"{self.name} redirects. Use {moved}.")
                return _read_whole(response, deadline)
        except SPARQLWrapperException as error:
            # Raised while handling an HTTPError, whose body it has used up.
            original = cast(urllib.error.HTTPError, error.__context__)
            raise self._refusal(original, str(error).partition("Response:\n")[2]) from error
        except urllib.error.HTTPError as error:
            with error:
                raise self._refusal(error, error.read(65536).decode(errors="replace")) from error
        except http.client.HTTPException as error:
            raise _Transient("bad-reply", f"The reply is cut off: {error!r}") from error
        except OSError as error:
            reason = getattr(error, "reason", error)
            raise _Transient("unreachable", f"{self.name} is unreachable: {reason}") from error

    def _client(self, query: str, deadline: Deadline) -> SPARQLWrapper.SPARQLWrapper:
        address = self._url._replace(netloc=self._url.netloc.rpartition("@")[2], fragment="")
        client = SPARQLWrapper.SPARQLWrapper(address.geturl(), agent=f"pytest-okn/{__version__}")
        if self._url.username:
            client.setCredentials(unquote(self._url.username), unquote(self._url.password or ""))
        client.setMethod(SPARQLWrapper.POST)
        client.setReturnFormat(SPARQLWrapper.JSON)
        client.setOnlyConneg(True)
        client.setTimeout(math.ceil(deadline.remaining) + 1)
        # Not setQuery(): its guess at the form can take a comment for an update.
        client.queryString = query.encode(errors="replace").decode()
        client.queryType = SPARQLWrapper.SELECT
        return client

    def _refusal(self, error: urllib.error.HTTPError, body: str) -> SparqlError:
        status, reason = error.code, _reason(body)
        message = f"{self.name} answered HTTP {status}: {excerpt(reason)}"
        if TOO_HEAVY.search(reason):
            return QueryError("too-heavy", message)
        if status in (400, 413, 414, 422) or MALFORMED.search(reason):
            return QueryError("bad-query", message)
        if status != 429 and status < 500:
            return EndpointError("unreachable", message)
        transient = _Transient("rate-limited" if status == 429 else "server-error", message)
        transient.wait_s = retry_after(error.headers.get("Retry-After"))
        return transient


def _read_whole(response: http.client.HTTPResponse, deadline: Deadline) -> bytes:
    if header := next((name for name in _PARTIAL_RESULT_HEADERS if name in response.headers), None):
        raise QueryError("too-heavy", f"The endpoint cut the result short ({header}).")
    body = bytearray()
    while chunk := response.read1(limits.MIB):
        body += chunk
        if deadline.passed:
            raise QueryError("timeout", "The reply did not end in time.")
        if len(body) > limits.ENDPOINT_REPLY_BYTES:
            limit = limits.in_mib(limits.ENDPOINT_REPLY_BYTES)
            raise QueryError("too-large", f"The reply is over {limit}. Ask for less.")
    if response.length:
        raise http.client.IncompleteRead(b"", response.length)
    return bytes(body)


def _reason(body: str) -> str:
    """An error body's message. QLever's JSON also echoes the query, which must not be searched."""
    try:
        if body.startswith(("b'", 'b"')):  # SPARQLWrapper formats the bytes with %s
            body = ast.literal_eval(body).decode(errors="replace")
        reply: Any = json.loads(body)
        return str(reply["exception"])
    except (KeyError, RecursionError, SyntaxError, TypeError, ValueError):
        return body
