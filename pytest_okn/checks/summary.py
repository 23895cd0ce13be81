"""What a check prints when it is over."""

from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence

from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import Outcome
from pytest_okn.core.text import counted


def describe_keys(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """A line for each record file: its key's time and size, and what was found."""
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


def describe_warnings(outcomes: Sequence[Outcome], orphans: Mapping[str, Finding]) -> list[str]:
    """Errors are left to pytest's list of failures."""
    warnings = [(each.file, finding) for each in outcomes for finding in each.having("warning")]
    return [finding.describe(file) for file, finding in [*warnings, *orphans.items()]]
