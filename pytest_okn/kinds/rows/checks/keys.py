"""Rules about what a key returned."""

import re
from collections.abc import Iterator

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.context import KeyRunner
from pytest_okn.checks.findings import Finding
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.graph.keys import Key
from pytest_okn.kinds.rows.zero_keys import absent_terms
from pytest_okn.kinds.rows.zero_keys import data_remedy
from pytest_okn.kinds.rows.zero_keys import is_in_doubt
from pytest_okn.kinds.rows.zero_keys import zero_columns
from pytest_okn.kinds.rows.zero_keys import zero_rule
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Triple
from pytest_okn.query.tree import parse
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.text import one_line

_NONE_ABSENT = "no predicate, class or term is missing, so look at its joins and filters"
_MAY_BE_SERVICE = re.compile(r"service|\\u", re.IGNORECASE)
_REFUSALS = {
    "refused": "Write the key without SERVICE, or list it in `allow_service` under [sparql].",
    "bad-query": "Write the key in standard SPARQL, without SERVICE.",
    "too-large": "Ask a question that has a smaller answer.",
}


def check_key(query: str, key: Key, context: CheckContext) -> Iterator[Finding]:
    """Find a key that is empty, holds only zeros, has blank nodes or is slow."""
    rows = key.table.rows
    if not rows:
        yield Finding(
            rule="empty-key",
            problem="the key has no rows, so an agent that found nothing would score 1",
            details=absent_iris(query, context) or [_NONE_ABSENT],
            remedy=_remedy("empty-key", key),
        )
    elif zero_columns(key.table):
        yield from _check_zeros(query, key, context)
    yield from check_blank_nodes(key)
    yield from check_echo(query, key)
    timeout = context.bench.source.timeout
    if key.duration_s > timeout / 2:
        yield Finding(
            rule="slow-key",
            problem=f"the key took {key.duration_s:.1f} s of the {timeout:g} s that a query may",
            remedy="Put the most selective pattern first, or raise `timeout` under [sparql].",
        )


def check_echo(query: str, key: Key) -> Iterator[Finding]:
    """Find a key whose only value is an IRI that its own query starts from.

    A query with a ``*`` or ``?`` path is exempt, since such a path includes its start.
    """
    cells = {cell for row in key.table.rows for cell in row}
    if len(cells) == 1 and (only := cells.pop()) and only.kind == "iri":
        triples = parse(query).find_all(Triple)
        ends = (end for each in triples if each.is_required for end in (each.subject, each.object))
        is_reflexive = any(step.modifier in ("*", "?") for each in triples for step in each.path)
        if Iri(only.value) in ends and not is_reflexive:
            yield Finding(
                rule="key-echo",
                problem=f"the key returns only <{only.value}>, which its own query names",
                remedy="Select what the question asks for, or ask about another thing.",
            )


def check_blank_nodes(key: Key) -> Iterator[Finding]:
    """Find the columns that hold blank nodes."""
    blank = [
        f"?{column}"
        for at, column in enumerate(key.columns)
        if any(row[at].startswith("_:") for row in key.rows)
    ]
    if blank:
        yield Finding(
            rule="blank-nodes",
            problem=f"{', '.join(blank)} holds blank nodes, whose labels no agent can reproduce",
            remedy="Select a label or an IRI in their place.",
        )


def _remedy(rule: str, key: Key) -> str:
    return f"{data_remedy(key)}Correct the query, or add `#+ waive: {{{rule}: <reason>}}`."


def _check_zeros(query: str, key: Key, context: CheckContext) -> Iterator[Finding]:
    rule, absent = zero_rule(key.table), absent_iris(query, context)
    if rule == "zero-key":
        problem = f"the key is just {' '.join(key.rows[0])}"
        remedy = "Correct the query, or ask a question whose answer must be found."
    elif absent or len(key.rows) > 1:
        problem = f"{', '.join(zero_columns(key.table))} is 0, false or unbound in every row"
        remedy = "Correct the query, load the data that it lacks, or take the column out."
    else:
        return  # one row may well have a 0 in it
    needed = absent_terms(query, context.prober.select, only_needed=True)
    is_stale = bool(needed.lines) and is_in_doubt(key.table)
    if is_stale:
        remedy = _remedy(rule, key)
    yield Finding(
        rule=rule,
        problem=f"{problem}, which finding nothing gives too",
        details=absent or [_NONE_ABSENT],
        remedy=remedy,
        is_error=is_stale,
    )


def check_refusal(query: str, key: Key, context: CheckContext) -> Iterator[Finding]:
    """Find a key whose query the agent's built-in query tool would refuse.

    The query is sent through that tool only if its result is large or it may use SERVICE.
    """
    bench = context.bench
    is_large = len(str(key.rows)) > limits.TOOL_RESULT_BYTES / 4
    if bench.profile.server or not (is_large or _MAY_BE_SERVICE.search(query)):
        return
    with bench.backends.builtin() as tools:
        gateway = Gateway(tools, Deadline.after(bench.source.timeout))
        fault = gateway.call("query", {"sparql": query}).fault
    if fault and fault.kind in _REFUSALS:
        yield Finding(
            rule="key-refused",
            problem="the key runs, but the agent's query tool would refuse it: "
            + one_line(fault.message),
            remedy=_REFUSALS[fault.kind],
        )


def absent_iris(query: str, context: KeyRunner) -> list[str]:
    """Return a line for each of the query's IRIs that the data lacks."""
    return absent_terms(query, context.prober.select).details
