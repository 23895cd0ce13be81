"""One episode's gateway: it records, withholds, pins and rations."""

import json
import threading
import time
from typing import Any

from pytest_okn.core import limits
from pytest_okn.core.deadline import Deadline
from pytest_okn.core.errors import suggest
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway.backend import Backend
from pytest_okn.gateway.budget import ServerBudget
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.gateway.submission import BadSubmission
from pytest_okn.gateway.submission import read_submission
from pytest_okn.records.profile import Toolset

_CLOSING_S = 2.0


class Gateway:
    """Agents use ``instructions``, ``tools`` and ``call``; the rest is the run's."""

    def __init__(
        self,
        backend: Backend,
        deadline: Deadline,
        toolset: Toolset | None = None,
        budget_server_s: float | None = None,
    ) -> None:
        self._backend = backend
        self._deadline = deadline
        self._toolset = toolset or Toolset()
        self._started = time.monotonic()
        # One call at a time: the trace has one order, and server time is never counted twice.
        self._turnstile = threading.Lock()
        self._closed = False
        self._recorded_bytes = 0
        self.instructions = backend.instructions
        self.tools: list[Tool] = [
            *(tool for tool in backend.tools if tool.name not in self._toolset.withhold),
            SUBMIT_ANSWER,
        ]
        self.budget = ServerBudget(budget_server_s)
        self.calls: list[ToolCall] = []
        self.submission: Answer | None = None
        self.crash: Exception | None = None

    def call(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        """Call a tool, from any thread. The agent's mistakes come back as error results."""
        with self._turnstile:
            if self._closed or self._deadline.passed:
                return ToolResult.mistake("too-late", "The episode is over.")
            if len(self.calls) >= limits.TOOL_CALLS and tool != SUBMIT_ANSWER.name:
                return _ration_spent(f"{limits.TOOL_CALLS} tool calls")
            try:
                return self._record(tool, arguments)
            except Exception as error:
                # A transport would pass this on as a tool error, and the model take the blame.
                self.crash = error
                raise

    def close(self) -> None:
        """Wait for the call in flight, if any, and refuse all later ones."""
        self._closed = True
        if self._turnstile.acquire(timeout=_CLOSING_S):
            self._turnstile.release()

    def _record(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        pinned = self._toolset.pin.get(tool, {})
        started = time.monotonic()
        if _nests_too_deeply(arguments):
            arguments = {}
            result = ToolResult.mistake("bad-argument", "The arguments are nested too deeply.")
        else:
            result = self._dispatch(tool, arguments | pinned)
        call = ToolCall(
            tool=tool,
            arguments=arguments,
            pinned=pinned,
            result=result,
            started_s=started - self._started,
            duration_s=time.monotonic() - started,
        )
        self.calls.append(call)
        return result if tool == SUBMIT_ANSWER.name else self.budget.tell(result)

    def _dispatch(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        listed = [each.name for each in self.tools]
        if tool not in listed:
            return ToolResult.mistake("unknown-tool", f"No tool {tool!r}. {suggest(tool, listed)}")
        if tool == SUBMIT_ANSWER.name:
            return self._submit(arguments)
        if self.budget.refuses():
            return _ration_spent(f"{self.budget.limit_s:g} s of server time", "over-budget")
        if self._recorded_bytes > limits.EPISODE_RESULT_BYTES:
            return _ration_spent(f"{limits.in_mib(limits.EPISODE_RESULT_BYTES)} of tool results")
        with self.budget.spending(self._deadline) as deadline:
            result = self._backend.call(tool, arguments, deadline)
        size = len(json.dumps([result.content, result.structured]))
        if size > limits.TOOL_RESULT_BYTES:
            limit = limits.in_mib(limits.TOOL_RESULT_BYTES)
            return ToolResult.mistake("too-large", f"The result is over {limit}. Ask for less.")
        self._recorded_bytes += size
        return result

    def _submit(self, arguments: dict[str, Any]) -> ToolResult:
        try:
            self.submission = read_submission(arguments, self.calls)
        except BadSubmission as error:
            return ToolResult.mistake("bad-argument", f"Not submitted: {error}")
        rows, columns = len(self.submission.rows), ", ".join(self.submission.columns)
        return ToolResult.of(f"Submitted {rows} rows with the columns: {columns}.")


def _ration_spent(ration: str, kind: str = "limit") -> ToolResult:
    return ToolResult.mistake(kind, f"Your {ration} are spent. Only submit_answer still works.")


def _nests_too_deeply(value: object, room: int = limits.JSON_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return room == 0 or any(_nests_too_deeply(child, room - 1) for child in children)
