"""Why each model misses: matched controls and diagnoses together."""

from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pytest_okn.kinds.rows.diagnosis.claims import MEANINGS
from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.report import style
from pytest_okn.report.arrangement import by_number
from pytest_okn.report.cells import named
from pytest_okn.report.cells import one_for_each
from pytest_okn.report.cells import show_number
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import ranked
from pytest_okn.report.wording import MISSES
from pytest_okn.report.wording import UNEXPLAINED
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import reason_of
from pytest_okn.report.wording import record_of
from pytest_okn.report.wording import short_names
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import one_line

if TYPE_CHECKING:
    import matplotlib.figure

_MOST_PLACES = 6
_MOST_DRAWN = 9  # reasons
_OTHERS = "other reasons"
_MOST_TO_MEND = 3  # for each model


def what_to_mend_first(results: Sequence[RowsResult]) -> list[Section]:
    """Return the section with the three mistakes that cost each model the most questions."""
    groups = ranked(results)
    names = short_names(groups)
    rows = []
    for group, own in groups.items():
        asked = len({each.question for each in own})
        by_habit = _by_habit([each for each in own if each.miss_reason and not each.has_faulty_key])
        costliest = sorted(by_habit.items(), key=lambda each: (-_questions(each[1]), each[0]))
        for (reason, habit), misses in costliest[:_MOST_TO_MEND]:
            example = by_number(misses)[0]
            counts = map(show_number, (_questions(misses), asked))
            rows.append(
                [names[group], habit, named(reason, reason=reason), *counts, record_of(example)]
            )
    if not rows:
        return []
    table = ReportTable(
        ["model", "mistake", "reason", "questions", "of", "example"], rows, "to_mend"
    )
    note = Note(
        "Misses are grouped by their first diagnosis, and by the term at fault if several "
        "questions share it. A question counts once, however many attempts missed it. "
        "Mending one mistake may uncover another."
    )
    return [Section("What to mend first", [table, note])]


def _by_habit(misses: Sequence[RowsResult]) -> dict[tuple[str, str], list[RowsResult]]:
    """Group misses by their reason and by the specific mistake, or habit, behind it.

    A habit seen on only one question is replaced by the reason's general description.
    """

    def habit(miss: RowsResult, *, in_general: bool = False) -> tuple[str, str]:
        reason = miss.miss_reason or ""
        first = next((each for each in miss.diagnoses[:1] if each.name == reason), None)
        if not first:  # a control names the mistake
            return reason, reason
        return reason, (not in_general and first.habit) or MEANINGS.get(first.id, reason)

    shared = {name for name, each in grouped(misses, habit).items() if _questions(each) > 1}
    return grouped(misses, lambda miss: habit(miss, in_general=habit(miss) not in shared))


def _questions(misses: Sequence[RowsResult]) -> int:
    return len({each.question for each in misses})


def why_each_model_misses(results: Sequence[RowsResult]) -> list[Section]:
    groups = ranked(results)
    names = short_names(groups)
    counts: dict[str, Counter[str]] = {
        names[group]: Counter(filter(None, map(reason_of, each))) for group, each in groups.items()
    }
    totals = sum(counts.values(), Counter[str]())
    if not (misses := totals.total()):
        return []
    known = sorted(totals.keys() - {UNEXPLAINED}, key=lambda reason: (-totals[reason], reason))
    reasons = [*known, UNEXPLAINED]
    most = max(max(each.values(), default=0) for each in counts.values())
    table = ReportTable(
        ["reason", *one_for_each("model", "misses", counts)],
        [
            [named(r, reason=r), *(show_number(each[r]) for each in counts.values())]
            for r in reasons
        ],
        "misses",
        shades=[
            [None, *(each[reason] / most or None for each in counts.values())] for reason in reasons
        ],
        shades_misses=True,
    )
    explained = misses - totals[UNEXPLAINED]
    blocks: list[Block] = [
        Paragraph(f"Misses with a reason: {explained} of {misses}."),
        table,
        Note(" ".join(_how_to_read(results))),
        Figure(
            "misses",
            "Each model's misses, by reason.",
            partial(_draw, counts, known),
            (7.0, 0.7 + max(0.3 * len(counts), 0.17 * min(len(reasons), _MOST_DRAWN + 2))),
        ),
    ]
    return [Section("Why each model misses", blocks)]


