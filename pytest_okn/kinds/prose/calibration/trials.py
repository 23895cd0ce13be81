"""What a calibration found, text by text."""

from dataclasses import dataclass
from dataclasses import field
from typing import Literal

from pytest_okn.core.episode import Spend
from pytest_okn.core.stored import Frozen
from pytest_okn.kinds.prose.grade import ProseGrade
from pytest_okn.kinds.prose.judge import SCORES

TrialState = Literal["graded", "held", "unchanged", "error", "not run"]


class Trial(Frozen):
    """A clean text, or a seed: a copy of one with a defect in it."""

    name: str
    state: TrialState
    detail: str = ""  # why it is not graded
    grade: ProseGrade | None = None
    known_good: bool = False
    base: str | None = None
    defect: str | None = None
    target: str | None = None  # the object that was broken, when that is known


@dataclass(frozen=True)
class Pair:
    """The grades of a clean text and of its seeded copy, with the object that was broken."""

    clean: ProseGrade
    seeded: ProseGrade
    target: str | None

    @property
    def flagged(self) -> bool:
        """Whether the text with the planted defect fails where the original does not.

        Either the overall verdict or any single check counts.
        """
        newly_failed = self.clean.verdict == "correct" and self.seeded.verdict != "correct"
        return newly_failed or bool(self.seeded.failed_checks - self.clean.failed_checks)

    @property
    def movement(self) -> float | None:
        """The judge's mean score for the seeded text less that for the clean one, if both exist."""
        before, after = self.clean.judge_mean, self.seeded.judge_mean
        return after - before if before and after else None

    def located_by(self, check: str) -> bool:
        """Return whether ``check`` reports the object in which the defect was planted.

        Return False if that check also fails on the original text.
        """
        named = {each.object for each in self.seeded.violations if each.check == check}
        return self.target in named and check not in self.clean.failed_checks


@dataclass
class Calibration:
    """The outcome of a calibration: a trial for each clean text and for each seed."""

    intended: dict[str, str]  # each defect's check
    models: dict[str, str] = field(default_factory=dict)  # by role; empty when offline
    clean: list[Trial] = field(default_factory=list)
    seeds: list[Trial] = field(default_factory=list)
    spend: dict[str, Spend] = field(default_factory=dict)  # by role
    stopped: str | None = None

    @property
    def is_offline(self) -> bool:
        return not self.models

    @property
    def trials(self) -> list[Trial]:
        return self.clean + self.seeds

    @property
    def false_alarms(self) -> list[Trial]:
        """The known-good texts that did not pass."""
        good = (each for each in self.clean if each.known_good)
        return [each for each in good if each.grade and each.grade.verdict != "correct"]

    @property
    def short_of_scores(self) -> list[str]:
        """The names of the graded texts for which the judge has not given all its scores."""
        judged = self.trials if "judge" in self.models else []
        return [
            each.name for each in judged if each.grade and len(each.grade.judge_scores) < SCORES
        ]

    @property
    def is_complete(self) -> bool:
        unfinished = any(each.state in ("error", "not run", "held") for each in self.trials)
        return not (self.stopped or unfinished or self.short_of_scores)

    @property
    def missed(self) -> list[str]:
        """The defects that, in some text they were planted in, escaped the check meant for them.

        To catch one, the check must report the broken object, and pass on the original text.
        """
        return [
            defect
            for defect, check in self.intended.items()
            if not all(pair.located_by(check) for pair in self.pairs(defect))
        ]

    def pairs(self, defect: str) -> list[Pair]:
        """Return the grades of each text before and after ``defect`` was planted, if both exist."""
        clean = {each.name: each.grade for each in self.clean}
        return [
            Pair(before, seed.grade, seed.target)
            for seed in self.seeds
            if seed.defect == defect and seed.grade and (before := clean[str(seed.base)])
        ]
