"""What the key's types say about a cell that can be read in two ways, as ``1,2`` can."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Table
from pytest_okn.core.table import is_numeric
from pytest_okn.tables.numbers import has_a_fraction

ColumnType = Literal["text", "whole", "decimal"]

_DATES = {XSD + name for name in ("date", "dateTime", "dateTimeStamp")}


class KeyTypes:
    """The key's names, values and types, for reading a cell that is ambiguous.

    Without a key nothing is known, and the file alone decides.
    """

    def __init__(self, key: Table | None = None) -> None:
        self._key = key or Table((), [])

    @property
    def has_one_column(self) -> bool:
        return len(self._key.columns) == 1

    @property
    def has_a_key(self) -> bool:
        return bool(self._key.columns)

    def is_name(self, cell: str) -> bool:
        """Whether the cell is the name of one of the key's columns, in any letter case."""
        return cell.strip().removeprefix("?").lower() in map(str.lower, self._key.columns)

    def is_text(self, cell: str) -> bool:
        """Return whether the answer key has this very text as a value that is not a number."""
        return cell.strip() in self._texts

    @cached_property
    def quoted(self) -> set[str]:
        """The key's text values that start with a double quote.

        A value is left out if the key also has it without the quotes.
        """
        texts = self._texts
        return {text for text in texts if text.startswith('"') and text.strip('"') not in texts}

    @cached_property
    def days(self) -> set[str]:
        """The days of the key's dates and timestamps, as YYYY-MM-DD."""
        terms = (term for row in self._key.rows for term in row if term)
        return {term.value[:10] for term in terms if term.datatype in _DATES}

    def of_column(self, name: str, cells: Sequence[str]) -> ColumnType | None:
        """Return the type of the key's column that an answer's column stands for, if known."""
        if named := self._types.get(name.strip()):
            return named
        filled = [cell for cell in cells if cell.strip()]
        if filled and 2 * sum(map(self.is_text, filled)) > len(filled):
            return "text"
        numeric = set(self._types.values()) - {"text"}
        if len(numeric) == 1:
            return numeric.pop()
        return "text" if self._types and not numeric else None

    @cached_property
    def _texts(self) -> set[str]:
        terms = (term for row in self._key.rows for term in row if term)
        return {term.value.strip() for term in terms if not is_numeric(term.datatype)}

    @cached_property
    def _types(self) -> dict[str, ColumnType]:
        types: dict[str, ColumnType] = {}
        for at, name in enumerate(self._key.columns):
            terms = [row[at] for row in self._key.rows]
            if numbers := [term.value for term in terms if term and is_numeric(term.datatype)]:
                types[name] = "decimal" if any(map(has_a_fraction, numbers)) else "whole"
            elif any(terms):
                types[name] = "text"
        return types


NO_KEY = KeyTypes()
