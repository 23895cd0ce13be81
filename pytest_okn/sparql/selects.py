"""The clauses of each SELECT in a query, and its function calls, for rewriting them in place."""

from collections.abc import Iterable
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Scope
from pytest_okn.sparql.outline import Unreadable

AGGREGATES = frozenset({"COUNT", "SUM", "AVG", "MIN", "MAX", "SAMPLE", "GROUP_CONCAT"})
_AFTER_ORDER = ("LIMIT", "OFFSET", "VALUES")


class Edit(NamedTuple):
    """New text for ``query[start:end]``."""

    start: int
    end: int
    text: str


def edited(query: str, edits: Iterable[Edit]) -> str:
    """``query`` with the edits made. They must not overlap."""
    for start, end, text in sorted(edits, reverse=True):
        query = query[:start] + text + query[end:]
    return query


class Call(NamedTuple):
    """``name(arguments)``. Here and below, a number is a token's place in the outline."""

    name: str  # a keyword in upper case, or an IRI
    at: int
    arguments: range


def calls(outline: Outline) -> Iterator[Call]:
    for opener, closer in sorted(outline.closers.items()):
        if outline.words[opener] == "(" and opener:
            name = outline.tokens[opener - 1]
            if name.kind == "word":
                yield Call(name.text.upper(), opener - 1, range(opener + 1, closer))
            elif name.kind in ("iri", "prefixed"):
                yield Call(outline.iri(name.text), opener - 1, range(opener + 1, closer))


class SortKey(NamedTuple):
    expression: range
    is_descending: bool


@dataclass(frozen=True)
class Select:
    at: int
    projection: range  # without DISTINCT or REDUCED
    where: int  # the opening brace
    grouping: range  # GROUP BY and HAVING
    order: tuple[SortKey, ...]
    values: range  # a VALUES block after the rest
    is_distinct: bool
    is_nested: bool
    scopes: tuple[Scope, ...]

    @property
    def can_run_alone(self) -> bool:
        """Inside EXISTS or LATERAL, it depends on the rows around it."""
        return all(scope.keyword in ("GRAPH", "SERVICE") for scope in self.scopes)


def selects(outline: Outline) -> list[Select]:
    """The query's own SELECT, unless it is an ASK, and then its sub-selects."""
    return [_select(outline, at) for at, word in enumerate(outline.words) if word == "SELECT"]


def _select(outline: Outline, start: int) -> Select:
    words, level = outline.words, list(outline.level(start))
    end = outline.closers.get(level[-1], level[-1]) + 1

    def first(*wanted: str) -> int:
        return next((at for at in level if words[at] in wanted), end)

    if (where := first("{")) == end:
        raise Unreadable("a SELECT has no pattern")
    is_distinct = words[start + 1] in ("DISTINCT", "REDUCED")
    conditions = [at for at in level if first("ORDER") + 1 < at < first(*_AFTER_ORDER)]
    return Select(
        at=start,
        projection=range(start + 1 + is_distinct, first("FROM", "WHERE", "{")),
        where=where,
        grouping=range(outline.closers[where] + 1, first("ORDER", *_AFTER_ORDER)),
        order=tuple(_sort_keys(outline, conditions)),
        values=range(first("VALUES"), end),
        is_distinct=is_distinct,
        is_nested=start != outline.form_at,
        scopes=outline.scopes_around(start),
    )


def _sort_keys(outline: Outline, level: list[int]) -> Iterator[SortKey]:
    """Each condition is a variable, or ends in a pair of brackets."""
    start = None
    for at in level:
        start = at if start is None else start
        if at in outline.closers or outline.tokens[at].kind == "variable":
            end = outline.closers.get(at, at) + 1
            if outline.words[start] in ("ASC", "DESC"):
                yield SortKey(range(at + 1, end - 1), outline.words[start] == "DESC")
            else:
                yield SortKey(range(start, end), is_descending=False)
            start = None
