"""Which models differ: every pair's test, corrected for the number of pairs."""

import itertools
from collections.abc import Callable
from collections.abc import Mapping
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.statistics import Clusters
from pytest_okn.report.statistics import Interval
from pytest_okn.report.statistics import PairedDifference
from pytest_okn.report.statistics import clustered
from pytest_okn.report.statistics import holm
from pytest_okn.report.statistics import is_significant
from pytest_okn.report.statistics import paired_difference
from pytest_okn.report.wording import graded
from pytest_okn.runs.result import Result


class ModelPair(NamedTuple):
    """The paired test of two models, or of one model under two conditions."""

    first: ModelGroup  # the better, on the questions that they share
    second: ModelGroup
    difference: PairedDifference | None  # with errors as 0. None if they share no question
    corrected_p: float = 1.0
    separates: bool = False
    rests_on_errors: bool = False  # significant only if the second's errors count as misses


def compare_pairs(groups: Mapping[ModelGroup, Sequence[Result]]) -> list[ModelPair]:
    """Test each pair that differs in model or in condition, but not in both.

    A lead is significant only if it would stand had the other's errors all been correct: an API
    that was down says nothing of its model.
    """
    scores = {group: clustered(each) for group, each in groups.items()}
    pairs = [
        _better_first(first, second, scores)
        for first, second in itertools.combinations(groups, 2)
        if first.model == second.model or first.condition == second.condition
    ]
    tested = [(at, pair.difference) for at, pair in enumerate(pairs) if pair.difference]
    corrected = holm([difference.p for _, difference in tested])
    at_worst = holm([max(d.p, _p_at_worst(pairs[at], groups)) for at, d in tested])
    for (at, difference), p, worst_p in zip(tested, corrected, at_worst, strict=True):
        if difference.interval and not is_significant(p):
            low, high = difference.interval
            difference = difference._replace(interval=Interval(min(0.0, low), high))
        pairs[at] = pairs[at]._replace(
            difference=difference,
            corrected_p=p,
            separates=difference.separates and is_significant(worst_p),
            rests_on_errors=difference.separates and not is_significant(worst_p),
        )
    return pairs


def _better_first(
    first: ModelGroup, second: ModelGroup, scores: Mapping[ModelGroup, Clusters]
) -> ModelPair:
    difference = paired_difference(scores[first], scores[second])
    if difference and difference.mean < -1e-12:
        return _better_first(second, first, scores)
    return ModelPair(first, second, difference)


def _p_at_worst(pair: ModelPair, groups: Mapping[ModelGroup, Sequence[Result]]) -> float:
    """Return the p-value of the first model's lead, with the second's errors scored as 1.

    Return 0 if the second has no errors, and 1 if the lead is then gone. A question on which
    neither has a grade, as when its key failed, favours neither.
    """
    first, second = groups[pair.first], groups[pair.second]
    answered = {result.question for result in (*first, *second) if result.score is not None}
    second = [result for result in second if result.question in answered]
    if not count_errors(second):
        return 0.0
    difference = paired_difference(clustered(first), clustered(second, errors_as=1.0))
    return difference.p if difference and difference.mean > 0 else 1.0


def compare_costs(
    pairs: Sequence[ModelPair],
    groups: Mapping[ModelGroup, Sequence[Result]],
    cost: Callable[[Result], float | None],
) -> list[ModelPair]:
    """Test the same pairs by an attempt's ``cost``, leaving out those for which it is unknown.

    A pair keeps its order, so a difference is negative where the first is the cheaper.
    """
    costs = {group: clustered(graded(each), cost) for group, each in groups.items()}
    found = [(pair, _cost_difference(costs[pair.first], costs[pair.second])) for pair in pairs]
    tested = [(pair, difference) for pair, difference in found if difference]
    compared = []
    for (pair, difference), p in zip(tested, holm([each.p for _, each in tested]), strict=True):
        if difference.interval and not is_significant(p):
            low, high = difference.interval
            difference = difference._replace(interval=Interval(min(0.0, low), max(0.0, high)))
        compared.append(ModelPair(pair.first, pair.second, difference, p, difference.separates))
    return compared


def _cost_difference(first: Clusters, second: Clusters) -> PairedDifference | None:
    """Return the paired difference in cost, or None if there is no cost to compare.

    The test takes values from 0 to 1, so it is given shares of the dearest question's cost.
    """
    sides = (first, second)
    most = max((v for side in sides for each in side.values() for v in each.values()), default=0)
    if not most:
        return None
    shares = (
        {name: {question: v / most for question, v in each.items()} for name, each in side.items()}
        for side in sides
    )
    if (difference := paired_difference(*shares)) is None:
        return None
    interval = difference.interval and Interval(*(end * most for end in difference.interval))
    return difference._replace(mean=difference.mean * most, interval=interval)
