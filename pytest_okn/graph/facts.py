"""Facts about a graph: what a label is, whether a term is in it, and how to ask in any of it.

A label is the value of a predicate called ``label``, ``name`` or ``title``. In front of that may
stand ``pref``, ``full``, ``display``, the thing's own kind or a UML class: ``productName`` on a
product and ``IdentifiedObject.name`` are labels, and ``firstName`` is not.

Grading, diagnosis, the checks and the built-in tools all ask here, so that they cannot disagree.
No query here reads a whole graph, which could time out on a large endpoint.
"""

import functools
import re
from collections import Counter
from collections import defaultdict
from collections.abc import Collection
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Row
from pytest_okn.core.table import Term
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import RunQuery
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.nodes import RDFS
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import constant
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import TermRole
from pytest_okn.util.text import digest

EVERY_GRAPH = (None, Var("graph"))  # the default graph, and any named one

# A predicate may name its subject if it ends in one of these words, as ex:productName does. It is
# a label outright if nothing but one of these qualifiers comes before, as in skos:prefLabel.
# A vocabulary made from UML puts the class that declares an attribute in front: Vessel.name.
_NAME_WORDS = "label|name|title"
_QUALIFIERS = ("", "pref", "preferred", "full", "display")
_NAME = re.compile(rf"(?:has_?)?(?P<of>[^/#:]*?)[_-]?(?:{_NAME_WORDS})$", re.IGNORECASE)
_DECLARING_CLASS = re.compile(r"^[A-Z][\w-]*\.")
_PART_OF_A_NAME = re.compile("first|last|given|family|middle|nick|sur|hidden|alt|file|user|short")
_DUBLIN_CORE = "http://purl.org/dc/"
_SYNONYMS = "altLabel|hasExactSynonym"
# Asked for even if a sample of the graph does not show them.
_USUAL_NAMINGS = (
    f"{RDFS}label",
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    "http://www.w3.org/2004/02/skos/core#altLabel",
    "http://www.geneontology.org/formats/oboInOwl#hasExactSynonym",
    "http://xmlns.com/foaf/0.1/name",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://purl.org/dc/terms/title",
)
_SAMPLED_TRIPLES = 200_000
_SAMPLED_INSTANCES = 2000
_BATCH = 500  # values in one query
_MOST_ROWS = 9999  # in a reply; many endpoints stop silently at 10,000
_PLACES = {
    "predicate": ["?s {} ?o"],
    "class": ["?s a {}"],
    "literal": ["?s ?p {}"],
    "entity": ["{} ?p ?o", "?s ?p {}", "?s {} ?o"],
}


@functools.lru_cache(maxsize=1024)
def what_it_names(predicate: Iri) -> str | None:
    """Return the sort of thing that a predicate gives the name of: "product" for ex:productName.

    That is empty for a label, which names whatever has it, and None if the predicate is no name.
    """
    if not (found := _NAME.search(predicate.value)):
        return None
    sort = re.sub("[._-]", "", _DECLARING_CLASS.sub("", found["of"]).lower())
    return "" if sort in _QUALIFIERS else sort


def is_label(predicate: Iri) -> bool:
    """Return whether a predicate names its subject, as rdfs:label and ex:fullName do."""
    return what_it_names(predicate) == ""


def is_whole_name(predicate: Iri) -> bool:
    """Return whether a predicate's value is a complete name, unlike that of ex:firstName."""
    named = what_it_names(predicate)
    return named is not None and not _PART_OF_A_NAME.match(named)


def is_synonym(predicate: Iri) -> bool:
    """Return whether a predicate gives another name for its subject, as skos:altLabel does."""
    return bool(re.fullmatch(_SYNONYMS, predicate.local_name))


def may_name(variable: str) -> str:
    """Return a SPARQL expression that tests whether ``variable`` is a name or synonym predicate."""
    return f'REGEX(STR({variable}), "({_NAME_WORDS}|{_SYNONYMS})$", "i")'


def usual_spellings(name: str, language: str | None = None) -> list[Literal]:
    """Return the literals that may hold a name, in any usual letter case. A scan costs too much."""
    first, rest = name[:1], name[1:]
    texts = {name, name.lower(), name.upper(), name.title(), name.capitalize()}
    texts |= {first.lower() + rest, first.upper() + rest}
    tags = dict.fromkeys((None, "en", language))
    return [Literal(text, language=tag) for text in sorted(texts) for tag in tags]


def is_english(text: Term) -> bool:
    """Return whether a string is in English, or has no language."""
    return (text.language or "en").startswith("en")


def is_text(term: Term) -> bool:
    """Return whether a term is a string, with or without a language."""
    return term.kind == "literal" and term.datatype in (None, XSD + "string")


