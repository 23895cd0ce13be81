"""The figure of every attempt: a matrix of questions by models, as on the page."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from pytest_okn.report import style
from pytest_okn.report.arrangement import MARKS
from pytest_okn.report.arrangement import Mark
from pytest_okn.report.arrangement import columns_of
from pytest_okn.report.arrangement import legend_of
from pytest_okn.report.arrangement import look_of
from pytest_okn.report.arrangement import symbol_of
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ranked
from pytest_okn.report.wording import figure_name
from pytest_okn.report.wording import short_names
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import titled
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped

_CELL = 0.16  # inches
_LONGEST_LEGEND = 20
_MOST_ROWS = 160  # at full height; more share that room, and only some are labelled


def grid(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section whose figure has a square for each attempt, by question and model."""
    caption = "Every attempt: one square each, by model and question."
    if any(result.arm for result in results):
        caption += " Each expand question is followed by its exact one."
    groups, questions = ranked(results), columns_of(results)
    cells: dict[tuple[float, int], Result] = {}
    models, width = {}, 0.0
    for group, name in short_names(groups).items():
        attempts = grouped(groups[group], lambda result: result.question)
        for y, row in enumerate(questions):
            cells |= {(width + n, y): each for n, each in enumerate(attempts.get(row.question, []))}
        most = max(map(len, attempts.values()))
        models[width + (most - 1) / 2] = f"{style.label(name, 32)}  {show_correct(groups[group])}"
        width += most + 0.5
    names = [style.label(f"{row.heading} {row.subheading}".strip()) for row in questions]
    draw = partial(_draw, cells, names, models)
    inches = (_CELL * width, _CELL * min(len(names), _MOST_ROWS))
    figure = Figure(figure_name("grid", kind), caption, draw, inches)
    return [Section(titled("Every attempt", kind), [figure])]


def _draw(
    cells: dict[tuple[float, int], Result], names: list[str], models: dict[float, str], figure: Any
) -> None:
    """Fill the figure with the matrix, then enlarge it to take in the labels and the legend."""
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()  # plain text is drawn far faster than ticks
    scale = min(1, _MOST_ROWS / len(names))
    alike = grouped(cells, lambda at: (look_of(cells[at]), symbol_of(cells[at])))
    for (look, symbol), places in alike.items():
        _plot(axes, MARKS[look]._replace(symbol=symbol), places, scale)
    left, top = -0.75, -0.5
    axes.set(xlim=(left, max(cells)[0] + 0.75), ylim=(len(names) - 0.5, top))
    for y in range(0, len(names), math.ceil(1 / scale)):
        axes.text(left - 0.3, y, names[y], ha="right", va="center_baseline", size=7)
    for x, name in models.items():
        axes.text(x, top - 0.3 / scale, name, ha="center", va="bottom", size=7, rotation=90)
    marks = [mark for _, mark in legend_of(cells.values())[:_LONGEST_LEGEND]]
    keys = [_plot(axes, mark, []) for mark in marks]
    meanings = [style.label(mark.meaning, 56) for mark in marks]
    axes.legend(keys, meanings, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, borderpad=1.5)
    whole = axes.get_tightbbox().padded(0.05 * figure.dpi)
    axes.set_position([*-whole.p0 / whole.size, *axes.bbox.size / whole.size])
    figure.set_size_inches(whole.size / figure.dpi)


def _plot(axes: Any, mark: Mark, places: list[tuple[float, int]], scale: float = 1) -> Any:
    """Draw a coloured square with its symbol at each of ``places``, enlarged by ``scale``.

    The square grows only in height. Return both artists, for a legend.
    """
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Affine2D

    glyph = TextPath((0, 0), style.label(mark.symbol) or "?")
    glyph_at_0 = glyph.transformed(Affine2D().translate(*-glyph.get_extents().corners().mean(0)))
    box = [(-1, -scale), (1, -scale), (1, scale), (-1, scale), (-1, -scale)]
    xs, ys = [x for x, _ in places], [y for _, y in places]
    plot = partial(axes.plot, xs, ys, ls="", mew=0, snap=False, clip_on=False, in_layout=False)
    return *plot(marker=box, ms=10, c=mark.fill), *plot(marker=glyph_at_0, ms=6 * scale, c=mark.ink)
