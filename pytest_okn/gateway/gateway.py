"""One episode's gateway: it records tool calls, and applies the toolset and the budgets."""

import contextlib
import json
import threading
import time
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from typing import Protocol

from pytest_okn.core.offer import Offer
from pytest_okn.core.offer import ServerInfo
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway.inquiry import Inquiry
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.gateway.submission import BadSubmission
from pytest_okn.gateway.submission import read_submission
from pytest_okn.records.graph_specs import UNCHANGED
from pytest_okn.records.graph_specs import Toolset
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import suggest
from pytest_okn.util.text import well_formed

_CLOSING_S = 2.0


class Backend(Protocol):
    """What stands behind the gateway: the built-in tools, or an MCP server."""

    @property
    def server(self) -> ServerInfo | None: ...

    @property
    def instructions(self) -> str | None: ...

    @property
    def tools(self) -> Sequence[Tool]: ...

    def call(self, tool: str, arguments: dict[str, Any], deadline: Deadline) -> ToolResult:
        """Call a listed tool, from any thread. A failure is a result with a fault.

        ``deadline`` is the episode's or its budget's, so running into it is no upstream fault.
        """


@dataclass
class ServerBudget:
    """Server time: counted always, and rationed when the run has a budget for it."""

    limit_s: float | None = None
    spent_s: float = 0.0

    def refuses(self) -> bool:
        """Return whether the budget is spent."""
        return self.limit_s is not None and self.spent_s >= self.limit_s

    @contextlib.contextmanager
    def spending(self, deadline: Deadline) -> Iterator[Deadline]:
        """Charge the block's time to the budget, and yield ``deadline`` capped at the time left."""
        started = time.monotonic()
        if self.limit_s is not None:
            deadline = min(deadline, Deadline.after(self.limit_s - self.spent_s))
        try:
            yield deadline
        finally:
            self.spent_s += time.monotonic() - started

    def tell(self, result: ToolResult) -> ToolResult:
        """Return ``result`` with a note of the server time left, if there is a limit."""
        if self.limit_s is None:
            return result
        left = max(0.0, self.limit_s - self.spent_s)
        note = f"Server time left: {left:.1f} s of {self.limit_s:g} s."
        # claude shows a model the structured result alone, if there is one.
        structured = result.structured
        if isinstance(structured, dict):
            structured = structured | {"okn_budget": note}
        content = [*result.content, {"type": "text", "text": note}]
        return result.model_copy(update={"content": content, "structured": structured})


def _ignore(number: int) -> None:
    pass


class Gateway:
    """Passes one episode's tool calls to a backend, and records them and the submitted answer.

    Agents use ``instructions``, ``tools`` and ``call``; the rest is for the run.
    """

    def __init__(
        self,
        backend: Backend,
        deadline: Deadline,
        toolset: Toolset = UNCHANGED,
        budget_server_s: float | None = None,
        on_call: Callable[[int], None] = _ignore,
    ) -> None:
        self._backend = backend
        self._deadline = deadline
        self._toolset = toolset
        self._on_call = on_call
        self._started = time.monotonic()
        # One call at a time: the trace has one order, and server time is never counted twice.
        self._turnstile = threading.Lock()
        self._closed = False
        self._recorded_bytes = 0
        self._cut_short: set[int] = set()  # the calls that the deadline or the budget ended
        self.instructions = backend.instructions
        self.tools: list[Tool] = [
            *_offered(backend, self._toolset),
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
        """Wait for the call in flight, and refuse all later ones.

        Failures that could be the agent's or the server's fault are marked for ``gather_evidence``.
        """
        self._closed = True
        if self._turnstile.acquire(timeout=_CLOSING_S):
            self._turnstile.release()
        self.calls[:] = self.calls_with_doubts()
        self._on_call = _ignore  # it refers to our owner, and the cycle would keep every result

    def calls_with_doubts(self) -> list[ToolCall]:
        """Return the calls so far, with each failure of unclear cause marked as yet to be checked.

        A failure with that mark is not blamed on the agent.
        """
        return Inquiry(self._backend, list(self.calls)).with_doubts(self._cut_short)

    def gather_evidence(self) -> None:
        """Send test queries to learn whether the agent or the server caused each unclear failure.

        The findings are stored on the calls. Call this after ``close``.
        """
        if not self._turnstile.locked():  # or a call that never ended still has the backend
            self.calls = Inquiry(self._backend, self.calls).with_evidence()

    def _record(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        pinned = self._toolset.pin.get(tool, {})
        started = time.monotonic()
        if _nests_too_deeply(arguments):
            arguments = {}
            result = ToolResult.mistake("bad-argument", "The arguments are nested too deeply.")
        else:
            tool, arguments = well_formed(tool), well_formed(arguments)
            result = self._dispatch(tool, arguments | pinned)
        call = ToolCall(
            tool=tool,
            arguments=arguments,
            pinned=pinned,
            result=result,
            started_s=started - self._started,
            duration_s=time.monotonic() - started - result.retried_s,
        )
        self.calls.append(call)
        self._on_call(len(self.calls) - 1)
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
        self.budget.spent_s -= result.retried_s
        if deadline.passed:
            self._cut_short.add(len(self.calls))
        size = len(json.dumps([result.content, result.structured, result.whole]))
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


def offer_of(backend: Backend, toolset: Toolset) -> Offer:
    """Return the tools and instructions that an agent gets under ``toolset``, without secrets."""
    tools = _offered(backend, toolset)
    return Offer(server=backend.server, instructions=backend.instructions, tools=tools).redacted()


def _offered(backend: Backend, toolset: Toolset) -> list[Tool]:
    """Return the tools that the toolset leaves, with the descriptions that it gives them."""
    return [
        tool.model_copy(update={"description": toolset.describe[tool.name]})
        if tool.name in toolset.describe
        else tool
        for tool in backend.tools
        if toolset.offers(tool.name)
    ]


def _ration_spent(ration: str, kind: str = "limit") -> ToolResult:
    return ToolResult.mistake(kind, f"Your {ration} are spent. Only submit_answer still works.")


def _nests_too_deeply(value: object, room: int = limits.JSON_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return room == 0 or any(_nests_too_deeply(child, room - 1) for child in children)
