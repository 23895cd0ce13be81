"""Comparing an answer with a key, row by row, and what the columns say about a miss."""

import re
from collections import Counter
from collections.abc import Iterable
from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import field

from pytest_okn.core.grade import f1_of
from pytest_okn.core.grade import show_f1
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Cell
from pytest_okn.core.table import Row
from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.compare.alignment import Alignment
from pytest_okn.kinds.rows.compare.alignment import ColumnPair
from pytest_okn.kinds.rows.compare.alignment import Columns
from pytest_okn.kinds.rows.compare.display import show_names
from pytest_okn.kinds.rows.compare.matching import count_matches
from pytest_okn.util.text import counted

_MOST_COLUMNS_TRIED = 50
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum)(?::.*)?")


@dataclass(frozen=True)
class Comparison:
    """The rows that an answer and a key share, and those that only one of them has."""

    matched: int
    missing: list[Row]  # key rows, as given
    extra: list[list[Cell]]  # answer rows, as given
    pairing: tuple[tuple[int, int], ...] = ()  # (key column, answer column), in the key's order
    diagnostic: str | None = None  # what the columns say about a miss
    search_bounded: bool = False  # if so, a better pairing may exist
    pairs: Mapping[int, int] = field(default_factory=dict)  # matched key row -> answer row

    @property
    def f1(self) -> float:
        return f1_of(self.matched, self.matched + len(self.missing), self.matched + len(self.extra))

    @property
    def precision(self) -> float:
        return self.matched / (self.matched + len(self.extra)) if self.matched else self.f1

    @property
    def recall(self) -> float:
        return self.matched / (self.matched + len(self.missing)) if self.matched else self.f1


def compare(key: Table, answer: Answer, *, tolerance: float | None = None) -> Comparison:
    """Match the rows as multisets, under the best pairing of columns (see docs/scoring.md).

    ``tolerance`` is relative, at least 0 and below 1. None is the default rule, and 0 is exact.
    """
    if not (key.rows and answer.rows and key.columns and answer.columns):
        return _without_cells(key, answer)
    columns = Columns(key, answer, tolerance=tolerance)
    by_name = columns.have_same_names
    alignment = columns.align(by_name=by_name)
    pairing = tuple((pair.key_at, pair.answer_at) for pair in alignment.pairs)
    if len(key.columns) != len(answer.columns):  # no search could make a row match
        widths = _about_widths(key, answer, alignment)
        return Comparison(0, list(key.rows), list(answer.rows), pairing, widths)

    matched = alignment.matched
    if len(matched) == len(key.rows) == len(answer.rows):
        return Comparison(len(matched), [], [], pairing, pairs=matched)
    used = set(matched.values())
    missing = [row for row in range(len(key.rows)) if row not in matched]
    extra = [row for row in range(len(answer.rows)) if row not in used]
    may_be_swapped = by_name and missing and extra and columns.match_across_names
    by_value = columns.align(by_name=False) if may_be_swapped else alignment
    if len(by_value.matched) > len(matched):
        diagnostic = _about_names(key, answer, by_value)
    else:
        diagnostic = _about_values(key, answer, alignment, missing, extra)
    return Comparison(
        matched=len(matched),
        missing=[key.rows[row] for row in missing],
        extra=[answer.rows[row] for row in extra],
        pairing=pairing,
        diagnostic=diagnostic,
        search_bounded=alignment.bounded,
        pairs=matched,
    )


def _without_cells(key: Table, answer: Answer) -> Comparison:
    no_columns = not key.columns and not answer.columns
    matched = min(len(key.rows), len(answer.rows)) if no_columns else 0
    missing, extra = key.rows[matched:], answer.rows[matched:]
    widths = f"{counted(len(answer.columns), 'column')} returned, {len(key.columns)} in the key"
    diagnostic = f"{widths}; there are no values to align" if missing or extra else None
    pairs = {row: row for row in range(matched)}
    return Comparison(matched, missing, extra, diagnostic=diagnostic, pairs=pairs)


def score(key: Table, other: Table, *, tolerance: float | None = None) -> float:
    """Return the F1 of an agent that hands in ``other``."""
    return compare(key, other.as_answer(), tolerance=tolerance).f1


def are_equal(one: Table, other: Table, *, tolerance: float | None = None) -> bool:
    """Return whether two results have the same rows in any order, within the tolerance."""
    return Counter(one.rows) == Counter(other.rows) or score(one, other, tolerance=tolerance) == 1


