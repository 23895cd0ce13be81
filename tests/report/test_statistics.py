import itertools
import math
import random
from statistics import fmean

import numpy as np
import pytest
import scipy  # which loads its stats only when they are used

from pytest_okn.report import permutation
from pytest_okn.report.cells import show_interval
from pytest_okn.report.permutation import sign_flip_p
from pytest_okn.report.statistics import Interval
from pytest_okn.report.statistics import beta_quantile
from pytest_okn.report.statistics import clustered
from pytest_okn.report.statistics import fewest_clusters
from pytest_okn.report.statistics import holm
from pytest_okn.report.statistics import mean_interval
from pytest_okn.report.statistics import paired_difference
from pytest_okn.report.statistics import pass_all_k
from pytest_okn.report.statistics import pass_at_k
from pytest_okn.report.statistics import t_quantile
from support.constructed import result

STUDIES = 1000


def clusters(*means):
    return {(str(number),): {"q": mean} for number, mean in enumerate(means)}


def simulated(rates, dice):
    """Two questions a tier and three attempts each, at the tier's pass rate."""
    return {
        (str(tier),): {arm: fmean([dice.random() < rate for _ in range(3)]) for arm in "ab"}
        for tier, rate in enumerate(rates)
    }


def varied(mean):
    return lambda dice: dice.betavariate(2 * mean, 2 * (1 - mean))


def all_or_nothing(mean):
    return lambda dice: float(dice.random() < mean)


def coverage(truth, interval_of):
    """Printed, for docs/tested.md: run with -s."""
    dice = random.Random(0)
    intervals = [interval_of(dice) for _ in range(STUDIES)]
    assert all(high > low for low, high in intervals)
    covered = fmean([low <= truth <= high for low, high in intervals])
    print(f"coverage {covered:.1%}, mean width {fmean([b - a for a, b in intervals]):.2f}")
    return covered


@pytest.mark.parametrize(
    ("tiers", "rate", "mean"),
    [(6, varied, 0.5), (6, varied, 0.9), (6, all_or_nothing, 0.8), (30, varied, 0.9)],
)
@pytest.mark.slow
def test_the_interval_of_a_mean_keeps_its_coverage(tiers, rate, mean):
    def interval(dice):
        return mean_interval(simulated([rate(mean)(dice) for _ in range(tiers)], dice))

    assert coverage(mean, interval) >= 0.95


@pytest.mark.parametrize(
    ("tiers", "first", "second", "truth"),
    [
        pytest.param(6, varied(0.5), varied(0.5), 0, id="equal"),
        pytest.param(6, varied(0.9), varied(0.6), 0.3, id="apart"),
        pytest.param(6, varied(0.9), varied(0.2), 0.7, id="far-apart"),
        pytest.param(6, all_or_nothing(0.98), all_or_nothing(0.78), 0.2, id="ceiling"),
        pytest.param(30, varied(0.9), varied(0.6), 0.3, id="many"),
    ],
)
@pytest.mark.slow
def test_the_interval_of_a_difference_keeps_its_coverage(tiers, first, second, truth):
    def interval(dice):
        sides = (simulated([rate(dice) for _ in range(tiers)], dice) for rate in (first, second))
        return paired_difference(*sides).interval

    assert coverage(truth, interval) >= 0.93  # 95%, less three standard errors of the simulation


@pytest.mark.parametrize(
    ("passed", "of", "expected"),
    [
        (6, 6, (0.5407, 1)),
        (0, 6, (0, 0.4593)),
        (5, 10, (0.1871, 0.8129)),
        (90, 100, (0.8238, 0.9510)),
    ],
)
def test_all_or_nothing_clusters_give_the_clopper_pearson_interval(passed, of, expected):
    interval = mean_interval(clusters(*[1] * passed, *[0] * (of - passed)))
    assert interval == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.706), (5, 2.571), (29, 2.045), (1000, 1.962)])
def test_t_quantiles_match_the_tables(freedom, t):
    assert t_quantile(0.975, freedom) == pytest.approx(t, abs=1e-3)


def test_one_cluster_has_no_interval():
    assert mean_interval(clusters(1)) is None
    assert paired_difference(clusters(1), clusters(0)).interval is None
    assert not paired_difference(clusters(1), clusters(0)).separates


def test_an_interval_never_prints_as_a_point():
    assert show_interval(mean_interval(clusters(*[1] * 2000))) == "0.99 to 1.00"


def test_a_difference_that_clears_zero_never_prints_as_touching_it():
    assert show_interval(Interval(0.004, 0.5), "+") == "+0.0040 to +0.5000"


def test_arms_are_clustered_cases_are_not_and_errors_score_zero():
    results = [
        result("kg-expand_a"),
        result("kg-expand_a", "wrong", attempt=2),
        result("kg-exact_a"),
        result("solo", case="x"),
        result("solo", "wrong", case="y"),
        result("lost", "error"),
    ]
    means = [list(each.values()) for each in clustered(results).values()]
    assert means == [[0.5, 1], [1], [0], [0]]


