"""Whole sweeps against an independent simulation, within four standard errors."""

import numpy as np
import pytest

import rlbench


@pytest.mark.parametrize(
    ("algo", "alpha", "at_25", "at_100"),
    [
        ("td0", 0.05, 0.1098, 0.0353),
        ("td0", 0.1, 0.0568, 0.0553),
        ("td0", 0.15, 0.0578, 0.0704),
        ("mc", 0.01, 0.1827, 0.0971),
        ("mc", 0.02, 0.1538, 0.0820),
        ("mc", 0.03, 0.1390, 0.0940),
        ("mc", 0.04, 0.1333, 0.1070),
        ("mc", 0.05, 0.1339, 0.1193),
        ("mc", 0.1, 0.1658, 0.1659),
        ("batch_td", None, 0.0750, 0.0370),
        ("batch_mc", None, 0.1122, 0.0564),
    ],
)
def test_random_walk(algo, alpha, at_25, at_100):
    keys = {"alpha": alpha} if alpha else {}
    curve = rlbench.sweep(algo=algo, seeds=5000, raw=False, **keys).curves.set_index("episode")
    assert curve.loc[0, "mean"] == pytest.approx(np.sqrt(1 / 18))
    assert curve.loc[0, "ci_low"] == curve.loc[0, "ci_high"]
    for episode, expected in ((25, at_25), (100, at_100)):
        point = curve.loc[episode]
        assert point["mean"] == pytest.approx(expected, abs=point.ci_high - point.ci_low + 5e-5)


@pytest.mark.parametrize(
    ("algo", "expected", "sd"),
    [("sarsa", -27.66, 3.6), ("q_learning", -49.84, 3.5), ("expected_sarsa", -21.01, 1.0)],
)
def test_cliff_walking(algo, expected, sd):
    returns = rlbench.sweep(algo=algo, seeds=2000, burn_in=100, raw=False).runs.mean_episode_return
    assert returns.mean() == pytest.approx(expected, abs=4 * sd * np.sqrt(1 / 2000 + 1 / 10_000))
    assert returns.std() == pytest.approx(sd, rel=0.15)


def test_the_cliff_has_its_exact_lines_and_greedy_policies():
    result = rlbench.sweep(algo=["sarsa", "q_learning"], seeds=1000, raw=False)
    lines = result.truth.query("algo == 'sarsa' and metric == 'episode_return'")
    assert lines.value.tolist() == pytest.approx([-13, -50.80, -20.71], abs=0.005)
    means = result.summary.set_index(["algo", "score"])["mean"]
    assert means["sarsa", "greedy_terminates"] == pytest.approx(5 / 6, abs=0.05)
    assert means["sarsa", "greedy_regret"] > 2
    assert means["q_learning", "greedy_optimal"] > 0.99
    sarsa = result.runs.query("algo == 'sarsa'")
    assert (sarsa.greedy_regret.isna() == (sarsa.greedy_terminates == 0)).all()


def test_an_exact_line_has_the_discount_and_time_limit_of_its_curve():
    result = rlbench.sweep(algo="q_learning", env="FrozenLake-v1", seeds=1, episodes=1)
    optimal = result.truth.query("label == 'optimal'").set_index("metric").value
    assert optimal["episode_return"] == pytest.approx(0.74, abs=0.005)
    assert 0.5 < optimal["discounted_return"] < 0.542026  # v*, which has no time limit
    assert result.values.query("state == '0'").exact.max() == pytest.approx(0.542026, abs=1e-6)


def test_a_stepped_environment_learns_what_its_table_would_teach():
    import gymnasium

    def wrapped():
        return gymnasium.wrappers.TransformReward(gymnasium.make("CliffWalking-v1"), float)

    result = rlbench.sweep(algo="q_learning", env=wrapped, alpha=1, gamma=1, episodes=150, seeds=2)
    assert result.values.exact.isna().all()
    assert result.values.query("state == '36'").value.max() == -13
    again = rlbench.sweep(algo="q_learning", env=wrapped, alpha=1, gamma=1, episodes=150, seed=1)
    assert again.history.equals(result.history.query("seed == 1").reset_index(drop=True))


def test_flipped_rewards_flip_the_truth():
    result = rlbench.sweep(alpha=0.05, flip_at=300, episodes=1000, watch_state="C")
    assert result.values.exact.tolist() == pytest.approx(-np.arange(1, 6) / 6)
    curves = result.curves.set_index(["metric", "episode"])["mean"]
    assert curves["estimate", 300] == pytest.approx(0.5, abs=0.03)
    assert curves["estimate", 1000] == pytest.approx(-0.5, abs=0.03)
    assert curves["rms", 301] > 10 * curves["rms", 1000]
