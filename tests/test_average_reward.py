"""Exact gains against closed forms and brute force, and the learner that is judged by them."""

from itertools import product

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mdps import mdp_from, mdps
from problems import load

import rlbench
from rlbench import InputError, exact
from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request, from_overrides
from rlbench.engine import truth
from rlbench.exact import average
from rlbench.exact.chains import transition_matrix
from rlbench.exact.greedy import with_exploration
from rlbench.exact.table import chain_of, table_of


def long_run(mdp, policy):
    """By squaring the lazy chain, which has the same gain and no period."""
    chain = chain_of(table_of(mdp), policy)
    moves = (transition_matrix(chain) + np.eye(len(policy))) / 2
    return mdp.start @ np.linalg.matrix_power(moves, 2**20) @ chain.reward


@pytest.mark.parametrize(
    ("env", "epsilon", "gain"),
    [
        ("access_control", 0, 2.747642),
        ("access_control", 0.1, 2.646894),
        ("river_swim", 0, 668.8073),
        ("gridworld", 0, 2),  # 10 every five steps, in a chain of period 5
        ("cliff_walking", 0, 0),
    ],
)
def test_best_gains(env, epsilon, gain):
    assert exact.best_gain(load(env), epsilon) == pytest.approx(gain, rel=2e-7)


def test_the_best_policy_of_access_control():
    queue = load("access_control")
    accepts = exact.best_gain_policy(queue)[4:, 1].reshape(10, 4)
    assert accepts.T.tolist() == [[0] * 10, [0] * 3 + [1] * 7, [1] * 10, [1] * 10]


def test_a_long_chain_has_its_closed_form():
    """Each state is three times as likely as the one before, which overflows a double."""
    river = load("river_swim", size=1000)
    assert exact.best_gain(river) == pytest.approx(3000 * (3 / 7) / (3 / 2 + 3 / 7), rel=1e-9)


def test_the_better_loop_wins_however_much_the_way_to_the_other_pays():
    rows = [
        ("start", "grab", "poor", 1, 1e9, False),
        ("start", "try", "rich", 0.5, 0, False),
        ("start", "try", "poor", 0.5, 0, False),
        ("poor", "stay", "poor", 1, 1, False),
        ("rich", "stay", "back", 1, 6, False),
        ("back", "stay", "rich", 1, 0, False),
    ]
    assert exact.best_gain(mdp_from(rows)) == pytest.approx(2)
    assert exact.best_gain(mdp_from(rows, {"poor": 0.25, "back": 0.75})) == pytest.approx(2.5)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from([0.0, 0.1]).flatmap(lambda p: mdps(5, outcomes=2, ending=p, always_ends=False)),
    st.sampled_from([0.0, 0.3]),
)
def test_gains_equal_those_of_brute_force(mdp, epsilon):
    gains = []
    for choice in product(*(range(max(count, 1)) for count in mdp.action_counts)):
        chosen = mdp.legal & (np.array(choice)[:, None] == range(mdp.legal.shape[1]))
        policy = with_exploration(chosen, mdp.legal, epsilon)
        gains.append(long_run(mdp, policy))
    assert exact.policy_gain(mdp, policy) == pytest.approx(gains[-1], abs=1e-8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(average, "FAR_SIGHTED", 0.0)  # or there would be little left to improve
        assert exact.best_gain(mdp, epsilon) == pytest.approx(max(gains), abs=1e-8)


def runner(overrides="", **keys):
    words = from_overrides(overrides.split()) | {key: [value] for key, value in keys.items()}
    return make_plan(Request({"algo": ["differential_sarsa"]} | words)).settings[0].runner()


def test_updates_by_hand():
    """One state that pays 4: the errors are 4, then 4 - 1, then 4 - 1.75."""
    loop = rlbench.Mdp.from_arrays([[[1.0]]], [[4.0]])
    keys = {"alpha": 0.5, "beta": 0.25, "steps": 3, "record_every": 1, "log_updates": True}
    result = rlbench.sweep(algo="differential_sarsa", env=loop, seeds=1, **keys)
    assert list(result.updates["error"]) == [4, 3, 2.25]
    assert list(result.updates["after"]) == [2, 3.5, 4.625]
    assert list(result.history["reward_estimate"]) == [1, 1.75, 2.3125]
    assert result.runs[["greedy_gain", "gain_regret"]].values.tolist() == [[4, 0]]
    assert "gamma" not in result.keys


def test_compiled_equals_uncompiled_and_r_bar_follows_the_sum_of_q():
    run = runner("steps=500 alpha=0.2 beta=0.05")
    compiled, plain = run.run(np.arange(3), raw=True), run.run_plain(np.arange(3))
    np.testing.assert_allclose(compiled.history, plain.history, rtol=1e-12)
    r_bar = compiled.scores[:, run.layout.scores.index("final_reward_estimate")]
    np.testing.assert_allclose(r_bar, compiled.values.sum(axis=1) * 0.05 / 0.2)


def test_one_hot_features_equal_the_table():
    table, linear = (
        runner(f"env=river_swim steps=300 epsilon=0.9 {features}").run_plain(np.arange(2))
        for features in ("", "features=groups features.groups=6")
    )
    np.testing.assert_allclose(linear.values, table.values, atol=1e-9)
    np.testing.assert_allclose(linear.scores, table.scores, atol=1e-9)


def test_it_takes_the_loop_that_discounting_passes_up():
    """One loop pays 1 at once, and the other 2 a step later."""
    P = np.zeros((2, 3, 3))
    P[0, 0, 1] = P[1, 0, 2] = P[:, 1:, 0] = 1
    loops = rlbench.Mdp.from_arrays(P, [[1, 0], [0, 0], [2, 2]], start=0)
    result = rlbench.sweep(algo="differential_sarsa", env=loops, steps=5000, seeds=5)
    assert list(result.runs["greedy_gain"]) == pytest.approx([1] * 5)
    assert result.runs["late_reward_estimate"].mean() == pytest.approx(0.975, abs=0.02)
    lines = truth.rate_lines(loops, 0.4, 0.1)
    expected = {"optimal": 1, "best ε-soft": 0.975, "ε-greedy around q*": 0.525}
    assert {label: value for _, label, value in lines} == pytest.approx(expected)


def test_a_discounted_stream_gets_the_exact_rates():
    lines = runner("algo=q_learning env=access_control").layout.truth
    assert ("reward_rate", "optimal", pytest.approx(2.747642)) in lines


class Tap(gymnasium.Env):
    """Pays the number of the action, for ever or for so many steps."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, length=-1):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, action, self.steps == self.length, False, {}


def test_a_gymnasium_environment_runs_only_if_it_goes_on():
    run = runner("steps=3000", env=Tap)
    scores = run.run_plain(np.arange(2)).scores[:, run.layout.scores.index("late_reward_estimate")]
    assert scores == pytest.approx([0.95] * 2, abs=0.05)
    with pytest.raises(InputError, match="has episodes that end"):
        runner("steps=3000 env.length=500", env=Tap)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("env=cliff_walking steps=10", "needs a task that never ends"),
        ("env=CartPole-v1 steps=10", "a time limit of 500 steps"),
        ("episodes=10", "Give its length as steps=N"),
        ("gamma=0.9", "gamma is not used by differential_sarsa"),
        ("measure=q_rms", "measure=q_rms does not apply to average reward"),
        ("beta=2", "beta=2 must be a number from 0 to 1"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(InputError, match=message):
        runner(overrides)
