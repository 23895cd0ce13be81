"""Other readings of a question: those that a record accepts, and those that models agree on."""

from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.kinds.rows.views.query_diff import query_diff
from pytest_okn.report.cells import show_number
from pytest_okn.report.document import Block
from pytest_okn.report.document import Items
from pytest_okn.report.document import Listing
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.document import SideBySide
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import grouped
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import listed
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import record_of
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

_MOST_WITH_QUERIES = 8
_REMEDY = (
    "Models can share a mistake, but the question may also allow their reading. If it does, reword "
    "it, or add their query as a control with the line '#+ accepted: true', and rescore."
)


def accepted_readings(results: Sequence[RowsResult]) -> list[Section]:
    """Return the section on answers that passed by another reading that the record accepts."""
    counts = Counter(
        (record_of(each), name_of(ModelGroup.of(each)), each.accepted.id, each.accepted.name)
        for each in results
        if each.accepted and each.verdict == "correct"
    )
    if not counts:
        return []
    rows = [[*names, show_number(count)] for names, count in counts.items()]
    table = ReportTable(["record", "model", "control", "reading", "answers"], rows)
    lead = f"{counted(counts.total(), 'answer')} passed by a reading that the record accepts."
    blocks = [Paragraph(lead), *capped(table, "episodes.csv")]
    return [Section("Accepted readings", blocks, in_terminal=True)]


def questions_to_review(results: Sequence[RowsResult]) -> list[Section]:
    """Return the sections on questions to which several models gave the same wrong table.

    A baseline's table is the author's own, so it is no second opinion.
    """
    wrong = (each for each in results if each.verdict == "wrong" and not each.is_baseline)
    same = grouped(wrong, lambda each: (each.question, each.reading and each.reading.hash))
    agreed = [each for (_, table), each in same.items() if table and len(_models(each)) > 1]
    if not agreed:
        return []
    agreed.sort(key=lambda each: -len(_models(each)))
    names = list(dict.fromkeys(each[0].record_and_case for each in agreed))
    blocks: list[Block] = [
        Paragraph(f"Different models gave the same wrong table for {listed(names, 8)}."),
        Note(_REMEDY),
    ]
    rows = [
        [record_of(first), ", ".join(_models(each)), reading.rows, reading.key_rows]
        for each in agreed
        if (reading := (first := each[0]).reading)
    ]
    table = ReportTable(["record", "models", "their rows", "the key's rows"], rows, "to-review")
    details = capped(table, "tables/to-review.csv")
    for each in agreed[:_MOST_WITH_QUERIES]:
        details += _side_by_side(each)
    return [
        Section("Questions to review", blocks, in_terminal=True),
        Section("Their readings beside the keys", details),
    ]


def _models(results: Sequence[RowsResult]) -> list[str]:
    """Return the distinct models' names. One model under two, as at two efforts, counts once."""
    return sorted({each.resolved_model or each.model: each.model for each in results}.values())


def _side_by_side(results: Sequence[RowsResult]) -> Iterator[Block]:
    shown = max(results, key=lambda each: (each.is_proved, bool(each.query)))
    assert shown.reading
    yield Paragraph(f"{shown.record_and_case}: {one_line(shown.question_text, 600)}")
    if shown.diagnoses:
        yield Items([str(shown.diagnoses[0])])
    queries = query_diff(shown.query, shown.reading.key_query)
    titles = {"answer": f"The query of {shown.model}", "key": "The key"}
    yield SideBySide(
        [Listing(title, queries[side]["pieces"]) for side, title in titles.items() if queries[side]]
    )
