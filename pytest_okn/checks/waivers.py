"""Applying a record's waivers to the findings of its check."""

from collections.abc import Iterator
from typing import Any

from pytest_okn.checks.findings import NEVER_WAIVED
from pytest_okn.checks.findings import OF_A_MISS
from pytest_okn.checks.findings import RULES
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import Outcome
from pytest_okn.records.record import Record
from pytest_okn.util.errors import suggest

_WAIVABLE = (RULES.keys() - NEVER_WAIVED) | OF_A_MISS


def outcome_of(record: Record, findings: list[Finding], **facts: Any) -> Outcome:
    """Return the result of checking a question file: ``findings``, less those that it waives.

    An invalid waiver adds a finding. ``facts`` are further fields of the ``Outcome``.
    """
    findings = [*findings, *_check_waivers(record)]
    waived = _WAIVABLE & record.waive.keys()
    return Outcome(
        file=f"{record.corpus}/{record.path.name}".removeprefix("./"),
        path=str(record.path),
        findings=[finding for finding in findings if finding.rule not in waived],
        waived=sorted(waived.intersection(finding.rule for finding in findings)),
        **facts,
    )


def _check_waivers(record: Record) -> Iterator[Finding]:
    for rule in sorted(record.waive.keys() - _WAIVABLE):
        if rule in RULES:
            problem, remedy = f"{rule} cannot be waived", "Take the waiver out."
        else:
            problem, remedy = f"there is no rule {rule!r} to waive", suggest(rule, _WAIVABLE)
        yield Finding(rule="unknown-waiver", problem=problem, remedy=remedy)
