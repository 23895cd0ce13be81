"""How two results of one query differ."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from pytest_okn.core.text import counted
from pytest_okn.core.text import one_line
from pytest_okn.sparql.keys import Key

_Rows = list[tuple[str, ...]]


@dataclass(frozen=True)
class Drift:
    gone: _Rows
    new: _Rows

    @classmethod
    def between(cls, old: Key, now: Key) -> Self:
        # The columns of SELECT * may come in any order.
        order = now.columns if sorted(old.columns) == sorted(now.columns) else old.columns
        before, after = _rows(old, order), _rows(now, now.columns)
        return cls(sorted((before - after).elements()), sorted((after - before).elements()))

    def __bool__(self) -> bool:
        return bool(self.gone or self.new)

    def __str__(self) -> str:
        return f"{counted(len(self.gone), 'row')} gone, {len(self.new)} new"

    def lines(self, most: int) -> list[str]:
        """The rows as a diff shows them, up to ``most`` of each sign."""
        lines = []
        for sign, rows in (("-", self.gone), ("+", self.new)):
            lines += [one_line(f"{sign} {' '.join(row)}") for row in rows[:most]]
            if len(rows) > most:
                lines.append(f"{sign} ... and {len(rows) - most} more")
        return lines


def _rows(key: Key, order: list[str]) -> Counter[tuple[str, ...]]:
    """A blank node's label is new in each result, so it is no difference."""
    places = [key.columns.index(column) for column in order]
    return Counter(
        tuple("[]" if row[at].startswith("_:") else row[at] for at in places) for row in key.rows
    )