def _about_widths(key: Table, answer: Answer, alignment: Alignment) -> str:
    """Say how an answer differs from a key that has another number of columns."""
    widths = f"{counted(len(answer.columns), 'column')} returned, {len(key.columns)} in the key"
    aligned = _sharing_values(alignment)
    if not aligned:
        return f"{widths}; none aligns"
    matched = count_matches([pair.link for pair in aligned])
    if len(answer.columns) > len(key.columns):
        side, names, used = "extra", answer.columns, {pair.answer_at for pair in aligned}
    else:
        side, names, used = "not found", list(key.columns), {pair.key_at for pair in aligned}
    return (
        f"{widths}; {len(aligned)} {'aligns' if len(aligned) == 1 else 'align'} and alone would "
        f"score {_score(matched, key, answer)}; "
        f"{side}: {show_names(name for at, name in enumerate(names) if at not in used)}"
    )


def _about_names(key: Table, answer: Answer, by_value: Alignment) -> str:
    """Say what the answer would score if its columns were paired by value, and not by name."""
    score = _score(len(by_value.matched), key, answer)
    return f"columns pair by name; paired by their values they would score {score}"


def _about_values(
    key: Table, answer: Answer, alignment: Alignment, missing: list[int], extra: list[int]
) -> str:
    """Say how an answer differs from a key that has as many columns.

    ``missing`` and ``extra`` number the unmatched rows of the key and of the answer.
    """
    pairs, matched = alignment.pairs, len(alignment.matched)
    header = [answer.columns[pair.answer_at] for pair in pairs]
    if any([term and term.value for term in key.rows[row]] == header for row in missing):
        return "the column names are a row of the key: the header may be missing"
    if matched and (layout := _about_layout(key, answer, extra)):
        return layout
    aligned = _sharing_values(alignment)
    if len(aligned) < len(pairs):
        names = show_names(key.columns[pair.key_at] for pair in pairs if pair not in aligned)
        text = f"no value matches in the key's {names}"
        if aligned:
            rest = _score(count_matches([pair.link for pair in aligned]), key, answer)
            text += f"; the other columns alone would score {rest}"
        return text
    if missing and extra and 1 < len(pairs) <= _MOST_COLUMNS_TRIED:
        links = [pair.link.cut_to(missing, extra) for pair in pairs]
        gains = [count_matches(links[:at] + links[at + 1 :]) for at in range(len(links))]
        if gain := max(gains):
            names = show_names(
                key.columns[pair.key_at] for pair in pairs if gains[pair.key_at] == gain
            )
            if gains.count(gain) == 1:
                return (
                    f"{counted(gain, 'row')} wrong only in the key's {names}; "
                    f"without that column it would score {_score(matched + gain, key, answer)}"
                )
            return f"the columns align, but their values are combined otherwise: see {names}"
    if not missing and _only_repeats(answer, alignment, extra):
        return "the columns align; every unexpected row repeats a right one"
    return "the columns align; the difference is in the rows"


def _about_layout(key: Table, answer: Answer, extra: list[int]) -> str | None:
    """Describe an extra row that is a header or a total, if there is one.

    The table's reader cannot tell such rows from data, but here the key is known to lack them.
    """
    if not extra:
        return None
    if extra[0] == 0 and _words(answer.rows[0]) == _words(key.columns):
        return "the first row holds the key's column names: a title may stand above the header"
    if extra[-1] == len(answer.rows) - 1 and any(map(_TOTAL.fullmatch, _words(answer.rows[-1]))):
        return "the last row is a total, which the key does not have"
    return None


def _words(cells: Iterable[Cell]) -> list[str]:
    return sorted(str(cell).strip().lower() for cell in cells)


def _sharing_values(alignment: Alignment) -> list[ColumnPair]:
    return [pair for pair in alignment.pairs if pair.may_match_more_than(0)]


def _only_repeats(answer: Answer, alignment: Alignment, extra: list[int]) -> bool:
    right = {tuple(answer.rows[row]) for row in alignment.matched.values()}
    return all(tuple(answer.rows[row]) in right for row in extra)


def _score(matched: int, key: Table, answer: Answer) -> str:
    return show_f1(f1_of(matched, len(key.rows), len(answer.rows)))
