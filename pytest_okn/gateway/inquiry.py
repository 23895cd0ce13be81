"""Finding out whose fault a failed call was, after the episode and outside its time limits."""

import json
import time
from collections.abc import Collection
from collections.abc import Sequence
from typing import TYPE_CHECKING
from typing import Any

from pytest_okn.core.tools import Evidence
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.blame import doubtful_fault
from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.gateway.dialects import queries_in
from pytest_okn.gateway.reading import CallReading
from pytest_okn.graph import evidence
from pytest_okn.graph.source import Remote
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline

if TYPE_CHECKING:
    from pytest_okn.gateway.gateway import Backend

_TRIVIAL_FOR_A_SERVER_S = 30.0  # one that was cut off has to start again first

_ToolAndArguments = tuple[str, dict[str, Any]]


class Inquiry:
    """Gathers evidence on calls whose failure could be either the agent's fault or upstream.

    It sends a trivial query, and may repeat the call that failed.
    """

    def __init__(self, backend: "Backend", calls: Sequence[ToolCall]) -> None:
        self._backend = backend
        self._saved = calls
        self._calls = [_with(call, None) if call.evidence else call for call in calls]
        self._is_builtin = isinstance(backend, BuiltinTools)
        self._repeats_end = Deadline.after(limits.REPEATS_S)
        self._found: dict[str, Evidence] = {}  # by request
        self._dead: dict[str, Fault] = {}  # a trivial query that hangs is waited for only once

    def with_doubts(self, cut_short: Collection[int]) -> list[ToolCall]:
        """Return the calls, with each failure of unclear cause marked as yet to be checked.

        ``cut_short`` has the indexes of the calls that the deadline or the budget ended. The check
        will not repeat those.
        """
        if isinstance(self._backend, BuiltinTools) and not isinstance(self._backend.source, Remote):
            return self._calls  # a store knows whose fault a failure is
        return [
            _with(call, Evidence(pending="trivial query" if at in cut_short else "both queries"))
            if (fault := doubtful_fault(call)) and self._trivial_request(call, fault)
            else call
            for at, call in enumerate(self._calls)
        ]

    def with_evidence(self) -> list[ToolCall]:
        """Check each failure that is marked as unclear, and return the calls with the findings.

        The failed query is sent again, beside a trivial one, to tell an outage from a bad query.
        """
        return [
            _with(call, self._evidence(call, saved.evidence.pending == "both queries"))
            if saved.evidence and saved.evidence.pending
            else saved
            for call, saved in zip(self._calls, self._saved, strict=True)
        ]

    def _evidence(self, call: ToolCall, may_repeat: bool) -> Evidence | None:
        fault = doubtful_fault(call)
        trivial = self._trivial_request(call, fault) if fault else None
        if not (fault and trivial):
            return None
        key = json.dumps([call.tool, call.sent, fault.kind, may_repeat])
        if key not in self._found:
            may_repeat = may_repeat and not self._repeats_end.passed
            self._found[key] = evidence.gather(
                fault,
                trivial=lambda: self._send_trivial(trivial),
                repeat=(lambda: self._repeat(call)) if may_repeat else None,
            )
        return self._found[key]

    def _trivial_request(self, call: ToolCall, fault: Fault) -> _ToolAndArguments | None:
        """Return a tool and arguments like those of ``call``, but with a query that ought to work.

        Sending them tests whether the server is up. Return None if the call ran no query, or no
        such request is known.
        """
        if self._is_builtin:
            return "query", {"sparql": evidence.TRIVIAL_QUERY}
        reading = CallReading(call)
        if reading.query_argument is None or not queries_in(reading):
            return None
        # The agent's other arguments, such as a graph's name, may be what was wrong.
        worked = (each for each in self._calls if each.tool == call.tool and not classify(each))
        model = next(worked, call)
        others = {name: v for name, v in model.arguments.items() if name != reading.query_argument}
        if model is call and fault.kind == "unexplained" and _names_any(fault.message, others):
            return None
        return call.tool, model.sent | {reading.query_argument: evidence.TRIVIAL_QUERY}

    def _send_trivial(self, request: _ToolAndArguments) -> Fault | None:
        key = json.dumps(request)
        seconds = evidence.TRIVIAL_S if self._is_builtin else _TRIVIAL_FOR_A_SERVER_S
        fault = self._dead.get(key) or self._send(request, Deadline.after(seconds))
        if fault:
            self._dead[key] = fault
        return fault

    def _repeat(self, call: ToolCall) -> Fault | None:
        return self._send((call.tool, call.sent), Deadline.after(limits.REPEATS_S))

    def _send(self, request: _ToolAndArguments, deadline: Deadline) -> Fault | None:
        tool, arguments = request
        started = time.monotonic()
        result = self._backend.call(tool, arguments, deadline)
        took_s = time.monotonic() - started
        return classify(ToolCall(tool=tool, arguments=arguments, result=result, duration_s=took_s))


def awaits_evidence(calls: Sequence[ToolCall]) -> bool:
    """Return whether any failed call still awaits the test queries that show whose fault it was."""
    return any(call.evidence and call.evidence.pending for call in calls)


def _with(call: ToolCall, found: Evidence | None) -> ToolCall:
    return call.model_copy(update={"evidence": found})


def _names_any(message: str, arguments: dict[str, Any]) -> bool:
    words = {*arguments, *(value for value in arguments.values() if isinstance(value, str))}
    return any(word.lower() in message.lower() for word in words if word)
