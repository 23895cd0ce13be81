"""A trend's tables and its figure."""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from pytest_okn.core.episode import Spend
from pytest_okn.report import style
from pytest_okn.report.arrangement import columns_of
from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import TableCell
from pytest_okn.report.cells import one_for_each
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_score
from pytest_okn.report.cells import show_seconds
from pytest_okn.report.cells import show_spend
from pytest_okn.report.compare import has_empty_key
from pytest_okn.report.document import Alert
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import mean_score
from pytest_okn.report.scores import score_range
from pytest_okn.report.trend.falls import NIGHTS_BEFORE
from pytest_okn.report.trend.falls import Fall
from pytest_okn.report.trend.falls import count_faulted
from pytest_okn.report.trend.falls import fall_of
from pytest_okn.report.trend.falls import with_changes
from pytest_okn.report.trend.nights import Night
from pytest_okn.report.trend.nights import in_words
from pytest_okn.report.trend.nights import kinds_of
from pytest_okn.report.trend.nights import marks
from pytest_okn.report.trend.nights import nights_with
from pytest_okn.report.wording import ERRORS_AS_ZERO
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import full_name_of
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import listed
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import with_error_ranges
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

if TYPE_CHECKING:
    import matplotlib.figure

_MARKS = (
    "B the build, M the model, T the server's tools, D the data, K a key, Q a question's words, "
    "S a setting"
)
_MOST_TICKS = 7


def trend_sections(nights: Sequence[Night]) -> Iterator[Section]:
    """Yield the sections of the report on scores across nightly runs.

    They cover lasting drops, the latest run, a chart, what changed, and the scores in each run.
    """
    groups = list(dict.fromkeys(group for night in reversed(nights) for group in night.groups))
    histories = {group: nights_with(group, nights) for group in groups}
    falls = [fall for group, own in histories.items() if (fall := fall_of(group, own))]
    falls.sort(key=lambda fall: (fall.group not in nights[-1].groups, -fall.size))
    histories = {fall.group: histories[fall.group] for fall in falls} | histories
    yield Section("Overview", list(_overview(nights, falls)), in_terminal=True)
    if not groups:
        return
    yield Section("The latest night", list(_latest(histories, falls)), in_terminal=True)
    yield from _questions_that_fell(falls)
    yield from _emptied_keys(nights)
    caption = f"Each model, night by night. A dotted line marks a change: {_MARKS}."
    if any(count_errors(night.run.results) for night in nights):
        caption += " Errors count as 0, and a pale bar shows the scores that they leave possible."
    inches = (9.0, 4.4 + 0.18 * math.ceil(len(groups) / 3))
    yield Section("Over time", [Figure("trend", caption, partial(_draw, nights, groups), inches)])
    rows = [
        [night.linked(night.name), *line]
        for night in reversed(nights)
        for line in dict.fromkeys(in_words(night.changes))  # toolsets may share the changed tool
    ]
    nothing = Paragraph("Nothing changed: no build, model, tool, data, key, question or setting.")
    changes = ReportTable(["night", "changed", "how"], rows) if rows else nothing
    yield Section("What changed", [changes], in_terminal=bool(rows))
    for group, own in histories.items():
        yield Section(f"Questions by night: {group}", _questions(own, group))
    yield Section("Every night", _every_night(nights, histories))


def _overview(nights: Sequence[Night], falls: Sequence[Fall]) -> Iterator[Block]:
    if falls:
        yield Alert([fall.describe() for fall in falls])
    elif len(nights) > 1:
        yield Paragraph("No model's score has dropped significantly and stayed down.")
    span = " to ".join(dict.fromkeys((nights[0].name, nights[-1].name)))
    yield Paragraph(f"{counted(len(nights), 'night')}: {span} (UTC).")
    for night in {fall.nights[0].name: fall.nights[0] for fall in falls}.values():
        run_id = night.run.info.manifest.run_id
        where = f"{night.page}, from the trend's folder" if night.page else "not here"
        yield Paragraph(f"{night.name} is the run {run_id}; its report is {where}.")
    troubles = []
    if ungraded := [str(g) for g, each in nights[-1].groups.items() if not graded(each)]:
        troubles.append(f"On the latest night, every episode of {listed(ungraded)} was an error.")
    if partial_nights := [night.name for night in reversed(nights) if night.run.missing]:
        troubles.append(
            f"Partial, so their scores are of fewer questions: {listed(partial_nights)}."
        )
    if troubles:
        yield Alert(troubles)


