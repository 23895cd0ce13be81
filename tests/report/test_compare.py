import itertools
import math
import random
from statistics import fmean

import pytest
import scipy  # which loads its stats only when they are used
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.comparison import CHANGES
from benchmarks.comparison import failure_rate
from pytest_okn.report.compare import compare
from pytest_okn.report.permutation import chance_of_drop
from support.constructed import result
from support.constructed import run_of
from support.seeded import seeded

SCORES = st.lists(st.sampled_from([0, 0.01, 0.33, 0.5, 0.67, 1]), min_size=1, max_size=3)


@seeded
@given(st.lists(st.tuples(SCORES, SCORES), max_size=3))
def test_the_p_value_agrees_with_dealing_out_every_way(questions):
    def changes(before, now):
        scores = [*before, *now]
        for chosen in itertools.combinations(range(len(scores)), len(now)):
            rest = [score for place, score in enumerate(scores) if place not in chosen]
            yield fmean(scores[place] for place in chosen) - fmean(rest)

    observed = sum(fmean(now) - fmean(before) for before, now in questions)
    deals = [sum(deal) for deal in itertools.product(*(changes(*each) for each in questions))]
    expected = fmean(deal <= observed + 1e-9 for deal in deals)
    assert chance_of_drop(questions) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_on_one_question_it_is_scipys_permutation_test(seed):
    dice = random.Random(seed)
    before, now = ([dice.randint(0, 4) / 4 for _ in range(size)] for size in (6, 3 + seed))
    theirs = scipy.stats.permutation_test(
        [now, before], lambda a, _: sum(a), alternative="less", n_resamples=math.inf
    )
    assert chance_of_drop([(before, now)]) == pytest.approx(theirs.pvalue)


def test_deals_that_tie_with_the_observed_one_count():
    assert chance_of_drop([([1, 1, 0], [1, 1, 0]), ([1] * 3, [0] * 3)]) == pytest.approx(52 / 400)


def night(day, **models):
    """Each model's attempts at one question: y is correct, n is wrong and e is an error."""
    verdicts = {"y": "correct", "n": "wrong", "e": "error"}
    results = [
        result("q", verdicts[letter], model=model, attempt=n, key_hash=key_hash)
        for model, letters in models.items()
        for n, letter in enumerate(letters, 1)
        for key_hash in [None if letter == "e" else "k"]
    ]
    return run_of(results, None, day=day)


def test_a_drop_is_corrected_for_the_other_models_that_could_have_dropped():
    steady, _ = compare(night(2, a="nnn", b="yyy"), night(1, a="yyy", b="yyy"))
    noisy, _ = compare(night(2, a="nnn", b="yny"), night(1, a="yyy", b="yyn"))
    assert (steady.dropped, noisy.dropped) == (True, False)
    assert "(p = 0.05; corrected p = 0.1)" in noisy.describe()


@pytest.mark.parametrize(
    ("before", "now", "dropped"),
    [("yyyyy", "yeeee", True), ("yyyee", "nnnnn", True), ("yyyyeeeeee", "yyyyeeeeee", False)],
)
def test_errors_hide_no_drop(before, now, dropped):
    (comparison,) = compare(night(2, a=now), night(1, a=before))
    assert comparison.dropped == dropped
    assert "key changed" not in comparison.describe()


def test_known_values():
    steady = [([1, 1, 1], [1, 1, 1])] * 11
    assert chance_of_drop(steady) == 1
    assert chance_of_drop([*steady, ([1, 1, 1], [0, 0, 0])]) == pytest.approx(1 / 20)
    assert chance_of_drop([([1], [0])] * 5) == pytest.approx(1 / 32)
    assert 0 < chance_of_drop([([1] * 3, [0] * 3)] * 500) < 1e-9


@pytest.mark.slow
def test_false_alarms_are_rare_and_a_real_drop_is_caught():
    assert failure_rate(CHANGES["none (false alarms)"], 0.6, 12, 3, nights=500) < 0.07
    assert failure_rate(CHANGES["every pass rate falls by 0.3"], 0.9, 12, 3, nights=200) > 0.75
