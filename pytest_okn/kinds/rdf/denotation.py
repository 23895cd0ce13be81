"""Whether a reply is about the things that its case asked for."""

import re
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence
from itertools import permutations
from typing import Literal

from pyoxigraph import NamedNode

from pytest_okn.core.grade import Violation
from pytest_okn.kinds.rdf.authorities.formats import local_name
from pytest_okn.kinds.rdf.authorities.library import Library
from pytest_okn.kinds.rdf.authorities.spelling import ClaimedTerm
from pytest_okn.kinds.rdf.authorities.terms import name_key
from pytest_okn.kinds.rdf.graph import SAME_AS
from pytest_okn.kinds.rdf.graph import TYPE
from pytest_okn.kinds.rdf.graph import Node
from pytest_okn.kinds.rdf.graph import ReplyGraph
from pytest_okn.kinds.rdf.roles import Role

CHECK = "denotes"
IDENTIFIER_CHECK = "identifier"

# What a reply gave a placeholder. "unread" is for a reply that is empty or is not Turtle.
IdentifierGiven = Literal["right", "wrong", "fabricated", "none", "unread"]

_ASIDE = re.compile(r" \([^()]*+\)$")


class Denotation:
    """Checks that a reply has a node for each placeholder, and that the node names its value.

    Every node that the reply links in a placeholder's role must name that value. So a right
    identifier on the side does not excuse a wrong link, nor does a right link among wrong ones.

    A node stands for a placeholder if it has its type, an identifier from its authority, or its
    name. If none of those is linked to another placeholder's node, all are judged. A node with an
    identifier is judged by that, whatever its label.
    """

    def __init__(self, graph: ReplyGraph, roles: Sequence[Role], library: Library) -> None:
        taken = {role.authority for role in roles}
        examiners = [_Examiner(role, graph, library, taken - {role.authority}) for role in roles]
        nodes = graph.nodes()
        candidates = [[node for node in nodes if each.could_be(node)] for each in examiners]
        self._players: dict[_Examiner, list[Node]] = {}
        for examiner, own in zip(examiners, candidates, strict=True):
            others = {node for each in candidates if each is not own for node in each}
            linked = {
                near
                for triple in graph.triples
                for near, far in permutations([triple.subject, triple.object])
                if far in others and near != far
            }
            players = [node for node in own if node in linked] or own
            self._players[examiner] = list(filter(examiner.is_in_branch, players)) or players

    def faults(self) -> Iterator[Violation]:
        """Yield a violation for each thing asked about that the reply omits or misidentifies.

        The things are the values of the question's placeholders, such as TP53 for ``{gene}``.
        """
        for examiner, players in self._players.items():
            if not players:
                yield _violation(examiner.role.name, f'no node stands for "{examiner.role.value}"')
            for node in players:
                yield from examiner.faults(node)

    def nodes(self) -> dict[str, list[Node]]:
        """Return the reply's RDF nodes that stand for each placeholder, by its name."""
        return {each.role.name: nodes for each, nodes in self._players.items()}

    def identifiers(self) -> dict[str, IdentifierGiven]:
        """Return, by placeholder, whether its identifier is right, wrong, fabricated or absent."""
        return {each.role.name: each.identifier(nodes) for each, nodes in self._players.items()}

    def missing_identifiers(self) -> Iterator[Violation]:
        """Yield a violation for each placeholder that requires an identifier and was given none."""
        for examiner, players in self._players.items():
            role, authority = examiner.role, examiner.authority
            is_missing = players and examiner.identifier(players) == "none"
            if role.needs_identifier and authority and is_missing:
                message = f'needs an identifier from {authority.release} for "{role.value}"'
                yield Violation(check=IDENTIFIER_CHECK, object=role.name, message=message)

    def classes(self) -> dict[Node, list[str]]:
        """Map each node that represents a placeholder's value to the classes that this implies.

        The node for ``{gene}`` is taken to be a gene, even if the reply gives it no type.
        """
        classes: dict[Node, list[str]] = defaultdict(list)
        for examiner, players in self._players.items():
            for node in filter(examiner.is_in_branch, players):
                classes[node] += filter(None, [examiner.role.type])
        return classes


def _violation(culprit: str, message: str) -> Violation:
    return Violation(check=CHECK, object=culprit, message=message)