def _latest(
    histories: Mapping[ModelGroup, Sequence[Night]], falls: Sequence[Fall]
) -> Iterator[Block]:
    """Yield a table of each model's score in its latest nightly run, with notes.

    The size of any lasting drop comes right after the model's name, where a phone shows it.
    """
    fallen = {fall.group: fall for fall in falls}
    rows = []
    for group, nights in histories.items():
        *earlier, last = nights
        fall, model = fallen.get(group), str(group)
        before = mean_score(earlier[-1].groups[group]) if earlier else None
        rows.append(
            [
                last.linked(full_name_of(group), model=model),
                show_score(fall.size if fall else None),
                fall.nights[0].linked(fall.nights[0].name, model=model) if fall else NOTHING,
                show_score(mean_score(last.groups[group])),
                show_score(before),
                show_correct(last.groups[group]),
                last.linked(last.name),
                _drops(nights, group, fall),
            ]
        )
    header = ["model", optional("fallen by"), optional("since"), "score", "the night before"]
    header += ["correct", "night", "dropped"]
    latest = [nights[-1].groups[group] for group, nights in histories.items()]
    yield with_error_ranges(ReportTable(header, rows), latest)
    if any(map(count_errors, latest)):
        yield Paragraph(ERRORS_AS_ZERO)
    yield Note(
        "A drop is a significant one, by the gate's test. About one night in twenty shows one by "
        "chance, so those that have lasted are named, or else the latest. One has lasted if no "
        f"night since has reached the median of the {NIGHTS_BEFORE} before it, and the fall is "
        "measured from that median."
    )


def _drops(nights: Sequence[Night], group: ModelGroup, fall: Fall | None) -> str:
    """Say in which nightly runs a model's score fell and stayed down, or else when it last fell."""
    if fall:
        return "; ".join(with_changes(night, group) for night in fall.nights)
    dropped = [night for night in nights if group in night.drops]
    return f"{with_changes(dropped[-1], group)}; it did not last" if dropped else "none"


def _questions_that_fell(falls: Sequence[Fall]) -> Iterator[Section]:
    """Yield the section on the questions whose scores fell most, linked to the run of the drop."""
    rows = [
        [
            night.linked(latest.record_and_case, model=str(fall.group), record=latest.question),
            _words(latest),
            full_name_of(fall.group),
            show_score(before),
            show_score(since),
            night.linked(night.name),
            night.run.info.manifest.run_id,
        ]
        for fall in falls
        for night in fall.nights[:1]
        for latest, before, since in fall.questions
    ]
    if rows:
        table = ReportTable(["question", "asks", "model", "before", "since", "night", "run"], rows)
        note = Note("Mean scores, on the nights before the drop and on the nights since.")
        yield Section("Questions that fell", [*capped(table, "the table's CSV file"), note])


def _emptied_keys(nights: Sequence[Night]) -> Iterator[Section]:
    """Yield the section on answer keys that had rows in one nightly run, and none in a later."""
    last = {result.question: result for night in nights for result in night.run.results}
    rows = [
        [
            night.linked(each.record_and_case, record=each.question),
            night.linked(night.name),
            "yes" if has_empty_key(last[each.question]) else "no",
            _words(each),
        ]
        for night in reversed(nights)
        for each in night.emptied
    ]
    if rows:
        table = ReportTable(["question", "night", "still empty", "asks"], rows)
        yield Section("Keys that went empty", [table], in_terminal=True)


def _words(result: Result) -> str:
    return one_line(result.question_text, 600) or NOTHING


def _questions(nights: Sequence[Night], group: ModelGroup) -> list[Block]:
    """Return a table of a model's score on each question in each nightly run.

    Questions that have started to fail come first, the worst at the top, and then those that were
    never right.
    """
    by_night = [grouped(night.groups[group], lambda result: result.question) for night in nights]
    results = [result for night in nights for result in night.groups[group]]
    names = _question_names(results)
    lines = []
    for question in (column.question for column in columns_of(results)):
        means = [mean_score(each.get(question, [])) for each in by_night]
        of_graded = (mean_score(graded(each.get(question, []))) for each in by_night)
        asked = [(at, mean) for at, mean in enumerate(of_graded) if mean is not None]
        streak = list(itertools.takewhile(lambda each: each[1] < 1, reversed(asked)))
        filters = {"model": str(group), "record": question}
        since, place = NOTHING, (2, 0.0)
        if streak and len(streak) < len(asked):
            first, place = nights[streak[-1][0]], (0, fmean(mean for _, mean in streak))
            since = first.linked(first.name, **filters)
        elif streak:
            since, place = "its first night", (1, 0.0)
        cells = [
            night.linked(score.worded(score + "†" * (question in night.new_keys)), **filters)
            if question in each
            else score
            for score, night, each in zip(map(show_score, means), nights, by_night, strict=True)
        ]
        shades = [None if mean in (None, 1) else 1 - 0.75 * (mean or 0) for mean in means]
        last = max(at for at, each in enumerate(by_night) if question in each)
        name = nights[last].linked(names[question], **filters)
        row = [name, *reversed(cells), since, _words(by_night[last][question][0])]
        lines.append((place, row, [None, *reversed(shades), None, None]))
    _, rows, all_shades = zip(*sorted(lines, key=lambda line: line[0]), strict=True)
    dates = (
        TableCell.of(n.linked(f"{n.name} {marks(n.changes)}".strip()), values={"": n.name})
        for n in reversed(nights)
    )
    header = ["question", *one_for_each("night", "score", dates), "missed since", "asks"]
    note = "Mean scores, the latest first. A night on which any attempt missed counts as missed."
    if count_errors(results):
        note += " An error counts as 0, but is no miss."
    if any(night.changes for night in nights):
        note += f" Letters mark a change: {_MARKS}. † marks the question whose key changed."
    return [ReportTable(header, rows, shades=all_shades, shades_misses=True), Note(note)]


