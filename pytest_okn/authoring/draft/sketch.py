"""The parts that a shape puts together: steps along links, the values to ask about, and a key.

Each part gives both its SPARQL and its English, so that a question and its key cannot disagree.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace
from typing import NamedTuple
from typing import Self

from pytest_okn.authoring.draft.english import plural
from pytest_okn.authoring.draft.survey import LONGEST_VALUE
from pytest_okn.authoring.draft.survey import MOST_MATCHES
from pytest_okn.authoring.draft.survey import Graphs
from pytest_okn.authoring.draft.survey import Link
from pytest_okn.authoring.draft.survey import Sort
from pytest_okn.authoring.draft.survey import Survey
from pytest_okn.authoring.draft.survey import upwards
from pytest_okn.core.table import Term
from pytest_okn.graph.facts import ONLY_NAMES
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.graph.facts import in_graphs
from pytest_okn.graph.facts import usual_spellings
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import constant

Clause = Node | str

MOST_ROWS = 50  # of an answer, and of the things that one value leads to
_VALUES_TRIED = 30  # for one step
_UNSAYABLE = re.compile(r'["{}<>\\]|://|\?\w|^\W|\s\s|\s$|[0-9a-f]{8}-?[0-9a-f]{4}')
_READABLE_LOCAL_NAME = re.compile(r"[^\W\d][\w -]*")


def triple(subject: Node, predicate: Iri, value: Node) -> Triple:
    return Triple(subject, (Step(predicate),), value)


def variable_for(words: str, taken: Iterable[Node] = ()) -> Var:
    """Return a variable as a person would name it: ``?productManager``."""
    first, *rest = re.findall("[a-z0-9]+", words.lower()) or ["thing"]
    name = Var(first + "".join(map(str.title, rest)))
    return variable_for(f"other {words}", taken) if name in taken else name


def typed(sort: Sort, thing: Node) -> list[Triple]:
    """Return ``[thing a <class>]`` for the class of ``sort``, or ``[]`` if it has no class."""
    return [triple(thing, RDF_TYPE, sort.type)] if sort.type else []


def as_filter(clause: Triple) -> Group:
    return Group((clause,), "FILTER EXISTS")


def named(sort: Sort, thing: Var, name: Var) -> list[Clause]:
    """Return the clauses that bind ``name`` to the name of ``thing``, a member of ``sort``.

    There are none if such things have no predicate for their names.
    """
    if (naming := sort.naming) is None:
        return []
    keeps_to = [f'FILTER(LANG({name}) = "{naming.language}")'] if naming.language else []
    return [triple(thing, naming.predicate, name), *keeps_to]


class Anchor(NamedTuple):
    """The value that a question is about."""

    text: str  # as the question has it
    node: Node
    clauses: tuple[Node, ...] = ()  # that find a blank node by its name


class Wording(NamedTuple):
    """The words that pick out some things."""

    clause: str  # after "the genes": 'that participate in "Sleep"'
    asks: str | None = None  # after "Which genes": 'participate in "Sleep"'


@dataclass(frozen=True)
class Hop:
    """A link, read from the things that are asked for (``near``) to what is known (``far``)."""

    link: Link
    is_forwards: bool

    @property
    def near(self) -> Sort:
        return self.link.subject if self.is_forwards else self.link.value

    @property
    def far(self) -> Sort:
        return self.link.value if self.is_forwards else self.link.subject

    @property
    def fans_out(self) -> bool:
        """Whether this step is one-to-many in the samples, as from an author to books."""
        return self.link.spread[self.is_forwards] > 1

    def reversed(self) -> "Hop":
        return Hop(self.link, not self.is_forwards)

    def triple(self, near: Node, far: Node) -> Triple:
        ends = (near, far) if self.is_forwards else (far, near)
        return triple(ends[0], self.link.predicate, ends[1])

    def wording(self, far: Anchor | str) -> Wording:
        """Return this predicate step as an English clause, such as 'that participate in "Sleep"'.

        ``far`` is the value that the step starts from, or a phrase such as "any of those
        suppliers".
        """
        form, one, many = self.link.relation
        them = far if isinstance(far, str) else f'the {self.far.noun} "{far.text}"'
        them = them.removeprefix("the thing ")
        if self.is_forwards:
            says = self._forwards(far, them)
            return Wording(f"that {says}", says)
        if self.near.form != "thing" or (form == "noun" and self.near.noun.endswith(one)):
            return Wording(f"of {them.removeprefix('any of ')}")
        if form == "noun":
            return Wording(f"that are {many} of {them}", f"are {many} of {them}")
        if form == "unclear":
            return Wording(f'to which {them} has the link "{one}"')
        is_many = isinstance(far, str)
        verb, _, rest = (many if is_many else one).partition(" ")
        asks = f"{'do' if is_many else 'does'} {them} {many}"
        if verb in ("is", "are"):
            asks = f"{verb} {them} {rest}"
        return Wording(
            f"that {them} {one}", None if one == many else asks
        )  # "wrote" cannot follow "do"

    def _forwards(self, far: Anchor | str, them: str) -> str:
        form, one, many = self.link.relation
        if isinstance(far, Anchor) and self.far.form == "flag":
            return f'have "{one}" set to {far.text}'
        if isinstance(far, Anchor) and form == "noun":
            return f'have the {one} "{far.text}"'
        if isinstance(far, Anchor) and self.far.form == "text":
            return f'have "{one}" set to "{far.text}"'
        if form == "noun":
            is_said = one == self.far.noun and them.endswith(many)
            return f"have {them}" if is_said else f"have {them} as their {one}"
        return f"{many} {them}" if form == "verb" else f'have the link "{one}" to {them}'


@dataclass(frozen=True)
class KeySketch:
    """A SELECT in parts. A control is the same sketch with one part changed."""

    sort: Sort  # of the things that it lists, counts or ranks
    thing: Var
    where: tuple[Clause, ...]
    graphs: Graphs
    count: str | None = None  # an aggregate, as the only column or the second
    measure: Var | None = None  # the second column, or the count's name
    order: str | None = None
    limit: int | None = None
    remark: str | None = None
    implied: tuple[Triple, ...] = ()  # classes that go without saying, if the samples are right

    @property
    def is_a_count(self) -> bool:
        return bool(self.count and not self.limit)

    @property
    def shown(self) -> Var:
        """The variable to select: that of each thing's name, or of the thing if it has none."""
        if self.sort.naming is None:
            return self.thing
        nodes = (each.variables for each in self.where if isinstance(each, Triple))
        taken = [name for each in nodes for name in each]
        return variable_for(self.sort.naming.word.split()[-1], taken)

    def of_class(self, sort: Sort, thing: Var) -> Self:
        """Return a copy of this query in which ``thing`` must have ``sort``'s class, if any.

        Where the predicate already implies the class, the triple goes in ``implied``, not in the
        query.
        """
        if sort.is_implied:
            return replace(self, implied=(*self.implied, *typed(sort, thing)))
        return self.plus(*typed(sort, thing))

    def without(self, clauses: Sequence[Clause]) -> Self:
        return replace(self, where=tuple(each for each in self.where if each not in clauses))

    def plus(self, *clauses: Clause) -> Self:
        return replace(self, where=(*self.where, *clauses))