def can_be_asked_for(term: Term) -> bool:
    """Return whether a term from a result finds itself again when it is put into a query."""
    return is_iri(term.value) if term.kind == "iri" else is_text(term)


def in_graphs(pattern: str, graphs: Iterable[Node | None]) -> str:
    """Return a pattern that matches ``pattern`` in any of ``graphs``. None is the default graph."""
    # Each pattern has a variable of its own, or two patterns would have to match in one graph.
    names = (Var(f"g{digest(pattern)[:4]}") if isinstance(g, Var) else g for g in graphs)
    branches = [f"GRAPH {g} {{ {pattern} }}" if g else pattern for g in dict.fromkeys(names)]
    return f"{{ {' UNION '.join(f'{{ {each} }}' for each in branches)} }}"


def sampled(pattern: str) -> str:
    """Wrap ``pattern`` in a sub-select with a LIMIT, so that it reads only a sample.

    Without the LIMIT, it could match a whole graph.
    """
    return f"{{ SELECT * {{ {pattern} }} LIMIT {_SAMPLED_TRIPLES} }}"


def reads_named_graphs(query: Node) -> bool:
    """Return whether a query has a GRAPH, and so may find what the default graph lacks."""
    return any(group.keyword == "GRAPH" for group in query.find_all(Group))


class GraphFacts:
    """Asks about the graphs that one query reads, or with no query, about the default graph."""

    def __init__(
        self, select: RunQuery, tree: Tree | None = None, *, in_every_graph: bool = False
    ) -> None:
        """Look in the default graph, and also in named ones if the query ``tree`` has GRAPH.

        ``in_every_graph`` adds the named graphs in any case.
        """
        self.select = select
        self._tree = tree = tree or parse("SELECT * {}")
        self._graphs = EVERY_GRAPH if in_every_graph or reads_named_graphs(tree.root) else [None]
        self._samples: dict[Term, Counter[Term | None]] = {}

    def anywhere(self, pattern: str) -> str:
        """Return ``pattern`` rewritten to match in any graph that this object looks in.

        Not every endpoint's default graph is the union of its named ones.
        """
        return in_graphs(pattern, self._graphs)

    def has(self, term: Node, role: TermRole, graphs: Iterable[Node | None] | None = None) -> bool:
        """Return whether the data uses ``term`` as ``role``, such as "predicate" or "class".

        An "entity" may be in any position of a triple. ``graphs`` overrides where to look.
        """
        if role == "graph":  # not among the query's own FROM clauses, which hide named graphs
            return bool(self.select(f"SELECT ?s {{ GRAPH {term} {{ ?s ?p ?o }} }} LIMIT 1").rows)
        pattern = " UNION ".join(f"{{ {each.format(term)} }}" for each in _PLACES[role])
        query = self._tree.asking("*", in_graphs(pattern, graphs or self._graphs))
        return bool(self.select(f"{query} LIMIT 1").rows)

    def distinct(self, variable: str, pattern: str, most: int) -> list[Term]:
        """Return up to ``most`` of the values that a pattern gives a variable, sorted."""
        table = self.select(f"{self._tree.asking(f'DISTINCT {variable}', pattern)} LIMIT {most}")
        return sorted((term for row in table.rows for term in row[:1] if term), key=str)

    def for_each(
        self, variable: str, terms: Sequence[Term], columns: str, pattern: str
    ) -> Iterator[Row]:
        """Yield the distinct rows of a pattern with each of ``terms`` as the variable's value."""
        for start in range(0, len(terms), _BATCH):
            values = Values.of(Var(variable[1:]), map(constant, terms[start : start + _BATCH]))
            query = self._tree.asking(f"DISTINCT {columns}", values, pattern)
            table = self.select(f"{query} LIMIT {_MOST_ROWS}")
            if " ".join(f"?{column}" for column in table.columns) != columns:
                raise QueryError("bad-reply", "the reply has other columns than were asked for")
            if len(table.rows) == _MOST_ROWS:
                raise Unreadable("its values have too many labels")
            yield from table.rows

    def names_of(self, things: Sequence[Term], *, with_synonyms: bool = False) -> list["Named"]:
        """Return every literal that may be a name of one of ``things``, or a part of one."""
        pattern = f"{self.anywhere('?thing ?naming ?label')} {ONLY_NAMES}"
        rows = self.for_each("?thing", things, "?thing ?naming ?label", pattern)
        found = (Named(a, Iri(b.value), c) for a, b, c in rows if a and b and c)
        return [each for each in found if with_synonyms or not is_synonym(each.naming)]

    def labels_of(self, things: Sequence[Term]) -> list["Named"]:
        """Return the labels of ``things``: the names that grading takes in place of their IRIs."""
        return self.labels_among(self.names_of(things))

    def labels_among(self, names: Sequence["Named"]) -> list["Named"]:
        """Return those of ``names`` that are true labels, querying for types where needed.

        For example, ``productName`` is a label only on a product.
        """
        qualified = {each.thing for each in names if each.is_qualified}
        return true_labels(names, self.types_of(sorted(qualified, key=str)))

    def types_of(self, things: Sequence[Term]) -> dict[Term, set[Term]]:
        """Return the types of each of ``things`` that has any."""
        pattern, types = self.anywhere("?thing a ?type"), defaultdict(set)
        for thing, its_type in self.for_each("?thing", things, "?thing ?type", pattern):
            if thing and its_type:
                types[thing].add(its_type)
        return dict(types)

    def narrowest(self, types: Collection[Term]) -> set[Term]:
        """Return one thing's types without those that are superclasses of the others.

        Many graphs give everything a root class, which says nothing of what a thing is like. The
        instances decide, since such a graph need not have any ``rdfs:subClassOf``.
        """
        return {
            broad
            for broad in types
            if not any(self._is_below(each, broad) for each in types if each != broad)
        }

    def _is_below(self, narrow: Term, broad: Term) -> bool:
        """Return whether every sampled instance of one class is of another, which has more."""
        own, other = self._types_among(narrow), self._types_among(broad)
        is_larger = other[broad] > min(own[narrow], other[narrow])
        return 0 < own[narrow] == own[broad] and is_larger

    def _types_among(self, kind: Term) -> Counter[Term | None]:
        """Count the types that a sample of a class's instances have."""
        if kind not in self._samples:
            pattern = f"{self.some_instances('?thing', kind)} {self.anywhere('?thing a ?type')}"
            query = self._tree.asking("?type (COUNT(DISTINCT ?thing) AS ?n)", pattern)
            table = self.select(f"{query} GROUP BY ?type")
            if table.columns != ("type", "n"):
                raise QueryError("bad-reply", "the reply has other columns than were asked for")
            self._samples[kind] = Counter({each: int(n.value) for each, n in table.rows if n})
        return self._samples[kind]

    def some_instances(self, variable: str, kind: Term) -> str:
        """Return a pattern for a sample of a class's instances."""
        instances = self.anywhere(f"{variable} a {constant(kind)}")
        return f"{{ SELECT DISTINCT {variable} {{ {instances} }} LIMIT {_SAMPLED_INSTANCES} }}"

    def namings(self) -> list[Iri]:
        """Return the predicates that may name a thing or give its synonyms.

        They are the standard ones, such as rdfs:label, and any found in a sample of the graph.
        """
        used = (Iri(term.value) for term in self.distinct("?p", sampled("?s ?p ?o"), _MOST_ROWS))
        own = (each for each in used if is_synonym(each) or what_it_names(each) is not None)
        return list(dict.fromkeys([*map(Iri, _USUAL_NAMINGS), *own]))


