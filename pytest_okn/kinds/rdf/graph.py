"""A reply's statements, with one spelling for each term and one form for each association."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from pyoxigraph import BlankNode
from pyoxigraph import Literal
from pyoxigraph import NamedNode
from pyoxigraph import Triple

from pytest_okn.graph.facts import is_label
from pytest_okn.kinds.rdf.authorities.formats import local_name
from pytest_okn.kinds.rdf.authorities.library import Library
from pytest_okn.kinds.rdf.authorities.spelling import ClaimedTerm
from pytest_okn.kinds.rdf.turtle import BASE
from pytest_okn.kinds.rdf.turtle import WELL_KNOWN
from pytest_okn.kinds.rdf.turtle import Document
from pytest_okn.query.nodes import Iri

Node: TypeAlias = NamedNode | BlankNode | Literal | Triple

RDF = WELL_KNOWN["rdf"]
TYPE = NamedNode(f"{RDF}type")
SAME_AS = NamedNode(f"{WELL_KNOWN['owl']}sameAs")

# Predicates, by local name.
_EQUIVALENCES = {"sameAs", "same_as", "exactMatch", "exact_match", "equivalentClass"}
_IDENTIFIERS = {"id", "iri", "identifier", "notation", "xref", "hasDbXref", *_EQUIVALENCES}
_TYPES = {"type", "category"}
_PARTS = {"subject", "predicate", "object"}


class ReplyGraph:
    """A reply's triples, normalised for grading.

    Each authority's term gets its official IRI. The triples that reified statements, categories and
    identifier properties imply are added, and negated ones are removed.
    """

    def __init__(self, document: Document, library: Library) -> None:
        self._library = library
        self.triples: list[Triple] = []
        self.claims: dict[Node, ClaimedTerm] = {}  # in the order of their first use
        self._borrowed = [  # an authority's prefix, bound to some other namespace
            (prefix, iri)
            for prefix, iri in document.bindings
            if library.spelling.namespace_of(prefix)
        ]
        self._about: dict[Node, list[tuple[NamedNode, Node]]] = defaultdict(list)
        if document.error:
            for iri in dict.fromkeys(document.mentions):
                if claim := self._claim(iri):
                    self.claims[Literal(iri)] = claim
        for triple in document.triples:
            self._add(self._respelt(triple))
        denied = set(self._denied())
        for triple in list(self._implied()):
            self._add(triple)
        self.triples = [triple for triple in self.triples if triple not in denied]

    def nodes(self) -> list[Node]:
        """Return each IRI and blank node that is a subject or an object, once."""
        ends = (end for triple in self.triples for end in (triple.subject, triple.object))
        return [end for end in dict.fromkeys(ends) if isinstance(end, NamedNode | BlankNode)]

    def values(self, node: Node, predicate: NamedNode) -> list[Node]:
        """Return the objects of the triples with this subject and predicate."""
        return [value for each, value in self._about.get(node, ()) if each == predicate]

    def labels(self, node: Node) -> list[str]:
        """Return a node's labels, among which a gene's symbol counts."""
        return [
            value.value
            for predicate, value in self._about.get(node, ())
            if isinstance(value, Literal)
            and (is_label(Iri(predicate.value)) or local_name(predicate.value) == "symbol")
        ]

    def show(self, node: Node) -> str:
        """Return a node's name for a message: its CURIE, its IRI, or "a blank node"."""
        if (claim := self.claims.get(node)) and claim.official:
            return claim.curie
        return node.value.removeprefix(BASE) if isinstance(node, NamedNode) else "a blank node"

    def _add(self, triple: Triple) -> None:
        self.triples.append(triple)
        self._about[triple.subject].append((triple.predicate, triple.object))

    def _respelt(self, triple: Triple) -> Triple:
        subject, value = triple.subject, triple.object
        if isinstance(subject, NamedNode):
            subject = self._named(subject)
        predicate = self._named(triple.predicate)
        if isinstance(value, NamedNode):
            value = self._named(value)
        elif isinstance(value, Triple):
            value = self._respelt(value)
        elif isinstance(value, Literal):
            self._named(value.datatype)
            if predicate != TYPE and local_name(predicate.value) in _IDENTIFIERS | _TYPES | _PARTS:
                value = self._in_string(value)
        return Triple(subject, predicate, value)

    def _named(self, node: NamedNode) -> NamedNode:
        if claim := self._claim(node.value):
            if claim.official:
                node = NamedNode(self._library.spelling.iri(claim.curie))
            self.claims[node] = claim
        return node

    def _in_string(self, text: Literal) -> NamedNode | Literal:
        """Return the IRI for a literal that is just an identifier, as in ``biolink:id "HGNC:5"``.

        Any other literal, even one that mentions an identifier, is returned unchanged.
        """
        claim = self._library.spelling.claim(text.value) if len(text.value.split()) == 1 else None
        if claim and claim.official:
            return self._named(NamedNode(self._library.spelling.iri(claim.curie)))
        return text

    def _claim(self, iri: str) -> ClaimedTerm | None:
        if claim := self._library.spelling.claim(iri):
            return claim
        for prefix, namespace in self._borrowed:
            if iri.startswith(namespace):
                claim = self._library.spelling.under(prefix, iri[len(namespace) :])
                if claim and self._looks_like_a_term(claim):
                    return claim._replace(official=False)
        return None

    def _looks_like_a_term(self, claim: ClaimedTerm) -> bool:
        """Return False for a local id that is a word, where the authority's ids are numbers.

        ``hgnc:TP53`` may be a gene's symbol, and not an attempt at an identifier.
        """
        sample = next(iter(self._library[claim.authority].terms)).partition(":")[2]
        return claim.local.isdecimal() or not sample.isdecimal()

    def _implied(self) -> Iterator[Triple]:
        for subject, pairs in self._about.items():
            assert isinstance(subject, NamedNode | BlankNode)
            for predicate, value in pairs:
                name = local_name(predicate.value)
                if name in _IDENTIFIERS and value in self.claims:
                    yield Triple(subject, SAME_AS, value)
                is_mutual = name in _EQUIVALENCES and subject in self.claims
                if is_mutual and isinstance(value, NamedNode | BlankNode):
                    yield Triple(value, SAME_AS, subject)
            said = self._said(subject)
            yield from (Triple(subject, TYPE, value) for value in said["category"] + said["type"])
            yield from _reified(said)

    def _denied(self) -> Iterator[Triple]:
        """Yield the triples that the reply negates, which do not hold even if also stated."""
        for subject, pairs in self._about.items():
            if any(local_name(key.value) == "negated" and _is_true(value) for key, value in pairs):
                yield from _reified(self._said(subject))

    def _said(self, subject: Node) -> dict[str, list[Node]]:
        """Return a subject's objects, grouped by the local name of their predicate.

        Only RDF's own predicates and the real terms of known vocabularies are included.
        """
        said = defaultdict(list)
        for predicate, value in self._about[subject]:
            if self._is_real(predicate):
                said[local_name(predicate.value)].append(value)
        return said

    def _is_real(self, predicate: NamedNode) -> bool:
        claim = self.claims.get(predicate)
        is_term = claim and claim.official and self._library.term(claim)
        return bool(is_term) or predicate.value.startswith(RDF)


def _is_true(value: Node) -> bool:
    return isinstance(value, Literal) and value.value.lower() in ("true", "1")


def _reified(said: dict[str, list[Node]]) -> Iterator[Triple]:
    yield from (value for value in said["reifies"] if isinstance(value, Triple))
    subjects, objects = set(said["subject"]), set(said["object"])
    if len(subjects) == len(objects) == 1:
        (subject,), (value,) = subjects, objects
        for predicate in said["predicate"]:
            if isinstance(subject, NamedNode | BlankNode) and isinstance(predicate, NamedNode):
                yield Triple(subject, predicate, value)
