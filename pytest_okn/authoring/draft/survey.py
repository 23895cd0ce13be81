"""What a graph holds, learnt from samples: its sorts of thing, and the links between them.

Every query here stops at a LIMIT, so a survey costs about the same on a graph of any size.
"""

import contextlib
import functools
import random
import re
from collections import Counter
from collections import defaultdict
from collections.abc import Collection
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from typing import Literal
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.authoring.draft.english import Relation
from pytest_okn.authoring.draft.english import countable
from pytest_okn.authoring.draft.english import is_readable
from pytest_okn.authoring.draft.english import relation_of
from pytest_okn.authoring.draft.english import words_of
from pytest_okn.core.table import XSD
from pytest_okn.core.table import Row
from pytest_okn.core.table import Term
from pytest_okn.core.table import is_numeric
from pytest_okn.graph.facts import ONLY_NAMES
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.graph.facts import in_graphs
from pytest_okn.graph.facts import is_english
from pytest_okn.graph.facts import is_label
from pytest_okn.graph.facts import is_synonym
from pytest_okn.graph.facts import is_text
from pytest_okn.graph.facts import is_whole_name
from pytest_okn.graph.facts import sampled
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import RunQuery
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import SUBCLASS_OF
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import PathChoice
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import constant
from pytest_okn.query.tree import Unreadable

T = TypeVar("T")
Form = Literal["thing", "text", "number", "flag"]
Graphs = frozenset[Iri | None]  # None is the default graph

LONGEST_VALUE = 70  # characters, in a question or in a cell of its answer
MOST_MATCHES = 20_000  # that one query may read
_MOST_CLASSES = 40  # of one graph
_MOST_PREDICATES = 40  # of one graph, beyond those that its classes showed
_EXAMPLES = 10  # things of one sort whose names are asked for
_SCHEMA = re.compile(
    r"https?://(?:www\.w3\.org/(?:1999/02|2000/01|2002/07|ns/shacl|ns/sparql|ns/ldp)"
    r"|rdfs\.org/ns/void|www\.openlinksw\.com)"
)
_NO_SUBJECT_MATTER = re.compile(
    r"(?:Match|sameAs|Xref|description|comment|definition|note|inScheme|TopConcept\w*)$|Transitive",
    re.IGNORECASE,
)
_UPWARDS = re.compile(
    r"sub ?(?:class|category|type|genre|topic) of|(?:has )?broader(?: \w+)?"
    r"|(?:has )?parent (?:category|class|concept|term|type|taxon|genre|topic)"
)
_DOWNWARDS = re.compile(r"(?:has )?(?:narrower(?: \w+)?|sub ?(?:category|type|genre|topic))")


class Naming(NamedTuple):
    """The predicate that names a sort of thing."""

    predicate: Iri
    word: str  # "label", or "English title"
    language: str | None  # to keep to, where there are several


@dataclass(frozen=True)
class Sort:
    """The things, or the literals, at one end of a link."""

    form: Form
    noun: str
    type: Iri | None = None
    namespace: str = ""  # empty for blank nodes and literals
    naming: Naming | None = None
    is_implied: bool = False  # in the samples, the link's predicate has no other class at this end
    is_in_a_hierarchy: bool = False
    examples: tuple[Term, ...] = field(default=(), compare=False)

    @property
    def can_be_listed(self) -> bool:
        """Whether an answer can list these values: they have names or IRIs, or are literals.

        Of literals, only text and numbers count.
        """
        return bool(self.naming or self.namespace or self.form in ("text", "number"))


@dataclass(frozen=True)
class Link:
    """A predicate, as it is used between two sorts."""

    subject: Sort
    predicate: Iri
    value: Sort
    relation: Relation
    graphs: Graphs  # that hold its triples
    spread: tuple[float, float]  # in the samples: the values of a subject, the subjects of a value
    is_labelled: bool  # or its words come from its local name
    needs: Graphs  # those, and the ones with the types and names of its ends


class Hierarchy(NamedTuple):
    """A predicate that puts one term under another."""

    step: Step  # from the lower to the higher
    graphs: Graphs
    is_of_parts: bool = False  # a reader may follow it or not, so no answer should depend on it


