"""The oracle's grade of one reply."""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytest_okn.core.format_1 import as_first_stored
from pytest_okn.core.grade import Cause
from pytest_okn.core.grade import Grade
from pytest_okn.core.grade import Violation
from pytest_okn.kinds.rdf.authorities.library import Library
from pytest_okn.kinds.rdf.authorities.spelling import ClaimedTerm
from pytest_okn.kinds.rdf.authorities.terms import unpack
from pytest_okn.kinds.rdf.denotation import Denotation
from pytest_okn.kinds.rdf.denotation import IdentifierGiven
from pytest_okn.kinds.rdf.direction import direction_faults
from pytest_okn.kinds.rdf.fences import turtle_in
from pytest_okn.kinds.rdf.graph import ReplyGraph
from pytest_okn.kinds.rdf.mends import Mender
from pytest_okn.kinds.rdf.roles import Role
from pytest_okn.kinds.rdf.structure import structure_faults
from pytest_okn.kinds.rdf.turtle import Document
from pytest_okn.kinds.rdf.turtle import parse_turtle
from pytest_okn.runs.result import Result
from pytest_okn.util import limits
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line

SYNTAX = Cause(id="syntax", name="broken syntax")
FABRICATION = Cause(id="fabricated", name="fabricated term")
DIRECTION = Cause(id="direction", name="reversed predicate")
STRUCTURE = Cause(id="structure", name="missing structure")
DENOTATION = Cause(id="denotes", name="wrong denotation")
NO_IDENTIFIER = Cause(id="identifier", name="missing identifier")

MOST_LISTED = 50  # of each sort. The counts stay exact.


class RdfGrade(Grade):
    """The grade of an RDF reply.

    ``raw`` means that the reply uses an authority's vocabulary. ``verified`` means that it parses,
    fabricates no term, reverses no predicate and has the structure asked for. ``denotes`` means
    that it is about the things asked for.
    """

    kind: str = "rdf"
    raw: bool = False
    parses: bool = False
    verified: bool = False
    denotes: bool = False
    identifiers: dict[str, IdentifierGiven] = {}  # by placeholder, where its authority has one
    wanted: dict[str, str] = {}  # the right identifier of each of those
    fabricated: list[str] = []
    nearest: dict[str, str] = {}  # a real term for each fabricated one
    obsolete: dict[str, str | None] = {}  # each with its replacement
    violations: list[Violation] = []
    mends: list[Violation] = []  # the nodes behind missing structure; `check` is the placeholder
    terms_used: int = 0  # distinct, in the authorities' namespaces
    terms_fabricated: int = 0
    releases: dict[str, str] = {}


class RdfResult(RdfGrade, Result):
    """An RDF reply's grade, with the episode that it belongs to."""

    @property
    def evidence(self) -> str:
        """The first faults that were found, each with its node."""
        faults = self.mends if self.mends and self.cause == STRUCTURE else self.violations
        said = (f"{each.object} {each.message}" for each in faults[:3] if self.cause)
        return "; ".join(said) or self.reason


