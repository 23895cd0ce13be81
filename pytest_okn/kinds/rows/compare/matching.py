"""Pairing as many rows as can be, one to one, once the columns are paired."""

from collections import Counter
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Hashable
from collections.abc import Iterable
from collections.abc import Sequence
from itertools import compress
from itertools import repeat
from operator import contains
from typing import Any
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.kinds.rows.compare.cells import Match
from pytest_okn.kinds.rows.compare.cells import codes_of
from pytest_okn.kinds.rows.compare.flow import Network

T = TypeVar("T", bound=Hashable)


class Link(NamedTuple):
    """A key column and an answer column, side by side."""

    key: Sequence[int]  # each key row's code
    answer: Sequence[Any]  # each answer row's code or None; if ``loose``, its Codes
    loose: bool  # whether some cell matches several of the key's values
    closest: Callable[[], Sequence[int]] | None = None  # each answer row's likeliest code

    @classmethod
    def of(
        cls,
        key: Sequence[int],
        matches: Sequence[Match],
        closest: Callable[[], Sequence[int]] | None = None,
    ) -> "Link":
        types = set(map(type, matches))
        if types <= {int, type(None)}:
            return cls(key, matches, loose=False)
        answer: Sequence[Any] = matches if types == {range} else list(map(codes_of, matches))
        if max(map(len, answer)) > 1:
            return cls(key, answer, loose=True, closest=closest)
        return cls(key, [codes[0] if codes else None for codes in answer], loose=False)

    def cut_to(self, key_rows: Sequence[int], answer_rows: Sequence[int]) -> "Link":
        key, answer = [self.key[at] for at in key_rows], [self.answer[at] for at in answer_rows]
        return Link(key, answer, self.loose)


def count_matches(links: Sequence[Link]) -> int:
    """Return ``len(match_rows(links))``, faster."""
    if any(link.loose for link in links):
        return len(match_rows(links))
    key = Counter(zip(*(link.key for link in links), strict=True))
    answer = Counter(zip(*(link.answer for link in links), strict=True))
    return sum(map(min, key.values(), map(answer.get, key, repeat(0))))


def match_rows(links: Sequence[Link]) -> dict[int, int]:
    """Return a maximum matching: for each matched key row, its answer row."""
    plain = [link for link in links if not link.loose]
    loose = [link for link in links if link.loose]
    key_size, answer_size = len(links[0].key), len(links[0].answer)
    key_groups = _rows([link.key for link in plain], key_size)
    answer_groups = _rows([link.answer for link in plain], answer_size)

    only_key_row = dict(zip(key_groups, range(key_size), strict=True))
    if len(only_key_row) == key_size:  # the usual case: no answer row has a choice
        key_rows = list(map(only_key_row.get, answer_groups, repeat(-1)))
        fits = [map(contains, a, map(k.__getitem__, key_rows)) for k, a, *_ in loose]
        pairs = zip(key_rows, range(answer_size), strict=True)
        found = dict(compress(pairs, map(all, zip(*fits, strict=True))) if loose else pairs)
        found.pop(-1, None)
        return found

    keys = _rows([link.key for link in loose], key_size)
    answers = _rows([link.answer for link in loose], answer_size)
    likeliest = _likeliest(loose, answer_size)
    matched: dict[int, int] = {}
    answer_rows_of = _grouped(range(answer_size), answer_groups)
    for group, key_rows in _grouped(range(key_size), key_groups).items():
        answer_rows = answer_rows_of.get(group, [])
        if not loose:
            matched.update(zip(key_rows, answer_rows, strict=False))
        elif len(key_rows) == len(answer_rows) == 1:
            if all(map(contains, answers[answer_rows[0]], keys[key_rows[0]])):
                matched[key_rows[0]] = answer_rows[0]
        elif answer_rows:
            network = Network(_grouped(key_rows, keys), _grouped(answer_rows, answers))
            matched.update(network.solve(likeliest))
    return matched


def _likeliest(loose: Sequence[Link], answer_size: int) -> list[tuple[int, ...]]:
    """Return each answer row's closest codes, or nothing for one column, which needs no hint."""
    columns = [link.closest() for link in loose if link.closest]
    return _rows(columns, answer_size) if len(columns) == len(loose) > 1 else []


def _rows(columns: Sequence[Sequence[T]], size: int) -> list[tuple[T, ...]]:
    return list(zip(*columns, strict=True)) if columns else [()] * size


def _grouped(rows: Iterable[int], values: Sequence[T]) -> dict[T, list[int]]:
    groups = defaultdict(list)
    for row in rows:
        groups[values[row]].append(row)
    return groups
