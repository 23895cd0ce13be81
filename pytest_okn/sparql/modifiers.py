"""What a query does with its pattern's rows: its columns, grouping, order and window."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pytest_okn.sparql.lexer import tokens
from pytest_okn.sparql.patterns import Query

AGGREGATES = frozenset({"COUNT", "SUM", "AVG", "MIN", "MAX", "SAMPLE", "GROUP_CONCAT"})

_KEYWORDS = ("GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "VALUES")


class Column(NamedTuple):
    variable: str
    text: str  # the variable, or (expression AS variable)


def modifiers(query: Query) -> dict[str, str]:
    """Each with its whole text, by its first word."""
    starts = [
        (text.upper(), start) for text, start in _outermost(query.tail) if text.upper() in _KEYWORDS
    ]
    ends = [start for _, start in starts[1:]] + [len(query.tail)]
    return {
        word: query.tail[start:end].strip()
        for (word, start), end in zip(starts, ends, strict=False)
    }


def with_modifiers(query: Query, **changes: str | None) -> Query:
    """None takes one away."""
    parts = modifiers(query) | changes
    return replace(query, tail=" ".join(filter(None, map(parts.get, _KEYWORDS))))


def limit_of(query: Query) -> int | None:
    number = modifiers(query).get("LIMIT", "")[len("LIMIT") :].strip()
    return int(number) if number.isdecimal() and len(number) < 19 else None


def columns(query: Query) -> list[Column]:
    """None for ASK and for SELECT *."""
    texts = (text for text, _ in _outermost(query.head) if text[0] in "?(")
    found = ((text, [t.text for t in tokens(text) if t.kind == "variable"]) for text in texts)
    return [Column(names[-1], text) for text, names in found if names]


def has_aggregate(text: str) -> bool:
    return any(token.text.upper() in AGGREGATES for token in tokens(text))


def _outermost(text: str) -> Iterator[tuple[str, int]]:
    """Each token outside brackets, and each pair of brackets with all in it, and its position."""
    depth = start = 0
    for token in tokens(text):
        if depth == 0:
            start = token.start
        depth += (token.text in ("(", "{")) - (token.text in (")", "}"))
        if depth == 0:
            yield text[start : token.start + len(token.text)], start
