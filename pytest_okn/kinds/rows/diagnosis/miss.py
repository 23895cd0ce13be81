"""The facts of one miss, which every detector may read. Nothing here makes a claim."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from dataclasses import replace

from pytest_okn.core.table import Answer
from pytest_okn.graph.facts import is_label
from pytest_okn.graph.forms import Forms
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.compare.expected import Fit
from pytest_okn.kinds.rows.compare.strict import Comparison
from pytest_okn.kinds.rows.diagnosis.claims import found_nothing
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.claims import unbound_columns
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.matching import Matcher
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.kinds.rows.diagnosis.terms import QuerySpelling
from pytest_okn.kinds.rows.diagnosis.terms import own_name
from pytest_okn.kinds.rows.diagnosis.trace import Lookup
from pytest_okn.kinds.rows.diagnosis.trace import Trace
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import SUBCLASS_OF
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import predicates
from pytest_okn.query.uses import uses

MANY_ROWS = 2000  # a longer table is slow to compare, and is compared as seldom as can be

_LONGEST_QUERY = 200_000  # characters; each edit is parsed again
_MOST_COLUMNS = 8  # that are left out in turn
_NO_ANSWER = Answer.model_construct(columns=[], rows=[])


@dataclass
class Miss:
    """A wrong or missing answer, with its key, its episode's calls and a way to ask the graph."""

    graded: Expected  # the key's table, under the record's rules
    key_query: str
    handed_in: Answer | None
    trace: Trace
    probes: Probes
    as_graded: Callable[[str, Answer], Answer]  # reads a query's result as an answer would be read
    strict: Comparison | None = None  # of what was handed in, if grading has made it

    @functools.cached_property
    def source(self) -> Lookup | None:
        """The agent's call whose query gave the answer, or None.

        If no rows were handed in, its last query is taken, provided that it returned a table.
        """
        if self.handed_in and (found := self.trace.source_of(self.handed_in)):
            return found
        if self.handed_in and self.handed_in.rows:
            return None
        return next((each for each in self.trace.queries[-1:] if each.table), None)

    @property
    def lookup(self) -> Lookup | None:
        """The call whose query is shown as the agent's: the answer's source, or else the last."""
        return self.source or next(reversed(self.trace.queries), None)

    @functools.cached_property
    def answer(self) -> Answer:
        """The table to explain: the one that was handed in, or else its last query's."""
        if self.handed_in and self.handed_in.rows:
            return self.handed_in
        return (self.source and self.source.table) or _NO_ANSWER

    @functools.cached_property
    def query(self) -> Tree | None:
        """The query that gave ``answer``, as it was run."""
        return editable(self.source.as_run) if self.source else None

    @functools.cached_property
    def key(self) -> Tree | None:
        """The key's query."""
        return editable(self.key_query)

    @functools.cached_property
    def key_rows(self) -> Answer:
        return self.graded.table.as_answer()

    @functools.cached_property
    def pair(self) -> QueryPair | None:
        """The agent's query paired with the key's for editing, if both can be parsed."""
        if not (self.query and self.key):
            return None
        return QueryPair(self.query, self.key, False, self.spell, self.same_columns)

    @functools.cached_property
    def spell(self) -> QuerySpelling:
        return QuerySpelling(self.key_query, (self.lookup and self.lookup.query) or "")

    @functools.cached_property
    def matcher(self) -> Matcher | None:
        """A ``Matcher``, which finds the parts of the agent's query that match nothing, or None."""
        return Matcher(self.query, self.probes) if self.query else None

    @functools.cached_property
    def expected(self) -> Expected:
        """The key's table, with looser rules than grading uses, for explaining a wrong answer.

        They allow any row order, extra columns, and labels that name several things. Such labels
        are not allowed if the answer has extra columns and IRIs, since those say which thing is
        meant.
        """
        forms, cells = self.graded.forms, texts_of(c for row in self.answer.rows[:1] for c in row)
        has_iris = any(cell.startswith(("http://", "https://", "urn:")) for cell in cells)
        if has_iris and len(cells) > len(self.graded.table.columns):
            columns = [each.model_copy(update={"ambiguous": {}}) for each in forms.columns]
            forms = forms.model_copy(update={"columns": columns})
        return replace(self.graded, forms=forms, is_generous=True, is_ordered=False)

    @functools.cached_property
    def fit(self) -> Fit:
        """The answer's match to the key, forgiving row order, extra columns and labels for IRIs."""
        is_known = self.answer is self.handed_in and not self.graded.is_ordered
        return self.expected.lenient(self.answer, self.strict if is_known else None)

    @functools.cached_property
    def is_empty(self) -> bool:
        """Whether the agent found nothing, where the key finds something."""
        return found_nothing(self.answer) and not found_nothing(self.key_rows)

    @functools.cached_property
    def shared(self) -> dict[int, int]:
        """The key's columns that have values in the answer, each with its column there."""
        return shared_columns(self.expected, self.answer)

    @property
    def lacking(self) -> list[Var]:
        """The key's columns that have none of their values in the answer."""
        return [Var(name) for at, name in enumerate(self.key_rows.columns) if at not in self.shared]

    @functools.cached_property
    def same_columns(self) -> dict[Var, Var]:
        """The key's variables whose very values, and not their labels, the agent's query has."""
        has_labels = any(each.stand_ins or each.ambiguous for each in self.graded.forms.columns)
        plain = replace(self.expected, forms=Forms())
        pairs = shared_columns(plain, self.answer) if has_labels else self.shared
        names = self.key_rows.columns, self.answer.columns
        return {Var(names[0][own]): Var(names[1][at]) for own, at in pairs.items()}

    @functools.cached_property
    def wrong_columns(self) -> list[Var]:
        """The key's columns without which the answer is right, if there are such."""
        names = self.key_rows.columns
        options = [list(self.shared)]
        if self.shared and len(self.key_rows.rows) <= MANY_ROWS:
            lefts = range(min(len(names), _MOST_COLUMNS))
            options += [[at for at in range(len(names)) if at != left] for left in lefts]
        for kept in (each for each in options if 0 < len(each) < len(names)):
            part = self.expected.only(kept)
            if is_telling(part.table.as_answer()) and part.lenient(self.answer).f1 == 1:
                return [Var(name) for at, name in enumerate(names) if at not in kept]
        return []

    @functools.cached_property
    def needed_but_empty(self) -> list[Var]:
        """The answer's columns that are empty in every row, where the key's have values."""
        empty = list(map(Var, unbound_columns(self.answer)))
        wanted = len(self.key_rows.columns) - len(unbound_columns(self.key_rows) if empty else ())
        if not empty or len(self.answer.columns) - len(empty) < wanted:
            return empty
        meant = {self.pair.shared.get(name) for name in self.lacking} if self.pair else set()
        return [name for name in empty if name in meant]

    @functools.cached_property
    def key_predicates(self) -> list[Iri]:
        """The key's predicates, but for types and labels, which almost any query has."""
        found = dict.fromkeys(predicates(self.key.query) if self.key else ())
        return [
            each for each in found if each not in (RDF_TYPE, SUBCLASS_OF) and not is_label(each)
        ]

    def is_asked_about(self, value: Node) -> bool:
        """Return whether the question or the key has a value's own name, as a whole word."""
        name = re.escape(own_name(value))
        return bool(name and re.search(rf"(?<!\w){name}(?!\w)", self.graded.asked, re.IGNORECASE))

    def is_unrelated(self, query: Tree | None) -> bool:
        """Return whether a query names none of ``key_predicates``, even in a FILTER or VALUES."""
        if not (query and self.key_predicates):
            return False
        return {use.term for use in uses(query.query)}.isdisjoint(self.key_predicates)


def shared_columns(expected: Expected, answer: Answer) -> dict[int, int]:
    """Pair each column of a key with the column of an answer that has most of its values."""
    scored = [
        (score, key_at, at)
        for key_at, row in enumerate(expected.likeness(answer) if answer.rows else ())
        for at, score in enumerate(row)
        if score
    ]
    pairs: dict[int, int] = {}
    for _, key_at, at in sorted(scored, key=lambda each: -each[0]):
        if key_at not in pairs and at not in pairs.values():
            pairs[key_at] = at
    return dict(sorted(pairs.items()))


@functools.lru_cache(maxsize=128)
def editable(text: str | None) -> Tree | None:
    """Return a query ready for editing, or None if not even its outline can be read."""
    tree = parse(text) if text and len(text) <= _LONGEST_QUERY else None
    return tree.spelt_out() if tree and isinstance(tree.root, Select) else None
