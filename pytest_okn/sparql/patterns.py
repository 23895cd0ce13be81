"""A query as clauses that can be taken out, changed and put back.

Names are spelt out, so a clause of one query fits into any other.
"""

import functools
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace
from typing import NamedTuple
from typing import Self

from pytest_okn.sparql.lexer import Token
from pytest_okn.sparql.lexer import tokens

RDF_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
BLANK = "?_blank"  # and a number: a blank node is read as a variable


class Step(NamedTuple):
    """One element of a property path."""

    name: str  # a predicate, a variable, or a path in brackets
    is_inverse: bool = False
    modifier: str = ""

    def __str__(self) -> str:
        return f"{'^' * self.is_inverse}{self.name}{self.modifier}"

    def reversed(self) -> "Step":
        return self._replace(is_inverse=not self.is_inverse)


@dataclass(frozen=True, eq=False)
class Triple:
    subject: str
    path: tuple[Step, ...]
    object: str

    @property
    def predicate(self) -> str:
        return "/".join(map(str, self.path))

    def __str__(self) -> str:
        return f"{self.subject} {self.predicate} {self.object} ."


@dataclass(frozen=True, eq=False)
class Line:
    """A FILTER, BIND or VALUES, or a SERVICE with all that is in it."""

    keyword: str
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Group:
    """Clauses in braces. A union is a group whose clauses are its branches."""

    opening: str  # OPTIONAL, MINUS, UNION, FILTER NOT EXISTS, GRAPH <g>, ... or nothing
    clauses: tuple["Clause", ...]

    def __str__(self) -> str:
        if self.opening == "UNION":
            return " UNION ".join(map(str, self.clauses))
        return f"{self.opening} {{ {' '.join(map(str, self.clauses))} }}".lstrip()

    @property
    def is_plain(self) -> bool:
        """Whether its clauses must match just as those around it must."""
        return not self.opening or self.opening.startswith("GRAPH ")

    @property
    def is_negation(self) -> bool:
        return self.opening in ("MINUS", "FILTER NOT EXISTS")


class Placed(NamedTuple):
    """A clause, and what it stands in, from the outside in."""

    clause: "Clause"
    parents: tuple["Group | Query", ...]

    @property
    def openings(self) -> list[str]:
        return [each.opening for each in self.parents if isinstance(each, Group)]

    @property
    def is_required(self) -> bool:
        groups = (each for each in self.parents if isinstance(each, Group))
        return all(each.is_plain or each.opening == "FILTER EXISTS" for each in groups)

    @property
    def graph(self) -> str | None:
        """The innermost ``GRAPH <g>`` around it."""
        return next((each for each in reversed(self.openings) if each.startswith("GRAPH ")), None)

    def alone(self) -> "Clause":
        """The clause, reading the graph that it reads where it stands."""
        is_bound = self.graph and not isinstance(self.clause, Line)
        return Group(self.graph or "", (self.clause,)) if is_bound else self.clause


@dataclass(frozen=True, eq=False)
class Query:
    """A SELECT or an ASK, or a sub-select."""

    head: str  # up to the pattern, without FROM and WHERE
    clauses: tuple["Clause", ...]
    tail: str = ""  # GROUP BY and all that follows
    dataset: str = ""
    is_nested: bool = False

    def __str__(self) -> str:
        body = " ".join(map(str, self.clauses))
        text = " ".join(filter(None, [self.head, self.dataset, f"WHERE {{ {body} }}", self.tail]))
        return f"{{ {text} }}" if self.is_nested else text

    def asking(self, columns: str, clauses: Iterable["Clause | str"] | None = None) -> str:
        """A query on the same graphs for these columns, of this pattern or of another."""
        body = " ".join(map(str, self.clauses if clauses is None else clauses))
        return " ".join(filter(None, ["SELECT", columns, self.dataset, f"WHERE {{ {body} }}"]))

    @functools.cached_property
    def placed(self) -> list[Placed]:
        """Every clause, at any depth."""
        return list(_walk(self, (self,)))

    def triples(self) -> list[Triple]:
        return [each.clause for each in self.placed if isinstance(each.clause, Triple)]

    def selects(self) -> list["Query"]:
        """This query and its sub-selects."""
        return [self, *(each.clause for each in self.placed if isinstance(each.clause, Query))]

    def changed(self, changes: Mapping["Clause", Sequence["Clause"]]) -> "Query":
        """With some clauses each replaced by any number of others. It may itself be one."""
        (query,) = _changed(self, changes)
        assert isinstance(query, Query)
        return query

    def plus(self, clauses: Iterable["Clause"]) -> Self:
        return replace(self, clauses=(*self.clauses, *clauses))


Clause = Triple | Line | Group | Query


def _walk(parent: Group | Query, parents: tuple[Group | Query, ...]) -> Iterator[Placed]:
    for clause in parent.clauses:
        yield Placed(clause, parents)
        if isinstance(clause, Group | Query):
            yield from _walk(clause, (*parents, clause))


def _changed(clause: Clause, changes: Mapping[Clause, Sequence[Clause]]) -> Sequence[Clause]:
    if clause in changes:
        return changes[clause]
    if not isinstance(clause, Group | Query):
        return [clause]
    inner = tuple(new for each in clause.clauses for new in _changed(each, changes))
    if inner == clause.clauses:
        return [clause]
    return [replace(clause, clauses=inner)] if inner or isinstance(clause, Query) else []


def variables(clause: Clause | str) -> list[str]:
    """Each once, in order. Of a sub-select, only those that it lets out."""
    text = clause.head if isinstance(clause, Query) and "*" not in clause.head.split() else clause
    return list(dict.fromkeys(t.text for t in tokens(str(text)) if t.kind == "variable"))


def renamed(text: str, names: Mapping[str, str]) -> str:
    """``text`` with whole tokens replaced."""
    for token in reversed(list(tokens(text))):
        if token.text in names:
            text = spliced(text, token, names[token.text])
    return text


def spliced(text: str, token: Token, new: str) -> str:
    return text[: token.start] + new + text[token.start + len(token.text) :]


def prefixes_of(query: str) -> dict[str, str]:
    """Each declared prefix, with its colon, and its namespace."""
    stream = list(tokens(query))
    return {
        prefix.text: namespace.text[1:-1]
        for keyword, prefix, namespace in zip(stream, stream[1:], stream[2:], strict=False)
        if keyword.text.upper() == "PREFIX" and namespace.kind == "iri"
    }


def names_in(query: str) -> Iterator[str]:
    """The query's IRIs, spelt out. Declaring a prefix is not using it."""
    prefixes, before = prefixes_of(query), ["", ""]
    for token in tokens(query):
        prefix, colon, local = token.text.partition(":")
        if token.kind == "iri" and before[0] != "PREFIX":
            yield token.text[1:-1]
        elif token.kind == "prefixed" and before[1] != "PREFIX":
            yield prefixes.get(prefix + colon, colon) + local.replace("\\", "")
        before = [before[1], token.text.upper()]
