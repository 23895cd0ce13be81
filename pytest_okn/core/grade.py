"""A grade: what an answer was worth, and why."""

from typing import Literal

from pytest_okn.core.stored import Frozen

Kind = Literal["rows", "rdf", "prose"]
Verdict = Literal["correct", "wrong", "no_answer", "timeout", "over_budget", "upstream", "error"]


class Cause(Frozen):
    """A named mistake."""

    id: str
    name: str


class Violation(Frozen):
    """One broken check, and the object that broke it."""

    check: str
    object: str
    message: str

    def __str__(self) -> str:
        return f"FAIL {self.check} [{self.object}] {self.message}"


class Grade(Frozen):
    """What all graders say. Each kind's subclass adds fields, which all reach report.json."""

    kind: Kind
    verdict: Verdict
    score: float | None  # None for an error, which is no grade at all
    f1: float | None = None
    precision: float | None = None
    recall: float | None = None
    cause: Cause | None = None
    also_matches: list[Cause] = []
    message: str = ""  # the failure, as pytest shows it
    notes: list[str] = []  # what a reader should know, though it does not change the verdict
    key_file: str | None = None  # from the run folder
    key_hash: str | None = None  # changes when what counts as right does
