"""Rows that must come in the key's order."""

import bisect
import dataclasses
from collections import defaultdict
from collections.abc import Sequence

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Row
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.kinds.rows.compare.strict import Comparison
from pytest_okn.kinds.rows.compare.strict import compare
from pytest_okn.util.text import counted


def _misplaced(key: Table, ranks: Sequence[int], comparison: Comparison) -> list[int]:
    """Return the fewest matched rows of the key without which the rest are in order."""
    pairs = sorted(comparison.pairs, key=comparison.pairs.__getitem__)
    ranks_left: dict[Row, list[int]] = defaultdict(list)  # a repeated row may take any of its ranks
    for row in sorted(pairs, key=ranks.__getitem__, reverse=True):
        ranks_left[key.rows[row]].append(ranks[row])

    # The longest run that never goes back, by patience sorting.
    last_ranks: list[int] = []
    last_rows: list[int] = []
    before: dict[int, int | None] = {}
    for row in pairs:
        rank = ranks_left[key.rows[row]].pop()
        length = bisect.bisect_right(last_ranks, rank)
        before[row] = last_rows[length - 1] if length else None
        last_ranks[length : length + 1], last_rows[length : length + 1] = [rank], [row]
    kept = last_rows[-1] if last_rows else None
    while kept is not None:
        kept = before.pop(kept)
    return list(before)


def in_order(
    key: Table,
    ranks: Sequence[int],
    answer: Answer,
    comparison: Comparison,
    tolerance: float | None,
) -> Comparison:
    """Return ``comparison``, with each row that is out of order counted as missing and as extra.

    ``ranks`` has each key row's place in the order. If it is empty, any order will do.
    """
    if not (ranks and (wrong := _misplaced(key, ranks, comparison))):
        return comparison
    if comparison.f1 == 1 and _fit_their_places(key, ranks, answer, comparison, tolerance):
        return comparison
    return dataclasses.replace(
        comparison,
        matched=comparison.matched - len(wrong),
        missing=[*comparison.missing, *(key.rows[row] for row in wrong)],
        extra=[*comparison.extra, *(answer.rows[comparison.pairs[row]] for row in wrong)],
        diagnostic=comparison.diagnostic or f"{counted(len(wrong), 'row')} out of order",
    )


def _fit_their_places(
    key: Table,
    ranks: Sequence[int],
    answer: Answer,
    comparison: Comparison,
    tolerance: float | None,
) -> bool:
    """Return whether each answer row matches a key row of the rank at which it stands.

    A row that matches several of the key's may have been paired with one of another rank.
    """
    names = [str(at) for at in range(len(key.columns) + 1)]
    ranked = [(*row, Term("literal", str(rank))) for row, rank in zip(key.rows, ranks, strict=True)]
    placed = [
        [*(row[at] for _, at in comparison.pairing), rank]
        for row, rank in zip(answer.rows, sorted(ranks), strict=True)
    ]
    given = Answer.model_construct(columns=names, rows=placed)
    return compare(Table(tuple(names), ranked), given, tolerance=tolerance).f1 == 1
