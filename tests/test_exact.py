"""Known values, identities on random MDPs, and brute force at gamma 1."""

import itertools
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mdps import mdp_from, mdps, random_mdp, random_policy
from pytest import approx

from rlbench import exact
from rlbench.envs.catalog import load_problem
from rlbench.envs.policies import uniform
from rlbench.errors import InputError
from rlbench.exact import (
    GreedyJudge,
    action_values,
    best_soft_q,
    greedy_policy,
    optimal_q,
    policy_values,
    reachable,
    start_return,
)

DATA = Path(__file__).parent / "data"
quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)
gammas = st.sampled_from([0, 0.5, 0.99, 1])


def cliff():
    return load_problem({"builder": "grids.cliff_walking"})


def toy_text(name, **options):
    return load_problem({"builder": "from_gymnasium.gymnasium_problem", "source": name, **options})


def best_return(mdp, gamma, epsilon=0.0, limit=None):
    policy = greedy_policy(mdp, best_soft_q(mdp, gamma, epsilon), epsilon)
    return start_return(mdp, policy, gamma, limit)


def mean_under(policy, q):
    return (policy * np.where(policy > 0, q, 0)).sum(axis=1)


def dense(mdp, policy):
    """The policy's transition matrix and rewards, built without the code under test."""
    n, width = policy.shape
    moves, reward = np.zeros((n, n)), np.zeros(n)
    for s, a in np.argwhere(policy > 0):
        for k in range(*mdp.first_outcome[s * width + a :][:2]):
            reward[s] += policy[s, a] * mdp.probability[k] * mdp.reward[k]
            moves[s, mdp.next_state[k]] += policy[s, a] * mdp.probability[k] * ~mdp.terminated[k]
    return moves, reward


def deterministic_policies(mdp):
    for choice in itertools.product(*(range(max(count, 1)) for count in mdp.action_counts)):
        yield np.eye(mdp.legal.shape[1])[list(choice)] * mdp.legal


def test_cliff():
    mdp = cliff()
    assert best_return(mdp, 1) == approx(-13)
    assert best_return(mdp, 1, 0.1) == approx(-20.71, abs=0.005)
    around_q_star = greedy_policy(mdp, optimal_q(mdp, 1), 0.1)
    assert start_return(mdp, around_q_star, 1, 100_000) == approx(-50.80, abs=0.005)
    assert reachable(mdp).sum() == 37
    assert reachable(mdp, greedy_policy(mdp, optimal_q(mdp, 1))).sum() == 13


def test_windy_gridworld():
    plain, king = (
        load_problem({"builder": "grids.windy_gridworld", "king_moves": k}) for k in (False, True)
    )
    assert (best_return(plain, 1), best_return(king, 1)) == approx((-15, -7))
    assert best_return(plain, 1, 0.1) == approx(-17.048, abs=0.0005)


def test_sample_files():
    mdp = load_problem({"builder": "mdp_file.read_mdp", "source": str(DATA / "mdp.csv")})
    both = [mdp.states.index(state) for state in ("fresh", "worn")]
    assert policy_values(mdp, uniform(mdp), 0.9)[both] == approx([11.714286, 4.333333], abs=5e-7)
    assert optimal_q(mdp, 0.9).max(axis=1)[both] == approx([26.788991, 23.119266], abs=5e-7)
    maze = load_problem({"builder": "grid_file.read_grid", "source": str(DATA / "maze.txt")})
    assert best_return(maze, 1) == approx(-11)


def test_blackjack():
    mdp = load_problem({"builder": "blackjack.blackjack"})
    v = policy_values(mdp, mdp.policies["stick20"], 1)
    value = dict(zip(mdp.states, v, strict=True))
    hands = ["hard21_vs_2", "hard20_vs_ace", "hard19_vs_2", "hard12_vs_10"]
    assert [value[hand] for hand in hands] == approx([0.8820, 0.1461, -0.7291, -0.5705], abs=5e-5)
    assert value["soft13_vs_2"] == approx(-0.277204, abs=5e-7)


def test_frozen_lake():
    lake = toy_text("FrozenLake-v1")
    assert best_return(lake, 0.99) == approx(0.542026, abs=5e-7)
    assert start_return(lake, greedy_policy(lake, optimal_q(lake, 0.99)), 1, 100) == approx(
        0.74, abs=0.005
    )
    assert best_return(lake, 1) == approx(14 / 17)
    assert best_return(toy_text("FrozenLake-v1", map_name="8x8"), 1) == approx(1)