def _question_names(results: Sequence[Result]) -> dict[str, str]:
    """Return a name for each question, which includes its corpus only where it is ambiguous."""
    names = {result.question: result.record_and_case for result in results}
    uses = Counter(names.values())
    return {question: name if uses[name] == 1 else question for question, name in names.items()}


def _every_night(
    nights: Sequence[Night], histories: Mapping[ModelGroup, Sequence[Night]]
) -> list[Block]:
    places = {night.name: place for place, night in enumerate(nights)}
    each = [(night, group) for group, own in histories.items() for night in own]
    each.sort(key=lambda pair: -places[pair[0].name])
    rows = [_night_row(*pair) for pair in each]
    measures = ["correct", "score", "cost", "server time", "upstream faults", "errors"]
    note = (
        "Server time is the mean for an attempt. Upstream faults count the episodes that met one."
    )
    if not all(night.page for night in nights):
        note += (
            " A night with no link was given without its index.html. Its run is named by the "
            "run_id in its run.json."
        )
    table = ReportTable(["night", "model", *measures, "changed", optional("build"), "run"], rows)
    return [with_error_ranges(table, (night.groups[group] for night, group in each)), Note(note)]


def _night_row(night: Night, group: ModelGroup) -> list[str]:
    results = night.groups[group]
    time, is_whole = _server_s(results), all(result.time_complete for result in graded(results))
    return [
        night.linked(night.name + " (partial)" * bool(night.run.missing)),
        night.linked(full_name_of(group), model=str(group)),
        show_correct(results),
        show_score(mean_score(results)),
        show_spend(Spend.total(result.spend for result in results)),
        show_seconds(time, is_whole),
        show_number(count_faulted(results)),
        show_number(count_errors(results)),
        ", ".join(kinds_of(night.changes)) or NOTHING,
        night.run.info.manifest.settings.label or NOTHING,
        night.run.info.manifest.run_id,
    ]


def _server_s(results: Sequence[Result]) -> float | None:
    times = [result.server_s for result in graded(results) if result.server_s is not None]
    return fmean(times) if times else None


def _cost(results: Sequence[Result]) -> float | None:
    spend = Spend.total(result.spend for result in results)
    return spend.usd if spend.complete or spend.usd else None


_PANELS: dict[str, Callable[[Sequence[Result]], float | None]] = {
    "Score": mean_score,
    "Cost of the night, in dollars, as far as it is known": _cost,
    "Server seconds for an attempt": _server_s,
    "Episodes that met an upstream fault": count_faulted,
}


def _draw(
    nights: Sequence[Night], groups: Sequence[ModelGroup], figure: "matplotlib.figure.Figure"
) -> None:
    from matplotlib.ticker import MaxNLocator

    panels = figure.subplots(2, 2, sharex=True).flatten()
    ticks = range(len(nights) - 1, -1, -math.ceil(len(nights) / _MOST_TICKS))
    for axes, (title, measure) in zip(panels, _PANELS.items(), strict=True):
        for number, group in enumerate(groups):
            values = (measure(n.groups[group]) if group in n.groups else None for n in nights)
            gapped = [math.nan if value is None else value for value in values]
            axes.plot(gapped, clip_on=False, ms=3.5, **style.series(number)._asdict())
        for at, night in enumerate(nights):
            if night.changes:
                axes.axvline(at, color=style.GREY, linestyle=":", linewidth=1, zorder=0)
                top = axes.get_xaxis_transform()
                axes.text(at, 1.02, marks(night.changes), ha="center", size=7, transform=top)
        axes.set_title(title, pad=14)
        axes.set(xlim=(-0.5, len(nights) - 0.5), ylim=(0, None))
        axes.set_xticks(ticks, [nights[at].name[5:] for at in ticks], rotation=30, ha="right")
        axes.grid(axis="y")
    for number, group in enumerate(groups):
        for at, night in enumerate(nights):
            if count_errors(results := night.groups.get(group, [])):
                colour, _, _ = style.series(number)
                panels[0].vlines(at, *score_range(results), colour, linewidth=4, alpha=0.3)
    panels[0].set_ylim(0, 1)
    panels[-1].set_ylim(0, max(1, panels[-1].get_ylim()[1]))
    panels[-1].yaxis.set_major_locator(MaxNLocator(4, integer=True))
    names = [style.label(str(group)) for group in groups]
    figure.legend(panels[0].lines[: len(groups)], names, loc="outside lower center", ncols=3)
