"""The built-in tools: read-only, for any graph, and never rewriting a query."""

import inspect
from typing import Any

from pydantic import ValidationError

from pytest_okn.core.deadline import Deadline
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway import explore
from pytest_okn.records.toml import explain
from pytest_okn.sparql.source import EndpointError
from pytest_okn.sparql.source import Source
from pytest_okn.sparql.source import SparqlError

_CALLS: dict[str, type[explore.Call]] = {
    "list_graphs": explore.ListGraphs,
    "get_schema": explore.GetSchema,
    "lookup_uri": explore.LookupUri,
    "get_descendants": explore.GetDescendants,
    "query": explore.Query,
}
_PROBE_S = 5.0


class BuiltinTools:
    instructions = None

    def __init__(self, source: Source) -> None:
        self._source = source
        self.tools = [
            Tool(name=name, description=inspect.getdoc(call), input_schema=_schema(call))
            for name, call in _CALLS.items()
        ]

    def call(self, tool: str, arguments: dict[str, Any], deadline: Deadline) -> ToolResult:
        try:
            call = _CALLS[tool].model_validate(arguments)
        except ValidationError as error:
            return ToolResult.mistake("bad-argument", explain(error))
        try:
            return ToolResult.of(call.run(lambda query: self._source.select(query, deadline)))
        except SparqlError as error:
            if error.fault.kind == "timeout" and self._is_silent(deadline):
                error = EndpointError("unreachable", f"{error} It answers no query at all.")
            return ToolResult.failed(error.fault)

    def _is_silent(self, deadline: Deadline) -> bool:
        """Tell an endpoint that hangs from a query that is too heavy, if there is time to."""
        if deadline.remaining < _PROBE_S:
            return False
        try:
            self._source.open()
            self._source.select("ASK {}", Deadline.after(_PROBE_S))
        except SparqlError:
            return True
        return False


def _schema(call: type[explore.Call]) -> dict[str, Any]:
    schema = call.model_json_schema()
    for described in (schema, *schema["properties"].values()):
        described.pop("title", None)
    del schema["description"]
    return schema
