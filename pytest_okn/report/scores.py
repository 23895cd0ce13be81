"""Reducing episodes to scores: attempts first, then questions."""

from collections import defaultdict
from collections.abc import Callable
from collections.abc import Hashable
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.core.episode import ALL_TOOLS
from pytest_okn.runs.result import Result

K = TypeVar("K", bound=Hashable)


class Group(NamedTuple):
    """Episodes that may be pooled: one kind, one model, one condition."""

    kind: str
    model: str
    condition: str

    @classmethod
    def of(cls, result: Result) -> "Group":
        parts = (
            result.tools if result.tools != ALL_TOOLS else None,
            "no hint" if result.kg_hint == "none" else None,
            result.budget_server_s and f"{result.budget_server_s:g} s budget",
            result.budget_usd and f"${result.budget_usd:g} budget",
        )
        return cls(result.kind, result.model, ", ".join(part for part in parts if part))

    def __str__(self) -> str:
        details = filter(None, [self.condition, self.kind if self.kind != "rows" else None])
        return f"{self.model} ({', '.join(details)})".removesuffix(" ()")


def grouped(results: Iterable[Result], key: Callable[[Result], K]) -> dict[K, list[Result]]:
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
