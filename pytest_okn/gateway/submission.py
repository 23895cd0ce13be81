"""The ``submit_answer`` tool."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from pytest_okn.core import limits
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.payloads import Reading
from pytest_okn.grading.answers import answer_in_payload
from pytest_okn.grading.delimited import table_of_delimited
from pytest_okn.grading.shape import NotATable

SUBMIT_ANSWER = Tool(
    name="submit_answer",
    description=(
        "Hand in your answer as a table: either columns and rows, or last_result=true for the "
        "table that your latest tool call returned. The last submission counts."
    ),
    input_schema={
        "type": "object",
        "properties": {
            "columns": {"type": "array", "items": {"type": "string"}},
            "rows": {
                "type": "array",
                "items": {
                    "type": "array",
                    "items": {"type": ["string", "number", "boolean", "null"]},
                },
                "description": "One list for each row, with one value for each column.",
            },
            "last_result": {"type": "boolean"},
        },
    },
)


class BadSubmission(Exception):
    """The message tells the agent how to try again."""


def read_submission(arguments: dict[str, Any], calls: Sequence[ToolCall]) -> Answer:
    if arguments.get("last_result") in (True, "true"):
        if arguments.get("rows"):
            raise BadSubmission("give either rows or last_result=true, not both.")
        return _latest_table(calls)
    if len(json.dumps(arguments)) > limits.ANSWER_BYTES:
        raise BadSubmission(f"the answer is over {limits.in_mib(limits.ANSWER_BYTES)}.")
    try:
        return Answer.model_validate(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][:3])) or "rows"
        raise BadSubmission(
            f"{where}: {first['msg']}. Give columns as a list of names and rows as lists of "
            "plain values, or last_result=true."
        ) from error


def _latest_table(calls: Sequence[ToolCall]) -> Answer:
    latest = next((call for call in reversed(calls) if call.tool != SUBMIT_ANSWER.name), None)
    if latest is None:
        raise BadSubmission("no tool has been called yet.")
    reading = Reading(latest)
    if reading.failure or reading.failures_by_graph or reading.fields.get("batch_errors"):
        raise BadSubmission(f"your latest call, to {latest.tool}, returned an error.")
    answer = _raw_table(reading.fields) or answer_in_payload(latest.result.payload)
    if answer is None:
        raise BadSubmission(f"your latest call, to {latest.tool}, returned no table.")
    return answer


def _raw_table(fields: dict[str, Any]) -> Answer | None:
    """mcp-okn wraps the endpoint's own CSV or TSV."""
    if fields.get("format") in ("csv", "tsv") and isinstance(text := fields.get("text"), str):
        with contextlib.suppress(NotATable):
            return table_of_delimited(text)
    return None
