"""Running one episode, and ending up with a record of it whatever happens."""

import contextlib
import dataclasses
import functools
import math
import time
import traceback
from collections.abc import Callable
from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import field
from typing import Any

from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.protocol import Task
from pytest_okn.core.episode import FREE
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.episode import Status
from pytest_okn.core.offer import Offer
from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.core.rates import Rates
from pytest_okn.core.stored import now
from pytest_okn.core.turns import Turn
from pytest_okn.gateway.gateway import Backend
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.gateway.gateway import offer_of
from pytest_okn.gateway.inquiry import awaits_evidence
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.records.graph_specs import Toolset
from pytest_okn.runs.options import Options
from pytest_okn.runs.question import Brief
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import ApiSilent
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import OverBudget
from pytest_okn.util.errors import StopRun
from pytest_okn.util.text import well_formed

# Raises DeadlinePassed in the block once the deadline is GRACE_S past.
Alarm = Callable[[Deadline], contextlib.AbstractContextManager[object]]
# Agents keep the deadline themselves. The alarm leaves them this long to collect their cost.
GRACE_S = 5.0


@dataclass
class EpisodeRunner:
    """Runs one agent on one question, and can describe the episode at any point."""

    id: EpisodeId
    model: Model
    brief: Brief
    toolset: Toolset
    options: Options
    question: QuestionInfo | None = None
    # Saves a draft, in case of a kill.
    keep: Callable[[Episode, Offer | None], None] = lambda episode, offer: None

    status: Status = "error"
    reason: str | None = "the run was interrupted"
    offer: Offer | None = None
    stop: StopRun | None = None  # why no more episodes should start
    _is_cut_short: bool = False
    _api_outage: str | None = None
    _kept_usd: float | None = None
    _log: Log = field(default_factory=Log)
    _gateway: Gateway | None = None
    _wall_s: float | None = None  # None until the agent has been called
    _agent_started: float = 0.0
    _deadline: Deadline | None = None
    _started: str = field(default_factory=now)

    def run(self, tools: contextlib.AbstractContextManager[Backend | None], alarm: Alarm) -> None:
        """Run the agent and record how it ended.

        Only Ctrl-C is raised, and ``episode()`` is valid even then.
        """
        self._log.effort = self.model.effort
        try:
            with tools as backend:  # a server starts and stops outside the deadline
                self._run_agent(backend, alarm)
        except Exception as error:
            # Once the agent has run, it is only the clean-up that failed.
            if self._wall_s is None or isinstance(error, StopRun):
                self._fail(error)

    def episode(self, **changes: Any) -> Episode:
        """Return the episode as it stands now, with ``changes`` in place of those fields."""
        log, gateway = self._log, self._gateway
        spend = Spend(usd=log.cost_usd, complete=log.cost_complete and log.cost_usd is not None)
        as_it_stands = functools.partial(
            Episode,
            id=self.id,
            status=self.status,
            reason=self.reason,
            started=self._started,
            system=self._system(),
            prompt=self.brief.prompt,
            offer=self.offer.hash if self.offer else None,
            turns=log.turns,
            calls=list(gateway.calls) if gateway else [],
            submission=gateway.submission if gateway else None,
            final_message=log.final_message,
            effort=log.effort,
            resolved_model=log.resolved_model,
            agent_version=log.agent_version,
            input_tokens=log.input_tokens,
            output_tokens=log.output_tokens,
            cache_read_tokens=log.cache_read_tokens,
            cache_write_tokens=log.cache_write_tokens,
            prices=log.prices,
            spend=FREE if self._wall_s is None else spend,
            server_s=gateway.budget.spent_s if gateway else 0.0,
            wall_s=self._wall_s or 0.0,
            waited_s=self._deadline.postponed_s if self._deadline else 0.0,
            is_replay=log.is_replay,
            is_cut_short=self._is_cut_short,
            api_outage=self._api_outage,
            warnings=list(self._warnings()),
        )
        return as_it_stands(**changes)

    @property
    def _has_submitted(self) -> bool:
        gateway = self._gateway
        return gateway is not None and gateway.submission is not None and not gateway.crash

    @property
    def _has_overspent(self) -> bool:
        budget = self.options.budget_usd
        return budget is not None and (self._log.cost_usd or 0) > budget

    def _warnings(self) -> Iterator[str]:
        asked, sent = self.model.effort, self._log.effort
        if asked and sent != asked:
            yield f"{self.model.name} cannot take the effort {asked}, and ran with {sent or 'none'}"
        yield from (self._log.warning or "").splitlines()

    def _fail(self, error: BaseException) -> None:
        self.status, self.reason = "error", describe(error)
        self.stop = error if isinstance(error, StopRun) else self.stop

    def _on_call(self, number: int) -> None:
        assert self._gateway
        self._log.add_call(number)
        call = self._gateway.calls[number]
        if call.tool == SUBMIT_ANSWER.name or self._log.cost_usd != self._kept_usd:
            with contextlib.suppress(TypeError, ValueError):  # an invalid log is reported later
                self._keep()

    def _keep(self) -> None:
        self._kept_usd = self._log.cost_usd
        killed: dict[str, object] = {
            "reason": "the run was killed",
            "spend": Spend(usd=self._kept_usd),
            "wall_s": time.monotonic() - self._agent_started,
        }
        if self._gateway and self._has_submitted:
            calls = self._gateway.calls_with_doubts()
            killed |= {"status": "finished", "is_cut_short": True, "calls": calls}
        else:  # they will not be graded, and can be large
            killed |= {"calls": [], "turns": []}
        self.keep(self.episode(**killed), self.offer)

    def _run_agent(self, backend: Backend | None, alarm: Alarm) -> None:
        options = self.options
        self._deadline = deadline = Deadline.after(options.timeout)
        if backend:
            self.offer = offer_of(backend, self.toolset)
            self._gateway = Gateway(
                backend, deadline, self.toolset, options.budget_server, self._on_call
            )
        task = Task(
            system=self._system(),
            prompt=self.brief.prompt,
            gateway=self._gateway,
            deadline=deadline,
            effort=self.model.effort,
            budget_usd=options.budget_usd,
            question=self.question,
        )
        self._agent_started = time.monotonic()
        self._keep()
        try:
            self.status, self.reason = self._ending(task, alarm)
        except KeyboardInterrupt:
            if self._has_submitted:
                self.status, self._is_cut_short = "finished", True
            raise
        finally:
            self._wall_s = time.monotonic() - self._agent_started
            if fields := _drop_invalid_fields(self._log):
                self.status, self.reason = "error", f"the agent's log has an invalid {fields[0]}"
            if self._gateway:
                self._gateway.close()
        if self._gateway and self._gateway.crash:
            self._fail(self._gateway.crash)
        elif self._gateway and backend:
            # With neither evidence to gather nor a server to stop, the final save comes next.
            if backend.server or awaits_evidence(self._gateway.calls):
                self.keep(self.episode(), self.offer)
            self._gateway.gather_evidence()

    def _ending(self, task: Task, alarm: Alarm) -> tuple[Status, str | None]:
        try:
            with alarm(task.deadline):
                self.model.agent.run(task, self._log)
            if task.deadline.passed:
                raise DeadlinePassed
            if self._has_overspent:
                raise OverBudget
        except (EpisodeError, ApiSilent) as trouble:
            return self._ending_in(trouble)
        except DeadlinePassed:
            return "timeout", f"the agent had not finished after {self.options.timeout:g} s"
        except OverBudget:
            return self._over_budget()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # SystemExit too: some agents' libraries end with it
            return "error", describe(error)
        return "finished", self._log.stopped

    def _ending_in(self, trouble: EpisodeError | ApiSilent) -> tuple[Status, str]:
        """Return the status and reason after a failure that is not the model's doing.

        An answer that the model has already handed in still counts.
        """
        reason = well_formed(str(trouble))
        self.stop = trouble if isinstance(trouble, StopRun) else None
        if self._has_submitted:
            if self._has_overspent:
                return self._over_budget()
            self._is_cut_short = True
            return "finished", reason
        if isinstance(trouble, ApiSilent):
            self._api_outage = reason
            return "timeout", f"{reason}, and the {self.options.timeout:g} s ran out"
        return "error", reason

    def _over_budget(self) -> tuple[Status, str]:
        return "over_budget", f"the agent spent its budget of ${self.options.budget_usd or 0:g}"

    def _system(self) -> str:
        parts = [self.brief.system]
        if self._gateway and self.options.budget_server:
            parts.append(
                f"Your tool calls may take {self.options.budget_server:g} s of server time in "
                "all. Each result says what is left. After that, only submit_answer works."
            )
        if self.options.budget_usd:
            parts.append(
                f"You may spend ${self.options.budget_usd:g} on tokens. Finish within that, or "
                "your answer does not count."
            )
        return "\n\n".join(parts)


def _drop_invalid_fields(log: Log) -> list[str]:
    """Reset the log's fields that could not be saved or summed, and return their names."""
    invalid = []
    for each in dataclasses.fields(log):
        value = getattr(log, each.name)
        if kind := {"turns": Turn, "prices": Rates}.get(each.name):
            if not isinstance(value, list) or not all(isinstance(item, kind) for item in value):
                setattr(log, each.name, [])
                invalid.append(each.name)
            continue
        allowed: Any = int | float | None if each.name == "cost_usd" else each.type
        is_amount = isinstance(value, int | float)
        if not isinstance(value, allowed) or (is_amount and not 0 <= value < math.inf):
            setattr(log, each.name, each.default)
            if value is not None:  # an API's way to say that there is none
                invalid.append(each.name)
    return invalid


def describe(error: BaseException) -> str:
    """Return an expected error's message. Any other error is a bug, and gets its traceback too."""
    if isinstance(error, EpisodeError | InputError):
        return well_formed(str(error))
    trace = "".join(traceback.format_exception(error))
    return well_formed(f"{type(error).__name__}: {error}\n{trace}")
