"""What ``claude -p --output-format stream-json`` says about an episode."""

import time

from pytest_okn.agents import endings
from pytest_okn.agents import refusals
from pytest_okn.agents.claude.conversation import Conversation
from pytest_okn.agents.claude.conversation import Event
from pytest_okn.agents.fields import amount_of
from pytest_okn.agents.fields import field_of
from pytest_okn.agents.prices import Bill
from pytest_okn.agents.prices import Pricing
from pytest_okn.agents.prices import enter_totals
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.usage import Usage
from pytest_okn.core.rates import Rates
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import OverBudget
from pytest_okn.util.text import read_json

_STOPS = {
    "max_turns": endings.TURN_LIMIT,
    "prompt_too_long": endings.FULL_CONTEXT,
    "blocking_limit": endings.FULL_CONTEXT,
    "refusal": endings.REFUSAL,
    "max_output_tokens": endings.CUT_OFF,
}
_REMEDIES = {
    "authentication_failed": "Run `claude auth login`, or check ANTHROPIC_API_KEY.",
    "billing_error": endings.remedy(402),
}


class Refused(EpisodeError):
    """The API refused a request, and what the request held may be the cause."""

    def __init__(self, said: str, remedy: str) -> None:
        super().__init__(f"claude failed: {said}. {remedy}")
        self.said = said


