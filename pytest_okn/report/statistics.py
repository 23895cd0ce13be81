"""Intervals, paired differences and pass rates. docs/tested.md has their measured coverage."""

import math
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

from pytest_okn.runs.result import Result

ALPHA = 0.05
# The slack in comparing floats. A mean that equals its threshold must not fail on its last bit,
# and three right attempts turning into three wrong ones has a p-value of exactly ALPHA.
ROUNDING = 1e-9

# Each question's mean, by cluster and then by question.
Clusters = Mapping[tuple[str, ...], Mapping[str, float]]


class Interval(NamedTuple):
    low: float
    high: float


class PairedDifference(NamedTuple):
    """The mean paired difference of two models' scores, with its 95% interval and p-value."""

    mean: float
    interval: Interval | None  # None for one cluster
    p: float  # for this pair alone
    questions: int
    clusters: int

    @property
    def separates(self) -> bool:
        """Whether the interval excludes 0."""
        return self.interval is not None and (self.interval.low > 0 or self.interval.high < 0)


def clustered(
    results: Iterable[Result],
    value: Callable[[Result], float | None] = lambda each: each.score,
    *,
    errors_as: float = 0.0,
) -> Clusters:
    """Return each question's mean ``value`` over its attempts, grouped into independent clusters.

    The ``expand`` and ``exact`` versions of a question are one cluster, and any other question is
    its own. An episode that ended in an error counts as ``errors_as``.
    """
    values: dict[tuple[str, ...], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if (number := errors_as if result.score is None else value(result)) is not None:
            name = ("tier", result.tier) if result.tier else ("question", result.question)
            values[result.corpus, *name][result.question].append(number)
    return {
        cluster: {question: fmean(attempts) for question, attempts in questions.items()}
        for cluster, questions in values.items()
    }


def mean_interval(clusters: Clusters) -> Interval | None:
    """Return a 95% interval for the mean over questions of a score in [0, 1]; None for one cluster.

    Each end is a quantile of the Bayesian bootstrap over clusters of related questions, after
    adding one at that end's extreme, so six perfect clusters do not rule out a seventh that fails.
    A beta distribution with the bootstrap's moments stands in for sampling. For clusters that score
    0 or 1 this is the Clopper-Pearson interval.
    """
    if len(clusters) < 2:
        return None
    means = [fmean(questions.values()) for questions in clusters.values()]
    sizes = [len(questions) for questions in clusters.values()]
    return Interval(_lower_end(means, sizes), 1 - _lower_end([1 - mean for mean in means], sizes))


def _lower_end(means: Sequence[float], sizes: Sequence[int]) -> float:
    values, weights = [*means, 0.0], [*sizes, fmean(sizes, sizes)]
    mean = fmean(values, weights)
    if mean < 1e-9:
        return 0.0
    squares = sum((w * (value - mean)) ** 2 for value, w in zip(values, weights, strict=True))
    variance = squares / sum(weights) ** 2 * len(values) / (len(values) + 1)
    strength = mean * (1 - mean) / variance - 1
    return beta_quantile(ALPHA / 2, mean * strength, (1 - mean) * strength)


def paired_difference(first: Clusters, second: Clusters) -> PairedDifference | None:
    """Return the mean of ``first`` minus ``second`` on shared questions, or None if none is shared.

    Its interval is Student's, over clusters of related questions. The variance includes an
    imaginary cluster that is 1 from the mean, so that agreement among a few is not taken for
    certainty. If the sign-flip test is significant, the end nearer 0 uses an imaginary tie instead.
    If not, the interval includes 0.
    """
    from pytest_okn.report.permutation import sign_flip_p  # numpy is slow to import

    shared = [
        differences
        for cluster, questions in first.items()
        if (other := second.get(cluster))
        and (differences := [mean - other[q] for q, mean in questions.items() if q in other])
    ]
    if not shared:
        return None
    count, sizes = len(shared), [len(cluster) for cluster in shared]
    totals = [math.fsum(cluster) for cluster in shared]
    mean, p = math.fsum(totals) / sum(sizes), sign_flip_p(totals)
    if count == 1:
        return PairedDifference(mean, None, p, sum(sizes), count)
    squares = sum((total - n * mean) ** 2 for total, n in zip(totals, sizes, strict=True))

    def margin(extra: float) -> float:
        error = math.sqrt(squares + (extra * fmean(sizes, sizes)) ** 2) / sum(sizes)
        return t_quantile(1 - ALPHA / 2, count - 1) * error

    size = abs(mean)
    near = size - margin(size) if is_significant(p) else min(0.0, size - margin(1))
    near, far = max(-1.0, near), min(1.0, size + margin(1))
    interval = Interval(near, far) if mean >= 0 else Interval(-far, -near)
    return PairedDifference(mean, interval, p, sum(sizes), count)


def is_significant(p: float) -> bool:
    return p <= ALPHA + ROUNDING


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number, by Holm's method.

    The chance that any true null hypothesis is then rejected is at most ALPHA, however the tests
    depend on each other.

    >>> holm([0.25, 0.01, 0.125])
    [0.25, 0.03, 0.25]
    """
    corrected, highest = list(p_values), 0.0
    for done, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[at] = highest = min(1.0, max(highest, (len(p_values) - done) * p_values[at]))
    return corrected


def fewest_clusters(pairs: int) -> int:
    """Return the fewest clusters with which a paired test can be significant.

    A cluster is one question, or its ``expand`` and ``exact`` versions together. ``pairs`` is the
    number of tests that the p-value is corrected for.
    """
    return math.ceil(math.log2(2 * pairs / ALPHA))


def pass_at_k(attempts: int, correct: int, k: int) -> float:
    """Return an unbiased estimate of the chance that at least one of ``k`` attempts is correct."""
    return 1 - math.comb(attempts - correct, k) / math.comb(attempts, k)


def pass_all_k(attempts: int, correct: int, k: int) -> float:
    """Return pass^k: an unbiased estimate of the chance that all of ``k`` attempts are correct."""
    return math.comb(correct, k) / math.comb(attempts, k)


_TINY = 1e-300


def beta_quantile(probability: float, a: float, b: float) -> float:
    low, high = 0.0, 1.0
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (middle, high) if _beta_cdf(middle, a, b) < probability else (low, middle)
    return (low + high) / 2


@cache
def t_quantile(probability: float, freedom: int) -> float:
    """Return a quantile of Student's t distribution, for a probability over one half."""
    x = beta_quantile(2 * (1 - probability), freedom / 2, 0.5)
    return math.sqrt(freedom * (1 - x) / x)


def _beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, as a continued fraction by Lentz's method."""
    if x > (a + 1) / (a + b + 2):  # where the fraction converges slowly
        return 1 - _beta_cdf(1 - x, b, a)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
    fraction, c, d = 1.0, 1.0, 0.0
    for step in range(1, 1000):
        m = step // 2
        numerator = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = x * numerator / ((a + step - 1) * (a + step))
        d = 1 / (1 + term * d or _TINY)
        c = 1 + term / c or _TINY
        fraction *= c * d
        if abs(c * d - 1) < 1e-12:
            break
    return front / fraction
