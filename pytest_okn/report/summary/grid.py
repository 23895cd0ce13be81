"""The figure of every attempt. It is laid out by hand, in points from the top left."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING
from typing import NamedTuple

from pytest_okn.report import style
from pytest_okn.report.arrangement import MARKS
from pytest_okn.report.arrangement import GridColumn
from pytest_okn.report.arrangement import columns_of
from pytest_okn.report.arrangement import legend_of
from pytest_okn.report.arrangement import look_of
from pytest_okn.report.arrangement import symbol_of
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import grouped
from pytest_okn.report.scores import ranked
from pytest_okn.report.wording import figure_name
from pytest_okn.report.wording import short_names
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import titled
from pytest_okn.runs.result import Result

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

_WIDTH = 444.0  # of the cells
_MARGIN = 6.0
_FONT = 7.0
_LETTER = 0.58 * _FONT  # its usual width
_GAP = 3.0  # between questions, and twice that between families
_MOST_ROOMY = 48  # questions under level labels
_MOST_LABELLED = 160
_LONGEST_LEGEND = 20

Band = list[tuple[float, list[GridColumn]]]  # pairs of questions, each with its left edge


class _Text(NamedTuple):
    x: float
    y: float
    text: str
    align: str = "left"
    colour: str = style.INK
    turned: bool = False


def grid(kind: str, results: Sequence[Result]) -> list[Section]:
    layout = _Layout(results)
    caption = "Every attempt: one square each, by model and question."
    if any(result.arm for result in results):
        caption += " Each expand question is followed by its exact one."
    inches = (layout.width / 72, layout.height / 72)
    figure = Figure(figure_name("grid", kind), caption, layout.draw, inches)
    return [Section(titled("Every attempt", kind), [figure])]


class _Layout:
    """Questions run across, in as many bands as it takes; each band has a row for each model."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._groups = ranked(results)
        self._attempts = grouped(results, lambda result: (ModelGroup.of(result), result.question))
        self._texts: list[_Text] = []
        self._squares: dict[tuple[str, str, float], list[tuple[float, float]]] = defaultdict(list)
        columns = columns_of(results)
        most = max(map(len, self._attempts.values()))
        self._labelled = len(columns) <= _MOST_LABELLED
        self._roomy = len(columns) <= _MOST_ROOMY and all(len(c.subheading) <= 8 for c in columns)
        if self._roomy:
            self._across = most if most <= 3 else max(4, math.ceil(math.sqrt(most)))
            self._column = (_WIDTH + 2 * _GAP) / 12 - 1.5 * _GAP
            self._cell = min(13.0, self._column / self._across)
        else:
            self._across = 1 if most <= 5 else math.ceil(math.sqrt(most / 2))
            self._cell = 9.0 if self._labelled and most <= 5 else 6.0
            self._column = self._across * self._cell
        self._names = {g: style.label(name, 40) for g, name in short_names(self._groups).items()}
        self._left = 2 * _MARGIN + _LETTER * max(map(len, self._names.values()))
        self._right = 0.0

        y = _MARGIN
        bands = list(self._bands(columns))
        for band in bands:
            y = self._place_rows(band, self._place_headings(band, y), len(bands) == 1) + _MARGIN
        self.width = max(self._right + _MARGIN, 300.0)
        self.height = self._place_legend(results, y + _GAP) + _MARGIN

    def _bands(self, columns: Sequence[GridColumn]) -> Iterator[Band]:
        """A family is split only if it needs more than a band, and a pair never."""
        band: Band = []
        x = 0.0
        for _, members in groupby(columns, lambda column: column.family):
            family = list(members)
            pairs = [family[start : start + 2] for start in range(0, len(family), 2)]
            widths = [
                (2 if self._roomy else len(pair)) * (self._column + self._gap) for pair in pairs
            ]
            for number, (pair, width) in enumerate(zip(pairs, widths, strict=True)):
                needed = sum(widths) if number == 0 else width
                if band and x + needed - self._gap > _WIDTH + 0.01:
                    yield band
                    band, x = [], 0.0
                band.append((self._left + x, pair))
                x += width
            x += _GAP
        yield band

    @property
    def _gap(self) -> float:
        return _GAP if self._roomy or self._across > 1 else 0.0

    def _centre(self, left: float, place: float) -> float:
        return left + place * (self._column + self._gap) + self._column / 2

    def _place_headings(self, band: Band, top: float) -> float:
        if not self._labelled:
            ends = (style.label(_title(c)) for c in (band[0][1][0], band[-1][1][-1]))
            self._texts.append(_Text(self._left, top + 4, "  to  ".join(ends)))
            return top + 11
        if not self._roomy:
            return self._place_turned_headings(band, top)
        headings = [textwrap.wrap(style.label(pair[0].heading), 17) for _, pair in band]
        bottom = top + 9 * max(map(len, headings))
        for (left, pair), lines in zip(band, headings, strict=True):
            middle = self._centre(left, (len(pair) - 1) / 2)
            for up, line in enumerate(reversed(lines)):
                self._texts.append(_Text(middle, bottom - 9 * up - 4, line, "center"))
            for place, column in enumerate(pair):
                x, text = self._centre(left, place), style.label(column.subheading)
                self._texts.append(_Text(x, bottom + 5, text, "center", "#5c5c5c"))
        return bottom + (12 if any(pair[0].subheading for _, pair in band) else _GAP)

    def _place_turned_headings(self, band: Band, top: float) -> float:
        """Cases stand under their record's name."""
        placed = [(self._centre(x, n), column) for x, pair in band for n, column in enumerate(pair)]
        cases = [(x, column) for x, column in placed if column.is_case]
        for _, members in groupby(cases, lambda each: each[1].family):
            (x, column), *others = members
            room = max(3, int((len(others) + 1) * self._column / _LETTER))
            self._texts.append(
                _Text(x - self._column / 2, top + 8, style.label(column.heading, room))
            )
        titles = [style.label(c.subheading if c.is_case else _title(c), 36) for _, c in placed]
        bottom = top + 14 * bool(cases) + 1.05 * _LETTER * max(map(len, titles))
        for (x, _), title in zip(placed, titles, strict=True):
            self._texts.append(_Text(x, bottom, title, turned=True))
        return bottom + _GAP

    def _place_rows(self, band: Band, y: float, totals: bool) -> float:
        right = band[-1][0] + len(band[-1][1]) * (self._column + self._gap) + _GAP
        for group, results in self._groups.items():
            lines = 0
            for left, pair in band:
                for place, column in enumerate(pair):
                    first = self._centre(left, place) - (self._across - 1) * self._cell / 2
                    attempts = self._attempts.get((group, column.question), [])
                    for number, result in enumerate(attempts):
                        line, step = divmod(number, self._across)
                        centre = (first + step * self._cell, y + (line + 0.5) * self._cell)
                        self._squares[look_of(result), symbol_of(result), self._cell].append(centre)
                        lines = max(lines, line + 1)
            if lines:
                middle = y + lines * self._cell / 2
                self._texts.append(_Text(self._left - _MARGIN, middle, self._names[group], "right"))
                if totals:
                    self._texts.append(_Text(right, middle, total := show_correct(results)))
                    self._right = max(self._right, right + 1.1 * _LETTER * len(total))
                y += lines * self._cell + _GAP
        self._right = max(self._right, right + self._roomy * _MARGIN)
        return y

    def _place_legend(self, results: Sequence[Result], y: float) -> float:
        x = start = min(self._left, 60.0)
        for look, mark in legend_of(results)[:_LONGEST_LEGEND]:
            symbol, meaning = mark.symbol, style.label(mark.meaning, 56)
            width = 22 + 0.92 * _LETTER * len(meaning)
            if x > start and x + width > self.width:
                x, y = start, y + 13
            self._squares[look, symbol, 10.0].append((x + 5, y + 5))
            self._texts.append(_Text(x + 13, y + 5, meaning))
            x += width
        return y + 10

    def draw(self, figure: "matplotlib.figure.Figure") -> None:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, self.width), ylim=(self.height, 0))
        axes.set_axis_off()
        for (look, symbol, size), centres in self._squares.items():
            _draw_squares(axes, look, symbol, size, centres)
        for x, y, text, align, colour, turned in self._texts:
            turn = {"rotation": 90, "rotation_mode": "anchor"} if turned else {}
            axes.text(x, y, text, ha=align, va="center_baseline", color=colour, size=_FONT).set(
                **turn
            )


