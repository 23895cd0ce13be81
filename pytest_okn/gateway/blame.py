"""Whose fault a tool call's failure was. docs/servers.md gives the rules and their reasons.

An upstream fault excuses a miss, so it takes evidence: what is unexplained is the agent's.
"""

import re
from collections.abc import Iterator

from pytest_okn.core.text import one_line
from pytest_okn.core.tools import OUTAGE_KINDS
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.payloads import Failure
from pytest_okn.gateway.payloads import Reading
from pytest_okn.sparql.complaints import MALFORMED
from pytest_okn.sparql.complaints import TOO_HEAVY
from pytest_okn.sparql.lexer import form_of
from pytest_okn.sparql.lexer import keywords
from pytest_okn.sparql.syntax import Undecided
from pytest_okn.sparql.syntax import syntax_error

_UPSTREAM_KINDS = OUTAGE_KINDS | {"rewriter", "batch-failed", "batch-merged"}
_MESSAGE_LENGTH = 200
_SEARCHED_LENGTH = 10_000
# QLever's timeout is a 429 after 30 s, by default. A rate limit refuses at once.
_SLOW_REFUSAL_S = 25.0

_HTTP = r"\b(?:HTTP(?: Error| status(?: code)?)?|status code|(?:Client|Server) error)[ :']+"
_SIGNS = {
    "unknown-graph": r"Unknown (?:graph|KG|shortname)",
    "unknown-tool": r"Unknown tool",
    "bad-argument": r"validation errors? for \w*Arguments|Input validation error|MCP error -32602",
    "bad-query": rf"QueryBadFormed|{_HTTP}(?:400|422)|(?:syntax|parse) ?error|{MALFORMED.pattern}",
    "too-large": rf"URITooLong|{_HTTP}41[34]",
    "too-heavy": rf"request timed out after|{TOO_HEAVY.pattern}",
    "rate-limited": rf"{_HTTP}429|Too Many Requests",
    "server-error": rf"EndPointInternalError|{_HTTP}5\d\d|Bad Gateway|Service Unavailable",
    "unreachable": rf"urlopen error|EndPointNotFound|Unauthorized:|{_HTTP}40[134]|ECONN[A-Z]+"
    r"|Connection (?:refused|reset|aborted)|connection attempts failed|ConnectError"
    r"|Remote end closed|Server disconnected|name resolution|Name or service not known"
    r"|nodename nor servname|read operation timed out|failed: timed out",
    "bad-reply": r": line \d+ column \d+ \(char \d+\)|IncompleteRead|peer closed connection"
    r"|a bytes-like object is required|<!DOCTYPE html|<html|reply is cut off",
}
_PATTERNS = {kind: re.compile(signs, re.IGNORECASE) for kind, signs in _SIGNS.items()}
# How a server says that it crashed, whatever follows.
_CRASHED = re.compile(r"Query (?:execution )?failed(?: on \S+)?: |MCP error -32603")
# What servers append to an error: the query, or advice on it.
_AFTERWORD = re.compile("\nQuery:\n|\n\n\N{WARNING SIGN}")
# With any of these, the batches' rows put together are not the whole query's rows.
_UNBATCHABLE = frozenset(
    {"ASK", "AVG", "COUNT", "GROUP_CONCAT", "LIMIT", "MAX", "MIN", "OFFSET", "SAMPLE", "SUM"}
)


def classify(call: ToolCall) -> Fault | None:
    """The call's fault, or None if it was fine. Of several, an upstream one comes first."""
    if seen := call.result.fault:
        return seen.model_copy(update={"message": one_line(seen.message)})
    return max(_faults(Reading(call)), key=lambda fault: fault.party == "upstream", default=None)


def _faults(reading: Reading) -> Iterator[Fault]:
    if failure := reading.failure:
        yield _explain(failure, reading.call)
        return
    for failure in reading.failures_by_graph:
        yield _explain(failure, reading.call)
    for graph, query in reading.queries.items():
        if not reading.has_rows_from(graph) and _parses(query) is False:
            yield _fault("bad-query", f"The query for {graph} has a syntax error.")
    if failed := reading.fields.get("batch_errors"):
        first = failed[0] if isinstance(failed, list) else failed
        reason = first.get("error") if isinstance(first, dict) else first
        yield _fault("batch-failed", f"Rows are missing, since a batch failed: {reason}")
    if reading.expansion.get("batched") and reading.expansion.get("num_batches") != 1:
        for word in filter(_UNBATCHABLE.__contains__, keywords(reading.query or "")):
            yield _fault("batch-merged", f"The server applied {word} to each batch of terms apart.")


def _explain(failure: Failure, call: ToolCall) -> Fault:
    message = _AFTERWORD.split(failure.message[:_SEARCHED_LENGTH])[0]
    kind = _kind_by_wording(message)
    if kind == "rate-limited" and call.duration_s >= _SLOW_REFUSAL_S:
        kind = "too-heavy"
    if kind in (None, "bad-reply") and form_of(failure.query or "") not in ("SELECT", "ASK", None):
        kind = "refused"  # these servers only read tables
    if kind in (None, "bad-query"):
        kind = _kind_by_parsing(failure, call) or kind
    if kind == "rewriter":
        message = f"The server's rewrite broke a valid query. {message}"
    return _fault(kind or ("server-error" if _CRASHED.match(message) else "unexplained"), message)


def _kind_by_parsing(failure: Failure, call: ToolCall) -> str | None:
    is_valid = None if failure.query is None else _parses(failure.query)
    if is_valid and failure.rewritten and _parses(failure.rewritten) is False:
        # The server pastes these names into the query as they are.
        return (
            "rewriter" if _names_variables(call.sent.get("bind_expansion_to")) else "bad-argument"
        )
    return "bad-query" if is_valid is False else None


def _kind_by_wording(message: str) -> str | None:
    """The earliest sign decides, since later text may quote the agent's own words."""
    found = {
        kind: match.start() for kind, sign in _PATTERNS.items() if (match := sign.search(message))
    }
    first = min(found, key=found.__getitem__, default=None)
    # Engines also use these statuses for a query's own trouble, and then the body says so.
    if first in ("rate-limited", "server-error", "bad-query"):
        return next((kind for kind in ("too-heavy", "bad-query") if kind in found), first)
    return first


def _parses(query: str) -> bool | None:
    try:
        return syntax_error(query) is None
    except Undecided:
        return None


def _names_variables(names: object) -> bool:
    listed = names if isinstance(names, list) else []
    return all(re.fullmatch(r"\??\w+", str(name)) for name in listed)


def _fault(kind: str, message: str) -> Fault:
    short = one_line(message, _MESSAGE_LENGTH)
    return Fault(party="upstream" if kind in _UPSTREAM_KINDS else "agent", kind=kind, message=short)
