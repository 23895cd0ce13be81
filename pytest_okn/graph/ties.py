"""Which of a query's rows rank alike, and where its LIMIT cuts through them.

The query runs with every column added to its ORDER BY, ascending and then descending. A tie ends
wherever both have given the same rows so far. So the ORDER BY itself need not be understood.
"""

import itertools
import math
from collections import Counter
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Collection
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_okn.core.table import Table
from pytest_okn.core.table import format_term
from pytest_okn.core.table import parse_term
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.graph.forms import Order
from pytest_okn.graph.forms import Rows
from pytest_okn.graph.forms import Tie
from pytest_okn.graph.source import RunQuery
from pytest_okn.query.lexer import keywords
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import SortKey
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import constant
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import in_scopes_of
from pytest_okn.query.tree import parse
from pytest_okn.util.text import one_line

_StoredRow = tuple[str, ...]

_LOOKS_PAST_THE_CUT = (100, 5000)  # rows; the second is for a tie that the first does not end
_MOST_SIDES = 20  # of a sub-select's tie; the whole query runs for each


def has_a_cut(query: str) -> bool:
    """Return whether a query has a LIMIT or an OFFSET, even in a part that cannot be read."""
    return not {"LIMIT", "OFFSET"}.isdisjoint(keywords(query))


def cut_selects(tree: Tree) -> list[Select]:
    """Return the query and those of its sub-selects that have a LIMIT or an OFFSET."""
    for part in tree.unread:
        if has_a_cut(tree.text_of(part)):
            raise Unreadable(f"it could not be read from `{one_line(tree.text_of(part), 80)}` on")
    return [select for select in tree.query.find_all(Select) if select.is_cut]


def may_cut(select: Select, rows: int) -> bool:
    """Return whether a select's LIMIT or OFFSET may have left rows out of a result of this size."""
    return select.is_cut and (select.is_nested or select.offset > 0 or select.limit == rows)


def sort_columns(select: Select, columns: Collection[str]) -> list[str]:
    """Return the columns that a select sorts by, up to its first key that is none of ``columns``.

    Rows that agree on them may tie. ``ORDER BY COUNT(*)`` sorts by the column with that count.
    """
    selected = {each.expression: each.variable for each in select.columns if each.expression}
    keys = (selected.get(key.expression, key.expression) for key in select.order_by)
    names = (key.name if isinstance(key, Var) else "" for key in keys)
    return list(itertools.takewhile(columns.__contains__, names))


class TiedCut(NamedTuple):
    """A LIMIT or an OFFSET that falls inside a tie, and the rows that each way of sorting keeps."""

    after: int  # rows
    one: list[_StoredRow]
    other: list[_StoredRow]


def tied_cut(
    tree: Tree, part: Select, run: RunQuery, agree: Callable[[Table, Table], bool]
) -> TiedCut | None:
    """Return where one select's LIMIT or OFFSET cuts through a tie, or None if neither does.

    ``agree`` says whether two results count as one. Raises ``Unreadable`` if that cannot be known.
    """
    if not part.can_run_alone:
        raise Unreadable("it depends on the pattern around it, and cannot run alone")
    columns = run(tree.alone(part) if part.is_nested else tree.text).columns
    sides = _broken_both_ways(part, columns)
    # Each cut apart: a window in the middle of a tie looks the same from both ends.
    for cut in sorted({part.offset, part.offset + (part.limit or 0)} - {0}):
        tables = [run(tree.alone(replace(side, limit=cut, offset=0), part)) for side in sides]
        if agree(*tables):
            continue
        one, other = (Counter(map(blanks_alike, _rows(table, columns))) for table in tables)
        if one == other:
            raise Unreadable("its rows differ only in blank nodes")
        if part.is_nested and agree(*(run(tree.replace(part, side).text) for side in sides)):
            raise Unreadable(
                f"its rows tie at row {cut}; two ways to break the tie give one result, "
                "but a third might not"
            )
        return TiedCut(cut, sorted((one - other).elements()), sorted((other - one).elements()))
    return None


def _broken_both_ways(select: Select, columns: Sequence[str]) -> list[Select]:
    """Return a select twice: with every column added to its ORDER BY, ascending and descending."""
    breakers = (tuple(SortKey(Var(name), way) for name in columns) for way in ("ASC", "DESC"))
    return [replace(select, order_by=select.order_by + each) for each in breakers]


def find_order(query: str, columns: Sequence[str], rows: Rows, run: RunQuery) -> Order:
    """Rank the ``rows`` that ``query`` gave, and find the ties that its LIMITs cut through."""
    tree = parse(query)
    sides: dict[tuple[_StoredRow, ...], Rows] = {}
    widened: list[Rows] = []
    for part in cut_selects(tree):
        if part.is_nested and part.order_by:
            for result, has_whole_tie in _with_tie_broken(tree, part, columns, run):
                if has_whole_tie:
                    widened.append(result)
                else:
                    sides[tuple(sorted(map(blanks_alike, result)))] = result
    sides.pop(tuple(sorted(map(blanks_alike, rows))), None)
    others, whole = list(sides.values()), tree.query
    may_be_cut = may_cut(whole, len(rows))
    if whole.is_ask or not rows or not (may_be_cut or (whole.order_by and len(rows) > 1)):
        return Order(other_results=others, widened_results=widened)

    ranks: dict[_StoredRow, list[int]] = defaultdict(list)
    ties, start, end = [], 0, whole.offset + len(rows)
    for rank, group in enumerate(_groups(tree, columns, end, run)):
        kept = min(start + len(group), end) - max(start, whole.offset)
        start += len(group)
        if kept > 0:
            for row in group:
                ranks[blanks_alike(row)].append(rank)
            if kept < len(group) and len(set(map(blanks_alike, group))) > 1:
                ties.append(Tie(rows=group, kept=kept, rank=rank))
    try:
        in_order = [ranks[blanks_alike(row)].pop(0) for row in rows]
    except IndexError:
        raise Unreadable("it gave other rows when it was run again") from None
    in_order = in_order if whole.order_by else []
    return Order(ranks=in_order, ties=ties, other_results=others, widened_results=widened)


