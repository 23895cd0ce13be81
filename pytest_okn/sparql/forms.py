"""The other forms that a key's rows may take: labels for IRIs, and either side of a tie.

They are fetched with the key and stored with it, so that lenient grading needs no graph.
Terms are spelt as in a stored key.
"""

from collections.abc import Callable

from pytest_okn.core.stored import Frozen
from pytest_okn.core.table import Table

Rows = list[list[str]]
Select = Callable[[str], Table]


class Tie(Frozen):
    """Rows that rank alike, of which a LIMIT or an OFFSET keeps only some."""

    rows: Rows
    kept: int
    rank: int = 0


class Order(Frozen):
    ranks: list[int] = []  # one for each of the key's rows, if it is ordered; equal in a tie
    ties: list[Tie] = []
    other_results: list[Rows] = []  # whole results, with a sub-select's tie broken otherwise


class ColumnForms(Frozen):
    # For a value of the key, its labels, or the IRIs that it is the label of.
    stand_ins: dict[str, list[str]] = {}
    # Stand-ins that name other like things too. They explain a miss, and never excuse one.
    ambiguous: dict[str, list[str]] = {}
    # What else could be guessed for the column, each with its labels. None if that is unknown.
    rivals: list[list[str]] | None = None


class Forms(Frozen):
    order: Order = Order()
    columns: list[ColumnForms] = []  # one for each of the key's, or none
    gaps: list[str] = []  # what could not be fetched, and why
    met_outage: bool = False  # so another try may close the gaps
