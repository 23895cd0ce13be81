"""The order of questions, and the mark of each attempt, in every view that shows them all."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from pytest_okn.records.record import tier_and_arm
from pytest_okn.report import style
from pytest_okn.report.scores import R
from pytest_okn.runs.result import Result

JOIN_SIDES = ("single", "cross")


class GridColumn(NamedTuple):
    """A question's place and headings in the grid of attempts.

    Columns sort so that those of one ``family``, such as the two arms of a tier, are neighbours.
    """

    family: tuple[int, str, str, str]
    place: int
    question: str
    heading: str  # the family's
    subheading: str

    @classmethod
    def of(cls, result: Result) -> "GridColumn":
        graph, side = graph_and_side(result.record)
        if result.tier and result.arm:
            tier = result.tier.removesuffix(f"[{result.case}]")
            graph = result.record.removesuffix(f"-{result.arm}_{tier}")
            family, place = (0, result.corpus, graph, tier), result.arm == "exact"
            heading, part = tier, str(result.arm)
        elif side:
            family, place = (
                (1, str(PurePosixPath(result.corpus).parent), graph, ""),
                side == "cross",
            )
            heading, part = graph, side
        else:
            family, place = (2, result.corpus, result.record, ""), False
            return cls(family, place, result.question, result.record, result.case or "")
        if result.case:  # each case has its own pair
            family = (*family[:3], f"{family[3]}[{result.case}]")
            heading = f"{heading} [{result.case}]"
        return cls(family, place, result.question, heading, part)


class Mark(NamedTuple):
    """How an attempt is drawn: a symbol in the colour ``ink``, on a square of ``fill``."""

    symbol: str
    meaning: str
    fill: str
    ink: str


MARKS = {
    "correct": Mark("✓", "correct", style.BLUE, "#ffffff"),
    "partial": Mark("~", "wrong, with some rows right", "#f8c98c", style.INK),
    "wrong": Mark("×", "wrong", "#e8874a", style.INK),
    "cause": Mark("", "wrong, with a named cause", "#f6ef9c", style.INK),
    "no_answer": Mark("∅", "no answer", "#d0d0d0", style.INK),
    "timeout": Mark("◷", "timeout", "#4d4d4d", "#ffffff"),
    "over_budget": Mark("$", "over budget", "#4d4d4d", "#ffffff"),
    "upstream": Mark("↑", "missed after an upstream fault", "#dfa8c7", style.INK),
    "error": Mark("!", "error, not graded", "#f4f4f4", style.INK),
}


def graph_and_side(record: str) -> tuple[str, str | None]:
    """Split a record's name, such as ``spoke_cross``, into its graph and its side of a join.

    A name that ends in neither ``_single`` nor ``_cross`` is returned whole, with None.
    """
    graph, _, side = record.rpartition("_")
    return (graph, side) if graph and side in JOIN_SIDES else (record, None)


def template_of(result: Result) -> str | None:
    """Return the folder and name of the template behind a result's question, or else None.

    A question's ``expand`` and ``exact`` versions count as one template.
    """
    if not result.case:
        return None
    tier, arm = tier_and_arm(result.record)
    return str(PurePosixPath(result.corpus, result.record.replace(f"-{arm}_{tier}", f"_{tier}")))


def columns_of(results: Iterable[Result]) -> list[GridColumn]:
    """Return a column for each distinct question, in the order in which reports show them."""
    columns = map(GridColumn.of, {result.question: result for result in results}.values())
    return sorted(
        columns, key=lambda c: ([*map(_in_order, c.family)], c.place, _in_order(c.question))
    )


def by_number(results: Iterable[R]) -> list[R]:
    """Return results by their questions' names, with question 2 before question 10."""
    return sorted(results, key=lambda result: _in_order(result.question))


def _in_order(name: object) -> tuple[list[str], str]:
    """Return a natural sort key, so that question 2 comes before question 10."""
    return [
        part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))
    ], str(name)


def look_of(result: Result) -> str:
    """Return the key in ``MARKS`` of the mark that a result is drawn with."""
    if result.verdict != "wrong":
        return result.verdict
    return "cause" if result.cause else "partial" if result.score else "wrong"


def symbol_of(result: Result) -> str:
    """Return a result's symbol in the grid: that of its known mistake, or else of its verdict."""
    named = result.symbol if result.verdict == "wrong" else None
    return named or MARKS[look_of(result)].symbol


def legend_of(results: Iterable[Result]) -> list[tuple[str, Mark]]:
    """Return the legend for a grid of these results: each mark used, with its key in ``MARKS``.

    One symbol may stand for different mistakes in different questions. Its meaning is then generic.
    """
    looks = set()
    causes: dict[str, dict[str, str]] = defaultdict(dict)
    for result in results:
        looks.add(look := look_of(result))
        if look == "cause" and result.cause:
            causes[symbol_of(result)][result.cause_label or ""] = result.cause.name
    legend = [(look, mark) for look, mark in MARKS.items() if look in looks and mark.symbol]
    for symbol, names in sorted(causes.items()):
        meaning = max(names, key=len)  # the longest label is the most cautious
        if len(set(names.values())) > 1:
            meaning = f"same rows as the question's control {symbol}"
        legend.append(("cause", MARKS["cause"]._replace(symbol=symbol, meaning=meaning)))
    return legend
