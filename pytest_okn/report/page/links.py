"""From a table's cell to the episodes behind it.

A cell that names a model, a question or a reason narrows its whole row to those episodes, and a
heading narrows its column. A link is given only where some episode passes every filter.
"""

from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Mapping
from urllib.parse import urlencode

from pytest_okn.report.arrangement import graph_and_side
from pytest_okn.report.arrangement import template_of
from pytest_okn.report.document import ReportTable
from pytest_okn.report.page.catalogue import Catalogue
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.wording import NO_CATEGORY
from pytest_okn.report.wording import reason_of
from pytest_okn.runs.result import Result
from pytest_okn.util.text import printable


class Links:
    """Gives each cell of a table its address on the page."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._passing: dict[tuple[str, str], set[int]] = defaultdict(set)
        for number, entry in enumerate(catalogue.entries):
            for each in _filters_passed(entry.result):
                self._passing[each].add(number)

    def of(self, table: ReportTable) -> list[list[str | None]]:
        """Return each cell's link, or None for a cell with no episodes behind it."""
        links = []
        for row in table.rows:
            of_row = {name: value for cell in row for name, value in _filters(cell).items()}
            line: list[str | None] = []
            for heading, cell in zip(table.header, row, strict=True):
                if own := _filters(cell) or (_filters(heading) if of_row else {}):
                    # A row may name two models. Each cell's own filter outranks the row's.
                    line.append(self._link({**table.filters, **of_row, **own}))
                else:
                    line.append(getattr(cell, "link", None))
            links.append(line)
        return links

    def _link(self, filters: Mapping[str, str]) -> str | None:
        if not set.intersection(*(self._passing.get(each, set()) for each in filters.items())):
            return None
        return f"#episodes?{urlencode({name: printable(v) for name, v in filters.items()})}"


def own_links(table: ReportTable) -> list[list[str | None]]:
    """Return each cell's ``link``, or None if it has none, row by row.

    This is for a page with no episodes, where a cell's filters lead nowhere.
    """
    return [[getattr(cell, "link", None) for cell in row] for row in table.rows]


def _filters(cell: str) -> Mapping[str, str]:
    return getattr(cell, "filters", {})


def _filters_passed(result: Result) -> Iterator[tuple[str, str]]:
    """Yield the (name, value) of each filter in the page's URL that matches this episode."""
    graph, side = graph_and_side(result.record)
    values: dict[str, list[str | None]] = {
        "model": [str(ModelGroup.of(result))],
        "record": [result.question],
        "verdict": [result.verdict, "miss" if reason_of(result) else None],
        "template": [template_of(result)],
        "corpus": [result.corpus],
        "category": [*result.categories] or [NO_CATEGORY],
        "reason": [reason_of(result)],
        "arm": [result.arm],
        "graph": [graph if side else None],
        "fault": [fault.kind for fault in result.upstream],
    }
    return ((name, value) for name, each in values.items() for value in filter(None, each))
