"""The rule about MIN and MAX of text: the greatest of "900" and "1000" is "900"."""

from collections.abc import Iterator
from operator import itemgetter

from pytest_okn.checks.context import KeyRunner
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import unchecked
from pytest_okn.core.table import Row
from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term
from pytest_okn.graph.facts import is_text
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.checks.readings import Rank
from pytest_okn.kinds.rows.checks.readings import asks_for_text_order
from pytest_okn.kinds.rows.checks.readings import readings
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.util.text import one_line

_MOST_GROUPS = 1000
_SEPARATOR = " ~okn~ "


def check_extremes(summary: str, tree: Tree, context: KeyRunner) -> Iterator[Finding]:
    """Find a MIN or a MAX that goes wrong by comparing text, as when "900" beats "1000".

    Nothing is reported if the question, ``summary``, asks for alphabetical order.
    """
    if asks_for_text_order(summary):
        return
    for call in tree.root.calls("MIN", "MAX"):
        if not (call.arguments and call.select.can_run_alone):
            continue
        try:
            groups = _groups(tree, call, context)
        except SparqlError as error:
            yield unchecked(f"a {call.name} of numbers or dates that are text", error)
            return
        for picked, values in groups:
            if len(values) > 1 and (expected := _readers_choice(call, picked, values)):
                yield _finding(tree.text_of(call), picked, expected)
                return


def _groups(tree: Tree, call: FunctionCall, context: KeyRunner) -> list[tuple[Term, list[Term]]]:
    """Return, for each group whose extreme is text, that text and all the group's values."""
    own = call.select

    def fetch(*columns: Column) -> list[Row]:
        select = Select(columns, (), own.where, own.group_by, limit=_MOST_GROUPS, values=own.values)
        rows = context.run(tree.alone(select, own)).table.rows
        return [row for row in rows if row[0] and is_text(row[0])]

    picked = Column(Var("okn_picked"), call)
    if not fetch(picked):  # as for most keys, which are spared the long lists
        return []
    value = FunctionCall("COALESCE", (FunctionCall("STR", call.arguments), Literal("")))
    values = FunctionCall("GROUP_CONCAT", (value,), is_distinct=True, separator=Literal(_SEPARATOR))
    return [
        (one, [Term("literal", text) for text in listed.value.split(_SEPARATOR) if text])
        for one, listed in fetch(picked, Column(Var("okn_values"), values))
        if one and listed
    ]


def _readers_choice(call: FunctionCall, picked: Term, values: list[Term]) -> Term | None:
    """Return the MIN or MAX that a person would pick, or None if it may be ``picked``.

    ``picked`` is the engine's choice, made by comparing text. If the values fit several date
    formats, each format must give a value other than ``picked``.
    """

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