class Events:
    """Follows one episode's cost, messages and outcome in claude's stream, line by line.

    Lines that it does not understand are skipped.
    """

    def __init__(
        self,
        expected_tools: int,
        deadline: Deadline,
        pricing: Pricing | None = None,
        budget_usd: float | None = None,
    ) -> None:
        """Prepare to follow claude's event stream, which should list ``expected_tools`` tools.

        With a ``pricing``, use that for the cost and the budget, and not claude's own prices.
        """
        self.trouble: EpisodeError | OverBudget | None = None  # why the episode must not go on
        self.conversation = Conversation()
        self._expected_tools = expected_tools
        self._deadline = deadline
        self._pricing = pricing
        self._budget_usd = budget_usd
        self._init: Event | None = None
        self._result: Event | None = None
        self._applied: Event = {}  # the settings that claude goes by
        self._episode_s = deadline.remaining
        self._tried_at = time.monotonic()  # when the latest request was, or will be, sent
        self._model = ""
        self._api_error = ""  # claude's name for the error that it gave up on
        self._failing: str | None = None  # how the current request last failed
        self._sent_at: Deadline | None = None  # when the open request was, or will be, sent
        self._streaming = False
        self._lacks_stop_reason = False  # the latest streamed reply has not said why it finished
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
                if problem := self._check_tools(event):
                    self.trouble = endings.error(problem)
            case {"type": "system", "subtype": "status", "status": "requesting"}:
                self._sent_at = Deadline.after(0)
                self._tried_at = self._sent_at.at
            case {"type": "system", "subtype": "api_retry"}:
                self._read_retry(event)
            case {"type": "stream_event", "event": dict(part)}:
                self._read_part(part)
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                self._api_error = field_of(event, "error", str)
                status = field_of(event, "api_error_status", int)
                # A refusal or a cut-off reply is reported this way too, but has been counted.
                if self._sent_at is not None:
                    free = self._api_error in ("authentication_failed", "invalid_request")
                    self._request_failed(not free and endings.may_be_billed(status or None))
            case {"type": "assistant", "message": dict(message)}:
                self._read_message(message)
            case {"type": "user", "message": dict(message)}:
                self.conversation.add_results(message)
            case {"type": "control_response", "response": {"response": {"applied": dict(applied)}}}:
                self._applied = applied
            case {"type": "result"}:
                self._result = event

    def fill(self, log: Log) -> None:
        """Write the model, effort, final message, tokens and cost known so far to ``log``."""
        init, result = self._init or {}, self._result or {}
        log.agent_version = field_of(init, "claude_code_version", str) or None
        log.resolved_model = self._model or field_of(init, "model", str) or None
        if "effort" in self._applied:  # claude lowers or drops one that the model cannot take
            log.effort = field_of(self._applied, "effort", str) or None
        log.final_message = self.conversation.last_words
        usages = [message.counted for message in self.conversation.messages]
        usages = usages or ([Usage.of(result)] if "usage" in result else [])
        enter_totals(log, [self._pricing.bill(u) if self._pricing else Bill(u) for u in usages])
        if not self._pricing:
            log.cost_usd, guess = amount_of(result, "total_cost_usd"), self._why_a_guess()
            log.cost_complete = log.cost_usd is not None and not guess
            log.prices = [Rates(source="claude's own figure", guess=guess)] if log.cost_usd else []
        elif not usages:
            log.cost_usd, log.cost_complete = 0.0, self.ended
        in_flight = self._streaming or (self._sent_at is not None and self._sent_at.passed)
        log.cost_complete &= not in_flight and not self._uncounted
        if not (log.cost_usd or log.cost_complete):
            log.cost_usd = None

    def conclude(self, log: Log, in_time: bool, last_words: str) -> None:
        """Once claude has ended, raise if it failed, ran out of time or spent its budget.

        If the model stopped early, as with a full context, put the reason in ``log.stopped``.
        ``in_time`` says that the deadline was met. ``last_words`` is the end of claude's stderr or
        its exit status, to quote if the stream gives no error.
        """
        if self.trouble:
            raise self.trouble
        if not in_time and self._init is None:
            raise endings.error("claude had not started by the deadline. Raise --okn-timeout.")
        if not in_time:
            raise endings.still_failing(self._failing) if self._failing else self._out_of_time()
        if self._result is None or self._init is None:
            said = _complaint(self._result or {}) or last_words
            raise endings.error(f"claude ended early: {said}. Check that `claude -p hi` works.")
        result = self._result
        reason = field_of(result, "terminal_reason", str)
        if reason == "budget_exhausted":
            raise OverBudget(endings.BUDGET_SPENT)
        signs = (reason, field_of(result, "stop_reason", str), self._api_error)
        stopped = next((_STOPS[sign] for sign in signs if sign in _STOPS), None)
        said = _complaint(result) or last_words
        if stopped == endings.FULL_CONTEXT and not self.conversation.messages:
            raise endings.error(f"claude failed: {said}. {refusals.TOO_LONG_AT_THE_START}")
        log.stopped = stopped
        has_succeeded = result.get("is_error") is False and result.get("subtype") == "success"
        if has_succeeded and self._lacks_stop_reason and not stopped:
            what = "the reply broke off: its stream gave no reason to finish"
            raise endings.error(f"claude failed: {what}. {endings.remedy(None)}")
        if stopped or has_succeeded:
            return
        status = field_of(result, "api_error_status", int) or None
        remedy = _REMEDIES.get(self._api_error) or endings.remedy(status)
        if status == 429 and refusals.says_over_quota(said):
            remedy = endings.OVER_QUOTA
        if refusals.is_refusal(status) and self._api_error != "billing_error":
            raise Refused(said, remedy)
        raise endings.error(f"claude failed: {said}. {remedy}")

    def _why_a_guess(self) -> str | None:
        """Return why claude's cost is only a guess, if it is. It prices even unknown models."""
        by_model = field_of(self._result, "modelUsage", dict)
        for model, usage in by_model.items():
            if field_of(usage, "costBasis", str) == "unknown":
                return f"claude has no price for {model}, and took another model's"
        if by_model and self._model and "claude" not in self._model.lower():
            return f"claude took a Claude model's price, and the reply came from {self._model}"
        return None

    def _keep_budget(self) -> None:
        if self._pricing and self._budget_usd is not None:
            so_far = Log()
            self.fill(so_far)
            if (so_far.cost_usd or 0) >= self._budget_usd:
                self.trouble = OverBudget(endings.BUDGET_SPENT)

    def _out_of_time(self) -> DeadlinePassed:
        """Return the exception for a passed deadline: the API's silence, or the model's slowness.

        Silence within a reply that has begun is not counted, since reasoning can be hidden.
        """
        now = time.monotonic()
        silent_s = max(0.0, now - self._sent_at.at) if self._sent_at else 0.0
        return endings.out_of_time(silent_s, self._episode_s, bool(self.conversation.messages))

    def _check_tools(self, init: Event) -> str | None:
        # Without its server claude goes on, and reports success.
        statuses = [
            field_of(server, "status", str) for server in field_of(init, "mcp_servers", list)
        ]
        if self._expected_tools and statuses != ["connected"]:
            return (
                f"claude did not connect to the gateway ({', '.join(statuses) or 'not listed'}). "
                "Check that no proxy or managed setting keeps it from MCP servers on 127.0.0.1."
            )
        tools = [str(tool) for tool in field_of(init, "tools", list)]
        if len(tools) != self._expected_tools:
            return (
                f"claude would offer the model {len(tools)} tools ({', '.join(tools)}), not the "
                f"gateway's {self._expected_tools}. Withhold those whose schemas it rejects."
            )
        return None

    def _read_retry(self, event: Event) -> None:
        """Note a failed request. Neither it nor claude's wait counts against the deadline."""
        status = field_of(event, "error_status", int)
        self._failing = f"HTTP {status}" if status else "no connection"
        self._request_failed(billable=endings.may_be_billed(status or None))
        wait_s = (amount_of(event, "retry_delay_ms") or 0) / 1000
        self._sent_at = Deadline.after(wait_s)
        if not self._deadline.excuse(max(0.0, self._sent_at.at - self._tried_at)):
            self.trouble = endings.waited_too_long(self._failing, wait_s)
        self._tried_at = self._sent_at.at

    def _request_failed(self, billable: bool) -> None:
        self._uncounted |= billable or self._streaming
        self._streaming, self._sent_at = False, None

    def _read_part(self, part: Event) -> None:
        match part.get("type"):
            case "message_start":
                self._uncounted |= self._streaming  # the one before it broke off
                self._streaming, self._sent_at, self._failing = True, None, None
                self._begin_message(field_of(part, "message", dict))
                self._lacks_stop_reason = True
            case "message_delta" if field_of(part, "delta", dict).get("stop_reason"):
                self._lacks_stop_reason = False
                self.conversation.add_part(part)
            case "message_stop":
                self._streaming = False
                self._uncounted |= self._lacks_stop_reason
                self._keep_budget()
            case _:
                self.conversation.add_part(part)

    def _read_message(self, message: Event) -> None:
        """Add a message's blocks. An unstreamed message has no start event, so it begins here."""
        if not self.conversation.has_begun(message):
            self._request_failed(billable=False)
            self._begin_message(message)
        self._failing, self._api_error = None, ""
        self.conversation.add_blocks(message)

    def _begin_message(self, message: Event) -> None:
        self._model = field_of(message, "model", str) or self._model
        self._lacks_stop_reason = False
        self.conversation.begin(message)


def _complaint(result: Event) -> str:
    text = field_of(result, "result", str) or "; ".join(map(str, field_of(result, "errors", list)))
    return endings.quote(text)