@pytest.mark.parametrize(("tiers", "p", "separates"), [(5, 1 / 16, False), (6, 1 / 32, True)])
def test_it_takes_six_clusters_to_separate_two_models(tiers, p, separates):
    better, worse = clusters(*[0.9] * tiers), clusters(*[0.6] * tiers)
    difference, mirrored = paired_difference(better, worse), paired_difference(worse, better)
    assert (difference.p, difference.separates, mirrored.separates) == (p, separates, separates)
    assert mirrored.interval == (-difference.interval.high, -difference.interval.low)


def test_a_difference_uses_only_shared_questions():
    assert paired_difference(clusters(1, 1, 0), clusters(0.5, 0.5)).mean == 0.5
    assert paired_difference({("a",): {"q": 1}}, {("b",): {"q": 1}}) is None


@pytest.mark.parametrize("seed", range(20))
def test_the_sign_flip_test_agrees_with_enumeration_and_with_scipy(seed):
    dice = random.Random(seed)
    draws = (lambda: dice.uniform(-0.5, 1), lambda: dice.randint(-3, 6) / dice.choice((6, 7, 17)))
    differences = [draws[seed % 2]() for _ in range(2 + seed % 14)]
    totals = map(sum, itertools.product(*((d, -d) for d in differences)))
    exact = fmean([abs(total) >= abs(sum(differences)) - 1e-12 for total in totals])
    assert sign_flip_p(differences) == pytest.approx(exact, abs=1e-12)
    if seed % 2 == 0:  # scipy's own tolerance for ties is too fine for sums of fractions
        theirs = scipy.stats.permutation_test(
            [differences], np.sum, permutation_type="samples", n_resamples=np.inf
        )
        assert sign_flip_p(differences) == pytest.approx(theirs.pvalue)


@pytest.mark.parametrize(("wins", "losses"), [(0, 6), (30, 18), (260, 200), (7, 7)])
def test_on_wins_and_losses_it_is_the_sign_test(wins, losses):
    expected = scipy.stats.binomtest(wins, wins + losses).pvalue
    assert sign_flip_p([1] * wins + [-1] * losses + [0] * 9) == pytest.approx(expected)


def test_many_slight_differences_do_not_make_four_large_ones_significant():
    dice = random.Random(0)
    slight = [dice.uniform(0.001, 0.01) * (-1) ** n for n in range(80)]
    assert 1 / 32 < sign_flip_p([1] * 4 + slight) <= 1 / 8
    assert sign_flip_p([1] * 4 + slight + [-0.2]) > 1 / 16


def test_too_many_sums_to_list_are_counted_on_a_fine_grid(monkeypatch):
    dice = random.Random(0)
    samples = [[dice.uniform(-0.6, 1) for _ in range(28)] for _ in range(5)]
    exact = list(map(sign_flip_p, samples))
    monkeypatch.setattr(permutation, "_MOST_SUMS", 1)
    assert list(map(sign_flip_p, samples)) == pytest.approx(exact, rel=1e-3)


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert [fewest_clusters(pairs) for pairs in (1, 3, 36)] == [6, 7, 11]


@pytest.mark.parametrize("of", [2, 7, 40, 900])
def test_the_intervals_agree_with_scipy(of):
    for passed in {0, 1, of // 3, of}:
        interval = mean_interval(clusters(*[1] * passed, *[0] * (of - passed)))
        assert interval == pytest.approx(
            scipy.stats.binomtest(passed, of).proportion_ci(), abs=1e-8
        )
    assert t_quantile(0.975, of - 1) == pytest.approx(scipy.stats.t.ppf(0.975, of - 1), rel=1e-6)
    assert beta_quantile(0.025, 0.3 * of, 1.7) == pytest.approx(
        scipy.stats.beta.ppf(0.025, 0.3 * of, 1.7), abs=1e-8
    )


def test_a_differences_interval_is_students_and_a_little_more():
    dice = random.Random(0)
    first, second = ([dice.random() for _ in range(200)] for _ in range(2))
    low, high = paired_difference(clusters(*first), clusters(*second)).interval
    student = scipy.stats.ttest_rel(first, second).confidence_interval()
    assert student.low - 0.002 < low < student.low < student.high < high < student.high + 0.002


@pytest.mark.parametrize("k", [1, 2, 5])
def test_pass_rates_are_unbiased(k):
    n, rate = 5, 0.3
    chances = [math.comb(n, c) * rate**c * (1 - rate) ** (n - c) for c in range(n + 1)]
    for estimate, truth in ((pass_at_k, 1 - (1 - rate) ** k), (pass_all_k, rate**k)):
        assert sum(p * estimate(n, c, k) for c, p in enumerate(chances)) == pytest.approx(truth)
