"""The IRIs and literals in a query, the part that each plays, and how a reader would spell them."""

import difflib
import functools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal
from typing import NamedTuple
from urllib.parse import unquote

from pytest_okn.core.table import XSD
from pytest_okn.sparql.labels import NAMING
from pytest_okn.sparql.lexer import tokens
from pytest_okn.sparql.patterns import BLANK
from pytest_okn.sparql.patterns import RDF_TYPE
from pytest_okn.sparql.patterns import Clause
from pytest_okn.sparql.patterns import Group
from pytest_okn.sparql.patterns import Line
from pytest_okn.sparql.patterns import Placed
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import Triple
from pytest_okn.sparql.patterns import prefixes_of
from pytest_okn.sparql.patterns import renamed
from pytest_okn.util.text import one_line

Role = Literal["predicate", "class", "entity", "literal", "graph"]

SUBCLASS_OF = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>"
TEXT_SEARCHES = frozenset({"CONTAINS", "REGEX", "STRSTARTS", "STRENDS"})

_STANDARD_PREFIXES = {
    "rdf:": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs:": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd:": XSD,
}
_FILLERS = frozenset({*"{}().,;/", "SELECT", "WHERE", "AS", "GRAPH", "ASC", "BY", "STR", "LCASE"})
_LONGEST_CLAUSE = 160


class Use(NamedTuple):
    role: Role
    term: str
    place: Placed


def uses(query: Query) -> Iterator[Use]:
    for place in query.placed:
        clause = place.clause
        if isinstance(clause, Triple):
            for name in predicates(clause):
                yield Use("predicate", name, place)
            is_typed = clause.path[0].name == RDF_TYPE and not clause.path[0].is_inverse
            for term in (clause.subject, clause.object):
                if not term.startswith("?"):
                    role: Role = "class" if is_typed and term == clause.object else "entity"
                    yield Use(role if is_name(term) else "literal", term, place)
        elif isinstance(clause, Line) and clause.keyword != "SERVICE":
            for term in constants(clause.text):
                yield Use("entity" if is_name(term) else "literal", term, place)
        elif isinstance(clause, Group) and clause.opening.startswith("GRAPH <"):
            yield Use("graph", clause.opening.removeprefix("GRAPH "), place)


def constants(text: str) -> list[str]:
    """The IRIs and strings in an expression or a list, but no function or datatype."""
    found: list[str] = []
    stream = list(tokens(text))
    for at, token in enumerate(stream):
        after = [each.text for each in stream[at + 1 : at + 4]]
        if token.kind == "string":
            suffix = after if after[:2] == ["^", "^"] else [e for e in after[:1] if e[0] == "@"]
            found.append(token.text + "".join(suffix))
        elif token.kind == "iri" and after[:1] != ["("] and stream[at - 1].text != "^":
            found.append(token.text)
    return found


def predicates(clause: Clause) -> list[str]:
    """At any depth, and as often as each is used."""
    if isinstance(clause, Triple):
        return [each.text for each in tokens(clause.predicate) if is_name(each.text)]
    if isinstance(clause, Line):
        return []
    return [name for each in clause.clauses for name in predicates(each)]


def is_name(term: str) -> bool:
    """An IRI, in full or with a prefix that only the engine knows."""
    return term.startswith("<") or (":" in term and term[0] not in "\"'")


def is_label(predicate: str) -> bool:
    return bool(re.search(NAMING, predicate.rstrip(">"), re.IGNORECASE))


def local_name(term: str) -> str:
    if not is_name(term):
        return term[1 : term.rfind(term[0])] if term[0] in "\"'" else term
    return unquote(re.split("[/#:]", term.strip("<>").rstrip("/#"))[-1])


def likeness(term: str, other: str) -> float:
    """How alike two terms' own names are, from 0 to 1; and more if one holds the other."""
    short, long = sorted((local_name(each).lower()[:200] for each in (term, other)), key=len)
    is_part = short in (long if len(short) > 3 else long.split())
    return difflib.SequenceMatcher(None, short, long).ratio() + 0.6 * is_part


@functools.lru_cache(maxsize=512)
def features(query: Query) -> Counter[str]:
    """What a query is made of, whatever its variables are called and its clauses' order."""
    words = (t.text.upper() if t.kind == "word" else t.text for t in tokens(str(query)))
    found = Counter(
        "text search" if word in TEXT_SEARCHES else word.replace("'", '"')
        for word in words
        if word not in _FILLERS and not word.startswith("?")
    )
    for place in query.placed:
        if isinstance(place.clause, Triple):
            found.update(
                f"{step.name}{step.modifier}" for step in place.clause.path if step.modifier
            )
            if "OPTIONAL" in place.openings:
                found.update(f"optional {name}" for name in predicates(place.clause))
    return found


class Spelling:
    """Shortens IRIs with the prefixes of some queries. The first to declare a prefix keeps it."""

    def __init__(self, *queries: str) -> None:
        prefixes = dict(_STANDARD_PREFIXES)
        for query in reversed(queries):
            own = prefixes_of(query)
            prefixes = own | {name: iri for name, iri in prefixes.items() if name not in own}
        self._prefixes = sorted(prefixes.items(), key=lambda each: -len(each[1]))

    def __call__(self, part: object) -> str:
        """A term, a path or a clause, as it would be typed."""
        text = str(part).replace(" . }", " }").removesuffix(" .")
        names = {
            token.text: "[]" if token.text.startswith(BLANK) else self._short(token.text)
            for token in tokens(text)
            if token.kind == "iri" or token.text.startswith(BLANK)
        }
        return one_line(renamed(text, names), _LONGEST_CLAUSE)

    def _short(self, iri: str) -> str:
        for prefix, namespace in self._prefixes:
            local = iri[1:-1].removeprefix(namespace)
            if iri.startswith(namespace, 1) and re.fullmatch(r"[\w.%-]+", local):
                return prefix + local
        return iri
