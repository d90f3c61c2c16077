"""The mathematics of `compare`, against SciPy, hand-worked cases and simulation."""

import numpy as np
import pytest
from compare_coverage import (
    NO_INTERVAL,
    SHAPES,
    coverage,
    false_winners,
    made_up_grids,
    made_up_pool,
    real_pools,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rlbench.analysis.compare.duel import duel
from rlbench.analysis.compare.estimates import (
    Mean,
    interquartile_mean,
    mean,
    probability_of_improvement,
)
from rlbench.analysis.compare.tuning import edges, pick

LOST = -np.inf


def allowance(trials):
    """Three standard errors of a simulated rate of 5%."""
    return 3 * np.sqrt(0.05 * 0.95 / trials)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_symmetric_scores_get_students_interval_and_the_paired_t_test(rng):
    half = rng.normal(size=20)
    second = rng.normal(size=40)
    first = second + 0.3 + np.append(half, -half)
    test, result = stats.ttest_rel(first, second), duel(first, second, comparisons=5)
    assert result.difference == pytest.approx((0.3, *test.confidence_interval(0.95)))
    assert result.corrected[1:] == pytest.approx(test.confidence_interval(0.99))
    assert (result.p_value, result.p_corrected) == pytest.approx((test.pvalue, 5 * test.pvalue))


def test_skew_widens_only_the_side_of_the_tail(rng):
    scores = rng.lognormal(size=50)
    student = stats.ttest_1samp(scores, 0).confidence_interval()
    _, low, high = mean(scores)
    assert low == pytest.approx(student.low) and high > student.high
    assert Mean(-scores).p_above(-high) == pytest.approx(0.05)


def test_a_share_keeps_a_width_when_every_run_agrees_and_other_scores_get_no_interval():
    assert mean(np.ones(32), is_share=True) == pytest.approx((1, 0.025 ** (1 / 32), 1))
    assert mean(-np.zeros(32), is_share=True).times(-1).high == pytest.approx(1 - 0.025 ** (1 / 32))
    assert mean(np.zeros(32)) == pytest.approx((0, np.nan, np.nan), nan_ok=True)
    assert duel(np.ones(32), np.zeros(32)).corrected.high == 1


@pytest.mark.parametrize("count", [8, 32, 3000])
def test_the_interquartile_mean_holds_scipys_interval(rng, count):
    scores = rng.exponential(size=count)
    value, low, high = interquartile_mean(scores)
    assert value == pytest.approx(stats.trim_mean(scores, 0.25))
    ends = stats.mstats.trimmed_mean_ci(scores, (0.25, 0.25))
    assert low < ends[0] + 1e-12 and ends[1] - 1e-12 < high
    assert count < 3000 or (low, high) == pytest.approx(ends)


def test_probability_of_improvement_counts_pairs_of_different_seeds(rng):
    first, second = rng.integers(5, size=(2, 30)).astype(float)
    first[0] = second[0] = second[1] = LOST
    beats = (first[:, None] > second) + (first[:, None] == second) / 2
    expected = beats[~np.eye(30, dtype=bool)].mean()
    assert probability_of_improvement(first, second).value == pytest.approx(expected)
    certain = probability_of_improvement(np.arange(30.0) + 100, np.arange(30.0))
    assert certain.value == certain.high == 1 and 0.85 < certain.low < 0.9


_SCORES = st.one_of(st.integers(-2, 2).map(float), st.floats(-1e6, 1e6, width=32))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(_SCORES, _SCORES), min_size=2, max_size=30),
    st.integers(0, 3),
    st.integers(1, 20),
    st.sampled_from([0.0, 1.0, 1e6]),
)
def test_swapping_contenders_mirrors_a_duel(pairs, lost, comparisons, lead):
    first, second = np.array(pairs).T
    first, second[:lost] = first + lead, LOST
    there = duel(first, second, comparisons, (0.1, 0.3))
    back = duel(second, first, comparisons, (0.3, 0.1))
    assert back.verdict == {"better": "worse", "worse": "better"}.get(there.verdict, there.verdict)
    assert back.corrected == pytest.approx(there.corrected.times(-1), nan_ok=True)
    if not lost:
        is_settled = there.verdict in ("better", "worse")
        assert is_settled == (there.corrected.low > 0 or there.corrected.high < 0)
        assert is_settled == (there.p_corrected < 0.05)
    assert not there.seeds_needed <= len(first)
    chance = probability_of_improvement(first, second)
    assert chance.low <= chance.value <= chance.high
    assert probability_of_improvement(second, first).low == pytest.approx(1 - chance.high)


