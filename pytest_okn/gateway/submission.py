"""The ``submit_answer`` tool."""

import json
from collections.abc import Sequence
from typing import Any

from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.dialects import has_failed
from pytest_okn.gateway.dialects import table_in
from pytest_okn.gateway.reading import CallReading
from pytest_okn.tables.json_tables import table_of_rows
from pytest_okn.tables.json_tables import unquoted
from pytest_okn.tables.shape import NotATable
from pytest_okn.util import limits

_CELL_TYPES = ("string", "number", "boolean", "null")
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
                    # Not a list as the type, which Gemini refuses.
                    "items": {"anyOf": [{"type": name} for name in _CELL_TYPES]},
                },
                "description": "One list for each row, with one value for each column.",
            },
            "last_result": {"type": "boolean"},
        },
    },
)
_USAGE = "Give columns as a list of names and rows as lists of plain values, or last_result=true."


class BadSubmission(Exception):
    """A submitted answer cannot be accepted. The message tells the agent how to try again."""


def read_submission(arguments: dict[str, Any], calls: Sequence[ToolCall]) -> Answer:
    """Return the table that a ``submit_answer`` call hands in, or raise ``BadSubmission``."""
    if len(json.dumps(arguments)) > limits.ANSWER_BYTES:
        raise BadSubmission(f"the answer is over {limits.in_mib(limits.ANSWER_BYTES)}.")
    columns, rows = unquoted(arguments.get("columns")), unquoted(arguments.get("rows"))
    if str(arguments.get("last_result")).lower() not in ("true", "1"):
        try:
            return table_of_rows(columns or None, rows)
        except NotATable as error:
            raise BadSubmission(f"{error} {_USAGE}") from error
    if rows:
        raise BadSubmission("give either rows or last_result=true, not both.")
    answer = _latest_table(calls)
    if isinstance(columns, list) and len(columns) not in (0, len(answer.columns)):
        raise BadSubmission(
            f"last_result=true hands in every column ({', '.join(answer.columns)}), and cannot "
            "choose among them. Query for just the columns you want, or give columns and rows."
        )
    return answer


def _latest_table(calls: Sequence[ToolCall]) -> Answer:
    latest = next((call for call in reversed(calls) if call.tool != SUBMIT_ANSWER.name), None)
    if latest is None:
        raise BadSubmission("no tool has been called yet.")
    reading = CallReading(latest)
    if has_failed(reading):
        raise BadSubmission(f"your latest call, to {latest.tool}, returned an error.")
    if reading.is_truncated:
        raise BadSubmission(
            f"your latest call, to {latest.tool}, returned only part of its table. "
            "Get the whole of it, or give columns and rows."
        )
    answer = table_in(reading)
    if answer is None:
        raise BadSubmission(f"your latest call, to {latest.tool}, returned no table.")
    return answer
