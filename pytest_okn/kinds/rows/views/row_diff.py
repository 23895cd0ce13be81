"""An answer's rows against the key's, with no row called what it is not."""

from collections.abc import Callable
from collections.abc import Hashable
from collections.abc import Mapping
from collections.abc import Sequence
from collections.abc import Set
from typing import Literal

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.compare.alignment import Columns
from pytest_okn.kinds.rows.compare.display import show_names
from pytest_okn.kinds.rows.compare.matching import match_rows
from pytest_okn.report.page.views import View
from pytest_okn.report.page.views import rows
from pytest_okn.report.page.views import tables
from pytest_okn.util.text import counted

_TITLE = "Its rows against the key's"


def row_diff(key: Table, answer: Answer | None, tolerance: float | None, most: int) -> View:
    """Return the page's view of missing, extra and matched rows, up to ``most`` of each."""
    key_rows = key.as_answer().rows
    if answer is None:
        title = f"{counted(len(key_rows), 'row')} in the key"
        only = rows(title, key.columns, key_rows, most, look="missing")
        return tables(_TITLE, "Nothing was handed in.", [only])

    sides = _Sides(key, answer, tolerance)
    missing, extra = sides.leftovers()
    scarce, repeated = sides.on_both_sides(missing, extra)
    order = [at for _, at in sides.pairing]
    order += [at for at in range(len(answer.columns)) if at not in order]
    unpaired = [at for at in range(len(key.columns)) if at not in dict(sides.pairing)]
    added = list(range(len(sides.pairing), len(order)))
    if not sides.pairing:
        unpaired, added = [], []

    def of_key(what: str, numbers: set[int]) -> View:
        title, cells = (
            f"{counted(len(numbers), 'row')} {what}",
            [key_rows[n] for n in sorted(numbers)],
        )
        return rows(title, key.columns, cells, most, look="missing", uncompared=unpaired)

    def of_answer(what: str, numbers: set[int], look: Literal["extra", "match"]) -> View:
        title, names = (
            f"{counted(len(numbers), 'row')} {what}",
            [answer.columns[at] for at in order],
        )
        cells = [[answer.rows[n][at] for at in order] for n in sorted(numbers)]
        return rows(title, names, cells, most, look=look, uncompared=added)

    parts = [
        of_key("in the key, not in the answer", missing - scarce),
        of_key("that the key has more often than the answer", scarce),
        of_answer("in the answer, not in the key", extra - repeated, "extra"),
        of_answer("that the answer has more often than the key", repeated, "extra"),
        of_answer("in both", set(range(len(answer.rows))) - extra, "match"),
    ]
    notes = ["The answer has no rows."] * (not answer.rows)
    if added:
        notes.append(
            f"Only the answer has {show_names(answer.columns[order[at]] for at in added)}."
        )
    if unpaired:
        notes.append(f"Only the key has {show_names(key.columns[at] for at in unpaired)}.")
    if added or unpaired:
        notes.append("The rows are compared on the other columns.")
    return tables(_TITLE, " ".join(notes), [part for part in parts if part["count"]])


class _Sides:
    """A key and an answer, cut down to the columns that they share."""

    def __init__(self, key: Table, answer: Answer, tolerance: float | None) -> None:
        self._of_key, self._of_answer = range(len(key.rows)), range(len(answer.rows))
        pairs = []
        if key.rows and answer.rows and key.columns and answer.columns:
            columns = Columns(key, answer, tolerance=tolerance)
            pairs = columns.align(by_name=columns.have_same_names).pairs
        if len(key.columns) != len(answer.columns):
            pairs = [pair for pair in pairs if pair.may_match_more_than(0)]
        self.pairing = [(pair.key_at, pair.answer_at) for pair in pairs]
        self._links = [pair.link for pair in pairs]

    def leftovers(self) -> tuple[set[int], set[int]]:
        """Return the numbers of the key's rows, and of the answer's, that have no match."""
        pairs = match_rows(self._links) if self._links else {}
        return set(self._of_key) - pairs.keys(), set(self._of_answer) - set(pairs.values())

    def on_both_sides(self, missing: set[int], extra: set[int]) -> tuple[set[int], set[int]]:
        """Return the unmatched rows that the other table has too, only fewer times.

        They are the row numbers among the key's ``missing``, and among the answer's ``extra``.
        """
        if len(missing) == len(self._of_key):
            return set(), set()
        return (
            _found(
                {n: tuple([link.key[n] for link in self._links]) for n in missing},
                lambda some: self._matched(some, self._of_answer).keys(),
            ),
            _found(
                {n: tuple([link.answer[n] for link in self._links]) for n in extra},
                lambda some: set(self._matched(self._of_key, some).values()),
            ),
        )

    def _matched(self, of_key: Sequence[int], of_answer: Sequence[int]) -> dict[int, int]:
        pairs = match_rows([link.cut_to(of_key, of_answer) for link in self._links])
        return {of_key[own]: of_answer[other] for own, other in pairs.items()}


def _found(values: Mapping[int, Hashable], matched: Callable[[list[int]], Set[int]]) -> set[int]:
    """Return the numbers of the rows in ``values`` that match some row of the other table.

    ``matched`` pairs the given rows one to one, and returns those that found a partner. Nearly
    equal numbers compete for one partner, so the rest are tried again until none finds one.
    """
    left = {value: number for number, value in values.items()}
    while left and (found := matched(list(left.values()))):
        left = {value: number for value, number in left.items() if number not in found}
    return {number for number, value in values.items() if value not in left}
