"""Whose fault a tool call's failure was. docs/blame.md lists the kinds of fault.

Wordings give a first guess, which a call's stored evidence overrules. An upstream fault excuses a
miss, so what stays unexplained is the agent's. The doubtful cases go as follows.

To the agent:

- An engine gives up in mid-reply each time: QLever and Blazegraph end a heavy query that way.
- The episode's deadline or budget ends a call, and the trivial query works: the limit is the run's.
- One reply is too large: the agent asked for that much.
- The query and its rewrite both parse, and are rejected: the agent must write the engine's dialect.
- The query is valid only in that dialect, and its rewrite fails: nothing shows that it was valid.
- A CONSTRUCT or DESCRIBE fails: these servers only return tables.

To upstream:

- A mistyped query meets an endpoint that is down: the agent was never told of its mistake.
- A batched aggregate is not grouped by the expanded term: the server drops equal rows of two
  batches, so the reply cannot show that no group was split.

To nobody: ``multi_graph_query`` returns ragged rows, since the agent chose differing columns.
"""

import re
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.offer import Offer
from pytest_okn.core.tools import OUTAGE_KINDS
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.crashes import CRASHED
from pytest_okn.gateway.crashes import arguments_named_in
from pytest_okn.gateway.crashes import is_bug
from pytest_okn.gateway.crashes import is_refusal
from pytest_okn.gateway.crashes import misfits
from pytest_okn.gateway.crashes import was_raised
from pytest_okn.gateway.crashes import without_echoes
from pytest_okn.gateway.dialects import DIALECTS
from pytest_okn.gateway.reading import CallFailure
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.reading import agent_fault
from pytest_okn.gateway.reading import upstream_fault
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.graph.evidence import DOUBTFUL_KINDS
from pytest_okn.graph.evidence import weigh
from pytest_okn.graph.readonly import parses
from pytest_okn.graph.source import MALFORMED
from pytest_okn.graph.source import TOO_HEAVY
from pytest_okn.query.lexer import form_of
from pytest_okn.util.text import one_line

_SEARCHED_LENGTH = 10_000
# QLever's timeout is a 429 after 30 s, by default. A rate limit refuses at once.
_SLOW_REFUSAL_S = 25.0

_HTTP = r"\b(?:HTTP(?: Error| status(?: code)?)?|status code|(?:Client|Server) error)[ :']+"
_SIGNS = {
    "unknown-tool": r"Unknown tool",
    "bad-argument": r"validation errors? for \w*Arguments|Input validation error|MCP error -32602",
    "bad-query": rf"QueryBadFormed|{_HTTP}(?:400|422)|(?:syntax|parse) ?error|{MALFORMED.pattern}",
    "too-large": rf"URITooLong|{_HTTP}41[34]",
    "too-heavy": rf"{TOO_HEAVY.pattern}|gave up in mid-reply",
    "rate-limited": rf"{_HTTP}429|Too Many Requests",
    "server-error": rf"EndPointInternalError|{_HTTP}5\d\d|Bad Gateway|Service Unavailable",
    "unreachable": rf"urlopen error|EndPointNotFound|Unauthorized:|{_HTTP}40[134]|ECONN[A-Z]+"
    r"|Connection (?:refused|reset|aborted)|connection attempts failed|ConnectError"
    r"|Remote end closed|Server disconnected|name resolution|Name or service not known"
    r"|nodename nor servname|read operation timed out|failed: timed out",
    "bad-reply": r": line \d+ column \d+ \(char \d+\)|IncompleteRead|peer closed connection"
    r"|<!DOCTYPE html|<html",
}
_PATTERNS = [
    (kind, re.compile(pattern, re.IGNORECASE))
    for signs in (*(dialect.signs for dialect in DIALECTS), _SIGNS)
    for kind, pattern in signs.items()
]
_CRASHED = re.compile("|".join(["MCP error -32603", *(s for d in DIALECTS for s in d.crashed)]))
_AFTERWORD = re.compile("|".join(each for dialect in DIALECTS for each in dialect.afterwords))

Classify = Callable[[ToolCall], Fault | None]


def classify(call: ToolCall) -> Fault | None:
    """Return what went wrong in a tool call and who is to blame, or None if it was fine.

    Of several faults, one of the server or its endpoint outranks one of the agent.
    """
    if call.tool == SUBMIT_ANSWER.name and not call.result.is_error:
        return None  # the gateway's own reply
    fault = call.result.fault or max(
        _faults(CallReading(call)), key=lambda fault: fault.party == "upstream", default=None
    )
    if fault is None:
        return None
    if call.evidence and fault.kind != CRASHED:  # a short message leaves room for the finding
        fault = fault.model_copy(update={"message": one_line(fault.message, 165)})
        fault = weigh(fault, call.evidence)
    return fault.model_copy(update={"message": one_line(fault.message)})


