"""The other forms that a key's rows may take: labels for IRIs, and either side of a tie.

They are fetched with the key and stored with it, so that lenient grading needs no graph.
Terms are spelt as in a stored key.
"""

import itertools

from pytest_okn.core.format_1 import GAP
from pytest_okn.core.stored import Frozen
from pytest_okn.util.text import one_line

Rows = list[list[str]]


class Tie(Frozen):
    """Rows that rank alike, of which a LIMIT or an OFFSET keeps only some."""

    rows: Rows
    kept: int
    rank: int = 0


class Order(Frozen):
    ranks: list[int] = []  # one for each of the key's rows, if it is ordered; equal in a tie
    ties: list[Tie] = []
    other_results: list[Rows] = []  # whole results, with a sub-select's tie broken otherwise
    widened_results: list[Rows] = []  # whole results, with all of a sub-select's tie kept

    @property
    def other_rows(self) -> Rows:
        """The rows that an answer could have by keeping other rows that tie at the key's LIMIT."""
        tied = (tie.rows for tie in self.ties)
        return list(itertools.chain(*tied, *self.other_results, *self.widened_results))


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
    gaps: list[str] = []  # the look-ups that failed or timed out, and so are to be made again
    limits: list[str] = []  # those that no other try would help, as when the key is too large
    met_outage: bool = False  # whether the endpoint failed whatever the query

    def failed(self, look_up: str) -> str | None:
        """Return why the query for a key's ``look_up``, such as "labels", failed, or else None."""
        return _about(look_up, self.gaps)

    def unknown(self, look_up: str) -> str | None:
        """Return why a key's ``look_up``, such as "labels", is unknown, or None if it is known.

        Its query may have failed, or met a limit such as the key's size.
        """
        return _about(look_up, [*self.gaps, *self.limits])


def gap_for(look_up: str, error: Exception) -> str:
    return f"{GAP.format(look_up)}: {one_line(str(error), 200).rstrip('.')}"


def _about(look_up: str, gaps: list[str]) -> str | None:
    return next((gap for gap in gaps if gap.startswith(GAP.format(look_up))), None)
