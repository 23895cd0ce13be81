"""Reducing episodes to scores: attempts first, then questions."""

from collections import defaultdict
from collections.abc import Callable
from collections.abc import Hashable
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.kinds.table import DEFAULT_KIND
from pytest_okn.runs.result import Result

R = TypeVar("R", bound=Result)
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


class Group(NamedTuple):
    """Episodes that may be pooled: one kind, one model, one condition."""

    kind: str
    model: str
    axes: tuple[tuple[str, object], ...] = ()  # as in ``Condition.condition``

    @classmethod
    def of(cls, result: Result) -> "Group":
        return cls(result.kind, result.model, result.condition)

    @property
    def condition(self) -> str:
        return ", ".join(Result.axes()[name].in_table.format(value) for name, value in self.axes)

    def __str__(self) -> str:
        details = filter(None, [self.condition, self.kind if self.kind != DEFAULT_KIND else None])
        return f"{self.model} ({', '.join(details)})".removesuffix(" ()")


def grouped(results: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return dict(groups)


def scores_by_question(results: Iterable[Result]) -> dict[str, list[float]]:
    """Each question's scores. An error has none."""
    scores = defaultdict(list)
    for result in results:
        if result.score is not None:
            scores[result.question].append(result.score)
    return dict(scores)


def mean_score(results: Iterable[Result]) -> float | None:
    """Every question weighs the same. None if nothing was graded."""
    questions = scores_by_question(results).values()
    return fmean(map(fmean, questions)) if questions else None


def ranked(results: Iterable[R]) -> dict[Group, list[R]]:
    """Each group's results, the best first. Ties keep their order, and the ungraded come last."""

    def merit(group: tuple[Group, list[R]]) -> float:
        score = mean_score(group[1])
        return -1.0 if score is None else round(score, 12)

    return dict(sorted(grouped(results, Group.of).items(), key=merit, reverse=True))
