"""Rules about a key's columns: each must be able to tell a right answer from a wrong one."""

import itertools
from collections.abc import Iterator
from collections.abc import Sequence
from decimal import Decimal

from pytest_okn.checks.findings import Finding
from pytest_okn.core.table import INTEGER_TYPES
from pytest_okn.core.table import Term
from pytest_okn.core.table import is_numeric
from pytest_okn.graph.keys import Key
from pytest_okn.kinds.rows.compare.cells import KeyColumn
from pytest_okn.kinds.rows.compare.cells import codes_of
from pytest_okn.tables.numbers import exact_value

_NOISE = Decimal("1e-12")  # sums in another order differ by less
# A long column has a few close values by chance, so there a share of them must be.
_SHORT_COLUMN = 20
_CLOSE_SHARE = 0.2


def check_close_values(key: Key, tolerance: float | None) -> Iterator[Finding]:
    """Find a column whose numbers lie within the tolerance of each other."""
    for at, name in enumerate(key.columns):
        cells = [row[at] for row in key.table.rows]
        numbers = _numbers(cells)
        if len(numbers) < 2 or all(term.datatype in INTEGER_TYPES for term in numbers.values()):
            continue
        column = KeyColumn(list(numbers.values()), tolerance=tolerance)
        matches = column.matches([term.value for term in numbers.values()])
        close = [
            (low, high)
            for (first, low), (second, high) in itertools.pairwise(enumerate(numbers))
            # Both ways, since an integer is matched exactly and its neighbour may not be.
            if column.codes[second] in codes_of(matches[first])
            or column.codes[first] in codes_of(matches[second])
            if _gap(low, high) > _NOISE
        ]
        confused = {number for pair in close for number in pair}
        enough = 1 if len(numbers) <= _SHORT_COLUMN else _CLOSE_SHARE * len(numbers)
        if len(confused) >= enough:
            low, high = min(close, key=lambda pair: _gap(*pair))
            finer = Decimal(1).scaleb((_gap(low, high) / 2).adjusted())
            yield Finding(
                rule="close-values",
                problem=f"{len(confused)} of the {len(numbers)} values of ?{name} lie within the "
                "tolerance of another, so a wrong one would pass",
                details=[f"such as {numbers[low].value} and {numbers[high].value}"],
                remedy=f"Add `#+ tolerance: {finer:f}`, and ask for the values unrounded.",
            )


def _numbers(cells: Sequence[Term | None]) -> dict[Decimal, Term]:
    """The distinct finite numbers, in ascending order."""
    terms = (cell for cell in set(cells) if cell and is_numeric(cell.datatype))
    values = ((exact_value(term.value), term) for term in terms)
    finite = {Decimal(value): term for value, term in values if isinstance(value, int | Decimal)}
    return dict(sorted(finite.items()))


def _gap(low: Decimal, high: Decimal) -> Decimal:
    return (high - low) / max(abs(low), abs(high))
