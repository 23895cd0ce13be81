"""Running one episode, and ending up with a record of it whatever happens."""

import contextlib
import dataclasses
import math
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from dataclasses import field
from typing import Any

from pytest_okn.agents.models import Model
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Task
from pytest_okn.core.deadline import Deadline
from pytest_okn.core.episode import FREE
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.episode import Status
from pytest_okn.core.errors import DeadlinePassed
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import InputError
from pytest_okn.core.errors import OverBudget
from pytest_okn.core.stored import now
from pytest_okn.gateway.backend import Backend
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.records.profile import Toolset
from pytest_okn.runs.exam import Brief
from pytest_okn.runs.options import Options

# Raises DeadlinePassed in the block once so many seconds have gone by.
Alarm = Callable[[float], contextlib.AbstractContextManager[object]]
# Agents keep the deadline themselves. The alarm leaves them this long to collect their cost.
GRACE_S = 5.0


@dataclass
class Sitting:
    id: EpisodeId
    model: Model
    brief: Brief
    toolset: Toolset
    options: Options

    status: Status = "error"
    reason: str | None = "the run was interrupted"
    _log: Log = field(default_factory=Log)
    _gateway: Gateway | None = None
    _wall_s: float | None = None  # None until the agent has been called
    _started: str = field(default_factory=now)

    def run(self, tools: contextlib.AbstractContextManager[Backend | None], alarm: Alarm) -> None:
        """Only Ctrl-C gets out of here, and ``episode()`` is good even then."""
        try:
            with tools as backend:  # a server starts and stops outside the deadline
                self._run_agent(backend, alarm)
        except Exception as error:
            if self._wall_s is None:  # otherwise it is only the clean-up that failed
                self.status, self.reason = "error", describe(error)

    def episode(self) -> Episode:
        log, gateway = self._log, self._gateway
        spend = Spend(usd=log.cost_usd, complete=log.cost_complete and log.cost_usd is not None)
        return Episode(
            id=self.id,
            status=self.status,
            reason=self.reason,
            started=self._started,
            system=self._system(),
            prompt=self.brief.prompt,
            calls=list(gateway.calls) if gateway else [],
            submission=gateway.submission if gateway else None,
            final_message=log.final_message,
            effort=self.model.effort,
            resolved_model=log.resolved_model,
            agent_version=log.agent_version,
            input_tokens=log.input_tokens,
            output_tokens=log.output_tokens,
            spend=FREE if self._wall_s is None else spend,
            server_s=gateway.budget.spent_s if gateway else 0.0,
            wall_s=self._wall_s or 0.0,
        )

    def _run_agent(self, backend: Backend | None, alarm: Alarm) -> None:
        options = self.options
        deadline = Deadline.after(options.timeout)
        if backend:
            self._gateway = Gateway(backend, deadline, self.toolset, options.budget_server)
        task = Task(
            system=self._system(),
            prompt=self.brief.prompt,
            gateway=self._gateway,
            deadline=deadline,
            effort=self.model.effort,
            budget_usd=options.budget_usd,
        )
        started = time.monotonic()
        try:
            self.status, self.reason = self._ending(task, alarm)
        finally:
            self._wall_s = time.monotonic() - started
            if fields := _drop_invalid_fields(self._log):
                self.status, self.reason = "error", f"the agent's log has an invalid {fields[0]}"
            if self._gateway:
                self._gateway.close()
        if self._gateway and self._gateway.crash:
            self.status, self.reason = "error", describe(self._gateway.crash)

    def _ending(self, task: Task, alarm: Alarm) -> tuple[Status, str | None]:
        try:
            with alarm(self.options.timeout + GRACE_S):
                self.model.agent.run(task, self._log)
            if task.deadline.passed:
                raise DeadlinePassed
            if task.budget_usd and (self._log.cost_usd or 0) > task.budget_usd:
                raise OverBudget
        except DeadlinePassed:
            return "timeout", f"the agent had not finished after {self.options.timeout:g} s"
        except OverBudget:
            return "over_budget", f"the agent spent its budget of ${task.budget_usd or 0:g}"
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # SystemExit too: some agents' libraries end with it
            return "error", describe(error)
        return "finished", self._log.stopped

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
    """Reset what could not be saved or summed, so that the rest of the episode can be."""
    invalid = []
    for each in dataclasses.fields(log):
        value = getattr(log, each.name)
        allowed: Any = int | float | None if each.name == "cost_usd" else each.type
        is_amount = isinstance(value, int | float)
        if not isinstance(value, allowed) or (is_amount and not 0 <= value < math.inf):
            setattr(log, each.name, each.default)
            if value is not None:  # an API's way to say that there is none
                invalid.append(each.name)
    return invalid


def describe(error: BaseException) -> str:
    """Expected trouble by its message; anything else is a bug, and gets its traceback."""
    if isinstance(error, EpisodeError | InputError):
        return str(error)
    return f"{type(error).__name__}: {error}\n{''.join(traceback.format_exception(error))}"
