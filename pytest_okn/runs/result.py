"""What ``report.json`` holds for each episode."""

from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from typing import Any
from typing import NamedTuple

from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.core.condition import Axis
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Expander
from pytest_okn.core.episode import Spend
from pytest_okn.core.grade import Grade
from pytest_okn.core.grade import Verdict
from pytest_okn.core.kinds import KINDS
from pytest_okn.core.kinds import kind_named
from pytest_okn.core.rates import Rates
from pytest_okn.core.stored import Frozen
from pytest_okn.core.stored import Stored
from pytest_okn.core.tools import OUTAGE_KINDS
from pytest_okn.core.tools import Fault
from pytest_okn.gateway.usage import ToolUsage
from pytest_okn.records.record import Arm
from pytest_okn.records.record import Record
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import InputError
from pytest_okn.util.secrets import redact

DECLARED = "declared"  # the kind of fault that a record's `#+ xfail:` stands for
NO_REPLY = "no-reply"  # the kind for a model's API that was silent until the deadline
_CUT_SHORT = "an episode was cut short after it had handed in an answer, and was graded on that"
_LONGEST_ARGUMENTS = 50_000


class UpstreamFault(Frozen):
    """A fault that was not the agent's: a tool's, the model API's, or a declared one."""

    tool: str | None  # None when declared
    kind: str
    message: str
    call: int | None = None  # its place in the episode's calls, from 0
    arguments: dict[str, Any] | None = None  # as sent; only the episode file has very long ones

    @property
    def is_outage(self) -> bool:
        return self.kind in OUTAGE_KINDS or self.kind == NO_REPLY

    def __str__(self) -> str:
        return f"{self.tool}: {self.kind}: {self.message}" if self.tool else self.message


class EpisodeFacts(Frozen):
    """What a result says of its record, its tries and the run's budgets, whatever its grade."""

    tier: str | None = None
    arm: Arm | None = None
    effort: str | None = None
    resolved_model: str | None = None
    agent_version: str | None = None
    # A whole run has one budget, so these are in no id; but they keep merged runs apart.
    budget_server_s: Annotated[float | None, Axis(in_table="{:g} s budget")] = None
    budget_usd: Annotated[float | None, Axis(in_table="${:g} budget")] = None
    question_text: str = ""
    record_id: str | None = None  # in an outside benchmark
    categories: list[str] = []

    upstream: list[UpstreamFault] = []
    expansion: Expander = "none"

    cost_usd: float | None = None  # the model under test, with any failed tries
    cost_complete: bool = False
    prices: list[Rates] = []  # each one that cost_usd rests on
    last_try: Spend = Spend()  # the graded try alone
    tries: int = 0
    review_spend: dict[str, Spend] = {}  # extractor and judge, apart
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None  # these two are among input_tokens
    cache_write_tokens: int | None = None
    server_s: float | None = 0.0  # both are None for a reply that was made elsewhere
    wall_s: float | None = 0.0
    waited_s: float = 0.0  # of wall_s, on rate limits and on failed requests to the model's API
    time_complete: bool = True  # False when the episode was cut short
    tool_calls: int = 0
    tool_usage: ToolUsage | None = None  # None for a baseline, and in an earlier release's report
    offer: str | None = None  # its hash, among the report's offers
    episode_file: str | None = None  # from the run folder
    record_file: str | None = None  # the text of the key and controls, likewise


class Result(EpisodeFacts, Grade, EpisodeId, Stored):
    """A grade, with the episode it belongs to. Each kind joins this with its own grade."""

    @classmethod
    def of_its_kind(cls, data: object, path: Path) -> "Result":
        """Read a stored result, as the type that its kind has."""
        kind = data.get("kind") if isinstance(data, dict) else None
        if not isinstance(kind, str) or kind not in KINDS:
            cls.from_stored(data, path)  # says so if it is damaged, or of a newer format
            raise InputError(f"{path} has results of the unknown kind {kind}. Upgrade pytest-okn.")
        result: Result = kind_named(kind).result.from_stored(data, path)
        return result

    def as_stored(self) -> dict[str, Any]:
        """Return the fields for ``report.json``.

        An error has no grade, so its kind's counts and flags are left out: they would read as 0 or
        "no".
        """
        fields = self.model_dump(mode="json")
        if self.verdict == "error":
            own = fields.keys() - Result.model_fields.keys()
            return {n: v for n, v in fields.items() if n not in own or not isinstance(v, int)}
        return fields

    @property
    def record_and_case(self) -> str:
        return f"{self.record}[{self.case}]" if self.case else self.record

    @property
    def symbol(self) -> str | None:
        """The short symbol of the known mistake that a wrong answer matches, or None."""
        return self.cause.id[:2] if self.cause else None

    @property
    def cause_label(self) -> str | None:
        """A label for the deliberately wrong query whose result the answer matches, or None.

        For a table it says only that the rows match, unless the agent's query shows the same
        mistake.
        """
        return self.cause.name if self.cause else None

    @property
    def miss_reason(self) -> str | None:
        """In a few words, the best explanation of why the answer was wrong, or None."""
        return self.cause.name if self.cause else None

    @property
    def has_faulty_key(self) -> bool:
        """Whether a flaw in the answer key may have failed this answer. False unless overridden."""
        return False

    @property
    def key_size(self) -> str | None:
        """The answer key's size in words, such as "12 rows", or None if it has no such measure."""
        return None

    def spreadsheet_fields(self) -> dict[str, object]:
        """The computed columns that this type of result adds to episodes.csv, by heading."""
        return {}

    @property
    def id(self) -> EpisodeId:
        return EpisodeId.model_validate(vars(self))

    @property
    def spend(self) -> Spend:
        return Spend(usd=self.cost_usd, complete=self.cost_complete)

    @property
    def total_spend(self) -> Spend:
        return Spend.total([self.spend, *self.review_spend.values()])

    @property
    def is_baseline(self) -> bool:
        return names_a_baseline(self.model)

    @property
    def met_outage(self) -> bool:
        return any(fault.is_outage for fault in self.upstream)


