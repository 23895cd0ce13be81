"""What an agent is given, and what it gives back."""

from dataclasses import dataclass
from typing import Protocol

from pytest_okn.core.deadline import Deadline
from pytest_okn.gateway.gateway import Gateway


@dataclass(frozen=True)
class Task:
    """One episode, as the agent sees it. Neither the record nor its key is here."""

    system: str
    prompt: str
    gateway: Gateway | None  # None when the task has no tools
    deadline: Deadline
    effort: str | None = None
    budget_usd: float | None = None


@dataclass
class Log:
    """Filled in as the agent goes, so that an episode cut short still has its cost."""

    final_message: str = ""
    cost_usd: float | None = None
    cost_complete: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    resolved_model: str | None = None
    agent_version: str | None = None
    stopped: str | None = None  # why the model could not go on: turn limit, full context, refusal


class Agent(Protocol):
    def run(self, task: Task, log: Log) -> None:
        """Work on ``task`` until the model is done.

        Raise ``DeadlinePassed`` or ``OverBudget`` when stopped by one, and ``EpisodeError`` for
        trouble that is not the model's doing. An agent that overruns the deadline is interrupted
        by a ``BaseException``, so clean up in ``finally``.
        """
