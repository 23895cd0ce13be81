"""An answer's rows against the key's, with no row called what it is not."""

from collections.abc import Callable
from collections.abc import Hashable
from collections.abc import Mapping
from collections.abc import Sequence
from functools import partial
from typing import Literal

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.compare.display import show_names
from pytest_okn.kinds.rows.compare.strict import compare
from pytest_okn.report.page.views import View
from pytest_okn.report.page.views import rows
from pytest_okn.report.page.views import tables
from pytest_okn.util.text import counted

_TITLE = "Its rows against the key's"
_Pairing = Sequence[tuple[int, int]]  # (key column, answer column)


def row_diff(key: Table, answer: Answer | None, tolerance: float | None, most: int) -> View:
    """Return the page's view of missing, extra and matched rows, up to ``most`` of each."""
    key_rows = key.as_answer().rows
    if answer is None:
        title = f"{counted(len(key_rows), 'row')} in the key"
        only = rows(title, key.columns, key_rows, most, look="missing")
        return tables(_TITLE, "Nothing was handed in.", [only])

    sides = _Sides(key, answer, tolerance)
    missing, extra = sides.unmatched(range(len(key.rows)), range(len(answer.rows)))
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
        self._compare = partial(compare, tolerance=tolerance)
        self._key, self._answer = key, answer
        self.pairing: _Pairing = self._compare(key, answer).pairing
        if len(key.columns) != len(answer.columns):
            self.pairing = [pair for pair in self.pairing if self._shares_a_value(pair)]

    def _shares_a_value(self, pair: tuple[int, int]) -> bool:
        key_rows, answer_rows = range(len(self._key.rows)), range(len(self._answer.rows))
        return len(self._unmatched([pair], key_rows, answer_rows)[0]) < len(key_rows)

    def unmatched(
        self, of_key: Sequence[int], of_answer: Sequence[int]
    ) -> tuple[set[int], set[int]]:
        """Match the rows with these numbers. Return the key's and the answer's leftovers."""
        return self._unmatched(self.pairing, of_key, of_answer)

    def _unmatched(
        self, pairing: _Pairing, of_key: Sequence[int], of_answer: Sequence[int]
    ) -> tuple[set[int], set[int]]:
        if not pairing:
            return set(of_key), set(of_answer)
        names = [str(number) for number in range(len(pairing))]  # alike, so they pair by name
        key = {n: tuple([self._key.rows[n][at] for at, _ in pairing]) for n in of_key}
        answer = {n: [self._answer.rows[n][at] for _, at in pairing] for n in of_answer}
        found = self._compare(
            Table(tuple(names), list(key.values())),
            Answer.model_construct(columns=names, rows=list(answer.values())),
        )
        left = set(map(id, (*found.missing, *found.extra)))
        return (
            {n for n, row in key.items() if id(row) in left},
            {n for n, row in answer.items() if id(row) in left},
        )

    def on_both_sides(self, missing: set[int], extra: set[int]) -> tuple[set[int], set[int]]:
        """Return the leftover rows that the other side does have, only not as often."""
        all_of_key, all_of_answer = range(len(self._key.rows)), range(len(self._answer.rows))
        return (
            _found(
                {n: tuple(self._key.rows[n][at] for at, _ in self.pairing) for n in missing},
                lambda some: self.unmatched(some, all_of_answer)[0],
            ),
            _found(
                {n: repr([self._answer.rows[n][at] for _, at in self.pairing]) for n in extra},
                lambda some: self.unmatched(all_of_key, some)[1],
            ),
        )


def _found(values: Mapping[int, Hashable], unmatched: Callable[[list[int]], set[int]]) -> set[int]:
    """Return the numbers of the rows that have a match on the other side.

    Two spellings of a row compete for one match, so the rest are tried until none finds one.
    """
    left = {value: number for number, value in values.items()}
    while left and len(still := unmatched(list(left.values()))) < len(left):
        left = {value: number for value, number in left.items() if number in still}
    return {number for number, value in values.items() if value not in left}
