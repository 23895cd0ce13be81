"""The outline of a query, from its tokens alone, so that it needs no parser's approval."""

import re
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_okn.sparql.lexer import Token
from pytest_okn.sparql.lexer import tokens

_CLOSER = {"{": "}", "(": ")", "[": "]"}


class Unreadable(Exception):
    """The query's shape is beyond this analysis. It may be valid all the same."""


class Scope(NamedTuple):
    """What a group is the body of, such as ``GRAPH <g>``."""

    keyword: str  # GRAPH, SERVICE, EXISTS or LATERAL
    name: str = ""


@dataclass(frozen=True)
class Slice:
    """A query or sub-select with a LIMIT or an OFFSET. Positions are in the query's text."""

    start: int
    cut: int  # where LIMIT and OFFSET begin
    rest: int  # where they end
    end: int
    limit: int | None
    offset: int
    is_ordered: bool
    is_nested: bool
    scopes: tuple[Scope, ...]

    def __str__(self) -> str:
        parts = [f"LIMIT {self.limit}"] if self.limit is not None else []
        parts += [f"OFFSET {self.offset}"] if self.offset else []
        return " ".join(parts) + (" in a sub-select" if self.is_nested else "")


class Outline:
    def __init__(self, query: str) -> None:
        self.query = query
        self.tokens = list(tokens(query))
        self.words = [token.text.upper() for token in self.tokens]
        self.closers = _pair_brackets(self.tokens)
        self.form_at = next((at for at, w in enumerate(self.words) if w in ("SELECT", "ASK")), -1)
        if self.form_at < 0:
            raise Unreadable("it has no SELECT or ASK")
        self.prologue = query[: self.tokens[self.form_at].start]

    def level(self, start: int) -> Iterator[int]:
        """The tokens from ``start`` to the end of its group, but none inside other brackets."""
        at = start
        while at < len(self.words) and self.words[at] != "}":
            yield at
            at = self.closers.get(at, at) + 1

    def scope_of(self, brace: int) -> Scope | None:
        before = ["", "", "", *self.words[max(brace - 3, 0) : brace]]
        if before[-1] in ("EXISTS", "LATERAL"):
            return Scope(before[-1])
        keyword = "SERVICE" if before[-2] == "SILENT" else before[-2]
        if keyword in ("GRAPH", "SERVICE"):
            return Scope(keyword, self.tokens[brace - 1].text)
        return None

    def scopes_around(self, inner: int) -> tuple[Scope, ...]:
        around = [at for at, closer in sorted(self.closers.items()) if at < inner < closer]
        return tuple(filter(None, (self.scope_of(at) for at in around if self.words[at] == "{")))

    def text(self, span: range) -> str:
        """Those tokens, as the query has them."""
        return self.query[self.tokens[span[0]].start : self.end_of(span[-1])] if span else ""

    def variables(self, span: range) -> list[str]:
        """Each variable among those tokens once, with a question mark."""
        found = (self.tokens[at].text for at in span if self.tokens[at].kind == "variable")
        return list(dict.fromkeys(f"?{name[1:]}" for name in found))

    @property
    def dataset(self) -> str:
        """The FROM clauses."""
        return " ".join(
            self._text(at, at + (2 if self.words[at + 1] == "NAMED" else 1))
            for at in self.level(self.form_at)
            if self.words[at : at + 1] == ["FROM"] and at + 2 < len(self.words)
        )

    def probe(self, pattern: str, columns: str = "*") -> str:
        """A query for ``pattern``, with this one's prefixes and dataset."""
        return f"{self.prologue}SELECT {columns} {self.dataset} WHERE {{ {pattern} }}"

    def iri(self, name: str) -> str:
        """The IRI that ``name`` stands for, without its angle brackets."""
        if name.startswith("<"):
            return name[1:-1]
        prefix, _, local = name.partition(":")
        for at in reversed(range(1, self.form_at - 1)):
            if self.words[at - 1] == "PREFIX" and self.tokens[at].text == f"{prefix}:":
                return self.tokens[at + 1].text[1:-1] + re.sub(r"\\(.)", r"\1", local)
        return name

    def slices(self) -> list[Slice]:
        found = (self._slice(at) for at, word in enumerate(self.words) if word == "SELECT")
        return [each for each in found if each and (each.limit is not None or each.offset)]

    def _slice(self, select: int) -> Slice | None:
        level = list(self.level(select))
        cuts = [at for at in level if self.words[at] in ("LIMIT", "OFFSET")]
        if not cuts:
            return None
        numbers = {self.words[at]: "".join(self.words[at + 1 : at + 2]) for at in cuts}
        if not all(re.fullmatch("[0-9]{1,18}", number) for number in numbers.values()):
            raise Unreadable("a LIMIT or OFFSET is not followed by a number")
        return Slice(
            start=self.tokens[select].start,
            cut=self.tokens[cuts[0]].start,
            rest=self.end_of(cuts[-1] + 1),
            end=self.end_of(self.closers.get(level[-1], level[-1])),
            limit=int(numbers["LIMIT"]) if "LIMIT" in numbers else None,
            offset=int(numbers.get("OFFSET", 0)),
            is_ordered=any(self.words[at] == "ORDER" for at in level),
            is_nested=select != self.form_at,
            scopes=self.scopes_around(select),
        )

    def end_of(self, at: int) -> int:
        return self.tokens[at].start + len(self.tokens[at].text)

    def _text(self, first: int, last: int) -> str:
        return " ".join(token.text for token in self.tokens[first : last + 1])


def within(scopes: Sequence[Scope], pattern: str) -> str:
    """``pattern`` inside the given GRAPH and SERVICE clauses, the outermost first."""
    for scope in reversed(scopes):
        pattern = f"{scope.keyword} {scope.name} {{ {pattern} }}"
    return pattern


def _pair_brackets(query: Sequence[Token]) -> dict[int, int]:
    closers: dict[int, int] = {}
    unclosed: list[int] = []
    for at, token in enumerate(query):
        if token.text in _CLOSER:
            unclosed.append(at)
        elif token.text in _CLOSER.values():
            if not unclosed or _CLOSER[query[unclosed[-1]].text] != token.text:
                raise Unreadable("its brackets do not pair up; put spaces around < and >")
            closers[unclosed.pop()] = at
    if unclosed:
        raise Unreadable("its brackets do not pair up; put spaces around < and >")
    return closers
