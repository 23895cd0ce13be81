"""Detectors that edit the agent's query until it gives the key."""

import functools
import itertools
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_okn.core.grade import Change
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.graph.facts import is_label
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.claims import is_yes_or_no
from pytest_okn.kinds.rows.diagnosis.claims import unbound_columns
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.edits.pair import conditions
from pytest_okn.kinds.rows.diagnosis.edits.pair import negations_of
from pytest_okn.kinds.rows.diagnosis.miss import MANY_ROWS
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.miss import shared_columns
from pytest_okn.kinds.rows.diagnosis.probes import first_rows
from pytest_okn.kinds.rows.diagnosis.search import Nearness
from pytest_okn.kinds.rows.diagnosis.search import Target
from pytest_okn.kinds.rows.diagnosis.search import direction
from pytest_okn.kinds.rows.diagnosis.terms import own_name
from pytest_okn.kinds.rows.diagnosis.terms import values_in
from pytest_okn.kinds.rows.diagnosis.trace import as_table
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.uses import names_and_strings
from pytest_okn.query.uses import predicates

_MOST_LACKED = 2  # predicates, which one edit can bring in
_MOST_SWAPS = 4
_MOST_PAIRED = 3  # edits that brought the result no nearer
_WORTH_FOLLOWING = 0.02  # a gain in F1


