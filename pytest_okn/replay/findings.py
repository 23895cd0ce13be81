"""What a replay finds, and how it is told: each fault once, by its shortest call."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from collections.abc import Mapping
from typing import Literal
from typing import get_args

from pytest_okn.core.stored import Frozen
from pytest_okn.report.wording import listed
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted

# The first outweighs the rest.
ReplayState = Literal["broken", "outage", "mended", "changed", "same"]
STATES: tuple[ReplayState, ...] = get_args(ReplayState)


class CallFinding(Frozen):
    """A call whose result is not what it was."""

    state: ReplayState
    fault: str  # equal for findings that are likely to have one cause
    words: str
    call: str = ""
    difference: list[str] = []
    key: str = ""  # what running the key showed
    command: str = ""  # repeats the call without the run

    def details(self) -> list[str]:
        parts = {"call": self.call, "key": self.key, "repeat it": self.command}
        call, *rest = (f"{name}: {text}" * bool(text) for name, text in parts.items())
        return list(filter(None, [call, *self.difference, *rest]))


class Replayed(Frozen):
    """All that the replay of one episode found."""

    calls: int = 0
    findings: list[CallFinding] = []
    tool_changes: list[str] = []

    @property
    def state(self) -> ReplayState:
        return min((each.state for each in self.findings), key=STATES.index, default="same")

    @property
    def main_findings(self) -> list[CallFinding]:
        """The findings in the most serious state, with only one for each likely cause.

        Of those that share a cause, the one with the shortest call is kept.
        """
        decisive = (each for each in self.findings if each.state == self.state)
        by_fault = grouped(decisive, lambda each: each.fault).values()
        return [min(each, key=_length) for each in by_fault]

    def message(self, *, in_full: bool) -> str:
        """Return the main differences that the replay found, each with its tool call.

        With ``in_full``, each also has its details, such as how the results differ.
        """
        lines = []
        for each in self.main_findings:
            details = each.details() if in_full else each.details()[:1]
            lines += [f"{each.state}: {each.words}", *(f"  {line}" for line in details)]
        return "\n".join(lines)


def summary(items: Mapping[str, Replayed]) -> str:
    """Return a replay's summary, given the outcome of each test by the test's name.

    It counts the outcomes, lists changes to the tools, and gives each fault once with its tests.
    """
    states = Counter(each.state for each in items.values())
    counts = ", ".join(f"{states[state]} {state}" for state in STATES if states[state])
    calls = counted(sum(each.calls for each in items.values()), "call")
    parts = [f"Replayed {counted(len(items), 'distinct episode')}, with {calls}: {counts}."]
    if changes := dict.fromkeys(line for each in items.values() for line in each.tool_changes):
        parts.append("\n  ".join(["The tools changed:", *changes]))
    return "\n\n".join([*parts, *_each_fault(items)])


def _each_fault(items: Mapping[str, Replayed]) -> Iterator[str]:
    found = [(name, finding) for name, each in items.items() for finding in each.findings]
    breaks = {finding.fault for _, finding in found if finding.state == "broken"}
    # A fault that broke one item, and did another no harm, is still one fault.
    found = [(name, f) for name, f in found if f.state != "changed" or f.fault not in breaks]
    faults = grouped(found, lambda pair: (STATES.index(pair[1].state), pair[1].fault))
    for _, each in sorted(faults.items(), key=lambda fault: (fault[0][0], -len(fault[1]))):
        name, shortest = min(each, key=lambda pair: _length(pair[1]))
        others = list(dict.fromkeys(other for other, _ in each if other != name))
        lines = [*shortest.details(), f"in: {listed([name, *others])}"]
        heading = f"{shortest.state.capitalize()}, {counted(len(others) + 1, 'item')}"
        yield f"{heading}: {shortest.words}\n" + textwrap.indent("\n".join(lines), "  ")


def _length(finding: CallFinding) -> int:
    return len(finding.command or finding.call)
