"""Scores, dollars, groups and long tables, as every section prints them."""

import math
from collections import Counter
from collections.abc import Iterable
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from pytest_okn.agents.answers import ANSWERS
from pytest_okn.core.episode import Spend
from pytest_okn.core.grade import show_f1
from pytest_okn.kinds.table import DEFAULT_KIND
from pytest_okn.kinds.table import kind_named
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import Table
from pytest_okn.report.scores import Group
from pytest_okn.report.scores import R
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import score_range
from pytest_okn.report.statistics import Interval
from pytest_okn.runs.result import Result

NOTHING = "-"
UNEXPLAINED = "unexplained"
NO_CATEGORY = "(none)"
ERROR_RANGE = "error range"
ERRORS_AS_ZERO = (
    "Errors count as 0. The error range runs from there to the score if all had been correct."
)
_MOST_ROWS = 60
_LONGEST_WHOLE_NAME = 24


def name_of(group: Group) -> str:
    """The model and condition, where a title has named the kind already."""
    return f"{group.model} ({group.condition})" if group.condition else group.model


def short_names(groups: Iterable[Group]) -> dict[Group, str]:
    """For headings and sentences: a file's stem, or a long name's last part, if that is unique."""

    def last_part(model: str) -> str:
        if model.startswith(ANSWERS):
            return PurePath(model.removeprefix(ANSWERS)).stem
        return model.rstrip("/").rpartition("/")[2] if len(model) > _LONGEST_WHOLE_NAME else model

    groups = list(groups)
    uses = Counter(map(last_part, {group.model for group in groups}))
    return {
        group: name_of(group._replace(model=short) if uses[short] == 1 else group)
        for group in groups
        for short in [last_part(group.model)]
    }


def listed(names: Sequence[str], most: int = 4) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def reason_of(result: Result) -> str | None:
    """Why it missed, in a few words. None if it did not."""
    if result.verdict in ("correct", "error"):
        return None
    unnamed = UNEXPLAINED if result.verdict == "wrong" else result.verdict.replace("_", " ")
    return result.miss_reason or unnamed


def titled(title: str, kind: str) -> str:
    return title if kind == DEFAULT_KIND else f"{title}: {kind} records"


def figure_name(name: str, kind: str) -> str:
    return name if kind == DEFAULT_KIND else f"{name}-{kind}"


def score_name(kind: str) -> str:
    return f"mean {kind_named(kind).partial_score or 'score'}"


def graded(results: Sequence[R]) -> list[R]:
    return [result for result in results if result.score is not None]


def count_correct(results: Sequence[Result]) -> int:
    return sum(result.verdict == "correct" for result in results)


def show_correct(results: Sequence[Result]) -> str:
    """Correct attempts out of all attempts, errors included."""
    return f"{count_correct(results)}/{len(results)}" if graded(results) else NOTHING


def show_error_range(results: Sequence[Result]) -> str:
    """The mean scores that the errors leave possible. A dash if there is no error."""
    return " to ".join(map(show_score, score_range(results))) if count_errors(results) else NOTHING


def with_error_ranges(
    table: Table, behind_rows: Iterable[Sequence[Result]], heading: str = ERROR_RANGE
) -> Table:
    """Add a column of ranges, if the results behind any row include an error."""
    ranges = list(map(show_error_range, behind_rows))
    if set(ranges) <= {NOTHING}:
        return table
    rows = [[*row, cell] for row, cell in zip(table.rows, ranges, strict=True)]
    return replace(table, header=[*table.header, heading], rows=rows)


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


def capped(table: Table, rest_is_in: str) -> list[Block]:
    if len(table.rows) <= _MOST_ROWS:
        return [table]
    note = f"These are the first {_MOST_ROWS} of {len(table.rows)} rows; see {rest_is_in}."
    return [
        replace(table, rows=table.rows[:_MOST_ROWS], left_out=table.rows[_MOST_ROWS:]),
        Note(note),
    ]


def format_spend(spend: Spend) -> str:
    if spend.usd is None or not (spend.complete or spend.usd):
        return "unknown"
    dollars = f"${spend.usd:,.2f}" if spend.usd >= 0.1 or not spend.usd else f"${spend.usd:.2g}"
    if "e" in dollars:
        dollars = f"${spend.usd:.6f}"
    return dollars if spend.complete else f"≥ {dollars}"
