"""The three scores side by side, and whether the choice among them changes the ranking."""

from collections.abc import Callable
from collections.abc import Mapping
from collections.abc import Sequence
from statistics import fmean

from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.report.cells import UNKNOWN
from pytest_okn.report.cells import show_fraction
from pytest_okn.report.cells import show_score
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import ranked
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import listed
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import short_names
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted

_ScoreOf = Callable[[RowsResult], float | None]
_SCORES: dict[str, _ScoreOf] = {
    "strict F1": lambda result: result.f1_strict,
    "lenient F1": lambda result: result.f1_lenient,
    "set F1": lambda result: result.set_f1,
}
_NOTE = (
    "Strict wants the key's rows, cell for cell. Lenient also takes extra columns, repeated rows, "
    "a label for its IRI and the whole of a tie. Set F1 is over all cell values, as the "
    "TEXT2SPARQL challenge scores, and decides no verdict."
)


def three_scores(results: Sequence[RowsResult]) -> list[Section]:
    """Return the section that sets strict, lenient and set F1 side by side.

    It is shown if the first two differ, and for an outside benchmark, which may publish the third.
    """
    groups = {
        group: each
        for group, each in ranked(results).items()
        # An older run has one score.
        if graded(each) and all(result.f1_strict is not None for result in graded(each))
    }
    scored = [result for each in groups.values() for result in graded(each)]
    differ = any(result.f1_strict != result.f1_lenient for result in scored)
    if not (differ or any(result.record_id for result in scored)):
        return []
    means = [
        {group: _mean(each, score) for group, each in groups.items()} for score in _SCORES.values()
    ]
    rows = [
        [
            name_of(group),
            show_fraction(sum(result.f1_strict == 1 for result in each), len(each)),
            show_fraction(None, len(each)).worded(UNKNOWN)
            if means[1][group] is None
            else show_fraction(sum(result.f1_lenient == 1 for result in each), len(each)),
            *(
                show_score(None).worded(UNKNOWN) if mean[group] is None else show_score(mean[group])
                for mean in means
            ),
        ]
        for group, each in groups.items()
    ]
    sentences = [_which_decided(scored)]
    if unknown := sum(result.f1_lenient is None for result in scored):
        sentences.append(
            f"The lenient score of {counted(unknown, 'answer')} is unknown, since a key's labels "
            "or ties could not be looked up. A rescore asks for them again."
        )
    elif not differ:
        sentences.append("Strict and lenient agree on every answer.")
    elif len(groups) > 1:
        sentences.append(_ranking_change(_known(means[0]), _known(means[1])))
    table = ReportTable(
        ["model", "strict correct", "lenient correct", *_SCORES], rows, "three-scores"
    )
    blocks: list[Block] = [Paragraph(" ".join(sentences)), table, Note(_NOTE)]
    return [Section("Strict and lenient", blocks, in_terminal=bool(unknown), brief=blocks[:1])]


def _mean(results: Sequence[RowsResult], score: _ScoreOf) -> float | None:
    if any(score(result) is None for result in graded(results)):
        return None
    questions = grouped(results, lambda result: result.question).values()
    return round(fmean(fmean(score(result) or 0 for result in each) for each in questions), 12)


def _known(means: Mapping[ModelGroup, float | None]) -> dict[ModelGroup, float]:
    return {group: mean for group, mean in means.items() if mean is not None}


def _which_decided(results: Sequence[RowsResult]) -> str:
    matches = {result.match for result in results}
    text = f"The verdicts are {min(matches)}" if len(matches) == 1 else "Each record has its rule"
    if in_form := sum(result.f1_strict != 1 and result.f1_lenient == 1 for result in results):
        text += f"; {counted(in_form, 'answer')} of {len(results)} pass only when lenient"
    return f"{text}."


def _ranking_change(strict: Mapping[ModelGroup, float], lenient: Mapping[ModelGroup, float]) -> str:
    def place(group: ModelGroup, means: Mapping[ModelGroup, float]) -> int:
        return 1 + sum(mean > means[group] for mean in means.values())

    names = short_names(strict)
    moves = [
        f"{names[group]} from place {place(group, strict)} to {place(group, lenient)}"
        for group in sorted(lenient, key=lambda group: -lenient[group])
        if place(group, strict) != place(group, lenient)
    ]
    if not moves:
        return "The ranking is the same under both."
    return f"The ranking changes: lenient moves {listed(moves)}."
