"""Models, questions, counts and long tables, as every section prints them."""

from collections import Counter
from collections.abc import Iterable
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from pytest_okn.agents.answers import ANSWERS
from pytest_okn.core.kinds import DEFAULT_KIND
from pytest_okn.core.kinds import kind_named
from pytest_okn.report.cells import TableCell
from pytest_okn.report.cells import named
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_fraction
from pytest_okn.report.cells import show_range
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import ReportTable
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import R
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import score_range
from pytest_okn.runs.result import Result

UNEXPLAINED = "unexplained"
NO_CATEGORY = "(none)"
ERROR_RANGE = optional("error range")
CORRECT = named("correct", verdict="correct")
ERRORS = named("errors", verdict="error")
MISSES = named("misses", verdict="miss")
ERRORS_AS_ZERO = (
    "Errors count as 0. The error range runs up to the score had they all been correct."
)
_MOST_ROWS = 60
_LONGEST_WHOLE_NAME = 24


def name_of(group: ModelGroup) -> TableCell:
    """Return a cell with a model's name, and any toolset, hint or prompt that is not the default.

    It leaves out the type of question, for use under a title that already gives it.
    """
    name = f"{group.model} ({group.condition})" if group.condition else group.model
    return named(name, model=str(group))


def full_name_of(group: ModelGroup) -> TableCell:
    """Return ``name_of(group)``, plus the type of question unless that is the default, "rows"."""
    return name_of(group).worded(str(group))


def record_of(result: Result) -> TableCell:
    """Return a cell with the name of a result's question, less its folder, linked to episodes."""
    return named(result.record_and_case, record=result.question)


def short_names(groups: Iterable[ModelGroup]) -> dict[ModelGroup, TableCell]:
    """Shorten each name to a file's stem, or a long name's last part, if that is unique."""

    def last_part(model: str) -> str:
        if model.startswith(ANSWERS):
            return PurePath(model.removeprefix(ANSWERS)).stem
        return model.rstrip("/").rpartition("/")[2] if len(model) > _LONGEST_WHOLE_NAME else model

    groups = list(groups)
    uses = Counter(map(last_part, {group.model for group in groups}))
    return {
        group: name_of(group).worded(
            name_of(group._replace(model=short) if uses[short] == 1 else group)
        )
        for group in groups
        for short in [last_part(group.model)]
    }


def listed(names: Sequence[str], most: int = 4) -> str:
    """Join names as ``a, b and c``. Past ``most`` names, end with a count of the others."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def at_most(lines: Sequence[str], most: int) -> list[str]:
    """Return no more than ``most`` lines. Past that, the last counts the rest."""
    if len(lines) <= most:
        return list(lines)
    return [*lines[: most - 1], f"and {len(lines) - most + 1} more, in index.html"]


def reason_of(result: Result) -> str | None:
    """Return in a few words why an episode failed, or None if it was correct or an error."""
    if result.verdict in ("correct", "error"):
        return None
    unnamed = UNEXPLAINED if result.verdict == "wrong" else result.verdict.replace("_", " ")
    return result.miss_reason or unnamed


def titled(title: str, kind: str) -> str:
    """Return a section's title, plus the type of question unless that is the default, "rows"."""
    return title if kind == DEFAULT_KIND else f"{title}: {kind} records"


def figure_name(name: str, kind: str) -> str:
    """Return a figure's or table's file name, plus the type of question unless that is "rows"."""
    return name if kind == DEFAULT_KIND else f"{name}-{kind}"


def score_name(kind: str, of: str = "mean") -> str:
    """Return the name of the score for a type of question, after the word ``of``: "mean F1"."""
    return f"{of} {kind_named(kind).partial_score or 'score'}".lstrip()


def graded(results: Sequence[R]) -> list[R]:
    """Return the results that have a score, which leaves out the errors."""
    return [result for result in results if result.score is not None]


def count_correct(results: Sequence[Result]) -> int:
    return sum(result.verdict == "correct" for result in results)


def show_correct(results: Sequence[Result]) -> TableCell:
    """Return the correct attempts out of all attempts, errors included."""
    return show_fraction(count_correct(results) if graded(results) else None, len(results))


def show_error_range(results: Sequence[Result]) -> TableCell:
    """Return the range of the mean score with errors counted as 0 and as 1, or a dash if none."""
    return show_range(score_range(results) if count_errors(results) else None)


def with_error_ranges(
    table: ReportTable, behind_rows: Iterable[Sequence[Result]], heading: str = ERROR_RANGE
) -> ReportTable:
    """Add a column with the range of each row's mean score, with errors counted as 0 and as 1.

    ``behind_rows`` has each row's results. The column is hidden if none of them is an error.
    """
    ranges = map(show_error_range, behind_rows)
    rows = [[*row, cell] for row, cell in zip(table.rows, ranges, strict=True)]
    return replace(table, header=[*table.header, optional(heading)], rows=rows)


def capped(table: ReportTable, rest_is_in: str) -> list[Block]:
    """Return a table's first rows, with a note that says where the rest are."""
    if len(table.rows) <= _MOST_ROWS:
        return [table]
    note = f"These are the first {_MOST_ROWS} of {len(table.rows)} rows; see {rest_is_in}."
    return [
        replace(table, rows=table.rows[:_MOST_ROWS], left_out=table.rows[_MOST_ROWS:]),
        Note(note),
    ]