class Sketch(NamedTuple):
    """A question that may become a record."""

    about: str  # for its file's name
    question: str
    key: KeySketch
    mistake: tuple[str, KeySketch] | None = None
    has_exact_arm: bool = False  # whose key is the mistake's


class Walk(NamedTuple):
    """The things that some hops lead to from an anchor, in SPARQL and in English."""

    key: KeySketch
    wording: Wording
    lead: str = ""  # the sentence that picks out the things which the wording refers to
    note: str = ""  # after the question

    @classmethod
    def start(cls, hop: Hop, anchor: Anchor) -> Self:
        thing = variable_for(hop.near.noun, [anchor.node])
        where = (*anchor.clauses, hop.triple(thing, anchor.node))
        key = KeySketch(hop.near, thing, where, hop.link.needs)
        return cls(key.of_class(hop.near, thing), hop.wording(anchor))

    @classmethod
    def along(cls, hops: Sequence[Hop], anchor: Anchor) -> "Walk":
        return functools.reduce(Walk.then, hops[1:], cls.start(hops[0], anchor))

    def then(self, hop: Hop, via: Var | None = None) -> "Walk":
        """Return this partial question and its query, extended along one more predicate.

        The step ``hop`` starts from the things reached so far, or from ``via``, a variable that
        holds their rewritten IRIs.
        """
        key = self.key
        taken = [name for c in key.where if isinstance(c, Triple) for name in c.variables]
        thing = variable_for(hop.near.noun, taken)
        further = replace(key, sort=hop.near, thing=thing, graphs=key.graphs | hop.link.needs)
        further = further.plus(hop.triple(thing, via or key.thing)).of_class(hop.near, thing)
        these = f"the {plural(key.sort.noun)} {self.wording.clause}"
        lead = f"{self.lead} Then take {these}." if self.lead else f"Take {these}."
        wording = hop.wording(f"any of those {plural(key.sort.noun)}")
        return Walk(further, wording, lead, as_stated(key.sort) or self.note)

    def narrowed(self, clause: str, *where: Clause, graphs: Graphs) -> "Walk":
        """Return this partial question and its query, with one more condition on the results.

        ``clause`` is the condition in English, ``where`` is its SPARQL, and ``graphs`` hold its
        data.
        """
        key = replace(self.key.plus(*where), graphs=self.key.graphs | graphs)
        both = " " if self.wording.clause.startswith("of ") else " and "
        return Walk(key, Wording(both.join([self.wording.clause, clause])), self.lead)

    def listed(self, *, is_one: bool = False) -> str:
        """Return the English question that asks to list this query's results.

        With ``is_one``, it is put in the singular where the wording allows.
        """
        sort, (clause, asks) = self.key.sort, self.wording
        nouns = plural(sort.noun)
        question = f"Which {nouns} {asks}?" if asks else f"What are the {nouns} {clause}?"
        column = column_for(sort) if sort.form == "thing" else f"each {sort.noun}"
        column += ", without repeats"
        if is_one and (not asks or asks.startswith(("is ", "does "))):
            question = (
                f"Which {sort.noun} {asks}?" if asks else f"What is the {sort.noun} {clause}?"
            )
            column = f"its {name_for(sort)}" if sort.form == "thing" else "that value"
        return f"{self.lead} {question}{self.note} Return one column: {column}.".strip()

    def counted(self) -> tuple[str, KeySketch]:
        """Return the English question that asks how many results there are, and its COUNT query."""
        key, (clause, asks) = self.key, self.wording
        nouns = plural(key.sort.noun)
        question = f"How many {nouns} {asks or f'are there {clause}'}?"
        if clause.startswith("of "):
            question = (
                f"How many different {nouns} do {clause.removeprefix('of ')} have?"
                if self.lead
                else f"What is the number of {nouns} {clause}?"
            )
        count = replace(key, count=f"COUNT(DISTINCT {key.thing})", measure=Var("count"))
        question += f"{self.note} Return one row with one column: the number."
        return f"{self.lead} {question}".strip(), count


