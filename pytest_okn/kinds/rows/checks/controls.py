"""Rules about controls: each must name one mistake, and no other."""

import functools
import itertools
from collections.abc import Callable
from collections.abc import Iterator

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.core.grade import show_f1
from pytest_okn.graph.keys import Drift
from pytest_okn.graph.keys import Key
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.checks.limits import check_cuts
from pytest_okn.kinds.rows.compare.strict import score
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.records.controls import Control
from pytest_okn.util.text import one_line

_NEAR_MISS_F1 = 0.9
_KEY = "the key"
_F1 = Callable[[Key, Key], float]


def check_controls(
    record: RowsRecord, key: Key, controls: list[Control], context: CheckContext
) -> Iterator[Finding]:
    """Run each of a record's controls, and yield what is wrong with it.

    A control is a variant of the key's query. A known mistake must give other rows than the key and
    the other mistakes, and an equivalent one the same rows.
    """
    results: list[tuple[Control, Key]] = []
    for control in controls:
        name, query = control.path.name, context.as_run(record, control.query)
        try:
            result = context.run(query)
        except SparqlError as error:
            yield Finding(
                rule="control-fails",
                problem=f"the query of {name} failed: {one_line(str(error))}",
                remedy="Correct it: until then, no miss is named after it.",
            )
            continue
        results.append((control, result))
        if control.reviewed and not control.accepted:
            continue  # an agent's mistake may well be empty, tied or near the key
        for finding in check_cuts(query, context, record.tolerance):
            yield Finding(
                rule="control-tie",
                problem=f"in {name}, {finding.problem}",
                details=finding.details,
                remedy="Order it fully, or an agent that makes this mistake may not match it.",
            )
    f1 = functools.partial(_f1, record.tolerance)
    accepted = {control.path.name: result for control, result in results if control.accepted}
    mistakes: dict[str, Key] = {}
    for control, result in results:
        name = control.path.name
        if control.equivalent:
            yield from _check_equivalent(name, key, result, f1)
        elif control.accepted:
            yield from _check_accepted(name, key, result)
        elif control.reviewed:
            found = _check_mistake(name, {_KEY: key} | accepted, result, f1)
            yield from (each for each in found if each.rule == "control-is-key")
        else:
            yield from _check_mistake(name, {_KEY: key} | accepted, result, f1)
            mistakes[name] = result
    for (first, one), (second, other) in itertools.combinations(mistakes.items(), 2):
        if one.rows and f1(one, other) == 1:
            yield Finding(
                rule="control-twins",
                problem=f"{first} and {second} return the same rows, so a miss would match both",
                remedy="Drop one, or choose a question on which the two mistakes differ.",
            )


def _f1(tolerance: float | None, key: Key, other: Key) -> float:
    return score(key.table, other.table, tolerance=tolerance)


def _check_equivalent(name: str, key: Key, result: Key, f1: _F1) -> Iterator[Finding]:
    if (got := f1(key, result)) < 1:
        yield Finding(
            rule="not-equivalent",
            problem=f"{name} is marked equivalent, but scores F1 {show_f1(got)} against the key",
            details=Drift.between(key, result).lines(3),
            remedy="Correct whichever is wrong, or take out `#+ equivalent: true`.",
        )


def _check_accepted(name: str, key: Key, result: Key) -> Iterator[Finding]:
    if key.rows and not result.rows:
        yield Finding(
            rule="empty-accepted",
            problem=f"{name} is accepted, but returns no rows, so it is no second answer",
            remedy="Look for a stale IRI in it, or drop it.",
        )


def _check_mistake(name: str, correct: dict[str, Key], result: Key, f1: _F1) -> Iterator[Finding]:
    """Find whether a deliberately wrong query's ``result`` is empty, or too like a right answer.

    ``name`` names that query. ``correct`` holds the key, and each accepted alternative answer.
    """
    scores = {which: f1(table, result) for which, table in correct.items()}
    nearest = max(scores, key=scores.__getitem__)
    best = scores[nearest]
    if best == 1 and (result.rows or nearest == _KEY):
        whose = "the key's rows" if nearest == _KEY else f"the rows of the accepted {nearest}"
        yield Finding(
            rule="control-is-key",
            problem=f"{name} returns {whose}, so an agent that made its mistake would pass",
            remedy="Choose a question on which it matters, or add `#+ equivalent: true` to it.",
        )
    elif not result.rows:
        yield Finding(
            rule="empty-control",
            problem=f"{name} returns no rows, and an empty answer names no cause",
            remedy="Look for a stale IRI in it, or drop it.",
        )
    elif best > _NEAR_MISS_F1:
        yield Finding(
            rule="weak-control",
            problem=f"{name} scores F1 {show_f1(best)}, which is hard to tell from noise",
            remedy="Choose a question that the mistake breaks, or rule it out in the summary.",
        )
