import itertools
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.comparison import CHANGES
from benchmarks.comparison import failure_rate
from pytest_okn.report.permutation import chance_of_drop
from support.seeded import seeded

SCORES = st.lists(st.sampled_from([0, 0.3, 0.6, 0.9]), min_size=1, max_size=3)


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


def test_known_values():
    steady = [([1, 1, 1], [1, 1, 1])] * 11
    assert chance_of_drop(steady) == 1
    assert chance_of_drop([*steady, ([1, 1, 1], [0, 0, 0])]) == pytest.approx(1 / 20)
    assert chance_of_drop([([1], [0])] * 5) == pytest.approx(1 / 32)
    assert 0 < chance_of_drop([([1] * 3, [0] * 3)] * 500) < 1e-9


def test_false_alarms_are_rare_and_a_real_drop_is_caught():
    assert failure_rate(CHANGES["none (false alarms)"], 0.6, 12, 3, nights=500) < 0.07
    assert failure_rate(CHANGES["every pass rate falls by 0.3"], 0.9, 12, 3, nights=200) > 0.75
