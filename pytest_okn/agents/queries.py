"""Handing in a query's result, for the systems that reply with a query."""

import contextlib
import re
from collections.abc import Mapping
from collections.abc import Sequence

from pytest_okn.agents.protocol import Task
from pytest_okn.core.tools import Tool
from pytest_okn.gateway.dialects import has_failed
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.submission import BadSubmission
from pytest_okn.gateway.submission import read_submission
from pytest_okn.query.replies import with_declared
from pytest_okn.query.replies import without_fence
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


def hand_in_result(gateway: Gateway, replies: Sequence[str], prefixes: Mapping[str, str]) -> None:
    """Run the queries in ``replies`` in turn, and submit the result of the last that worked.

    A query loses its code fence, and gains those of ``prefixes`` that it lacks. A failed query
    stays among the episode's recorded calls.
    """
    worked = 0  # the number of calls up to the last that did
    for reply in replies:
        if _run(gateway, with_declared(without_fence(reply), prefixes)):
            worked = len(gateway.calls)
    if worked and worked == len(gateway.calls):
        gateway.call("submit_answer", {"last_result": True})
    elif worked:
        with contextlib.suppress(BadSubmission):  # its result is no whole table
            answer = read_submission({"last_result": True}, gateway.calls[:worked])
            gateway.call("submit_answer", answer.model_dump())


def _run(gateway: Gateway, query: str) -> bool:
    """Send a query to the gateway's tool that runs SPARQL, and return whether it worked."""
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
    return not (result.is_error or has_failed(CallReading(gateway.calls[-1])))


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
