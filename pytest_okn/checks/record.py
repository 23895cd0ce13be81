"""Checking one record file: every rule that applies to it, less its waivers."""

import contextlib
import time
from collections.abc import Iterator
from collections.abc import Sequence
from typing import Any

from pytest_okn.checks.bench import Bench
from pytest_okn.checks.bench import score
from pytest_okn.checks.controls import check_controls
from pytest_okn.checks.findings import NEVER_WAIVED
from pytest_okn.checks.findings import RULES
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import Outcome
from pytest_okn.checks.freezing import Freezer
from pytest_okn.checks.keys import check_key
from pytest_okn.checks.leaks import check_leaks
from pytest_okn.checks.limits import check_limits
from pytest_okn.checks.prompts import check_cross
from pytest_okn.checks.prompts import check_hint
from pytest_okn.checks.prompts import check_pair
from pytest_okn.checks.references import check_reference
from pytest_okn.core.errors import InputError
from pytest_okn.core.errors import suggest
from pytest_okn.core.text import one_line
from pytest_okn.records.controls import Control
from pytest_okn.records.reader import read_records
from pytest_okn.records.record import Arm
from pytest_okn.records.record import Record
from pytest_okn.records.record import RowsRecord
from pytest_okn.runs.exam import Exam
from pytest_okn.runs.rows import RowsExam
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.source import EndpointError
from pytest_okn.sparql.source import SparqlError

_WAIVABLE = RULES.keys() - NEVER_WAIVED


def check_file(exams: Sequence[Exam[Any]], bench: Bench) -> Outcome:
    """``exams`` are those of the file's records: one, or one for each case."""
    first = exams[0]
    findings = list(_check_waivers(first.record))
    if isinstance(first, RowsExam):
        return _check_rows(first.record, _own(first.record, first.controls), findings, bench)
    started = time.monotonic()
    findings += [finding for exam in exams for finding in check_reference(exam)]
    return _outcome(first.record, findings, duration_s=time.monotonic() - started)


def _check_rows(
    record: RowsRecord, controls: list[Control], findings: list[Finding], bench: Bench
) -> Outcome:
    findings = [*findings, *check_cross(record), *_check_tier(record, bench)]
    query, is_freezing = bench.as_run(record, record.query), bench.harness.options.freeze
    try:
        key = bench.run(query)
    except SparqlError as error:
        findings.insert(0, _key_failed(error))
        return _outcome(record, findings, freezing="not frozen" if is_freezing else None)
    findings += check_key(query, key, bench)
    findings += check_limits(query, record.summary, bench)
    if key.rows or "empty-key" in record.waive:  # or each control would repeat the finding
        findings += check_controls(record, key, controls, bench)
        findings += _check_arms_differ(record, key, bench)
    freezer, freezing = Freezer(record, controls, bench), None
    findings += freezer.check_drift()
    if is_freezing:
        try:
            freezing = freezer.freeze(_outcome(record, findings).findings)
        except OSError as error:
            problem, remedy = f"the key cannot be saved: {error}", "Make keys/ writable."
            findings.append(Finding(rule="freeze-fails", problem=problem, remedy=remedy))
    return _outcome(
        record, findings, rows=len(key.rows), duration_s=key.duration_s, freezing=freezing
    )


def _outcome(record: Record, findings: list[Finding], **facts: Any) -> Outcome:
    waived = _WAIVABLE & record.waive.keys()
    return Outcome(
        file=f"{record.corpus}/{record.path.name}".removeprefix("./"),
        path=str(record.path),
        findings=[finding for finding in findings if finding.rule not in waived],
        waived=sorted(waived.intersection(finding.rule for finding in findings)),
        **facts,
    )


def _own(record: RowsRecord, controls: list[Control]) -> list[Control]:
    """A tier's controls break its -expand key, so they are checked and frozen with that arm."""
    if record.arm != "exact":
        return controls
    return [each for each in controls if each.path.stem == f"{record.name}.{each.id}"]


def _check_waivers(record: Record) -> Iterator[Finding]:
    for rule in sorted(record.waive.keys() - _WAIVABLE):
        if rule in RULES:
            problem, remedy = f"{rule} cannot be waived", "Take the waiver out."
        else:
            problem, remedy = f"there is no rule {rule!r} to waive", suggest(rule, _WAIVABLE)
        yield Finding(rule="unknown-waiver", problem=problem, remedy=remedy)


def _key_failed(error: SparqlError) -> Finding:
    remedy = "Correct the query."
    if isinstance(error, EndpointError):
        remedy = "The query may be sound: check again when the endpoint answers."
    elif error.fault.kind in ("timeout", "too-heavy"):
        remedy = "Put the most selective pattern first, or raise `timeout` under [sparql]."
    return Finding(
        rule="key-fails", problem=f"the key failed: {one_line(str(error), 600)}", remedy=remedy
    )


def _check_tier(record: RowsRecord, bench: Bench) -> Iterator[Finding]:
    if record.arm is None:
        return
    other: Arm = "exact" if record.arm == "expand" else "expand"
    twin = _twin(record, other)
    if twin is None:
        yield Finding(
            rule="tier-pair",
            problem=f"its other arm, {record.path_of_arm(other).name}, is missing or unreadable",
            remedy=f"Write that record, or take -{record.arm}_ out of this one's name.",
        )
    if record.arm == "expand":
        yield from check_hint(record)
        yield from check_leaks(record, bench)
    elif twin:
        yield from check_pair(twin, record)


def _check_arms_differ(record: RowsRecord, key: Key, bench: Bench) -> Iterator[Finding]:
    if record.arm == "exact" and (twin := _twin(record, "expand")):
        with contextlib.suppress(SparqlError):  # its own item reports it
            if score(key.table, bench.run(bench.as_run(twin, twin.query)).table) == 1:
                yield Finding(
                    rule="tier-keys",
                    problem=f"{twin.path.name} has the same key, so the tier measures nothing",
                    remedy="Choose a term whose descendants add rows.",
                )


def _twin(record: RowsRecord, arm: Arm) -> RowsRecord | None:
    try:
        twin = read_records(record.path_of_arm(arm), record.corpus)[0]
    except InputError:
        return None
    return twin if isinstance(twin, RowsRecord) else None