def mended_query(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if one edit of the agent's query, or two, make it return the key.

    Example: with ``:author`` in place of its ``:editor``, its query returns the key.
    """
    if not miss.pair or (miss.graded.is_yes_or_no and not is_yes_or_no(miss.answer)):
        return
    search = _MendSearch(miss, miss.pair)
    if search.is_worthwhile and (mend := search.one_edit() or search.two_edits()):
        yield from search.claims(mend)


def other_thing(miss: Miss) -> Iterator[Claim]:
    """Diagnose a query that takes a valid path, though not the key's, but from the wrong entity.

    Example: it has ``?town :code "BA"``, and returns the key with ``:york`` as that town.
    """
    if (
        not (pair := miss.pair)
        or miss.is_empty
        or miss.fit.f1 == 1
        or not is_telling(miss.key_rows)
    ):
        return
    given = {text for row in miss.key_rows.rows for text in texts_of(row)}
    own, keys = values_in(pair.tree), values_in(pair.other)
    things = [t for t in keys if isinstance(t, Iri) and t not in own and t.value not in given]
    search = _MendSearch(miss, pair)

    def swaps(old: Node, thing: Iri) -> Iterator[Edit]:
        if isinstance(old, Iri):
            yield pair.swap("wrong-term", pair.tree.substitute({old: thing}), old, thing)
            return
        for triple in pair.query.triples:
            if triple.object == old and isinstance(triple.subject, Var) and triple.is_required:
                yield pair.replacing("wrong-term", triple, Values.of(triple.subject, [thing]))

    edits = (e for old in own if old not in keys for thing in things for e in swaps(old, thing))
    for edit in itertools.islice(edits, _MOST_SWAPS):
        if (nearness := search.target.run(edit.tree)).f1 == 1:
            yield from search.claims(_QueryMend([edit], nearness))
            return


class _QueryMend(NamedTuple):
    """The edits after which the agent's query returned the key."""

    edits: list[Edit]
    nearness: Nearness


class _MendSearch:
    """Looks for a mend among the edits that would prove something if they succeeded."""

    def __init__(self, miss: Miss, pair: QueryPair) -> None:
        self.target = Target(miss, miss.key_rows, _measure_against_key(miss))
        self._miss, self._pair = miss, pair
        self._is_unrelated = miss.is_unrelated(pair.tree)
        self._is_vague = not is_telling(miss.key_rows)
        self._tried: list[tuple[Edit, Nearness]] = []  # alone, and in vain

    @property
    def is_worthwhile(self) -> bool:
        """Whether to search for edits that make the agent's query return the key's rows.

        It is not worth it if the rows match already, or if two edits could not be enough.
        """
        is_far = self._is_unrelated and len(self._miss.key_predicates) > _MOST_LACKED
        return self._start.f1 < 1 and not is_far and len(self._dead) <= 2

    def one_edit(self) -> _QueryMend | None:
        """Return the first single edit that makes the agent's query give the key's rows, if any."""
        is_fair = functools.partial(self._is_fair, self._pair)
        for edit, nearness in self.target.tried(self._pair, 0.6, is_fair):
            if nearness.f1 == 1:
                return _QueryMend([edit], nearness)
            self._tried.append((edit, nearness))
            if len(self._miss.key_rows.rows) > MANY_ROWS and self._best_start():
                break  # there is no time to look for a better start
        return None

    def two_edits(self) -> _QueryMend | None:
        """Return the single edit that came nearest, and a second that does the rest.

        A count or a top three comes no nearer until all is right. Then a few edits that each
        changed something are tried together.
        """
        if self._is_unrelated or self._is_vague:
            return None
        if best := self._best_start():
            return self._after(best, self._is_fair)
        moves = [e for e, near in self._steps if near.has_changed and not _affirms(self._pair, e)]
        firsts = [] if self._miss.is_empty else moves[:_MOST_PAIRED]
        mends = (self._after(first, self._is_partner, _MOST_PAIRED) for first in firsts)
        return next(filter(None, mends), None)

    def claims(self, mend: _QueryMend) -> Iterator[Claim]:
        """Yield the diagnosis that the edits in ``mend`` correct the agent's query, simplified.

        Yield nothing if the unedited query, run directly, does not give what the agent got. A
        server may have changed its result.
        """
        if _gives_its_answer(self._miss, self._pair.tree):
            *earlier, last = mend.edits
            before = replace(self._pair, tree=earlier[-1].tree) if earlier else self._pair
            smaller = None if self._is_vague else _smallest(before, last, self.target)
            last, nearness = smaller or (last, mend.nearness)
            yield _claim([*earlier, last], nearness)

    def _after(
        self, first: Edit, wanted: Callable[[QueryPair, Edit], bool], most: int = 0
    ) -> _QueryMend | None:
        before = replace(self._pair, tree=first.tree)
        results = self.target.tried(before, 0.75, functools.partial(wanted, before), most)
        return next(
            (_QueryMend([first, edit], near) for edit, near in results if near.f1 == 1), None
        )

    @property
    def _steps(self) -> list[tuple[Edit, Nearness]]:
        """The edits tried so far that make the query more like the key's, and keep its columns."""
        pair = self._pair
        return [
            (edit, nearness)
            for edit, nearness in self._tried
            if direction(pair, edit) < 0 and edit.tree.query.variables == pair.query.variables
        ]

    def _best_start(self) -> Edit | None:
        """Return the tried edit that came nearest to the key's rows, as the first of two, or None.

        It must make the query more like the key's, clearly raise its F1, and not lower its recall.
        """
        floor = self._start.f1 + _WORTH_FOLLOWING
        gains = [
            (e, n.f1) for e, n in self._steps if n.recall >= self._start.recall and n.f1 > floor
        ]
        return max(gains, key=lambda each: each[1])[0] if gains else None

    def _is_partner(self, before: QueryPair, edit: Edit) -> bool:
        """Return whether ``edit`` may be the second of two edits that correct the agent's query.

        It must already have been tried alone and failed, which shows that both edits are needed.
        """
        failed = ((each.id, each.old, each.new) for each, _ in self._tried)
        is_towards = (edit.id, edit.old, edit.new) in failed and direction(before, edit) < 0
        return is_towards and not _affirms(before, edit) and self._is_fair(before, edit)

    def _is_fair(self, before: QueryPair, edit: Edit) -> bool:
        """Return whether an edit of the agent's query is worth running.

        It must have a chance of giving the key's rows, and in a way that shows the agent's mistake:
        not by luck, or by pasting in the key.
        """
        miss, pair, query = self._miss, self._pair, edit.tree.query
        if self._is_vague:  # any query may give a yes or no, so the edit must leave the key's own
            return replace(pair, tree=edit.tree).is_same
        if not set(query.variables).issuperset(miss.needed_but_empty):
            return False  # to drop an empty column hides why it is empty
        if edit.id == "constraint-dropped" and not edit.old and not self._can_narrow(before):
            return False
        if not edit.new and _loses_what_was_asked(miss, before.tree, edit.tree):
            return False
        if _only_blunts_a_negation(before, edit):
            return False
        kept = {clause.in_its_graph() for clause in query.clauses}
        is_alive = query.dataset != pair.query.dataset or not any(p <= kept for p in self._dead)
        is_towards = direction(before, edit) <= 0 or edit.id in ("label-for-iri", "hierarchy")
        return is_alive and is_towards and not _pastes_the_key(pair, edit, self._is_unrelated)

    def _can_narrow(self, before: QueryPair) -> bool:
        """Return whether adding a condition to the agent's query could make it give the key.

        A condition only removes rows, so the answer needs some to spare. An empty answer, a total
        or a LIMIT gives no sign of that, so there it is always tried.
        """
        miss = self._miss
        if miss.is_empty or any(each.is_cut or each.aggregates for each in before.query.selects):
            return True
        has_the_values = before is not self._pair or len(miss.shared) >= _least_width(miss)
        return has_the_values and bool(miss.fit.comparison.extra)

    @functools.cached_property
    def _start(self) -> Nearness:
        return self.target.measure(self._miss.answer)

    @functools.cached_property
    def _dead(self) -> list[set[Node]]:
        return _dead_parts(self._miss)


def _loses_what_was_asked(miss: Miss, before: Tree, after: Tree) -> bool:
    """Return whether an edit of the agent's query drops a value that the question or key names.

    Such a query no longer asks the question, so it is only by luck if it returns the key. The
    result is False if ``after`` still has every entity and string of the key's query.
    """
    if miss.key and set() < set(values_in(miss.key)) <= set(values_in(after)):
        return False
    left = [own_name(each) for each in values_in(after)]
    lost = (old for old in values_in(before) if not any(own_name(old) in each for each in left))
    return any(map(miss.is_asked_about, lost))


def _affirms(before: QueryPair, edit: Edit) -> bool:
    """Return whether an edit turns a negation into its opposite.

    That lets nearly every row through, so that a second edit may reach the key by luck.
    """
    return bool(edit.new) and len(negations_of(edit.tree.query)) < len(negations_of(before.query))


def _only_blunts_a_negation(before: QueryPair, edit: Edit) -> bool:
    """Return whether an edit changes a MINUS or NOT EXISTS that the key has no counterpart of.

    Any change that stops it matching would work, so the correction to report is its removal.
    """
    old, new, keys = map(negations_of, (before.query, edit.tree.query, before.theirs))
    changed = [group for group in (*old, *new) if (group in old) != (group in new)]
    is_surplus = all(before.predicates_ruled_out.isdisjoint(predicates(each)) for each in changed)
    return len(keys) < len(old) == len(new) and bool(changed) and is_surplus


def _dead_parts(miss: Miss) -> list[set[Node]]:
    """Return the sets of clauses that match nothing, and so leave the agent's result empty.

    An edit can only correct the query if it changes some clause of every set.
    """
    if not (miss.is_empty and miss.query and miss.matcher):
        return []
    needs = miss.matcher.fatal(miss.query.query)
    parts = [[need.triple, *filter(None, [need.listing])] for need in needs]
    if any(need.listing or not need.triple.is_required for need in needs):
        return []  # it is enough to mend one of several alternatives
    return [{c.in_its_graph() for c in part} for part in parts or [miss.matcher.dead_join] if part]


def _least_width(miss: Miss) -> int:
    """Return how many columns an edited query must fill to count as correcting the agent's.

    That is as many as the answer has, up to the key's number. A column that the answer left empty
    is not counted, unless it is all that is wrong.
    """
    excused = 0 if miss.needed_but_empty and miss.wrong_columns else len(miss.needed_but_empty)
    return min(len(miss.answer.columns) - excused, len(miss.key_rows.columns))


def _measure_against_key(miss: Miss) -> Callable[[Answer], Nearness]:
    """Return a function that scores an edited query's result against the key.

    A result with fewer columns than the key is scored on the columns that it has.
    """
    key_width, least_width = len(miss.key_rows.columns), _least_width(miss)
    in_order = replace(miss.expected, is_ordered=True) if miss.graded.is_ordered else miss.expected

    found_in = {miss.answer.columns[at] for at in miss.shared.values()}

    def against_key(table: Answer) -> Nearness:
        expected, gives = in_order, "the key's rows, in another form"
        if (width := len(table.columns) - len(unbound_columns(table))) < least_width:
            return Nearness()  # a column that was emptied would drop out of the comparison
        if table.rows and width < key_width - len(unbound_columns(miss.key_rows)):
            shared = list(shared_columns(expected, table))
            expected, gives = expected.only(shared), "the key's rows, in the columns that it has"
            if len(shared) < width or not is_telling(expected.table.as_answer()):
                return Nearness()
        fit = miss.fit if table is miss.answer and expected is miss.expected else None
        fit = fit or expected.lenient(table)
        if not found_in.intersection(table.columns).issubset(fit.answer.columns):
            return Nearness()  # the key's values turn up in another column than before, by chance
        is_exact = fit.f1 == 1 and expected is in_order and fit.answer is table
        return Nearness(fit.f1, fit.comparison.recall, "the key" if is_exact else gives)

    return against_key


def _pastes_the_key(pair: QueryPair, edit: Edit, is_unrelated: bool) -> bool:
    """Return whether an edit copies in so much of the key's query that it would correct any query.

    ``is_unrelated`` says that the agent's query uses none of the key's predicates.
    """
    key, before, after = map(_names, (pair.other, pair.tree, edit.tree))
    brought, kept = key & after - before, key & after & before
    if len(brought) > max(2 * len(kept), 1):
        return True
    if not is_unrelated or edit.is_rewrite:
        return is_unrelated
    # The key's relation, added to a query that goes its own way, does all the work itself.
    has_own_way = any(each in before for each in predicates(pair.query))
    return edit.id.startswith("constraint") and bool(brought) and has_own_way


@functools.lru_cache(maxsize=4)
def _names(tree: Tree) -> set[Node]:
    """Return the IRIs and strings that say what a query is about."""
    found = names_and_strings(tree.query.where)
    return {t for t in found if t != RDF_TYPE and not (isinstance(t, Iri) and is_label(t))}


def _smallest(pair: QueryPair, edit: Edit, target: Target) -> tuple[Edit, Nearness] | None:
    """Simplify an edit that replaces a term to one that only adds the new conditions, if it can be.

    Return the simpler edit and its score. Return None unless ``edit`` has the id ``wrong-term``,
    and adding its conditions without removing the old ones gives the key's rows.
    """
    old = {each.in_its_graph() for each in conditions(pair.query)}
    new = [c.in_its_graph() for c in conditions(edit.tree.query) if c.is_required]
    new = [each for each in new if each not in old and not isinstance(each, Bind)]
    if edit.id == "wrong-term" and new and not target.miss.is_empty:
        addition = pair.adding("constraint-dropped", new)
        if (nearness := target.run(addition.tree)).f1 == 1:
            return addition, nearness
    return None


def _gives_its_answer(miss: Miss, tree: Tree) -> bool:
    """Return whether the agent's query, sent straight to the graph, gives what the agent got."""
    given = miss.source.table if miss.source and miss.source.table else miss.answer

    if len(given.rows) > MANY_ROWS:
        return miss.probes.count_rows(tree) == len(given.rows)

    def is_same(table: Table) -> bool:
        again = miss.as_graded(tree.text, table.as_answer())
        if len(again.rows) != len(given.rows):
            return False
        is_enough = again.rows == given.rows or tree.query.is_cut
        return is_enough or Expected(as_table(again)).lenient(given).f1 == 1

    return bool(miss.probes.ask(first_rows(tree, len(given.rows) + 1), "is its answer", is_same))


def _claim(chain: Sequence[Edit], nearness: Nearness) -> Claim:
    first = chain[0]
    evidence = f"{' and '.join(each.told('its') for each in chain)}, its query returns "
    is_removal = first.is_rewrite or not first.new
    is_swap = (
        first.old and first.id in ("wrong-term", "missing-hop") and not {"?", " "} & set(first.old)
    )
    swap = f"it has {first.old} where {first.new} is needed"
    return Claim(
        first.id,
        Proof.TWO_EDITS if chain[1:] else Proof.REMOVAL if is_removal else Proof.MEND,
        f"{first.remark}: " * bool(first.remark) + evidence + nearness.gives,
        habit=swap if is_swap else first.habit or first.remark,
        edit=[Change(old=each.old, new=each.new) for each in chain],
        mended=chain[-1].tree,
    )
