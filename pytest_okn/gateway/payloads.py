"""Reading a saved call, in the shapes of the built-in tools, mcp-proto-okn and mcp-okn."""

import json
import re
from typing import Any
from typing import NamedTuple

from pytest_okn.core.tools import ToolCall
from pytest_okn.sparql.complaints import CUT_OFF

_QUERY_ARGUMENTS = ("sparql", "query_string", "query", "sparql_query")
_ERROR_TEXT = re.compile(r"\s*(?:error\b[^\n,\t|]{0,80}:|query failed\b)", re.IGNORECASE)


class Failure(NamedTuple):
    message: str
    query: str | None = None  # as the server got it
    rewritten: str | None = None  # as the endpoint got it, if the server says


class Reading:
    """A call, with its payload parsed once."""

    def __init__(self, call: ToolCall) -> None:
        self.call = call
        self._payload = call.result.payload
        self.fields: dict[str, Any] = self._payload if isinstance(self._payload, dict) else {}
        sent = call.sent
        given = (sent.get(name) for name in _QUERY_ARGUMENTS)
        self.query: str | None = next((each for each in given if isinstance(each, str)), None)
        # multi_graph_query's, by graph.
        self.queries = {graph: str(query) for graph, query in _dict(sent.get("queries")).items()}

    @property
    def failure(self) -> Failure | None:
        """Why the call as a whole gave nothing, whether or not the server set ``isError``."""
        result = self.call.result
        if error := self.fields.get("error"):
            rewritten = self.fields.get("query")
            return Failure(_text(error), self.query, _text(rewritten) if rewritten else None)
        if result.is_error:
            return Failure(result.text or "The tool failed, and gave no reason.", self.query)
        if isinstance(self._payload, str) and _ERROR_TEXT.match(self._payload):
            return Failure(self._payload, self.query)
        text = self._payload if isinstance(self._payload, str) else self.fields.get("text")
        if isinstance(text, str) and f"\n{CUT_OFF}" in text.replace("\n ", "\n"):
            return Failure("The endpoint's reply is cut off.", self.query)
        return None

    @property
    def failures_by_graph(self) -> list[Failure]:
        errors = _dict(self.fields.get("errors"))
        return [Failure(_text(error), self.queries.get(graph)) for graph, error in errors.items()]

    @property
    def expansion(self) -> dict[str, Any]:
        return _dict(self.fields.get("ontology_expansion"))

    @property
    def expanded_sizes(self) -> dict[str, int]:
        """How many terms the server put in each IRI's place, itself included."""
        sizes = _dict(self.expansion.get("expanded_uris"))
        return {iri: size for iri, size in sizes.items() if isinstance(size, int)}

    def has_rows_from(self, graph: str) -> bool:
        """multi_graph_query reports a failed query as a success with no rows."""
        return bool(_dict(_dict(self.fields.get("per_graph")).get(graph)).get("count"))


def _dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