class _End(NamedTuple):
    form: Form
    type: Iri | None = None


class _SampledTriple(NamedTuple):
    subject: _End
    predicate: Iri
    value: _End


def upwards(hierarchies: Sequence[Hierarchy]) -> Step:
    """Return the property path from a term to its direct parents in any of ``hierarchies``."""
    first, *others = (each.step for each in hierarchies)
    return Step(PathChoice(tuple((each,) for each in (first, *others)))) if others else first


def namespace_of(term: Term) -> str:
    """Return an IRI without its local identifier. It is empty for any other term."""
    return Iri(term.value).namespace if term.kind == "iri" else ""


class Survey:
    """The links and hierarchies of some graphs, and the words for them."""

    def __init__(self, select: RunQuery, seed: int) -> None:
        self.select, self.facts, self._seed = select, GraphFacts(select), seed
        self.links: list[Link] = []
        self.hierarchies: list[Hierarchy] = []
        self.open_classes: set[Iri] = set()  # some of their members have only a subclass as type
        self.failures = 0
        self._members: dict[Iri, set[Term]] = {}  # of each class that was sampled
        self._ranked: dict[Hierarchy, set[Term | None]] = {}  # the examples that are in each
        self._words: dict[Iri, str] = {}
        self._sizes: Counter[Iri] = Counter()
        self._parents: dict[Iri, set[Iri]] = defaultdict(set)
        self._homes: dict[Iri, set[Iri | None]] = defaultdict(set)  # of a class or a predicate
        self._pairs: dict[_SampledTriple, set[tuple[Term, Term]]] = defaultdict(set)
        self._graphs: dict[_SampledTriple, set[Iri | None]] = defaultdict(set)
        self._names: dict[Term, set[tuple[Iri, Term, Iri | None]]] = defaultdict(set)

    def shuffled(self, items: Iterable[T], salt: object = "") -> list[T]:
        """Return the items in an order that depends only on them, the seed and ``salt``."""
        ordered = list(items)
        random.Random(f"{self._seed} {salt}").shuffle(ordered)
        return ordered

    def rows(self, query: str) -> list[Row]:
        """Return a query's rows, or none if it fails: one heavy sample should not end the work."""
        try:
            return self.select(query).rows
        except QueryError:
            self.failures += 1
            return []

    def sample(self, graph: Iri | None) -> None:
        """Sample the classes, predicates and triples of a graph. None is the default graph.

        The default graph is to be sampled last, and adds only what is new.
        """
        known = set() if graph else set(self._homes)
        classes = self._census("?s a ?term", graph, known)
        predicates = self._census("?s ?term ?o", graph, known)
        self._sizes.update(classes)
        asked = [Term("iri", each.value) for each in classes if not _SCHEMA.match(each.value)]
        self._find_parents(asked)
        broad = set[Iri]().union(*self._parents.values())
        seen: set[Iri] = set()
        for each in sorted((Iri(t.value) for t in asked), key=broad.__contains__)[:_MOST_CLASSES]:
            seen |= self._describe(f"?s a {each} ; ?p ?o", graph, 600, each)
        unseen = [p for p in predicates if p not in seen and not _SCHEMA.match(p.value)]
        for each in unseen[:_MOST_PREDICATES]:
            self._describe(f"?s {each} ?o BIND({each} AS ?p)", graph, 60, None)

    def conclude(self) -> None:
        """Work out ``links`` (which predicate joins which classes) and ``hierarchies``.

        Call it once every graph has been sampled.
        """
        ends = {(use, side): self._examples(use, side) for use in self._pairs for side in (0, 1)}
        vocabulary = (Term("iri", each.value) for each in self._homes)
        examples = [term for each in ends.values() for term in each]
        examples += [Term("iri", each.value) for each in self.open_classes]
        self._fetch_names([*vocabulary, *examples])
        self.hierarchies = list(self._hierarchies())
        for each in self.hierarchies:
            either = f"FILTER EXISTS {{ ?thing {each.step}|{each.step.reversed()} ?other }}"
            self._ranked[each] = {thing for (thing,) in self._for_each(examples, "", either)}
        taken = {each.step.link for each in self.hierarchies}
        uses = [use for use in sorted(self._pairs, key=str) if use.predicate not in taken]
        self.links = [self._link(use) for use in uses if self._is_clear(use)]

    def words(self, term: Iri) -> str:
        """Return the words for a class or a predicate: its English label, or its local name."""
        if term not in self._words:
            names = self._names[Term("iri", term.value)]
            labels = [name.value for p, name, _ in names if is_label(p) and is_english(name)]
            label, local = words_of(min(labels, default="")), words_of(term.local_name)
            self._words[term] = local if local == f"has {label}" else label or local
        return self._words[term]

    def _census(self, pattern: str, graph: Iri | None, known: set[Iri]) -> dict[Iri, int]:
        """Count the values of ``?term`` among a pattern's first matches, the commonest first.

        The ``known`` terms are left out. The others are noted as occurring in ``graph``.
        """
        counts = f"SELECT ?term (COUNT(*) AS ?n) {{ {sampled(in_graphs(pattern, [graph]))} }}"
        rows = self.select(f"{counts} GROUP BY ?term ORDER BY DESC(?n) ?term LIMIT 500").rows
        found = {Iri(t.value): int(n.value) for t, n in rows if t and n and can_be_asked_for(t)}
        for term in found.keys() - known:
            self._homes[term].add(graph)
        return {term: count for term, count in found.items() if term not in known}

    def _find_parents(self, classes: Sequence[Term]) -> None:
        """Note the classes above each class, a level at a time: Virtuoso refuses a path here."""
        above: dict[Term, set[Term]] = {}
        level = set(classes)
        while level:
            above |= {each: set() for each in level}
            for child, parent in self._for_each(level, "?parent", f"?thing {SUBCLASS_OF} ?parent"):
                if child and parent and parent.kind == "iri" and can_be_asked_for(parent):
                    above[child].add(parent)
            level = set[Term]().union(*above.values()) - above.keys()
        for each in classes:
            found = set(above[each])
            while more := set[Term]().union(*map(above.__getitem__, found)) - found:
                found |= more
            self._parents[Iri(each.value)] = {Iri(parent.value) for parent in found - {each}}

    def _describe(self, pattern: str, graph: Iri | None, most: int, type: Iri | None) -> set[Iri]:
        """Add the first ``most`` triples that match to the sample, and return their predicates.

        ``type`` is the class of their subjects, if ``pattern`` fixes it.
        """
        first = f"{{ SELECT ?s ?p ?o {{ {in_graphs(pattern, [graph])} }} LIMIT {most} }}"
        typed = "OPTIONAL { ?o a ?ot }" + ("" if type else " OPTIONAL { ?s a ?st }")
        rows = self.rows(f"SELECT ?s ?p ?o ?st ?ot {{ {first} {typed} }} LIMIT 9999")
        triples = {(s, Iri(p.value), o) for s, p, o, *_ in rows if s and p and o}
        types: dict[Term | None, set[Iri]] = defaultdict(set)
        stated = [(s, o) for s, p, o in triples if p == RDF_TYPE]
        for thing, its in [*stated, *((r[0], r[3]) for r in rows), *((r[2], r[4]) for r in rows)]:
            if its and its.kind == "iri" and can_be_asked_for(its):
                types[thing].add(Iri(its.value))
        for s, p, o in triples:
            own = types[s] | ({type} if type else set())
            if is_whole_name(p) and is_text(o):
                self._names[s].add((p, o, graph))
            elif _is_subject_matter(p) and not any(map(_is_of_the_schema, own)):
                form = _form(o)
                if form:
                    use = _SampledTriple(self._end("thing", own), p, self._end(form, types[o]))
                    self._pairs[use].add((s, o))
                    self._graphs[use].add(graph)
        if type and triples:
            self._members[type] = {s for s, _, _ in triples}
            self.open_classes |= self._parents[type].difference(*(types[s] for s, _ in stated))
        return {p for _, p, _ in triples}

    def _end(self, form: Form, types: set[Iri]) -> _End:
        """Describe a subject or an object by its ``form`` (thing, text and so on) and one class.

        Of its ``types``, that is one that is no superclass of another, and then the rarest.
        """
        own = {each for each in types if not _SCHEMA.match(each.value)}
        own -= {parent for each in own for parent in self._parents[each]}
        return _End(form, min(own, key=lambda c: (self._sizes[c], c.value), default=None))

    def _terms(self, use: _SampledTriple, side: int) -> set[Term]:
        return {pair[side] for pair in self._pairs[use]}

    def _examples(self, use: _SampledTriple, side: int) -> list[Term]:
        return sorted(self._terms(use, side), key=str)[:_EXAMPLES]

    def _for_each(self, terms: Iterable[Term], columns: str, pattern: str) -> list[Row]:
        things = sorted({t for t in terms if t.kind == "iri" and can_be_asked_for(t)}, key=str)
        with contextlib.suppress(QueryError, Unreadable):
            return list(self.facts.for_each("?thing", things, f"?thing {columns}".strip(), pattern))
        self.failures += 1
        return []

    def _fetch_names(self, terms: Iterable[Term]) -> None:
        named = "?thing ?naming ?label"
        pattern = f"{{ {named} }} UNION {{ GRAPH ?graph {{ {named} }} }} {ONLY_NAMES}"
        for thing, naming, name, graph in self._for_each(terms, "?naming ?label ?graph", pattern):
            if thing and naming and name and is_whole_name(Iri(naming.value)):
                self._names[thing].add(
                    (Iri(naming.value), name, Iri(graph.value) if graph else None)
                )

    def _hierarchies(self) -> Iterator[Hierarchy]:
        loops = {use.predicate for use in self._pairs if use.subject == use.value}
        for predicate in sorted(self._homes.keys() - self._sizes.keys(), key=str):
            words, graphs = self.words(predicate), frozenset(self._homes[predicate])
            if predicate == SUBCLASS_OF or _UPWARDS.fullmatch(words):
                yield Hierarchy(Step(predicate), graphs)
            elif _DOWNWARDS.fullmatch(words):
                yield Hierarchy(Step(predicate, is_inverse=True), graphs)
            elif predicate in loops and re.fullmatch("(?:is )?part(?: of)?|has part", words):
                yield Hierarchy(Step(predicate, words == "has part"), graphs, is_of_parts=True)

    def _is_clear(self, use: _SampledTriple) -> bool:
        """Return whether a question could name this predicate between these classes unambiguously.

        "Country" is unclear beside "address country". So is a subject or a value with no class to
        call it by, where the predicate's other subjects or values have one.
        """
        words = self.words(use.predicate).removeprefix("has ")
        for other in self._pairs:
            if other.predicate == use.predicate:
                ends = zip((use.subject, use.value), (other.subject, other.value), strict=True)
                if any(own != theirs and not own.type for own, theirs in ends):
                    return False
            elif other.subject == use.subject:
                theirs = self.words(other.predicate).removeprefix("has ")
                is_alike = other.value == use.value or use.value.type is None
                if theirs == words or (is_alike and theirs.endswith(f" {words}")):
                    return False
        languages = {value.language for value in self._terms(use, 1)}
        nouns = (self.words(end.type) for end in (use.subject, use.value) if end.type)
        return all(map(is_readable, [words, *nouns])) and len(languages) == 1

    def _link(self, use: _SampledTriple) -> Link:
        subject, value = self._sort(use, 0), self._sort(use, 1)
        graphs = frozenset(self._graphs[use])
        needs = set(graphs)
        for sort in (subject, value):
            needs |= _nearest(self._homes[sort.type], graphs) if sort.type else set()
            for thing in sort.examples if sort.naming else ():
                homes = {g for p, _, g in self._names[thing] if sort.naming and p == sort.naming[0]}
                needs |= _nearest(homes, graphs)
        pairs = len(self._pairs[use])
        spread = pairs / len(self._terms(use, 0)), pairs / len(self._terms(use, 1))
        is_labelled = bool(self._names[Term("iri", use.predicate.value)])
        relation = self._relation(use)
        return Link(
            subject, use.predicate, value, relation, graphs, spread, is_labelled, frozenset(needs)
        )

    def _relation(self, use: _SampledTriple) -> Relation:
        subject, value = (self.words(e.type) if e.type else "" for e in (use.subject, use.value))
        relation = relation_of(self.words(use.predicate), subject, value)
        if use.value.form != "thing" and relation.form != "noun":
            return relation._replace(form="unclear", singular=self.words(use.predicate))
        return relation

    def _sort(self, use: _SampledTriple, side: int) -> Sort:
        end, examples = (use.subject, use.value)[side], self._examples(use, side)
        namespaces = Counter(sorted(map(namespace_of, self._terms(use, side))))
        namespace = namespaces.most_common(1)[0][0]
        ends = {(u.subject, u.value)[side] for u in self._pairs if u.predicate == use.predicate}
        noun = self.words(end.type) if end.type else self._role(use, side)
        if noun == "concept" and len(ends) == 1 and side and self._relation(use).form == "noun":
            noun = self._role(use, side)  # "genre" says more
        if noun == "thing" and namespace:  # as in .../product/17
            folder = words_of(Iri(namespace).local_name)
            noun = folder if folder in map(self.words, self._sizes) else noun
        naming = self._naming(examples) if end.form == "thing" else None
        return Sort(
            end.form,
            countable(noun or "thing"),
            end.type,
            namespace,
            naming,
            is_implied=len(ends) == 1,
            is_in_a_hierarchy=bool(self.hierarchies_of(examples)),
            examples=tuple(examples),
        )

    def _role(self, use: _SampledTriple, side: int) -> str:
        """Return a noun for the subjects (``side`` 0) or objects (1) of a predicate.

        It is for those with no useful class. It comes from a predicate that has them as objects,
        such as "author", or else from the top of their hierarchy, or else is "thing".
        """
        relation, terms = self._relation(use), self._terms(use, side)
        if side and relation.form == "noun":
            return relation.singular
        if side and use.value.form != "thing":
            is_a_count = use.value.form == "number" and re.fullmatch(r"\w+s", relation.singular)
            return (
                f"number of {relation.singular}" if is_a_count else f'"{relation.singular}" value'
            )
        for other in sorted((each for each in self._pairs if each.value == _End("thing")), key=str):
            relation, shared = self._relation(other), terms & self._terms(other, 1)
            if relation.form == "noun" and 2 * len(shared) >= len(terms):
                return relation.singular
        return self._root_of(self._examples(use, side)) if self.hierarchies_of(terms) else "thing"

    def _root_of(self, terms: Sequence[Term]) -> str:
        """Return the label of the single root term above ``terms``, or else the word "term"."""
        step = upwards(self.hierarchies)
        starts = [constant(each) for each in terms if each.kind == "iri" and can_be_asked_for(each)]
        paths = " UNION ".join(f"{{ {each} {step}+ ?root }}" for each in starts[:3])
        pattern = f"{paths} FILTER NOT EXISTS {{ ?root {step} ?above }}"
        roots = [r for (r,) in self.rows(f"SELECT DISTINCT ?root {{ {pattern} }} LIMIT 2") if r]
        self._fetch_names(roots)
        words = self.words(Iri(roots[0].value)) if len(roots) == 1 and self._names[roots[0]] else ""
        return "term" if words in ("", "all", "root", "thing", "entity") else words

    def _naming(self, things: Sequence[Term]) -> Naming | None:
        """Return the predicate that names most of some things, if any does. A label comes first."""
        held = Counter(p for thing in things for p in {name[0] for name in self._names[thing]})
        usual = [p for p, count in held.items() if count >= 0.7 * len(things)]
        if not usual:
            return None
        best = min(usual, key=lambda p: (not is_label(p), p.local_name != "label", p.value))
        languages = {n.language for t in things for p, n, _ in self._names[t] if p == best}
        if len(languages) > 1 and "en" in languages:
            return Naming(best, f"English {self.words(best)}", "en")
        return Naming(best, self.words(best).removeprefix("has "), None)

    def hierarchies_of(self, examples: Collection[Term]) -> list[Hierarchy]:
        """Return the hierarchies in which any of the terms ``examples`` has a parent or a child."""
        return [each for each, things in self._ranked.items() if not things.isdisjoint(examples)]

    def has_parts(self, whole: Var, *clauses: Node) -> bool:
        """Return whether anything is "part of" a term that ``clauses`` bind to ``whole``."""
        steps = "|".join(str(each.step) for each in self.hierarchies if each.is_of_parts)
        pattern = f"{' '.join(map(str, clauses))} FILTER EXISTS {{ ?okn_part {steps} {whole} }}"
        return bool(steps and self.select(f"SELECT {whole} {{ {pattern} }} LIMIT 1").rows)

    def is_small(self, predicate: Iri) -> bool:
        """Return whether a query may read all of a predicate's triples, as a ranking does."""
        query = f"SELECT ?s {{ ?s {predicate} ?o }} OFFSET {MOST_MATCHES} LIMIT 1"
        return not self.select(query).rows

    def with_local_name(self, name: str) -> set[Term]:
        """Return the sampled things with that local name. Finding all would take a full scan."""
        return self._by_local_name.get(name.lower(), set())

    @functools.cached_property
    def _by_local_name(self) -> dict[str, set[Term]]:
        things = defaultdict(set)
        for term in {term for pairs in self._pairs.values() for pair in pairs for term in pair}:
            if term.kind == "iri":
                things[Iri(term.value).local_name.lower()].add(term)
        return things

    def class_links(self) -> list[Link]:
        """Return rdf:type as links from members to classes, so that questions can use it too.

        Classes share one link if they are in the same graphs, and they and their members are named
        by the same predicates.
        """
        is_a, links = Relation("verb", "is classed as", "are classed as"), {}
        for child, members in sorted(self._members.items(), key=lambda each: each[0].value):
            examples = sorted(members, key=str)[:_EXAMPLES]
            things = Sort("thing", "thing", None, namespace_of(examples[0]), self._naming(examples))
            for parent in sorted({child} | (self._parents[child] & self.open_classes), key=str):
                naming = self._naming([term := Term("iri", parent.value)])
                classes = Sort("thing", "thing", None, namespace_of(term), naming, examples=(term,))
                graphs = frozenset(self._homes[child] | self._homes.get(parent, set()))
                link = Link(things, RDF_TYPE, classes, is_a, graphs, (1, 2), True, graphs)
                links[str((things.naming, naming, parent == child, sorted(map(str, graphs))))] = (
                    link
                )
        return [links[each] for each in sorted(links)]