def as_stated(*sorts: Sort) -> str:
    """Return a sentence that tells an agent to use only what the data states directly.

    It starts with a space, and keeps narrower terms from counting. Return "" if none of ``sorts``,
    the kinds of thing in the question, is in a hierarchy.
    """
    return " Use only what the data states directly." * any(s.is_in_a_hierarchy for s in sorts)


def name_for(sort: Sort) -> str:
    """Return the word for how an answer should identify such things, such as "title" or "IRI"."""
    return sort.naming.word if sort.naming else "IRI"


def column_for(sort: Sort) -> str:
    """Return a description of the answer's column for such things: "the title of each book"."""
    return f"the {name_for(sort)} of each {sort.noun}"


def anchors(
    survey: Survey,
    hop: Hop,
    among: KeySketch | None = None,
    *,
    least: int = 1,
    is_broad: bool = False,
) -> Iterator[Anchor]:
    """Yield values that a question can name without ambiguity, to start the step ``hop`` from.

    Each leads to a few things (``least`` or more), counting only results of the query ``among`` if
    it is given. A term with narrower terms can be read in two ways, so it is left out. With
    ``is_broad``, only such terms are yielded.
    """
    far, name = Var("okn_far"), Var("okn_name")
    near = among.thing if among else Var("okn_near")
    start = KeySketch(hop.near, near, among.where if among else (), hop.link.graphs)
    start = start.plus(hop.triple(near, far)).of_class(hop.far, far)
    pattern = " ".join(map(str, (start if among else start.of_class(hop.near, near)).where))
    first = f"SELECT DISTINCT {near} {far} {{ {pattern} }} LIMIT {MOST_MATCHES}"
    few = f"SELECT {far} (COUNT(*) AS ?n) {{ {{ {first} }} }} GROUP BY {far}"
    rest = " ".join(map(str, named(hop.far, far, name)))
    rest = f"OPTIONAL {{ {rest} }}" if rest else ""
    if hop.far.form == "thing" and survey.hierarchies:
        path = upwards(survey.hierarchies)
        below = Var("okn_below")
        used = f"FILTER EXISTS {{ {hop.triple(Var('okn_member'), below)} }}" * is_broad
        exists = "EXISTS" if is_broad else "NOT EXISTS"
        rest += f" FILTER {exists} {{ {below} {path} {far} . {used} }}"
    most = MOST_ROWS // 3 if is_broad else MOST_ROWS  # leave room for the narrower terms
    few += f" HAVING (COUNT(*) >= {least} && COUNT(*) <= {most}) ORDER BY {far} LIMIT 1000"
    rows = survey.rows(f"SELECT {far} {name} ?n {{ {{ {few} }} {rest} }} LIMIT 2000")
    found = sorted(
        (
            (int(n.value) == 1, _text(term, label), term, label)
            for term, label, n in rows
            if term and n and _is_sayable(hop.far, term, label)
        ),
        key=str,
    )
    tried = sorted(survey.shuffled(found, hop.link.predicate), key=lambda each: each[0])
    values = {text: (term, label) for _, text, term, label in tried[:_VALUES_TRIED]}
    bearers = _bearers(survey, [label or Term("literal", t) for t, (_, label) in values.items()])
    for text, (term, label) in values.items():
        if label is None and term.kind == "iri":
            bearers[text.lower()] |= survey.with_local_name(text) | {term}
        if len(bearers[text.lower()]) > 1:
            continue
        if term.kind == "bnode" and label and hop.far.naming:
            node = variable_for(f"the {hop.far.noun}")
            yield Anchor(text, node, (triple(node, hop.far.naming.predicate, constant(label)),))
        else:
            yield Anchor(text, constant(term))