def _how_to_read(results: Sequence[RowsResult]) -> Iterator[str]:
    yield "Each miss counts once, under its most telling reason."
    firsts = {
        first.id: first.name
        for each in results
        for first in each.diagnoses[:1]
        if first.name == each.miss_reason
    }
    for diagnosis, meaning in MEANINGS.items():
        if diagnosis in firsts:
            yield f"{firsts[diagnosis].capitalize()}: {meaning}."
    if any(each.control_leads and not each.cause_in_trace for each in results):
        yield "Same rows as a control: the tables are equal, but no query shows that mistake."


def misses_in_detail(results: Sequence[RowsResult]) -> list[Section]:
    """Return the section on each record's failed answers, and on known mistakes that none made."""
    blocks = [*_by_question(results), *_never_matched(results)]
    return [Section("Misses in detail", blocks)] if blocks else []


def _by_question(results: Sequence[RowsResult]) -> Iterator[Block]:
    counts = Counter(
        (
            record_of(each),
            name_of(ModelGroup.of(each)),
            named(reason, reason=reason),
            one_line(each.evidence, 300),
        )
        for each in results
        if (reason := reason_of(each))
    )
    if counts:
        rows = [[*names, show_number(count)] for names, count in counts.most_common()]
        header = ["record", "model", "reason", "evidence", MISSES]
        yield from capped(ReportTable(header, rows, filters=MISSES.filters), "QUESTIONS.md")


def _never_matched(results: Sequence[RowsResult]) -> Iterator[Block]:
    tested: dict[tuple[str, str], dict[tuple[str, str], list[RowsResult]]] = defaultdict(dict)
    matched = set()
    for result in results:
        answered = result.rows_returned is not None
        if not answered or result.verdict not in ("correct", "wrong", "upstream"):
            continue
        place = (result.corpus, result.tier or result.record)
        for cause in result.controls_tested:
            tested[cause.id, cause.name].setdefault(place, []).append(result)
        matched |= {(c.id, c.name, place) for c in (result.cause, *result.also_matches) if c}
    rows = []
    for control, places in sorted(tested.items()):
        if idle := [place for place in places if (*control, place) not in matched]:
            answers = [result for place in idle for result in places[place]]
            wrong = sum(result.verdict != "correct" for result in answers)
            names = [name for _, name in idle[:_MOST_PLACES]]
            more = [f"{len(idle) - _MOST_PLACES} more"] * (len(idle) > _MOST_PLACES)
            rows.append(
                [*control, ", ".join(names + more), *map(show_number, (len(answers), wrong))]
            )
    if rows:
        yield Paragraph("Controls that were tested and never matched:")
        header = ["control", "mistake", "never matched in", "answers", "of them wrong"]
        table = ReportTable(header, rows, "misses-in-detail-2")  # with no miss, it is the first
        yield from capped(table, "controls_tested in report.json")
        yield Note("An equivalence control reproduces the key, so it is never a cause.")


def _draw(
    counts: Mapping[str, Counter[str]], named: Sequence[str], figure: "matplotlib.figure.Figure"
) -> None:
    drawn = named if len(named) <= _MOST_DRAWN + 1 else named[:_MOST_DRAWN]
    parts = {reason: [reason] for reason in drawn}
    parts |= {_OTHERS: list(named[len(drawn) :]), UNEXPLAINED: [UNEXPLAINED]}
    greys = {_OTHERS: style.GREY, UNEXPLAINED: style.PALE}
    axes, lefts, places = figure.subplots(), [0] * len(counts), range(len(counts))
    legend = []
    for at, (name, reasons) in enumerate(parts.items()):
        widths = [sum(each[reason] for reason in reasons) for each in counts.values()]
        if any(widths):
            colour = greys.get(name) or style.series(at).color
            hatch = "" if name in greys else style.HATCHES[at % len(style.HATCHES)]
            bars = axes.barh(places, widths, 0.7, lefts, color=colour, hatch=hatch, ec="white")
            legend.append((bars, style.label(name, 40)))
            lefts = [left + width for left, width in zip(lefts, widths, strict=True)]
    axes.set_yticks(places, [style.label(name) for name in counts])
    axes.set(ylim=(len(counts) - 0.5, -0.5), xlabel="misses")
    axes.locator_params(axis="x", integer=True)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    figure.legend(*zip(*legend, strict=True), loc="outside right upper")
