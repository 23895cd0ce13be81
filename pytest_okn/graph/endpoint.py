"""A remote endpoint, through SPARQLWrapper, with the total deadline and retries that it lacks."""

import contextlib
import http.client
import json
import math
import time
import urllib.error
import urllib.request
from contextvars import ContextVar
from typing import Any
from urllib.parse import parse_qsl
from urllib.parse import unquote
from urllib.parse import urljoin
from urllib.parse import urlsplit

import SPARQLWrapper.Wrapper

from pytest_okn import __version__
from pytest_okn.core.table import Table
from pytest_okn.core.tools import Fault
from pytest_okn.graph import evidence
from pytest_okn.graph.dataset import has_from
from pytest_okn.graph.dataset import named_graphs
from pytest_okn.graph.dataset import over_graphs
from pytest_okn.graph.dataset import shows_default_graph
from pytest_okn.graph.readonly import require_table_query
from pytest_okn.graph.results import excerpt
from pytest_okn.graph.results import read_results
from pytest_okn.graph.source import MALFORMED
from pytest_okn.graph.source import TOO_HEAVY
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import Remote
from pytest_okn.graph.source import SparqlError
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.http import ReplyTooLarge
from pytest_okn.util.http import read_body
from pytest_okn.util.http import retry_after
from pytest_okn.util.http import with_retries
from pytest_okn.util.secrets import public_url

DEFAULT_TIMEOUT_S = 300.0
BACKOFF_S = (0.25, 1.0)  # before the second and the third try
_LONGEST_RETRY_AFTER_S = 60.0
_PROMPT_S = 5.0  # a failure that took longer is no blip, and is not worth the agent's time again
_PARTIAL_RESULT_HEADERS = ("X-SQL-State", "X-SPARQL-MaxRows")  # Virtuoso's
# Given equal ranks, Comunica picks application/json, which it writes as a bare list.
_ACCEPT = "application/sparql-results+json, application/json;q=0.5"
_METHOD_REFUSALS = (403, 404, 405, 415, 501)  # how servers and proxies turn down a POST


class _Transient(EndpointError):
    """A failure that may pass on another try."""

    wait_s: float | None = None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would drop the query, and take the login along to the new address."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        return None


class _Digest(urllib.request.HTTPDigestAuthHandler):
    retried: int

    def http_error_401(self, *args: Any) -> http.client.HTTPResponse | None:
        """Answer a Digest challenge once. urllib tries five times, and raises on other schemes."""
        challenge = args[-1].get("WWW-Authenticate", "")
        if self.retried or not challenge.lower().startswith("digest"):
            return None
        return super().http_error_401(*args)


_opener: ContextVar[urllib.request.OpenerDirector] = ContextVar("opener")


def _urlopen(request: urllib.request.Request, **options: Any) -> Any:
    """Open an ``Endpoint``'s request with its own opener, and any other request as usual.

    SPARQLWrapper takes no opener but through the name ``urlopener``, and its default one would
    follow a redirect with our login. An HTTP error is returned, since SPARQLWrapper would drop its
    headers and read its body without a limit.
    """
    if (opener := _opener.get(None)) is None:
        return _usual_urlopen(request, **options)
    try:
        return opener.open(request, **options)
    except urllib.error.HTTPError as error:
        return error


_usual_urlopen = SPARQLWrapper.Wrapper.urlopener  # type: ignore[attr-defined]
SPARQLWrapper.Wrapper.urlopener = _urlopen  # type: ignore[attr-defined, assignment]


