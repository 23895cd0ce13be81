"""The labels of a key's IRIs, the things that its text names, and what else is like them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Row
from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term
from pytest_okn.query.nodes import Iri
from pytest_okn.sparql.forms import ColumnForms
from pytest_okn.sparql.forms import Select
from pytest_okn.sparql.lexer import is_iri
from pytest_okn.sparql.lexer import string_literal
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.source import QueryError
from pytest_okn.sparql.source import SparqlError
from pytest_okn.util.text import digest

# Predicates that usually name their subject: rdfs:label, foaf:name, ex:fullName...
NAMING = r"[/#:_]((pref|preferred|full|display|has)_?)?(label|name|title)$"

_NAME_OF = re.compile(r"(?:has_?)?(?P<of>[^/#:]*?)[_-]?(?P<word>label|name|title)$", re.IGNORECASE)
_MAY_NAME = 'FILTER(isLiteral(?label) && REGEX(STR(?naming), "(label|name|title)$", "i"))'
_OF_ANYTHING = ("", "pref", "preferred", "full", "display")
_DUBLIN_CORE = "http://purl.org/dc/"

_MOST_VALUES = 5000  # in a key
_MOST_RIVALS = 2000  # divided by the column's values, since many values are harder to guess
_MOST_TRAITS = 20
_MOST_ROWS = 9999  # in a reply; many endpoints stop silently at 10,000
_BATCH = 500


class _Named(NamedTuple):
    thing: Term
    naming: Term
    label: Term


def is_label(predicate: Iri) -> bool:
    """Return whether a predicate usually names its subject, as rdfs:label and ex:fullName do."""
    return bool(re.search(NAMING, predicate.value, re.IGNORECASE))


def is_text(term: Term) -> bool:
    return term.kind == "literal" and term.datatype in (None, XSD + "string")


def sparql_term(term: Term) -> str:
    """An IRI or a literal, so that it cannot break out of its place in a query."""
    if term.kind == "iri":
        return f"<{term.value}>"
    suffix = f"@{term.language}" if term.language else term.datatype and f"^^<{term.datatype}>"
    return string_literal(term.value) + (suffix or "")


def can_be_asked_for(term: Term) -> bool:
    return is_iri(term.value) if term.kind == "iri" else is_text(term)


class Labels:
    """Looks in the graphs that the key's query reads."""

    def __init__(self, query: str, select: Select) -> None:
        self._outline = Outline(query)
        self._select = select
        self._labels: dict[Term, set[Term]] = defaultdict(set)
        self._things: dict[str, set[Term]] = defaultdict(set)  # by the text of a label
        self._types: dict[Term, set[Term]] = defaultdict(set)
        self._namings: set[Term] = set()
        self.rivals_error: SparqlError | None = None  # the labels are of use without the rivals

    def of_columns(self, names: Sequence[str], rows: Sequence[Row]) -> list[ColumnForms]:
        columns = [
            sorted({term for row in rows if (term := row[at]) and can_be_asked_for(term)}, key=str)
            for at in range(len(names))
        ]
        values = sorted(set(itertools.chain(*columns)), key=str)
        if len(values) > _MOST_VALUES:
            raise Unreadable(f"it has more than {_MOST_VALUES:,} values")
        self._look_up(values)
        return [self._forms(name, column) for name, column in zip(names, columns, strict=True)]

    def _look_up(self, values: Sequence[Term]) -> None:
        own = self._names_of([term for term in values if term.kind == "iri"])
        labels = {*filter(is_text, values), *(each.label for each in own)}
        # STR() drops a language, and a namesake may have another tag.
        labels |= {
            Term("literal", each.value, None, tag) for each in labels for tag in (None, "en")
        }
        anywhere = self._anywhere
        pattern = (
            f"{anywhere('?thing ?naming ?label')} {_MAY_NAME} "
            f"OPTIONAL {{ {anywhere('?thing a ?type')} }}"
        )
        found = set(own)
        for thing, naming, label, its_type in self._for_each(
            "?label", sorted(labels, key=str), "?thing ?naming ?label ?type", pattern
        ):
            if thing and naming and label:
                found.add(_Named(thing, naming, label))
                self._types[thing].update(filter(None, [its_type]))
        for thing, naming, label in self._true_names(found):
            self._labels[thing].add(label)
            self._things[label.value].add(thing)
            self._namings.add(naming)

    def _names_of(self, things: Sequence[Term]) -> list[_Named]:
        pattern = f"{self._anywhere('?thing ?naming ?label')} {_MAY_NAME}"
        rows = self._for_each("?thing", things, "?thing ?naming ?label", pattern)
        return [
            _Named(thing, naming, label)
            for thing, naming, label in rows
            if thing and naming and label
        ]

    def _true_names(self, found: Collection[_Named]) -> list[_Named]:
        """A title names a thing that has no other name. Beside one, it is "Dr" or "Engineer"."""
        names = list(filter(self._is_about_itself, found))
        titled = {
            each.thing for each in names if _is_a_title(each) and can_be_asked_for(each.thing)
        }
        theirs = filter(self._is_about_itself, self._names_of(sorted(titled, key=str)))
        named = {each.thing for each in theirs if not _is_a_title(each)}
        return [each for each in names if not (_is_a_title(each) and each.thing in named)]

    def _is_about_itself(self, named: _Named) -> bool:
        """``productName`` names a product, and not an order. ``firstName`` names nobody."""
        if not (naming := _NAME_OF.search(named.naming.value)):
            return False
        kinds = [each.value for each in self._types[named.thing]]
        kinds.append(named.thing.value.rpartition("/")[0].removesuffix("s"))
        of = _letters(naming["of"])
        return of in _OF_ANYTHING or any(_letters(kind).endswith(of) for kind in kinds)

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
            rivals = None if self.rivals_error else self._rivals(column, meant)
        except SparqlError as error:
            self.rivals_error = error
        except Unreadable:
            pass  # too many to list
        return ColumnForms(stand_ins=stand_ins, ambiguous=ambiguous, rivals=rivals)

    def _names_only(self, thing: Term, label: Term) -> bool:
        """Things are alike if they share a type. One that has none may be like anything."""
        types = self._types[thing]
        return not any(
            not types or not self._types[other] or types & self._types[other]
            for other in self._things[label.value] - {thing}
        )

    def _things_meant(self, name: str, column: Sequence[Term]) -> Collection[Term | None]:
        """Where a label names several things, the key's own pattern says which it is of."""
        if not any(is_text(each) and len(self._things.get(each.value, ())) > 1 for each in column):
            return ()
        from pytest_okn.sparql.reader import read_query

        try:
            query = read_query(self._outline.query)
        except Unreadable:
            return ()
        subjects = (
            t.subject for t in query.triples() if t.object == f"?{name}" and len(t.path) == 1
        )
        if (subject := next(subjects, None)) is None:
            return ()
        if not subject.startswith("?"):
            return {Term("iri", subject[1:-1])}
        return {row[0] for row in self._select(query.asking(f"DISTINCT {subject}")).rows}

    def _rivals(
        self, column: Sequence[Term], meant: Collection[Term | None]
    ) -> list[list[str]] | None:
        """Things like the column's, with their labels; or other values of the same property."""
        if not column or (most := _MOST_RIVALS // len(column)) < len(column):
            return None
        own = {term for term in column if term.kind == "iri"}
        for term in filter(is_text, column):
            things = self._things.get(term.value, set())
            own |= things.intersection(meant) or things
        example = min(filter(can_be_asked_for, own), key=str, default=None)
        patterns = self._like_thing(example) if example else self._like_text(column[0])
        if not 0 < len(patterns) <= _MOST_TRAITS:
            return None
        alike = self._distinct("?other", " UNION ".join(f"{{ {p} }}" for p in patterns), most)
        if len(alike) == most:
            return None
        rivals = {term: [term] for term in alike if can_be_asked_for(term) and term not in own}
        for each in self._names_of([term for term in rivals if term.kind == "iri"]):
            if each.naming in self._namings and each.thing in rivals:
                rivals[each.thing].append(each.label)
        return [sorted(set(map(format_term, terms))) for terms in rivals.values()]

    def _like_thing(self, thing: Term) -> list[str]:
        """Patterns for what shares a type with it; failing that a property, a link or a naming."""
        anywhere, iri = self._anywhere, sparql_term(thing)
        if types := self._traits(f"{iri} a ?trait"):
            return [anywhere(f"?other a {each}") for each in types]
        has = self._traits(f"{iri} ?trait ?any")
        properties = [each for each in has if not _NAME_OF.search(each[1:-1])]
        if not properties and (links := self._traits(f"?any ?trait {iri}")):
            return [anywhere(f"?any {each} ?other") for each in links]
        return [anywhere(f"?other {each} ?any") for each in properties or has]

    def _like_text(self, text: Term) -> list[str]:
        properties = self._traits(f"?any ?trait {sparql_term(text)}")
        return [self._anywhere(f"?any {each} ?other") for each in properties]

    def _traits(self, pattern: str) -> list[str]:
        traits = self._distinct("?trait", self._anywhere(pattern), _MOST_TRAITS + 1)
        return [sparql_term(each) for each in traits if can_be_asked_for(each)]

    def _distinct(self, variable: str, pattern: str, most: int) -> list[Term]:
        table = self._select(f"{self._outline.probe(pattern, f'DISTINCT {variable}')} LIMIT {most}")
        return sorted((term for row in table.rows for term in row[:1] if term), key=str)

    def _for_each(
        self, variable: str, terms: Sequence[Term], columns: str, pattern: str
    ) -> Iterator[Row]:
        for start in range(0, len(terms), _BATCH):
            yield from self._batch(variable, terms[start : start + _BATCH], columns, pattern)

    def _batch(
        self, variable: str, terms: Sequence[Term], columns: str, pattern: str
    ) -> Iterable[Row]:
        values = f"VALUES {variable} {{ {' '.join(map(sparql_term, terms))} }} {pattern}"
        query = f"{self._outline.probe(values, f'DISTINCT {columns}')} LIMIT {_MOST_ROWS}"
        table = self._select(query)
        if " ".join(f"?{column}" for column in table.columns) != columns:
            raise QueryError("bad-reply", "the reply has other columns than were asked for")
        if len(table.rows) == _MOST_ROWS:
            raise Unreadable("its values have too many labels")
        return table.rows

    def _anywhere(self, pattern: str) -> str:
        """Not every endpoint's default graph is the union of its named ones."""
        if "GRAPH" not in self._outline.words:
            return f"{pattern} ."
        return f"{{ {{ {pattern} }} UNION {{ GRAPH ?g{digest(pattern)[:4]} {{ {pattern} }} }} }}"


def _is_a_title(named: _Named) -> bool:
    naming = named.naming.value
    return naming.lower().endswith("title") and not naming.startswith(_DUBLIN_CORE)


def _letters(text: str) -> str:
    return re.sub("[_-]", "", text.lower())
