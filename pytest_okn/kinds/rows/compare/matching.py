"""Pairing as many rows as can be, one to one, once the columns are paired.

Where cells each match several of the key's values, the pairing is a maximum flow.
Coordinates are the hard case: a point can be within the tolerance of thousands of others. So no
step lists a row's neighbours. Each asks a grid for those that it has not used yet.
"""

import random
from bisect import bisect_left
from bisect import bisect_right
from collections import Counter
from collections import defaultdict
from collections.abc import Callable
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

from pytest_okn.kinds.rows.compare.cells import Codes
from pytest_okn.kinds.rows.compare.cells import CodesFound
from pytest_okn.kinds.rows.compare.cells import codes_of
from pytest_okn.util.groups import grouped

T = TypeVar("T", bound=Hashable)

Point = tuple[int, ...]  # a key row's codes
Box = tuple[Codes, ...]  # the codes that an answer row's cells match
Move = tuple[int, int]  # (answer, key)

_STRIPS_IN_A_BOX = 8


class ColumnLink(NamedTuple):
    """A key column and an answer column, side by side."""

    key: Sequence[int]  # each key row's code
    answer: Sequence[Any]  # each answer row's code or None; if ``loose``, its Codes
    loose: bool  # whether some cell matches several of the key's values
    closest: Callable[[], Sequence[int]] | None = None  # each answer row's likeliest code

    @classmethod
    def of(
        cls,
        key: Sequence[int],
        matches: Sequence[CodesFound],
        closest: Callable[[], Sequence[int]] | None = None,
    ) -> "ColumnLink":
        types = set(map(type, matches))
        if types <= {int, type(None)}:
            return cls(key, matches, loose=False)
        answer: Sequence[Any] = matches if types == {range} else list(map(codes_of, matches))
        if max(map(len, answer)) > 1:
            return cls(key, answer, loose=True, closest=closest)
        return cls(key, [codes[0] if codes else None for codes in answer], loose=False)

    def cut_to(self, key_rows: Sequence[int], answer_rows: Sequence[int]) -> "ColumnLink":
        key, answer = [self.key[at] for at in key_rows], [self.answer[at] for at in answer_rows]
        return ColumnLink(key, answer, self.loose)


def count_matches(links: Sequence[ColumnLink]) -> int:
    """Return ``len(match_rows(links))``, faster."""
    if any(link.loose for link in links):
        return len(match_rows(links))
    key = Counter(zip(*(link.key for link in links), strict=True))
    answer = Counter(zip(*(link.answer for link in links), strict=True))
    return sum(map(min, key.values(), map(answer.get, key, repeat(0))))


def match_rows(links: Sequence[ColumnLink]) -> dict[int, int]:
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
    answer_rows_of = grouped(range(answer_size), answer_groups.__getitem__)
    for group, key_rows in grouped(range(key_size), key_groups.__getitem__).items():
        answer_rows = answer_rows_of.get(group, [])
        if not loose:
            matched.update(zip(key_rows, answer_rows, strict=False))
        elif len(key_rows) == len(answer_rows) == 1:
            if all(map(contains, answers[answer_rows[0]], keys[key_rows[0]])):
                matched[key_rows[0]] = answer_rows[0]
        elif answer_rows:
            network = Network(
                grouped(key_rows, keys.__getitem__), grouped(answer_rows, answers.__getitem__)
            )
            matched.update(network.solve(likeliest))
    return matched


def _likeliest(loose: Sequence[ColumnLink], answer_size: int) -> list[tuple[int, ...]]:
    """Return, for each answer row, the codes of the key's values nearest to its cells.

    ``loose`` are the columns in which a cell may match several values. Row matching tries these
    codes first. The list is empty if a column has no measure of nearness, or if there is only one
    column, which needs no hint.
    """
    columns = [link.closest() for link in loose if link.closest]
    return _rows(columns, answer_size) if len(columns) == len(loose) > 1 else []


def _rows(columns: Sequence[Sequence[T]], size: int) -> list[tuple[T, ...]]:
    return list(zip(*columns, strict=True)) if columns else [()] * size


