"""Problems large enough to take the compiled, iterative and sparse paths."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from mdps import mdp_from, random_mdp
from pytest import approx

from rlbench.compiling import Kernel
from rlbench.envs.policies import uniform
from rlbench.errors import InputError
from rlbench.exact import (
    GreedyJudge,
    action_values,
    best_soft_q,
    greedy_policy,
    optimal_q,
    policy_values,
    start_return,
)
from rlbench.exact.chains import solve_chain
from rlbench.sources import ROOT

MOVES = [(0, 1), (1, 0), (0, -1), (-1, 0)]
compiled_solve_chain = Kernel(solve_chain)


def grid(side, slip, reward, holes=0.0):
    """From one corner to the other. `reward` takes the distances to the goal before and after."""
    is_hole = np.random.default_rng(0).random((side, side)) < holes
    rows = []
    for cell in np.ndindex(side, side):
        for a in range(4):
            for turn, p in [(0, 1 - slip), (1, slip / 2), (3, slip / 2)][: 3 if slip else 1]:
                down, right = MOVES[(a + turn) % 4]
                to = (min(max(cell[0] + down, 0), side - 1), min(max(cell[1] + right, 0), side - 1))
                before, after = 2 * side - 2 - sum(cell), 2 * side - 2 - sum(to)
                rows.append((cell, a, to, p, reward(before, after), after == 0 or is_hole[to]))
    return mdp_from(rows)


def corridor(length, actions):
    """Ends on leaving to the right. Each action is a chance of going right, and a reward."""
    return mdp_from(
        [
            (s, a, to, p, reward, to == length)
            for s in range(length)
            for a, (right, reward) in enumerate(actions)
            for to, p in [(s + 1, right), (max(s - 1, 0), 1 - right)]
            if p > 0
        ]
    )


@pytest.fixture(scope="module")
def square():
    return grid(70, 0, lambda *_: -1)


@pytest.mark.parametrize("states", [1, 6, 60, 600])
@pytest.mark.parametrize("gamma", [0.9, 1])
def test_solve_chain_equals_a_dense_solution(states, gamma):
    rng = np.random.default_rng(states)
    source, target = (
        rng.permutation(np.arange(states).repeat(4)),
        rng.integers(states, size=4 * states),
    )
    stop, reward = np.where(np.arange(states) % 3, 0, 0.05), rng.normal(size=states)
    probability = (1 - stop[source]) / 4
    moves = np.zeros((states, states))
    np.add.at(moves, (source, target), probability)
    v = compiled_solve_chain(source, target, probability, stop, reward, float(gamma))
    assert v == approx(np.linalg.solve(np.eye(states) - gamma * moves, reward), abs=1e-11)


@pytest.mark.parametrize("solve", [solve_chain, compiled_solve_chain])
def test_solve_chain_on_loops_that_never_stop(solve):
    # 0 leads to the unpaid loop 1, 2; 3 to the paid loop 4; 5 has no edges.
    source, target = np.arange(5), np.array([1, 2, 1, 4, 4])
    stop, reward = np.array([0, 0, 0, 0, 0, 1.0]), np.array([3, 0, 0, 0, -1, 7.0])
    v = solve(source, target, np.ones(5), stop, reward, 1.0)
    assert v == approx([3, 0, 0, np.nan, np.nan, 7], nan_ok=True)


@pytest.mark.parametrize("solve", [solve_chain, compiled_solve_chain])
def test_solve_chain_on_a_loop_whose_rewards_cancel(solve):
    v = solve(np.arange(2), np.array([1, 0]), np.ones(2), np.zeros(2), np.array([1.0, -1]), 1.0)
    assert np.isnan(v).all()


def test_batch_td_hands_a_large_model_to_scipy_also_from_the_cache(tmp_path):
    states, rng = 1000, np.random.default_rng(0)
    visits, rewards = rng.integers(states, size=(1000, 20)), rng.normal(size=(1000, 20)).round(3)
    rows = [f"{k},{visits[k, t]},{rewards[k, t]}" for k, t in np.ndindex(visits.shape)]
    (tmp_path / "log.csv").write_text("\n".join(["episode,state,reward", *rows]))
    counts = np.diag(np.bincount(visits.ravel()))
    np.subtract.at(counts, (visits[:, :-1], visits[:, 1:]), 1)
    v = np.linalg.solve(counts, np.bincount(visits.ravel(), rewards.ravel()))
    for out in (tmp_path / "first", tmp_path / "again"):
        keys = ["algo=batch_td", f"env={tmp_path / 'log.csv'}", f"out={out}", "plot=false"]
        subprocess.run([sys.executable, "-m", "rlbench", *keys], check=True, cwd=ROOT)
        values = pd.read_csv(out / "values.csv")
        assert values["value"].to_numpy() == approx(v[values["state"]], abs=1e-9)


def test_a_fair_walk_takes_the_square_of_its_length():
    n = 5000
    mdp, s = corridor(n, [(0.5, 1)]), np.arange(n + 1)
    assert policy_values(mdp, uniform(mdp), 1) == approx(n * (n + 1) - s * (s + 1), rel=1e-11)


def test_a_cheap_action_that_drifts_away_is_not_taken_far_from_the_wall():
    mdp = corridor(3000, [(0.3, -0.001), (1, -1)])
    q = optimal_q(mdp, 1)
    assert q[-2].max() == approx(-1)
    assert -3000 < q[0].max() < -2980


@pytest.mark.parametrize("gamma", [0.99, 1])
@pytest.mark.parametrize("epsilon", [0, 0.1])
@pytest.mark.parametrize("kind", ["random", "slippery", "lake"])
def test_bellman_optimality(kind, epsilon, gamma):
    mdp = {
        "random": lambda: random_mdp(0, 3000, ending=0.01),
        "slippery": lambda: grid(45, 0.2, lambda *_: -1),
        "lake": lambda: grid(45, 2 / 3, lambda _, after: after == 0, holes=0.03),
    }[kind]()
    q = best_soft_q(mdp, gamma, epsilon)
    v = policy_values(mdp, greedy_policy(mdp, q, epsilon), gamma)
    assert np.allclose(action_values(mdp, v, gamma), q, rtol=0, atol=1e-8 * np.abs(v).max())


@pytest.mark.parametrize("side", [12, 45])
def test_rounding_is_not_taken_for_a_gain_when_every_policy_ties(side):
    shaped = grid(side, 0.2, lambda before, after: 0.1 * (before - after))
    assert optimal_q(shaped, 1)[0] == approx([0.1 * (2 * side - 2)] * 4)


def test_a_gain_on_a_far_loop_is_refused():
    mdp = grid(45, 0.2, lambda before, after: 9 if before == after == 44 else -1)
    with pytest.raises(InputError, match=r"gamma=1 .* gain"):
        optimal_q(mdp, 1)


def test_a_policy_that_heads_away_still_gets_the_prize_in_the_end():
    mdp = grid(50, 0, lambda _, after: after == 0)
    away = np.tile([0.1, 0.1, 0.4, 0.4], (2500, 1))
    assert policy_values(mdp, away, 1) == approx(np.ones(2500))


def test_a_walk_on_a_grid(square):
    policy = uniform(square)
    v = policy_values(square, policy, 1)
    assert action_values(square, v, 1).mean(axis=1) == approx(v, rel=1e-13)
    q_star = optimal_q(square, 1)
    verdicts = np.array(GreedyJudge(square, q_star, 1)(np.stack([q_star, 0 * q_star])))
    assert verdicts == approx(np.array([[1, 0], [1, 1], [0, -138 - v[0]]]))
    assert start_return(square, policy, 1, 10**15) == approx(v[0])


def test_time_limits_on_a_large_problem(square):
    best = greedy_policy(square, optimal_q(square, 1))
    returns = [start_return(square, best, 1, limit) for limit in (0, 100, 138, 5000, 10**30)]
    assert returns == approx([0, -100, -138, -138, -138])
    assert start_return(square, uniform(square), 0.9, 50) == approx(-10 * (1 - 0.9**50))
