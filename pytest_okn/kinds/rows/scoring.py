"""Scoring a table against the key, and finding the controls whose rows it has."""

import itertools
from collections.abc import Sequence
from typing import Any
from typing import NamedTuple

from pytest_okn.core.grade import Cause
from pytest_okn.core.grade import f1_of
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import is_numeric
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.display import show_rows
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.compare.strict import Comparison
from pytest_okn.kinds.rows.compare.strict import compare
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.grade import NO_CREDIT
from pytest_okn.kinds.rows.grade import RowsScore
from pytest_okn.kinds.rows.record import Match
from pytest_okn.tables.numbers import exact_value
from pytest_okn.util.text import counted


class KnownMistake(NamedTuple):
    """A mistake, and the rows that it gives."""

    cause: Cause
    table: Table
    query: str = ""


class AcceptedReading(NamedTuple):
    """Another reading of the question that the record accepts, and its table."""

    cause: Cause
    expected: Expected


class Scored(NamedTuple):
    """A score, and what a failure's message says beside it."""

    score: RowsScore
    rows: str = ""  # how the answer's rows differ from the key's
    unknown: str | None = None  # why the lenient score, or a strict one that decides, is unknown
    strict: Comparison | None = None  # with the key itself, for a diagnosis to start from


def score_rows(
    expected: Expected,
    answer: Answer | None,
    mistakes: Sequence[KnownMistake] = (),
    accepted: Sequence[AcceptedReading] = (),
    match: Match = "strict",
    written: Answer | None = None,
) -> Scored:
    """Score a table against the key, and note which known ``mistakes`` give the same rows.

    A match with an ``accepted`` alternative is correct too. ``written`` is the answer before its
    ambiguous cells were spelt out. If the F1 that ``match`` selects is unknown, the verdict is an
    error.
    """
    common: dict[str, Any] = {
        "match": match,
        "tolerance": expected.tolerance,
        "rows_expected": len(expected.table.rows),
        "controls_tested": [mistake.cause for mistake in mistakes],
    }
    if answer is None:
        return Scored(RowsScore(verdict="no_answer", **NO_CREDIT, **common))
    strict = with_the_key = expected.strict(answer)
    lenient = expected.lenient(answer, strict).comparison
    unknown = expected.why_unknown(answer, lenient)
    reading, values = None, set_f1(expected.table, written or answer)
    for cause, other in accepted:  # another reading gives full credit or none
        if strict.f1 < 1 and (result := other.strict(answer)).f1 == 1:
            reading = reading if lenient.f1 == 1 and match == "lenient" else cause
            strict = lenient = result
            unknown = None
        elif lenient.f1 < 1 or unknown:
            result = other.lenient(answer).comparison
            if gap := other.why_unknown(answer, result):
                unknown = unknown or f"for control {cause.id}, {gap}"
            elif result.f1 == 1:
                reading, lenient, unknown = cause if match == "lenient" else None, result, None
    tie_unknown = expected.why_strict_is_unknown(answer, strict)
    if (unknown and match == "lenient") or (tie_unknown and match == "strict"):
        unknown = unknown if match == "lenient" else tie_unknown
        known = {
            "f1_strict": None if tie_unknown else strict.f1,
            "set_f1": values,
            "rows_returned": len(answer.rows),
        }
        return Scored(RowsScore(verdict="error", score=None, **known | common), unknown=unknown)

    result = strict if match == "strict" else lenient
    is_correct = result.f1 == 1
    matches = (each.cause for each in mistakes if _reproduces(answer, each.table, expected))
    causes = [] if is_correct else list(matches)
    score = RowsScore(
        verdict="correct" if is_correct else "wrong",
        score=result.f1,
        f1=result.f1,
        precision=result.precision,
        recall=result.recall,
        f1_strict=strict.f1,
        f1_lenient=None if unknown else lenient.f1,
        set_f1=values,
        accepted=reading,
        cause=causes[0] if causes else None,
        also_matches=causes[1:],
        rows_returned=len(answer.rows),
        rows_matched=result.matched,
        diagnostic=None if causes else result.diagnostic,
        search_bounded=result.search_bounded,
        **common,
    )
    rows = "" if is_correct else _row_diff(expected.table, answer, result)
    return Scored(score, rows, unknown, with_the_key)


def set_f1(key: Table, answer: Answer) -> float:
    """Return F1 over the set of all cells' texts, as the TEXT2SPARQL challenge scores."""
    expected = {term.value for row in key.rows for term in row if term}
    cells = list(itertools.chain.from_iterable(answer.rows))
    given = {cell for cell in cells if isinstance(cell, str)}
    given -= {""} - expected  # an unbound cell, in a CSV file
    unspelt = set(texts_of(cell for cell in cells if not isinstance(cell, str | None)))
    if unspelt - expected:  # a JSON number has no spelling of its own
        numbers = {t.value for row in key.rows for t in row if t and is_numeric(t.datatype)}
        spellings = {exact_value(text): text for text in sorted(numbers - unspelt)}
        spellings.pop(None, None)
        unspelt = {t if t in expected else spellings.get(exact_value(t), t) for t in unspelt}
    given |= unspelt
    return f1_of(len(expected & given), len(expected), len(given))


def _reproduces(answer: Answer, table: Table, expected: Expected) -> bool:
    same_shape = len(answer.rows) == len(table.rows) and len(answer.columns) == len(table.columns)
    return (
        same_shape
        and is_telling(answer)
        and compare(table, answer, tolerance=expected.tolerance).f1 == 1
    )


def _row_diff(key: Table, answer: Answer, result: Comparison) -> str:
    rows = f"{counted(len(answer.rows), 'row')} returned, {len(key.rows)} in the key"
    if result.missing:
        rows += f"; missing: {show_rows(Table(key.columns, result.missing).as_answer().rows)}"
    if extra := result.extra:
        order = [at for _, at in result.pairing]
        if len(order) == len(extra[0]) and order != sorted(order):
            extra = [[row[at] for at in order] for row in extra]
        rows += f"; unexpected: {show_rows(extra)}"
    return rows