@dataclass(frozen=True)
class Oracle:
    """Grades replies to one case against its authorities, its placeholders and its query."""

    library: Library
    roles: Sequence[Role]
    query: str

    def grade(self, reply: str, why_empty: str | None = None, reference: str = "") -> RdfGrade:
        """Grade a reply. ``why_empty`` is what to say if it holds nothing, where that is known.

        ``reference`` is a right answer. It helps to explain a miss, and never changes the verdict.
        """
        is_too_long = len(reply) > limits.ANSWER_BYTES
        turtle, notes = ("", []) if is_too_long else turtle_in(reply)
        if is_too_long:
            document = Document(error=f"it is over {limits.in_mib(limits.ANSWER_BYTES)}")
        elif turtle:
            document = parse_turtle(turtle, self.library.spelling)
        else:
            why = why_empty or "the reply is empty" + " but for its thinking" * bool(notes)
            return RdfGrade(
                verdict="no_answer",
                score=0.0,
                message=f"no answer: {why}",
                identifiers=self._identifiers({}),
                **self._provenance(),
            )
        return self._grade(document, notes, reference)

    def _grade(self, document: Document, notes: list[str], reference: str) -> RdfGrade:
        graph = ReplyGraph(document, self.library)
        used = {claim.curie: claim for claim in graph.claims.values()}
        terms = {curie: self.library.term(claim) for curie, claim in used.items()}
        fabricated = [used[curie] for curie, term in terms.items() if not term]
        obsolete = {c: t.replaced_by or None for c, t in terms.items() if t and t.obsolete}
        inventions = {each.curie: self._invention(each, graph) for each in fabricated[:MOST_LISTED]}
        faults = {
            SYNTAX: [_unparsed(document.error)] if document.error else [],
            FABRICATION: [violation for violation, _ in inventions.values()],
        }
        given: dict[str, IdentifierGiven] = {}
        wanted = {role.name: term for role in self.roles if (term := self.term_of(role))}
        if not document.error:
            denotation = Denotation(graph, self.roles, self.library)
            given = denotation.identifiers()
            faults[DIRECTION] = list(direction_faults(graph, denotation.classes(), self.library))
            faults[STRUCTURE] = structure_faults(self.query, graph, self.library)
            faults[DENOTATION] = list(denotation.faults())
            faults[NO_IDENTIFIER] = list(denotation.missing_identifiers())
        causes = [cause for cause, violations in faults.items() if violations]
        violations = [each for listed in faults.values() for each in _shortened(listed)]
        notes = [one_line(note) for note in (*notes, *self._notes(document, graph, obsolete))]
        mends = []
        if missing := len(faults.get(STRUCTURE, ())):
            model = parse_turtle(turtle_in(reference).turtle, self.library.spelling)
            mender = Mender(graph, self.roles, wanted, self.library)
            mends = _shortened(mender.needed(self.query, missing, model))
        lines = [f"wrong: {'; also '.join(cause.name for cause in causes)}"]
        lines += [f"  the {each.check}, {each.object}, {each.message}" for each in mends]
        lines += map(str, violations)
        return RdfGrade(
            verdict="wrong" if causes else "correct",
            score=0.0 if causes else 1.0,
            cause=causes[0] if causes else None,
            also_matches=causes[1:],
            message="\n".join(lines) if causes else "",
            notes=notes,
            raw=bool(used),
            parses=not document.error,
            verified={DENOTATION, NO_IDENTIFIER}.issuperset(causes),
            denotes={SYNTAX, DENOTATION, NO_IDENTIFIER}.isdisjoint(causes),
            identifiers=self._identifiers(given),
            wanted=wanted,
            fabricated=[one_line(curie) for curie in inventions],
            nearest={one_line(curie): nearest for curie, (_, nearest) in inventions.items()},
            obsolete=dict(list(obsolete.items())[:MOST_LISTED]),
            violations=violations,
            mends=mends,
            terms_used=len(used),
            terms_fabricated=len(fabricated),
            **self._provenance(),
        )

    def term_of(self, role: Role) -> str | None:
        """Return the CURIE for a placeholder's value, or None if no term of its vocabulary fits."""
        terms = self.library[role.authority].named(role.value) if role.authority else []
        return terms[0] if terms else None

    def _identifiers(self, given: dict[str, IdentifierGiven]) -> dict[str, IdentifierGiven]:
        roles = filter(self.term_of, self.roles)
        return {role.name: given.get(role.name, "unread") for role in roles}

    def _invention(self, claim: ClaimedTerm, graph: ReplyGraph) -> tuple[Violation, str]:
        authority = self.library[claim.authority]
        nodes = [node for node, each in graph.claims.items() if each == claim]
        hints = [label for node in nodes for label in graph.labels(node)]
        hints += [role.value for role in self.roles if role.authority == claim.authority]
        term = authority.nearest(claim.curie, hints)
        ids = (each for each in unpack(term.same_as) if each.startswith(f"{claim.prefix}:"))
        nearest = next(ids, term.id)
        message = f'is not in {authority.release}; the nearest term is {nearest} "{term.label}"'
        return Violation(check=FABRICATION.id, object=claim.curie, message=message), nearest

    def _notes(
        self, document: Document, graph: ReplyGraph, obsolete: dict[str, str | None]
    ) -> Iterator[str]:
        if document.supplied:
            yield f"undeclared prefixes were supplied: {', '.join(document.supplied)}"
        strays = {claim.prefix: claim for claim in graph.claims.values() if not claim.official}
        for prefix, claim in strays.items():
            namespace = self.library.spelling.namespaces[prefix]
            yield f"{claim.curie} is written outside its namespace, which is <{namespace}>"
        for curie, replacement in list(obsolete.items())[:MOST_LISTED]:
            yield f"{curie} is obsolete" + (f"; use {replacement}" if replacement else "")
        for role in self.roles:
            if role.authority and not self.term_of(role):
                release = self.library[role.authority].release
                yield f'nothing in {release} is named "{role.value}", so no identifier denotes it'

    def _provenance(self) -> dict[str, Any]:
        authorities = {name: self.library[name] for name in sorted(self.library.specs)}
        checksums = [each.checksum for each in authorities.values()]
        roles = [[*as_first_stored(role._asdict()).values()] for role in self.roles]
        return {
            "releases": {name: each.release for name, each in authorities.items()},
            "key_hash": digest(self.query, roles, checksums),
        }


def _unparsed(reason: str) -> Violation:
    return Violation(check=SYNTAX.id, object="reply", message=f"is not Turtle: {reason}")


def _shortened(violations: Iterable[Violation]) -> list[Violation]:
    return [
        Violation(**{name: one_line(text) for name, text in each})
        for each in list(dict.fromkeys(violations))[:MOST_LISTED]
    ]
