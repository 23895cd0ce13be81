"""An episode: one attempt by one model at one question, with its transcript and cost."""

from collections.abc import Iterable
from typing import Literal
from typing import Self

from pytest_okn.core.condition import Condition
from pytest_okn.core.rates import Rates
from pytest_okn.core.stored import Frozen
from pytest_okn.core.stored import Stored
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.turns import Turn

Status = Literal["finished", "timeout", "over_budget", "error"]
Expander = Literal["agent", "server", "none"]  # who expanded a term to its descendants


class Spend(Frozen):
    """Dollars. Unknown is None; when not ``complete``, ``usd`` is a lower bound or a guess."""

    usd: float | None = None
    complete: bool = False

    @classmethod
    def total(cls, parts: Iterable["Spend"]) -> Self:
        parts = list(parts)
        known = [part.usd for part in parts if part.usd is not None]
        return cls(
            usd=sum(known) if known or not parts else None,
            complete=all(part.complete for part in parts),
        )


FREE = Spend(usd=0.0, complete=True)


class EpisodeId(Condition):
    """Which question, which model, under which conditions, and which attempt."""

    corpus: str
    record: str
    case: str | None = None
    model: str
    attempt: int = 1

    @property
    def question(self) -> str:
        """The record, and its case if it has one."""
        name = f"{self.corpus}/{self.record}".removeprefix("./")
        return f"{name}[{self.case}]" if self.case else name

    @property
    def label(self) -> str:
        """The text in brackets in the episode's pytest id, with hyphens between its parts.

        They are the id of any template values, the model, any toolset, graph hint or prompt that is
        not the default, and the attempt's number.
        """
        axes = Condition.axes()
        condition = (axes[name].in_id.format(v) for name, v in self.condition if name in axes)
        return "-".join(filter(None, (self.case, self.model, *condition, str(self.attempt))))

    @property
    def full_label(self) -> str:
        """A longer ``label``, such as ``model:m/prompt:p/1``, for when two labels would collide."""
        parts = {"case": self.case, "model": self.model, **dict(self.condition)}
        named = (f"{name}:{value}" for name, value in parts.items() if value is not None)
        return "/".join([*named, str(self.attempt)])

    def __str__(self) -> str:
        return f"{self.corpus}/{self.record}[{self.label}]".removeprefix("./")


class Episode(Stored):
    """The stored record of one try: its prompts, tool calls, answer, cost and time.

    It has no grade.
    """

    id: EpisodeId
    status: Status
    reason: str | None = None  # why it ended as it did, unless the agent simply finished
    started: str  # ISO 8601, UTC
    system: str
    prompt: str
    offer: str | None = None  # the hash of the tools and instructions that the agent was offered
    calls: list[ToolCall] = []
    turns: list[Turn] = []
    submission: Answer | None = None
    final_message: str = ""
    effort: str | None = None
    resolved_model: str | None = None
    agent_version: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None  # these two are among input_tokens
    cache_write_tokens: int | None = None
    spend: Spend = Spend()
    prices: list[Rates] = []  # each one that spend rests on
    server_s: float = 0.0
    wall_s: float = 0.0
    waited_s: float = 0.0  # of wall_s, on rate limits and on failed requests to the model's API
    is_replay: bool = False  # the reply was made elsewhere: these times are not the system's
    is_cut_short: bool = False  # by the API or a signal, after an answer was handed in
    api_outage: str | None = None  # how the model's API used up the episode's time
    warnings: list[str] = []
    review_spend: dict[str, Spend] = {}  # on other models that read the reply, by their role
    reply_reused: bool = False  # only the review is new: an earlier try paid for the reply

    @property
    def agent_spend(self) -> Spend:
        """What was paid for the model under test, which is nothing if a saved reply was reused."""
        return FREE if self.reply_reused else self.spend

    @property
    def total_spend(self) -> Spend:
        return Spend.total([self.agent_spend, *self.review_spend.values()])