def test_five_seeds_never_name_a_winner_and_six_can():
    assert duel(np.full(5, 9.0), np.full(5, 2.0)).verdict == "open"
    assert duel(np.full(6, 9.0), np.full(6, 2.0)).verdict == "better"


def test_rounding_is_no_difference(rng):
    scores = rng.random(100)
    assert duel(np.nextafter(scores, 1), scores).verdict == "same"


def test_lost_runs_rank_last_and_never_win(rng):
    steady, reckless = rng.normal(size=40), rng.normal(10, size=40)
    reckless[0] = LOST
    assert mean(reckless).value == LOST
    assert interquartile_mean(reckless).value == pytest.approx(stats.trim_mean(reckless, 0.25))
    assert duel(reckless, steady).verdict == "open"
    assert duel(np.full(40, LOST), steady).verdict == "worse"
    assert duel(np.full(40, LOST), np.full(40, LOST)).verdict == "open"
    assert interquartile_mean(np.append(steady, [LOST] * 14)).value == LOST
    assert pick(np.stack([reckless, steady - 1, steady])).row == 2


def test_doubt_bounds_what_another_setting_could_gain(rng):
    gaps = rng.normal(size=150)
    gaps = (gaps - gaps.mean()) / gaps.std()
    tied = pick(np.stack([np.zeros(150), gaps]))
    assert tied.doubt == pytest.approx(stats.norm.ppf(0.95) / np.sqrt(150), rel=0.1)
    assert pick(np.stack([np.zeros(150), gaps + 5])) == (1, 0)


@pytest.mark.parametrize(
    ("key", "values", "winner", "expected"),
    [
        ("alpha", [0.1, 0.2, 0.4], 0.2, None),
        ("alpha", [0.1, 0.2, 0.4], 0.4, "highest"),
        ("alpha", [0.2, "1/N", 0.1], 0.1, "lowest"),
        ("alpha", [0.1, 0.2, "1/N"], "1/N", None),
        ("alpha", [0.5, 1.0], 1.0, None),
        ("lam", [0.0, 0.5], 0.0, None),
        ("n", [1, 2], 1, None),
        ("n", [1, 2], 2, "highest"),
    ],
)
def test_an_edge_is_where_the_grid_ends_and_the_key_does_not(key, values, winner, expected):
    assert edges({key: winner}, [{key: value} for value in values], [key]).get(key) == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_cover_and_copies_seldom_win(rng, shape):
    pool, trials = made_up_pool(shape, 20_000, rng), 400
    covered = coverage(pool, 100, trials, rng)
    assert covered.pop(NO_INTERVAL) < (0.08 if "3%" in shape else 0.01)
    assert min(covered.values()) > 0.95 - allowance(trials)
    assert false_winners(pool[1:], 3, 32, trials, rng) < 0.05 + allowance(trials)


def test_intervals_cover_on_real_runs(rng):
    (pool,) = real_pools({"algo": ["td0", "mc"]}, {"final_rms": -1}, 3000).values()
    covered = coverage(pool, 100, 800, rng)
    assert covered.pop(NO_INTERVAL) == 0
    assert 0.95 - allowance(800) < min(covered.values()) <= max(covered.values()) < 0.99


def test_tuning_luck_names_no_false_winners(rng):
    for _, grid in made_up_grids(32, 20_000, rng):
        assert false_winners(grid, 2, 32, 1500, rng) < 0.05 + allowance(1500)


def test_the_seeds_asked_for_would_settle_a_gap_of_the_size_seen(rng):
    noise = rng.normal(size=50)
    gaps = 0.2 + (noise - noise.mean()) / noise.std()
    result = duel(gaps, np.zeros(50))
    assert result.verdict == "open"
    draws = rng.normal(0.2, size=(400, int(result.seeds_needed)))
    assert 0.73 < np.mean([duel(draw, 0 * draw).verdict == "better" for draw in draws]) < 0.92
