"""From the readings of one piece of prose to its grade."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import Field

from pytest_okn.core.grade import Cause
from pytest_okn.core.grade import Grade
from pytest_okn.core.grade import Violation
from pytest_okn.kinds.prose.audit import AuditFinding
from pytest_okn.kinds.prose.checker import CheckedObjects
from pytest_okn.runs.result import Result


class ProseGrade(Grade):
    """The grade of a text: the checks that it broke, the audit, and the judge's scores."""

    kind: str = "prose"
    checks: list[str] = Field(default=[], exclude=True)  # all that were run
    violations: list[Violation] = []  # in the deciding extraction
    fired: list[list[str]] = []  # the checks that fired, in each extraction
    extractions_agree: bool | None = None  # the first two; None unless there are two
    audit: list[AuditFinding] = []  # in any of the extractor's replies, used or not
    judge_scores: list[float] = []

    @property
    def judge_mean(self) -> float | None:
        return fmean(self.judge_scores) if self.judge_scores else None

    @property
    def failed_checks(self) -> set[str]:
        return {each.check for each in self.violations}


class ProseResult(ProseGrade, Result):
    """A text's grade, with the episode that it belongs to."""

    checks: list[str] = []  # stored here for the page, and not with each of a calibration's grades


def no_answer(message: str) -> ProseGrade:
    return ProseGrade(verdict="no_answer", score=0.0, message=message)


def is_tied(readings: Sequence[CheckedObjects]) -> bool:
    """Return whether exactly half of the extractions pass."""
    return 2 * sum(each.passes for each in readings) == len(readings)


def grade_readings(
    readings: Sequence[CheckedObjects],
    audit: Sequence[AuditFinding] = (),
    judge_scores: Sequence[float] = (),
    remarks: Sequence[str] = (),
) -> ProseGrade:
    """Grade a text by the majority of its checked extractions, or on a tie by the first.

    The first extraction on the winning side supplies the violations.
    """
    passes = 2 * sum(each.passes for each in readings) > len(readings)
    if is_tied(readings):
        passes = readings[0].passes
    deciding = next(each for each in readings if each.passes == passes)
    agree = readings[0].fired == readings[1].fired if len(readings) > 1 else None
    # A check that more of the readings bear out is the likelier cause.
    names = sorted(deciding.fired, key=lambda name: -sum(name in each.fired for each in readings))
    causes = [Cause(id=name, name=name) for name in names]
    notes = [_disagreement(readings, deciding)] if agree is False or is_tied(readings) else []
    lines = [str(each) for each in deciding.violations]
    if deciding.is_blank:
        lines.insert(0, "no_answer: the reply holds none of the domain's objects")
    return ProseGrade(
        verdict="correct" if passes else "no_answer" if deciding.is_blank else "wrong",
        score=float(passes),
        cause=causes[0] if causes else None,
        also_matches=causes[1:],
        message="\n".join(lines),
        notes=[*notes, *remarks],
        audit=list(audit),
        judge_scores=list(judge_scores),
        checks=list(deciding.checks),
        violations=list(deciding.violations),
        fired=[each.fired for each in readings],
        extractions_agree=agree,
    )


def _disagreement(readings: Sequence[CheckedObjects], deciding: CheckedObjects) -> str:
    fired = "; ".join(
        f"{number}: {', '.join(each.fired) or 'no check fired'}"
        for number, each in enumerate(readings, 1)
    )
    return f"the extractions disagree ({fired}). Number {readings.index(deciding) + 1} decides."
