"""From a table's cell to the episodes behind it.

No section says where its cells lead. A column headed "model", "question" and so on narrows its row
to that value, and a heading that is a model's name, a reason or a verdict narrows its column.
"""

from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import get_args
from urllib.parse import urlencode

from pytest_okn.core.grade import Verdict
from pytest_okn.report.arrangement import graph_and_side
from pytest_okn.report.arrangement import template_of
from pytest_okn.report.document import Table
from pytest_okn.report.page.catalogue import Catalogue
from pytest_okn.report.scores import Group
from pytest_okn.report.study import Entry
from pytest_okn.report.wording import NO_CATEGORY
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import reason_of
from pytest_okn.report.wording import short_names
from pytest_okn.util.text import printable

Filter = tuple[str, str]  # a parameter of the page's address, and its value

# What a column's cells name, by its heading.
_COLUMNS = {
    **dict.fromkeys(("model", "writer", "first", "second", "in the lead"), "model"),
    **dict.fromkeys(("question", "record"), "record"),
    **dict.fromkeys(("reason", "cause", "why"), "reason"),
    **{name: name for name in ("category", "corpus", "verdict", "fault", "graph", "template")},
}
# Counts under these headings are of episodes of one sort.
_COUNTS: dict[str, list[Filter]] = {
    **{verdict.replace("_", " "): [("verdict", verdict)] for verdict in get_args(Verdict)},
    "misses": [("verdict", "miss")],
    "errors": [("verdict", "error")],
    **{f"{arm} correct": [("arm", arm)] for arm in ("expand", "exact")},
}
_OTHER_REASONS = ("other reason", "other reasons")


class Links:
    def __init__(self, catalogue: Catalogue) -> None:
        short = short_names(catalogue.groups)
        self._filters: dict[tuple[str | None, str, str], set[Filter]] = defaultdict(set)
        self._episodes: dict[Filter, set[int]] = defaultdict(set)
        self._catalogue = catalogue
        for number, entry in enumerate(catalogue.entries):
            for what, names, value in _names_of(entry, short):
                self._episodes[what, value].add(number)
                for name in names:
                    self._filters[entry.result.kind, what, name].add((what, value))
                self._filters[None, what, value].add((what, value))

    def of(self, table: Table, kind: str | None) -> list[list[str | None]]:
        """Each cell's link, if it has any episodes behind it."""
        columns = [self._of_heading(name, kind) for name in table.header]
        common = (
            _COUNTS["misses"] if "misses" in table.header and "correct" not in table.header else []
        )
        links = []
        for row in table.rows:
            cells = list(zip(table.header, row, strict=True))
            named = [self._find(kind, _COLUMNS.get(heading), cell) for heading, cell in cells]
            of_row = [each for found in named for each in found]
            line: list[str | None] = []
            for (heading, cell), own, column in zip(cells, named, columns, strict=True):
                if heading == "episode":
                    line.append(self._episode_links.get(cell))
                elif heading == "reason" and not own and cell.endswith(_OTHER_REASONS):
                    line.append("#misses")
                elif of_row and (own or column):
                    # The last of a name counts, so each of a pair of models leads to its own.
                    line.append(self._link([*common, *of_row, *(own or column)]))
                else:
                    line.append(None)
            links.append(line)
        return links

    def _of_heading(self, heading: str, kind: str | None) -> list[Filter]:
        found = self._find(kind, "model", heading) or self._find(kind, "reason", heading)
        return found or _COUNTS.get(heading, [])

    def _find(self, kind: str | None, what: str | None, name: str) -> list[Filter]:
        """Nothing, unless the name stands for one thing."""
        found = self._filters.get((kind, what or "", name), set())
        return list(found) if len(found) == 1 else []

    def _link(self, filters: list[Filter]) -> str | None:
        wanted = dict(filters)
        if not set.intersection(*(self._episodes.get(each, set()) for each in wanted.items())):
            return None
        return f"#episodes?{urlencode({name: printable(v) for name, v in wanted.items()})}"

    @cached_property
    def _episode_links(self) -> dict[str, str]:
        address_of = self._catalogue.address_of
        return {
            f"{entry.result.record}[{entry.result.label}]": f"#episodes?episode={address_of(entry)}"
            for entry in self._catalogue.entries
        }


def _names_of(entry: Entry, short: Mapping[Group, str]) -> Iterator[tuple[str, list[str], str]]:
    """Each filter that the episode passes: its name, what tables call the value, and the value."""
    result, group = entry.result, Group.of(entry.result)
    record = f"{result.record}[{result.case}]" if result.case else result.record
    yield "model", [name_of(group), short[group]], str(group)
    yield "record", [record, result.question], result.question
    yield "verdict", [result.verdict, result.verdict.replace("_", " ")], result.verdict
    if template := template_of(result):
        yield "template", [template, PurePosixPath(template).name], template
    graph, side = graph_and_side(result.record)
    values: dict[str, Sequence[str | None]] = {
        "corpus": [result.corpus],
        "category": result.categories or [NO_CATEGORY],
        "reason": [reason_of(result)],
        "arm": [result.arm],
        "graph": [graph if side else None],
        "verdict": ["miss" if reason_of(result) else None],
        "fault": [fault.kind for fault in result.upstream],
    }
    for what, each in values.items():
        yield from ((what, [value], value) for value in filter(None, each))
