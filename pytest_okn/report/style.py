"""What the figures share. Colours are Okabe and Ito's, and never the only difference."""

from typing import Any
from typing import NamedTuple

from pytest_okn.util.text import one_line

BLUE = "#0072b2"
VERMILION = "#d55e00"
GREEN = "#009e73"
PURPLE = "#cc79a7"
ORANGE = "#e69f00"
SKY = "#56b4e9"
INK = "#222222"
GREY = "#8a8a8a"
PALE = "#e4e4e4"

COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK)
MARKERS = ("o", "s", "^", "D", "v", "P")
LINE_STYLES = ("-", "--", "-.", ":")
HATCHES = ("", "///", "...", "xxx", "\\\\\\")

# In force while a figure is drawn, whatever the user's matplotlibrc says.
RC: dict[str, Any] = {
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.axisbelow": True,
    "font.size": 8,
    "grid.color": PALE,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",  # text stays text, to be searched and edited
    "svg.hashsalt": "pytest-okn",
    "text.color": INK,
    "text.hinting": "no_hinting",
    "text.parse_math": False,  # so a log axis needs a formatter of its own
}


class Series(NamedTuple):
    """Keyword arguments for ``Axes.plot``, as ``**series(n)._asdict()``."""

    color: str
    marker: str
    linestyle: str


def series(number: int) -> Series:
    """Return the colour, marker and line style of a chart's series with this number."""
    return Series(
        COLOURS[number % len(COLOURS)],
        MARKERS[number % len(MARKERS)],
        LINE_STYLES[number % len(LINE_STYLES)],
    )


def label(text: str, length: int = 48) -> str:
    """Shorten a name for an axis or a legend. The middle is cut, since names differ at the ends."""
    line = one_line(text, 10_000)
    half = (length - 1) // 2
    return line if len(line) <= length else f"{line[:half]}…{line[-half:]}"
