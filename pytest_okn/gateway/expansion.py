"""Who expanded the term, as far as the trace shows."""

import re
from collections.abc import Iterator
from collections.abc import Sequence
from typing import Literal

from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.payloads import Reading
from pytest_okn.sparql.lexer import tokens

_DESCENDANT_TOOLS = ("get_descendants", "expand_ontology_term")
_SWITCH = "auto_expand_descendants"
_HIERARCHY = re.compile(r"(?<![a-z])sub[_-]?class[_-]?of$", re.IGNORECASE)
# What mcp-proto-okn expands: OBO terms written in full. Those left out here are properties.
_EXPANDABLE = re.compile(r"<(http://purl\.obolibrary\.org/obo/(?!RO_|BFO_|IAO_)[A-Z]+_\d+)>")


def who_expanded(calls: Sequence[ToolCall]) -> Literal["agent", "server", "none"]:
    """``agent`` outranks ``server``, which is thus kept for an agent that never tried."""
    readings = (Reading(call) for call in calls if not call.result.is_error)
    worked = [reading for reading in readings if not reading.failure]
    if any(map(_asks_for_expansion, worked)):
        return "agent"
    sizes = [size for reading in worked for size in reading.expanded_sizes.items()]
    # multi_graph_query always expands and never says so: only another call can show a leaf.
    unreported = {
        iri
        for reading in worked
        for query in _graph_queries(reading)
        for iri in _EXPANDABLE.findall(query)
    }
    has_expanded = any(size > 1 for _, size in sizes) or unreported - dict(sizes).keys()
    return "server" if has_expanded else "none"


def _asks_for_expansion(reading: Reading) -> bool:
    call = reading.call
    if call.tool in _DESCENDANT_TOOLS:
        return call.sent.get("direction") != "ancestors"
    if _is_on(call.arguments.get(_SWITCH)) and _is_on(call.sent[_SWITCH]):
        return True
    steers_it = call.arguments.get("bind_expansion_to") and "bind_expansion_to" not in call.pinned
    if steers_it and any(size > 1 for size in reading.expanded_sizes.values()):
        return True
    queries = [reading.query or "", *_graph_queries(reading)]
    return any(_HIERARCHY.search(name) for query in queries for name in _names_used(query))


def _is_on(switch: object) -> bool:
    return str(switch).lower() in ("true", "1", "yes", "on")  # as the server reads it


def _graph_queries(reading: Reading) -> list[str]:
    return [query for graph, query in reading.queries.items() if reading.has_rows_from(graph)]


def _names_used(query: str) -> Iterator[str]:
    """The query's IRIs and prefixed names, spelt out. Declaring a prefix is not using it."""
    namespaces: dict[str, str] = {}
    stream = tokens(query)
    for token in stream:
        if token.text.upper() == "PREFIX":
            prefix, namespace = next(stream, token), next(stream, token)
            namespaces[prefix.text] = namespace.text[1:-1]
        elif token.kind == "iri":
            yield token.text[1:-1]
        elif token.kind == "prefixed":
            prefix_text, colon, local = token.text.partition(":")
            yield namespaces.get(prefix_text + colon, colon) + local.replace("\\", "")
