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
from statistics import median
from typing import TYPE_CHECKING

from pytest_okn.core.episode import Spend
from pytest_okn.report import style
from pytest_okn.report.arrangement import columns_of
from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_score
from pytest_okn.report.cells import show_seconds
from pytest_okn.report.cells import show_spend
from pytest_okn.report.document import Alert
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import grouped
from pytest_okn.report.scores import mean_score
from pytest_okn.report.scores import score_range
from pytest_okn.report.trend.nights import Night
from pytest_okn.report.trend.nights import in_words
from pytest_okn.report.trend.nights import kinds_of
from pytest_okn.report.trend.nights import marks
from pytest_okn.report.trend.nights import nights_with
from pytest_okn.report.wording import ERRORS_AS_ZERO
from pytest_okn.report.wording import full_name_of
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import listed
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import with_error_ranges
from pytest_okn.runs.result import Result
from pytest_okn.util.text import counted

if TYPE_CHECKING:
    import matplotlib.figure

_MARKS = (
    "B the build, M the model, T the server's tools, K a key, Q a question's words, S a setting"
)
_MOST_TICKS = 7
_NIGHTS_BEFORE = 7


def trend_sections(nights: Sequence[Night]) -> Iterator[Section]:
    """Yield a trend's sections: the latest night, the chart, the changes and the nightly tables."""
    groups = list(dict.fromkeys(group for night in reversed(nights) for group in night.groups))
    yield Section("Overview", list(_overview(nights)), in_terminal=True)
    if not groups:
        return
    histories = {group: nights_with(group, nights) for group in groups}
    yield Section("The latest night", list(_latest(histories)), in_terminal=True)
    caption = f"Each model, night by night. A dotted line marks a change: {_MARKS}."
    if any(count_errors(night.run.results) for night in nights):
        caption += " Errors count as 0, and a pale bar shows the scores that they leave possible."
    inches = (9.0, 4.4 + 0.18 * math.ceil(len(groups) / 3))
    yield Section("Over time", [Figure("trend", caption, partial(_draw, nights, groups), inches)])
    each = ((night.name, *line) for night in reversed(nights) for line in in_words(night.changes))
    rows = list(dict.fromkeys(each))  # several toolsets may have the tool that changed
    nothing = Paragraph("Nothing changed: no build, model, tool, key, question or setting.")
    changes = ReportTable(["night", "changed", "how"], rows) if rows else nothing
    yield Section("What changed", [changes], in_terminal=True)
    for group, own in histories.items():
        yield Section(f"Questions by night: {group}", _questions(own, group))
    yield Section("Every night", _every_night(nights, histories))


def _overview(nights: Sequence[Night]) -> Iterator[Block]:
    span = " to ".join(dict.fromkeys((nights[0].name, nights[-1].name)))
    yield Paragraph(f"{counted(len(nights), 'night')}: {span} (UTC).")
    if partial_nights := [night.name for night in reversed(nights) if night.run.missing]:
        yield Alert([f"Partial, so their scores are of fewer questions: {listed(partial_nights)}."])


def _latest(histories: Mapping[ModelGroup, Sequence[Night]]) -> Iterator[Block]:
    rows = []
    for group, nights in histories.items():
        *earlier, last = nights
        before = mean_score(earlier[-1].groups[group]) if earlier else None
        rows.append(
            [
                full_name_of(group),
                last.name,
                show_correct(last.groups[group]),
                show_score(mean_score(last.groups[group])),
                show_score(before),
                _drops(nights, group),
            ]
        )
    header = ["model", "night", "correct", "score", "the night before", "dropped"]
    latest = [nights[-1].groups[group] for group, nights in histories.items()]
    yield with_error_ranges(ReportTable(header, rows), latest)
    if any(map(count_errors, latest)):
        yield Paragraph(ERRORS_AS_ZERO)
    yield Note(
        "A drop is one beyond run-to-run noise, by the gate's test. About one night in twenty "
        "shows one by chance, so those that have lasted are named, or else the latest. One has "
        f"lasted if no night since has reached the median of the {_NIGHTS_BEFORE} before it."
    )