def _draw_squares(
    axes: "matplotlib.axes.Axes",
    look: str,
    symbol: str,
    size: float,
    centres: Sequence[tuple[float, float]],
) -> None:
    """Two artists for all squares that look alike: their fill, and their symbol."""
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Affine2D

    mark = MARKS[look]
    xs, ys = zip(*centres, strict=True)
    edge = style.GREY if look == "error" else "none"
    axes.plot(
        xs, ys, "s", ms=size * 0.9, mfc=mark.fill, mec=edge, mew=0.4, snap=False, clip_on=False
    )
    text = style.label(symbol).replace("$", r"\$") or "?"
    scale = 0.5 if len(symbol) > 1 else 0.9 if symbol in "✓×~↑" else 0.72  # those glyphs are small
    glyph = TextPath((0, 0), text, size=size * scale)
    box = glyph.get_extents()
    centred = glyph.transformed(
        Affine2D().translate(-box.x0 - box.width / 2, -box.y0 - box.height / 2)
    )
    extent = max(box.width, box.height)
    axes.plot(
        xs, ys, ls="", marker=centred, ms=extent, color=mark.ink, mew=0.2, snap=False, clip_on=False
    )


def _title(column: GridColumn) -> str:
    return f"{column.heading} {column.subheading}".strip()
