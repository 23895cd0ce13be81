"""Other readings of a question: those that a record accepts, and those that put it in doubt."""

import itertools
from collections import Counter
from collections.abc import Collection
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.kinds.rows.views.query_diff import query_diff
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_score
from pytest_okn.report.document import Block
from pytest_okn.report.document import Items
from pytest_okn.report.document import Listing
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.document import SideBySide
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import mean_score
from pytest_okn.report.scores import ranked
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import record_of
from pytest_okn.report.wording import short_names
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

_MOST_WITH_QUERIES = 8
_MAY_BE = "may be the question's fault. The scores include them."
_REMEDY = "To decide each, run pytest-okn review on the run's folder."


def accepted_readings(results: Sequence[RowsResult]) -> list[Section]:
    """Return the section on answers that passed by an accepted alternative to the key."""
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
    return [Section("Accepted readings", blocks)]


def suspect_questions(results: Sequence[RowsResult]) -> list[Section]:
    """Return the sections on questions that may themselves be at fault for wrong answers.

    They give the evidence, and say whether the models rank the same without those questions.
    """
    doubted = grouped((each for each in results if each.suspect), lambda each: each.question)
    if not doubted:
        return []
    groups = sorted(doubted.values(), key=lambda each: (-_faults(each), -len(each)))
    rows = [
        [record_of(each[0]), show_number(len(each)), ", ".join(doubts), doubts[next(iter(doubts))]]
        for each in groups
        for doubts in [_doubts(each)]
    ]
    table = ReportTable(["record", "misses", "doubts", "evidence"], rows, "suspect-questions")
    asked = len({each.question for each in results})
    lead = Paragraph(f"Misses on {len(groups)} of {counted(asked, 'question')} {_MAY_BE}")
    end = [*map(Paragraph, _ranking_without(doubted.keys(), results)), Paragraph(_REMEDY)]
    blocks = [lead, *capped(table, "tables/suspect-questions.csv"), *end]
    lines = [f"{name} ({ids}): {one_line(evidence, 200)}" for name, _, ids, evidence in rows]
    details = [block for each in groups[:_MOST_WITH_QUERIES] for block in _side_by_side(each)]
    brief: list[Block] = [lead, Items(lines), *end]
    sections = [Section("Suspect questions", blocks, in_terminal=True, brief=brief)]
    return sections + [Section("Their readings beside the keys", details)] * bool(details)


def _faults(results: Sequence[RowsResult]) -> bool:
    return any(each.has_faulty_key for each in results)


def _doubts(results: Sequence[RowsResult]) -> dict[str, str]:
    """Map the id of each doubt raised about a question to its first evidence, key faults first."""
    doubts = (doubt for each in results for doubt in each.suspect)
    by_id = grouped(sorted(doubts, key=lambda each: not each.faults_the_key), lambda each: each.id)
    return {name: same[0].evidence for name, same in by_id.items()}


def _ranking_without(suspects: Collection[str], results: Sequence[RowsResult]) -> Iterator[str]:
    """Say whether the models keep their order once the suspect questions are left out."""
    before = _scores(results)
    after = _scores([each for each in results if each.question not in suspects])
    if len(before) < 2:
        return
    if before.keys() != after.keys():
        yield "Without them, too few questions are left to rank the models."
        return
    # Two models that were level had no order to keep.
    holds = all(
        after[first] > after[second] or before[first] == before[second]
        for first, second in itertools.combinations(before, 2)
    )
    names = short_names(after)
    scores = ", ".join(f"{names[group]} {show_score(score)}" for group, score in after.items())
    yield f"The ranking {'holds' if holds else 'changes'} without them: {scores}."


def _scores(results: Sequence[RowsResult]) -> dict[ModelGroup, float]:
    """Return each graded model's mean score, the best first."""
    scores = {group: mean_score(each) for group, each in ranked(results).items()}
    return {group: round(score, 12) for group, score in scores.items() if score is not None}


def _side_by_side(results: Sequence[RowsResult]) -> Iterator[Block]:
    shown = max(
        results, key=lambda each: (bool(each.reading), each.has_faulty_key, bool(each.query))
    )
    if not shown.reading:
        return
    yield Paragraph(f"{shown.record_and_case}: {one_line(shown.question_text, 600)}")
    rows = [f"its rows: {shown.reading.rows}", f"the key's rows: {shown.reading.key_rows}"]
    yield Items([*map(str, shown.suspect), *map(str, shown.diagnoses[:1]), *rows])
    queries = query_diff(shown.query, shown.reading.key_query)
    titles = {"answer": f"The query of {shown.model}", "key": "The key"}
    yield SideBySide(
        [Listing(title, queries[side]["pieces"]) for side, title in titles.items() if queries[side]]
    )