def _text(term: Term, label: Term | None) -> str:
    return Iri(term.value).local_name if term.kind == "iri" and not label else (label or term).value


def _is_sayable(sort: Sort, term: Term, label: Term | None) -> bool:
    """Return whether a question can quote ``term``, so that an agent can find it again.

    It is quoted by its ``label``, or else by its local name or its text.
    """
    text = _text(term, label)
    if term.kind == "iri" and not can_be_asked_for(term):
        return False
    has_a_local_name = term.kind == "iri" and _READABLE_LOCAL_NAME.fullmatch(text)
    if sort.form == "thing" and label is None and (sort.naming or not has_a_local_name):
        return False
    return 1 < len(text) <= LONGEST_VALUE and text.isprintable() and not _UNSAYABLE.search(text)


def _bearers(survey: Survey, names: Sequence[Term]) -> dict[str, set[Term]]:
    """Return the things that have each name or synonym, in its usual letter cases."""
    spellings = {each for name in names for each in usual_spellings(name.value, name.language)}
    values = " ".join(sorted(map(str, spellings)))
    pattern = f"VALUES ?label {{ {values} }} {in_graphs('?thing ?naming ?label', [None])}"
    query = f"SELECT DISTINCT ?label ?thing {{ {pattern} {ONLY_NAMES} }} LIMIT 9999"
    bearers = defaultdict(set)
    for name, thing in survey.select(query).rows if names else ():
        if name and thing:
            bearers[name.value.lower()].add(thing)
    return bearers
