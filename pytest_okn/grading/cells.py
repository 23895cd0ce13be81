"""Which of a key column's values an answer's cell matches.

Each distinct value in a key column gets a code, so that everything above this module compares
small integers. A cell can match several codes: 1.0007 matches both 1.0004 and 1.0011.
"""

import re
from bisect import bisect_left
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Hashable
from collections.abc import Iterable
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Cell
from pytest_okn.core.table import Term
from pytest_okn.grading.identifiers import IriIndex
from pytest_okn.grading.numbers import REACH
from pytest_okn.grading.numbers import exact_value
from pytest_okn.grading.numbers import position

Codes = range | tuple[int, ...]  # ascending

_INTEGERS = (
    "integer int long short byte nonNegativeInteger nonPositiveInteger positiveInteger "
    "negativeInteger unsignedLong unsignedInt unsignedShort unsignedByte"
)
_KIND_BY_DATATYPE: dict[str | None, str] = {
    **{XSD + name: "exact" for name in _INTEGERS.split()},
    **{XSD + name: "decimal" for name in ("decimal", "double", "float")},
    XSD + "boolean": "boolean",
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_BLANK_LABEL = re.compile(r"_:\S+|nodeID://\S+|(?:bn?|genid-?)[0-9]+|[Nn]?[0-9a-f]{24,40}")


def texts_of(cells: Iterable[Cell]) -> list[str]:
    """Cells as they are compared. A JSON number or boolean counts as its own spelling."""
    return [normalize("NFC", c.strip()) if isinstance(c, str) else _spelling(c) for c in cells]


def _spelling(cell: bool | int | float | None) -> str:
    if isinstance(cell, float):
        return repr(cell)
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else str(Decimal(cell))  # str() refuses an int of 4,300 digits


def _meaning(term: Term | None) -> tuple[str, Hashable]:
    """A key cell's kind, and what it has in common with every equal cell of that kind."""
    if term is None:
        return "text", ""
    form, text, datatype, _ = term
    if form == "bnode":
        return "blank", None
    text = normalize("NFC", text.strip())
    kind = "iri" if form == "iri" else _KIND_BY_DATATYPE.get(datatype, "text")
    if kind == "iri" or kind == "text":
        return kind, text
    if kind == "decimal" and (place := position(text)) is not None:
        return kind, place
    if kind == "boolean":
        return (kind, _TRUTH[text.lower()]) if text.lower() in _TRUTH else ("text", text)
    value = _exact(text)
    return ("text", text) if value is None else ("exact", value)


def _exact(text: str) -> Hashable:
    """An int where that is quicker; it is equal to the same Decimal."""
    return int(text) if len(text) < 19 and text.isascii() and text.isdigit() else exact_value(text)


class KeyColumn:
    def __init__(self, terms: Sequence[Term | None]) -> None:
        rows_by_kind: defaultdict[str, list[int]] = defaultdict(list)
        values: list[Any] = []
        for row, (kind, value) in enumerate(map(_meaning, terms)):
            rows_by_kind[kind].append(row)
            values.append(value)

        self.codes = [0] * len(terms)
        self._decimals: list[float] = []  # ascending; the index is the code
        self._finders: list[Callable[[str], int | None]] = []
        count = 0
        for kind in sorted(rows_by_kind, key=lambda kind: kind != "decimal"):
            rows = rows_by_kind[kind]
            distinct = list(dict.fromkeys(map(values.__getitem__, rows)))
            if kind == "decimal":
                distinct.sort()
            codes = dict(zip(distinct, range(count, count + len(distinct)), strict=True))
            count += len(codes)
            for row in rows:
                self.codes[row] = codes[values[row]]
            if kind == "decimal":
                self._decimals = distinct
            else:
                self._finders.append(_finder(kind, codes, terms))

    def matches(self, texts: Sequence[str]) -> list[Codes]:
        """For each text, the codes that it matches."""
        found = [self._near(texts)] if self._decimals else []
        for find in self._finders:
            found.append([() if code is None else (code,) for code in map(find, texts)])
        if len(found) == 1:
            return found[0]
        return [_union(kinds) for kinds in zip(*found, strict=True)] or [()] * len(texts)

    def _near(self, texts: Sequence[str]) -> list[Codes]:
        known = self._decimals
        return [
            ()
            if place is None
            else range(bisect_left(known, place - REACH), bisect_right(known, place + REACH))
            for place in map(position, texts)
        ]


def _finder(
    kind: str, codes: dict[Any, int], terms: Sequence[Term | None]
) -> Callable[[str], int | None]:
    if kind == "iri":
        return IriIndex(codes).find
    if kind == "exact":
        return lambda text: codes.get(_exact(text))
    if kind == "boolean":
        return lambda text: codes.get(_TRUTH.get(text.lower()))
    if kind == "blank":  # labels differ between runs, so all blank nodes are one value
        labels = set(texts_of(term.value for term in terms if term and term.kind == "bnode"))
        return lambda text: codes[None] if text in labels or _BLANK_LABEL.fullmatch(text) else None
    return codes.get


def _union(kinds: Iterable[Codes]) -> Codes:
    some = [codes for codes in kinds if codes]
    return some[0] if len(some) == 1 else tuple(code for codes in some for code in codes)
