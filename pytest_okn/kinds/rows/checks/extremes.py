"""The rule about MIN and MAX of text: the greatest of "900" and "1000" is "900"."""

from collections.abc import Iterator
from operator import itemgetter

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import unchecked
from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term
from pytest_okn.kinds.rows.checks.readings import Rank
from pytest_okn.kinds.rows.checks.readings import asks_for_text_order
from pytest_okn.kinds.rows.checks.readings import is_text
from pytest_okn.kinds.rows.checks.readings import readings
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import within
from pytest_okn.sparql.selects import Call
from pytest_okn.sparql.selects import Select
from pytest_okn.sparql.selects import calls
from pytest_okn.sparql.selects import selects
from pytest_okn.sparql.source import SparqlError
from pytest_okn.util.text import one_line

_MOST_GROUPS = 1000
_SEPARATOR = " ~okn~ "


def check_extremes(summary: str, outline: Outline, context: CheckContext) -> Iterator[Finding]:
    if asks_for_text_order(summary):
        return
    parts = [part for part in selects(outline) if part.can_run_alone]
    for call in calls(outline):
        if call.name not in ("MIN", "MAX"):
            continue
        for part in (part for part in parts if _belongs(call, part)):
            try:
                groups = _groups(outline, part, call, context)
            except SparqlError as error:
                yield unchecked(f"a {call.name} of numbers or dates that are text", error)
                return
            for picked, values in groups:
                if len(values) > 1 and (expected := _readers_choice(call, picked, values)):
                    yield _finding(_text(outline, call), picked, expected)
                    return


def _belongs(call: Call, part: Select) -> bool:
    spans = [part.projection, part.grouping, *(key.expression for key in part.order)]
    return any(call.at in span for span in spans)


def _text(outline: Outline, call: Call) -> str:
    return outline.text(range(call.at, call.arguments.stop + 1))


def _groups(
    outline: Outline, part: Select, call: Call, context: CheckContext
) -> list[tuple[Term, list[Term]]]:
    """For each group whose extreme is text, that text and all the group's values."""
    having = (at for at in part.grouping if outline.words[at] == "HAVING")
    body = outline.text(range(part.where, next(having, part.grouping.stop)))

    def fetch(columns: str) -> list[tuple[Term | None, ...]]:
        select = f"{{ SELECT {columns} WHERE {body} {outline.text(part.values)} }}"
        probe = outline.probe(within(part.scopes, select), "?okn_picked ?okn_values")
        rows = context.run(f"{probe} LIMIT {_MOST_GROUPS}").table.rows
        return [row for row in rows if row[0] and is_text(row[0])]

    picked = f"({_text(outline, call)} AS ?okn_picked)"
    if not fetch(picked):  # as for most keys, which are spared the long lists
        return []
    start = call.arguments.start + (outline.words[call.arguments.start] == "DISTINCT")
    value = f'COALESCE(STR({outline.text(range(start, call.arguments.stop))}), "")'
    values = f'(GROUP_CONCAT(DISTINCT {value}; SEPARATOR="{_SEPARATOR}") AS ?okn_values)'
    return [
        (one, [Term("literal", text) for text in listed.value.split(_SEPARATOR) if text])
        for one, listed in fetch(f"{picked} {values}")
        if one and listed
    ]


def _readers_choice(call: Call, picked: Term, values: list[Term]) -> Term | None:
    """The value that a reader would pick, if it is another however the values are read."""

    def other_by(rank: Rank) -> Term | None:
        placed = [(place, term) for term in values if (place := rank(term)) is not None]
        place, term = (min if call.name == "MIN" else max)(placed, key=itemgetter(0))
        return None if place == rank(Term("literal", picked.value)) else term

    for reading in readings(values, as_text=False):
        if reading.rule == "sort-values" and all(others := list(map(other_by, reading.ranks))):
            return others[0]
    return None


def _finding(call: str, picked: Term, expected: Term) -> Finding:
    return Finding(
        rule="key-extreme",
        problem=f"{one_line(call)} compares numbers or dates as text",
        details=[
            f"the key has      {one_line(format_term(picked))}",
            f"a reader expects {one_line(format_term(expected))}",
        ],
        remedy="Cast the values, as in MAX(xsd:decimal(...)), and filter out the rest.",
    )
