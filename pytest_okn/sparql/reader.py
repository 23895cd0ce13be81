"""From a query's text to its clauses.

rdflib's grammar reads the triple patterns. Everything else keeps its own text, since rdflib
cannot print a query faithfully.
"""

import functools
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

import rdflib
from pyparsing import ParseBaseException
from rdflib.plugins.sparql.parser import TriplesBlock

from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term
from pytest_okn.sparql.lexer import string_literal
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.patterns import BLANK
from pytest_okn.sparql.patterns import Clause
from pytest_okn.sparql.patterns import Group
from pytest_okn.sparql.patterns import Line
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import Step
from pytest_okn.sparql.patterns import Triple
from pytest_okn.sparql.patterns import prefixes_of

_LONGEST = 200_000  # characters
_STARTS_A_CLAUSE = {
    "{",
    "OPTIONAL",
    "MINUS",
    "GRAPH",
    "SERVICE",
    "LATERAL",
    "FILTER",
    "BIND",
    "VALUES",
}


@functools.lru_cache(maxsize=512)
def read_query(text: str) -> Query:
    """Raises ``Unreadable`` for what is beyond the grammar, though an engine may accept it."""
    if len(text) > _LONGEST:
        raise Unreadable("it is too long")
    try:
        return _Reader(_spelt_out(text)).select(0, is_nested=False)
    except (IndexError, KeyError, RecursionError, StopIteration, ParseBaseException) as error:
        raise Unreadable("its pattern cannot be parsed") from error


def _spelt_out(text: str) -> str:
    """On one line, with no prologue or comment. A prefix that only an engine knows is kept."""
    outline, prefixes = Outline(text), prefixes_of(text)
    prologue = outline.words[: outline.form_at]
    base = outline.tokens[prologue.index("BASE") + 1].text[1:-1] if "BASE" in prologue else ""
    parts, end = [], outline.tokens[outline.form_at].start
    for token in outline.tokens[outline.form_at :]:
        word, (prefix, colon, local) = token.text, token.text.partition(":")
        if token.kind == "prefixed" and prefix + colon in prefixes:
            word = "<" + prefixes[prefix + colon] + local.replace("\\", "") + ">"
        if base and token.kind in ("iri", "prefixed") and word[0] == "<" and ":" not in word:
            word = f"<{urljoin(base, word[1:-1])}>"
        if token.kind == "variable":
            word = f"?{word[1:]}"
        parts.append(" " * (token.start > end) + word)
        end = token.start + len(token.text)
    return "".join(parts)


class _Reader:
    def __init__(self, text: str) -> None:
        self._outline = Outline(text)
        self._words = self._outline.words
        self._blanks: dict[str, str] = {}

    def select(self, start: int, *, is_nested: bool) -> Query:
        level = list(self._outline.level(start))
        brace = next(at for at in level if self._words[at] == "{")
        body = next(at for at in level if self._words[at] in ("WHERE", "{"))
        dataset = next(at for at in level if at == body or self._words[at] == "FROM")
        end = self._outline.closers.get(level[-1], level[-1]) + 1
        return Query(
            head=self._text(start, dataset),
            dataset=self._text(dataset, body),
            clauses=self._clauses(brace),
            tail=self._text(self._outline.closers[brace] + 1, end),
            is_nested=is_nested,
        )

    def _clauses(self, brace: int) -> tuple[Clause, ...]:
        if self._words[brace + 1] == "SELECT":
            return (self.select(brace + 1, is_nested=True),)
        clauses: list[Clause] = []
        at, end = brace + 1, self._outline.closers[brace]
        while at < end:
            if self._words[at] == ".":
                at += 1
            elif self._words[at] in _STARTS_A_CLAUSE:
                clause, at = self._clause(at)
                clauses.append(clause)
            else:
                ends = (i for i in self._outline.level(at) if self._words[i] in _STARTS_A_CLAUSE)
                start, at = at, next(ends, end)
                clauses += self._triples(self._text(start, at))
        return tuple(clauses)

    def _clause(self, start: int) -> tuple[Clause, int]:
        """The clause that begins here, and where the next begins."""
        keyword, closers = self._words[start], self._outline.closers
        brackets = ("(", "{") if keyword in ("FILTER", "BIND") else ("{",)
        opener = next(at for at in self._outline.level(start) if self._words[at] in brackets)
        end = closers[opener] + 1
        if keyword in ("VALUES", "SERVICE") or self._words[opener] == "(":
            return Line(keyword, self._text(start, end)), end
        if keyword != "{":
            words = self._words[start:opener]
            if keyword == "GRAPH":
                words = [keyword, self._text(start + 1, opener)]
            return Group(" ".join(words), self._clauses(opener)), end
        branches = [Group("", self._clauses(opener))]
        while self._words[end] == "UNION":
            branches.append(Group("", self._clauses(end + 1)))
            end = closers[end + 1] + 1
        if len(branches) > 1:
            return Group("UNION", tuple(branches)), end
        return branches[0].clauses[0] if self._words[start + 1] == "SELECT" else branches[0], end

    def _triples(self, text: str) -> Iterator[Triple]:
        blocks = TriplesBlock.parse_string(text, parse_all=True)
        nodes = [node for block in blocks for node in block.tokenList]
        for subject, path, target in zip(nodes[::3], nodes[1::3], nodes[2::3], strict=True):
            yield Triple(self._term(subject), self._path(path), self._term(target))

    def _path(self, node: Any) -> tuple[Step, ...]:
        kind = getattr(node, "name", None)
        if kind == "PathAlternative":
            branches = [self._path(each) for each in node.part]
            names = "|".join("/".join(map(str, branch)) for branch in branches)
            return branches[0] if len(branches) == 1 else (Step(f"({names})"),)
        if kind == "PathSequence":
            return tuple(step for each in node.part for step in self._path(each))
        if kind == "PathEltOrInverse":
            return tuple(step.reversed() for step in reversed(self._path(node.part)))
        if kind == "PathElt":
            steps = self._path(node.part)
            if not node.mod:
                return steps
            if len(steps) == 1 and not steps[0].modifier:
                return (steps[0]._replace(modifier=node.mod),)
            return (Step(f"({'/'.join(map(str, steps))})", modifier=node.mod),)
        if kind == "PathNegatedPropertySet":
            return (Step(f"!({'|'.join(map(self._term, node.part or []))})"),)
        return (Step(self._term(node)),)

    def _term(self, node: Any) -> str:
        if isinstance(node, rdflib.BNode):
            return self._blanks.setdefault(node, f"{BLANK}{len(self._blanks) + 1}")
        if isinstance(node, rdflib.Variable):
            return f"?{node}"
        if isinstance(node, rdflib.URIRef):
            return f"<{node}>"
        if isinstance(node, rdflib.Literal):  # a number or a boolean
            return format_term(Term("literal", str(node), str(node.datatype)))
        if node.name == "pname":
            return f"{node.prefix or ''}:{node.localname or ''}"
        if node.name != "literal":
            raise Unreadable("its pattern cannot be parsed")
        suffix = (
            f"^^{self._term(node.datatype)}" if node.datatype else node.lang and f"@{node.lang}"
        )
        return string_literal(str(node.string)) + (suffix or "")

    def _text(self, start: int, end: int) -> str:
        """The text of the tokens from ``start``, up to but without ``end``."""
        if start >= end:
            return ""
        first, last = self._outline.tokens[start], self._outline.tokens[end - 1]
        return self._outline.query[first.start : last.start + len(last.text)]
