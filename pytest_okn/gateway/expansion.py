"""Who expanded the term, as far as the trace shows."""

from collections.abc import Sequence
from typing import Literal

from pytest_okn.core.tools import ToolCall
from pytest_okn.sparql.lexer import tokens


def who_expanded(calls: Sequence[ToolCall]) -> Literal["agent", "server", "none"]:
    worked = (call for call in calls if not call.result.is_error)
    return "agent" if any(map(_uses_hierarchy, worked)) else "none"


def _uses_hierarchy(call: ToolCall) -> bool:
    query = str(call.arguments.get("sparql", ""))
    names = (token.text for token in tokens(query) if token.kind in ("iri", "prefixed"))
    return call.tool == "get_descendants" or any("subClassOf" in name for name in names)
