"""Pairing as many rows as can be, one to one, once the columns are paired."""

from bisect import bisect_left
from collections import Counter
from collections import defaultdict
from collections.abc import Hashable
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from itertools import compress
from itertools import repeat
from operator import contains
from typing import Any
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.grading.cells import Codes
from pytest_okn.grading.cells import Match
from pytest_okn.grading.cells import codes_of

T = TypeVar("T", bound=Hashable)


class Link(NamedTuple):
    """A key column and an answer column, side by side."""

    key: Sequence[int]  # each key row's code
    answer: Sequence[Any]  # each answer row's code or None; if ``loose``, its Codes
    loose: bool  # whether some cell matches several of the key's values

    @classmethod
    def of(cls, key: Sequence[int], matches: Sequence[Match]) -> "Link":
        types = set(map(type, matches))
        if types <= {int, type(None)}:
            return cls(key, matches, loose=False)
        answer: Sequence[Any] = matches if types == {range} else list(map(codes_of, matches))
        if max(map(len, answer)) > 1:
            return cls(key, answer, loose=True)
        return cls(key, [codes[0] if codes else None for codes in answer], loose=False)

    def cut_to(self, key_rows: Sequence[int], answer_rows: Sequence[int]) -> "Link":
        key, answer = [self.key[at] for at in key_rows], [self.answer[at] for at in answer_rows]
        return Link(key, answer, self.loose)


def count_matches(links: Sequence[Link]) -> int:
    """``len(match_rows(links))``, sooner."""
    if any(link.loose for link in links):
        return len(match_rows(links))
    key = Counter(zip(*(link.key for link in links), strict=True))
    answer = Counter(zip(*(link.answer for link in links), strict=True))
    return sum(map(min, key.values(), map(answer.get, key, repeat(0))))


def match_rows(links: Sequence[Link]) -> dict[int, int]:
    """A maximum matching: for each matched key row, its answer row."""
    plain = [link for link in links if not link.loose]
    loose = [link for link in links if link.loose]
    key_size, answer_size = len(links[0].key), len(links[0].answer)
    key_groups = _rows([link.key for link in plain], key_size)
    answer_groups = _rows([link.answer for link in plain], answer_size)

    only_key_row = dict(zip(key_groups, range(key_size), strict=True))
    if len(only_key_row) == key_size:  # the usual case: no answer row has a choice
        key_rows = list(map(only_key_row.get, answer_groups, repeat(-1)))
        fits = [map(contains, a, map(k.__getitem__, key_rows)) for k, a, _ in loose]
        pairs = zip(key_rows, range(answer_size), strict=True)
        found = dict(compress(pairs, map(all, zip(*fits, strict=True))) if loose else pairs)
        found.pop(-1, None)
        return found

    keys = _rows([link.key for link in loose], key_size)
    answers = _rows([link.answer for link in loose], answer_size)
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
            network = _Network(_grouped(key_rows, keys), _grouped(answer_rows, answers))
            matched.update(network.solve())
    return matched


def _rows(columns: Sequence[Sequence[T]], size: int) -> list[tuple[T, ...]]:
    return list(zip(*columns, strict=True)) if columns else [()] * size


def _grouped(rows: Iterable[int], values: Sequence[T]) -> dict[T, list[int]]:
    groups = defaultdict(list)
    for row in rows:
        groups[values[row]].append(row)
    return groups


class _Network:
    """Maximum flow from answer rows to key rows. Equal rows share a node, so repeats are cheap."""

    def __init__(
        self, keys: dict[tuple[int, ...], list[int]], answers: dict[tuple[Codes, ...], list[int]]
    ) -> None:
        columns = list(zip(*keys, strict=True))
        self._lead = lead = max(range(len(columns)), key=lambda at: len(set(columns[at])))
        self._keys = sorted(keys, key=lambda key: key[lead])
        self._lead_codes = [key[lead] for key in self._keys]
        self._answers = sorted(
            filter(all, answers), key=lambda answer: (answer[lead][0], answer[lead][-1])
        )
        self._key_rows = [keys[key] for key in self._keys]
        self._answer_rows = [answers[answer] for answer in self._answers]
        self._room = [len(rows) for rows in self._key_rows]
        self._left = [len(rows) for rows in self._answer_rows]
        self._flow: list[dict[int, int]] = [{} for _ in self._keys]  # key -> answer -> rows
        self._closed: set[int] = set()  # keys from which no key with room can be reached

    def solve(self) -> Iterator[tuple[int, int]]:
        # In ascending order, taking the lowest free key is already the best for one decimal.
        for answer in range(len(self._answers)):
            for key in self._window(answer):
                if self._room[key] and all(map(contains, self._answers[answer], self._keys[key])):
                    self._shift([(answer, key)])
                    if not self._left[answer]:
                        break
        for answer in range(len(self._answers)):
            while self._left[answer] and (path := self._path_to_room(answer)):
                self._shift(path)
        for key_rows, flow in zip(self._key_rows, self._flow, strict=True):
            for answer, rows in flow.items():
                for _ in range(rows):
                    yield key_rows.pop(), self._answer_rows[answer].pop()

    def _window(self, answer: int) -> Iterable[int]:
        """The keys that match in the lead column."""
        codes = self._answers[answer][self._lead]
        if isinstance(codes, range):
            return self._keys_between(codes.start, codes.stop)
        return [key for code in codes for key in self._keys_between(code, code + 1)]

    def _keys_between(self, start: int, stop: int) -> range:
        return range(bisect_left(self._lead_codes, start), bisect_left(self._lead_codes, stop))

    def _path_to_room(self, start: int) -> list[tuple[int, int]]:
        """Moves of (answer, key), each of which takes the place that the next one gives up."""
        reached_by: dict[int, int] = {}  # key -> answer
        gives_up: dict[int, int | None] = {start: None}  # answer -> key
        queue = [start]
        for answer in queue:
            for key in self._window(answer):
                if key in reached_by or key in self._closed:
                    continue
                if not all(map(contains, self._answers[answer], self._keys[key])):
                    continue
                reached_by[key] = answer
                if self._room[key]:
                    path = [(answer, key)]
                    while (earlier := gives_up[path[-1][0]]) is not None:
                        path.append((reached_by[earlier], earlier))
                    return path[::-1]
                for holder in self._flow[key]:
                    if holder not in gives_up:
                        gives_up[holder] = key
                        queue.append(holder)
        self._closed.update(reached_by)
        return []

    def _shift(self, path: list[tuple[int, int]]) -> None:
        first, last = path[0][0], path[-1][1]
        undone = [(path[at][0], path[at - 1][1]) for at in range(1, len(path))]
        rows = min(self._left[first], self._room[last], *(self._flow[k][a] for a, k in undone))
        self._left[first] -= rows
        self._room[last] -= rows
        for answer, key in path:
            self._flow[key][answer] = self._flow[key].get(answer, 0) + rows
        for answer, key in undone:
            self._flow[key][answer] -= rows
            if not self._flow[key][answer]:
                del self._flow[key][answer]
