"""The rules, and what a check finds."""

from typing import Literal

from pytest_okn.core.stored import Frozen

Severity = Literal["error", "warning"]

# Records name these in their waivers, so an id never changes.
RULES: dict[str, Severity] = {
    "key-fails": "error",
    "empty-key": "error",
    "zero-key": "warning",
    "slow-key": "warning",
    "blank-nodes": "warning",
    "limit-order": "error",
    "limit-tie": "error",
    "limit-unstated": "error",
    "limit-unchecked": "warning",
    "control-fails": "error",
    "control-is-key": "error",
    "control-twins": "error",
    "not-equivalent": "error",
    "weak-control": "warning",
    "empty-control": "warning",
    "control-tie": "warning",
    "orphan-control": "warning",
    "tier-pair": "error",
    "tier-prompts": "error",
    "tier-hint": "error",
    "tier-keys": "error",
    "names-graph": "error",
    "tool-leak": "warning",
    "leak-unchecked": "warning",
    "drift": "warning",
    "stale-freeze": "warning",
    "freeze-fails": "error",
    "bad-reference": "error",
    "unknown-waiver": "error",
}
NEVER_WAIVED = frozenset({"key-fails", "freeze-fails", "orphan-control", "unknown-waiver"})


class Finding(Frozen):
    rule: str
    problem: str
    remedy: str
    details: list[str] = []

    @property
    def severity(self) -> Severity:
        return RULES[self.rule]

    def describe(self, file: str) -> str:
        head = f"{file}: {self.severity} [{self.rule}] {self.problem.rstrip('.')}."
        return "\n".join([head, *(f"    {line}" for line in self.details), f"  {self.remedy}"])


class Outcome(Frozen):
    """What the check of one record file came to."""

    file: str  # as its item is named
    path: str
    rows: int | None = None  # None if no key query gave a table
    duration_s: float | None = None
    findings: list[Finding] = []
    waived: list[str] = []  # the rules that would have had a finding
    freezing: str | None = None  # what --okn-freeze did

    def having(self, severity: Severity) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]
