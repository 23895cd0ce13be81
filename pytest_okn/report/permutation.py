"""An exact permutation test, stratified by question.

If the agent is unchanged, a question's attempts could have fallen to either run. So the observed
mean is ranked among all the ways of dealing each question's attempts out again.
"""

import math
from collections.abc import Iterable
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_STEPS = 100  # scores are compared to two decimals, which makes every sum a small integer
_NEGLIGIBLE = 1e-18


def chance_of_drop(questions: Iterable[tuple[Sequence[float], Sequence[float]]]) -> float:
    """The one-sided p-value, from each question's scores before and now."""
    chances, observed = np.ones(1), 0
    for before, now in questions:
        steps = [round(score * _STEPS) for score in (*now, *before)]
        # The difference of the two means is this times the sum of the scores now, less a constant.
        weight = 1 / len(now) + 1 / len(before)
        sums = _chances_of_sums(steps, len(now))
        weighted = np.rint(np.arange(len(sums)) * weight).astype(int)
        chances = np.convolve(chances, np.bincount(weighted, sums))
        observed += int(weighted[sum(steps[: len(now)])])
        first, last = np.flatnonzero(chances > _NEGLIGIBLE)[[0, -1]]
        chances, observed = chances[first : last + 1], observed - int(first)
    return min(1.0, max(_NEGLIGIBLE, float(chances[: max(0, observed + 1)].sum())))


def _chances_of_sums(steps: Sequence[int], drawn: int) -> NDArray[np.float64]:
    """For each possible sum, the chance that so many of ``steps``, drawn at random, have it."""
    ways = np.zeros((drawn + 1, sum(steps) + 1))
    ways[0, 0] = 1
    for step in steps:
        ways[1:, step:] += ways[:-1, : ways.shape[1] - step].copy()
    chances: NDArray[np.float64] = ways[drawn] / float(math.comb(len(steps), drawn))
    return chances
