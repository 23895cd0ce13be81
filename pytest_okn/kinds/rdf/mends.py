"""Which node is at fault when a reply lacks the structure asked for, and which term it needs.

A record's query can say only that something is missing. So the reply is edited towards the record's
reference answer and checked again, and only the edits that the query turns out to need are told.
"""

from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Any
from typing import NamedTuple

from pyoxigraph import Literal
from pyoxigraph import NamedNode
from pyoxigraph import Triple

from pytest_okn.core.grade import Violation
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rdf.authorities.library import Library
from pytest_okn.kinds.rdf.denotation import Denotation
from pytest_okn.kinds.rdf.graph import TYPE
from pytest_okn.kinds.rdf.graph import Node
from pytest_okn.kinds.rdf.graph import ReplyGraph
from pytest_okn.kinds.rdf.roles import Role
from pytest_okn.kinds.rdf.structure import structure_faults
from pytest_okn.kinds.rdf.turtle import Document

# Each edit costs one more run of the record's query.
_MOST_EDITS = 20
_MOST_TRIPLES = 500


class Mend(NamedTuple):
    """One edit of a reply: a triple to add, or a node to replace with its identifier."""

    told: Violation
    added: Triple | None = None
    renamed: tuple[Node, NamedNode] | None = None


class Mender:
    """Finds the edits of one reply that its record's query needs.

    ``wanted`` has the CURIE of each placeholder that its authority has a term for.
    """

    def __init__(
        self, graph: ReplyGraph, roles: Sequence[Role], wanted: Mapping[str, str], library: Library
    ) -> None:
        self._graph, self._roles, self._wanted, self._library = graph, roles, wanted, library
        denotation = Denotation(graph, roles, library)
        self._nodes, self._given = denotation.nodes(), denotation.identifiers()

    def needed(self, query: str, faults: int, reference: Document) -> list[Violation]:
        """Return, as violations, the edits towards ``reference`` that the reply needs.

        ``query`` gives a row for each fault, and gave ``faults`` rows before any edit. Edits that
        do not lower that count are left out. The list is empty if the edits do not help, the query
        fails, or there are too many edits or triples to try.
        """
        mends = [*self._identifiers(), *self._statements(reference)]
        if len(mends) > _MOST_EDITS or len(self._graph.triples) > _MOST_TRIPLES:
            return []
        try:
            if (fewest := self._faults_after(mends, query)) >= faults:
                return []
            for mend in list(mends):
                others = [each for each in mends if each is not mend]
                if others and self._faults_after(others, query) <= fewest:
                    mends = others
        except SparqlError:  # the grade stands without its explanation
            return []
        return [mend.told for mend in mends]

    def _faults_after(self, mends: Sequence[Mend], query: str) -> int:
        names = dict(mend.renamed for mend in mends if mend.renamed)
        triples = [*self._graph.triples, *(mend.added for mend in mends if mend.added)]
        mended = ReplyGraph(Document([_renamed(each, names) for each in triples]), self._library)
        return len(structure_faults(query, mended, self._library))

    def _identifiers(self) -> Iterator[Mend]:
        for role in self._roles:
            term, nodes = self._wanted.get(role.name), self._nodes[role.name]
            if term and nodes and self._given[role.name] != "right":
                fault = "no" if self._given[role.name] == "none" else "the wrong"
                message = f'has {fault} identifier: {term} "{role.value}" is wanted'
                identifier = NamedNode(self._library.spelling.iri(term))
                yield Mend(self._told(nodes[0], message), renamed=(nodes[0], identifier))

    def _statements(self, reference: Document) -> Iterator[Mend]:
        """Yield an edit that adds each triple of the reference answer that the reply lacks.

        Where both have a node for the same placeholder, the added triple uses the reply's node.
        """
        model = ReplyGraph(reference, self._library)
        theirs = Denotation(model, self._roles, self._library).nodes()
        names = {node: own[0] for name, own in self._nodes.items() if own for node in theirs[name]}
        for triple in dict.fromkeys(_renamed(each, names) for each in model.triples):
            if triple not in self._graph.triples:
                yield Mend(self._told(triple.subject, self._lack(triple, model), model), triple)

    def _lack(self, triple: Triple, model: ReplyGraph) -> str:
        """Say what the reply has in place of ``triple``, from the reference answer ``model``."""
        subject, value = triple.subject, triple.object
        predicate, target = model.show(triple.predicate), self._show(value, model)
        if subject not in self._graph.nodes():
            return f"is not in the reply: {predicate} {target} is wanted of it"
        if triple.predicate == TYPE:
            types = ", ".join(map(self._graph.show, self._graph.values(subject, TYPE)))
            return f"has {f'the type {types}' if types else 'no type'}: {target} is wanted"
        for each in self._graph.triples:
            link = self._graph.show(each.predicate)
            if (each.subject, each.object) == (subject, value):
                return f"is linked to {target} by {link}: {predicate} would do"
            if (each.object, each.subject) == (subject, value):
                return f"is linked from {target} by {link}: {predicate} to it would do"
        return f"has no link to {target}: {predicate} would do"

    def _told(self, node: Node, message: str, model: ReplyGraph | None = None) -> Violation:
        roles = (name for name, nodes in self._nodes.items() if node in nodes)
        name = self._show(node, model or self._graph)
        return Violation(check=next(roles, "node"), object=name, message=message)

    def _show(self, node: Node, model: ReplyGraph) -> str:
        if isinstance(node, Literal):
            return f'"{node.value}"'
        return (model if node in model.claims else self._graph).show(node)


def _renamed(triple: Triple, names: Mapping[Any, Any]) -> Triple:
    subject, value = (names.get(end, end) for end in (triple.subject, triple.object))
    return Triple(subject, triple.predicate, value)
