"""Checking one record: every rule that applies to it."""

import contextlib
import re
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import Outcome
from pytest_okn.checks.waivers import outcome_of
from pytest_okn.core.table import XSD
from pytest_okn.graph.keys import Key
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.cases.rules import check_case
from pytest_okn.kinds.rows.checks.columns import check_close_values
from pytest_okn.kinds.rows.checks.controls import check_controls
from pytest_okn.kinds.rows.checks.freezing import Freezer
from pytest_okn.kinds.rows.checks.keys import check_key
from pytest_okn.kinds.rows.checks.keys import check_refusal
from pytest_okn.kinds.rows.checks.leaks import check_leaks
from pytest_okn.kinds.rows.checks.limits import check_limits
from pytest_okn.kinds.rows.checks.prompts import check_cross
from pytest_okn.kinds.rows.checks.prompts import check_hint
from pytest_okn.kinds.rows.checks.prompts import check_pair
from pytest_okn.kinds.rows.checks.query import check_query
from pytest_okn.kinds.rows.compare.strict import score
from pytest_okn.kinds.rows.question import RowsQuestion
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.record import twin_of
from pytest_okn.records.controls import Control
from pytest_okn.records.record import Arm
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import one_line

_ROWS_SHOWN = 5
_CELL_WIDTH = 100


def check_rows(questions: Sequence[RowsQuestion], context: CheckContext) -> Outcome:
    """Apply every rule to one record, and freeze its key if that was asked for."""
    (question,) = questions
    record, controls = question.record, _own(question.record, question.controls)
    findings = [*check_cross(record), *_check_tier(record, context)]
    query, is_freezing = context.as_run(record, record.query), context.bench.options.freeze
    try:
        key = context.run(query)
    except SparqlError as error:
        findings.insert(0, _key_failed(error))
        return outcome_of(record, findings, freezing="not frozen" if is_freezing else None)
    findings += check_key(query, key, context)
    findings += check_case(record, key, context)
    findings += check_refusal(query, key, context)
    findings += check_limits(query, record.summary, context, record.tolerance)
    findings += check_close_values(key, record.tolerance)
    findings += check_query(record, query, key, context)
    if key.rows or "empty-key" in record.waive:  # or each control would repeat the finding
        findings += check_controls(record, key, controls, context)
        findings += _check_arms_differ(record, key, context)
    freezer, freezing = Freezer(record, controls, context), None
    findings += freezer.check_forms()
    findings += freezer.check_drift()
    if is_freezing:
        try:
            freezing = freezer.freeze(outcome_of(record, findings).findings)
        except OSError as error:
            problem, remedy = f"the key cannot be saved: {error}", "Make keys/ writable."
            findings.append(Finding(rule="freeze-fails", problem=problem, remedy=remedy))
    return outcome_of(
        record,
        findings,
        rows=len(key.rows),
        duration_s=key.duration_s,
        first_rows=_first_rows(context.run_in_order(query)),
        freezing=freezing,
    )


def _first_rows(key: Key) -> list[str]:
    """Return the key's first rows as lines of SPARQL terms: a cell's type decides its grading."""
    rows = [[f"?{column}" for column in key.columns], *key.rows[:_ROWS_SHOWN]]
    cells = [[_shortened(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    more = len(key.rows) - _ROWS_SHOWN
    return [*lines, f"... and {more} more"] if more > 0 else lines


def _shortened(term: str) -> str:
    term = re.sub(rf"\^\^<{re.escape(XSD)}(\w+)>$", r"^^xsd:\1", term)
    return one_line(redact(term), _CELL_WIDTH)


def _own(record: RowsRecord, controls: list[Control]) -> list[Control]:
    """Return those ``controls`` (variants of the key's query) to check and save with ``record``.

    A question may be asked twice: with subclasses (-expand) and without (-exact). Controls that
    serve both are variants of the first query, so they go with the first record.
    """
    if record.arm != "exact":
        return controls
    return [each for each in controls if each.path.stem == f"{record.name}.{each.id}"]


def _key_failed(error: SparqlError) -> Finding:
    remedy = "Correct the query."
    if isinstance(error, EndpointError):
        remedy = "The query may be sound: check again when the endpoint answers."
    elif error.fault.kind in ("timeout", "too-heavy"):
        remedy = "Put the most selective pattern first, or raise `timeout` under [sparql]."
    return Finding(
        rule="key-fails", problem=f"the key failed: {one_line(str(error), 600)}", remedy=remedy
    )


def _check_tier(record: RowsRecord, context: CheckContext) -> Iterator[Finding]:
    if record.arm is None:
        return
    other: Arm = "exact" if record.arm == "expand" else "expand"
    twin = twin_of(record, other)
    if twin is None:
        yield Finding(
            rule="tier-pair",
            problem=f"its other arm, {record.path_of_arm(other).name}, is missing or unreadable",
            remedy=f"Write that record, or take -{record.arm}_ out of this one's name.",
        )
    if record.arm == "expand":
        yield from check_hint(record)
        yield from check_leaks(record, context)
    elif twin:
        yield from check_pair(twin, record)


def _check_arms_differ(record: RowsRecord, key: Key, context: CheckContext) -> Iterator[Finding]:
    if record.arm == "exact" and (twin := twin_of(record, "expand")):
        with contextlib.suppress(SparqlError):  # its own item reports it
            expanded = context.run(context.as_run(twin, twin.query))
            if score(key.table, expanded.table, tolerance=record.tolerance) == 1:
                yield Finding(
                    rule="tier-keys",
                    problem=f"{twin.path.name} has the same key, so the tier measures nothing",
                    remedy="Choose a term whose descendants add rows.",
                )
