"""Rules about LIMIT and OFFSET: the question alone must decide which rows are kept."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

from pytest_okn.checks.context import KeyRunner
from pytest_okn.checks.findings import Finding
from pytest_okn.graph.keys import Drift
from pytest_okn.graph.keys import Key
from pytest_okn.graph.source import SparqlError
from pytest_okn.graph.ties import broken_both_ways
from pytest_okn.graph.ties import cut_selects
from pytest_okn.kinds.rows.compare.strict import score
from pytest_okn.query.lexer import keywords
from pytest_okn.query.nodes import Select
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse
from pytest_okn.util.text import one_line

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ROUND = {12: "dozen", 100: "hundred", 1000: "thousand"}
_ONLY_ONE = r"single|first|last|top|most|least|best|worst|maximum|minimum|\w{3,}est"


def check_limits(
    query: str, summary: str, context: KeyRunner, tolerance: float | None = None
) -> Iterator[Finding]:
    """Check that the summary states each LIMIT and OFFSET, and that none cuts through a tie."""
    yield from check_cuts(query, context, tolerance)
    yield from check_stated(query, summary)


def check_stated(query: str, summary: str) -> Iterator[Finding]:
    """Find each LIMIT or OFFSET whose number the summary lacks."""
    with contextlib.suppress(Unreadable):  # check_cuts has said so
        for each in cut_selects(parse(query)):
            if not _is_stated(each, summary):
                yield Finding(
                    rule="limit-unstated",
                    problem=f"the key has {window_of(each)}, and the summary does not say so",
                    remedy="State the number, the order and each tie-breaker in the summary.",
                )


def check_cuts(query: str, context: KeyRunner, tolerance: float | None = None) -> Iterator[Finding]:
    """Find each LIMIT or OFFSET at which it is the engine that chooses the rows.

    The query runs with all its columns added to the ORDER BY, ascending and then descending.
    If the two keep different rows, the cut falls in a tie. A sub-select runs alone, and is
    ``limit-unchecked`` if its tie changes the key in neither direction, or if it stands inside
    EXISTS or LATERAL.
    """
    tree = parse(query)
    try:
        parts = cut_selects(tree)
    except Unreadable as error:
        if {"LIMIT", "OFFSET"}.intersection(keywords(query)):
            yield _unchecked("its LIMIT", str(error))
        return
    for each in parts:
        if not each.order_by:
            yield Finding(
                rule="limit-order",
                problem=f"{window_of(each)} has no ORDER BY, so the engine chooses the rows",
                remedy="Add an ORDER BY and state it in the summary, or ask for all the rows.",
            )
            continue
        try:
            yield from _check_ties(tree, each, tolerance, context)
        except Unreadable as error:
            yield _unchecked(window_of(each), str(error))
        except SparqlError as error:
            yield _unchecked(
                window_of(each), f"the query that looks failed: {one_line(str(error))}"
            )


def window_of(part: Select) -> str:
    """Return a SELECT's LIMIT and OFFSET, for a message."""
    words = filter(None, map(part.modifier, ("limit", "offset")))
    return " ".join(words) + " in a sub-select" * part.is_nested


def _check_ties(
    tree: Tree, part: Select, tolerance: float | None, context: KeyRunner
) -> Iterator[Finding]:
    if not part.can_run_alone:
        raise Unreadable("it depends on the pattern around it, and cannot run alone")
    sides = broken_both_ways(
        part, context.run(tree.alone(part) if part.is_nested else tree.text).columns
    )
    # Each cut apart: a window in the middle of a tie looks the same from both ends.
    for cut in sorted({part.offset, part.offset + (part.limit or 0)} - {0}):
        one, other = (context.run(tree.alone(replace(s, limit=cut, offset=0), part)) for s in sides)
        if _agree(tolerance, one, other):
            continue
        if not (tie := Drift.between(one, other)):
            raise Unreadable("its rows differ only in blank nodes")
        wholes = (context.run(tree.replace(part, side).text) for side in sides)
        if part.is_nested and _agree(tolerance, *wholes):
            raise Unreadable(
                f"its rows tie at row {cut}; two ways to break the tie give one result, "
                "but a third might not"
            )
        yield Finding(
            rule="limit-tie",
            problem=f"{window_of(part)} cuts through a tie after row {cut}, so the engine chooses "
            "the rows",
            details=[f"either {line[2:]}" for line in Drift(tie.gone, []).lines(3)]
            + [f"or     {line[2:]}" for line in Drift([], tie.new).lines(3)],
            remedy="Add a tie-breaker to the ORDER BY, and state it in the summary.",
        )
        return


def _agree(tolerance: float | None, one: Key, other: Key) -> bool:
    return one.rows == other.rows or score(one.table, other.table, tolerance=tolerance) == 1


def _unchecked(what: str, reason: str) -> Finding:
    return Finding(
        rule="limit-unchecked",
        problem=f"a tie across {what} is not ruled out: {reason}",
        remedy="Make sure that the ORDER BY decides every row, then waive this rule.",
    )


def _is_stated(part: Select, summary: str) -> bool:
    """Return whether the summary has the number. "The next 10" and "ranks 11 to 20" both count."""
    numbers = {part.offset, part.offset + 1}
    if part.limit is not None:
        numbers = {part.limit, part.offset + part.limit}
    return any(states(summary, number) for number in numbers)


def states(summary: str, number: int) -> bool:
    """Return whether a question has a whole number, in digits or in English words."""
    spellings = "|".join(_spellings(number))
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
    if 2 <= number < len(ordinals := _ORDINALS.split()):
        yield ordinals[number]
    if number in _ROUND:
        yield _ROUND[number]
    if number == 1:
        yield _ONLY_ONE
