"""Exact gains against closed forms and brute force, and the learner that is judged by them."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mdps import mdp_from, mdps
from problems import load

from rlbench import exact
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
