"""Running edits of a query, the likeliest first, to see how near each comes to a table."""

import functools
import itertools
from collections import Counter
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import field
from typing import Any
from typing import NamedTuple
from typing import cast

from pytest_okn.core.grade import f1_of
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.diagnosis.claims import found_nothing
from pytest_okn.kinds.rows.diagnosis.edits import edits_of
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.miss import MANY_ROWS
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.probes import first_rows
from pytest_okn.kinds.rows.diagnosis.terms import features
from pytest_okn.query.nodes import Node
from pytest_okn.query.tree import Tree

_MOST_EDITS = 200  # that are made, of which the bound on probes lets fewer run
_SAMPLED_ROWS = 200
_WORTH_COUNTING = 0.5  # the share of a sample that is right


class Nearness(NamedTuple):
    """How near a query's result is to the table that is sought."""

    f1: float = 0
    recall: float = 0
    gives: str = ""  # what the query returns, in words, if it gets there
    has_changed: bool = False  # whether it finds something, and not just what the agent did


@dataclass
class Target:
    """A table that edits should give, and how to measure a result against it."""

    miss: Miss
    table: Answer
    measure: Callable[[Answer], Nearness]
    _measured: dict[int, Nearness] = field(default_factory=dict)  # many edits give one result

    def run(self, tree: Tree) -> Nearness:
        """Run a query, and return how near its result is to the target table.

        A query that fails, or gives far too many rows, scores 0.
        """
        size = len(self.table.rows)
        if size > MANY_ROWS and (estimate := self._estimate(tree)).f1 < 1:
            return estimate
        most = 3 * max(size, min(len(self.miss.answer.rows), 10 * size + 1000)) + 200

        def read(table: Table) -> list[float | str]:
            if len(table.rows) > most:
                return []
            if (same := hash((table.columns, *table.rows))) not in self._measured:
                answer = self.miss.as_graded(tree.text, table.as_answer())
                has_changed = not found_nothing(answer) and _differ(answer, self.miss.answer)
                self._measured[same] = self.measure(answer)._replace(has_changed=has_changed)
            return list(self._measured[same])

        found = self.miss.probes.ask(first_rows(tree, most + 1), self.measure.__name__, read)
        return Nearness(*cast(Any, found or ()))

    def _estimate(self, tree: Tree) -> Nearness:
        """Estimate how near a query's result is to the target, from its first rows and row count.

        For a long result, that is far quicker than comparing every row.
        """

        def share_right(table: Table) -> float:
            rows = [set(texts_of(row)) for row in table.as_answer().rows]
            right = (any(own <= row for c in row for own in self._index.get(c, ())) for row in rows)
            return sum(right) / (len(rows) or 1)

        probes = self.miss.probes
        share = probes.ask(first_rows(tree, _SAMPLED_ROWS), self.measure.__name__, share_right) or 0
        if share < _WORTH_COUNTING:
            return Nearness()
        count, size = probes.count_rows(tree) or 0, len(self.table.rows)
        matched = min(round(share * count), size)
        return Nearness(f1_of(matched, size, count), matched / size)

    @functools.cached_property
    def _index(self) -> dict[str, list[set[str]]]:
        """The table's rows, under their values in the column that varies most."""
        rows = list(map(texts_of, self.table.rows))
        at = max(range(len(rows[0])), key=lambda at: len({row[at] for row in rows}))
        index = defaultdict(list)
        for row in rows:
            index[row[at]].append(set(row))
        return index

    def tried(
        self, pair: QueryPair, share: float, wanted: Callable[[Edit], bool], most: int = 0
    ) -> Iterator[tuple[Edit, Nearness]]:
        """Run the ``wanted`` edits of a query, and yield each with how near it comes to the target.

        Edits that make the two queries more alike go first. It stops once ``share`` of the query
        budget is spent or, if the agent gave a query, after ``most`` edits (by default a few).
        """
        probes = self.miss.probes
        if probes.has_spent(share):
            return
        edits = filter(wanted, itertools.islice(edits_of(pair), _MOST_EDITS))
        few = None if pair.is_blind else most or probes.per_search
        for edit in itertools.islice(_likeliest_first(pair, edits), few):
            if probes.has_spent(share):
                return
            nearness = self.run(edit.tree)
            if not edit.premise or (nearness.f1 and probes.finds_any(edit.premise)):
                yield edit, nearness


def _likeliest_first(pair: QueryPair, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Yield the edits, starting with those that make the two queries more alike.

    It is lazy, since each edit must be parsed and an early one may succeed.
    """
    later = []
    for edit in edits:
        if direction(pair, edit) < 0:
            yield edit
        else:
            later.append(edit)
    yield from sorted(later, key=functools.partial(direction, pair))


def _differ(table: Answer, other: Answer) -> bool:
    return Counter(map(tuple, table.rows)) != Counter(map(tuple, other.rows))


def direction(pair: QueryPair, edit: Edit) -> int:
    """Return -1 if an edit makes the two queries more alike, 1 if less alike, and else 0.

    Fewer differing terms give -1 even if more operators differ, since a new term may bring some.
    """
    if pair.is_blind:
        return 0
    if edit.id.startswith("constraint") and not edit.old:
        return -1  # it adds one of the other query's clauses
    before, after = (_distance(tree, pair.other) for tree in (pair.tree, edit.tree))
    return -1 if after[0] < before[0] else (after[1] > before[1]) - (after[1] < before[1])


@functools.lru_cache(maxsize=32)
def _distance(tree: Tree, other: Tree) -> tuple[int, int]:
    """Return how many terms only one of two queries has, and how many features of any kind."""
    own, theirs = features(tree), features(other)
    differing = (own - theirs) + (theirs - own)
    terms = sum(count for each, count in differing.items() if isinstance(each, Node))
    return terms, differing.total()
