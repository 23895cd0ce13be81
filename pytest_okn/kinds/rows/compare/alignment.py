"""Finding the pairing of columns under which most rows match.

This is as hard as graph isomorphism, so the search is bounded. It starts from a guess, then
looks for a pairing that loses no row, then one row, then four, and so on. A partial pairing is
dropped as soon as its columns alone lose more than that.
"""

from collections.abc import Callable
from collections.abc import Iterable
from functools import cache
from functools import cached_property
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.compare.cells import CodesFound
from pytest_okn.kinds.rows.compare.cells import KeyColumn
from pytest_okn.kinds.rows.compare.cells import codes_of
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.matching import ColumnLink
from pytest_okn.kinds.rows.compare.matching import count_matches
from pytest_okn.kinds.rows.compare.matching import match_rows

# The bound counts cells compared, never seconds, so that every machine gives the same grade.
SEARCH_CELLS = 20_000_000
SEARCH_PASSES = 60  # over both tables, if that is more
_STEP_CELLS = 200  # what a step costs apart from its cells
_LOOSE_CELLS = 20  # what a cell costs that matches several values
_SAMPLE = 64


class ColumnPair:
    """A key column and an answer column, which is read only as far as needed."""

    def __init__(self, key_at: int, answer_at: int, key: KeyColumn, texts: list[str]) -> None:
        self.key_at, self.answer_at = key_at, answer_at
        self._key, self._texts = key, texts
        self._read: list[CodesFound] = []
        self._misses = 0
        self.likeness = 0  # how much of the sample matches; it only orders the search

    @property
    def sample(self) -> list[str]:
        return self._texts[:: len(self._texts) // _SAMPLE + 1]

    def looks_to_match_more_than(self, rows: int) -> bool:
        """Return whether more than ``rows`` cells could match, reading only the first cells.

        It is never false where ``may_match_more_than`` is true.
        """
        self._read_up_to(_SAMPLE)
        return len(self._texts) - self._misses > rows

    def may_match_more_than(self, rows: int) -> bool:
        """Return whether more than ``rows`` of the answer's cells match some value of the key's."""
        while len(self._texts) - self._misses > rows:
            done = len(self._read)
            if done == len(self._texts):
                return True
            self._read_up_to(2 * done + _SAMPLE)
        return False

    @cached_property
    def link(self) -> ColumnLink:
        self._read_up_to(len(self._texts))
        return ColumnLink.of(
            self._key.codes, self._read, cache(partial(self._key.closest, self._texts))
        )

    def _read_up_to(self, stop: int) -> None:
        more = self._key.matches(self._texts[len(self._read) : stop])
        self._misses += len(more) - sum(map(bool, more))
        self._read += more


class Alignment(NamedTuple):
    """A pairing of columns and the rows that it matches. If ``bounded``, a better may exist."""

    pairs: list[ColumnPair]  # in the key's order, one for each column of the narrower table
    matched: dict[int, int]  # key row -> answer row
    bounded: bool


class Columns:
    """The columns of two tables, each with at least one row and one column."""

    def __init__(self, key: Table, answer: Answer, *, tolerance: float | None = None) -> None:
        self._key, self._answer, self._tolerance = key, answer, tolerance
        self._key_columns = [
            KeyColumn(list(map(itemgetter(at), key.rows)), tolerance=tolerance)
            for at in range(len(key.columns))
        ]
        self._texts = [
            texts_of(map(itemgetter(at), answer.rows)) for at in range(len(answer.columns))
        ]
        self._pairs = [
            [ColumnPair(i, j, column, texts) for j, texts in enumerate(self._texts)]
            for i, column in enumerate(self._key_columns)
        ]
        for column, pairs in zip(self._key_columns, self._pairs, strict=True):
            # Where IRIs come in full, their short forms need not be worked out.
            in_full = [column.count_full_iris(pair.sample) for pair in pairs]
            for pair, full in zip(pairs, in_full, strict=True):
                pair.likeness = (
                    full if any(in_full) else sum(map(bool, column.matches(pair.sample)))
                )

    @property
    def have_same_names(self) -> bool:
        """Whether both tables have the same column names, which then decide the pairing."""
        return sorted(self._key.columns) == sorted(self._answer.columns)

    @property
    def match_across_names(self) -> bool:
        """Whether a sample of some answer column has values of a key column with another name."""
        key, answer = self._key.columns, self._answer.columns
        pairs = (pair for each in self._pairs for pair in each)
        return any(p.likeness and key[p.key_at] != answer[p.answer_at] for p in pairs)

    def align(self, *, by_name: bool) -> Alignment:
        """Return the pairing that matches most rows. ``by_name`` pairs only columns of one name."""
        key, answer = self._key, self._answer
        choices: Iterable[Iterable[ColumnPair]] = self._pairs
        chosen = _answer_column
        if len(answer.columns) < len(key.columns):
            choices, chosen = zip(*self._pairs, strict=True), _key_column
        slots = [
            [
                p
                for p in pairs
                if not by_name or key.columns[p.key_at] == answer.columns[p.answer_at]
            ]
            for pairs in choices
        ]
        search = partial(_PairingSearch, slots, chosen, len(key.rows), len(answer.rows))
        found = search().run()
        if found.bounded and len(key.columns) == len(answer.columns):
            guided = search(self._contents()).run()
            if len(guided.matched) > len(found.matched):
                # A guide can mislead, so only a pairing that loses no row is surely the best.
                most = min(len(key.rows), len(answer.rows))
                return guided._replace(bounded=len(guided.matched) < most)
        return found

    def _contents(self) -> ColumnLink:
        """Return each row's values, in any order, as one more column that needs no pairing.

        It tells columns apart that look alike by themselves and in small groups.
        """
        width = len(self._key.columns)
        pool = KeyColumn(
            [term for row in self._key.rows for term in row], tolerance=self._tolerance
        )
        key = (pool.codes[at : at + width] for at in range(0, len(pool.codes), width))
        columns = (
            [min(codes_of(match), default=0) for match in pool.matches(texts)]
            for texts in self._texts
        )
        codes: dict[tuple[int, ...], int] = {}
        return ColumnLink(
            key=[codes.setdefault(tuple(sorted(row)), len(codes) + 1) for row in key],
            answer=[codes.get(tuple(sorted(row))) for row in zip(*columns, strict=True)],
            loose=False,
        )


def _key_column(pair: ColumnPair) -> int:
    return pair.key_at


def _answer_column(pair: ColumnPair) -> int:
    return pair.answer_at


class _OutOfWork(Exception):
    pass


class _PairingSearch:
    """Fills each slot, a column of the narrower table, with one of its pairs."""

    def __init__(
        self,
        slots: list[list[ColumnPair]],
        chosen: Callable[[ColumnPair], int],
        key_rows: int,
        answer_rows: int,
        *guides: ColumnLink,
    ) -> None:
        self._guides = guides
        self._slots = [sorted(slot, key=lambda pair: -pair.likeness) for slot in slots]
        self._chosen = chosen
        self._rows = key_rows + answer_rows
        self._most = min(key_rows, answer_rows)
        self._work = max(SEARCH_CELLS, SEARCH_PASSES * self._rows * len(slots))
        self._best = self._guess()
        self._matched = match_rows([pair.link for pair in self._best])
        self._counts = {frozenset(self._best): len(self._matched)}
        self._floor = 0  # only a pairing that matches more rows than this is of interest

    def run(self) -> Alignment:
        loss, bounded = 0, False
        try:
            if self._guides:
                self._descend_greedily()
            while len(self._matched) < self._most:
                self._floor = max(self._most - loss - 1, len(self._matched))
                slots = [
                    [pair for pair in slot if pair.looks_to_match_more_than(self._floor)]
                    for slot in self._slots
                ]
                self._extend([], sorted(slots, key=len))
                if self._floor == len(self._matched):
                    break
                loss = 4 * loss or 1
        except (_OutOfWork, RecursionError):
            bounded = True
        return Alignment(sorted(self._best, key=_key_column), self._matched, bounded)

    def _guess(self) -> list[ColumnPair]:
        """Pair the most alike columns first. The guess stands if no pairing matches any row."""
        guess, key_columns, answer_columns = [], set(), set()
        pairs = (pair for slot in self._slots for pair in slot)
        for pair in sorted(pairs, key=lambda pair: -pair.likeness):
            if pair.key_at not in key_columns and pair.answer_at not in answer_columns:
                guess.append(pair)
                key_columns.add(pair.key_at)
                answer_columns.add(pair.answer_at)
        return guess

    def _descend_greedily(self) -> None:
        """Pair the columns greedily, once for each partner of the first, and keep the best.

        This finds a pairing for a partly right answer, which the full search in ``run`` would not
        reach within its work limit.
        """
        for first in self._slots[0]:
            pairs = [first]
            for slot in self._slots[1:]:
                taken = set(map(self._chosen, pairs))
                longer = [[*pairs, pair] for pair in slot if self._chosen(pair) not in taken]
                pairs = max(longer, key=self._count)
            self._consider(pairs)
            if len(self._matched) == self._most:
                return

    def _extend(self, pairs: list[ColumnPair], slots: list[list[ColumnPair]]) -> None:
        if not slots:
            self._consider(pairs)
            return
        self._spend(len(slots[0]))
        taken = set(map(self._chosen, pairs))
        free = [
            pair
            for pair in slots[0]
            if self._chosen(pair) not in taken and pair.may_match_more_than(self._floor)
        ]
        for pair in free:
            if self._floor == self._most:
                return
            self._spend(_STEP_CELLS)
            extended = [*pairs, pair]
            nothing_to_save = len(free) == 1 or len(slots) <= 2
            if nothing_to_save or self._count(extended) > self._floor:
                self._extend(extended, slots[1:])

    def _consider(self, pairs: list[ColumnPair]) -> None:
        known = self._counts.get(frozenset(pairs))
        if known is None or known > self._floor:
            matched = match_rows(self._paid_links(pairs))
            self._counts[frozenset(pairs)] = len(matched)
            if len(matched) > len(self._matched):
                self._best, self._matched = pairs, matched
                self._floor = max(self._floor, len(matched))

    def _count(self, pairs: list[ColumnPair]) -> int:
        identity = frozenset(pairs)
        if identity not in self._counts:
            self._counts[identity] = count_matches([*self._paid_links(pairs), *self._guides])
        return self._counts[identity]

    def _paid_links(self, pairs: list[ColumnPair]) -> list[ColumnLink]:
        links = [pair.link for pair in pairs]
        loose = any(link.loose for link in links)
        self._spend(self._rows * (len(links) + _LOOSE_CELLS * loose))
        return links

    def _spend(self, cells: int) -> None:
        self._work -= cells
        if self._work < 0:
            raise _OutOfWork
