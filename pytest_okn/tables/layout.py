"""Taking a table's layout out of its data: a title above the header, and a row of totals."""

import math
import re
from collections.abc import Sequence

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Cell
from pytest_okn.tables.key_types import KeyTypes
from pytest_okn.tables.numbers import exact_value

_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum)\s*(?::\s*(?P<figure>\S*))?", re.IGNORECASE)
_ROUNDING = 0.01  # the figures that were added up may have been rounded since


def without_title(answer: Answer, types: KeyTypes) -> Answer:
    """Return a one-column answer with its first row as the header, if its header is really a title.

    That is so if the row names one of the key's columns and is not one of its values, and the
    present header names none. Any other answer is returned unchanged.
    """
    if len(answer.columns) != 1 or not answer.rows:
        return answer
    first = str(answer.rows[0][0])
    if types.is_text(first) or not types.is_name(first) or types.is_name(answer.columns[0]):
        return answer
    return Answer.model_construct(columns=[first.strip()], rows=answer.rows[1:])


def without_totals(answer: Answer, types: KeyTypes) -> Answer:
    """Drop a last row labelled "Total" or "Sum", if it adds up and the key has no such row.

    A company may be called Total, so the label alone is not enough.
    """
    if len(answer.rows) < 2 or not types.has_a_key:
        return answer
    *body, last = answer.rows
    label = next(filter(None, (_TOTAL.fullmatch(str(cell).strip()) for cell in last)), None)
    if not label or types.is_text(label[0]):
        return answer
    columns = list(zip(*body, strict=True))
    if _number(label["figure"]) == len(body) or any(map(_is_total, last, columns)):
        return Answer.model_construct(columns=answer.columns, rows=body)
    return answer


def _is_total(cell: Cell, column: Sequence[Cell]) -> bool:
    """Whether the cell is the sum of a column of numbers, or the count of any other."""
    if (figure := _number(cell)) is None:
        return False
    numbers = [number for each in column if (number := _number(each)) is not None]
    if not numbers:
        return figure == len(column)
    is_whole = all(number.is_integer() for number in [figure, *numbers])
    return math.isclose(figure, sum(numbers), rel_tol=0 if is_whole else _ROUNDING)


def _number(cell: Cell) -> float | None:
    value = exact_value(str(cell).strip())
    return None if value is None else float(str(value))
