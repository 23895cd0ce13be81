"""What the two tables show, with no query and no graph."""

import functools
import re
from collections import Counter
from collections.abc import Collection
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_HALF_UP
from decimal import Decimal

from pytest_okn.core.grade import Diagnosis
from pytest_okn.core.grade import show_f1
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Cell
from pytest_okn.core.table import Table
from pytest_okn.core.table import parse_term
from pytest_okn.graph.forms import Forms
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.display import show_cell
from pytest_okn.kinds.rows.compare.display import show_names
from pytest_okn.kinds.rows.compare.display import show_rows
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.compare.expected import Fit
from pytest_okn.kinds.rows.diagnosis.claims import claim
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.claims import is_yes_or_no
from pytest_okn.kinds.rows.diagnosis.claims import unbound_columns
from pytest_okn.util.text import counted

_MOST_PLACES = 4
_MOST_COLUMNS = 8  # that are left out in turn
_FRACTION = re.compile(r"-?[0-9]{1,18}\.[0-9]+")


class Tables:
    def __init__(self, expected: Expected, answer: Answer) -> None:
        self.expected = replace(expected, is_generous=True, is_ordered=False)
        self.answer = answer
        self._graded = expected
        self._names = expected.table.columns

    @functools.cached_property
    def fit(self) -> Fit:
        return self.expected.lenient(self.answer)

    @functools.cached_property
    def shared(self) -> dict[int, int]:
        """The key's columns that have values in the answer, each with its column there."""
        scored = [
            (score, key_at, at)
            for key_at, row in enumerate(self.expected.likeness(self.answer))
            for at, score in enumerate(row)
            if score
        ]
        pairs: dict[int, int] = {}
        for _, key_at, at in sorted(scored, key=lambda each: -each[0]):
            if key_at not in pairs and at not in pairs.values():
                pairs[key_at] = at
        return dict(sorted(pairs.items()))

    @property
    def lacking(self) -> list[str]:
        return [f"?{name}" for at, name in enumerate(self._names) if at not in self.shared]

    @functools.cached_property
    def differ_only_in(self) -> list[str]:
        """The key's columns without which the answer is right, if there are such."""
        every = range(len(self._names))
        options = [list(self.shared), *([at for at in every if at != left] for left in every)]
        for kept in options[: _MOST_COLUMNS + 1]:
            if 0 < len(kept) < len(every):
                part = self.expected.only(kept)
                if is_telling(part.table.as_answer()) and part.lenient(self.answer).f1 == 1:
                    return [f"?{self._names[at]}" for at in every if at not in kept]
        return []

    def of_form(self) -> Iterator[Diagnosis]:
        """How the answer's form differs from the key's."""
        fit, answer = self.fit, self.answer
        if fit.extra_columns:
            evidence = f"it also gives {show_names(fit.extra_columns)}"
            if fit.hedge:
                evidence += f", and is no one answer: {fit.hedge}"
            elif fit.f1 == 1:
                evidence += ", which the key does not have; the rest is right"
            else:
                evidence += f"; the rest would score {show_f1(fit.f1)}"
            yield claim("extra-columns", evidence)
        if fit.is_whole_tie:
            yield claim("other-tie", "it gives more of a tie than the key's LIMIT keeps")
        elif fit.tied:
            rows = show_rows(Table(self._names, list(fit.tied)).as_answer().rows)
            yield claim("other-tie", f"the key's LIMIT cuts a tie; it has the other side: {rows}")
        if fit.stand_ins:
            given, meant = map(show_cell, fit.stand_ins[0])
            evidence = f"it gives {given} where the key has {meant}"
            if fit.f1 == 1 and not fit.hedge and self._lenient_f1() < 1:
                evidence += "; some of the labels name more than one thing"
            yield claim("label-for-iri", evidence)
        repeats = len(answer.rows) - len(set(map(tuple, answer.rows)))
        if fit.repeats > 0 and repeats:
            counts = Counter(map(tuple, answer.rows))
            row, times = counts.most_common(1)[0]
            evidence = f"{repeats} of its {len(answer.rows)} rows are repeats"
            yield claim("duplicates", f"{evidence}: {show_rows([row])} comes {times} times")
        elif fit.repeats < 0 and fit.f1 == 1:
            lost = counted(-fit.repeats, "row")
            yield claim("duplicates", f"it leaves out {lost} that the key has more than once")

    def of_order(self) -> Iterator[Diagnosis]:
        if self._graded.is_ordered:
            ordered = replace(self.expected, is_ordered=True).lenient(self.answer)
            if wrong := self.fit.comparison.matched - ordered.comparison.matched:
                rows = f"{wrong} of its {self.fit.comparison.matched} right rows"
                yield claim("ranking", f"the order is asked for, and {rows} would have to move")

    def of_shape(self, *, key_rounds: bool, answer_may_round: bool) -> Iterator[Diagnosis]:
        """The right finding, told as something else than was asked for."""
        key, answer = self.expected.table.as_answer(), self.answer
        if is_yes_or_no(answer) and not self.expected.is_yes_or_no:
            names = ", ".join(f"?{name}" for name in self._names)
            yield claim("missing-columns", f"it answers yes or no, where the key lists {names}")
        elif len(key.rows) > 2 and _lone_number(answer) == len(key.rows):
            yield claim("counting", f"it gives the number of the key's rows, {len(key.rows)}")
        elif len(answer.rows) > 2 and _lone_number(key) == len(answer.rows):
            yield claim("counting", f"it lists {len(answer.rows)} rows; the key gives their number")
        elif rounding := self._rounding(key_rounds, answer_may_round):
            yield claim("counting", rounding)
        elif self._has_whole_tie():
            yield claim("other-tie", "it gives more of a tie than the key's LIMIT keeps")
        elif self.differ_only_in and len(answer.columns) < len(self._names):
            names = ", ".join(self.differ_only_in)
            yield claim("missing-columns", f"its rows are right, but lack the key's {names}")

    def rows_for_boolean(self) -> Iterator[Diagnosis]:
        if self.expected.is_yes_or_no and not is_yes_or_no(self.answer):
            key, rows = self.expected.table.as_answer(), counted(len(self.answer.rows), "row")
            yield claim("rows-for-boolean", f"it gives {rows}; the answer is {key.rows[0][0]}")

    def unbound(self, never_bound: Collection[str] = ()) -> Iterator[Diagnosis]:
        names = unbound_columns(self.answer)
        if len(names) > len(unbound_columns(self.expected.table.as_answer())):
            name = next((each for each in names if f"?{each}" in never_bound), names[0])
            why = ": it is selected, and in no pattern" if f"?{name}" in never_bound else ""
            yield claim("unbound-column", f"?{show_cell(name)} is empty in every row{why}")

    def too_narrow(self) -> Iterator[Diagnosis]:
        is_narrow = len(self.answer.columns) < self.expected.fewest_columns
        if self.answer.rows and self.shared and is_narrow:
            lacking = ", ".join(self.lacking)
            yield claim("missing-columns", f"it has nothing for the key's {lacking}")

    def _lenient_f1(self) -> float:
        return replace(self._graded, is_ordered=False).lenient(self.answer).f1

    def _has_whole_tie(self) -> bool:
        table, ties = self.expected.table, self.expected.forms.order.ties
        if not (
            ties and self.expected.forms.order.ranks and len(self.answer.rows) > len(table.rows)
        ):
            return False
        tied = [tuple(map(parse_term, row)) for tie in ties for row in tie.rows]
        forms = Forms(columns=self.expected.forms.columns)
        whole = replace(
            self.expected, table=Table(table.columns, [*table.rows, *tied]), forms=forms
        )
        return not whole.lenient(self.answer).comparison.extra and not self.fit.comparison.missing

    def _rounding(self, key_rounds: bool, answer_may_round: bool) -> str | None:
        """A side that does not round can still have a figure that looks rounded."""
        key = self.expected.table
        first_rows = Table(key.columns, key.rows[:50]).as_answer().rows + self.answer.rows[:50]
        if not (any(map(_has_places, first_rows)) and is_telling(self.answer)):
            return None
        for places in reversed(range(_MOST_PLACES)):
            to_places = f"to {counted(places, 'decimal place')}" if places else "to whole numbers"
            if answer_may_round:
                rows = [
                    tuple(
                        term and term._replace(value=_rounded(term.value, places)) for term in row
                    )
                    for row in key.rows
                ]
                rounded = replace(self.expected, table=Table(key.columns, rows))
                if rounded.lenient(self.answer).f1 == 1:
                    return f"its figures are the key's, rounded {to_places}"
            if key_rounds:
                given: list[list[Cell]] = [
                    [_rounded(text, places) for text in texts_of(row)] for row in self.answer.rows
                ]
                answer = Answer.model_construct(columns=self.answer.columns, rows=given)
                if self.expected.lenient(answer).f1 == 1:
                    return f"rounded {to_places}, as the key's are, its figures are right"
        return None


def _lone_number(table: Answer) -> int | None:
    cells = texts_of(table.rows[0]) if len(table.rows) == 1 else []
    return int(cells[0]) if len(cells) == 1 and re.fullmatch("[0-9]{1,12}", cells[0]) else None


def _has_places(row: Sequence[Cell]) -> bool:
    return any(map(_FRACTION.fullmatch, texts_of(row)))


def _rounded(text: str, places: int) -> str:
    if not _FRACTION.fullmatch(text):
        return text
    return str(Decimal(text).quantize(Decimal(10) ** -places, ROUND_HALF_UP))
