"""The section on answers that the tools did not supply."""

from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.report.cells import named
from pytest_okn.report.cells import show_fraction
from pytest_okn.report.cells import show_number
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import record_of
from pytest_okn.util.groups import grouped

_MOST_EXAMPLES = 5
_INTRODUCTION = (
    "Whether each identifier in an answer (an IRI, CURIE, symbol or name) was in a tool result of "
    "its episode, and whether each ontology term is in the shipped release. Neither changes a "
    "score. An unseen identifier came from memory or was invented; a term newer than the release "
    "may be real."
)
_HEADER = (
    "model",
    "answers",
    "with unseen identifiers",
    "of those, correct",
    "identifiers unseen",
    "terms not in the release",
)


def grounding(results: Sequence[RowsResult]) -> list[Section]:
    """Return the section on identifiers that no tool returned, and terms that do not exist."""
    # A reply that was made elsewhere has no times, and its system's tool results were not seen.
    answers = [result for result in results if result.grounding and result.wall_s is not None]
    if not answers:
        return []
    rows = [
        [name_of(group), *_totals(each)] for group, each in grouped(answers, ModelGroup.of).items()
    ]
    blocks: list[Block] = [Note(_INTRODUCTION), ReportTable(_HEADER, rows)]
    if rows := list(_doubtful(answers)):
        header = ("record", "model", "verdict", "unseen", "not in the release", "answers")
        blocks += capped(ReportTable(header, rows), "report.json")
    return [Section("Where the answers came from", blocks)]


def _totals(results: Sequence[RowsResult]) -> list[str]:
    found = [result.grounding for result in results if result.grounding]
    unsupported = [result for result, each in zip(results, found, strict=True) if each.unseen]
    return [
        show_number(len(results)),
        show_number(len(unsupported)),
        show_number(sum(result.verdict == "correct" for result in unsupported)),
        show_fraction(sum(each.unseen for each in found), sum(each.identifiers for each in found)),
        show_fraction(sum(each.nonexistent for each in found), sum(each.terms for each in found)),
    ]


def _doubtful(results: Sequence[RowsResult]) -> Iterator[list[str]]:
    """Yield report rows for answers with identifiers that no tool returned, or that do not exist.

    Answers with the same question, model, verdict and identifiers share a row.
    """
    alike = grouped(
        results, lambda each: (each.question, ModelGroup.of(each), each.verdict, _doubts(each))
    )
    for (_, group, verdict, doubts), same in alike.items():
        if any(doubts):
            names = record_of(same[0]), name_of(group), named(verdict, verdict=verdict)
            yield [*names, *doubts, show_number(len(same))]


def _doubts(result: RowsResult) -> tuple[str, str]:
    found = result.grounding
    assert found
    absent = [f"{term} ({release})" for term, release in found.nonexistent_listed.items()]
    return _examples(found.unseen_listed, found.unseen), _examples(absent, found.nonexistent)


def _examples(listed: Sequence[str], total: int) -> str:
    more = f", ... ({total})" if total > _MOST_EXAMPLES else ""
    return ", ".join(listed[:_MOST_EXAMPLES]) + more
