"""Telling columns that add detail to an answer from columns that offer other answers."""

import functools
import itertools
import re
from collections.abc import Collection
from collections.abc import Sequence
from operator import ne

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Row
from pytest_okn.core.table import Term
from pytest_okn.core.table import parse_term
from pytest_okn.graph.forms import ColumnForms
from pytest_okn.kinds.rows.compare.cells import TRUTH
from pytest_okn.kinds.rows.compare.cells import KeyColumn
from pytest_okn.kinds.rows.compare.cells import codes_of
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.display import show_names
from pytest_okn.kinds.rows.compare.text import written_term
from pytest_okn.kinds.rows.compare.times import READERS
from pytest_okn.tables.numbers import exact_value

MOST_EXTRA_COLUMNS = 8

_FEW_VALUES = 3  # in a column: so few could be guessed
_MOST_FIGURES = 3  # beside a figure that is not the whole answer
_SHAPES = {
    "date": re.compile(r"\d{4}-\d\d-\d\d.*"),
    "address": re.compile(r"[^\s:]+@\S+"),
}
# A namespace, with the stem that its kind of thing may have: obo/GO_, wiki/Q, data/empl-.
_STEM = re.compile(r"[A-Za-z][\w.+-]*:(?:\S*[/#])?(?:[A-Za-z]+[-_]|[A-Z]+(?=\d))?(?=\S+$)")

Texts = list[str]  # a column of the answer


class Hedging:
    """What is known of a key, for finding the rivals of its values in other columns."""

    def __init__(
        self, rows: Sequence[Row], forms: Sequence[ColumnForms], tolerance: float | None, asked: str
    ) -> None:
        """Collect the values in each of the key's columns.

        ``asked`` is the question and the terms of the key's query.
        """
        self._columns = [
            _Guessed({term for row in rows if (term := row[at])}, each, tolerance, asked.lower())
            for at, each in enumerate(forms)
        ]

    def reason(self, answer: Answer, kept: Sequence[int]) -> str | None:
        """Return why the answer's extra columns amount to several guesses, or None if they do not.

        ``kept`` has the positions of the answer's columns that match the key's. The rest are extra.
        """
        texts = [texts_of(column) for column in zip(*answer.rows, strict=True)]
        extra = {at: each for at, each in enumerate(texts) if at not in kept and any(each)}
        if len(extra) > MOST_EXTRA_COLUMNS:
            return f"it has more than {MOST_EXTRA_COLUMNS} of them"
        foreign = {at: self._not_in_the_key(each) for at, each in extra.items()}
        for column, at in zip(self._columns, kept, strict=True):
            if column.is_truth:
                rivals = [other for other in extra if _contradicts(extra[other], texts[at])]
            else:
                rivals = column.too_many(texts[at], extra, foreign, is_alone=len(kept) == 1)
            if rivals:
                names = show_names([answer.columns[each] for each in rivals])
                return f"{names} could as well be taken for the answer"
        return None

    def _not_in_the_key(self, texts: Texts) -> set[str]:
        distinct = set(texts) - {""}
        return distinct.difference(*(column.right(distinct) for column in self._columns))


