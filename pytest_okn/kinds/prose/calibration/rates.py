"""A calibration's figures for each defect."""

from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from pytest_okn.kinds.prose.calibration.trials import Calibration
from pytest_okn.kinds.prose.sections import noise_floor
from pytest_okn.report.cells import show_fraction


class Rate(NamedTuple):
    hits: int
    total: int

    def __str__(self) -> str:
        return show_fraction(self.hits, self.total)


@dataclass(frozen=True)
class DefectRates:
    """How often the checks caught one defect, and how far it moved the judge's score."""

    defect: str
    check: str
    flagged: Rate
    intended: Rate  # of the pairs whose clean text does not fire that check already
    located: Rate  # of the pairs whose broken object is known
    movements: list[float]

    @property
    def movement(self) -> float | None:
        """The mean change in the judge's score from clean to seeded text, or None if unjudged."""
        return fmean(self.movements) if self.movements else None


def rates_by_defect(found: Calibration) -> list[DefectRates]:
    return [_rates(found, defect, check) for defect, check in found.intended.items()]


def judge_noise(found: Calibration) -> float | None:
    """Return the pooled standard deviation of the judge's repeated scores for one text."""
    return noise_floor([each.grade for each in found.trials if each.grade])


def _rates(found: Calibration, defect: str, check: str) -> DefectRates:
    pairs = found.pairs(defect)
    testable = [pair for pair in pairs if check not in pair.clean.failed_checks]
    return DefectRates(
        defect,
        check,
        flagged=_rate([pair.flagged for pair in pairs]),
        intended=_rate([check in pair.seeded.failed_checks for pair in testable]),
        located=_rate([pair.located_by(check) for pair in pairs if pair.target is not None]),
        movements=[pair.movement for pair in pairs if pair.movement is not None],
    )


def _rate(outcomes: list[bool]) -> Rate:
    return Rate(sum(outcomes), len(outcomes))
