"""What an agent is given, and what it gives back."""

from dataclasses import dataclass
from dataclasses import field
from typing import Protocol

from pydantic import JsonValue

from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.core.rates import Rates
from pytest_okn.core.turns import Part
from pytest_okn.core.turns import Turn
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import well_formed


@dataclass(frozen=True)
class Task:
    """One episode, as the agent sees it. Neither the record nor its key is here."""

    system: str
    prompt: str
    gateway: Gateway | None  # None when the task has no tools
    deadline: Deadline
    effort: str | None = None
    budget_usd: float | None = None
    question: QuestionInfo | None = None  # None for an extractor or a judge


@dataclass
class Log:
    """An agent's record of its episode.

    It is filled in as the agent goes, so that an episode cut short still has its cost.
    """

    final_message: str = ""
    cost_usd: float | None = None
    cost_complete: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    resolved_model: str | None = None
    agent_version: str | None = None
    stopped: str | None = None  # why the model could not go on: turn limit, full context, refusal
    is_replay: bool = False  # the reply was made elsewhere, so how long it took is unknown
    turns: list[Turn] = field(default_factory=list)
    effort: str | None = None  # starts as the task's; set it if another was really sent
    warning: str | None = None  # what a reader should know of the episode; it changes no grade
    cache_read_tokens: int | None = None  # these two are among input_tokens
    cache_write_tokens: int | None = None
    prices: list[Rates] = field(default_factory=list)  # each one that cost_usd rests on

    def add_turn(
        self,
        text: str | None = None,
        *,
        reasoning: str | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cache_read_tokens: int | None = None,
        cache_write_tokens: int | None = None,
    ) -> None:
        """Keep one reply of the model. The tool calls that follow count as this turn's."""
        parts = [Part(type="reasoning", text=well_formed(reasoning))] if reasoning else []
        parts += [Part(type="text", text=well_formed(text))] if text else []
        turn = Turn(
            parts=parts,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cache_read_tokens,
            cache_write_tokens=cache_write_tokens,
        )
        self.turns.append(turn)

    def add_malformed_call(self, tool: str, arguments: str, problem: str) -> None:
        """Keep a call that could not be made: its arguments as written, and what was wrong."""
        tool, arguments, problem = well_formed([tool, arguments, problem])
        self._add(Part(type="malformed_call", tool=tool, text=arguments, problem=problem))

    def add_call(self, number: int) -> None:
        """Add the gateway's ``number``th call to the latest turn. The run does this, not agents."""
        self._add(Part(type="call", call=number))

    def _add(self, part: Part) -> None:
        if not self.turns:
            self.add_turn()
        self.turns[-1].parts.append(part)

    def __setattr__(self, name: str, value: object) -> None:
        # This is where an agent's text enters.
        super().__setattr__(name, well_formed(value) if isinstance(value, str) else value)


class Agent(Protocol):
    """The system under test: anything that can work on a task and fill in a log."""

    def run(self, task: Task, log: Log) -> None:
        """Work on ``task`` until the model is done.

        Raise ``DeadlinePassed`` or ``OverBudget`` when stopped by one, and ``EpisodeError`` for
        trouble that is not the model's doing. An agent that overruns the deadline is interrupted
        by a ``BaseException``, so clean up in ``finally``.
        """


@dataclass(frozen=True)
class Model:
    """What one ``--okn-model`` name stands for: an agent, its effort and how it is priced."""

    name: str
    agent: Agent
    effort: str | None
    priced: bool  # whether its episodes have a cost in dollars
    identity: dict[str, JsonValue]  # what a resumed run must find unchanged; holds no secret
    may_report_cost: bool = False  # with no price, its first reply shows whether it has a cost


def check_effort(name: str, effort: str | None, known: tuple[str, ...]) -> None:
    if effort and effort not in known:
        raise InputError(
            f"--okn-effort: {name} cannot take the effort {effort!r}. "
            f"Choose from: {', '.join(known)}."
        )
