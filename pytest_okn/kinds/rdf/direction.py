"""Statements that are the wrong way round for their predicate's domain and range."""

from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Literal

from pytest_okn.core.grade import Violation
from pytest_okn.kinds.rdf.authorities.library import Library
from pytest_okn.kinds.rdf.authorities.spelling import ClaimedTerm
from pytest_okn.kinds.rdf.authorities.terms import unpack
from pytest_okn.kinds.rdf.graph import SAME_AS
from pytest_okn.kinds.rdf.graph import TYPE
from pytest_okn.kinds.rdf.graph import Node
from pytest_okn.kinds.rdf.graph import ReplyGraph

CHECK = "direction"

Classes = tuple[ClaimedTerm, ...]  # a domain or a range: any one of them will do


def direction_faults(
    graph: ReplyGraph, implied: Mapping[Node, Sequence[str]], library: Library
) -> Iterator[Violation]:
    """Yield a violation for each triple that fits its predicate better when it is reversed.

    ``implied`` has the classes that a node has by standing for a placeholder.

    To miss the domain or the range is no fault by itself, since vocabularies declare less than
    their users mean: the domain of Biolink's ``participates_in`` leaves out genes.
    """
    schema = _Schema(library)
    claims = {node: _claims(node, graph, implied, library) for node in graph.nodes()}
    for triple in graph.triples:
        if not (predicate := graph.claims.get(triple.predicate)):
            continue
        ends = schema.declared(predicate, "domain"), schema.declared(predicate, "range")
        vocabularies = {each.authority for end in ends for each in end}
        subject, value = (
            schema.above([each for each in claims.get(node, ()) if each.authority in vocabularies])
            for node in (triple.subject, triple.object)
        )
        if not (subject and value):
            continue
        written = schema.misfits(ends, subject, value)
        if schema.is_better(schema.misfits(ends, value, subject), written):
            message = (
                f"is the wrong way round from {graph.show(triple.subject)} to "
                f"{graph.show(triple.object)}: it leads from {_show(ends[0])} to {_show(ends[1])}"
            )
            yield Violation(check=CHECK, object=predicate.curie, message=message)


def _claims(
    node: Node, graph: ReplyGraph, implied: Mapping[Node, Sequence[str]], library: Library
) -> list[ClaimedTerm]:
    stated = [node, *graph.values(node, SAME_AS), *graph.values(node, TYPE)]
    claims = [*map(graph.claims.get, stated), *map(library.spelling.claim, implied.get(node, ()))]
    return [each for each in claims if each]


def _show(classes: Classes) -> str:
    return " or ".join(each.curie for each in classes) or "anything"


class _Schema:
    def __init__(self, library: Library) -> None:
        self._library = library

    def above(self, claims: Sequence[ClaimedTerm]) -> set[str]:
        """Return the CURIEs of these terms and of all their ancestors."""
        return {up for each in claims for up in self._library[each.authority].lineage(each.curie)}

    def declared(self, predicate: ClaimedTerm, end: Literal["domain", "range"]) -> Classes:
        """Return a predicate's domain or range, or else that of its nearest ancestors with one."""
        authority, level, seen = self._library[predicate.authority], {predicate.curie}, set[str]()
        while terms := list(filter(None, map(authority.get, sorted(level - seen)))):
            if names := [name for term in terms for name in unpack(getattr(term, end))]:
                claims = dict.fromkeys(map(self._library.spelling.claim, names))
                known = tuple(each for each in claims if each and self._library.term(each))
                return known if len(known) == len(claims) else ()
            seen |= level
            level = {parent for term in terms for parent in unpack(term.parents)}
        return ()

    def misfits(self, ends: Sequence[Classes], *nodes: set[str]) -> set[Classes]:
        """Return whichever of a predicate's domain and range a triple's nodes do not fit.

        ``ends`` is the domain and the range. ``nodes`` is the subject's classes and the object's,
        with their ancestors. A node that has only a broader class counts as fitting.
        """
        return {
            end
            for end, classes in zip(ends, nodes, strict=True)
            if end and not any(c.curie in classes or classes <= self.above([c]) for c in end)
        }

    def is_better(self, misfits: set[Classes], others: set[Classes]) -> bool:
        """Return whether a triple fits its predicate better in one direction than in the other.

        ``misfits`` holds the domain or range that is violated in the first direction, and
        ``others`` in the second. To violate fewer is better, and so is to violate a broader class:
        the narrower one is then met.
        """
        above = [self.above([c for end in each for c in end]) for each in (misfits, others)]
        return misfits < others or above[0] < above[1]
