"""A table as LaTeX that pdflatex compiles with booktabs alone, no wider than an article's text.

A table that is too wide is set smaller, with its headings and sentences wrapped. If that is not
enough, its columns are dealt into several tables, one under the other, that repeat the rows'
names.
"""

import functools
import re
import unicodedata
from collections.abc import Iterator
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.report.document import ReportTable
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import printable

_SIGNATURE = r"% Written by pytest-okn. It needs \usepackage{booktabs}."

# In points, for the article class at 10pt. Letters are measured generously.
_TEXT_WIDTH = 345
_INDENT = 15
_GAP, _SMALL_GAP = 12, 6  # between columns
_SIZES = {"footnotesize": 0.85, "scriptsize": 0.79, "tiny": 0.68}  # by their relative widths
_ROWS_ON_A_PAGE = 56
_NARROWEST = 56  # of a column that wraps
_LETTERS = dict.fromkeys(" .,:;!'()[]fijlrtI-", 3.6) | dict.fromkeys("mwMW%&@+<>=#≤≥×−", 8.6)

_ESCAPES = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After \\ or a rule, these would be read as its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        character: f"\\text{name}{{}}"
        for character, name in {
            "\\": "backslash",
            "~": "asciitilde",
            "^": "asciicircum",
            "<": "less",
            ">": "greater",
            "|": "bar",
            "`": "asciigrave",
            "†": "dagger",
        }.items()
    }
    | {"≥": r"$\geq$", "≤": r"$\leq$", "×": r"$\times$", "−": "$-$", "…": r"\ldots{}"}
    | {"✓": r"$\surd$", "∅": r"$\emptyset$", "◷": r"$\odot$", "↑": r"$\uparrow$", "→": r"$\to$"}
    | {
        unicodedata.lookup(f"greek small letter {name}"): f"$\\{name}$"
        for name in ("alpha", "beta", "gamma", "delta", "kappa", "mu")
    }
)
# What else pdflatex can set in its default font encoding.
_KNOWN = " -~¡-ª¬-º¼-ÏÑ-Ýß-ïñ-ýÿĆćČčĚěŁłŃńŘřŚśŠšŹ-žŒœ–—\u2018\u2019“”€"
_UNKNOWN = re.compile(f"[^{_KNOWN}{re.escape(''.join(_ESCAPES))}]+")
_ESCAPING = str.maketrans(_ESCAPES)
_HEADING_PIECE = re.compile(r" ?(?:\S{3,12}?[/_:-](?=\S\S)|\S{1,13}(?!\S)|\S{10})")
# Where a long name may be broken, in a column that wraps.
_BREAK = re.compile(r"\S{3,10}?[/_:.-](?=[^\W\d]\S\S)|\S{1,14}$|\S{10}")


class _LatexColumn(NamedTuple):
    """A column of a table that has to be narrowed, with its widths in points."""

    heading: str
    cells: Sequence[str]
    is_numeric: bool
    scale: float

    @property
    def natural(self) -> float:
        """The width at which only the heading wraps."""
        pieces = map(str.strip, _HEADING_PIECE.findall(self.heading))
        return self.scale * max(map(_width, [*self.cells, *pieces, ""])) + _SMALL_GAP

    @property
    def least(self) -> float:
        return self.natural if self.is_numeric else min(self.natural, _NARROWEST + _SMALL_GAP)


def as_latex(table: ReportTable) -> str:
    """Write the table as a reader sees it, as a ``tabular`` with booktabs' rules."""
    table = table.shown
    header, *rows = ([*map(_plain, row)] for row in (table.header, *table.rows))
    width = sum(max(map(_width, cells)) + _GAP for cells in zip(header, *rows, strict=True))
    if width <= _TEXT_WIDTH - _INDENT:
        kinds = "".join("r" if each else "l" for each in table.numeric)
        lines = _tabular(kinds, [[*map(_escaped, row)] for row in (header, *rows)], r"\\")
    else:
        columns = [
            (header[at], [row[at] for row in rows], is_numeric)
            for at, is_numeric in enumerate(table.numeric)
        ]
        ways = {
            size: list(_dealt([_LatexColumn(*each, scale) for each in columns]))
            for size, scale in _SIZES.items()
        }
        size = min(["footnotesize", "scriptsize"], key=lambda each: len(ways[each]))
        if len(ways[size]) * len(rows) > _ROWS_ON_A_PAGE >= len(ways["tiny"]) * len(rows):
            size = "tiny"
        parts = ("\n".join(_narrowed(part)) for part in ways[size])
        lines = [
            rf"\noindent{{\{size}\setlength{{\tabcolsep}}{{{_SMALL_GAP // 2}pt}}%",
            r"\begin{tabular}{@{}l@{}}",
            "\n\\\\ \\addlinespace[1em]\n".join(parts),
            r"\end{tabular}}",
        ]
    return "\n".join([_SIGNATURE, *lines]) + "\n"


