"""Results by record: whether a miss lay in one graph or in a join, and where models differ."""

from collections.abc import Iterator
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from pytest_okn.report.arrangement import by_number
from pytest_okn.report.arrangement import graph_and_side
from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import named
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_score
from pytest_okn.report.document import Note
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import mean_score
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import count_correct
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import score_name
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import titled
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped

_MOST_NAMED = 3


class Spread(NamedTuple):
    """How far models are apart on one question, under one condition."""

    width: float
    condition: str
    lowest: str
    highest: str


def graph_or_join(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section that compares each graph's single-graph and cross-graph questions."""
    sides = grouped(
        graded(results), lambda each: (*graph_and_side(each.record), ModelGroup.of(each))
    )
    rows = []
    for (graph, side, group), single in sides.items():
        if side == "single" and (cross := sides.get((graph, "cross", group))):
            upstream = sum(result.verdict == "upstream" for result in (*single, *cross))
            scores = [show_correct(single), show_correct(cross), _failed_at(single, cross)]
            rows.append([named(graph, graph=graph), name_of(group), *scores, show_number(upstream)])
    if not rows:
        return []
    header = ["graph", "model", "single", "cross", "failed at"]
    header.append(optional("misses after upstream faults"))
    table = ReportTable(header, sorted(rows, key=lambda row: row[0]))
    note = Note(
        "A miss on the question about one graph is a failure at the graph. Doing worse on the "
        "question that joins it to another is a failure at the join."
    )
    return [Section(titled("The graph or the join", kind), [table, note])]


def _failed_at(single: Sequence[Result], cross: Sequence[Result]) -> str:
    alone, joined = (Fraction(count_correct(each), len(each)) for each in (single, cross))
    if alone == 1:
        return "neither" if joined == 1 else "the join"
    return "both" if joined < alone else "the graph"


def spread(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section that ranks questions by the gap between their best and worst models."""
    found = [
        (question, each)
        for question, attempts in grouped(by_number(results), lambda r: r.question).items()
        for each in spreads(attempts)
    ]
    if not found:
        return []
    rows = [
        [
            named(question, record=question),
            each.condition or NOTHING,
            each.lowest,
            each.highest,
            show_score(each.width),
        ]
        for question, each in sorted(found, key=lambda pair: -round(pair[1].width, 9))
    ]
    table = ReportTable(["question", optional("condition"), "lowest", "highest", "spread"], rows)
    note = Note(f"Each model's {score_name(kind)}. A spread of 0 tells no two models apart.")
    blocks = [*capped(table, "QUESTIONS.md"), note]
    return [Section(titled("Spread across models", kind), blocks)]


def spreads(attempts: Sequence[Result]) -> Iterator[Spread]:
    """Yield the gap between the best and worst models on one question, for each condition.

    The gap is in mean score. A condition with fewer than two graded models is skipped.
    """
    for condition, results in grouped(attempts, lambda r: ModelGroup.of(r).condition).items():
        models = grouped(results, lambda result: result.model)
        scores = {model: mean_score(each) for model, each in models.items()}
        means = {model: round(score, 12) for model, score in scores.items() if score is not None}
        if len(means) > 1:
            low, high = min(means.values()), max(means.values())
            yield Spread(high - low, condition, _who(means, low), _who(means, high))


def _who(means: dict[str, float], score: float) -> str:
    names = [model for model, mean in means.items() if mean == score]
    if len(names) == len(means):
        names = ["all"]
    listed = ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} models"
    return f"{show_score(score)} ({listed})"
