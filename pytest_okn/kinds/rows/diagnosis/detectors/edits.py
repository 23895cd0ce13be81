"""Detectors that run edits: of the agent's query until it gives the key, or the other way round."""

import functools
import itertools
import re
from collections import Counter
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from dataclasses import replace
from typing import Any
from typing import NamedTuple
from typing import cast

from pytest_okn.core.grade import Change
from pytest_okn.core.grade import f1_of
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.graph.facts import is_label
from pytest_okn.graph.forms import Forms
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.claims import found_nothing
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.claims import is_yes_or_no
from pytest_okn.kinds.rows.diagnosis.claims import unbound_columns
from pytest_okn.kinds.rows.diagnosis.edits import edits_of
from pytest_okn.kinds.rows.diagnosis.edits.pair import NO_QUERY
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.edits.pair import conditions
from pytest_okn.kinds.rows.diagnosis.guesses import terms_behind
from pytest_okn.kinds.rows.diagnosis.miss import MANY_ROWS
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.miss import shared_columns
from pytest_okn.kinds.rows.diagnosis.probes import first_rows
from pytest_okn.kinds.rows.diagnosis.terms import features
from pytest_okn.kinds.rows.diagnosis.terms import own_name
from pytest_okn.kinds.rows.diagnosis.terms import values_in
from pytest_okn.kinds.rows.diagnosis.trace import as_table
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.uses import names_and_strings
from pytest_okn.query.uses import predicates

