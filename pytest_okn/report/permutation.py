"""The two exact tests: the gate's permutation test, and the sign-flip test of two models.

Both count in integers, so that totals which tie are seen to tie.
"""

import math
from collections import Counter
from collections import defaultdict
from collections.abc import Iterable
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Chances = NDArray[np.float64]  # at each index, the chance of that total

_STEPS = 100  # the gate compares scores to two decimals, which makes every sum a small integer
_NEGLIGIBLE = 1e-18
_LONGEST_CONVOLUTION = 2**22

# Steps to a whole score. Many numbers divide each, so that thirds, fifths and the like stay exact.
_GRAIN = 720_720 * 10**6
_COARSER_GRAINS = (720_720, 55_440, 27_720, 5_040, 2_520, 840, 360)
_MOST_SUMS = 2**16  # for each half of the differences
_MOST_STEPS = 2**19


def chance_of_drop(questions: Iterable[tuple[Sequence[float], Sequence[float]]]) -> float:
    """Return the one-sided p-value of a drop, given each question's scores before and now.

    If the agent is unchanged, a question's attempts could have fallen to either run. So the
    observed mean is ranked among all the ways of dealing each question's attempts out again.
    """
    totals: dict[Fraction, tuple[Chances, int]] = defaultdict(lambda: (np.ones(1), 0))
    for before, now in questions:
        steps = [round(score * _STEPS) for score in (*now, *before)]
        # The difference of the two means is this times the sum of the scores now, less a constant.
        weight = Fraction(1, len(now)) + Fraction(1, len(before))
        chances, observed = totals[weight]
        chances = np.convolve(chances, _chances_of_sums(steps, len(now)))
        first, last = np.flatnonzero(chances > _NEGLIGIBLE)[[0, -1]]
        totals[weight] = chances[first : last + 1], observed + sum(steps[: len(now)]) - int(first)
    if not totals:
        return 1.0
    chances, observed = _weighted_sum(totals) if len(totals) > 1 else totals.popitem()[1]
    return min(1.0, max(_NEGLIGIBLE, float(chances[: max(0, observed + 1)].sum())))


def _chances_of_sums(steps: Sequence[int], drawn: int) -> Chances:
    """Return the distribution of the sum of ``drawn`` of the ``steps``, chosen at random."""
    ways = np.zeros((drawn + 1, sum(steps) + 1))
    ways[0, 0] = 1
    for step in steps:
        ways[1:, step:] += ways[:-1, : ways.shape[1] - step].copy()
    chances: Chances = ways[drawn] / float(math.comb(len(steps), drawn))
    return chances


def _weighted_sum(totals: dict[Fraction, tuple[Chances, int]]) -> tuple[Chances, int]:
    """Add up independent totals, each times its weight. Return the chances and the observed sum.

    The weights are scaled to integers. If that would take too much memory they are rounded, which
    leaves an exact test of a mean whose questions weigh almost, but not quite, the same.
    """
    span = sum(weight * len(chances) for weight, (chances, _) in totals.items())
    scale = min(math.lcm(*(each.denominator for each in totals)), _LONGEST_CONVOLUTION // span)
    parts = [(max(1, round(weight * scale)), *total) for weight, total in totals.items()]
    length = 1 << sum(stride * len(chances) for stride, chances, _ in parts).bit_length()
    spectrum = np.ones(length // 2 + 1, complex)
    for stride, chances, _ in parts:
        spread = np.zeros(length)
        spread[: stride * len(chances) : stride] = chances
        spectrum *= np.fft.rfft(spread)
    return np.fft.irfft(spectrum, length), sum(stride * seen for stride, _, seen in parts)


def sign_flip_p(differences: Sequence[float]) -> float:
    """Return the two-sided chance of a total this far from 0, were each sign a coin's toss.

    A signing is that far below 0 when its positive terms add up to no more than the smaller side
    does now. So this counts subsets with a small sum, in two halves that meet in the middle.
    """
    steps = _in_steps(differences, _GRAIN)
    sizes = Counter(map(abs, steps)).most_common()
    left, right = _subset_sums(sizes[::2]), _subset_sums(sizes[1::2])
    if left is None or right is None:
        return _rounded_sign_flip_p(differences)
    reach = _smaller_side(steps) + len(steps)  # each step may have been rounded
    at_most = np.concatenate(([0.0], np.cumsum(right[1])))
    fitting = np.searchsorted(right[0], reach - left[0], "right")
    return min(1.0, 2 * float((left[1] * at_most[fitting]).sum()))


def _subset_sums(sizes: Iterable[tuple[int, int]]) -> tuple[NDArray[np.int64], Chances] | None:
    """Return the sorted sums of a random subset and their chances, or None if there are too many.

    ``sizes`` has each distinct term, and how often it occurs.
    """
    sums, chances = np.zeros(1, np.int64), np.ones(1)
    for size, count in sizes:
        if len(sums) * (count + 1) > _MOST_SUMS:
            return None
        binomial = [math.comb(count, taken) / 2**count for taken in range(count + 1)]
        each = np.add.outer(size * np.arange(count + 1), sums).ravel()
        sums, places = np.unique(each, return_inverse=True)
        chances = np.bincount(places, np.outer(binomial, chances).ravel()).astype(float)
    return sums, chances


def _rounded_sign_flip_p(differences: Sequence[float]) -> float:
    """Return the sign-flip p-value of the differences, rounded as finely as time allows."""
    total = math.fsum(map(abs, differences))
    grain = next((g for g in _COARSER_GRAINS if g * total <= _MOST_STEPS), _COARSER_GRAINS[-1])
    steps = _in_steps(differences, grain)
    chances, reached = np.zeros(_smaller_side(steps) + 1), 1
    chances[0] = 1
    for size in sorted(map(abs, steps)):
        reached = min(len(chances), reached + size)
        chances[size:reached] += chances[: max(0, reached - size)]
        chances[:reached] /= 2
    return min(1.0, 2 * float(chances.sum()))


def _in_steps(differences: Sequence[float], grain: int) -> list[int]:
    return [step for difference in differences if (step := round(difference * grain))]


def _smaller_side(steps: Sequence[int]) -> int:
    return (sum(map(abs, steps)) - abs(sum(steps))) // 2
