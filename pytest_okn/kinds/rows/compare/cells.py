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
from functools import cached_property
from functools import partial
from itertools import count
from operator import attrgetter
from typing import TypeVar

from pytest_okn.core.table import INTEGER_TYPES
from pytest_okn.core.table import XSD
from pytest_okn.core.table import Cell
from pytest_okn.core.table import Term
from pytest_okn.core.table import is_numeric
from pytest_okn.kinds.rows.compare import times
from pytest_okn.kinds.rows.compare.decimals import Scale
from pytest_okn.kinds.rows.compare.decimals import are_whole
from pytest_okn.kinds.rows.compare.decimals import is_a_coarse_float
from pytest_okn.kinds.rows.compare.decimals import nearest_doubles
from pytest_okn.kinds.rows.compare.decimals import nearest_floats
from pytest_okn.kinds.rows.compare.decimals import positions
from pytest_okn.kinds.rows.compare.identifiers import IriIndex
from pytest_okn.kinds.rows.compare.structured import Structured
from pytest_okn.kinds.rows.compare.text import Written
from pytest_okn.kinds.rows.compare.text import plain
from pytest_okn.kinds.rows.compare.text import tag_of
from pytest_okn.kinds.rows.compare.text import written_term
from pytest_okn.tables.numbers import exact_value

T = TypeVar("T")
Codes = range | tuple[int, ...]  # ascending
CellSort = str | times.Reader  # which rule a cell of the key is under
CodesFound = int | Codes | None  # one code, any number of them, or none; no code is 0

_UNBOUND = Term("literal", "")
TRUTH = dict.fromkeys(("true", "yes", "1", "1.0"), True)
TRUTH |= dict.fromkeys(("false", "no", "0", "0.0"), False)
_BLANK_LABEL = re.compile(r"_:\S+|nodeID://\S+|(?:bn?|genid-?)[0-9]+|[Nn]?[0-9a-f]{24,40}")


def texts_of(cells: Iterable[Cell]) -> list[str]:
    """Return cells as the text that is compared. A JSON number or boolean is its spelling."""
    return [c.strip() if isinstance(c, str) and c.isascii() else _text_of(c) for c in cells]


def _text_of(cell: Cell) -> str:
    if isinstance(cell, str):
        return plain(cell)
    if isinstance(cell, float):
        return repr(cell)
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else str(Decimal(cell))  # str() refuses an int of 4,300 digits


