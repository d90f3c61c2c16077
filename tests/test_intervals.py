"""An interval that is shown holds the true mean about 95 times in 100."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from interval_coverage import rows_for
from scipy import stats

import rlbench
from rlbench.engine import sums, truth
from rlbench.engine.intervals import mean_interval, share_interval, skew_of
from rlbench.envs.examples import one_state_loop
from rlbench.envs.walks import random_walk

QUIET = {"progress": False, "n_jobs": 1}


def score(result, name):
    return result.summary.set_index("score").loc[name]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-1000, 1000), min_size=3, max_size=40, unique=True), st.data())
def test_sums_of_any_blocks_give_the_samples_moments(numbers, data):
    rows, cut = np.array(numbers, float)[:, None], data.draw(st.integers(1, len(numbers) - 1))
    total = sums.of(rows[:cut])
    sums.merge(total, sums.of(rows[cut:]))
    expected = rows.mean(), rows.std(ddof=1), stats.skew(numbers), min(numbers), max(numbers)
    assert np.ravel(sums.moments(total, len(rows))) == pytest.approx(expected, abs=1e-6)


def test_without_skew_the_interval_is_students_and_skew_widens_its_own_side():
    plain = mean_interval(3.0, 2.0, 0.0, 16)
    assert plain == pytest.approx(stats.t.interval(0.95, 15, 3.0, 0.5))
    low, high = mean_interval(3.0, 2.0, 2.0, 16)
    assert low == plain[0] and high > plain[1]
    assert mean_interval(-3.0, 2.0, -2.0, 16) == pytest.approx((-high, -low))


def test_a_skewed_mean_is_covered():
    samples = np.random.default_rng(0).lognormal(size=(4000, 100))
    skews = np.array([skew_of(sample) for sample in samples])
    low, high = mean_interval(samples.mean(1), samples.std(1, ddof=1), skews, 100)
    assert np.mean((low < np.exp(0.5)) & (np.exp(0.5) < high)) > 0.94


@pytest.mark.parametrize("count", [1, 5, 32, 100])
def test_every_share_is_covered(count):
    hits, chances = np.arange(count + 1), np.linspace(0, 1, 1001)[:, None]
    low, high = share_interval(hits / count, count)
    coverage = stats.binom.pmf(hits, count, chances) * ((low <= chances) & (chances <= high))
    assert coverage.sum(axis=1).min() >= 0.95


def test_sarsas_rare_falls_and_long_episodes_are_allowed_for():
    rows = rows_for({"algo": "sarsa"}, seeds=100, sweeps=150)
    for _, name, shown, covers in rows:
        # The fewest that a true 93% gives in all but one such test of a thousand.
        assert not shown or covers * shown >= stats.binom.ppf(0.001, shown, 0.93), name
    assert {name: shown for _, name, shown, _ in rows}["late_episode_return"] > 140


def test_the_mean_square_of_the_ratio():
    def square(mdp, policy, gamma=1.0):
        names = truth.PolicyName(policy), truth.PolicyName("uniform")
        return truth.ratio_square(mdp, *names, gamma, 1000)

    # Three steps right, each with a ratio of 2, in one episode of eight.
    assert square(random_walk(5, 0, 1), "optimal", 0.9) == pytest.approx(8)
    # Each step left weighs 2, and goes on with `stay`.
    assert square(one_state_loop(stay=0.25), "left") == pytest.approx(2 * 0.75 / (1 - 2 * 0.25))
    assert square(one_state_loop(stay=0.9), "left") > 1e11


@pytest.mark.parametrize("alpha", [0.1, "1/N"])
def test_infinite_variance_gets_no_interval(alpha):
    keys = {"algo": "off_policy_mc", "env": "one_state_loop", "episodes": 300, "alpha": alpha}
    result = rlbench.sweep(**keys, **QUIET)
    for table in (result.summary, result.curves, result.values):
        assert table[["ci_low", "ci_high"]].isna().all(axis=None)
        assert table["run_sd"].notna().all()
    assert "± ?" in str(result) and "no interval can be trusted" in " ".join(str(result).split())
    assert all(result.plot(kind).axes for kind in ("curves", "values"))


def test_the_table_leads_with_the_last_tenth():
    result = rlbench.sweep(algo="glie_mc", episodes=95, seeds=3, **QUIET)
    history = result.history
    late = history[history["episode"] > 85].groupby("seed")["episode_return"].mean()
    assert result.runs["late_episode_return"].tolist() == pytest.approx(late.tolist())
    assert "late return" in str(result) and "final return" not in str(result)


def test_runs_that_agree_by_chance_get_no_interval():
    regret = score(rlbench.sweep(algo="q_learning", seeds=5, **QUIET), "greedy_regret")
    assert regret["mean"] == regret["run_sd"] == 0 and np.isnan(regret["ci_high"])
    assert "± 0\n" not in str(rlbench.sweep(alpha=0, seeds=3, **QUIET))


@pytest.mark.parametrize("seeds", [2, 5, 100])
@pytest.mark.parametrize(
    ("keys", "ranges"),
    [
        ({"algo": "sarsa"}, {"episode_return": (-np.inf, -13), "episode_length": (1, np.inf)}),
        ({"algo": "glie_mc", "episodes": 200}, {"episode_return": (-1, 1)}),
        ({"algo": "q_learning", "env": "FrozenLake-v1"}, {"episode_return": (0, 1)}),
        ({"watch_state": "C"}, {"rms": (0, np.inf), "squared_error": (0, np.inf)}),
        (
            {"algo": "q_learning", "env": "maximization_bias", "watch_action": "left"},
            {"first_action_share": (0, 1)},
        ),
    ],
)
def test_bands_stay_inside_the_metrics_range(keys, ranges, seeds):
    result = rlbench.sweep(**keys, seeds=seeds, raw=False, **QUIET)
    for metric, (least, most) in ranges.items():
        scores = result.summary[result.summary["score"].str.endswith(f"_{metric}")]
        for rows in (
            result.curves[result.curves["metric"] == metric],
            scores.dropna(subset="ci_low"),
        ):
            assert (least <= rows["ci_low"]).all() and (rows["ci_high"] <= most).all()
            assert (rows["ci_low"] <= rows["mean"]).all() and (
                rows["mean"] <= rows["ci_high"]
            ).all()
