"""One question to a supporting model, and the ledger that keeps what it cost."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from typing import Literal

from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.protocol import Task
from pytest_okn.core.episode import Spend
from pytest_okn.core.stored import Frozen
from pytest_okn.core.thinking import without_thinking
from pytest_okn.kinds.prose.audit import AuditFinding
from pytest_okn.kinds.prose.objects import Unfit
from pytest_okn.kinds.prose.record import JsonObject
from pytest_okn.runs.question import Brief
from pytest_okn.runs.runner import describe
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.processes import interrupts_deferred
from pytest_okn.util.text import fenced_blocks
from pytest_okn.util.text import well_formed

ModelRole = Literal["extractor", "judge", "editor"]


class ReviewCall(Frozen):
    """One call to an extractor, a judge or an editor: its reply, its cost and what was read."""

    role: ModelRole
    reply: str = ""
    spend: Spend = Spend()
    resolved_model: str | None = None
    stopped: str | None = None  # why the model could not finish its reply
    failure: str | None = None  # why no reply came
    problem: str | None = None  # why the reply was not used
    findings: list[AuditFinding] = []
    objects: JsonObject | None = None  # an extraction that was accepted
    score: float | None = None


class Ledger:
    """The calls made about one piece of prose. A review goes on from where they end."""

    def __init__(self, calls: list[ReviewCall]) -> None:
        self.calls = list(calls)
        self.new_calls: list[ReviewCall] = []

    def authorise(self) -> None:
        """Runs before each call, and may raise to prevent it."""

    def add(self, call: ReviewCall) -> None:
        self.calls.append(call)
        self.new_calls.append(call)

    def replies(self, role: ModelRole) -> list[ReviewCall]:
        return [call for call in self.calls if call.role == role and not call.failure]


class NoReply(EpisodeError):
    """A supporting model could not be asked."""


@dataclass(frozen=True)
class SupportingModel:
    """A model that serves as extractor, judge or editor, and is not itself under test."""

    role: ModelRole
    model: Model
    timeout_s: float

    def ask(
        self, brief: Brief, ledger: Ledger, read: Callable[[ReviewCall], dict[str, Any]]
    ) -> None:
        """Ask the model once, and add the call to the ledger, even on Ctrl-C.

        ``read`` parses the reply into further fields of the call. Raise ``NoReply`` if the call
        failed.
        """
        ledger.authorise()
        log = Log()
        task = Task(*brief, None, Deadline.after(self.timeout_s), self.model.effort)
        failure: str | None = "it was interrupted"
        try:
            self.model.agent.run(task, log)
            failure = None
        except DeadlinePassed:
            failure = f"it had not finished after {self.timeout_s:g} s"
        except Exception as error:
            failure = describe(error)
        finally:
            with interrupts_deferred():
                call = self._call(log, failure)
                try:
                    call = call if failure else call.model_copy(update=read(call))
                except Exception as error:  # a user's validator, most likely
                    failure = describe(error)
                    call = self._call(log, failure)
                ledger.add(call)
        if failure:
            raise NoReply(f"the {self.role} {self.model.name} failed: {failure}")

    def _call(self, log: Log, failure: str | None) -> ReviewCall:
        return ReviewCall(
            role=self.role,
            reply=log.final_message or "",
            spend=Spend(usd=log.cost_usd, complete=log.cost_complete and log.cost_usd is not None),
            resolved_model=log.resolved_model,
            stopped=log.stopped,
            failure=failure,
        )


def json_in(reply: str) -> JsonObject:
    """Return the JSON object in a model's reply, or raise ``Unfit``.

    A nested object is never returned, since a reply that was cut short would still offer one.
    """
    text = without_thinking(reply)
    outermost = text[text.find("{") : text.rfind("}") + 1]
    for candidate in (reply, *reversed(fenced_blocks(text)), outermost):
        try:
            data = well_formed(json.loads(candidate, strict=False))
        except (ValueError, RecursionError):
            continue
        if isinstance(data, dict):
            return data
    raise Unfit("the reply holds no complete JSON object")


def spend_by_role(calls: list[ReviewCall]) -> dict[str, Spend]:
    roles = dict.fromkeys(call.role for call in calls)
    return {role: Spend.total(call.spend for call in calls if call.role == role) for role in roles}
