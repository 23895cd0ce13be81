"""Reducing episodes to scores: attempts first, then questions."""

from collections.abc import Iterable
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.core.kinds import DEFAULT_KIND
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped

R = TypeVar("R", bound=Result)


class ModelGroup(NamedTuple):
    """Episodes that may be pooled: one kind, one model, one condition."""

    kind: str
    model: str
    axes: tuple[tuple[str, object], ...] = ()  # as in ``Condition.condition``

    @classmethod
    def of(cls, result: Result) -> "ModelGroup":
        return cls(result.kind, result.model, result.condition)

    @property
    def condition(self) -> str:
        return ", ".join(Result.axes()[name].in_table.format(value) for name, value in self.axes)

    def __str__(self) -> str:
        details = filter(None, [self.condition, self.kind if self.kind != DEFAULT_KIND else None])
        return f"{self.model} ({', '.join(details)})".removesuffix(" ()")


def mean_score(results: Iterable[Result]) -> float | None:
    """Return the mean over attempts and then over questions, or None if nothing was graded.

    An error counts as 0. Left out, it would reward a program for crashing on what it cannot do.
    """
    results = list(results)
    return score_range(results)[0] if any(each.score is not None for each in results) else None


def score_range(results: Sequence[Result]) -> tuple[float, float]:
    """Return the mean score with every error as 0, and with every error as 1."""
    questions = grouped(results, lambda result: result.question).values()

    def mean(error: float) -> float:
        return fmean([fmean([error if r.score is None else r.score for r in q]) for q in questions])

    low = mean(0.0)
    return low, mean(1.0) if count_errors(results) else low


def count_errors(results: Iterable[Result]) -> int:
    return sum(result.score is None for result in results)


def ranked(results: Iterable[R]) -> dict[ModelGroup, list[R]]:
    """Return each group's results, the highest mean score first.

    Of two that tie, the one with fewer errors is first. Those with no grade at all come last.
    """

    def merit(group: tuple[ModelGroup, list[R]]) -> tuple[float, float]:
        score = mean_score(group[1])
        return -1.0 if score is None else round(score, 12), -count_errors(group[1]) / len(group[1])

    return dict(sorted(grouped(results, ModelGroup.of).items(), key=merit, reverse=True))
