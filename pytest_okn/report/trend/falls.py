"""Which models' scores fell and stayed down: by how much, since when, and on which questions."""

from collections.abc import Iterable
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from pytest_okn.report.cells import show_score
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import mean_score
from pytest_okn.report.scores import score_range
from pytest_okn.report.statistics import ROUNDING
from pytest_okn.report.trend.nights import Night
from pytest_okn.report.trend.nights import kinds_of
from pytest_okn.report.wording import listed
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted

NIGHTS_BEFORE = 7


class LostQuestion(NamedTuple):
    """A question's mean score on the nights before a fall, and on the nights since."""

    latest: Result
    before: float
    since: float

    @property
    def loss(self) -> float:
        return self.before - self.since


@dataclass(frozen=True)
class Fall:
    """One model's significant drop in score, from which no later night has recovered."""

    group: ModelGroup
    nights: Sequence[Night]  # of each drop that has lasted, the earliest first
    usual: float  # the median of the nights before the first
    now: float
    questions: Sequence[LostQuestion]  # the greatest loss first

    @property
    def size(self) -> float:
        return self.usual - self.now

    def describe(self) -> str:
        """Return a sentence on how far the model's score fell, since when, and on what."""
        first, *later = (with_changes(night, self.group) for night in self.nights)
        again = f", and again on {later[-1]}" if later else ""
        worst = listed([each.latest.record_and_case for each in self.questions])
        return (
            f"{self.group} has fallen by {show_score(self.size)} "
            f"({show_score(self.usual)} to {show_score(self.now)}) since {first}{again}"
            f"{f'; it lost most on {worst}' if worst else ''}."
        )


def fall_of(group: ModelGroup, nights: Sequence[Night]) -> Fall | None:
    """Return a model's significant drops in score that have lasted, or None if none has.

    ``nights`` are the nightly runs that include the model. A drop has lasted if every score since
    is below the median of the runs just before it.
    """
    scored = [(night, s) for night in nights if (s := mean_score(night.groups[group])) is not None]
    scores = [score for _, score in scored]

    def usual(at: int) -> float:
        return median(scores[:at][-NIGHTS_BEFORE:])

    lasting = [
        at
        for at, (night, _) in enumerate(scored)
        if group in night.drops and max(scores[at:]) < usual(at) - ROUNDING
    ]
    if not lasting:
        return None
    first, results = lasting[0], [night.groups[group] for night, _ in scored]
    questions = _lost(results[:first][-NIGHTS_BEFORE:], results[first:])
    return Fall(group, [scored[at][0] for at in lasting], usual(first), scores[-1], questions)


def _lost(before: Iterable[list[Result]], since: Iterable[list[Result]]) -> list[LostQuestion]:
    """Return the questions whose mean score fell most from the runs ``before`` to those ``since``.

    One that lost less than half as much as the worst is left out, since every run has noise.
    """
    was, now = (
        grouped((result for night in nights for result in night), lambda each: each.question)
        for nights in (before, since)
    )
    both = [
        LostQuestion(results[-1], score_range(was[name])[0], score_range(results)[0])
        for name, results in now.items()
        if name in was
    ]
    least = max([ROUNDING, *(each.loss / 2 - ROUNDING for each in both)])
    return sorted((each for each in both if each.loss > least), key=lambda each: -each.loss)


def with_changes(night: Night, group: ModelGroup) -> str:
    """Return a nightly run's name, with what changed for a model and any faults or errors it met.

    For example: "2025-03-01, when the build changed and 2 episodes ended in an error".
    """
    changed = listed(kinds_of(night.changes), 7)
    label = night.run.info.manifest.settings.label
    to = f" to {label}" if changed == "build" and label else ""
    events = [f"the {changed} changed{to}"] * bool(changed)
    if faulted := count_faulted(night.groups[group]):
        events.append(f"{counted(faulted, 'episode')} met an upstream fault")
    if errors := count_errors(night.groups[group]):
        events.append(f"{counted(errors, 'episode')} ended in an error")
    return f"{night.name}, {'when ' + ' and '.join(events) if events else 'with no known change'}"


def count_faulted(results: Sequence[Result]) -> int:
    """Return how many episodes met an upstream fault."""
    return sum(bool(result.upstream) for result in results)
