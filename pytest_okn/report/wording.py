"""Scores, groups and long tables, as every section prints them."""

import math
from collections.abc import Sequence

from pytest_okn.grading.wording import show_f1
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import Table
from pytest_okn.report.scores import Group
from pytest_okn.report.statistics import Interval
from pytest_okn.runs.result import Result

NOTHING = "-"
_MOST_ROWS = 60


def name_of(group: Group) -> str:
    """The model and condition, where a title has named the kind already."""
    return f"{group.model} ({group.condition})" if group.condition else group.model


def titled(title: str, kind: str) -> str:
    return title if kind == "rows" else f"{title}: {kind} records"


def figure_name(name: str, kind: str) -> str:
    return name if kind == "rows" else f"{name}-{kind}"


def score_name(kind: str) -> str:
    return "mean F1" if kind == "rows" else "mean score"


def graded(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.score is not None]


def count_correct(results: Sequence[Result]) -> int:
    return sum(result.verdict == "correct" for result in results)


def show_correct(results: Sequence[Result]) -> str:
    total = len(graded(results))
    return f"{count_correct(results)}/{total}" if total else NOTHING


def show_score(score: float | None) -> str:
    return NOTHING if score is None else show_f1(round(score, 12))


def show_interval(interval: Interval | None, sign: str = "") -> str:
    """Rounded outwards, so that it never looks narrower than it is."""
    if interval is None:
        return NOTHING
    barely_clears_zero = sign and (0 < interval.low < 0.01 or -0.01 < interval.high < 0)
    digits = 4 if barely_clears_zero else 2
    low = math.floor(round(interval.low * 10**digits, 6)) / 10**digits
    high = math.ceil(round(interval.high * 10**digits, 6)) / 10**digits
    return " to ".join(f"{end:{sign}.{digits}f}" if end else "0.00" for end in (low, high))


def show_seconds(seconds: float, complete: bool = True) -> str:
    text = f"{seconds:,.1f} s" if seconds >= 1 or not seconds else f"{max(seconds, 0.001):.3f} s"
    return text if complete else f"≥ {text}"


def reason(result: Result) -> str:
    """In a line, why the episode was not correct."""
    diagnostic = getattr(result, "diagnostic", None)
    if result.verdict in ("wrong", "upstream") and diagnostic:
        return str(diagnostic)
    return result.message.strip().partition("\n")[0] or result.verdict


def capped(table: Table, rest_is_in: str) -> list[Block]:
    if len(table.rows) <= _MOST_ROWS:
        return [table]
    note = f"These are the first {_MOST_ROWS} of {len(table.rows)} rows; see {rest_is_in}."
    return [Table(table.header, table.rows[:_MOST_ROWS]), Note(note)]