def _dealt(columns: Sequence[_LatexColumn]) -> Iterator[list[_LatexColumn]]:
    """Split a table's columns into groups that each fit the page's width.

    Each group starts with the first column, or the first two if the first alone does not identify a
    row.
    """
    first = columns[0].cells
    names = columns[: 1 if len(set(first)) == len(first) else 2]
    part = [*columns[: len(names) + 1]]
    for column in columns[len(part) :]:
        if sum(each.least for each in (*part, column)) > _TEXT_WIDTH:
            yield part
            part = [*names]
        part.append(column)
    yield part


def _narrowed(columns: Sequence[_LatexColumn]) -> list[str]:
    """Return a ``tabular`` in which the columns of text share the room that the others leave."""
    spare = max(0, _TEXT_WIDTH - sum(each.least for each in columns))
    widths = [each.least for each in columns]
    by_need = sorted(range(len(columns)), key=lambda at: columns[at].natural - widths[at])
    for done, at in enumerate(by_need):
        share = min(columns[at].natural - widths[at], spare / (len(columns) - done))
        widths[at] += share
        spare -= share
    kinds, texts = "", []
    for column, width in zip(columns, widths, strict=True):
        side = "r" if column.is_numeric else "l"
        wraps = width < column.natural - 0.01
        kinds += rf"p{{{(width - _SMALL_GAP) / _TEXT_WIDTH:.3f}\linewidth}}" if wraps else side
        cells = map(_wrapping if wraps else _escaped, column.cells)
        texts.append([_stacked(column.heading, side, (width - _SMALL_GAP) / column.scale), *cells])
    return _tabular(kinds, list(zip(*texts, strict=True)), r"\tabularnewline")


def _tabular(kinds: str, rows: Sequence[Sequence[str]], row_end: str) -> list[str]:
    header, *body = (f"{' & '.join(row)} {row_end}" for row in rows)
    rules = [r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return [rf"\begin{{tabular}}{{{kinds}}}", *rules, r"\end{tabular}"]


def _stacked(heading: str, side: str, width: float) -> str:
    """Return a heading on as few lines as fit in ``width``."""
    lines: list[str] = []
    for piece in _HEADING_PIECE.findall(heading):
        if lines and _width(lines[-1] + piece) <= width:
            lines[-1] += piece
        else:
            lines.append(piece.strip())
    if len(lines) < 2:
        return _escaped(heading)
    text = r"\\".join(map(_escaped, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _wrapping(text: str) -> str:
    """Return a cell for a ``p`` column, in which even a long IRI can be broken."""
    words = (r"\allowbreak{}".join(map(_escaped, _BREAK.findall(word))) for word in text.split())
    return rf"\raggedright {' '.join(words)}"


def _width(text: str) -> float:
    return sum(map(_letter_width, text))


@functools.cache
def _letter_width(letter: str) -> float:
    if not _UNKNOWN.match(letter):
        return _LETTERS.get(letter, 7.5 if letter.isupper() or letter > "z" else 5.2)
    return 42  # of its code point, written out


def _plain(text: str) -> str:
    # A secret is hidden first: escaping would disguise it.
    return unicodedata.normalize("NFC", " ".join(redact(printable(text)).split()))


def _escaped(text: str) -> str:
    """Return LaTeX for any text. Where pdflatex has no such letter, it prints the code point."""
    escaped = re.sub(r"(?<!\S)-(?=\d)", "$-$", _UNKNOWN.sub(_or_codes, text.translate(_ESCAPING)))
    return re.sub(r"-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def _or_codes(letters: re.Match[str]) -> str:
    codes = r"\allowbreak".join(f"{{[}}U+{ord(each):04X}{{]}}" for each in letters[0])
    return rf"\ifdefined\Umathcode {letters[0]}\else{codes}\fi{{}}"
