"""mcp-proto-okn. It rewrites a query to expand its terms, and runs a long one in batches."""

import re
from collections.abc import Iterator
from collections.abc import Sequence
from typing import Any

from pytest_okn.core.tools import Fault
from pytest_okn.gateway.dialects.dialect import DeclaredExpansion
from pytest_okn.gateway.dialects.dialect import Dialect
from pytest_okn.gateway.reading import CallFailure
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.reading import agent_fault
from pytest_okn.gateway.reading import as_text
from pytest_okn.gateway.reading import upstream_fault
from pytest_okn.graph.readonly import parses
from pytest_okn.query.lexer import keywords
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import parse

_SWITCH = "auto_expand_descendants"
_BINDING = "bind_expansion_to"
# What it expands: OBO terms written in full. Those left out here are properties.
_EXPANDABLE = re.compile(r"<(http://purl\.obolibrary\.org/obo/(?!RO_|BFO_|IAO_)[A-Z]+_\d+)>")
_EXPANSION = "ontology_expansion"
_BOUNDS = ("max_depth", "max_descendants")
_HIERARCHY = "https://purl.org/okn/frink/kg/ubergraph"
# With any of these, the batches' rows put together may not be the whole query's rows.
_UNBATCHABLE = AGGREGATES | {"ASK", "LIMIT", "OFFSET"}


class McpProtoOkn(Dialect):
    signs = {"unknown-graph": r"Unknown graph", "bad-reply": r"a bytes-like object is required"}
    crashed = (r"Query (?:execution )?failed(?: on \S+)?: ",)
    afterwords = ("\n\n\N{WARNING SIGN}",)
    arguments = (_SWITCH, _BINDING, *_BOUNDS, "queries")

    def failures(self, reading: CallReading) -> Iterator[CallFailure]:
        for graph, error in _dict(reading.fields.get("errors")).items():
            yield CallFailure(as_text(error), _by_graph(reading).get(graph))

    def explain(self, failure: CallFailure, reading: CallReading) -> Fault | None:
        rewritten = reading.fields.get("query")
        if not rewritten or parses(as_text(rewritten)) is not False:
            return None
        # The server pastes these names into the query as they are.
        names = reading.call.sent.get(_BINDING)
        if isinstance(names, list) and not all(re.fullmatch(r"\??\w+", str(n)) for n in names):
            return agent_fault("bad-argument", failure.message)
        message = f"The server's rewrite broke a valid query. {failure.message}"
        return upstream_fault("rewriter", message)

    def faults(self, reading: CallReading) -> Iterator[Fault]:
        for graph, query in _by_graph(reading).items():
            if not _has_rows_from(reading, graph) and parses(query) is False:
                yield agent_fault("bad-query", f"The query for {graph} has a syntax error.")
        if failed := reading.fields.get("batch_errors"):
            first = failed[0] if isinstance(failed, list) else failed
            reason = first.get("error") if isinstance(first, dict) else first
            yield upstream_fault(
                "batch-failed", f"Rows are missing, since a batch failed: {reason}"
            )
        expansion = _dict(reading.fields.get(_EXPANSION))
        if expansion.get("batched") and expansion.get("num_batches") != 1:
            unbatchable = _UNBATCHABLE - _unharmed_by_batches(reading)
            for word in filter(unbatchable.__contains__, keywords(reading.query or "")):
                message = f"The server applied {word} to each batch of terms apart."
                yield upstream_fault("batch-merged", message)

    def lacks_rows(self, reading: CallReading) -> bool:
        return bool(reading.fields.get("batch_errors"))

    def queries_sent(self, reading: CallReading) -> list[str]:
        return list(_by_graph(reading).values())

    def queries(self, reading: CallReading) -> list[str]:
        by_graph = _by_graph(reading).items()
        return [query for graph, query in by_graph if _has_rows_from(reading, graph)]

    def graphs(self, reading: CallReading) -> list[str]:
        return list(_by_graph(reading))[-1:]

    def expansion(self, reading: CallReading) -> DeclaredExpansion | None:
        is_unreported = any(map(_EXPANDABLE.search, self.queries(reading)))
        if not (reading.fields.get(_EXPANSION) or is_unreported):
            return None
        is_steered = not reading.call.sent.keys().isdisjoint(_BOUNDS)
        sizes, variable = _expanded_sizes(reading), _bound_variable(reading)
        return DeclaredExpansion(_EXPANSION, sizes, _HIERARCHY, variable, is_steered)

    def asks_for_expansion(self, reading: CallReading) -> bool:
        call = reading.call
        if _is_on(call.arguments.get(_SWITCH)) and _is_on(call.sent[_SWITCH]):
            return True
        steers_it = bool(call.arguments.get(_BINDING)) and _BINDING not in call.pinned
        return steers_it and any(size > 1 for size in _expanded_sizes(reading).values())

    def server_expanded(self, readings: Sequence[CallReading]) -> bool:
        sizes = [size for reading in readings for size in _expanded_sizes(reading).items()]
        # multi_graph_query always expands and never says so: only another call can show a leaf.
        queries = (query for reading in readings for query in self.queries(reading))
        unreported = {iri for query in queries for iri in _EXPANDABLE.findall(query)}
        return any(size > 1 for _, size in sizes) or bool(unreported - dict(sizes).keys())


def _unharmed_by_batches(reading: CallReading) -> set[str]:
    """Return the query's keywords that still act correctly when the server runs it in batches.

    The server splits a term's descendants into batches. A LIMIT is unharmed if all the batches'
    rows are within it. An aggregate is unharmed if it is grouped by the expanded term, since each
    group is then in one batch.
    """
    query = parse(reading.query or "").root
    if not isinstance(query, Select) or len(query.find_all(Select)) > 1:
        return set()
    unharmed = set()
    if reading.table and query.limit is not None and len(reading.table.rows) <= query.limit:
        unharmed.add("LIMIT")
    variable = _bound_variable(reading)
    if variable and Var(variable) in query.group_by and len(_expanded_sizes(reading)) == 1:
        unharmed |= AGGREGATES
    return unharmed


def _bound_variable(reading: CallReading) -> str | None:
    """Return the variable that the call asks the server to bind to a term and its descendants."""
    names = reading.call.sent.get(_BINDING)
    return str(names[0]).removeprefix("?") if isinstance(names, list) and names else None


def _by_graph(reading: CallReading) -> dict[str, str]:
    """Return the queries of a ``multi_graph_query`` call, by graph."""
    return {graph: str(query) for graph, query in _dict(reading.call.sent.get("queries")).items()}


def _has_rows_from(reading: CallReading, graph: str) -> bool:
    """Return whether ``graph`` gave rows.

    ``multi_graph_query`` reports a failed query as a success with no rows.
    """
    return bool(_dict(_dict(reading.fields.get("per_graph")).get(graph)).get("count"))


def _expanded_sizes(reading: CallReading) -> dict[str, int]:
    """Return how many terms the server expanded each IRI to: itself and its descendants."""
    sizes = _dict(_dict(reading.fields.get(_EXPANSION)).get("expanded_uris"))
    return {iri: size for iri, size in sizes.items() if isinstance(size, int)}


def _is_on(switch: object) -> bool:
    return str(switch).lower() in ("true", "1", "yes", "on")  # as the server reads it


def _dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