def results_in(report: Mapping[str, Any], path: Path) -> Iterator[Result]:
    """Yield the results in a ``report.json``. An interrupted test is there too, but has none."""
    for test in report.get("tests", []):
        for entry in test.get("user_properties", []):
            if "okn" in entry:
                yield Result.of_its_kind(entry["okn"], path)


def compared(results: Sequence[Result]) -> list[Result]:
    """Return the results in order, after cross-checking those of each type of question.

    For tables, that adds the doubts about an answer key that other answers to its question raise.
    """
    found = {
        name: iter(kind_named(name).compared([each for each in results if each.kind == name]))
        for name in {each.kind for each in results}
    }
    return [next(found[each.kind]) for each in results]


def upstream_faults(
    record: Record, episode: Episode, of_calls: Sequence[Fault | None]
) -> list[UpstreamFault]:
    """Return the upstream faults that the episode met, and any that its record declares."""
    faults = faults_met(episode, of_calls)
    if record.xfail:
        faults.append(UpstreamFault(tool=None, kind=DECLARED, message=record.xfail))
    return faults


def faults_met(episode: Episode, of_calls: Sequence[Fault | None]) -> list[UpstreamFault]:
    """Return the upstream faults of the episode's tool calls and of the model's API."""
    faults = [
        UpstreamFault(
            tool=call.tool,
            kind=fault.kind,
            message=redact(fault.message),
            call=number,
            arguments=call.sent if len(repr(call.sent)) <= _LONGEST_ARGUMENTS else None,
        )
        for number, (call, fault) in enumerate(zip(episode.calls, of_calls, strict=True))
        if fault and fault.party == "upstream"
    ]
    if episode.api_outage:
        faults.append(UpstreamFault(tool="model API", kind=NO_REPLY, message=episode.api_outage))
    return faults


class Ruling(NamedTuple):
    """An episode's final verdict and message, after limits and upstream faults are considered."""

    verdict: Verdict
    message: str
    notes: list[str]
    is_forfeit: bool = False

    def applied_to(self, grade: Grade) -> dict[str, Any]:
        """Return the grade's fields, with this verdict, message and notes in place of its own.

        If the answer is forfeit, as when it came too late, it scores 0.
        """
        own = {"verdict": self.verdict, "message": self.message, "notes": self.notes}
        return vars(grade) | (grade.forfeit if self.is_forfeit else {}) | own


def ruling_on(
    grade: Grade, episode: Episode, faults: Sequence[UpstreamFault], options: Options
) -> Ruling:
    """Return the final verdict: an answer can be late, over budget, or excused by a fault."""
    notes = [*grade.notes, *episode.warnings, *[_CUT_SHORT] * episode.is_cut_short]
    if episode.status in ("timeout", "over_budget"):
        message = f"{episode.status}: {episode.reason}"
        if grade.verdict != "no_answer" and grade.score is not None:
            message += f"\nIts answer so far would score {grade.score:.2f}, and does not count."
        return Ruling(episode.status, message, notes, is_forfeit=True)
    out_of_time = options.budget_server and episode.server_s >= options.budget_server
    if grade.verdict == "no_answer" and out_of_time:
        reason = f"the agent spent its {options.budget_server:g} s of server time, with no answer"
        return Ruling("over_budget", f"over_budget: {reason}", notes, is_forfeit=True)
    if grade.verdict not in ("wrong", "no_answer"):
        return Ruling(grade.verdict, grade.message, notes)
    message = "\n".join(filter(None, [grade.message, episode.reason, *episode.warnings]))
    return Ruling("upstream" if faults else grade.verdict, message, notes)
