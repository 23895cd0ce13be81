"""The labels of a key's IRIs, the things that its text names, and what else is like them."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Collection
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace

from pytest_okn.core.table import Row
from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term
from pytest_okn.graph.facts import ONLY_NAMES
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.facts import Named
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.graph.facts import is_synonym
from pytest_okn.graph.facts import is_text
from pytest_okn.graph.facts import true_labels
from pytest_okn.graph.facts import what_it_names
from pytest_okn.graph.forms import ColumnForms
from pytest_okn.graph.source import RunQuery
from pytest_okn.graph.source import SparqlError
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import constant
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse

_MOST_VALUES = 5000  # in a key
_MOST_RIVALS = 2000  # divided by the column's values, since many values are harder to guess
_MOST_TRAITS = 20


class LabelFinder:
    """Finds the labels of a key's values, in the graphs that the key's query reads."""

    def __init__(self, query: str, select: RunQuery) -> None:
        self._tree = parse(query)
        self._facts = GraphFacts(select, self._tree)
        self._labels: dict[Term, set[Term]] = defaultdict(set)
        self._things: dict[str, set[Term]] = defaultdict(set)  # by the text of a label
        self._types: dict[Term, set[Term]] = defaultdict(set)
        self._namings: set[Iri] = set()
        self.rivals_error: SparqlError | None = None  # the labels are of use without the rivals

    def of_columns(self, names: Sequence[str], rows: Sequence[Row]) -> list[ColumnForms]:
        """Return the acceptable substitutes and likely wrong guesses for each column of a key.

        A label may substitute for its IRI, and the reverse. The wrong guesses are similar things.
        """
        found = [set(filter(None, (row[at] for row in rows))) for at in range(len(names))]
        values = set(filter(can_be_asked_for, itertools.chain(*found)))
        if len(values) > _MOST_VALUES:
            raise Unreadable(f"it has more than {_MOST_VALUES:,} values")
        columns = [sorted(each & values, key=str) for each in found]
        self._look_up(sorted(values, key=str))
        return [self._forms(name, column) for name, column in zip(names, columns, strict=True)]

    def _look_up(self, values: Sequence[Term]) -> None:
        own = self._facts.names_of([term for term in values if term.kind == "iri"])
        labels = {*filter(is_text, values), *(each.label for each in own)}
        # STR() drops a language, and a namesake may have another tag.
        labels |= {
            Term("literal", each.value, None, tag) for each in labels for tag in (None, "en")
        }
        anywhere = self._facts.anywhere
        pattern = (
            f"{anywhere('?thing ?naming ?label')} {ONLY_NAMES} "
            f"OPTIONAL {{ {anywhere('?thing a ?type')} }}"
        )
        found = set(own)
        for thing, naming, label, its_type in self._facts.for_each(
            "?label", sorted(labels, key=str), "?thing ?naming ?label ?type", pattern
        ):
            if thing and naming and label and not is_synonym(Iri(naming.value)):
                found.add(Named(thing, Iri(naming.value), label))
                self._types[thing].update(filter(None, [its_type]))
        # Whether a title is a label depends on its thing's other names.
        titled = {each.thing for each in true_labels(found, self._types) if each.is_title}
        others = self._facts.names_of(sorted(filter(can_be_asked_for, titled), key=str))
        for each in found.intersection(true_labels([*found, *others], self._types)):
            self._labels[each.thing].add(each.label)
            self._things[each.label.value].add(each.thing)
            self._namings.add(each.naming)

    def _forms(self, name: str, column: Sequence[Term]) -> ColumnForms:
        stand_ins: dict[str, list[str]] = defaultdict(list)
        ambiguous: dict[str, list[str]] = defaultdict(list)
        meant = self._things_meant(name, column)
        for value in column:
            pairs = [(value, label) for label in self._labels.get(value, ())]
            if value.kind == "literal":
                things = self._things.get(value.value, set())
                pairs = [(t, value) for t in things if len(things) == 1 or t in meant]
            for thing, label in sorted(pairs, key=str):
                if thing.kind == "iri":
                    found = stand_ins if self._names_only(thing, label) else ambiguous
                    found[format_term(value)].append(
                        format_term(label if thing == value else thing)
                    )
        rivals = None
        try:
            rivals = None if self.rivals_error else self._rivals(name, column, meant)
        except SparqlError as error:
            self.rivals_error = error
        except Unreadable:
            pass  # too many to list
        return ColumnForms(stand_ins=stand_ins, ambiguous=ambiguous, rivals=rivals)

    def _names_only(self, thing: Term, label: Term) -> bool:
        """Return whether ``label`` identifies ``thing``, in that no similar thing has it too.

        Two things are similar if they share a narrowest type, or if one has no type that the other
        lacks. So a thing with no type is similar to anything.
        """
        own = self._types[thing]
        others = (self._types[other] for other in self._things[label.value] - {thing})
        return not any(
            own <= its or its <= own or (own & its and self._kinds(own) & self._kinds(its))
            for its in others
        )

    def _kinds(self, types: Collection[Term]) -> set[Term]:
        """Return the narrowest of a thing's types, or all if there are too many to compare."""
        named = sorted(filter(_is_named, types), key=str)
        return self._facts.narrowest(named) if len(named) <= _MOST_TRAITS else set(named)

    def _things_meant(self, name: str, column: Sequence[Term]) -> Collection[Term | None]:
        """Return the things whose labels the key's query selects in the column ``name``.

        Return nothing, and send no query, unless some label in ``column`` names several things.
        """
        if not any(is_text(each) and len(self._things.get(each.value, ())) > 1 for each in column):
            return ()
        tree, subject = self._tree.spelt_out(), self._subject_of(name)
        if isinstance(subject, Var):
            query = tree.asking(f"DISTINCT {subject}", *tree.query.where.clauses)
            return {row[0] for row in self._facts.select(query).rows}
        return {Term("iri", subject.value)} if isinstance(subject, Iri) else ()

    @functools.cached_property
    def _triples(self) -> list[Triple]:
        root = self._tree.spelt_out().root
        return root.triples if isinstance(root, Select) else []

    def _subject_of(self, name: str) -> Node | None:
        """Return the subject of the key's triple pattern whose object is ``?name``, if any."""
        found = (t.subject for t in self._triples if t.object == Var(name) and not t.path[1:])
        return next(found, None)

    def _rivals(
        self, name: str, column: Sequence[Term], meant: Collection[Term | None]
    ) -> list[list[str]] | None:
        """Return the values that an answer could give in mistake for those of the key's ``column``.

        Each is a list: a similar thing and its labels, or another value of the same predicate.
        ``meant`` has the things that the column's ambiguous labels refer to. Return None if there
        are too many, or no way to find them.
        """
        if not column or (most := _MOST_RIVALS // len(column)) < len(column):
            return None
        own = {term for term in column if term.kind == "iri"}
        for term in filter(is_text, column):
            things = self._things.get(term.value, set())
            own |= things.intersection(meant) or things
        examples = sorted(filter(can_be_asked_for, own), key=str)
        variable = Var(name) if own.intersection(column) else self._subject_of(name)
        if examples:
            patterns = self._like_by_type(examples, variable) or self._like_untyped(examples[0])
        else:
            patterns = self._like_text(column[0])
        if not 0 < len(patterns) <= _MOST_TRAITS:
            return None
        alike = self._facts.distinct("?other", " UNION ".join(f"{{ {p} }}" for p in patterns), most)
        if len(alike) == most:
            return None
        rivals = {term: [term] for term in alike if can_be_asked_for(term) and term not in own}
        for each in self._facts.names_of([term for term in rivals if term.kind == "iri"]):
            if each.naming in self._namings and each.thing in rivals:
                rivals[each.thing].append(each.label)
        return [sorted(set(map(format_term, terms))) for terms in rivals.values()]

    def _like_by_type(self, things: Sequence[Term], variable: Node | None) -> list[str]:
        """Return patterns that bind ``?other`` to things similar in type to ``things``.

        A shared superclass is not enough: a pier is not like a berth. A manager is like other
        managers, people of no narrower class, and people whom the key's triples about ``variable``
        would match, such as an intern who is also someone's boss.
        """
        anywhere = self._facts.anywhere
        types = [set(filter(_is_named, each)) for each in self._facts.types_of(things).values()]
        every = sorted(set().union(*types), key=str)
        kinds = set().union(*map(self._kinds, types))
        patterns = [anywhere(f"?other a {constant(each)}") for each in every if each in kinds]
        if broad := [each for each in every if each not in kinds]:
            parents = sorted(self._kinds(broad), key=str)
            plain = " UNION ".join(self._facts.some_instances("?other", each) for each in parents)
            listed = ", ".join(str(constant(each)) for each in every)
            more = f"{anywhere('?other a ?more')} FILTER(?more NOT IN ({listed}))"
            patterns.append(f"{plain} FILTER NOT EXISTS {{ {more} }}")
            if part := " ".join(map(anywhere, self._part_played(variable))):
                kin = " UNION ".join(anywhere(f"?other a {constant(each)}") for each in parents)
                patterns.append(f"{part} {kin}")
        return patterns

    def _part_played(self, variable: Node | None) -> Iterator[str]:
        """Yield patterns that match an ``?other`` used as the key's query uses ``variable``.

        For ``?boss ex:manages ?team``, that is ``?other ex:manages ?any0``. Each keeps the class or
        the predicate of one triple. Predicates that give names are left out.
        """
        for number, triple in enumerate(self._triples):
            if variable in (triple.subject, triple.object):
                step = triple.path[0] if variable == triple.subject else triple.path[-1].reversed()
                if step.link == RDF_TYPE:
                    if not step.is_inverse and isinstance(triple.object, Iri):
                        yield str(replace(triple, subject=Var("other")))
                elif isinstance(step.link, Iri) and what_it_names(step.link) is None:
                    yield f"?other {replace(step, modifier='')} ?any{number}"

    def _like_untyped(self, thing: Term) -> list[str]:
        """Return patterns that bind ``?other`` to things similar to ``thing``, which has no type.

        They share a predicate with it as subjects or, if it has only names, as objects.
        """
        anywhere, iri = self._facts.anywhere, constant(thing)
        has = self._traits(f"{iri} ?trait ?any")
        properties = [each for each in has if what_it_names(each) is None]
        if not properties and (links := self._traits(f"?any ?trait {iri}")):
            return [anywhere(f"?any {each} ?other") for each in links]
        return [anywhere(f"?other {each} ?any") for each in properties or has]

    def _like_text(self, text: Term) -> list[str]:
        properties = self._traits(f"?any ?trait {constant(text)}")
        return [self._facts.anywhere(f"?any {each} ?other") for each in properties]

    def _traits(self, pattern: str) -> list[Iri]:
        traits = self._facts.distinct("?trait", self._facts.anywhere(pattern), _MOST_TRAITS + 1)
        return [Iri(each.value) for each in traits if _is_named(each)]


def _is_named(term: Term) -> bool:
    return term.kind == "iri" and can_be_asked_for(term)
