"""Booleans that an endpoint sent as the integers 1 and 0, as Virtuoso does."""

from collections.abc import Callable

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.graph.keys import Key
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Operation
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import columns_where

_AS_BOOLEAN: dict[Term | None, Term | None] = {None: None} | {
    Term("literal", digit, XSD + "integer"): Term("literal", digit, XSD + "boolean")
    for digit in "01"
}


def with_booleans(key: Key, query: str) -> Table:
    """Return the key's table, where an endpoint's column of 1 and 0 also matches true and false.

    A count stays a number: "yes" does not answer "how many?".
    """
    table = key.table
    if not key.endpoint.startswith(("http://", "https://")):
        return table
    counts = columns_where(parse(query).root, table.columns, _is_a_count)
    flags = [
        name not in counts and all(row[at] in _AS_BOOLEAN for row in table.rows)
        for at, name in enumerate(table.columns)
    ]
    if not any(flags):
        return table
    rows = [
        tuple(_AS_BOOLEAN[term] if flag else term for term, flag in zip(row, flags, strict=True))
        for row in table.rows
    ]
    return Table(table.columns, rows)


def _is_a_count(expression: Node, is_a_count: Callable[[Node], bool]) -> bool:
    """Return whether an expression is a COUNT or a SUM, or arithmetic on one."""
    if isinstance(expression, Operation):
        return expression.operator in "+-*/" and any(map(is_a_count, expression.operands))
    return isinstance(expression, FunctionCall) and expression.name in ("COUNT", "SUM")
