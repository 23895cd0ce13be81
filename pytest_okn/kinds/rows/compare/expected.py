"""A table that counts as right, and how near an answer comes to it: strictly, or in substance."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from dataclasses import replace
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.core.format_1 import LABELS
from pytest_okn.core.format_1 import ORDER
from pytest_okn.core.format_1 import RIVALS
from pytest_okn.core.table import XSD
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Row
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term
from pytest_okn.core.table import parse_term
from pytest_okn.graph.facts import is_text
from pytest_okn.graph.forms import ColumnForms
from pytest_okn.graph.forms import Forms
from pytest_okn.graph.forms import Order
from pytest_okn.graph.forms import Tie
from pytest_okn.kinds.rows.compare.cells import KeyColumn
from pytest_okn.kinds.rows.compare.cells import codes_of
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.hedging import Hedging
from pytest_okn.kinds.rows.compare.order import in_order
from pytest_okn.kinds.rows.compare.strict import Comparison
from pytest_okn.kinds.rows.compare.strict import compare
from pytest_okn.tables.numbers import exact_value

T = TypeVar("T")

_CHOICES = 3  # of the answer's columns, for each of the key's
_MOST_PROJECTIONS = 24
_SAMPLE = 300  # values, to tell which columns go together
_FULL_IRI = re.compile(r"<?(?:https?://|urn:)\S+")
_IRI_OR_CURIE = re.compile(r"<?[\w.+-]*(?::\S+|_\d+)")


@dataclass(frozen=True)
class Fit:
    """An answer put into the key's form, and what that took."""

    comparison: Comparison
    answer: Answer
    extra_columns: Sequence[str] = ()
    repeats: int = 0  # the answer's repeated rows, less the key's
    stand_ins: Sequence[tuple[str, str]] = ()  # as the answer has it, and as the key does
    tied: Sequence[Row] = ()  # rows from the other side of a tie
    hedge: str | None = None  # why the extra columns count against it
    is_whole_tie: bool = False  # whether it has all of a tie, where the key keeps a part

    @property
    def f1(self) -> float:
        return self.comparison.f1


class _Ranked(NamedTuple):
    row: Row
    rank: int


