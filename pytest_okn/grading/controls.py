"""Grading rows, and naming the mistake by the control that an answer reproduces."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.core.grade import Cause
from pytest_okn.core.grade import Grade
from pytest_okn.core.grade import Kind
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.text import counted
from pytest_okn.grading.grounding import Grounding
from pytest_okn.grading.rows import Comparison
from pytest_okn.grading.rows import compare
from pytest_okn.grading.wording import show_f1
from pytest_okn.grading.wording import show_rows

EXPANDED = Cause(id="expand", name="expanded when told not to")


class Suspect(NamedTuple):
    """A mistake, and the rows that it gives."""

    cause: Cause
    table: Table


class RowsGrade(Grade):
    kind: Kind = "rows"
    rows_returned: int | None = None  # None without an answer, which is not an empty answer
    rows_expected: int = 0
    rows_matched: int = 0
    diagnostic: str | None = None
    search_bounded: bool = False
    controls_tested: list[Cause] = []  # the mistakes that this grade could have named
    grounding: Grounding | None = None  # for an answer given in an episode


def grade_rows(key: Table, answer: Answer | None, suspects: Sequence[Suspect]) -> RowsGrade:
    tested = [suspect.cause for suspect in suspects]
    if answer is None:
        return RowsGrade(
            verdict="no_answer",
            score=0.0,
            f1=0.0,
            precision=0.0,
            recall=0.0,
            message="no answer: nothing was submitted, and the final message has no readable table",
            rows_expected=len(key.rows),
            controls_tested=tested,
        )
    result = compare(key, answer)
    correct = result.f1 == 1
    causes = [] if correct else [s.cause for s in suspects if _reproduces(answer, s.table)]
    return RowsGrade(
        verdict="correct" if correct else "wrong",
        score=result.f1,
        f1=result.f1,
        precision=result.precision,
        recall=result.recall,
        cause=causes[0] if causes else None,
        also_matches=causes[1:],
        message="" if correct else _failure(key, answer, result, causes),
        rows_returned=len(answer.rows),
        rows_expected=len(key.rows),
        rows_matched=result.matched,
        diagnostic=None if causes else result.diagnostic,
        search_bounded=result.search_bounded,
        controls_tested=tested,
    )


def _reproduces(answer: Answer, table: Table) -> bool:
    """Many mistakes give no rows, so an empty table names none."""
    same_shape = len(answer.rows) == len(table.rows) and len(answer.columns) == len(table.columns)
    return bool(answer.rows) and same_shape and compare(table, answer).f1 == 1


def _failure(key: Table, answer: Answer, result: Comparison, causes: Sequence[Cause]) -> str:
    reason = "; also ".join(map(_named, causes)) or result.diagnostic
    rows = f"{counted(len(answer.rows), 'row')} returned, {len(key.rows)} in the key"
    if result.missing:
        rows += f"; missing: {show_rows(Table(key.columns, result.missing).as_answer().rows)}"
    if extra := result.extra:
        if len(result.pairing) == len(answer.columns):
            extra = [[row[at] for _, at in result.pairing] for row in extra]
        rows += f"; unexpected: {show_rows(extra)}"
    lines = [f"wrong, F1 {show_f1(result.f1)}: {reason}", rows]
    if result.search_bounded:
        lines.append("the search for a pairing of columns hit its bound, so F1 may be too low")
    return "\n".join(lines)


def _named(cause: Cause) -> str:
    return cause.name if cause.id == EXPANDED.id else f"matches control {cause.id} ({cause.name})"