class Endpoint(Remote):
    """A SPARQL endpoint. If its default graph is empty, queries read all its named graphs."""

    def __init__(self, url: str, timeout: float | None = None, token: str | None = None) -> None:
        self._url = urlsplit(url)
        self._address = self._url._replace(
            netloc=self._url.netloc.rpartition("@")[2], fragment=""
        ).geturl()
        self._token = token and token.removeprefix("Bearer ")
        self._login = unquote(self._url.username or ""), unquote(self._url.password or "")
        self._wants_digest = False
        self._plain_opener = urllib.request.build_opener(_NoRedirects)
        self._method: str | None = None  # POST or GET, once one has worked
        self._graphs: list[str] | None = None  # that stand in for the default graph, once known
        self.name = public_url(url)
        self.timeout = timeout or DEFAULT_TIMEOUT_S

    def open(self) -> None:
        """Do nothing, since each query makes a connection of its own."""

    def close(self) -> None:
        """Do nothing, since each query closes its connection."""

    def select(self, query: str, deadline: Deadline | None = None) -> Table:
        try:
            return self.attempt(query, deadline or Deadline.after(self.timeout))
        except SparqlError as error:
            if error.fault.kind not in evidence.DOUBTFUL_KINDS or (deadline and deadline.passed):
                raise
            return self._look_into(error, query, deadline)

    def attempt(self, query: str, deadline: Deadline) -> Table:
        """Run a query, retrying transient failures.

        Unlike ``select``, send no test queries to learn whether a failure is the query's fault.
        """
        require_table_query(query)
        deadline = min(deadline, Deadline.after(self.timeout))
        failed_at: list[float] = []

        def wait_after(failures: list[_Transient], lost_s: float) -> float | None:
            if len(failures) > len(BACKOFF_S) or (len(failures) == 1 and lost_s > _PROMPT_S):
                return None
            failed_at.append(time.monotonic())
            asked_s = failures[-1].wait_s
            wait_s = BACKOFF_S[len(failures) - 1] if asked_s is None else asked_s
            return wait_s if wait_s < min(deadline.remaining, _LONGEST_RETRY_AFTER_S) else None

        try:
            return with_retries(lambda: self._try_until(query, deadline), _Transient, wait_after)
        except SparqlError as error:
            error.retried_s = time.monotonic() - failed_at[0] if failed_at else 0.0
            raise

    def _look_into(self, error: SparqlError, query: str, deadline: Deadline | None) -> Table:
        """Send a trivial query, then repeat the failed one, and return its table if it works.

        Otherwise raise an error that blames the query or the endpoint, as those trials show.
        """
        tables: dict[str, Table] = {}

        def send(text: str, seconds: float) -> Fault | None:
            limit = Deadline.after(min(seconds, self.timeout))
            try:
                tables[text] = self._try_until(text, min(deadline or limit, limit))
            except SparqlError as failure:
                return failure.fault
            return None

        if isinstance(error, _Transient) and error.wait_s:  # it has asked to be left alone
            raise error
        found = evidence.gather(
            error.fault,
            trivial=lambda: send(evidence.TRIVIAL_QUERY, evidence.TRIVIAL_S),
            repeat=None if error.fault.kind == "timeout" else lambda: send(query, self.timeout),
        )
        if query in tables:
            return tables[query]
        if deadline and deadline.passed:  # which may be all that the evidence shows
            raise error
        fault = evidence.weigh(error.fault, found)
        blamed = QueryError if fault.party == "agent" else EndpointError
        raise blamed(fault.kind, fault.message) from error

    def _try_until(self, query: str, deadline: Deadline) -> Table:
        """Run ``query`` with no retries, over all the named graphs if the default graph is empty.

        The default graph is examined after the first query that works, so that an endpoint which is
        down is not waited for twice. If it is empty, that query is sent again.
        """
        if self._graphs is None and not has_from(query):
            table = self._ask(query, deadline)
            self._graphs = [] if shows_default_graph(query, table) else self._find_graphs(deadline)
            if not self._graphs:
                return table
        return self._ask(over_graphs(query, self._graphs or []), deadline)

    def _find_graphs(self, deadline: Deadline) -> list[str] | None:
        """Return the named graphs if the default graph is empty, and else an empty list.

        Return None if there is no data at all: the server may still be loading it.
        """
        try:
            if self._ask(evidence.TRIVIAL_QUERY, deadline).rows:
                return []
        except QueryError as error:
            if error.fault.kind == "timeout":
                raise
            return []  # the graph is too heavy to be empty, or the engine takes no such query
        return named_graphs(lambda query: self._ask(query, deadline)) or None

    def _ask(self, query: str, deadline: Deadline) -> Table:
        allowed_s = deadline.remaining
        try:
            body = deadline.wait_for(lambda: self._fetch(query, deadline))
        except TimeoutError:
            message = f"{self.name} gave no answer within {allowed_s:.3g} s."
            raise QueryError("timeout", message) from None
        return read_results(body)

    def _fetch(self, query: str, deadline: Deadline) -> bytes:
        try:
            with self._send(query, deadline) as response:
                return _read_whole(response, deadline)
        except urllib.error.HTTPError as error:
            with error:
                raise self._refusal(error, error.read(65536).decode(errors="replace")) from error
        except http.client.HTTPException as error:
            raise _Transient("bad-reply", f"The reply is cut off: {error!r}") from error
        except OSError as error:
            reason = getattr(error, "reason", error)
            raise _Transient("unreachable", f"{self.name} is unreachable: {reason}") from error

    def _send(self, query: str, deadline: Deadline) -> http.client.HTTPResponse:
        """Send by POST, which has room for any query, or by GET if only that is taken."""
        method = self._method or SPARQLWrapper.POST
        try:
            response = self._log_in(method, query, deadline)
        except urllib.error.HTTPError as refusal:
            if self._method or refusal.code not in _METHOD_REFUSALS:
                raise
            method = SPARQLWrapper.GET
            with contextlib.ExitStack() as unread:
                unread.enter_context(refusal)
                try:
                    response = self._log_in(method, query, deadline)
                except urllib.error.HTTPError as error:
                    if error.code not in _METHOD_REFUSALS:
                        raise
                    error.close()
                    unread.pop_all()  # the method was not the trouble
                    raise refusal from None
        self._method = method
        return response

    def _log_in(self, method: str, query: str, deadline: Deadline) -> http.client.HTTPResponse:
        """Send a login as Basic, and as Digest from the first time that only that is taken."""
        if self._url.username and not self._wants_digest:
            try:
                return self._request(method, query, deadline, is_basic=True)
            except urllib.error.HTTPError as error:
                if error.code != 401:  # Virtuoso names no scheme when it is sent the wrong one
                    raise
                error.close()
        response = self._request(method, query, deadline, is_basic=False)
        self._wants_digest = True
        return response

    def _request(
        self, method: str, query: str, deadline: Deadline, *, is_basic: bool
    ) -> http.client.HTTPResponse:
        client = SPARQLWrapper.SPARQLWrapper(self._address, agent=f"pytest-okn/{__version__}")
        if method == SPARQLWrapper.GET:  # SPARQLWrapper would add a second "?"
            client.endpoint = self._address.partition("?")[0]
            for name, value in parse_qsl(self._url.query, keep_blank_values=True):
                client.addParameter(name, value)
        opener = self._plain_opener
        if self._token:
            client.addCustomHttpHeader("Authorization", f"Bearer {self._token}")
        elif is_basic:
            client.setCredentials(*self._login)
        elif self._url.username:
            # Not setHTTPAuth(DIGEST): it replaces the whole process's opener.
            logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
            logins.add_password(None, self._address, *self._login)
            opener = urllib.request.build_opener(_NoRedirects, _Digest(logins))
        client.setMethod(method)
        client.addCustomHttpHeader("Accept", _ACCEPT)
        client.setTimeout(math.ceil(deadline.remaining) + 1)
        client.setOnlyConneg(True)
        # Not setQuery(): its guess at the form can take a comment for an update.
        client.queryString = query
        client.queryType = SPARQLWrapper.SELECT
        ours = _opener.set(opener)
        try:
            response = client.query().response
        finally:
            _opener.reset(ours)
        if isinstance(response, urllib.error.HTTPError):
            raise response
        return response

    def _refusal(self, error: urllib.error.HTTPError, body: str) -> SparqlError:
        status, reason = error.code, _reason(body)
        message = f"{self.name} answered HTTP {status}: {excerpt(reason) or error.reason}"
        if 300 <= status < 400 and (location := error.headers.get("Location")):
            moved = public_url(urljoin(self._address, location))
            return EndpointError("bad-reply", f"{self.name} redirects. Use {moved}.")
        if TOO_HEAVY.search(reason):
            return QueryError("too-heavy", message)
        if status in (413, 414) and self._graphs:
            return EndpointError(
                "server-error",
                f"{message.rstrip('.')}. Its default graph is empty, so each query names its "
                f"{len(self._graphs):,} graphs. Set the server to use their union by default.",
            )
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
    chunks = iter(lambda: response.read1(limits.MIB), b"")
    try:
        body = read_body(chunks, limits.ENDPOINT_REPLY_BYTES, deadline)
    except TimeoutError:
        raise QueryError("timeout", "The reply did not end in time.") from None
    except ReplyTooLarge as error:
        raise QueryError("too-large", f"The {error}. Ask for less.") from None
    if response.length:
        raise http.client.IncompleteRead(b"", response.length)
    return body


def _reason(body: str) -> str:
    """Return an error body's message, without the query that QLever and Virtuoso echo in it."""
    try:
        return str(json.loads(body)["exception"])
    except (KeyError, RecursionError, TypeError, ValueError):
        return body.partition("\nSPARQL query:")[0]
