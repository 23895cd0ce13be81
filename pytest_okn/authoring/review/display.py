"""A wrong answer as the terminal shows it. The page has the same parts."""

import textwrap
from collections.abc import Iterator
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from pytest_okn.authoring.review.answers import WrongAnswer
from pytest_okn.authoring.review.answers import item_of
from pytest_okn.kinds.rows.views import RowDiffs
from pytest_okn.records.record import KeyText
from pytest_okn.report.page.views import Caps
from pytest_okn.report.page.views import View
from pytest_okn.report.wording import listed
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line
from pytest_okn.util.text import printable

_ROWS = 6
_CELL_WIDTH = 60
_SIGNS = {"missing": "-", "extra": "+"}
_BOLD, _RED, _GREEN, _YELLOW = "1", "31", "32", "33"


def in_short(answer: WrongAnswer) -> Iterator[str]:
    """Yield the lines that list a wrong answer: its test's id, its question, and why it missed."""
    others = len(answer.results) - 1
    yield printable(item_of(answer.result)) + f" and {counted(others, 'other')}" * bool(others)
    yield f"    {one_line(answer.result.question_text, 200)}"
    reasons = [*map(str, answer.result.suspect)] or [answer.result.reason]
    yield from (f"    {one_line(reason, 200)}" for reason in reasons)


class AnswerScreen:
    """Writes out one answer: the question, the doubts, both queries and the rows that differ."""

    def __init__(self, folder: Path, width: int, *, in_colour: bool) -> None:
        self._folder = folder
        self._width = width
        self._in_colour = in_colour
        self._views = RowDiffs(Caps(words=0, replies=0, rows=_ROWS))

    def lines(self, answer: WrongAnswer, key: str, place: str) -> Iterator[str]:
        """Yield the terminal lines that set a wrong answer beside the answer key's query, ``key``.

        ``place`` says how far the review has come, such as "2 of 7".
        """
        result = answer.result
        shown = self._views.view(result, answer.episode, KeyText(query=key), self._folder)
        yield self._painted(
            f" {place}: {printable(item_of(result))} ".center(self._width, "="), _BOLD
        )
        yield self._wrapped(result.question_text)
        if others := [each.label for each in answer.results[1:]]:
            yield self._wrapped(f"The same rows came from {listed(others, 6)}.")
        yield ""
        for at, (name, evidence) in enumerate(shown.reasons):
            text = self._wrapped(f"{name}: {evidence}", hanging="  ")
            yield self._painted(text, _YELLOW) if at < len(result.suspect) else text
        for part in shown.parts:
            if part["type"] == "queries":
                yield from self._query("The key", part["key"], _RED)
                yield from self._query("The agent's query", part["answer"], _GREEN)
            elif part["type"] == "tables":
                yield from ("", self._wrapped(part["note"])) if part["note"] else ()
                yield from (line for table in part["tables"] for line in self._table(table))

    def _query(self, title: str, query: View | None, colour: str) -> Iterator[str]:
        pieces: Sequence[str] = query["pieces"] if query else ["It sent none."]
        text = "".join(
            self._painted(p, f"{_BOLD};{colour}") if at % 2 else p for at, p in enumerate(pieces)
        )
        yield from ("", self._painted(f"{title}:", _BOLD), textwrap.indent(text, "    "))

    def _table(self, table: View) -> Iterator[str]:
        if not (sign := _SIGNS.get(table["look"])):
            yield from ("", f"{table['title']}.")
            return
        cells = [[sign, *(one_line(cell, _CELL_WIDTH) for cell in row)] for row in table["rows"]]
        header = ["", *(one_line(name, _CELL_WIDTH) for name in table["columns"])]
        text = tabulate(cells, header, tablefmt="plain", disable_numparse=True)
        yield from ("", self._painted(f"{table['title']}:", _BOLD))
        yield self._painted(textwrap.indent(text, "  "), _RED if sign == "-" else _GREEN)
        if more := table["count"] - len(cells):
            yield f"  ... and {more} more"

    def _wrapped(self, text: str, hanging: str = "") -> str:
        return textwrap.fill(
            one_line(text, 2000), self._width, subsequent_indent=hanging, break_on_hyphens=False
        )

    def _painted(self, text: str, codes: str) -> str:
        return f"\x1b[{codes}m{text}\x1b[0m" if self._in_colour else text
