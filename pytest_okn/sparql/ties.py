"""Which of a query's rows rank alike, and where its LIMIT cuts through them.

The query runs with every column added to its ORDER BY, ascending and then descending. A tie ends
wherever both have given the same rows so far. So the ORDER BY itself need not be understood.
"""

import itertools
import math
from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.table import Table
from pytest_okn.core.table import format_term
from pytest_okn.core.table import parse_term
from pytest_okn.sparql.forms import Order
from pytest_okn.sparql.forms import Rows
from pytest_okn.sparql.forms import Select
from pytest_okn.sparql.forms import Tie
from pytest_okn.sparql.labels import sparql_term
from pytest_okn.sparql.lexer import is_iri
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Slice
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.outline import within

_Row = tuple[str, ...]

_DIRECTIONS = ("ASC", "DESC")
_LOOKS_PAST_THE_CUT = (100, 5000)  # rows; the second is for a tie that the first does not end
_MOST_SIDES = 20  # of a sub-select's tie; the whole query runs for each


def find_order(query: str, columns: Sequence[str], rows: Rows, select: Select) -> Order:
    """``rows`` are what ``query`` gave, in any order."""
    outline = Outline(query)
    slices = outline.slices()
    results = {
        tuple(sorted(map(_plain, result))): result
        for part in slices
        if part.is_nested and part.is_ordered
        for result in _with_tie_broken(outline, part, columns, select)
    }
    results.pop(tuple(sorted(map(_plain, rows))), None)
    others = list(results.values())
    whole = next((part for part in slices if not part.is_nested), None) or _uncut(outline)
    if not whole or outline.words[outline.form_at] == "ASK" or not rows:
        return Order(other_results=others)
    may_be_cut = whole.offset > 0 or whole.limit == len(rows)
    if not may_be_cut and not (whole.is_ordered and len(rows) > 1):
        return Order(other_results=others)

    ranks: dict[_Row, list[int]] = defaultdict(list)
    ties, start, end = [], 0, whole.offset + len(rows)
    for rank, group in enumerate(_groups(query, whole, columns, end, select)):
        kept = min(start + len(group), end) - max(start, whole.offset)
        start += len(group)
        if kept > 0:
            for row in group:
                ranks[_plain(row)].append(rank)
            if kept < len(group) and len(set(map(_plain, group))) > 1:
                ties.append(Tie(rows=group, kept=kept, rank=rank))
    try:
        in_order = [ranks[_plain(row)].pop(0) for row in rows]
    except IndexError:
        raise Unreadable("it gave other rows when it was run again") from None
    return Order(ranks=in_order if whole.is_ordered else [], ties=ties, other_results=others)


def _uncut(outline: Outline) -> Slice | None:
    """The whole query as a slice, if it has an ORDER BY and no LIMIT."""
    level = list(outline.level(outline.form_at))
    if not any(outline.words[at] == "ORDER" for at in level):
        return None
    end = len(outline.query)
    cut = next((outline.tokens[at].start for at in level if outline.words[at] == "VALUES"), end)
    return Slice(0, cut, cut, end, None, 0, is_ordered=True, is_nested=False, scopes=())


def _groups(
    query: str, whole: Slice, columns: Sequence[str], end: int, select: Select
) -> list[Rows]:
    """The rows in order, each tie as one group, at least as far as row ``end``."""
    if not whole.is_ordered:  # then the engine may choose any rows
        window = f"LIMIT {end + _LOOKS_PAST_THE_CUT[-1]}"
        return [_rows(select(_reordered(query, whole, (), "", window)), columns)]
    for more in _LOOKS_PAST_THE_CUT:
        window = "" if whole.limit is None else f"LIMIT {end + more}"
        up, down = (
            _rows(select(_reordered(query, whole, columns, direction, window)), columns)
            for direction in _DIRECTIONS
        )
        groups = list(_split_where_equal(up, down))
        if sum(map(len, groups)) >= end:
            return groups
        if len(up) < end + more:
            raise Unreadable("it gave other rows when it was run again")
    raise Unreadable(f"more than {_LOOKS_PAST_THE_CUT[-1]:,} of its rows tie")


def _split_where_equal(up: Rows, down: Rows) -> Iterator[Rows]:
    balance: Counter[_Row] = Counter()
    start = 0
    for at, pair in enumerate(zip(up, down, strict=False), 1):
        for row, change in zip(map(_plain, pair), (1, -1), strict=True):
            balance[row] += change
            if not balance[row]:
                del balance[row]
        if not balance:
            yield up[start:at]
            start = at


def _with_tie_broken(
    outline: Outline, part: Slice, columns: Sequence[str], select: Select
) -> Iterator[Rows]:
    """The whole query's rows for the first and last side of a sub-select's tie, or for all."""
    query = outline.query
    alone = outline.probe(within(part.scopes, f"{{ {query[part.start : part.end]} }}"))
    own_columns, window = select(alone).columns, query[part.cut : part.rest]
    first, last = (
        _rows(select(_reordered(query, part, own_columns, direction, window)), columns)
        for direction in _DIRECTIONS
    )
    yield from (first, last)
    if not part.scopes and Counter(map(_plain, first)) != Counter(map(_plain, last)):
        for side in _sides(outline, part, select):
            yield _rows(select(query[: part.start] + side + query[part.end :]), columns)


def _sides(outline: Outline, part: Slice, select: Select) -> Iterator[str]:
    """For each way to break the sub-select's tie, one that lists its rows."""
    start = next(at for at, token in enumerate(outline.tokens) if token.start == part.start)
    where = next(at for at in outline.level(start) if outline.words[at] in ("WHERE", "{"))
    query, body = outline.query, outline.tokens[where].start
    head = outline.prologue + query[part.start : body]
    alone = f"{head} {outline.dataset} {query[body : part.end]}"
    table = select(alone)
    rows = _rows(table, table.columns)
    order = find_order(alone, table.columns, rows, select)
    if len(order.ties) != 1:
        return
    (tie,) = order.ties
    sure = [row for row, rank in zip(rows, order.ranks, strict=True) if rank != tie.rank]
    cells = {cell: _as_value(cell) for row in sure + tie.rows for cell in row}
    if math.comb(len(tie.rows), tie.kept) > _MOST_SIDES or not all(cells.values()):
        return
    names = " ".join(f"?{column}" for column in table.columns)
    for chosen in itertools.combinations(tie.rows, tie.kept):
        values = " ".join(f"({' '.join(map(cells.__getitem__, row))})" for row in [*sure, *chosen])
        yield f"SELECT {names} {{ VALUES ({names}) {{ {values} }} }}"


def _as_value(cell: str) -> str:
    """As VALUES takes it, or empty if it cannot be written there."""
    if not (term := parse_term(cell)):
        return cell
    is_writable = is_iri(term.value) if term.kind == "iri" else term.kind == "literal"
    return sparql_term(term) if is_writable else ""


def _reordered(query: str, part: Slice, columns: Sequence[str], direction: str, window: str) -> str:
    breakers = " ".join(f"{direction}(?{column})" for column in columns)
    return f"{query[: part.cut]}\n{breakers} {window} {query[part.rest :]}"


def _rows(table: Table, columns: Sequence[str]) -> Rows:
    if sorted(table.columns) != sorted(columns):
        raise Unreadable("it gave other columns when it was run again")
    places = [table.columns.index(column) for column in columns]
    return [[format_term(row[at]) for at in places] for row in table.rows]


def _plain(row: Sequence[str]) -> _Row:
    """A blank node's label is new in each result."""
    return tuple("[]" if cell.startswith("_:") else cell for cell in row)
