"""Rules about LIMIT and OFFSET: the question alone must decide which rows are kept."""

import contextlib
import functools
import re
from collections.abc import Iterator

from pytest_okn.checks.context import KeyRunner
from pytest_okn.checks.findings import Finding
from pytest_okn.graph.source import SparqlError
from pytest_okn.graph.ties import cut_selects
from pytest_okn.graph.ties import has_a_cut
from pytest_okn.graph.ties import tied_cut
from pytest_okn.kinds.rows.compare.strict import are_equal
from pytest_okn.query.nodes import Select
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse
from pytest_okn.util.text import marked_lines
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
    """Check that the question, ``summary``, states each LIMIT and OFFSET, and none cuts a tie."""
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
    """Find each LIMIT or OFFSET that leaves the engine to choose the rows: unsorted, or in a tie.

    A sub-select is run alone. It is reported as ``limit-unchecked`` if it has a tie that leaves the
    key the same when broken either way, or if it stands inside EXISTS or LATERAL.
    """
    tree = parse(query)
    try:
        parts = cut_selects(tree)
    except Unreadable as error:
        if has_a_cut(query):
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
    agree = functools.partial(are_equal, tolerance=tolerance)
    if tie := tied_cut(tree, part, context.prober.select, agree):
        sides = {"either": map(" ".join, tie.one), "or    ": map(" ".join, tie.other)}
        yield Finding(
            rule="limit-tie",
            problem=f"{window_of(part)} cuts through a tie after row {tie.after}, so the engine "
            "chooses the rows",
            details=marked_lines(sides, 3),
            remedy="Add a tie-breaker to the ORDER BY, and state it in the summary.",
        )


def _unchecked(what: str, reason: str) -> Finding:
    return Finding(
        rule="limit-unchecked",
        problem=f"a tie across {what} is not ruled out: {reason}",
        remedy="Make sure that the ORDER BY decides every row, then waive this rule.",
    )


def _is_stated(part: Select, summary: str) -> bool:
    """Return whether the question, ``summary``, states the LIMIT of ``part``, or else its OFFSET.

    For ``LIMIT 10 OFFSET 10``, "the next 10" and "ranks 11 to 20" both count.
    """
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
