"""Which of a key column's values an answer's cell matches.

Each distinct value in a key column gets a code, so that everything above this module compares
small integers. A cell can match several codes: 1.0007 matches both 1.0004 and 1.0011.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Hashable
from collections.abc import Iterable
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from itertools import count
from operator import attrgetter
from typing import TypeVar
from unicodedata import normalize

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Cell
from pytest_okn.core.table import Term
from pytest_okn.grading.decimals import Scale
from pytest_okn.grading.decimals import positions
from pytest_okn.grading.identifiers import IriIndex
from pytest_okn.grading.numbers import exact_value

T = TypeVar("T")
Codes = range | tuple[int, ...]  # ascending
Match = int | Codes | None  # one code, any number of them, or none; no code is 0

_UNBOUND = Term("literal", "")
_INTEGERS = (
    "integer int long short byte nonNegativeInteger nonPositiveInteger positiveInteger "
    "negativeInteger unsignedLong unsignedInt unsignedShort unsignedByte"
)
_KIND_BY_DATATYPE: dict[str | None, str] = {
    **{XSD + name: "exact" for name in _INTEGERS.split()},
    **{XSD + name: "decimal" for name in ("decimal", "double", "float")},
    XSD + "boolean": "boolean",
}
# Not NFKC, which would also make 10² into 102.
_NO_BREAK = str.maketrans("\xa0\u2007\u2009\u202f\u2010\u2011", "    --")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_BLANK_LABEL = re.compile(r"_:\S+|nodeID://\S+|(?:bn?|genid-?)[0-9]+|[Nn]?[0-9a-f]{24,40}")


def texts_of(cells: Iterable[Cell]) -> list[str]:
    """Cells as they are compared. A JSON number or boolean counts as its own spelling."""
    return [c.strip() if isinstance(c, str) and c.isascii() else _text_of(c) for c in cells]


def _text_of(cell: Cell) -> str:
    if isinstance(cell, str):
        return normalize("NFC", cell.translate(_NO_BREAK).strip())
    if isinstance(cell, float):
        return repr(cell)
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else str(Decimal(cell))  # str() refuses an int of 4,300 digits


class KeyColumn:
    def __init__(self, cells: Sequence[Term | None]) -> None:
        terms = [term or _UNBOUND for term in cells]
        self.codes = [0] * len(terms)
        self._texts = texts_of(map(attrgetter("value"), terms))
        self._rows = _rows_by_kind(terms)
        self._next_code = 1
        self._matchers: list[Callable[[Sequence[str]], Sequence[Match]]] = []

        # Decimals come first, so that their codes are their ranks. NaN and INF are exact.
        if places := self._values("decimal", positions, or_else="exact"):
            scale = Scale(places)
            self._set_codes("decimal", scale.ranks)
            self._matchers.append(scale.near)
        if numbers := self._coded("exact", self._values("exact", _numbers)):
            self._matchers.append(lambda texts: list(map(numbers.get, _numbers(texts))))
        if truths := self._coded("boolean", self._values("boolean", _truths)):
            self._matchers.append(lambda texts: list(map(truths.get, _truths(texts))))
        if strings := self._coded("text", self._texts_of("text")):
            self._matchers.append(lambda texts: list(map(strings.get, texts)))
        self._iris = self._coded("iri", self._texts_of("iri"))
        if self._iris:
            self._matchers.append(IriIndex(self._iris).find_all)
        # Labels differ between runs, so all blank nodes are one value.
        if labels := self._texts_of("bnode"):
            blank = self._coded("bnode", ["_:"] * len(labels))["_:"]
            self._matchers.append(partial(_blank, set(labels), blank))

    def matches(self, texts: Sequence[str]) -> Sequence[Match]:
        """For each text, the codes that it matches."""
        found = [matcher(texts) for matcher in self._matchers]
        return found[0] if len(found) == 1 else list(map(_union, *found))

    def count_full_iris(self, texts: Sequence[str]) -> int:
        return sum(text in self._iris for text in texts)

    def _texts_of(self, kind: str) -> list[str]:
        rows = self._rows[kind]
        return self._texts if len(rows) == len(self._texts) else [self._texts[at] for at in rows]

    def _values(
        self, kind: str, read: Callable[[list[str]], Sequence[T | None]], or_else: str = "text"
    ) -> list[T]:
        """The values of one kind. A cell that has none, as an ill-typed one, changes its kind."""
        values = read(self._texts_of(kind))
        kept = [value for value in values if value is not None]
        if len(kept) < len(values):
            rows = list(zip(self._rows[kind], values, strict=True))
            self._rows[kind] = [row for row, value in rows if value is not None]
            moved = [row for row, value in rows if value is None]
            self._rows[or_else] = sorted(self._rows[or_else] + moved)
        return kept

    def _coded(self, kind: str, values: Sequence[T]) -> dict[T, int]:
        codes: dict[T, int] = {}
        self._set_codes(kind, list(map(codes.setdefault, values, count(self._next_code))))
        return codes

    def _set_codes(self, kind: str, codes: list[int]) -> None:
        self._next_code += len(codes)
        if len(codes) == len(self.codes):
            self.codes = codes
        else:
            for row, code in zip(self._rows[kind], codes, strict=True):
                self.codes[row] = code


def _rows_by_kind(terms: Sequence[Term]) -> defaultdict[str, list[int]]:
    rows = defaultdict(list)
    if len(set(map(attrgetter("kind", "datatype"), terms))) == 1:
        rows[_kind(terms[0])] = list(range(len(terms)))
    else:
        for row, term in enumerate(terms):
            rows[_kind(term)].append(row)
    return rows


def _kind(term: Term) -> str:
    return _KIND_BY_DATATYPE.get(term.datatype, "text") if term.kind == "literal" else term.kind


def _numbers(texts: Sequence[str]) -> list[Hashable]:
    values = {text: exact_value(text) for text in set(texts)}
    return list(map(values.__getitem__, texts))


def _truths(texts: Sequence[str]) -> list[Hashable]:
    return [_TRUTH.get(text.lower()) for text in texts]


def _blank(labels: set[str], code: int, texts: Sequence[str]) -> list[Match]:
    return [code if text in labels or _BLANK_LABEL.fullmatch(text) else None for text in texts]


def codes_of(match: Match) -> Codes:
    return (match,) if isinstance(match, int) else match or ()


def _union(*matches: Match) -> Match:
    some = list(filter(None, matches))
    return some[0] if len(some) == 1 else tuple(code for m in some for code in codes_of(m))