class _LabelledColumn:
    """One of the key's columns, with the labels or IRIs that stand for its values."""

    def __init__(
        self, terms: Sequence[Term | None], others: dict[str, list[str]], tolerance: float | None
    ) -> None:
        self._size = len(set(terms))
        self._own = KeyColumn(terms, tolerance=tolerance)
        pairs = [(parse_term(each), _text_of(value)) for value in others for each in others[value]]
        self._others = KeyColumn([term for term, _ in pairs]) if pairs else None
        codes = self._others.codes if self._others else []
        self._meanings: dict[int, set[str]] = {code: set() for code in codes}
        for code, (_, value) in zip(codes, pairs, strict=True):
            self._meanings[code].add(value)
        self._labels = {term.value for term, _ in pairs if term and term.kind == "literal"}

    def stand_ins(self, texts: Sequence[str]) -> dict[str, str]:
        """Map each text that is another name for exactly one of the column's values to that value.

        For example, the label "York" maps to the IRI of York, or the IRI to the label.
        """
        if not self._others:
            return {}
        # A count of 3 does not stand for the name of person/3.
        texts = [text for text in texts if not text.isdecimal() or text in self._labels]
        found = zip(texts, self._own.matches(texts), self._others.matches(texts), strict=True)
        meanings = (
            (text, {value for code in codes_of(other) for value in self._meanings[code]})
            for text, own, other in found
            if not own
        )
        return {text: values.pop() for text, values in meanings if len(values) == 1}

    def foreign(self, texts: Sequence[str]) -> list[str]:
        """Return those of the texts that are none of this column's values."""
        return [t for t, match in zip(texts, self._own.matches(texts), strict=True) if not match]

    def likeness(self, texts: Sequence[str]) -> float:
        """Return how much another column's distinct ``texts`` overlap this one's, from 0 to 1.

        A label given for an IRI, or the reverse, counts slightly less than the value itself.
        """
        sample = texts[:: len(texts) // _SAMPLE + 1]
        found = sum(map(bool, self._own.matches(sample))) + 0.99 * len(self.stand_ins(sample))
        return 2 * found * len(texts) / len(sample) / (len(texts) + self._size)


@dataclass(frozen=True)
class Expected:
    """A table that counts as right, with the rules for comparing an answer with it."""

    table: Table
    forms: Forms = field(default_factory=Forms)
    tolerance: float | None = None
    is_ordered: bool = False
    asked: str = ""  # the question and the query
    is_generous: bool = False  # for explaining, not grading: it takes hedges and ambiguous labels
    is_cut: bool = True  # whether its query has a LIMIT or an OFFSET, which may cut a tie

    @property
    def is_yes_or_no(self) -> bool:
        rows = self.table.rows
        cell = rows[0][0] if len(rows) == len(self.table.columns) == 1 else None
        return cell is not None and cell.datatype == XSD + "boolean"

    def strict(self, answer: Answer) -> Comparison:
        """Compare cell for cell, with any tie at a LIMIT broken as suits the answer best."""
        best = self._compare(self.table, self.forms.order.ranks, answer)
        if best.f1 < 1 and len(answer.columns) == len(self.table.columns):
            for side in self._other_sides(answer, with_repeats=False):
                best = max(best, self._compare_ranked(side, answer), key=lambda each: each.f1)
        return best

    @property
    def fewest_columns(self) -> int:
        """How many columns a lenient match needs: an IRI and its own label count as one."""
        return min(len(each.table.columns) for each in [self, *(n.key for n in self._narrower)])

    def is_reordered(self, answer: Answer) -> bool:
        """Return whether the answer has the key's rows, in another order."""
        ranks = self.forms.order.ranks
        if len(answer.rows) != len(ranks) or len(set(ranks)) < 2:
            return False
        comparison = compare(self.table, answer, tolerance=self.tolerance)
        return (
            comparison.f1 == 1 > in_order(self.table, ranks, answer, comparison, self.tolerance).f1
        )

    def lenient(self, answer: Answer, strict: Comparison | None = None) -> Fit:
        """Return the answer's best match to the key, forgiving differences of presentation.

        Those are extra columns, repeated rows, labels for IRIs and other rows of a tie. The score
        is never below the strict one, which ``strict`` may supply if it is already known.
        """
        best = self._best_fit(answer, strict)
        for narrower in () if self.is_generous else self._narrower:
            if best.f1 < 1 and narrower.suits(answer):
                best = max(best, narrower.key._best_fit(answer), key=lambda fit: fit.f1)
        return best

    def _best_fit(self, answer: Answer, strict: Comparison | None = None) -> Fit:
        best = Fit(strict or self.strict(answer), answer)
        if best.f1 == 1 or not (answer.rows and self.table.rows) or self._is_settled(answer):
            return best
        for kept in itertools.islice(self._projections(answer), _MOST_PROJECTIONS):
            reason = self._hedging.reason(answer, kept) if len(kept) < len(answer.columns) else None
            if reason and not self.is_generous:
                continue
            for fit in self._fits(answer, kept):
                if fit.f1 > best.f1:
                    best = replace(fit, hedge=reason)
                if best.f1 == 1:
                    return best
        return best

    def why_strict_is_unknown(self, answer: Answer, strict: Comparison) -> str | None:
        """Say why the answer's strict score is unknown, or return None if it is known.

        It is unknown if the look-up of ties at the key's LIMIT or OFFSET failed, and the answer has
        the key's shape but other rows. Those rows might tie with the key's.
        """
        shapes = {(len(each.columns), len(each.rows)) for each in (answer, self.table)}
        may_tie = self.is_cut and strict.extra and len(shapes) == 1
        return self.forms.failed(ORDER) if may_tie else None

    def why_unknown(self, answer: Answer, lenient: Comparison) -> str | None:
        """Say why the answer's lenient score is unknown, or return None if it is known.

        It is unknown if the key's labels or ties could not be fetched, and might have changed it.
        """
        forms, more_columns = self.forms, len(answer.columns) - len(self.table.columns)
        if not (forms.gaps or forms.limits) or not answer.rows:
            return None
        is_wide_enough = len(answer.columns) >= self.fewest_columns
        if self.is_cut and lenient.extra and is_wide_enough and (gap := forms.unknown(ORDER)):
            return gap
        terms = {term for row in self._possible_rows for term in row if term}
        has_iris, has_text = any(t.kind == "iri" for t in terms), any(map(is_text, terms))
        if not (has_iris or has_text):
            return None
        cells = list(set(texts_of(itertools.chain(*answer.rows))) - {""})
        for column in self._columns:
            cells = column.foreign(cells)
        if more_columns < 0:  # one of the key's columns may only be the label of another
            may_fit = has_iris and has_text and not cells and lenient.f1 < 1
            return forms.unknown(LABELS) if may_fit else None
        may_hedge = more_columns and any(exact_value(cell) is None for cell in cells)
        if may_hedge and (gap := forms.failed(LABELS) or forms.failed(RIVALS)):
            return gap
        may_be_a_label = has_iris and not all(map(_FULL_IRI.fullmatch, cells))
        # Any one word may be an IRI's local name. Only another try could show that.
        is_iri = re.compile(r"\S+") if forms.failed(LABELS) else _IRI_OR_CURIE
        may_be_an_iri = has_text and any(map(is_iri.fullmatch, cells))
        is_needed = lenient.f1 < 1 and (may_be_a_label or may_be_an_iri)
        return forms.unknown(LABELS) if is_needed else None

    @functools.cached_property
    def terms(self) -> list[set[Term]]:
        """For each of the key's columns, every term that a right answer may have in it.

        Those are its own values, those of rows that tie at a LIMIT, and their labels or IRIs.
        """
        columns = []
        for at, forms in enumerate(self._column_forms):
            stand_ins = map(parse_term, itertools.chain(*forms.stand_ins.values()))
            columns.append(set(filter(None, [*(r[at] for r in self._possible_rows), *stand_ins])))
        return columns

    def likeness(self, answer: Answer) -> list[list[float]]:
        """For each of the key's columns, how like it each of the answer's is."""
        columns = [list(dict.fromkeys(texts_of(each))) for each in zip(*answer.rows, strict=True)]
        return [[own.likeness(texts) for texts in columns] for own in self._columns]

    def only(self, columns: Sequence[int]) -> "Expected":
        """Return a copy with only these columns, as if the question had asked for them alone."""

        def cut(rows: Sequence[Sequence[T]]) -> list[list[T]]:
            return [[row[at] for at in columns] for row in rows]

        order = self.forms.order
        order = Order(
            ranks=order.ranks,
            ties=[tie.model_copy(update={"rows": cut(tie.rows)}) for tie in order.ties],
            other_results=list(map(cut, order.other_results)),
            widened_results=list(map(cut, order.widened_results)),
        )
        names = tuple(self.table.columns[at] for at in columns)
        return replace(
            self,
            table=Table(names, list(map(tuple, cut(self.table.rows)))),
            forms=Forms(order=order, columns=[self._column_forms[at] for at in columns]),
        )

    def _compare(self, key: Table, ranks: Sequence[int], answer: Answer) -> Comparison:
        comparison = compare(key, answer, tolerance=self.tolerance)
        return in_order(key, ranks if self.is_ordered else (), answer, comparison, self.tolerance)

    def _compare_ranked(self, rows: Sequence[_Ranked], answer: Answer) -> Comparison:
        table = Table(self.table.columns, [each.row for each in rows])
        return self._compare(table, [each.rank for each in rows], answer)

    @functools.cached_property
    def _narrower(self) -> list["_Narrower"]:
        """Up to two copies of the key, each without one side of its IRI and label columns.

        Where the key has both an IRI and its label, one copy drops the IRI's column and the other
        drops the label's.
        """
        every, rows = range(len(self.table.columns)), self._possible_rows
        iris: set[int] = set()
        labels: set[int] = set()
        has_namesakes = False
        for at, forms in enumerate(self._column_forms):
            for other in every if forms.stand_ins or forms.ambiguous else ():
                pairs = {(row[at], row[other]) for row in rows}
                named = [(thing, label) for thing, label in pairs if label]
                if named and all(_is_its_label(*pair, forms) for pair in named):
                    labels.add(other)
                    if not any(thing and not label for thing, label in pairs):
                        iris.add(at)
                        has_namesakes |= bool(forms.ambiguous)
        least_rows = len(set(map(_values, self.table.rows))) if has_namesakes else 0
        return [
            _Narrower(self.only([at for at in every if at not in left_out]), least)
            for left_out, least in ((iris, least_rows), (labels, 0))
            if left_out
        ]

    def _is_settled(self, answer: Answer) -> bool:
        """Return whether a lenient match on all the key's columns cannot beat the strict one."""
        width, order = len(self.table.columns), self.forms.order
        if self.is_yes_or_no:  # a row that happens to hold a 1 is no yes
            words = {text.lower() for text in texts_of(answer.rows[0])}
            return len(answer.rows) > 1 or not words & {"true", "false", "yes", "no"}
        if len(answer.columns) != width:
            return len(answer.columns) < width
        return not (
            order.ties
            or order.other_results
            or any(each.stand_ins or each.ambiguous for each in self.forms.columns)
            or len(set(map(tuple, answer.rows))) < len(answer.rows)
            or len(set(map(_values, self.table.rows))) < len(self.table.rows)
        )

    def _projections(self, answer: Answer) -> Iterator[tuple[int, ...]]:
        """Yield ways to pick one of the answer's columns for each of the key's, likeliest first."""
        choices = [
            sorted((at for at, each in enumerate(row) if each), key=lambda at: -row[at])
            for row in self.likeness(answer)
        ]
        greedy: list[int] = []
        for options in choices:
            greedy += [at for at in options if at not in greedy][:1]
        with_one_changed = (
            (*greedy[:place], at, *greedy[place + 1 :])
            for place, options in enumerate(choices)
            for at in options
        )
        likely = itertools.product(*(options[:_CHOICES] for options in choices))
        combinations = itertools.islice(likely, 100 * _MOST_PROJECTIONS)
        for kept in dict.fromkeys([tuple(greedy), *with_one_changed, *combinations]):
            if len(set(kept)) == len(kept) == len(choices):
                yield kept

    def _fits(self, answer: Answer, kept: Sequence[int]) -> Iterator[Fit]:
        cells = []
        stand_ins: dict[str, str] = {}
        for column, at in zip(self._columns, kept, strict=True):
            texts = texts_of(row[at] for row in answer.rows)
            meant = column.stand_ins(list(dict.fromkeys(texts)))
            cells.append([meant.get(text, text) for text in texts])
            stand_ins |= meant
        names, own = [answer.columns[at] for at in kept], set(self.table.rows)
        every_row = list(zip(*cells, strict=True))
        distinct = list(dict.fromkeys(every_row))
        own_repeats = len(self._ranked) - len(_without_repeats(self._ranked))
        repeats = len(every_row) - len(distinct) - own_repeats
        # Rows that differ in the key may look alike in the answer, as rounded numbers do.
        keeps_repeats = len(distinct) < len(every_row) == len(self._ranked)
        for rows in [distinct, every_row] if keeps_repeats else [distinct]:
            plain = Answer.model_construct(columns=names, rows=list(map(list, rows)))
            sides = itertools.chain([self._ranked], self._other_sides(plain, with_repeats=True))
            for side in itertools.chain(sides, self._whole_ties):
                ranked = _without_repeats(side) if rows is distinct else side
                yield Fit(
                    self._compare_ranked(ranked, plain),
                    plain,
                    extra_columns=[n for at, n in enumerate(answer.columns) if at not in kept],
                    repeats=repeats if rows is distinct else 0,
                    stand_ins=list(stand_ins.items()),
                    tied=[each.row for each in ranked if each.row not in own],
                    is_whole_tie=any(side is each for each in self._whole_ties),
                )

    def _other_sides(self, answer: Answer, *, with_repeats: bool) -> Iterator[list[_Ranked]]:
        """Yield versions of the key's rows that keep other rows of a tie at its LIMIT.

        Where the tied rows are known, those that the answer has are chosen. ``with_repeats`` is for
        an answer whose repeated rows were dropped: one row may then fill as many places as it has
        in the tie.
        """
        ranked, order = self._ranked, self.forms.order
        if order.ties:
            for tie in order.ties:
                ranked = self._with_tie_broken(ranked, tie, answer, with_repeats)
            yield ranked
        yield from map(_in_turn, order.other_results)

    @functools.cached_property
    def _whole_ties(self) -> list[list[_Ranked]]:
        """The answer key's rows, widened to all that are tied at a LIMIT. Empty with no tie.

        There is one version for the outer query's ties, and one for each tie in a sub-select.
        """
        order = self.forms.order
        cut = {tie.rank for tie in order.ties}
        sure = [each for each in self._ranked if each.rank not in cut]
        tied = [_Ranked(row, tie.rank) for tie in order.ties for row in _parsed(tie.rows)]
        return [*([sure + tied] if tied else []), *map(_in_turn, order.widened_results)]

    def _with_tie_broken(
        self, ranked: list[_Ranked], tie: Tie, answer: Answer, with_repeats: bool
    ) -> list[_Ranked]:
        sure = [each for each in ranked if each.rank != tie.rank]
        own = [each.row for each in ranked if each.rank == tie.rank]
        # A row that is both sure and tied takes a place in the tie only if no other row wants it.
        taken, pool = {each.row for each in sure}, _parsed(tie.rows)
        table = Table(self.table.columns, pool)
        given = [pool[at] for at in compare(table, answer, tolerance=self.tolerance).pairs]
        if with_repeats:
            given.sort(key=lambda row: (row in taken, row not in own))
            wanted = set(given)
            repeated = Counter(row for row in pool if row in wanted) - Counter(given)
            chosen = [*given, *repeated.elements(), *(row for row in own if row not in wanted)]
        else:
            spare = Counter(given) - Counter(each.row for each in sure)
            chosen = [*spare.elements(), *(Counter(given) - spare).elements()]
            chosen += (Counter(own) - Counter(chosen)).elements()
        return [*sure, *(_Ranked(row, tie.rank) for row in chosen[: len(own)])]

    @functools.cached_property
    def _ranked(self) -> list[_Ranked]:
        ranks = self.forms.order.ranks or [0] * len(self.table.rows)
        return list(map(_Ranked, self.table.rows, ranks))

    @property
    def _column_forms(self) -> list[ColumnForms]:
        return self.forms.columns or [ColumnForms()] * len(self.table.columns)

    @functools.cached_property
    def _possible_rows(self) -> list[Row]:
        return [*self.table.rows, *_parsed(self.forms.order.other_rows)]

    @functools.cached_property
    def _columns(self) -> list[_LabelledColumn]:
        return [
            _LabelledColumn(
                [row[at] for row in self._possible_rows],
                forms.ambiguous | forms.stand_ins if self.is_generous else forms.stand_ins,
                self.tolerance,
            )
            for at, forms in enumerate(self._column_forms)
        ]

    @functools.cached_property
    def _hedging(self) -> Hedging:
        return Hedging(self._possible_rows, self._column_forms, self.tolerance, self.asked)


class _Narrower(NamedTuple):
    """A key without some columns that say again what others say."""

    key: Expected
    least_rows: int  # if not 0, it lacks IRIs whose labels name other things too

    def suits(self, answer: Answer) -> bool:
        """Return whether the answer may be graded against this key with fewer columns.

        It always may, unless the dropped IRIs tell apart things that share a label. Then the answer
        must give each thing a row, and have no IRI or CURIE that this key would leave unchecked.
        """
        if not self.least_rows:
            return True
        own = {term.value for terms in self.key.terms for term in terms}
        others = set(texts_of(itertools.chain(*answer.rows))) - own
        has_iris = any(map(_IRI_OR_CURIE.fullmatch, others))
        merges = len(set(map(_values, self.key.table.rows))) < self.least_rows
        return not has_iris and not (merges and len(answer.rows) < self.least_rows)


def _is_its_label(thing: Term | None, label: Term, forms: ColumnForms) -> bool:
    if thing is None or thing.kind != "iri":
        return False
    stored = format_term(thing)
    labels = [*forms.stand_ins.get(stored, ()), *forms.ambiguous.get(stored, ())]
    return label.value in map(_text_of, labels)


def _in_turn(rows: Sequence[Sequence[str]]) -> list[_Ranked]:
    return [_Ranked(row, place) for place, row in enumerate(_parsed(rows))]


def _without_repeats(ranked: Sequence[_Ranked]) -> list[_Ranked]:
    """Keep each row once, at its first rank. An answer cannot tell "Rom"@de from "Rom"@sv."""
    first: dict[tuple[str, ...], _Ranked] = {}
    for each in sorted(ranked, key=lambda each: each.rank):
        first.setdefault(_values(each.row), each)
    return list(first.values())


def _values(row: Row) -> tuple[str, ...]:
    return tuple([term.value if term else "" for term in row])


def _text_of(stored: str) -> str:
    term = parse_term(stored)
    return term.value if term else ""


def _parsed(rows: Sequence[Sequence[str]]) -> list[Row]:
    return [tuple(map(parse_term, row)) for row in rows]