def _groups(tree: Tree, columns: Sequence[str], end: int, run: RunQuery) -> list[Rows]:
    """Return the rows in order, each tie as one group, at least as far as row ``end``."""
    whole = tree.query
    if not whole.order_by:  # then the engine may choose any rows
        longer = tree.change(whole, limit=end + _LOOKS_PAST_THE_CUT[-1], offset=0)
        return [_rows(run(longer.text), columns)]
    for more in _LOOKS_PAST_THE_CUT:
        from_the_top = replace(whole, limit=None if whole.limit is None else end + more, offset=0)
        up, down = (
            _rows(run(tree.replace(whole, each).text), columns)
            for each in _broken_both_ways(from_the_top, columns)
        )
        groups = list(_split_where_equal(up, down))
        if sum(map(len, groups)) >= end:
            return groups
        if len(up) < end + more:
            raise Unreadable("it gave other rows when it was run again")
    raise Unreadable(f"more than {_LOOKS_PAST_THE_CUT[-1]:,} of its rows tie")


def _split_where_equal(up: Rows, down: Rows) -> Iterator[Rows]:
    balance: Counter[_StoredRow] = Counter()
    start = 0
    for at, pair in enumerate(zip(up, down, strict=False), 1):
        for row, change in zip(map(blanks_alike, pair), (1, -1), strict=True):
            balance[row] += change
            if not balance[row]:
                del balance[row]
        if not balance:
            yield up[start:at]
            start = at


def _with_tie_broken(
    tree: Tree, part: Select, columns: Sequence[str], run: RunQuery
) -> Iterator[tuple[Rows, bool]]:
    """Yield the query's rows for each way that its sub-select ``part`` could break a LIMIT's tie.

    Each comes with a flag, which is true if all the tied rows were kept, as they may be in the
    last. If there are many ways, only the ascending and the descending one are run before that.
    """
    own = run(tree.alone(part))
    first, last = (
        _rows(run(tree.replace(part, each).text), columns)
        for each in _broken_both_ways(part, own.columns)
    )
    yield from ((first, False), (last, False))
    is_free = part.can_run_alone and in_scopes_of(part, part) is part
    if is_free and Counter(map(blanks_alike, first)) != Counter(map(blanks_alike, last)):
        for side, is_whole in _sides(tree.alone(part), own, run):
            yield _rows(run(tree.replace(part, side).text), columns), is_whole


def _sides(query: str, table: Table, run: RunQuery) -> Iterator[tuple[Select, bool]]:
    """Yield a VALUES sub-select for each choice of tied rows that a query's LIMIT could keep.

    ``table`` is the query's result. Each comes with a flag, which is true only for the last one:
    that keeps all the tied rows. If there are too many choices, only the last is yielded, and if
    the rows cannot be listed, none is.
    """
    rows = _rows(table, table.columns)
    order = find_order(query, table.columns, rows, run)
    if len(order.ties) != 1:
        return
    (tie,) = order.ties
    sure = [row for row, rank in zip(rows, order.ranks, strict=True) if rank != tie.rank]
    terms = {cell: parse_term(cell) for row in sure + tie.rows for cell in row}
    can_be_listed = (t.kind == "literal" or can_be_asked_for(t) for t in terms.values() if t)
    if len(tie.rows) > _LOOKS_PAST_THE_CUT[0] or not all(can_be_listed):
        return
    nodes = {cell: constant(term) if term else None for cell, term in terms.items()}
    names = tuple(map(Var, table.columns))
    are_few = math.comb(len(tie.rows), tie.kept) <= _MOST_SIDES
    for chosen in [*itertools.combinations(tie.rows if are_few else [], tie.kept), tie.rows]:
        values = Values(names, tuple(tuple(map(nodes.get, row)) for row in [*sure, *chosen]))
        yield Select(tuple(map(Column, names)), where=Group((values,), "WHERE")), chosen is tie.rows


def _rows(table: Table, columns: Sequence[str]) -> Rows:
    if sorted(table.columns) != sorted(columns):
        raise Unreadable("it gave other columns when it was run again")
    places = [table.columns.index(column) for column in columns]
    return [[format_term(row[at]) for at in places] for row in table.rows]


def blanks_alike(row: Sequence[str]) -> _StoredRow:
    """Return a row with its blank nodes made alike, since their labels are new in each result."""
    return tuple("[]" if cell.startswith("_:") else cell for cell in row)