def test_taxi():
    taxi = toy_text("Taxi-v4")
    assert best_return(taxi, 0.99) == approx(6.327464, abs=5e-7)
    assert best_return(taxi, 1) == approx(7.93)
    always_south = np.eye(6)[[0] * 500]
    with pytest.raises(InputError, match=r"gamma=1 .* for ever through state '4\d\d'"):
        policy_values(taxi, always_south, 1)
    assert np.isnan(start_return(taxi, always_south, 1, None))
    assert start_return(taxi, always_south, 1, 100_000) == approx(-100_000)


def test_small_problems_load_neither_scipy_nor_machine_code():
    script = """
import sys
from rlbench import compiling, exact
from rlbench.envs.catalog import load_problem
compiling.Kernel._compile = None
mdp = load_problem({"builder": "grids.cliff_walking"})
policy = exact.greedy_policy(mdp, exact.best_soft_q(mdp, 1, 0.1), 0.1)
exact.optimal_q(mdp, 1), exact.policy_values(mdp, policy, 1), exact.start_return(mdp, policy, 1, 9)
assert not {"scipy.sparse", "scipy.linalg"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=DATA.parents[1])


@pytest.mark.parametrize("problem", [cliff, lambda: toy_text("Taxi-v4")])
def test_what_control_is_measured_against_compiles_nothing(problem, monkeypatch):
    monkeypatch.setattr("rlbench.compiling.Kernel.specialised", None)
    mdp = problem()
    q = best_soft_q(mdp, 0.99, 0.1)
    start_return(mdp, greedy_policy(mdp, q, 0.1), 1, 200)
    exact.best_return(mdp, 1, 200, 0.1)
    GreedyJudge(mdp, optimal_q(mdp, 0.99), 0.99)(np.stack([q, np.zeros_like(q)]))


@quick
@given(mdps(always_ends=False), gammas, st.sampled_from([0, 0.3]), st.integers(0, 40))
def test_backward_induction_is_the_same_compiled(mdp, gamma, epsilon, limit):
    plain = exact.best_return(mdp, gamma, limit, epsilon)
    with mock.patch("rlbench.exact.returns.PLAIN_SIZE", 0):
        assert exact.best_return(mdp, gamma, limit, epsilon) == plain


def test_the_best_return_within_a_long_limit():
    mdp = mdp_from([("a", "stay", "a", 1, 1, False), ("a", "leave", "end", 1, 5, True)])
    assert exact.best_return(mdp, 1, 100_000) == 100_004


def test_digits_do_not_depend_on_the_number_of_threads():
    script = """
from mdps import random_mdp, random_policy
from rlbench import exact
for states in (98, 130):
    mdp = random_mdp(0, states)
    policy = random_policy(mdp, 0)
    print(exact.policy_values(mdp, policy, 0.99).tolist(), exact.start_return(mdp, policy, 1, 30))
