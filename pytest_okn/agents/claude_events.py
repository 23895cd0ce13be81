"""What ``claude -p --output-format stream-json`` says about an episode."""

from collections.abc import Mapping
from typing import Any
from typing import TypeVar

from pytest_okn.agents import endings
from pytest_okn.agents.protocol import Log
from pytest_okn.core.deadline import Deadline
from pytest_okn.core.errors import DeadlinePassed
from pytest_okn.core.errors import OverBudget
from pytest_okn.core.text import read_json

_T = TypeVar("_T", str, int, list[Any], dict[str, Any])
_Event = Mapping[str, Any]

_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_STOPS = {
    "max_turns": endings.TURN_LIMIT,
    "prompt_too_long": endings.FULL_CONTEXT,
    "blocking_limit": endings.FULL_CONTEXT,
    "refusal": endings.REFUSAL,
    "max_output_tokens": endings.CUT_OFF,
}
_ABSURD = 1e15  # as dollars, tokens or milliseconds
_LOG_IN = "Run `claude auth login`, or check ANTHROPIC_API_KEY."


class Events:
    """Reads the stream line by line. What it does not understand it skips, and never trusts."""

    def __init__(self, expected_tools: int) -> None:
        self.wrong_setup: str | None = None  # why the episode must not go on
        self._expected_tools = expected_tools
        self._init: _Event | None = None
        self._result: _Event | None = None
        self._model = ""
        self._message_id = ""
        self._texts: list[str] = []  # of the latest message
        self._usages: list[dict[str, Any]] = []  # for when there is no result
        self._api_error = ""  # claude's name for the error that it gave up on
        self._failing: str | None = None  # how the current request last failed
        self._sent_at: Deadline | None = None  # when the open request was, or will be, sent
        self._streaming = False
        self._uncounted = False  # some request may have been billed, and is not in the total

    @property
    def ended(self) -> bool:
        return self._result is not None

    def feed(self, line: bytes) -> None:
        try:
            event = read_json(line)
        except ValueError:
            return
        match event:
            case {"type": "system", "subtype": "init"}:
                self._init = event
                self.wrong_setup = self._check_tools(event)
            case {"type": "system", "subtype": "status", "status": "requesting"}:
                self._sent_at = Deadline.after(0)
            case {"type": "system", "subtype": "api_retry"}:
                status = _get(event, "error_status", int)
                self._failing = f"HTTP {status}" if status else "no connection"
                self._request_failed(billable=endings.may_be_billed(status or None))
                self._sent_at = Deadline.after((_amount(event, "retry_delay_ms") or 0) / 1000)
            case {"type": "stream_event", "event": dict(part)}:
                self._read_part(part)
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                self._api_error = _get(event, "error", str)
                status = _get(event, "api_error_status", int)
                # A refusal or a cut-off reply is reported this way too, but has been counted.
                if self._sent_at is not None:
                    free = self._api_error in ("authentication_failed", "invalid_request")
                    self._request_failed(not free and endings.may_be_billed(status or None))
            case {"type": "assistant", "message": dict(message)}:
                self._read_message(message)
            case {"type": "result"}:
                self._result = event

    def fill(self, log: Log) -> None:
        """Write down all that is known so far."""
        init, result = self._init or {}, self._result or {}
        log.agent_version = _get(init, "claude_code_version", str) or None
        log.resolved_model = self._model or _get(init, "model", str) or None
        log.final_message = "\n".join(self._texts)
        usages = self._usages or ([usage] if (usage := _get(result, "usage", dict)) else [])
        if usages:
            log.input_tokens = sum(_count(u, name) for u in usages for name in _INPUT_TOKENS)
            log.output_tokens = sum(_count(u, "output_tokens") for u in usages)
        in_flight = self._streaming or (self._sent_at is not None and self._sent_at.passed)
        cost = _amount(result, "total_cost_usd")
        log.cost_complete = cost is not None and not in_flight and not self._uncounted
        log.cost_usd = cost if cost or log.cost_complete else None

    def conclude(self, log: Log, in_time: bool, last_words: str) -> None:
        """Return if the model had its go, and otherwise raise what stopped it."""
        if self.wrong_setup:
            raise endings.error(self.wrong_setup)
        if not in_time and self._init is None:
            raise endings.error("claude had not started by the deadline. Raise --okn-timeout.")
        if not in_time:
            raise endings.still_failing(self._failing) if self._failing else DeadlinePassed()
        if self._result is None or self._init is None:
            said = _complaint(self._result or {}) or last_words
            raise endings.error(f"claude ended early: {said}. Check that `claude -p hi` works.")
        result = self._result
        reason = _get(result, "terminal_reason", str)
        if reason == "budget_exhausted":
            raise OverBudget(endings.BUDGET_SPENT)
        signs = (reason, _get(result, "stop_reason", str), self._api_error)
        log.stopped = next((_STOPS[sign] for sign in signs if sign in _STOPS), None)
        if log.stopped or (result.get("is_error") is False and result.get("subtype") == "success"):
            return
        status = _get(result, "api_error_status", int) or None
        remedy = _LOG_IN if self._api_error == "authentication_failed" else endings.remedy(status)
        raise endings.error(f"claude failed: {_complaint(result) or last_words}. {remedy}")

    def _check_tools(self, init: _Event) -> str | None:
        # Without its server claude goes on, and reports success.
        statuses = [_get(server, "status", str) for server in _get(init, "mcp_servers", list)]
        if self._expected_tools and statuses != ["connected"]:
            return (
                f"claude did not connect to the gateway ({', '.join(statuses) or 'not listed'}). "
                "Check that no proxy or managed setting keeps it from MCP servers on 127.0.0.1."
            )
        tools = [str(tool) for tool in _get(init, "tools", list)]
        if len(tools) != self._expected_tools:
            return (
                f"claude would offer the model {len(tools)} tools ({', '.join(tools)}), not the "
                f"gateway's {self._expected_tools}. Withhold those whose schemas it rejects."
            )
        return None

    def _request_failed(self, billable: bool) -> None:
        self._uncounted |= billable or self._streaming
        self._streaming, self._sent_at = False, None

    def _read_part(self, part: _Event) -> None:
        match part.get("type"):
            case "message_start":
                self._uncounted |= self._streaming  # the one before it broke off
                self._streaming, self._sent_at, self._failing = True, None, None
                self._begin_message(_get(part, "message", dict))
            case "message_delta" if self._usages:
                usage = _get(part, "usage", dict)
                self._usages[-1] |= {name: count for name, count in usage.items() if count}
            case "message_stop":
                self._streaming = False

    def _read_message(self, message: _Event) -> None:
        """One block of a message. An unstreamed message is known by its blocks alone."""
        if _get(message, "id", str) != self._message_id:
            self._request_failed(billable=False)
            self._begin_message(message)
        self._failing, self._api_error = None, ""
        blocks = _get(message, "content", list)
        self._texts += filter(None, (_get(block, "text", str) for block in blocks))

    def _begin_message(self, message: _Event) -> None:
        self._message_id, self._texts = _get(message, "id", str), []
        self._model = _get(message, "model", str) or self._model
        self._usages.append(_get(message, "usage", dict))


def _get(parent: object, name: str, kind: type[_T]) -> _T:
    """A field, or the empty value of ``kind`` if the field is missing or is something else."""
    value = parent.get(name) if isinstance(parent, dict) else None
    return value if type(value) is kind else kind()


def _amount(event: _Event, name: str) -> float | None:
    value: Any = event.get(name)
    return float(value) if type(value) in (int, float) and 0 <= value < _ABSURD else None


def _count(usage: _Event, name: str) -> int:
    return int(_amount(usage, name) or 0)


def _complaint(result: _Event) -> str:
    text = _get(result, "result", str) or "; ".join(map(str, _get(result, "errors", list)))
    return endings.quote(text)
