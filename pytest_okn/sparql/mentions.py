"""The IRIs that a query's patterns depend on, and the part that each plays."""

from collections.abc import Iterable
from collections.abc import Iterator
from typing import Literal
from typing import NamedTuple

from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Scope
from pytest_okn.sparql.outline import Unreadable

Role = Literal["graph", "predicate", "class", "term"]
_Place = Literal["subject", "predicate", "object", "after"]

_RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_TERMS = ("iri", "prefixed", "variable", "string", "number")
_NEXT: dict[_Place, _Place] = {"subject": "predicate", "predicate": "object", "object": "after"}
_PLACE_AFTER: dict[str, _Place] = {
    ".": "subject",
    ";": "predicate",
    ",": "object",
    "/": "predicate",
    "|": "predicate",
}


class Mention(NamedTuple):
    role: Role
    name: str  # as the query spells it
    graph: str | None = None  # the enclosing GRAPH's IRI or variable


def mentions(outline: Outline) -> list[Mention]:
    """Each one once, in order. SERVICE clauses are left out, and most of an expression."""
    return [
        each for each in _walk(outline) if each.name[0] not in "?$" and each.name.lower() != "a"
    ]


def predicates(outline: Outline) -> list[Mention]:
    """Whatever stands as a predicate: an IRI, a variable, or the keyword ``a``."""
    return [each for each in _walk(outline) if each.role == "predicate"]


def _walk(outline: Outline) -> list[Mention]:
    try:
        return list(dict.fromkeys(_in_select(outline, outline.form_at, None)))
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None


def _in_select(outline: Outline, start: int, graph: str | None) -> Iterator[Mention]:
    is_data = False
    for at in outline.level(start):
        is_data |= outline.words[at] == "VALUES"
        if outline.words[at] == "{":
            yield from (_in_values if is_data else _in_group)(outline, at, graph)
        elif outline.words[at] == "(":
            yield from _in_expression(outline, at, graph)
        elif _is_iri(outline, at) and outline.words[at - 1] in ("FROM", "NAMED"):
            yield Mention("graph", outline.tokens[at].text)


def _in_expression(outline: Outline, opener: int, graph: str | None) -> Iterator[Mention]:
    at = opener
    while (at := at + 1) < outline.closers[opener]:
        if outline.words[at] == "{":  # the pattern of an EXISTS
            yield from _in_group(outline, at, graph)
            at = outline.closers[at]
        elif outline.words[at] == "IN" and outline.words[at - 1] != "NOT":
            if outline.tokens[at - 1].kind == "variable" and at + 1 in outline.closers:
                listed = range(at + 2, outline.closers[at + 1])
                yield from _terms(outline, listed, graph)
        elif outline.words[at] == "=" and outline.words[at - 1] not in ("!", "<", ">"):
            sides = (at - 1, at + 1)
            if any(outline.tokens[side].kind == "variable" for side in sides):
                yield from _terms(outline, sides, graph)


def _terms(outline: Outline, places: Iterable[int], graph: str | None) -> Iterator[Mention]:
    for at in places:
        if _is_iri(outline, at) and outline.words[at + 1] != "(":  # or it is a function
            yield Mention("term", outline.tokens[at].text, graph)


def _in_values(outline: Outline, brace: int, graph: str | None) -> Iterator[Mention]:
    for at in range(brace, outline.closers[brace]):
        if _is_iri(outline, at):
            yield Mention("term", outline.tokens[at].text, graph)


def _in_group(
    outline: Outline, opener: int, graph: str | None, place: _Place = "subject"
) -> Iterator[Mention]:
    """Walk a group, or a blank node's brackets, keeping track of the place in a triple."""
    if outline.words[opener + 1] == "SELECT":
        yield from _in_select(outline, opener + 1, graph)
        return
    clause, is_type, at = "", False, opener + 1
    while at < outline.closers[opener]:
        token, word, step_over = outline.tokens[at], outline.words[at], True
        if word == "{":
            yield from _in_braces(outline, at, graph, clause)
            clause, place = "", "subject"
        elif word in ("FILTER", "BIND", "VALUES", "GRAPH", "SERVICE"):
            clause = word
        elif clause:
            if word == "(" and clause != "VALUES":
                yield from _in_expression(outline, at, graph)
                clause, place = "", "subject"
        elif word == "[":
            yield from _in_group(outline, at, graph, "predicate")
            place = _NEXT.get(place, place)
        elif word in _PLACE_AFTER:
            place = _PLACE_AFTER[word]
        elif word == "(":
            step_over = False  # a path's brackets
        elif token.kind in _TERMS or word in ("A", "TRUE", "FALSE"):
            if place == "predicate":
                is_path = outline.words[at - 1] in ("/", "|", "^", "!")
                is_type = not is_path and (word == "A" or outline.iri(token.text) == _RDF_TYPE)
            is_other_verb = place == "predicate" and (word == "A" or token.kind == "variable")
            if _is_iri(outline, at) or is_other_verb:
                yield Mention(_role(place, is_type), token.text, graph)
            place = _NEXT.get(place, place)
        at = (outline.closers.get(at, at) if step_over else at) + 1


def _in_braces(outline: Outline, at: int, graph: str | None, clause: str) -> Iterator[Mention]:
    scope = outline.scope_of(at) or Scope("")
    if clause == "VALUES":
        yield from _in_values(outline, at, graph)
    elif scope.keyword == "GRAPH":
        if _is_iri(outline, at - 1):
            yield Mention("graph", scope.name)
        yield from _in_group(outline, at, scope.name)
    elif scope.keyword != "SERVICE":
        yield from _in_group(outline, at, graph)


def _role(place: _Place, is_type: bool) -> Role:
    if place == "predicate":
        return "predicate"
    return "class" if place == "object" and is_type else "term"


def _is_iri(outline: Outline, at: int) -> bool:
    token = outline.tokens[at]
    is_datatype = outline.words[max(at - 2, 0) : at] == ["^", "^"]
    return token.kind in ("iri", "prefixed") and not token.text.startswith("_:") and not is_datatype