def _nearest(homes: Collection[Iri | None], graphs: Graphs) -> set[Iri | None]:
    """Return the graphs to add to ``graphs``, so that they include one of ``homes``.

    ``homes`` are the graphs that hold some needed triples. None is the default graph.
    """
    if not homes or not graphs.isdisjoint(homes):
        return set()
    return {min(filter(None, homes), key=str, default=None)}


def _form(term: Term) -> Form | None:
    if term.kind != "literal":
        return "thing"
    if is_numeric(term.datatype):
        return "number"
    if term.datatype == XSD + "boolean":
        return "flag"
    has_letters = any(map(str.isalpha, term.value))  # or it may be a number, kept as text
    return "text" if is_text(term) and has_letters and len(term.value) <= LONGEST_VALUE else None


def _is_subject_matter(predicate: Iri) -> bool:
    """Return whether a predicate says something of the world, and not of the data or its names."""
    is_about_data = _SCHEMA.match(predicate.value) or _NO_SUBJECT_MATTER.search(predicate.value)
    is_a_name = is_synonym(predicate) or predicate.local_name.endswith("Label")
    return not (is_about_data or is_a_name)


def _is_of_the_schema(type: Iri) -> bool:
    is_plain = type.local_name in ("Class", "NamedIndividual", "Thing", "Resource")
    return bool(_SCHEMA.match(type.value)) and not is_plain
