"""Rules about controls: each must name one mistake, and no other."""

import itertools
from collections.abc import Iterator

from pytest_okn.checks.bench import Bench
from pytest_okn.checks.bench import score
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.limits import check_cuts
from pytest_okn.core.text import one_line
from pytest_okn.grading.wording import show_f1
from pytest_okn.records.controls import Control
from pytest_okn.records.record import RowsRecord
from pytest_okn.sparql.drift import Drift
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.source import SparqlError

_NEAR_MISS_F1 = 0.9


def check_controls(
    record: RowsRecord, key: Key, controls: list[Control], bench: Bench
) -> Iterator[Finding]:
    mistakes: dict[str, Key] = {}
    for control in controls:
        name, query = control.path.name, bench.as_run(record, control.query)
        try:
            result = bench.run(query)
        except SparqlError as error:
            yield Finding(
                rule="control-fails",
                problem=f"the query of {name} failed: {one_line(str(error))}",
                remedy="Correct it: until then, no miss is named after it.",
            )
            continue
        if control.equivalent:
            yield from _check_equivalent(name, key, result)
        else:
            yield from _check_mistake(name, key, result)
            mistakes[name] = result
        for finding in check_cuts(query, bench):
            yield Finding(
                rule="control-tie",
                problem=f"in {name}, {finding.problem}",
                details=finding.details,
                remedy="Order it fully, or an agent that makes this mistake may not match it.",
            )
    for (first, one), (second, other) in itertools.combinations(mistakes.items(), 2):
        if one.rows and score(one.table, other.table) == 1:
            yield Finding(
                rule="control-twins",
                problem=f"{first} and {second} return the same rows, so a miss would match both",
                remedy="Drop one, or choose a question on which the two mistakes differ.",
            )


def _check_equivalent(name: str, key: Key, result: Key) -> Iterator[Finding]:
    if (f1 := score(key.table, result.table)) < 1:
        yield Finding(
            rule="not-equivalent",
            problem=f"{name} is marked equivalent, but scores F1 {show_f1(f1)} against the key",
            details=Drift.between(key, result).lines(3),
            remedy="Correct whichever is wrong, or take out `#+ equivalent: true`.",
        )


def _check_mistake(name: str, key: Key, result: Key) -> Iterator[Finding]:
    f1 = score(key.table, result.table)
    if f1 == 1:
        yield Finding(
            rule="control-is-key",
            problem=f"{name} returns the key's rows, so an agent that made its mistake would pass",
            remedy="Choose a question on which it matters, or add `#+ equivalent: true` to it.",
        )
    elif not result.rows:
        yield Finding(
            rule="empty-control",
            problem=f"{name} returns no rows, and an empty answer names no cause",
            remedy="Look for a stale IRI in it, or drop it.",
        )
    elif f1 > _NEAR_MISS_F1:
        yield Finding(
            rule="weak-control",
            problem=f"{name} scores F1 {show_f1(f1)}, which is hard to tell from noise",
            remedy="Choose a question that the mistake breaks, or rule it out in the summary.",
        )
