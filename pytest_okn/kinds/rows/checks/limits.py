"""Rules about LIMIT and OFFSET: the question alone must decide which rows are kept.

A tie is found by breaking it both ways. The query runs with every column added to its ORDER BY,
ascending and then descending, and the two keep the same rows only if no cut falls inside a tie
of rows that differ. So the ORDER BY's own expressions never need to be understood.
"""

import re
from collections.abc import Iterator

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.kinds.rows.compare.strict import score
from pytest_okn.sparql.keys import Drift
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.lexer import keywords
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Slice
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.outline import within
from pytest_okn.sparql.source import SparqlError
from pytest_okn.util.text import one_line

_DIRECTIONS = ("ASC", "DESC")
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ROUND = {12: "dozen", 100: "hundred", 1000: "thousand"}
_ONLY_ONE = r"single|first|last|top|most|least|best|worst|maximum|minimum|\w{3,}est"


def check_limits(
    query: str, summary: str, context: CheckContext, tolerance: float | None = None
) -> Iterator[Finding]:
    yield from check_cuts(query, context, tolerance)
    try:
        slices = Outline(query).slices()
    except Unreadable:
        return  # check_cuts has said so
    for each in slices:
        if not _is_stated(each, summary):
            yield Finding(
                rule="limit-unstated",
                problem=f"the key has {each}, and the summary does not say so",
                remedy="State the number, the order and each tie-breaker in the summary.",
            )


def check_cuts(
    query: str, context: CheckContext, tolerance: float | None = None
) -> Iterator[Finding]:
    if not {"LIMIT", "OFFSET"}.intersection(keywords(query)):
        return
    try:
        outline = Outline(query)
        slices = outline.slices()
    except Unreadable as error:
        yield _unchecked("its LIMIT", str(error))
        return
    for each in slices:
        if not each.is_ordered:
            yield Finding(
                rule="limit-order",
                problem=f"{each} has no ORDER BY, so the engine chooses the rows",
                remedy="Add an ORDER BY and state it in the summary, or ask for all the rows.",
            )
            continue
        try:
            yield from _check_ties(outline, each, tolerance, context)
        except Unreadable as error:
            yield _unchecked(str(each), str(error))
        except SparqlError as error:
            yield _unchecked(str(each), f"the query that looks failed: {one_line(str(error))}")


def _check_ties(
    outline: Outline, part: Slice, tolerance: float | None, context: CheckContext
) -> Iterator[Finding]:
    if any(scope.keyword in ("EXISTS", "LATERAL") for scope in part.scopes):
        raise Unreadable("it depends on the pattern around it, and cannot run alone")
    query = outline.query
    columns = context.run(_alone(outline, part, query[part.start : part.end])).columns

    def reordered(direction: str, window: str) -> str:
        breakers = " ".join(f"{direction}(?{column})" for column in columns)
        return f"{query[part.start : part.cut]} {breakers} {window}{query[part.rest : part.end]}"

    # Each cut apart: a window in the middle of a tie looks the same from both ends.
    cuts = {part.offset, part.offset + (part.limit or 0)} - {0}
    for cut in sorted(cuts):
        selects = (reordered(direction, f"LIMIT {cut}") for direction in _DIRECTIONS)
        one, other = (context.run(_alone(outline, part, select)) for select in selects)
        if _agree(tolerance, one, other):
            continue
        if not (tie := Drift.between(one, other)):
            raise Unreadable("its rows differ only in blank nodes")
        if part.is_nested:
            window = query[part.cut : part.rest]
            wholes = (
                query[: part.start] + reordered(direction, window) + query[part.end :]
                for direction in _DIRECTIONS
            )
            if _agree(tolerance, *map(context.run, wholes)):
                raise Unreadable(
                    f"its rows tie at row {cut}; two ways to break the tie give one result, "
                    "but a third might not"
                )
        yield Finding(
            rule="limit-tie",
            problem=f"{part} cuts through a tie after row {cut}, so the engine chooses the rows",
            details=[f"either {line[2:]}" for line in Drift(tie.gone, []).lines(3)]
            + [f"or     {line[2:]}" for line in Drift([], tie.new).lines(3)],
            remedy="Add a tie-breaker to the ORDER BY, and state it in the summary.",
        )
        return


def _alone(outline: Outline, part: Slice, select: str) -> str:
    """A query for just this SELECT, on the graphs that it reads where it stands."""
    if part.is_nested:
        return outline.probe(within(part.scopes, f"{{ {select} }}"))
    return outline.query[: part.start] + select + outline.query[part.end :]


def _agree(tolerance: float | None, one: Key, other: Key) -> bool:
    return one.rows == other.rows or score(one.table, other.table, tolerance=tolerance) == 1


def _unchecked(what: str, reason: str) -> Finding:
    return Finding(
        rule="limit-unchecked",
        problem=f"a tie across {what} is not ruled out: {reason}",
        remedy="Make sure that the ORDER BY decides every row, then waive this rule.",
    )


def _is_stated(part: Slice, summary: str) -> bool:
    """With an OFFSET, "the next 10" and "ranks 11 to 20" both count."""
    numbers = {part.offset, part.offset + 1}
    if part.limit is not None:
        numbers = {part.limit, part.offset + part.limit}
    spellings = "|".join(spelling for number in numbers for spelling in _spellings(number))
    pattern = rf"(?<![\w.,:])(?:{spellings})(?:st|nd|rd|th)?(?!\w|[.,]\d|[\s-]+columns?\b)"
    return bool(re.search(pattern, summary, re.IGNORECASE))


def _spellings(number: int) -> Iterator[str]:
    yield f"{number:,}".replace(",", "[, ]?")
    units, tens = _UNITS.split(), _TENS.split()
    if number < 20:
        yield f"(?<!ty-){units[number]}"
    elif number < 100:
        last = f"[ -]{units[number % 10]}" if number % 10 else f"(?!-(?:{'|'.join(units)}))"
        yield tens[number // 10 - 2] + last
    if number in _ROUND:
        yield _ROUND[number]
    if number == 1:
        yield _ONLY_ONE
