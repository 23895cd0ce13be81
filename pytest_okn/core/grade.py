"""A grade: what an answer was worth, and why."""

from collections.abc import Callable
from typing import Any
from typing import ClassVar
from typing import Literal

from pydantic import Field
from pydantic import model_serializer

from pytest_okn.core.stored import Frozen
from pytest_okn.core.tools import Fault

Verdict = Literal["correct", "wrong", "no_answer", "timeout", "over_budget", "upstream", "error"]


class Cause(Frozen):
    """A named mistake."""

    id: str
    name: str


class Change(Frozen):
    """One edit of a query, as SPARQL. ``old`` is empty for an addition, ``new`` for a removal."""

    old: str
    new: str
    of: Literal["query", "key"] = "query"  # which was edited: the agent's query, or the key's


class Diagnosis(Frozen):
    """A claim about why an answer missed, with evidence that a reader can check."""

    id: str
    name: str
    evidence: str
    edit: list[Change] = []  # that was run, if that is the proof
    habit: str = ""  # the mistake, in words that are the same for every miss that shares it

    def __str__(self) -> str:
        return f"{self.name}: {self.evidence}"

    @model_serializer(mode="wrap")
    def _without_empty_fields(self, dump: Callable[["Diagnosis"], dict[str, Any]]) -> object:
        return {name: value for name, value in dump(self).items() if value or name == "evidence"}


class Violation(Frozen):
    """One broken check, and the object that broke it."""

    check: str
    object: str
    message: str

    def __str__(self) -> str:
        return f"FAIL {self.check} [{self.object}] {self.message}"


class Score(Frozen):
    """What an answer is worth, and the known mistakes that it matches."""

    verdict: Verdict
    score: float | None  # None for an error, which is no grade at all
    f1: float | None = None
    precision: float | None = None
    recall: float | None = None
    cause: Cause | None = None
    also_matches: list[Cause] = []


class Grade(Score):
    """What all graders say. Each kind's subclass adds fields, which all reach report.json."""

    # The fields of an answer that does not count, because it came too late or cost too much.
    forfeit: ClassVar[dict[str, object]] = {"score": 0.0, "cause": None, "also_matches": []}

    kind: str
    message: str = ""  # the failure, as pytest shows it
    notes: list[str] = []  # what a reader should know, though it does not change the verdict
    key_file: str | None = None  # from the run folder
    key_hash: str | None = None  # changes when what counts as right does
    # The server's faults that only grading could find, by the call's place in the episode.
    faults_found: dict[int, Fault] = Field(default={}, exclude=True)

    @property
    def reason(self) -> str:
        """In a line, why the episode was not correct."""
        return self.message.strip().partition("\n")[0] or self.verdict


def f1_of(matched: int, expected: int, returned: int) -> float:
    """Return the F1 score of these counts: 1 if nothing was expected or returned."""
    return 2 * matched / (expected + returned) if expected or returned else 1.0


def show_f1(f1: float) -> str:
    """Format an F1 score to two decimals, never rounding up to a perfect score."""
    return f"{f1 if f1 == 1 else min(f1, 0.99):.2f}"