class Named(NamedTuple):
    """A thing, a predicate that may name it, and that name."""

    thing: Term
    naming: Iri
    label: Term

    @property
    def is_qualified(self) -> bool:
        """Whether the predicate says what class of thing it names, as ``productName`` does."""
        return bool(what_it_names(self.naming)) and not is_synonym(self.naming)

    @property
    def is_title(self) -> bool:
        """Whether the predicate ends in "title", so its value may be "Dr" and not a name.

        Dublin Core's title does not count, since it is always a name.
        """
        naming = self.naming.value
        return naming.lower().endswith("title") and not naming.startswith(_DUBLIN_CORE)

    def is_its_own(self, types: Iterable[Term]) -> bool:
        """Return whether the label is the name of the thing itself, given its ``types``.

        An order's ``productName`` is not: it names the product.
        """
        if not self.is_qualified:
            return is_label(self.naming)
        folder = self.thing.value.rpartition("/")[0].removesuffix("s")
        kinds = (re.sub("[_-]", "", each).lower() for each in (folder, *(t.value for t in types)))
        return any(kind.endswith(what_it_names(self.naming) or "") for kind in kinds)


def true_labels(names: Iterable[Named], types: Mapping[Term, Iterable[Term]]) -> list[Named]:
    """Return those of ``names`` that name the thing itself, given each thing's ``types``.

    A title, which may be just "Dr", counts only for a thing with no other label.
    """
    own = [each for each in names if each.is_its_own(types.get(each.thing, ()))]
    named = {each.thing for each in own if not each.is_title}
    return [each for each in own if not (each.is_title and each.thing in named)]


ONLY_NAMES = f"FILTER(isLiteral(?label) && {may_name('?naming')})"
