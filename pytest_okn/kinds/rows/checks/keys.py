"""Rules about what a key returned."""

import re
from collections.abc import Iterator

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.core.table import Term
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.mentions import Mention
from pytest_okn.sparql.mentions import mentions
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.source import SparqlError
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.text import one_line

_NOTHING = re.compile(r"-?0(\.0*)?([eE]0)?|false|")
_NONE_ABSENT = "no predicate, class or term is missing, so look at its joins and filters"
_MAY_BE_SERVICE = re.compile(r"service|\\u", re.IGNORECASE)
_REFUSALS = {
    "refused": "Write the key without SERVICE, or list it in `allow_service` under [sparql].",
    "bad-query": "Write the key in standard SPARQL, without SERVICE.",
    "too-large": "Ask a question that has a smaller answer.",
}
_PATTERNS = {
    "predicate": ["?s {} ?o"],
    "class": ["?s a {}"],
    "term": ["{} ?p ?o", "?s ?p {}", "?s {} ?o"],
}


def check_key(query: str, key: Key, context: CheckContext) -> Iterator[Finding]:
    rows = key.table.rows
    if not rows:
        yield Finding(
            rule="empty-key",
            problem="the key has no rows, so an agent that found nothing would score 1",
            details=absent_iris(query, context) or [_NONE_ABSENT],
            remedy="Correct the query, or add `#+ waive: {empty-key: <reason>}`.",
        )
    elif len(rows) == 1 and all(map(_is_nothing, rows[0])):
        yield Finding(
            rule="zero-key",
            problem=f"the key is just {' '.join(key.rows[0])}, which finding nothing gives too",
            details=absent_iris(query, context) or [_NONE_ABSENT],
            remedy="Correct the query, or ask a question whose answer must be found.",
        )
    else:
        yield from _check_columns(query, key, context)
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
    timeout = context.harness.source.timeout
    if key.duration_s > timeout / 2:
        yield Finding(
            rule="slow-key",
            problem=f"the key took {key.duration_s:.1f} s of the {timeout:g} s that a query may",
            remedy="Put the most selective pattern first, or raise `timeout` under [sparql].",
        )


def _is_nothing(cell: Term | None) -> bool:
    return not cell or bool(_NOTHING.fullmatch(cell.value))


def _check_columns(query: str, key: Key, context: CheckContext) -> Iterator[Finding]:
    empty = [
        f"?{column}"
        for at, column in enumerate(key.columns)
        if all(_is_nothing(row[at]) for row in key.table.rows)
    ]
    if not empty:
        return
    absent = absent_iris(query, context)
    if absent or len(key.rows) > 1:  # one row may well have a 0 in it
        yield Finding(
            rule="zero-column",
            problem=f"{', '.join(empty)} is 0, false or unbound in every row, "
            "which finding nothing gives too",
            details=absent or [_NONE_ABSENT],
            remedy="Correct the query, load the data that it lacks, or take the column out.",
        )


def check_refusal(query: str, key: Key, context: CheckContext) -> Iterator[Finding]:
    """Send the key as an agent would, if the built-in tool could have a reason to refuse it."""
    harness = context.harness
    is_large = len(str(key.rows)) > limits.TOOL_RESULT_BYTES / 4
    if harness.profile.server or not (is_large or _MAY_BE_SERVICE.search(query)):
        return
    with harness.backends.builtin() as tools:
        gateway = Gateway(tools, Deadline.after(harness.source.timeout))
        fault = gateway.call("query", {"sparql": query}).fault
    if fault and fault.kind in _REFUSALS:
        yield Finding(
            rule="key-refused",
            problem="the key runs, but the agent's query tool would refuse it: "
            + one_line(fault.message),
            remedy=_REFUSALS[fault.kind],
        )


def absent_iris(query: str, context: CheckContext) -> list[str]:
    """A renamed IRI gives no rows and no error, so each one is looked for apart."""
    try:
        outline = Outline(query)
        found = mentions(outline)
    except Unreadable as error:
        return [f"its IRIs were not looked for, since {error}"]
    lines: list[str] = []
    empty_graphs: set[str] = set()
    for mention in found:
        if mention.graph in empty_graphs:
            continue
        subject = f"the {mention.role} <{outline.iri(mention.name)}>"
        try:
            if any(context.run(probe).rows for probe in _probes(outline, mention)):
                continue
        except SparqlError as error:
            return [*lines, f"the search stopped at {subject}: {one_line(str(error))}"]
        if mention.role == "graph":
            empty_graphs.add(mention.name)
            lines.append(f"{subject} is absent or empty")
        else:
            lines.append(f"{subject} does not occur in {_place(outline, mention.graph)}")
    return lines


def _probes(outline: Outline, mention: Mention) -> Iterator[str]:
    if mention.role == "graph":  # not among the query's own FROM clauses, which hide named graphs
        yield f"{outline.prologue}SELECT ?s {{ GRAPH {mention.name} {{ ?s ?p ?o }} }} LIMIT 1"
        return
    graphs = [mention.graph]
    if mention.role == "term" and not mention.graph:  # from VALUES, it may be meant for any graph
        graphs.append("?graph")
    for graph in graphs:
        for pattern in _PATTERNS[mention.role]:
            triple = pattern.format(mention.name)
            if graph and graph[0] in "?$":
                graph = "?graph"
            yield outline.probe(f"GRAPH {graph} {{ {triple} }}" if graph else triple) + " LIMIT 1"


def _place(outline: Outline, graph: str | None) -> str:
    if graph is None or graph[0] in "?$":
        return "the graphs that the key reads"
    return f"<{outline.iri(graph)}>"
