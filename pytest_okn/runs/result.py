"""What ``report.json`` holds for each episode."""

from collections.abc import Callable
from collections.abc import Sequence
from typing import Any
from typing import Literal

from pydantic import ConfigDict

from pytest_okn.agents.baseline import PREFIX
from pytest_okn.core.episode import FREE
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.grade import Grade
from pytest_okn.core.secrets import redact
from pytest_okn.core.stored import Frozen
from pytest_okn.core.stored import Stored
from pytest_okn.core.tools import OUTAGE_KINDS
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.expansion import who_expanded
from pytest_okn.records.record import Arm
from pytest_okn.records.record import Record
from pytest_okn.runs.folder import Try
from pytest_okn.runs.options import Options

DECLARED = "declared"  # the kind of fault that a record's `#+ xfail:` stands for
_LONGEST_ARGUMENTS = 50_000

Classify = Callable[[ToolCall], Fault | None]


class UpstreamFault(Frozen):
    tool: str | None  # None when declared
    kind: str
    message: str
    call: int | None = None  # its place in the episode's calls, from 0
    arguments: dict[str, Any] | None = None  # as sent; only the episode file has very long ones

    def __str__(self) -> str:
        return f"{self.tool}: {self.kind}: {self.message}" if self.tool else self.message


class Result(Grade, EpisodeId, Stored):
    """A grade, with the episode it belongs to. The fields of the grade's own kind come along."""

    model_config = ConfigDict(extra="allow")

    tier: str | None = None
    arm: Arm | None = None
    effort: str | None = None
    resolved_model: str | None = None
    agent_version: str | None = None
    budget_server_s: float | None = None
    budget_usd: float | None = None
    question_text: str = ""

    upstream: list[UpstreamFault] = []
    expansion: Literal["agent", "server", "none"] = "none"

    cost_usd: float | None = None  # the model under test, with any failed tries
    cost_complete: bool = False
    last_try: Spend = Spend()  # the graded try alone
    tries: int = 0
    review_spend: dict[str, Spend] = {}  # extractor and judge, apart
    server_s: float = 0.0
    wall_s: float = 0.0
    time_complete: bool = True  # False when the episode was cut short
    tool_calls: int = 0
    episode_file: str | None = None  # from the run folder

    @property
    def id(self) -> EpisodeId:
        return EpisodeId(**{name: getattr(self, name) for name in EpisodeId.model_fields})

    @property
    def spend(self) -> Spend:
        return Spend(usd=self.cost_usd, complete=self.cost_complete)

    @property
    def total_spend(self) -> Spend:
        return Spend.total([self.spend, *self.review_spend.values()])

    @property
    def is_baseline(self) -> bool:
        return self.model.startswith(PREFIX)

    @property
    def met_outage(self) -> bool:
        return any(fault.kind in OUTAGE_KINDS for fault in self.upstream)


def upstream_faults(record: Record, episode: Episode, classify: Classify) -> list[UpstreamFault]:
    faults = [
        UpstreamFault(
            tool=call.tool,
            kind=fault.kind,
            message=redact(fault.message),
            call=number,
            arguments=call.sent if len(repr(call.sent)) <= _LONGEST_ARGUMENTS else None,
        )
        for number, call in enumerate(episode.calls)
        if (fault := classify(call)) and fault.party == "upstream"
    ]
    if record.xfail:
        faults.append(UpstreamFault(tool=None, kind=DECLARED, message=record.xfail))
    return faults


def settle(
    grade: Grade, episode: Episode, faults: Sequence[UpstreamFault], options: Options
) -> Grade:
    """The answer's grade, as changed by how the episode went."""
    if episode.status in ("timeout", "over_budget"):
        return _forfeit(grade, episode.status, episode.reason)
    out_of_time = options.budget_server and episode.server_s >= options.budget_server
    if grade.verdict == "no_answer" and out_of_time:
        reason = f"the agent spent its {options.budget_server:g} s of server time, with no answer"
        return _forfeit(grade, "over_budget", reason)
    if grade.verdict not in ("wrong", "no_answer"):
        return grade
    message = "\n".join(filter(None, [grade.message, episode.reason]))
    verdict = "upstream" if faults else grade.verdict
    return grade.model_copy(update={"verdict": verdict, "message": message})


def error_grade(record: Record, reason: str) -> Grade:
    return Grade(kind=record.kind, verdict="error", score=None, message=redact(reason))


def result_of(
    record: Record,
    episode_id: EpisodeId,
    grade: Grade,
    tries: Sequence[Try],
    faults: Sequence[UpstreamFault],
    options: Options,
) -> Result:
    episodes = [each.episode for each in tries if each.episode]
    spend = Spend.total(each.episode.agent_spend if each.episode else Spend() for each in tries)
    roles = sorted({role for episode in episodes for role in episode.review_spend})
    fields: dict[str, Any] = {
        "tier": record.tier,
        "arm": record.arm,
        "question_text": record.summary,
        "budget_server_s": options.budget_server,
        "budget_usd": options.budget_usd,
        "upstream": faults,
        "cost_usd": spend.usd,
        "cost_complete": spend.complete,
        "tries": len(tries),
        "review_spend": {
            role: Spend.total(episode.review_spend.get(role, FREE) for episode in episodes)
            for role in roles
        },
    }
    if tries and (episode := tries[-1].episode):
        fields |= {
            "effort": episode.effort,
            "resolved_model": episode.resolved_model,
            "agent_version": episode.agent_version,
            "expansion": who_expanded(episode.calls),
            "last_try": episode.spend,
            "server_s": round(episode.server_s, 4),
            "wall_s": round(episode.wall_s, 4),
            "time_complete": episode.status != "timeout",
            "tool_calls": len(episode.calls),
            "episode_file": f"episodes/{tries[-1].path.name}",
        }
    return Result(**episode_id.model_dump(), **grade.model_dump(mode="json"), **fields)


def _forfeit(grade: Grade, verdict: str, reason: str | None) -> Grade:
    message = f"{verdict}: {reason}"
    if grade.verdict != "no_answer":
        message += f"\nIts answer so far would score {grade.score:.2f}, and does not count."
    zeros = {name: 0.0 for name in ("f1", "precision", "recall") if grade.kind == "rows"}
    return grade.model_copy(
        update=zeros
        | {"verdict": verdict, "score": 0.0, "cause": None, "also_matches": [], "message": message}
    )