mdp = random_mdp(0, 12_000)  # BLAS shares out a dot product from 10,000 terms
print(exact.policy_values(mdp, random_policy(mdp, 0), 0.99).tolist())
"""
    env = {**os.environ, "PYTHONPATH": str(DATA.parent)}
    one, two = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=DATA.parents[1],
            env=env | {"OPENBLAS_NUM_THREADS": n},
        )
        for n in "12"
    )
    assert one.split() == two.split()


@quick
@given(mdps(), gammas)
def test_bellman_equation(mdp, gamma):
    policy = random_policy(mdp, 0)
    moves, reward = dense(mdp, policy)
    v = policy_values(mdp, policy, gamma)
    assert v == approx(reward + gamma * moves @ v)
    q = action_values(mdp, v, gamma)
    assert mean_under(policy, q) == approx(v)
    assert np.array_equal(q == -np.inf, ~mdp.legal)


@quick
@given(mdps(max_states=12), gammas, st.sampled_from([0, 0.1, 1]))
def test_the_best_q_is_the_q_of_its_own_greedy_policy(mdp, gamma, epsilon):
    q = best_soft_q(mdp, gamma, epsilon)
    v = policy_values(mdp, greedy_policy(mdp, q, epsilon), gamma)
    assert action_values(mdp, v, gamma) == approx(q)


@quick
@given(mdps(always_ends=False), gammas, st.integers(0, 40))
def test_time_limited_return_is_the_sum_of_its_steps(mdp, gamma, limit):
    policy = random_policy(mdp, 0)
    moves, reward = dense(mdp, policy)
    steps = [mdp.start @ np.linalg.matrix_power(gamma * moves, k) @ reward for k in range(limit)]
    assert start_return(mdp, policy, gamma, limit) == approx(sum(steps))


@pytest.mark.parametrize("rewards", [(0, 0, -1), (0, 0, 0, 1), (0, 0, 0, 0, -(2**0.5), 1)])
@pytest.mark.parametrize("epsilon", [0, 0.2])
@pytest.mark.parametrize("as_if_large", [False, True])
def test_gamma_1_against_every_policy(rewards, epsilon, as_if_large, monkeypatch):
    if as_if_large:
        monkeypatch.setattr("rlbench.exact.optimal.PLAIN_SIZE", 0)
        monkeypatch.setattr("rlbench.exact.chains.DENSE_STATES", 0)
    refused = 0
    for seed in range(150):
        mdp = random_mdp(seed, 4, 3, 2, 0.2, rewards, always_ends=False)
        matters = reachable(mdp)
        totals = []
        for greedy in deterministic_policies(mdp):
            moves, total = dense(mdp, (1 - epsilon) * greedy + epsilon * uniform(mdp))
            for _ in range(30):  # a billion steps
                total, moves = total + moves @ total, moves @ moves
            totals.append(total[matters])
        best = np.max(totals, axis=0)
        if np.abs(best).max() > 1e5:
            refused += 1
            with pytest.raises(InputError, match=r"gamma=1 .* state 's\d'"):
                best_soft_q(mdp, 1, epsilon)
            continue
        q = best_soft_q(mdp, 1, epsilon)
        policy = greedy_policy(mdp, q, epsilon)
        assert mean_under(policy, q)[matters] == approx(best, abs=1e-6)
        assert policy_values(mdp, policy, 1)[matters] == approx(best, abs=1e-6)
    assert 0 < refused < 120


def test_looping_for_nothing_beats_paying_to_end():
    mdp = mdp_from([("a", "wait", "a", 1, 0, False), ("a", "pay", "end", 1, -1, True)])
    q = optimal_q(mdp, 1)
    assert q.tolist() == [[0, -1], [-np.inf, -np.inf]]
    optimal, terminates, regret = GreedyJudge(mdp, q, 1)(np.stack([q, -q.clip(-1)]))
    assert (optimal.tolist(), terminates.tolist()) == ([1, 0], [0, 1])
    assert regret == approx([np.nan, 1], nan_ok=True)


def test_a_loop_that_ties_with_the_prize_is_not_optimal():
    mdp = mdp_from([("a", "wait", "a", 1, 0, False), ("a", "take", "end", 1, 1, True)])
    q = optimal_q(mdp, 1)
    assert q[0].tolist() == [1, 1]
    waits = q + np.array([1, 0])
    assert GreedyJudge(mdp, q, 1)(np.stack([q, waits]))[0].tolist() == [1, 0]


def test_a_loop_whose_rewards_cancel_matters_only_if_it_beats_leaving():
    def swing(exit_reward):
        loop = [("a", "up", "b", 1, 1, False), ("b", "down", "a", 1, -1, False)]
        return mdp_from([*loop, ("a", "leave", "end", 1, exit_reward, True)])

    assert best_return(swing(5), 1) == approx(5)
    with pytest.raises(InputError, match=r"undefined.* state 'a'"):
        optimal_q(swing(-5), 1)


@pytest.mark.parametrize("reward", [-1, 1])
def test_an_unbounded_loop_is_named_if_reachable_and_else_nan(reward):
    rows = [
        ("safe", "leave", "end", 1, 2, True),
        ("door", "enter", "trap", 1, 1, False),
        ("trap", "stay", "trap", 1, reward, False),
    ]
    mdp = mdp_from(rows)
    assert optimal_q(mdp, 1)[:3, 0] == approx([2, np.nan, np.nan], nan_ok=True)
    assert policy_values(mdp, uniform(mdp), 1) == approx([2, np.nan, np.nan, 0], nan_ok=True)
    mdp = mdp_from([*rows, ("safe", "enter", "door", 1, 0, False)])
    for solve in (lambda: optimal_q(mdp, 1), lambda: policy_values(mdp, uniform(mdp), 1)):
        with pytest.raises(InputError, match=r"gamma=1 .* state 'trap'"):
            solve()
    assert optimal_q(mdp, 0.9)[2, 0] == approx(10 * reward)


def test_a_tiny_chance_of_ending_counts():
    rows = [("a", 0, "b", 1, 1, False), ("b", 0, "a", 1, 1, False), ("b", 0, "z", 1e-20, 0, True)]
    assert optimal_q(mdp_from(rows), 1)[0, 0] == approx(2e20)


def test_values_that_overflow_are_refused():
    with pytest.raises(InputError, match=r"gamma=0\.99 .* too large"):
        optimal_q(mdp_from([("a", "stay", "a", 1, 1e308, False)]), 0.99)


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_ties_are_the_same_at_any_scale(scale):
    mdp = mdp_from([("a", a, "end", 1, 0, True) for a in range(4)])
    q = scale * np.array([[0.1 + 0.2, 0.3, 0.3 - 1e-8, -1e12], [0, 0, 0, 0]])
    assert greedy_policy(mdp, q, 0.2) == approx(np.array([[0.45, 0.45, 0.05, 0.05], [0, 0, 0, 0]]))


@quick
@given(mdps(always_ends=False, ending=0.3, rewards=(0, 0, -1, -2)), st.sampled_from([0.9, 1]))
def test_judge_agrees_with_evaluating_each_policy(mdp, gamma):
    try:
        q_star = optimal_q(mdp, gamma)
    except InputError:
        return
    best = start_return(mdp, greedy_policy(mdp, q_star), gamma, None)
    Q = np.random.default_rng(0).integers(3, size=(12, *q_star.shape)).astype(float)
    for q, optimal, terminates, regret in zip(Q, *GreedyJudge(mdp, q_star, gamma)(Q), strict=True):
        policy = greedy_policy(mdp, q)
        lost = best - start_return(mdp, policy, gamma, None)
        still_going = mdp.start @ np.linalg.matrix_power(dense(mdp, policy)[0], 10**7)
        assert terminates == (still_going.sum() < 1e-9)
        assert optimal == (lost < 1e-10)
        assert regret == approx(lost if terminates or gamma < 1 else np.nan, nan_ok=True)


@pytest.mark.parametrize("gamma", [0.99, 1])
@pytest.mark.parametrize("states", [12, 150, 500])
def test_a_verdict_has_the_same_digits_whichever_runs_are_judged_with_it(states, gamma):
    mdp = random_mdp(1, states, outcomes=5, ending=0.05)
    judge = GreedyJudge(mdp, optimal_q(mdp, gamma), gamma)
    Q = np.random.default_rng(0).integers(4, size=(20, *mdp.legal.shape)).astype(float)
    alone = np.hstack([judge(q[None]) for q in Q])
    assert alone[2].all()
    assert np.array_equal(judge(Q), alone)
    assert np.array_equal(judge(Q[:6:-1]), alone[:, :6:-1])


def test_judge_keeps_a_tiny_chance_of_ending():
    rows = [("a", 0, "b", 1, -1, False), ("b", 0, "a", 1, 0, False), ("b", 0, "z", 1e-20, 0, True)]
    mdp = mdp_from([*rows, ("a", 1, "z", 1, 0, True)])
    q_star = np.array([[-1, 0], [0, -np.inf], [-np.inf, -np.inf]])
    assert GreedyJudge(mdp, q_star, 1)(np.stack([q_star, -q_star.clip(-1)]))[2] == approx([0, 1e20])


@pytest.mark.parametrize("broken", [np.nan, np.inf, -np.inf])
def test_judge_is_safe_on_diverged_runs(broken):
    mdp = cliff()
    q_star = optimal_q(mdp, 1)
    Q = np.stack([q_star] * 2)
    Q[0, 0, 0] = broken
    verdicts = np.array(GreedyJudge(mdp, q_star, 1)(Q))
    assert verdicts == approx(np.array([[0, 1], [0, 1], [np.nan, 0]]), nan_ok=True)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(mdps(3, actions=2), st.sampled_from([0.5, 1.0]), st.sampled_from([0.0, 0.3]))
def test_the_best_return_is_that_of_the_best_plan_for_each_step(mdp, gamma, epsilon):
    choices = itertools.product(*(range(max(count, 1)) for count in mdp.action_counts))
    uniform = mdp.legal / np.maximum(mdp.action_counts, 1)[:, None]
    greedy = [np.eye(mdp.legal.shape[1])[list(choice)] * mdp.legal for choice in choices]
    values = [np.zeros(len(mdp.states))]
    for _ in range(3):
        q = [np.where(mdp.legal, action_values(mdp, v, gamma), 0) for v in values]
        values = [(((1 - epsilon) * pi + epsilon * uniform) * x).sum(1) for x in q for pi in greedy]
    best = max(mdp.start @ v for v in values)
    assert exact.best_return(mdp, gamma, 3, epsilon) == pytest.approx(best)