_MOST_EDITS = 200  # that are made, of which the bound on probes lets fewer run
_MOST_LACKED = 2  # predicates, which one edit can bring in
_MOST_SWAPS = 4
_MOST_PAIRED = 3  # edits that brought the result no nearer
_FEW_ROWS = 2  # a table this small is easily hit by chance
_SAMPLED_ROWS = 200
_WORTH_COUNTING = 0.5  # the share of a sample that is right
_WORTH_FOLLOWING = 0.02  # a gain in F1
_OBO_CURIE = re.compile(r"\b([A-Z][A-Za-z]+)[:_]([0-9]{5,})\b")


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
        """Return how near a query comes. One that fails, or gives far too many rows, is nowhere."""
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
        """Judge a long result by its first rows and their number, which is far quicker."""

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
        """Run the wanted edits until that share of the probes is spent, and yield their results.

        Those that make the two queries more alike go first, and only the first few are run.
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
    """Sort edits by their direction, but lazily: each is parsed, and an early one may succeed."""
    later = []
    for edit in edits:
        if _direction(pair, edit) < 0:
            yield edit
        else:
            later.append(edit)
    yield from sorted(later, key=functools.partial(_direction, pair))


def _differ(table: Answer, other: Answer) -> bool:
    return Counter(map(tuple, table.rows)) != Counter(map(tuple, other.rows))


def mended_query(miss: Miss) -> Iterator[Claim]:
    """Claim that one edit of the agent's query, or two, make it return the key.

    Example: with ``:author`` in place of its ``:editor``, its query returns the key.
    """
    pair, answer = miss.pair, miss.answer
    if not pair or (miss.graded.is_yes_or_no and not is_yes_or_no(answer)):
        return
    target = Target(miss, miss.key_rows, _measure_against_key(miss))
    start = target.measure(answer)
    dead = _dead_parts(miss)
    is_unrelated, is_vague = miss.is_unrelated(pair.tree), not is_telling(miss.key_rows)
    is_far = is_unrelated and len(miss.key_predicates) > _MOST_LACKED
    if start.f1 == 1 or is_far or len(dead) > 2:  # no edit could fail, or none could succeed
        return
    is_plain = not any(each.is_cut or each.aggregates for each in pair.query.selects)
    # One more condition only takes rows away, so the key's values must be there already.
    has_the_values = len(miss.shared) >= _least_width(miss)
    has_more = bool(miss.fit.comparison.extra)

    def is_fair(before: QueryPair, edit: Edit) -> bool:
        if is_vague:  # any query may give a yes or no, so the edit must leave the key's own
            return replace(pair, tree=edit.tree).is_same
        if not set(edit.tree.query.variables).issuperset(miss.needed_but_empty):
            return False  # to drop an empty column hides why it is empty
        is_addition = edit.id == "constraint-dropped" and not edit.old
        can_narrow = has_more and (has_the_values or before is not pair)
        if is_addition and is_plain and not (can_narrow or miss.is_empty):
            return False
        if not edit.new and _loses_what_was_asked(miss, before.tree, edit.tree):
            return False
        kept = {clause.in_its_graph() for clause in edit.tree.query.clauses}
        is_alive = edit.tree.query.dataset != pair.query.dataset or not any(p <= kept for p in dead)
        is_towards = _direction(before, edit) <= 0 or edit.id in ("label-for-iri", "hierarchy")
        return is_alive and is_towards and not _pastes_the_key(pair, edit, is_unrelated)

    def told(before: QueryPair, chain: list[Edit], nearness: Nearness) -> Iterator[Claim]:
        if _gives_its_answer(miss, pair.tree):  # or a server rewrote it
            smaller = None if is_vague else _smallest(before, chain[-1], target)
            last, nearness = smaller or (chain[-1], nearness)
            yield _mend([*chain[:-1], last], nearness)

    tried: list[Edit] = []
    moves: list[Edit] = []  # towards the key's query, each of which changes the result
    best, floor = None, start.f1 + _WORTH_FOLLOWING
    for edit, nearness in target.tried(pair, 0.6, functools.partial(is_fair, pair)):
        if nearness.f1 == 1:
            yield from told(pair, [edit], nearness)
            return
        tried.append(edit)
        if _direction(pair, edit) < 0 and edit.tree.query.variables == pair.query.variables:
            moves += [edit] * nearness.has_changed
            if nearness.recall >= start.recall and nearness.f1 > floor:
                best, floor = edit, nearness.f1
                if len(miss.key_rows.rows) > MANY_ROWS:  # there is no time to look for a better
                    break
    if is_unrelated or is_vague:
        return

    # A count or a top three comes no nearer until all is right. Then a few edits that did
    # something alone, and not enough, are tried together.
    def is_partner(before: QueryPair, edit: Edit) -> bool:
        was_tried = any((edit.id, edit.old, edit.new) == (e.id, e.old, e.new) for e in tried)
        return was_tried and _direction(before, edit) < 0 and is_fair(before, edit)

    for first in [best] if best else moves[: 0 if miss.is_empty else _MOST_PAIRED]:
        before = replace(pair, tree=first.tree)
        wanted = functools.partial(is_fair if best else is_partner, before)
        for edit, nearness in target.tried(before, 0.75, wanted, 0 if best else _MOST_PAIRED):
            if nearness.f1 == 1:
                yield from told(before, [first, edit], nearness)
                return


def other_thing(miss: Miss) -> Iterator[Claim]:
    """Claim that the query's route, though not the key's, is right, and starts at the wrong thing.

    Example: it has ``?town :code "BA"``, and returns the key with ``:york`` as that town.
    """
    if not (pair := miss.pair) or miss.is_empty or miss.fit.f1 == 1:
        return
    given = {text for row in miss.key_rows.rows for text in texts_of(row)}
    own, keys = values_in(pair.tree), values_in(pair.other)
    things = [t for t in keys if isinstance(t, Iri) and t not in own and t.value not in given]
    target = Target(miss, miss.key_rows, _measure_against_key(miss))

    def swaps(old: Node, thing: Iri) -> Iterator[Edit]:
        if isinstance(old, Iri):
            yield pair.swap("wrong-term", pair.tree.substitute({old: thing}), old, thing)
            return
        for triple in pair.query.triples:
            if triple.object == old and isinstance(triple.subject, Var) and triple.is_required:
                yield pair.replacing("wrong-term", triple, Values.of(triple.subject, [thing]))

    edits = (e for old in own if old not in keys for thing in things for e in swaps(old, thing))
    for edit in itertools.islice(edits, _MOST_SWAPS if is_telling(miss.key_rows) else 0):
        if (nearness := target.run(edit.tree)).f1 == 1 and _gives_its_answer(miss, pair.tree):
            edit, nearness = _smallest(pair, edit, target) or (edit, nearness)
            yield _mend([edit], nearness)
            return


def _loses_what_was_asked(miss: Miss, before: Tree, after: Tree) -> bool:
    """Return whether an edit leaves no trace of a value that the question or the key names.

    Such a query no longer asks the question, so it is only by luck if it returns the key. That is
    not so if it still has every value that the key starts from.
    """
    if miss.key and set() < set(values_in(miss.key)) <= set(values_in(after)):
        return False
    left = [own_name(each) for each in values_in(after)]
    lost = (old for old in values_in(before) if not any(own_name(old) in each for each in left))
    return any(map(miss.is_asked_about, lost))


def _dead_parts(miss: Miss) -> list[set[Node]]:
    """Return the sets of clauses that match nothing, of which a mend must leave none whole."""
    if not (miss.is_empty and miss.query and miss.matcher):
        return []
    needs = miss.matcher.fatal(miss.query.query)
    parts = [[need.triple, *filter(None, [need.listing])] for need in needs]
    if any(need.listing or not need.triple.is_required for need in needs):
        return []  # it is enough to mend one of several alternatives
    return [{c.in_its_graph() for c in part} for part in parts or [miss.matcher.dead_join] if part]


def _least_width(miss: Miss) -> int:
    """Return how many of the key's columns a mended query must fill.

    An empty column is excused, unless it is all that is wrong.
    """
    excused = 0 if miss.needed_but_empty and miss.wrong_columns else len(miss.needed_but_empty)
    return min(len(miss.answer.columns) - excused, len(miss.key_rows.columns))


def _measure_against_key(miss: Miss) -> Callable[[Answer], Nearness]:
    """Return the measure of a mend. A query that selects too few columns is held to those."""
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
    """Return whether an edit brings in so much of the key that it would mend any query."""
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
    """Return the mere addition of what an edit put in, if that mends the query as well."""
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


def _mend(chain: Sequence[Edit], nearness: Nearness) -> Claim:
    first = chain[0]
    evidence = f"{' and '.join(_told(each, 'its') for each in chain)}, its query returns "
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


def edited_key(miss: Miss) -> Iterator[Claim]:
    """Claim that one edit of the key gives the agent's rows. That needs no query of the agent's.

    Example: with ``rdfs:subClassOf+`` in place of its ``rdfs:subClassOf*``, the key gives them.
    """
    key, query, answer = miss.key, miss.query, miss.answer
    if not (key and is_telling(answer)) or miss.graded.is_yes_or_no or miss.is_unrelated(query):
        return
    given = Expected(as_table(answer), is_generous=True)

    def against_answer(table: Answer) -> Nearness:
        if len(set(map(tuple, table.rows))) > len(answer.rows) or not is_telling(table):
            return Nearness()
        result = replace(miss.expected, table=as_table(table), forms=Forms())
        return Nearness(float(given.strict(table).f1 == 1 or result.lenient(answer).f1 == 1))

    same = {own: other for other, own in miss.same_columns.items()}
    pair = QueryPair(key, query or NO_QUERY, True, miss.spell, same, _terms_given(miss))
    pair, target = replace(pair, rows_given=len(answer.rows)), Target(miss, answer, against_answer)
    is_small = len(answer.rows) <= _FEW_ROWS

    def hits(pair: QueryPair, but: str = "") -> Iterator[Edit]:
        def wanted(edit: Edit) -> bool:  # one that leads away from its query is not what it did
            fits = len(edit.tree.query.columns) <= len(answer.columns)
            return fits and edit.id != but and (not query or _direction(pair, edit) < 0)

        return (edit for edit, near in target.tried(pair, 0.85, wanted) if near.f1 == 1)

    edit = next(hits(pair), None)
    if not (edit or query or is_small):
        terms, relations = terms_behind(key, miss.graded.table, answer, miss.probes)
        edit = next(hits(replace(pair, more_terms=terms, more_predicates=relations)), None)
    if edit and not (is_small and (any(hits(pair, but=edit.id)) or miss.probes.has_spent(0.85))):
        evidence = "the key gives the agent's rows " + _told(edit, "the key's")
        evidence += f": as if {edit.remark}" * bool(edit.remark)
        change = Change(old=edit.old, new=edit.new, of="key")
        yield Claim(edit.id, Proof.KEY_EDIT, evidence, habit=edit.remark, edit=[change])


def _terms_given(miss: Miss) -> list[Iri]:
    """Return the IRIs that the agent gave to other tools, such as one that lists descendants."""
    text = miss.trace.arguments
    iris = [each for each in (word.strip("<>") for word in text.split()) if "//" in each]
    iris += [f"http://purl.obolibrary.org/obo/{a}_{b}" for a, b in _OBO_CURIE.findall(text)]
    return [Iri(iri) for iri in dict.fromkeys(iris) if is_iri(iri)]


def _told(edit: Edit, whose: str) -> str:
    if edit.old and edit.new:
        return f"with {edit.new} in place of {whose} {edit.old}"
    return f"without {whose} {edit.old}" if edit.old else f"with {edit.new} added"


def _direction(pair: QueryPair, edit: Edit) -> int:
    """Return -1 if an edit makes the two queries more alike, 1 if less alike, and else 0.

    To share more terms is enough, since a new term may bring operators with it.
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
