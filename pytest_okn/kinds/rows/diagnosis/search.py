"""Running edits until one turns the agent's query into the key, or the key into its answer."""

import contextlib
import itertools
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace
from typing import NamedTuple

from pytest_okn.core.table import Answer
from pytest_okn.kinds.rows.diagnosis.edits import edits_of
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.kinds.rows.diagnosis.terms import features
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import Unreadable

_MOST_EDITS = 400  # that are made, of which the bound on probes lets fewer run
_MOST_IN_A_CHAIN = 3
_WORTH_TELLING = 0.02  # a gain in F1


class Nearness(NamedTuple):
    """How near a table is to the one that is sought."""

    f1: float
    recall: float


NOWHERE = Nearness(0.0, 0.0)


class Chain(NamedTuple):
    edits: Sequence[Edit]
    outcome: Nearness


@dataclass
class EditSearch:
    """Runs the edits of one query, and measures each result against the table that is sought."""

    pair: QueryPair
    probes: Probes
    as_graded: Callable[[str, Answer], Answer]
    nearness: Callable[[Answer], Nearness]
    most_rows: int  # a longer result is not what is sought, and is not worth storing
    is_wary: bool  # a small table is easily hit by chance: try only what the other query suggests

    def run(self, tree: Tree) -> Answer | None:
        """Return the query's first rows, or None if it failed or may not be sent."""
        query = tree.query
        if not query.is_ask and (query.limit is None or query.limit > self.most_rows):
            query = replace(query, limit=self.most_rows + 1)
        table = self.probes.select(tree.alone(query))
        return None if table is None else self.as_graded(tree.text, table.as_answer())

    def one_edit(self, share: float, start: Chain | None = None) -> Chain | None:
        """The first edit that gets there, or else the best. It spends ``share`` of the probes."""
        start = start or Chain((), NOWHERE)
        pair = replace(self.pair, tree=start.edits[-1].tree) if start.edits else self.pair
        best = None
        for edit, outcome in self._tried(pair, share):
            if outcome.f1 == 1:
                return Chain([*start.edits, edit], outcome)
            gain = outcome.f1 - (best or start).outcome.f1
            is_progress = outcome.recall >= start.outcome.recall and _distance(pair, edit) < 0
            if is_progress and gain > (0 if best else _WORTH_TELLING):
                best = Chain([*start.edits, edit], outcome)
        return best

    def edit_into_the_other(self) -> Chain | None:
        """An edit that leaves no difference between the queries. That needs no telling table."""
        twins = self._tried(self.pair, 1, lambda edit: replace(self.pair, tree=edit.tree).is_same)
        return next((Chain([edit], outcome) for edit, outcome in twins if outcome.f1 == 1), None)

    def more_edits(self, chain: Chain) -> Chain:
        """Go on from a first edit that helped."""
        while chain.outcome.f1 < 1 and len(chain.edits) < _MOST_IN_A_CHAIN:
            if not (longer := self.one_edit(0.7, chain)):
                break
            chain = longer
        return chain

    def rivals(self, found: Edit) -> bool:
        """Whether an edit of another kind gets there as well."""
        others = self._tried(self.pair, 1, lambda edit: edit.id != found.id)
        return any(outcome.f1 == 1 for _, outcome in others) or bool(self.probes.stopped)

    def _tried(
        self, pair: QueryPair, share: float, wanted: Callable[[Edit], bool] = lambda edit: True
    ) -> Iterator[tuple[Edit, Nearness]]:
        reserve = int(self.probes.left * (1 - share))
        for edit in filter(wanted, self._in_order(pair)):
            if self.probes.stopped or (reserve and self.probes.left <= reserve):
                self.probes.give_up()
                return
            table = self.run(edit.tree)
            if table is None or len(table.rows) > self.most_rows:
                continue
            outcome = self.nearness(table)
            if outcome.f1 and (not edit.premise or self.probes.finds_any(edit.premise)):
                yield edit, outcome

    def _in_order(self, pair: QueryPair) -> list[Edit]:
        """Return the distinct edits, with those first that make the two queries more alike."""
        edits: dict[str, Edit] = {}
        with contextlib.suppress(Unreadable):  # an edit can nest a query too deeply
            for edit in itertools.islice(edits_of(pair), _MOST_EDITS):
                edits.setdefault(str(edit.tree), edit)
        edits.pop(str(pair.tree), None)
        if pair.is_blind:
            return list(edits.values())
        signs = {text: _sign(_distance(pair, edit)) for text, edit in edits.items()}
        # An edit of the key away from the agent's query is not what the agent did.
        most = 0 if self.is_wary or pair.edits_key else 1
        return [edits[text] for text in sorted(edits, key=signs.__getitem__) if signs[text] <= most]


def _distance(pair: QueryPair, edit: Edit) -> int:
    """Return how much further the edit takes the query from the other one."""
    other = features(pair.other)
    before, after = ((own - other) + (other - own) for own in map(features, (pair.tree, edit.tree)))
    return after.total() - before.total()


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)