def faults_of_calls(
    calls: Sequence[ToolCall], offer: Offer | None, classify: Classify = classify
) -> list[Fault | None]:
    """Return the fault of each of an episode's calls, or None for one that was fine.

    Where an error's text does not show who is to blame, the tool's schema in ``offer`` and the
    arguments that worked in other calls decide.
    """
    faults = list(map(classify, calls))
    fine = (call for call, fault in zip(calls, faults, strict=True) if not fault)
    accepted = [argument for call in fine for argument in call.sent.items()]

    def settled(call: ToolCall, fault: Fault | None) -> Fault | None:
        tool = offer.tool(call.tool) if offer else None
        if not (fault and tool) or call.evidence:
            return fault
        if fault.kind in (CRASHED, "server-error"):
            undeclared = {name: None for name in call.sent if name not in tool.arguments}
            if misfits(tool, call.sent) or arguments_named_in(fault.message, undeclared):
                return agent_fault("bad-argument", fault.message)
        is_open = fault.kind == "unexplained" and was_raised(fault.message)
        if is_open and all(each in accepted for each in call.sent.items()):
            return fault if misfits(tool, call.sent) else upstream_fault(CRASHED, fault.message)
        return fault

    return list(map(settled, calls, faults))


def doubtful_fault(call: ToolCall) -> Fault | None:
    """Return the call's fault if either the agent or the server could be to blame, or else None."""
    fault = classify(call)
    if fault and fault.kind == "bad-query" and not call.result.fault:
        # Our parser's opinion is no proof: the endpoint may have prefixes and syntax of its own.
        failure = CallReading(call).failure
        if failure and _kind_by_wording(_complaint(failure)) is None:
            return fault
    return fault if fault and fault.kind in DOUBTFUL_KINDS else None


def _faults(reading: CallReading) -> Iterator[Fault]:
    if reading.failure:
        yield _explain(reading.failure, reading)
        return
    for dialect in DIALECTS:
        yield from (_explain(failure, reading) for failure in dialect.failures(reading))
        yield from dialect.faults(reading)


def _explain(failure: CallFailure, reading: CallReading) -> Fault:
    message = _complaint(failure)
    own_words = without_echoes(message, reading.call.sent)
    kind = _kind_by_wording(own_words)
    if kind == "rate-limited" and reading.call.duration_s >= _SLOW_REFUSAL_S:
        kind = "too-heavy"
    if kind in (None, "bad-reply") and form_of(failure.query or "") not in ("SELECT", "ASK", None):
        kind = "refused"  # these servers only read tables
    if kind in (None, "bad-query") and failure.query is not None:
        is_valid = parses(failure.query)
        for dialect in DIALECTS if is_valid else ():
            if fault := dialect.explain(failure._replace(message=message), reading):
                return fault
        kind = "bad-query" if is_valid is False else kind
    kind = kind or _kind_of_exception(message, own_words, failure.query, reading.call)
    is_upstream = kind in OUTAGE_KINDS or kind == CRASHED
    return upstream_fault(kind, message) if is_upstream else agent_fault(kind, message)


def _kind_of_exception(message: str, own_words: str, query: str | None, call: ToolCall) -> str:
    """Return the kind of fault for an error that matches no engine's or network's wording.

    A query's error is "unexplained" unless it looks like a crash, since an engine can complain in
    any words.
    """
    if is_bug(own_words):
        return CRASHED
    if query is None and was_raised(message):
        if is_refusal(message):
            return "refused"
        if arguments_named_in(message, call.sent):
            return "unexplained"
        return "server-error" if _CRASHED.match(message) else CRASHED
    return "server-error" if _CRASHED.match(message) else "unexplained"


def _complaint(failure: CallFailure) -> str:
    return _AFTERWORD.split(failure.message[:_SEARCHED_LENGTH])[0]


def _kind_by_wording(message: str) -> str | None:
    """Return the kind of fault that an error message's wording shows, if any.

    The earliest match decides, since later text may quote the agent's own words.
    """
    signs = [(match.start(), kind) for kind, sign in _PATTERNS if (match := sign.search(message))]
    found = [kind for _, kind in sorted(signs, key=lambda sign: sign[0])]
    first = found[0] if found else None
    # Engines also use these statuses for a query's own trouble, and then the body says so.
    if first in ("rate-limited", "server-error", "bad-query"):
        return next((kind for kind in ("too-heavy", "bad-query") if kind in found), first)
    return first