class KeyColumn:
    """A column of the key, with a code for each distinct value, that cells are matched against."""

    def __init__(self, cells: Sequence[Term | None], *, tolerance: float | None = None) -> None:
        self._terms = terms = [term or _UNBOUND for term in cells]
        self.codes = [0] * len(terms)
        self._texts = texts_of(map(attrgetter("value"), terms))
        self._rows = _rows_by_kind(terms)
        self._next_code = 1
        self._scale: Scale | None = None
        self._matchers: list[Callable[[Sequence[str]], Sequence[CodesFound]]] = []

        decimals = self._rows["decimal"]
        if decimals and are_whole(self._texts_of("decimal"), (terms[at] for at in decimals)):
            whole = self._rows.pop("decimal")
            self._move([at for at in whole if not is_a_coarse_float(terms[at])], "exact")
            self._move([at for at in whole if is_a_coarse_float(terms[at])], "float")
        # Decimals come first, so that their codes are their ranks. NaN and INF are exact.
        if tolerance == 0:
            if doubles := self._coded("decimal", self._values("decimal", nearest_doubles, "exact")):
                self._matchers.append(lambda texts: list(map(doubles.get, nearest_doubles(texts))))
        elif places := self._values("decimal", partial(positions, tolerance=tolerance), "exact"):
            scale = self._scale = Scale(places, tolerance)
            self._set_codes("decimal", scale.ranks)
            self._matchers.append(scale.near)
        if numbers := self._coded("exact", self._values("exact", _numbers)):
            self._matchers.append(lambda texts: list(map(numbers.get, _numbers(texts))))
        if floats := self._coded("float", self._values("float", nearest_floats)):
            self._matchers.append(lambda texts: list(map(floats.get, nearest_floats(texts))))
        if truths := self._coded("boolean", self._values("boolean", _truths)):
            self._matchers.append(lambda texts: list(map(truths.get, _truths(texts))))
        for read in [kind for kind in self._rows if not isinstance(kind, str)]:
            if values := self._values(read, read):
                identities = [value.in_utc or value for value in values]
                codes = list(map(self._coded(read, identities).__getitem__, identities))
                self._matchers.append(times.Calendar(values, codes, read).find_all)
        if strings := self._coded("text", self._texts_of("text")):
            # A file's line ends are all read as \n, even inside a cell.
            as_read = {
                text.replace("\r\n", "\n"): strings[text] for text in strings if "\r" in text
            }
            strings = as_read | strings if as_read else strings
            if structured := Structured.among(strings, is_exact=tolerance == 0):
                self._matchers.append(structured.find_all)
            else:
                self._matchers.append(lambda texts: list(map(strings.get, texts)))
        self._iris = self._coded("iri", self._texts_of("iri"))
        if self._iris:
            self._matchers.append(IriIndex(self._iris).find_all)
        # Labels differ between runs, so all blank nodes are one value.
        if labels := self._texts_of("bnode"):
            blank = self._coded("bnode", ["_:"] * len(labels))["_:"]
            self._matchers.append(partial(_blank, set(labels), blank))

    @property
    def has_a_tolerance(self) -> bool:
        return self._scale is not None

    def matches(self, texts: Sequence[str]) -> Sequence[CodesFound]:
        """Return, for each text, the integer codes of this column's values that it matches."""
        found = self._match(texts)
        if all(found):
            return found
        found = list(found)
        missed = (at for at, match in enumerate(found) if not match)
        written = {at: term for at in missed if (term := written_term(texts[at]))}
        again = self._match([term.text for term in written.values()]) if written else []
        for (at, term), match in zip(written.items(), again, strict=True):
            found[at] = tuple(code for code in codes_of(match) if self._may_be(code, term))
        return found

    def _may_be(self, code: int, term: Written) -> bool:
        """Whether ``term``'s language or datatype lets it match the column's value with ``code``.

        ``"Paris"@fr`` is not ``"Paris"@en``, and ``"3"^^xsd:integer`` is not ``person/3``, though
        the bare text stands for either.
        """
        if term.is_number and code in self._iri_codes:
            return False
        return term.tag is None or not self._tags[code].isdisjoint((term.tag, None))

    @cached_property
    def _iri_codes(self) -> set[int]:
        return set(self._iris.values())

    @cached_property
    def _tags(self) -> dict[int, set[str | None]]:
        tags = defaultdict(set)
        for code, term in zip(self.codes, self._terms, strict=True):
            tags[code].add(tag_of(term.language, term.datatype))
        return tags

    def closest(self, texts: Sequence[str]) -> Sequence[int]:
        """Return, for each text, the code of the column's value that it most likely means.

        A text can match several values, such as numbers that are all within the tolerance.
        """
        if self._scale:
            return self._scale.closest(texts)
        return [min(codes_of(match), default=0) for match in self.matches(texts)]

    def _match(self, texts: Sequence[str]) -> Sequence[CodesFound]:
        found = [matcher(texts) for matcher in self._matchers]
        return found[0] if len(found) == 1 else list(map(_union, *found))

    def count_full_iris(self, texts: Sequence[str]) -> int:
        return sum(text in self._iris for text in texts)

    def _texts_of(self, kind: CellSort) -> list[str]:
        rows = self._rows[kind]
        return self._texts if len(rows) == len(self._texts) else [self._texts[at] for at in rows]

    def _values(
        self, kind: CellSort, read: Callable[[list[str]], Sequence[T | None]], or_else: str = "text"
    ) -> list[T]:
        """Read the cells of one kind, and move any that is ill-typed to the kind ``or_else``."""
        if not self._rows[kind]:
            return []
        values = read(self._texts_of(kind))
        kept = [value for value in values if value is not None]
        if len(kept) < len(values):
            rows = list(zip(self._rows[kind], values, strict=True))
            self._rows[kind] = [row for row, value in rows if value is not None]
            self._move([row for row, value in rows if value is None], or_else)
        return kept

    def _move(self, rows: list[int], kind: CellSort) -> None:
        self._rows[kind] = sorted(self._rows[kind] + rows)

    def _coded(self, kind: CellSort, values: Sequence[T]) -> dict[T, int]:
        codes: dict[T, int] = {}
        if values:
            self._set_codes(kind, list(map(codes.setdefault, values, count(self._next_code))))
        return codes

    def _set_codes(self, kind: CellSort, codes: list[int]) -> None:
        self._next_code += len(codes)
        if len(codes) == len(self.codes):
            self.codes = codes
        else:
            for row, code in zip(self._rows[kind], codes, strict=True):
                self.codes[row] = code


def _rows_by_kind(terms: Sequence[Term]) -> defaultdict[CellSort, list[int]]:
    rows = defaultdict(list)
    if len(set(map(attrgetter("kind", "datatype"), terms))) == 1:
        rows[_kind(terms[0])] = list(range(len(terms)))
    else:
        for row, term in enumerate(terms):
            rows[_kind(term)].append(row)
    return rows


def _kind(term: Term) -> CellSort:
    if term.kind != "literal":
        return term.kind
    if is_numeric(term.datatype):
        return "exact" if term.datatype in INTEGER_TYPES else "decimal"
    return (
        "boolean" if term.datatype == XSD + "boolean" else times.READERS.get(term.datatype, "text")
    )


def _numbers(texts: Sequence[str]) -> list[Hashable]:
    values = {text: exact_value(text) for text in set(texts)}
    return list(map(values.__getitem__, texts))


def _truths(texts: Sequence[str]) -> list[Hashable]:
    return [TRUTH.get(text.lower()) for text in texts]


def _blank(labels: set[str], code: int, texts: Sequence[str]) -> list[CodesFound]:
    return [code if text in labels or _BLANK_LABEL.fullmatch(text) else None for text in texts]


def codes_of(match: CodesFound) -> Codes:
    return (match,) if isinstance(match, int) else match or ()


def _union(*matches: CodesFound) -> CodesFound:
    some = list(filter(None, matches))
    return some[0] if len(some) == 1 else tuple(code for m in some for code in codes_of(m))
