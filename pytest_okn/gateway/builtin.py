"""The built-in tools: read-only, for any graph, and never rewriting a query."""

import functools
import inspect
import json
from collections.abc import Callable
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from pytest_okn.core.table import Table
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway import explore
from pytest_okn.gateway.explore import Payload
from pytest_okn.gateway.schema_prefixes import SchemaPrefixes
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.readonly import require_tool_query
from pytest_okn.graph.source import Remote
from pytest_okn.graph.source import RunQuery
from pytest_okn.graph.source import Source
from pytest_okn.graph.source import SparqlError
from pytest_okn.query.nodes import Iri
from pytest_okn.records.toml import explain
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline

_CALLS: dict[str, type[explore.BuiltinCall]] = {
    "list_graphs": explore.ListGraphs,
    "get_schema": explore.GetSchema,
    "lookup_uri": explore.LookupUri,
    "get_descendants": explore.GetDescendants,
    "query": explore.RunSparql,
}
_LONG_CELL = 500


class BuiltinTools:
    """The backend that answers tool calls straight from the graphs, with no MCP server."""

    server = None
    instructions = None

    def __init__(
        self,
        source: Source,
        allow_service: Sequence[str] = (),
        data_prefixes: Callable[[], Mapping[str, Sequence[str]]] = dict,
    ) -> None:
        self.source = source
        self._allow_service = allow_service
        self._namings: list[Iri] = []
        self._prefixes = SchemaPrefixes(data_prefixes)
        self.tools = [
            Tool(name=name, description=self._description(call), input_schema=_schema(call))
            for name, call in _CALLS.items()
        ]

    def call(self, tool: str, arguments: dict[str, Any], deadline: Deadline) -> ToolResult:
        try:
            call = _CALLS[tool].model_validate(arguments)
        except ValidationError as error:
            return ToolResult.mistake("bad-argument", explain(error))
        try:
            if isinstance(call, explore.RunSparql):
                require_tool_query(call.sparql, self._allow_service)
            select = functools.partial(self._select, deadline=deadline)
            graph = explore.Explorer(select, lambda: self._find_namings(select), self._prefixes)
            return _result(call.run(graph))
        except SparqlError as error:
            return ToolResult.failed(error.fault).model_copy(update={"retried_s": error.retried_s})

    def _find_namings(self, select: RunQuery) -> list[Iri]:
        self._namings = self._namings or GraphFacts(select).namings()
        return self._namings

    def _select(self, query: str, deadline: Deadline) -> Table:
        if isinstance(self.source, Remote):  # the gateway looks into a failure, in its own time
            return self.source.attempt(query, deadline)
        return self.source.select(query, deadline)

    def _description(self, call: type[explore.BuiltinCall]) -> str | None:
        text = inspect.getdoc(call)
        if call is not explore.RunSparql:
            return text
        if self._allow_service:
            return f"{text} These are allowed: {', '.join(self._allow_service)}"
        return text


def _schema(call: type[explore.BuiltinCall]) -> dict[str, Any]:
    schema = call.model_json_schema()
    for described in (schema, *schema["properties"].values()):
        described.pop("title", None)
    del schema["description"]
    return schema


def _result(payload: Payload) -> ToolResult:
    """Return a built-in tool's output as a tool result.

    If it would fill a model's context, the model is shown only part, and ``whole`` keeps it all.
    """
    result, room = ToolResult.of(payload), limits.SHOWN_CHARACTERS
    if len(result.text) <= room:
        return result
    if "rows" in payload:
        shown = _in_part(payload, room)
        if not payload.get("truncated"):
            shown["note"] += " submit_answer with last_result=true hands in the whole table."
    else:
        tables = {name: payload[name] for name in ("classes", "predicates")}
        room -= len(json.dumps(payload["prefixes"]))
        shown = payload | {name: _in_part(table, room // 2) for name, table in tables.items()}
    return ToolResult(content=ToolResult.of(shown).content, whole=payload)


def _in_part(table: Payload, room: int) -> Payload:
    rows, notes = [], set()
    for row in table["rows"]:
        cells = [f"{c[:_LONG_CELL]}..." if len(str(c)) > _LONG_CELL else c for c in row]
        room -= len(json.dumps(cells, ensure_ascii=False)) + 2
        if room < 0:
            break
        rows.append(cells)
        if cells != row:
            notes.add(f"Cells are cut at {_LONG_CELL} characters.")
    note = f"The first {len(rows)} of {table['count']} rows are shown."
    # A model that reads only the start, or whose client cuts the end, must still learn the count.
    return {"count": table["count"], "note": " ".join([note, *notes])} | table | {"rows": rows}
