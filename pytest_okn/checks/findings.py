"""The rules, what a check finds, and how that is printed."""

from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Literal

from pytest_okn.core.stored import Frozen
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

Severity = Literal["error", "warning"]

# Records name these in their waivers, so an id never changes.
RULES: dict[str, Severity] = {
    "key-fails": "error",
    "empty-key": "error",
    "zero-key": "warning",
    "zero-column": "warning",
    "slow-key": "warning",
    "key-refused": "error",
    "key-echo": "warning",
    "key-rounds": "warning",
    "key-concat": "warning",
    "key-sample": "warning",
    "key-extreme": "warning",
    "key-varies": "warning",
    "close-values": "warning",
    "counted-twice": "warning",
    "key-unchecked": "warning",
    "blank-nodes": "warning",
    "limit-order": "error",
    "limit-tie": "error",
    "limit-unstated": "error",
    "limit-unchecked": "warning",
    "sort-values": "error",
    "sort-letters": "warning",
    "order-missing": "error",
    "order-unstated": "warning",
    "control-fails": "error",
    "control-is-key": "error",
    "control-twins": "error",
    "not-equivalent": "error",
    "weak-control": "warning",
    "empty-control": "warning",
    "empty-accepted": "error",
    "control-tie": "warning",
    "orphan-control": "warning",
    "tier-pair": "error",
    "tier-prompts": "error",
    "tier-hint": "error",
    "tier-keys": "error",
    "case-size": "warning",
    "case-label": "warning",
    "case-unknown": "warning",
    "case-overlap": "warning",
    "names-graph": "error",
    "tool-leak": "warning",
    "leak-unchecked": "warning",
    "drift": "warning",
    "stale-freeze": "warning",
    "freeze-fails": "error",
    "bad-reference": "error",
    "unknown-waiver": "error",
}
OF_A_MISS = frozenset({"key-number", "key-name"})  # only an agent's query shows these
NEVER_WAIVED = frozenset({"key-fails", "freeze-fails", "orphan-control", "unknown-waiver"})


class Finding(Frozen):
    """One broken rule in a record: the problem, and its remedy."""

    rule: str
    problem: str
    remedy: str
    details: list[str] = []
    is_error: bool = False  # even if its rule is a warning

    @property
    def severity(self) -> Severity:
        return "error" if self.is_error else RULES[self.rule]

    def describe(self, file: str) -> str:
        head = f"{file}: {self.severity} [{self.rule}] {self.problem.rstrip('.')}."
        return "\n".join([head, *(f"    {line}" for line in self.details), f"  {self.remedy}"])


def unchecked(doubt: str, error: Exception) -> Finding:
    """Return a warning that a check of the answer key could not be made, as its query failed.

    ``doubt`` names the defect that the check would have ruled out.
    """
    return Finding(
        rule="key-unchecked",
        problem=f"{doubt} is not ruled out: {one_line(str(error))}",
        remedy="Rule it out yourself, then waive this rule.",
    )


class Outcome(Frozen):
    """What the check of one record file came to."""

    file: str  # as its item is named
    path: str
    rows: int | None = None  # None if no key query gave a table
    duration_s: float | None = None
    first_rows: list[str] = []  # the lines of a small table
    findings: list[Finding] = []
    waived: list[str] = []  # the rules that would have had a finding
    freezing: str | None = None  # what --okn-freeze did

    def having(self, severity: Severity) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]


def describe_keys(outcomes: Sequence[Outcome], *, with_rows: bool = False) -> Iterator[str]:
    """Yield a line for each record file: its key's time and size, and what was found."""
    for outcome in outcomes:
        time = "" if outcome.duration_s is None else f"{outcome.duration_s:.2f} s"
        size = "" if outcome.rows is None else f"{counted(outcome.rows, 'row')}"
        remarks = [
            *dict.fromkeys(finding.rule for finding in outcome.findings),
            *(f"{rule} waived" for rule in outcome.waived),
            *filter(None, [outcome.freezing]),
        ]
        line = f"{time:>8} {size:>10}  {outcome.file}"
        yield f"{line}  ({', '.join(remarks)})" if remarks else line
        if with_rows:
            yield from (f"{'':11}{row}" for row in outcome.first_rows)


def describe_warnings(outcomes: Sequence[Outcome], orphans: Mapping[str, Finding]) -> list[str]:
    """Return the text of each warning. Errors are left to pytest's list of failures."""
    warnings = [(each.file, finding) for each in outcomes for finding in each.having("warning")]
    return [finding.describe(file) for file, finding in [*warnings, *orphans.items()]]
