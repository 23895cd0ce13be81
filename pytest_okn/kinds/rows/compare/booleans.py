"""Booleans that an endpoint sent as the integers 1 and 0, as Virtuoso does."""

from collections.abc import Iterator
from itertools import pairwise

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.lexer import tokens

_AS_BOOLEAN: dict[Term | None, Term | None] = {None: None} | {
    Term("literal", digit, XSD + "integer"): Term("literal", digit, XSD + "boolean")
    for digit in "01"
}
_TESTS = frozenset({"<", ">", "=", "!", "&", "|", "IN"})


def with_booleans(key: Key, query: str) -> Table:
    """The key's table, where an endpoint's column of 1 and 0 also matches true and false.

    A count stays a number: "yes" does not answer "how many?".
    """
    table = key.table
    if not key.endpoint.startswith(("http://", "https://")):
        return table
    counts = set(_counts(query))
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


def _counts(query: str) -> Iterator[str]:
    """The variables in ``(COUNT(...) AS ?n)`` and ``(SUM(...) AS ?n)``, unless tested there."""
    words = [token.text for token in tokens(query)]
    levels: list[set[str]] = [set()]  # the words directly inside each open bracket
    for word, following in pairwise(words):
        if word == "(":
            levels.append(set())
        elif word == ")" and len(levels) > 1:
            levels.pop()
        elif word.upper() == "AS":
            if levels[-1] & {"COUNT", "SUM"} and not levels[-1] & _TESTS:
                yield following[1:]
        else:
            levels[-1].add(word.upper())
