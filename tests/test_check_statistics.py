"""The check's tests: against SciPy, silent on equal distributions, and as sensitive as stated."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rlbench.analysis.check import statistics
from rlbench.analysis.check.differences import compare
from rlbench.analysis.check.numbers import Numbers, estimates_of, sample_of

NOTHING = estimates_of([], np.empty((0, 1)))


def numbers(*scores, first_seed=0):
    runs = np.array(scores, float)
    names = [f"mean_{i}" for i in range(len(runs))]
    seeds = first_seed + np.arange(runs.shape[1])
    samples = list(map(sample_of, runs))
    return Numbers(seeds, "", {}, "", samples, estimates_of(names, runs), *[NOTHING] * 3)


def changed(old, new, **keys):
    return bool(compare({"s": (numbers(old), numbers(new, **keys))})["changed"].any())


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_the_test_of_means_is_welchs_for_many_runs(random):
    a, b = random.normal(size=2000), random.normal(0.08, size=2000)
    p = statistics.mean_p(b.mean() - a.mean(), a.std(ddof=1), 2000, b.std(ddof=1), 2000)
    assert p == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue, rel=0.02)


def test_ranks_from_octiles_are_close_to_wilcoxons(random):
    a, b = random.standard_cauchy(3000), random.standard_cauchy(3000) + 0.4
    p = statistics.rank_p([sample_of(a)], [sample_of(b)])[0, 0]
    wilcoxon = stats.mannwhitneyu(a, b).pvalue
    assert stats.norm.isf(p / 2) == pytest.approx(stats.norm.isf(wilcoxon / 2), rel=0.1)


def test_the_paired_test_is_the_sign_test_and_ignores_rounding():
    old = np.ones((1, 30))
    new = old + np.array([0.1] * 17 + [-0.1] * 3 + [1e-12] * 10)
    assert statistics.paired_p(old, new)[0] == pytest.approx(stats.binomtest(3, 20).pvalue)


DISTRIBUTIONS = [
    lambda random, size: random.normal(size=size),
    lambda random, size: random.lognormal(sigma=3, size=size),
    lambda random, size: random.standard_cauchy(size),
    lambda random, size: 1.0 * (random.random(size) < 0.5),
    lambda random, size: 1.0 * (random.random(size) < 0.02),
    lambda random, size: np.where(random.random(size) < 0.1, np.inf, random.normal(size=size)),
    lambda random, size: np.where(random.random(size) < 0.3, np.nan, random.normal(size=size)),
    lambda random, size: random.normal(size=size) + 100 * (random.random(size) < 0.5),
]


@pytest.mark.parametrize(("old", "new"), [(200, 200), (10, 10), (200, 4), (3, 100), (1, 100)])
def test_equal_distributions_raise_no_alarm(random, old, new):
    def draw(runs):
        return numbers(*(each(random, runs) for each in DISTRIBUTIONS))

    alarms = sum(compare({"s": (draw(old), draw(new))})["changed"].any() for _ in range(100))
    assert alarms <= 1


@pytest.mark.parametrize(("old", "new"), [(100, 100), (32, 4), (1, 100)])
def test_the_smallest_visible_change_is_seen_and_a_third_of_it_is_not(random, old, new):
    def table(shift):
        rerun = numbers(random.normal(shift, size=new), first_seed=1000)
        return compare({"s": (numbers(random.normal(size=old)), rerun)}).iloc[0]

    visible = table(0).pipe(lambda row: row["visible"] / row["sd"])
    assert np.mean([table(visible)["changed"] for _ in range(50)]) >= 0.65
    assert np.mean([table(visible / 3)["changed"] for _ in range(50)]) <= 0.25


def test_ranks_find_a_shift_that_heavy_tails_hide_from_the_mean(random):
    assert changed(random.standard_cauchy(500), random.standard_cauchy(500) + 1, first_seed=500)


def test_a_change_of_spread_alone_is_found(random):
    assert changed(random.normal(size=500), random.normal(0, 2, 500))


def test_a_small_change_is_found_only_on_the_same_seeds(random):
    runs = random.normal(size=100)
    assert changed(runs, runs + 0.01)
    assert not changed(runs, runs + 0.01, first_seed=100)


def test_four_failures_after_32_successes_are_found():
    assert changed([500] * 32, [9, 12, 10, 9])
    assert not changed([500] * 32, [500, 500, 500, 9])


def test_the_correction_counts_the_other_targets(random):
    pair = {"s": (numbers(random.normal(size=99)), numbers(random.normal(0.7, size=99)))}
    assert compare(pair, checks=10)["p"][0] == pytest.approx(10 * compare(pair)["p"][0])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.floats(-1e200, 1e200) | st.sampled_from([np.nan, np.inf]), min_size=1), st.data()
)
def test_last_bits_never_count_as_a_change(runs, data):
    runs = np.array(runs * data.draw(st.sampled_from([1, 40])))
    assert not changed(runs, np.where(np.isfinite(runs), np.nextafter(runs, np.inf), runs))
