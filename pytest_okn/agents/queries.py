"""Handing in a query's result, for the systems that reply with a query."""

import re

from pytest_okn.agents.protocol import Task
from pytest_okn.core.tools import Tool
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.util.errors import EpisodeError

_QUERY_ARGUMENTS = ("sparql", "sparql_query", "query_string", "query")
# The plainest names come first: a server may also have validate_query or explain_sparql.
_QUERY_TOOLS = (r"((run|execute)[_-]?)?(sparql|query|sparql[_-]?query)", r".*(sparql|query).*")


def gateway_of(task: Task, system: str) -> Gateway:
    """Return the task's gateway, or raise ``EpisodeError`` naming ``system`` if it has none."""
    if task.gateway is None:
        raise EpisodeError(
            f"{system} replies with queries and tables, so it can only answer rows records. "
            "Select those, with -m \"okn(kind='rows')\"."
        )
    return task.gateway


def hand_in_result(gateway: Gateway, query: str) -> None:
    """Run ``query`` as it is, and submit its result.

    A failure stays in the trace, and nothing is submitted.
    """
    tool, argument = _query_tool(gateway.tools)
    number = len(gateway.calls)
    result = gateway.call(tool.name, {argument: query})
    required = tool.input_schema.get("required", [])
    # Only the recorded call shows what the toolset pinned.
    if missing := [n for call in gateway.calls[number:] for n in required if n not in call.sent]:
        raise EpisodeError(
            f"the server's {tool.name} needs {', '.join(missing)} beside the query. Pin that in a "
            "toolset, or use a profile with no [server]."
        )
    if not result.is_error:
        gateway.call("submit_answer", {"last_result": True})


def _query_tool(tools: list[Tool]) -> tuple[Tool, str]:
    takers = [(tool, argument) for tool in tools if (argument := _query_argument(tool))]
    for pattern in _QUERY_TOOLS:
        found = [each for each in takers if re.fullmatch(pattern, each[0].name, re.IGNORECASE)]
        if len(found) == 1:
            return found[0]
        if found:
            raise EpisodeError(
                f"each of {', '.join(tool.name for tool, _ in found)} takes a query. Withhold all "
                "but the one that should run it, in a toolset."
            )
    raise EpisodeError(
        "no tool on offer runs a SPARQL query. Use a toolset that has one, or a profile with no "
        "[server]."
    )


def _query_argument(tool: Tool) -> str | None:
    properties = tool.input_schema.get("properties", {})
    return next((name for name in _QUERY_ARGUMENTS if name in properties), None)