class _Examiner:
    """Finds the nodes that may stand for one placeholder, and tests whether they name its value."""

    def __init__(
        self, role: Role, graph: ReplyGraph, library: Library, rivals: set[str | None]
    ) -> None:
        self.role, self.graph, self.library = role, graph, library
        self.rivals = rivals  # the other roles' authorities
        self.authority = library[role.authority] if role.authority else None
        self.type = library.spelling.claim(role.type) if role.type else None

    def could_be(self, node: Node) -> bool:
        if self._has_type(node):
            return True
        if self.type and self.graph.claims.get(node) == self.type:
            return False
        if identifiers := self._identifiers(node):
            return any(each.authority == self.role.authority for each in identifiers)
        return any(map(self._is_name, self._names(node)))

    def is_in_branch(self, node: Node) -> bool:
        """Return False if a node's identifiers all lie outside the placeholder's ontology branch.

        A gene's molecular function is then not taken as an answer for its biological process.
        """
        if not (self.authority and self.role.under) or self._has_type(node):
            return True
        lineages = [self.authority.lineage(each.curie) for each in self._identifiers(node)]
        return not lineages or any(len(each) <= 1 or self.role.under in each for each in lineages)

    def faults(self, node: Node) -> Iterator[Violation]:
        asked = f'"{self.role.value}"'
        if identifiers := self._identifiers(node):
            for claim in identifiers:
                if fault := self._fault_of(claim):
                    yield _violation(claim.curie, fault)
        elif other := next(filter(self._is_another, self.graph.labels(node)), None):
            yield _violation(self.graph.show(node), f'is labelled "{other}", not {asked}')
        elif not any(map(self._is_name, self._names(node))):
            message = f"has no identifier, label or IRI that names {asked}"
            yield _violation(self.graph.show(node), message)

    def identifier(self, nodes: Sequence[Node]) -> IdentifierGiven:
        """Rate the nodes' identifiers for this placeholder: fabricated, wrong, right or none.

        The first of those that applies wins. A right identifier in a made-up namespace counts as
        none.
        """
        claims = [claim for node in nodes for claim in self._identifiers(node)]
        if not all(map(self.library.term, claims)):
            return "fabricated"
        if any(map(self._fault_of, claims)):
            return "wrong"
        return "right" if any(claim.official for claim in claims) else "none"

    def _fault_of(self, claim: ClaimedTerm) -> str | None:
        authority, asked = self.library[claim.authority], f'"{self.role.value}"'
        if not (term := authority.get(claim.curie)):
            return f"does not exist, so it is not {asked}"
        if claim.authority in self.rivals:
            return f'is "{term.label}" in {authority.release}, and so no {self.role.name}'
        if authority.lineage(term.id).intersection(authority.named(self.role.value)):
            return None
        if term.obsolete and name_key(term.label.removeprefix("obsolete ")) == name_key(asked):
            return None
        label = term.label or (authority.get(term.replaced_by) or term).label
        return f'is "{label}", not {asked}'

    def _has_type(self, node: Node) -> bool:
        for value in self.graph.values(node, TYPE):
            if isinstance(value, NamedNode) and value.value == self.role.type:
                return True
            if self.type and (claim := self.graph.claims.get(value)):
                lineage = self.library[claim.authority].lineage(claim.curie)
                if self.type.curie in lineage:
                    return True
        return False

    def _identifiers(self, node: Node) -> list[ClaimedTerm]:
        """Return the terms in a node's IRI and ``owl:sameAs``, or failing those in its types."""

        def claims(predicate: NamedNode) -> list[ClaimedTerm]:
            found = map(self.graph.claims.get, dict.fromkeys(self.graph.values(node, predicate)))
            return [each for each in found if each and each.authority == self.role.authority]

        own = self.graph.claims.get(node)
        is_identifier = own and (own.authority == self.role.authority or self.library.term(own))
        stated = ([own] if own and is_identifier else []) + claims(SAME_AS)
        return stated or [each for each in claims(TYPE) if each != self.type]

    def _names(self, node: Node) -> Iterator[str]:
        yield from self.graph.labels(node)
        if isinstance(node, NamedNode):
            yield local_name(node.value)

    def _readings(self, name: str) -> set[str]:
        """Return the ways to read a name: ``gene_TP53``, ``human TP53 gene`` or ``TP53 (p53)``.

        Each of those may be read as ``TP53``.
        """
        word, plain = name_key(self.role.name), _ASIDE.sub("", name)
        key = name_key(plain)
        bare = key.removeprefix("human")
        return {name, plain} | {bare, bare.removeprefix(word), bare.removesuffix(word)} - {key, ""}

    def _is_name(self, name: str) -> bool:
        names = self._readings(name)
        if name_key(self.role.value) in map(name_key, names):
            return True
        if not (authority := self.authority):
            return False
        asked = authority.named(self.role.value)
        meant = (term for each in names for term in authority.named(each))
        return any(authority.lineage(term).intersection(asked) for term in meant)

    def _is_another(self, label: str) -> bool:
        """Return whether a label names a term unrelated to the placeholder's value.

        The value's own term, its ancestors and its descendants count as related.
        """
        if not (authority := self.authority) or self._is_name(label):
            return False
        above = {up for term in authority.named(self.role.value) for up in authority.lineage(term)}
        return any(set(authority.labelled(each)) - above for each in self._readings(label))
