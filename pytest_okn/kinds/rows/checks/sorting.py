"""Rules about ORDER BY: it must sort as a reader of the question would.

The rows are fetched with their sort keys, in the engine's order, and sorted again by what one
key's values mean to a reader. Only a change in the rows that count is a finding.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from pytest_okn.checks.context import KeyRunner
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import unchecked
from pytest_okn.core.table import Row
from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.checks.keys import absent_iris
from pytest_okn.kinds.rows.checks.readings import Rank
from pytest_okn.kinds.rows.checks.readings import SortReading
from pytest_okn.kinds.rows.checks.readings import asks_for_text_order
from pytest_okn.kinds.rows.checks.readings import readings
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import in_scopes_of
from pytest_okn.util.text import one_line

_MOST_ROWS = 10_000  # Virtuoso sorts no more
_ASKS_FOR_ORDER = re.compile(
    r"order|sort|rank|ascending|descending|increasing|decreasing|alphabetic|chronologic"
    r"|\b(?:first|top|start(?:ing)? (?:with|from)|from .+ to)\b",
    re.IGNORECASE,
)


class _Sorted(NamedTuple):
    row: Row
    keys: Row


def check_sorting(record: RowsRecord, tree: Tree, context: KeyRunner) -> Iterator[Finding]:
    """Check each ORDER BY that decides which rows the key has, or in what order."""
    if record.ordered:
        yield from _check_ordered(record, tree.query)
    for part in tree.find_all(Select):
        in_order = record.ordered and not part.is_nested
        if not (part.order_by and (part.is_cut or in_order) and part.can_run_alone):
            continue
        window = slice(part.offset, part.limit and part.offset + part.limit)
        try:
            ranking = _Ranking(_fetch(tree, part, context), part, window, in_order)
        except SparqlError as error:
            yield unchecked("an ORDER BY that sorts its values in an unexpected way", error)
            continue
        for at, key in enumerate(part.order_by):
            # "In alphabetical order" is said of the last sort key, which breaks the ties.
            as_text = key is part.order_by[-1] and asks_for_text_order(record.summary)
            name = f"ORDER BY {one_line(tree.text_of(key.expression))}"
            name += " in a sub-select" if part.is_nested else ""
            if ranking.lacks(at):
                yield Finding(
                    rule="sort-values",
                    problem=f"{name} has no value in any row, so it sorts nothing",
                    details=absent_iris(tree.text, context),
                    remedy="Correct the variable's name, its pattern, or a cast that fails.",
                )
                break
            if finding := ranking.check(at, name, as_text):
                yield finding
                break


def _check_ordered(record: RowsRecord, query: Select) -> Iterator[Finding]:
    if not query.order_by:
        yield Finding(
            rule="order-missing",
            problem="the record is `ordered`, but its key has no ORDER BY, so any order would pass",
            remedy="Add an ORDER BY to the outermost SELECT, or take out `#+ ordered: true`.",
        )
    elif not _ASKS_FOR_ORDER.search(record.summary):
        yield Finding(
            rule="order-unstated",
            problem="the record is `ordered`, but the summary asks for no order",
            remedy="State the order in the summary, or take out `#+ ordered: true`.",
        )


def _fetch(tree: Tree, part: Select, context: KeyRunner) -> list[_Sorted]:
    """Return the first rows of the SELECT ``part``, each with its ORDER BY values.

    Its own LIMIT and OFFSET are ignored. Not every engine lets a projection use its own aliases, so
    a query around it does the sorting.
    """
    names = [Var(f"okn_key{at}") for at in range(len(part.order_by))]
    projected = [column.variable for column in part.columns]
    inner, outer, needed = list(part.columns), [], []
    for name, key in zip(names, part.order_by, strict=True):
        if key.calls(*AGGREGATES):
            inner.append(Column(name, key.expression))
        else:
            outer.append(Bind(key.expression, name))
            needed += key.variables
    if projected:
        inner += [Column(name) for name in dict.fromkeys(needed) if name not in projected]
    uncut = Select(tuple(inner), (), part.where, part.group_by, part.having, values=part.values)
    order = (replace(key, expression=name) for name, key in zip(names, part.order_by, strict=True))
    where = Group((in_scopes_of(part, uncut), *outer), "WHERE")
    sorting = Select(where=where, order_by=tuple(order), limit=_MOST_ROWS)
    table = context.run_in_order(tree.alone(sorting)).table
    columns = list(map(Var, table.columns))
    shown = projected or [name for name in columns if name not in names]
    rows = (dict(zip(columns, row, strict=True)) for row in table.rows)
    return [_Sorted(tuple(map(row.get, shown)), tuple(map(row.get, names))) for row in rows]


class _Ranking:
    def __init__(self, rows: list[_Sorted], part: Select, window: slice, in_order: bool) -> None:
        self._rows = rows
        self._part = part
        self._window = window
        self._in_order = in_order

    def lacks(self, at: int) -> bool:
        """Return whether ORDER BY key ``at`` is always unbound, and leaves a tie that matters."""
        if not 0 < len(self._rows) < _MOST_ROWS or any(row.keys[at] for row in self._rows):
            return False
        ties = itertools.groupby(self._rows, lambda row: row.keys[:at])
        return bool(self._difference([row for _, tied in ties for row in reversed(list(tied))]))

    def check(self, at: int, name: str, as_text: bool) -> Finding | None:
        """Return a finding if the result changes when ORDER BY key ``at`` sorts by its meaning.

        That is numbers by size, dates by time, and words alphabetically. With ``as_text``, text is
        not parsed as numbers or dates. ``name`` is the key's text, for the message.
        """
        for reading in readings([row.keys[at] for row in self._rows], as_text=as_text):
            differences = [self._difference(self._sorted_again(at, rank)) for rank in reading.ranks]
            if difference := all(differences) and differences[0]:
                return _finding(at, name, reading, *difference)
        return None

    def _difference(self, resorted: list[_Sorted]) -> tuple[_Sorted, _Sorted] | None:
        """Return the first row that the engine's order keeps, and ``resorted`` replaces by another.

        The result is the pair of those two rows, or None if both orders give the same answer.
        """
        engine, reader = self._kept(self._rows), self._kept(resorted)
        if not self._in_order:
            engine, reader = _without(engine, reader), _without(reader, engine)
        pairs = zip(engine, reader, strict=True)
        return next(((one, other) for one, other in pairs if one.row != other.row), None)

    def _sorted_again(self, at: int, rank: Rank) -> list[_Sorted]:
        """Return the rows with the sort key at ``at`` ordered by ``rank``.

        Rows without a value come last. The sort is stable, so later keys still break ties.
        """
        result = []
        for _, tied in itertools.groupby(self._rows, lambda row: row.keys[:at]):
            ranked = [(rank(row.keys[at]), row) for row in tied]
            known = [(place, row) for place, row in ranked if place is not None]
            known.sort(key=itemgetter(0), reverse=self._part.order_by[at].is_descending)
            result += [row for _, row in known] + [row for place, row in ranked if place is None]
        return result

    def _kept(self, rows: list[_Sorted]) -> list[_Sorted]:
        if self._part.is_distinct:
            firsts: dict[Row, _Sorted] = {}
            rows = [row for row in rows if firsts.setdefault(row.row, row) is row]
        return rows[self._window]


def _finding(at: int, name: str, reading: SortReading, kept: _Sorted, expected: _Sorted) -> Finding:
    return Finding(
        rule=reading.rule,
        problem=f"{name} {reading.problem}",
        details=[
            f"the key has      {_shown(kept.row, kept.keys[at])}",
            f"a reader expects {_shown(expected.row, expected.keys[at])}",
        ],
        remedy=reading.remedy,
    )


def _without(rows: Sequence[_Sorted], others: Sequence[_Sorted]) -> list[_Sorted]:
    spare = Counter(each.row for each in others)
    left = []
    for each in rows:
        spare[each.row] -= 1
        if spare[each.row] < 0:
            left.append(each)
    return left


def _shown(row: Row, key: Term | None) -> str:
    cells = one_line(" ".join(map(format_term, row)))
    return f"{cells}, sorted by {one_line(format_term(key)) if key else 'no value'}"