class _Guessed:
    """One of the key's columns, as something that an agent may guess at."""

    def __init__(
        self, values: Collection[Term], forms: ColumnForms, tolerance: float | None, asked: str
    ) -> None:
        self.is_truth = {term.datatype for term in values} == {XSD + "boolean"}
        others = itertools.chain(*forms.stand_ins.values(), *forms.ambiguous.values())
        self._terms = [*values, *filter(None, map(parse_term, others))]
        self._size = len({term.value for term in values})
        self._read = READERS.get(min(values, key=str).datatype) if values else None
        self._right = KeyColumn(self._terms or [None], tolerance=tolerance)
        self._rivals, self._asked = forms.rivals, asked

    def right(self, texts: Collection[str]) -> set[str]:
        return set(itertools.compress(texts, self._right.matches(list(texts))))

    def too_many(
        self, kept: Texts, extra: dict[int, Texts], foreign: dict[int, set[str]], *, is_alone: bool
    ) -> list[int]:
        """Return the extra columns that offer other answers, or [] if so few are allowed.

        ``kept`` is the column that matches the key's, and ``foreign`` has each extra column's
        values that are not the key's. docs/scoring.md gives the allowances. A column offers another
        answer if it holds things like the key's. If those are unknown, it does so by having their
        shape (namespace, date, address or text) or, for a long key, by sharing some values.
        """
        values = set(kept) - {""}
        if not (values and extra):
            return []
        shape = _shape(min(values))
        size = min(len(values), self._size)  # one guess may be spelt in several ways
        if self._rivals is not None:
            held = self._holding_rivals(extra, foreign, by_number=shape == "number")
            rivals = list(held.values())
            # A constant rival is a second guess. One that varies by row usually identifies the row.
            if size == 1 and any(len(set(things)) == 1 for things in held):
                return rivals
            tolerated = 1 if size <= _FEW_VALUES else 2
        elif size <= _FEW_VALUES:
            alike = {at: self._alike(list(foreign[at]), shape) for at in extra}
            rivals = [at for at in extra if not all(map(self._is_given, alike[at]))]
            is_all = is_alone and size == 1
            if shape == "number":
                tolerated = 0 if is_all else _MOST_FIGURES
            else:  # a shape alone proves little, unless the question itself offers both
                offered = (self._is_named(text) for at in rivals for text in alike[at])
                tolerated = 0 if is_all and any(offered) else 1
        else:  # other readings of the question share some values with the right one
            overlapping = (at for at in extra if foreign[at] and self.right(set(extra[at])))
            rivals, tolerated = [] if shape == "number" else list(overlapping), 2
        return rivals if len(rivals) > tolerated else []

    def _alike(self, texts: Texts, shape: str) -> Texts:
        if self._read:  # dates and durations have many spellings
            return list(itertools.compress(texts, self._read(list(map(_bare, texts)))))
        return [text for text in texts if _shape(text) == shape]

    def _holding_rivals(
        self, extra: dict[int, Texts], foreign: dict[int, set[str]], *, by_number: bool
    ) -> dict[tuple[int | None, ...], int]:
        """Return the positions of the extra columns that name wrong candidates for the answer.

        A candidate is a thing of the same kind as the key's. Each position is keyed by the
        candidates in its rows, so a thing and its label, side by side, count once. Only the values
        in ``foreign`` are tried, and digits only if ``by_number``: an age of 2 is not ``person/2``.
        """
        column, things = self._rival_things
        found: dict[tuple[int | None, ...], int] = {}
        for at, cells in extra.items():
            texts = [text for text in foreign[at] if by_number or not text.isdecimal()]
            matches = zip(texts, map(codes_of, column.matches(texts)), strict=True)
            meant = {text: things[c] for text, codes in matches for c in codes if c in things}
            if meant:
                found.setdefault(tuple(map(meant.get, cells)), at)
        return found

    @functools.cached_property
    def _rival_things(self) -> tuple[KeyColumn, dict[int, int]]:
        """The IRIs and labels of the wrong candidates for the answer, as a column to match against.

        With it comes a map from each value's code in that column to the number of its candidate.
        """
        rivals = [list(filter(None, map(parse_term, each))) for each in self._rivals or ()]
        owners = [
            (term, number)
            for number, terms in enumerate(rivals)
            if not any(self._is_given(term.value) for term in terms)
            for term in terms
        ]
        column = KeyColumn([term for term, _ in owners] or [None])
        return column, dict(zip(column.codes, (number for _, number in owners), strict=False))

    def _is_given(self, text: str) -> bool:
        """Return whether the question or the key's query names ``text``, so that it is no guess.

        It is still a guess if they name the right answer too, as in "Ada or Bo?".
        """
        return self._is_named(text) and not self._is_a_choice

    @functools.cached_property
    def _is_a_choice(self) -> bool:
        return any(self._is_named(term.value) for term in self._terms)

    def _is_named(self, text: str) -> bool:
        text = text.lower()
        whole = rf"(?<![\w/#]){re.escape(text)}(?!\w)"
        return bool(text and text in self._asked and re.search(whole, self._asked))


def _contradicts(other: Texts, kept: Texts) -> bool:
    """Return whether a column says no wherever the column ``kept`` says yes, and the reverse.

    A column of numbers beside one of words is a count, so its 0 is not taken for no.
    """
    said, opposite = ([TRUTH.get(_bare(t).lower()) for t in texts] for texts in (kept, other))
    is_a_count = _shape(other[0]) == "number" != _shape(kept[0])
    return not is_a_count and None not in opposite and all(map(ne, said, opposite))


def _bare(text: str) -> str:
    return term.text if (term := written_term(text)) else text


def _shape(text: str) -> str:
    text = _bare(text)
    if exact_value(text) is not None:
        return "number"
    for name, pattern in _SHAPES.items():
        if pattern.fullmatch(text):
            return name
    return stem[0] if (stem := _STEM.match(text)) else "text"