class _Grid:
    """Points in strips along one column, and sorted by another within each strip."""

    def __init__(self, points: Sequence[Point], boxes: Sequence[Box]) -> None:
        variety = [len(set(column)) for column in zip(*points, strict=True)]
        by_variety = sorted(range(len(variety)), key=lambda at: -variety[at])
        self._points = points
        self._across, self._along = by_variety[0], by_variety[:2][-1]
        widths = sorted(len(box[self._across]) for box in boxes)
        self._width = widths[len(widths) // 2] // _STRIPS_IN_A_BOX + 1
        self._across_of = [point[self._across] for point in points].__getitem__
        self._along_of = [point[self._along] for point in points].__getitem__
        self._strips: dict[int, list[int]] = {}

    def fill(self, keys: Iterable[int]) -> None:
        strips = defaultdict(list)
        for key in sorted(keys, key=self._along_of):
            strips[self._across_of(key) // self._width].append(key)
        self._strips = dict(strips)

    def order(self, box: Box) -> tuple[int, int]:
        """Return a sort key for an answer row: the first and last code that one cell matches.

        ``box`` has the codes that each cell matches. The cell used is in the most varied column.
        """
        return box[self._across][0], box[self._across][-1]

    def inside(self, box: Box) -> Iterator[int]:
        """Yield the numbers of the key rows that an answer row matches, lowest values first.

        ``box`` has the codes that each of its cells matches. A key row is removed from the grid
        when the next is asked for.
        """
        codes = box[self._across]
        if isinstance(codes, range):
            numbers: Sequence[int] = range(codes[0] // self._width, codes[-1] // self._width + 1)
        else:
            numbers = sorted({code // self._width for code in codes})
        low, high = box[self._along][0], box[self._along][-1]
        for strip in filter(None, map(self._strips.get, numbers)):
            start = bisect_left(strip, low, key=self._along_of)
            stop = bisect_right(strip, high, start, key=self._along_of)
            for key in sorted(strip[start:stop], key=self._across_of):
                if all(map(contains, box, self._points[key])):
                    yield key
                    del strip[strip.index(key, start)]


def _at_random(queue: list[int]) -> Iterator[int]:
    """Pop and yield the items of ``queue``, which may grow meanwhile, in a seeded random order.

    The items are answer rows. Taken in order, each would mostly match the same key rows as the
    last.
    """
    chance = random.Random(0)
    while queue:
        at = int(chance.random() * len(queue))
        queue[at], queue[-1] = queue[-1], queue[at]
        yield queue.pop()


class Network:
    """Flow from answer rows to key rows. Equal rows share a node, so repeats are cheap."""

    def __init__(self, keys: dict[Point, list[int]], answers: dict[Box, list[int]]) -> None:
        self._keys, self._key_rows = list(keys), list(keys.values())
        self._answers = list(filter(all, answers))
        self._answer_rows = [answers[box] for box in self._answers]
        self._room = list(map(len, self._key_rows))
        self._left = list(map(len, self._answer_rows))
        self._flow: list[dict[int, int]] = [{} for _ in self._keys]  # key -> answer -> rows

    def solve(self, likeliest: Sequence[Point]) -> Iterator[tuple[int, int]]:
        """Yield a maximum matching, as pairs of key row and answer row.

        ``likeliest`` is empty, or has for each answer row the codes of the key row to try first.
        """
        if likeliest:
            self._pair_likeliest(likeliest)
        if any(self._left) and any(self._room):
            grid = _Grid(self._keys, self._answers)
            self._pair_lowest(grid)
            while any(self._left) and any(self._room) and (paths := self._paths_to_room(grid)):
                for path in paths:
                    self._shift(path)
        for key_rows, flow in zip(self._key_rows, self._flow, strict=True):
            for answer, rows in flow.items():
                for _ in range(rows):
                    yield key_rows.pop(), self._answer_rows[answer].pop()

    def _pair_likeliest(self, likeliest: Sequence[Point]) -> None:
        """Pair each answer row with the key row that ``likeliest`` suggests, if free and matching.

        If the answer has exactly the key's values, this alone completes the matching.
        """
        key_at = {point: key for key, point in enumerate(self._keys)}
        for answer, box in enumerate(self._answers):
            for row in self._answer_rows[answer]:
                key = key_at.get(likeliest[row])
                if key is not None and self._room[key] and all(map(contains, box, likeliest[row])):
                    self._send(answer, key, 1)

    def _pair_lowest(self, grid: _Grid) -> None:
        """Pair each answer row, in ascending order, with the lowest free key row that it matches.

        This greedy pass is optimal if there is only one column.
        """
        grid.fill(key for key, room in enumerate(self._room) if room)
        waiting = (answer for answer, left in enumerate(self._left) if left)
        for answer in sorted(waiting, key=lambda answer: grid.order(self._answers[answer])):
            for key in grid.inside(self._answers[answer]):
                self._send(answer, key, min(self._left[answer], self._room[key]))
                if self._room[key]:
                    break

    def _paths_to_room(self, grid: _Grid) -> list[list[Move]]:
        """Return disjoint augmenting paths, each from an unpaired answer row to a free key row.

        Equal answer rows start at most one path. A path is a list of (answer, key) moves, in which
        each takes the key row that the next one gives up.
        """
        grid.fill(range(len(self._keys)))
        queue = [answer for answer, left in enumerate(self._left) if left]
        start_of = {answer: answer for answer in queue}
        reached_by: dict[int, int] = {}  # key -> answer
        gives_up: dict[int, int] = {}  # answer -> key
        paths: dict[int, list[Move]] = {}  # by their start
        most = min(len(queue), sum(map(bool, self._room)))
        for answer in _at_random(queue):
            if len(paths) == most:
                break
            if (start := start_of[answer]) in paths:
                continue
            for key in grid.inside(self._answers[answer]):
                if key in reached_by:
                    continue
                reached_by[key] = answer
                if self._room[key]:
                    path = [(answer, key)]
                    while (earlier := gives_up.get(path[-1][0])) is not None:
                        path.append((reached_by[earlier], earlier))
                    paths[start] = path[::-1]
                    break
                for holder in self._flow[key]:
                    if holder not in start_of:
                        start_of[holder], gives_up[holder] = start, key
                        queue.append(holder)
        return list(paths.values())

    def _shift(self, path: list[Move]) -> None:
        first, last = path[0][0], path[-1][1]
        undone = [(path[at][0], path[at - 1][1]) for at in range(1, len(path))]
        rows = min(self._left[first], self._room[last], *(self._flow[k][a] for a, k in undone))
        for answer, key in undone:
            self._send(answer, key, -rows)
        for answer, key in path:
            self._send(answer, key, rows)

    def _send(self, answer: int, key: int, rows: int) -> None:
        self._left[answer] -= rows
        self._room[key] -= rows
        flow = self._flow[key]
        flow[answer] = flow.get(answer, 0) + rows
        if not flow[answer]:
            del flow[answer]