def _drops(nights: Sequence[Night], group: ModelGroup) -> str:
    """Describe a group's drops in score that have lasted, or else its latest drop."""
    scores = [(night, s) for night in nights if (s := mean_score(night.groups[group])) is not None]
    lasting, latest = [], "none"
    for at, (night, _) in enumerate(scores):
        if group in night.drops:
            usual = median(score for _, score in scores[:at][-_NIGHTS_BEFORE:])
            if max(score for _, score in scores[at:]) < usual - 1e-9:
                lasting.append(_with_changes(night, group))
            latest = f"{_with_changes(night, group)}; it did not last"
    return "; ".join(lasting) or latest


def _with_changes(night: Night, group: ModelGroup) -> str:
    changed = listed(kinds_of(night.changes), 5)
    events = [f"the {changed} changed"] * bool(changed)
    if faulted := _faulted(night.groups[group]):
        events.append(f"{counted(faulted, 'episode')} met an upstream fault")
    if errors := count_errors(night.groups[group]):
        events.append(f"{counted(errors, 'episode')} ended in an error")
    return f"{night.name}, {'when ' + ' and '.join(events) if events else 'with no known change'}"


def _questions(nights: Sequence[Night], group: ModelGroup) -> list[Block]:
    """Return a table of a group's score on each question, night by night.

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
        since, place = NOTHING, (2, 0.0)
        if streak and len(streak) < len(asked):
            since, place = nights[streak[-1][0]].name, (0, fmean(mean for _, mean in streak))
        elif streak:
            since, place = "its first night", (1, 0.0)
        cells = [
            show_score(mean).worded(
                show_score(mean) + "†" * (question in night.new_keys and mean is not None)
            )
            for mean, night in zip(means, nights, strict=True)
        ]
        shades = [None if mean in (None, 1) else 1 - 0.75 * (mean or 0) for mean in means]
        lines.append((place, [names[question], *cells, since], [None, *shades, None]))
    _, rows, all_shades = zip(*sorted(lines, key=lambda line: line[0]), strict=True)
    header = ["question", *(f"{n.name} {marks(n.changes)}".strip() for n in nights), "missed since"]
    note = "Mean scores. A night on which any attempt missed counts as missed."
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
    table = ReportTable(["night", "model", *measures, "changed", optional("build")], rows)
    return [with_error_ranges(table, (night.groups[group] for night, group in each)), Note(note)]


def _night_row(night: Night, group: ModelGroup) -> list[str]:
    results = night.groups[group]
    time, is_whole = _server_s(results), all(result.time_complete for result in graded(results))
    return [
        night.name + " (partial)" * bool(night.run.missing),
        full_name_of(group),
        show_correct(results),
        show_score(mean_score(results)),
        show_spend(Spend.total(result.spend for result in results)),
        show_seconds(time, is_whole),
        show_number(_faulted(results)),
        show_number(count_errors(results)),
        ", ".join(kinds_of(night.changes)) or NOTHING,
        night.run.info.manifest.settings.label or NOTHING,
    ]


def _server_s(results: Sequence[Result]) -> float | None:
    times = [result.server_s for result in graded(results) if result.server_s is not None]
    return fmean(times) if times else None


def _cost(results: Sequence[Result]) -> float | None:
    spend = Spend.total(result.spend for result in results)
    return spend.usd if spend.complete or spend.usd else None


def _faulted(results: Sequence[Result]) -> int:
    return sum(bool(result.upstream) for result in results)


_PANELS: dict[str, Callable[[Sequence[Result]], float | None]] = {
    "Score": mean_score,
    "Cost of the night, in dollars, as far as it is known": _cost,
    "Server seconds for an attempt": _server_s,
    "Episodes that met an upstream fault": _faulted,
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
