"""QUESTIONS.md: the same episodes, question by question."""

from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.report.arrangement import columns_of
from pytest_okn.report.arrangement import legend_of
from pytest_okn.report.arrangement import symbol_of
from pytest_okn.report.cells import show_score
from pytest_okn.report.document import Block
from pytest_okn.report.document import Items
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import mean_score
from pytest_okn.report.study import Study
from pytest_okn.report.summary.lead import overview
from pytest_okn.report.summary.records import spreads
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import score_name
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import with_error_ranges
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import one_line


def question_sections(study: Study) -> Iterator[Section]:
    """Yield the overview, then a section for each question with every model's attempts."""
    (opening,) = overview(study)
    marks = [f"{mark.symbol} {mark.meaning}" for _, mark in legend_of(study.results)]
    legend = Paragraph(f"Attempts: {'; '.join(marks)}.")
    yield Section(opening.title, [*opening.blocks, *[legend] * bool(marks)])
    for kind, results in study.by_kind.items():
        questions = grouped(results, lambda result: result.question)
        for column in columns_of(results):
            yield Section(column.question, list(_blocks(kind, questions[column.question])))


def _blocks(kind: str, results: Sequence[Result]) -> Iterator[Block]:
    yield from map(Paragraph, dict.fromkeys(r.question_text for r in results if r.question_text))
    if sizes := dict.fromkeys(result.key_size for result in results if result.key_size):
        yield Paragraph(f"The key has {' or '.join(sizes)}.")
    groups = grouped(results, ModelGroup.of)
    rows = [
        [
            name_of(group),
            " ".join(map(symbol_of, each)),
            show_correct(each),
            show_score(mean_score(each)),
        ]
        for group, each in groups.items()
    ]
    table = ReportTable(["model", "attempts", "correct", score_name(kind)], rows)
    yield with_error_ranges(table, groups.values())
    for spread in spreads(results):
        under = f" ({spread.condition})" if spread.condition else ""
        yield Paragraph(f"Spread across models{under}: {show_score(spread.width)}.")
    if lines := [line for group, each in groups.items() for line in _troubles(group, each)]:
        yield Items(lines)


def _troubles(group: ModelGroup, results: Sequence[Result]) -> Iterator[str]:
    for trouble, alike in grouped(results, _trouble).items():
        if trouble:
            attempts = ", ".join(str(result.attempt) for result in alike)
            yield f"{name_of(group)}, attempt{'s' * (len(alike) > 1)} {attempts}: {trouble}"


def _trouble(result: Result) -> str:
    parts = [line for line in result.message.splitlines() if line.strip()]
    if result.verdict == "error":
        parts[:1] = [f"error: {''.join(parts[:1])}"]
    faults = dict.fromkeys(
        f"upstream fault: {one_line(str(fault), 200)}" for fault in result.upstream
    )
    return "; ".join(filter(None, [one_line("; ".join(parts), 600), *list(faults)[:3]]))
