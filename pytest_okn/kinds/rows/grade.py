"""A rows record's grade, as it is stored and reported."""

from typing import Any

from pytest_okn.core.grade import Cause
from pytest_okn.core.grade import Diagnosis
from pytest_okn.core.grade import Grade
from pytest_okn.core.grade import Score
from pytest_okn.core.stored import Frozen
from pytest_okn.kinds.rows.grounding import Grounding
from pytest_okn.kinds.rows.record import Match
from pytest_okn.runs.result import Result
from pytest_okn.util.text import counted

EXPANDED = Cause(id="expand", name="expanded when told not to")
SUSPECT = "suspect question"
OTHER_NUMBER = "key-number"
OTHER_NAME = "key-name"
MODELS_AGREE = "models-agree"
TOOL_LEAK = "tool-leak"


class OtherReading(Frozen):
    """A wrong table, in short, for noticing that several models gave it."""

    hash: str
    rows: str
    key_rows: str
    key_query: str


class Doubt(Frozen):
    """A reason to suspect a question or its key, with evidence that a reader can check."""

    id: str  # a rule of --okn-check, or one of those below
    evidence: str

    @property
    def faults_the_key(self) -> bool:
        """Whether this doubt is about the key itself, which no agent should be told to copy."""
        return self.id not in (MODELS_AGREE, TOOL_LEAK)

    def __str__(self) -> str:
        return f"{SUSPECT} [{self.id}]: {self.evidence}"


class RowsScore(Score):
    """How a table compares with the key."""

    match: Match = "strict"  # which F1 decided
    f1_strict: float | None = None  # these three are None only for an error, or in an older run
    f1_lenient: float | None = None  # also if it needed labels or ties that are unknown
    set_f1: float | None = None
    tolerance: float | None = None  # the record's own
    accepted: Cause | None = None  # the other reading of the question that made it correct
    rows_returned: int | None = None  # None without an answer, which is not an empty answer
    rows_expected: int = 0
    rows_matched: int = 0
    diagnostic: str | None = None
    search_bounded: bool = False
    controls_tested: list[Cause] = []  # the mistakes that this grade could have named

    def without_blame(self) -> "RowsScore":
        """Return the score minus the fields that name an agent's mistake, for a server's fault."""
        blame = {"cause", "also_matches", "diagnostic"}
        return RowsScore(**{name: value for name, value in self if name not in blame})


class Explanation(Frozen):
    """Why an answer missed, as far as its query and the graph show."""

    diagnoses: list[Diagnosis] = []  # the most telling first
    cause_in_trace: bool = False  # whether its query makes the matched control's mistake
    is_proved: bool = False  # whether the first diagnosis was shown on its own query
    probes: int = 0
    probes_bounded: bool = False
    query: str | None = None  # the one whose result the agent handed in, or else its last
    reading: OtherReading | None = None

    @property
    def no_reason(self) -> str:
        """The message for a wrong answer whose cause was not found."""
        return "No reason was found" + ", but the search was cut short" * self.probes_bounded

    def name_matched(self, cause: Cause, first: Cause | None) -> str:
        """Say that an answer has the same rows as the deliberately wrong query ``cause``.

        ``first`` is the first such query that it matched. Equal rows do not prove a mistake, so the
        text says "matches" only for that one, and only if the agent's query makes the mistake too.
        """
        is_shown = self.cause_in_trace and cause == first
        if cause.id == EXPANDED.id:
            return cause.name if is_shown else f"same rows as the expand twin ({cause.name})"
        return f"{'matches' if is_shown else 'same rows as'} control {cause.id} ({cause.name})"


NO_CREDIT: dict[str, Any] = dict.fromkeys(
    ("score", "f1", "precision", "recall", "f1_strict", "f1_lenient", "set_f1"), 0.0
)


class RowsGrade(RowsScore, Explanation, Grade):
    """A table's score and its explanation, with what they were measured against."""

    forfeit = Grade.forfeit | NO_CREDIT | {"accepted": None, "reading": None, "suspect": []}

    kind: str = "rows"
    key_rows_hash: str | None = None  # of the key's rows alone, where key_hash adds the rules
    grounding: Grounding | None = None  # for an answer given in an episode
    is_cut_off: bool = False  # whether the model's last reply reached its output limit
    suspect: list[Doubt] = []  # they never change the score

    @property
    def has_faulty_key(self) -> bool:
        """Whether the answer key is suspected of an error that may have caused this miss."""
        return any(doubt.faults_the_key for doubt in self.suspect)

    @property
    def reason(self) -> str:
        if self.has_faulty_key:
            return str(self.suspect[0])
        if self.verdict in ("wrong", "no_answer", "upstream") and self.diagnoses:
            return str(self.diagnoses[0])
        is_wrong = self.verdict in ("wrong", "upstream")
        return self.diagnostic if is_wrong and self.diagnostic else super().reason

    @property
    def control_leads(self) -> bool:
        """Whether to explain the answer by a known wrong query with its rows, not by a diagnosis.

        That is so unless the first diagnosis is proved, or names the same mistake.
        """
        names = [each.name for each in self.diagnoses[:1]]
        return self.cause is not None and not self.is_proved and self.cause.name not in names

    def as_matched(self, cause: Cause) -> str:
        """Say that the answer has the same rows as the deliberately wrong query ``cause``."""
        return self.name_matched(cause, self.cause)


class RowsResult(RowsGrade, Result):  # type: ignore[misc]  # both get a model_construct
    """A table's grade, with the episode that it belongs to."""

    @property
    def symbol(self) -> str | None:
        return "+" if self.cause == EXPANDED else super().symbol

    @property
    def key_size(self) -> str | None:
        return None if self.verdict == "error" else counted(self.rows_expected, "row")

    @property
    def cause_label(self) -> str | None:
        if self.cause and not self.cause_in_trace:
            return self.as_matched(self.cause)
        return super().cause_label

    @property
    def miss_reason(self) -> str | None:
        if self.verdict not in ("wrong", "no_answer"):
            return None
        if self.has_faulty_key:
            return SUSPECT
        if self.cause and (self.cause_in_trace or self.control_leads):
            return self.cause_label
        return self.diagnoses[0].name if self.diagnoses else None

    @property
    def evidence(self) -> str:
        """The evidence, in words, for the reason that ``miss_reason`` gives for a failed answer."""
        if self.has_faulty_key:
            return self.suspect[0].evidence
        if self.cause and self.verdict == "wrong" and (self.control_leads or not self.diagnoses):
            return "; also ".join(map(self.as_matched, [self.cause, *self.also_matches]))
        if self.verdict == "wrong" and not self.diagnoses:
            return ". ".join(filter(None, [self.no_reason, self.diagnostic]))
        is_named = self.diagnoses and self.miss_reason == self.diagnoses[0].name
        return self.diagnoses[0].evidence if is_named else self.reason

    def spreadsheet_fields(self) -> dict[str, object]:
        first = self.diagnoses[0] if self.diagnoses else None
        return {
            "accepted": self.accepted and self.accepted.id,
            "diagnosis": first and first.id,
            "evidence": first and first.evidence,
            "diagnoses": "; ".join(each.id for each in self.diagnoses),
            "suspect": "; ".join(each.id for each in self.suspect),
        }
