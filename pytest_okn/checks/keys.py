"""Rules about what a key returned."""

import re
from collections.abc import Iterator

from pytest_okn.checks.bench import Bench
from pytest_okn.checks.findings import Finding
from pytest_okn.core.text import one_line
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.mentions import Mention
from pytest_okn.sparql.mentions import mentions
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.source import SparqlError

_NOTHING = re.compile(r"0(\.0*)?|false|")
_PATTERNS = {
    "predicate": ["?s {} ?o"],
    "class": ["?s a {}"],
    "term": ["{} ?p ?o", "?s ?p {}", "?s {} ?o"],
}


def check_key(query: str, key: Key, bench: Bench) -> Iterator[Finding]:
    rows = key.table.rows
    if not rows:
        yield Finding(
            rule="empty-key",
            problem="the key has no rows, so an agent that found nothing would score 1",
            details=_diagnose(query, bench),
            remedy="Correct the query, or add `#+ waive: {empty-key: <reason>}`.",
        )
    elif len(rows) == 1 and all(not cell or _NOTHING.fullmatch(cell.value) for cell in rows[0]):
        yield Finding(
            rule="zero-key",
            problem=f"the key is just {' '.join(key.rows[0])}, which finding nothing gives too",
            details=_diagnose(query, bench),
            remedy="Correct the query, or ask a question whose answer must be found.",
        )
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
    timeout = bench.harness.source.timeout
    if key.duration_s > timeout / 2:
        yield Finding(
            rule="slow-key",
            problem=f"the key took {key.duration_s:.1f} s of the {timeout:g} s that a query may",
            remedy="Put the most selective pattern first, or raise `timeout` under [sparql].",
        )


def _diagnose(query: str, bench: Bench) -> list[str]:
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
            if any(bench.run(probe).rows for probe in _probes(outline, mention)):
                continue
        except SparqlError as error:
            return [*lines, f"the search stopped at {subject}: {one_line(str(error))}"]
        if mention.role == "graph":
            empty_graphs.add(mention.name)
            lines.append(f"{subject} is absent or empty")
        else:
            lines.append(f"{subject} does not occur in {_place(outline, mention.graph)}")
    return lines or ["no predicate, class or term is missing, so look at its joins and filters"]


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
