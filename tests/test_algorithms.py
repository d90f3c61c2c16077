"""Identities between the tabular methods, and what they converge to, on random MDPs."""

import dataclasses
import itertools
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mdps import mdp_from, mdps, random_mdp, random_policy
from problems import TABULAR

from rlbench import exact
from rlbench.algorithms import off_policy, prediction
from rlbench.algorithms.memory import Room
from rlbench.algorithms.returns import Visit
from rlbench.algorithms.traces import Traces
from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request, from_overrides
from rlbench.engine import sums

quick = settings(max_examples=25, deadline=None, derandomize=True)
gammas, limits = st.sampled_from([0.5, 0.9, 1.0]), st.sampled_from([2, 5, 1000])


@cache
def setting_for(overrides):
    return make_plan(Request(from_overrides(f"algo={overrides} env=random_walk".split()))).settings[
        0
    ]


def runner(overrides, mdp, **keys):
    """`overrides` starts with the algorithm. An init other than 0 shows a missing terminal case."""
    setting = setting_for(overrides)
    keys = {**setting.keys, "init": 0.7, "episodes": 12, "regret": False, **keys}
    return dataclasses.replace(setting, problem=mdp, keys=keys).runner()


def learned(overrides, mdp, seeds=1, **keys):
    block = runner(overrides, mdp, **keys).run(np.arange(seeds), raw=False)
    return sums.moments(block.value_sums, seeds).mean


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("nstep_td n=1", "td0"),
        ("lambda_return lam=0", "td0"),
        ("td_lambda lam=0", "td0"),
        ("td_lambda lam=0 trace=replacing", "td0"),
        ("td_lambda lam=0 alpha=1/N", "td0 alpha=1/N"),
        ("true_online_td lam=0", "td0"),
        ("off_policy_td", "td0"),
        ("off_policy_mc", "mc"),
        ("off_policy_mc visit=first", "mc visit=first"),
        ("off_policy_mc weighting=weighted", "mc alpha=1/N"),
        ("batch_mc", "mc alpha=1/N"),
        ("nstep_sarsa n=1", "sarsa"),
        ("sarsa_lambda lam=0", "sarsa"),
        ("expected_sarsa epsilon=0", "q_learning epsilon=0"),
    ],
)
@quick
@given(mdp=mdps(), gamma=gammas, limit=limits)
def test_special_cases_are_equal(one, other, mdp, gamma, limit):
    keys = {"gamma": gamma, "max_episode_steps": limit}
    assert learned(one, mdp, **keys) == pytest.approx(learned(other, mdp, **keys))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("lambda_return lam=1", "mc"),
        ("nstep_td n=1000", "mc"),
        ("lambda_return_sarsa lam=1", "glie_mc alpha=0.1 epsilon=0.1"),
    ],
)
@quick
@given(mdp=mdps(), gamma=gammas)
def test_full_returns_are_every_visit_monte_carlo(one, other, mdp, gamma):
    # No time limit: there these bootstrap from the changed table, and Monte Carlo from the old.
    assert learned(one, mdp, gamma=gamma) == pytest.approx(learned(other, mdp, gamma=gamma))


def random_episode(seed):
    rng = np.random.default_rng(seed)
    T = rng.integers(1, 12)
    return rng.integers(4, size=T + 1), np.zeros(T, int), rng.normal(size=T), rng.random() < 0.5


def n_step_return(V_at, states, rewards, terminated, gamma, t, end):
    rest = 0 if terminated and end == len(rewards) else V_at(end)[states[end]]
    return sum(gamma ** (k - t) * rewards[k] for k in range(t, end)) + gamma ** (end - t) * rest


def textbook_lambda_return(V_at, states, rewards, terminated, gamma, lam, t, horizon):
    G = [
        n_step_return(V_at, states, rewards, terminated, gamma, t, end)
        for end in range(t + 1, horizon + 1)
    ]
    return (1 - lam) * sum(lam**i * g for i, g in enumerate(G[:-1])) + lam ** (len(G) - 1) * G[-1]


@quick
@given(st.integers(0, 10**6), gammas, st.floats(0, 1))
def test_lambda_return_is_the_weighted_mean_of_n_step_returns(seed, gamma, lam):
    states, actions, rewards, terminated = random_episode(seed)
    V, expected = np.arange(4.0), np.arange(4.0)
    prediction.lambda_return(V, states, actions, rewards, terminated, 0.3, gamma, lam)
    for t in range(len(rewards)):
        G = textbook_lambda_return(
            lambda _: expected, states, rewards, terminated, gamma, lam, t, len(rewards)
        )
        expected[states[t]] += 0.3 * (G - expected[states[t]])
    assert pytest.approx(expected) == V


@quick
@given(st.integers(0, 10**6), gammas, st.floats(0, 1))
def test_true_online_td_is_the_online_lambda_return_algorithm(seed, gamma, lam):
    states, actions, rewards, terminated = random_episode(seed)
    V, E = np.arange(4.0), Traces.new(Room((4,), None, {}, None))
    prediction.true_online_td(V, states, actions, rewards, terminated, E, 0.3, gamma, lam)
    tables = [np.arange(4.0)]  # the table after each horizon
    for horizon in range(1, len(rewards) + 1):
        W = tables[0].copy()
        for t in range(horizon):
            G = textbook_lambda_return(
                lambda end: tables[end - 1], states, rewards, terminated, gamma, lam, t, horizon
            )
            W[states[t]] += 0.3 * (G - W[states[t]])
        tables.append(W)
    assert pytest.approx(tables[-1]) == V


def test_the_expected_importance_sampled_return_is_the_target_value():
    # Two choices in a row, so that all four episodes can be listed.
    reward = np.array([[1.0, -2.0], [3.0, 0.5]])
    policy, behavior = np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([[0.3, 0.7], [0.6, 0.4]])
    expectation = np.zeros(3)
    for a, b in itertools.product(range(2), repeat=2):
        V = np.zeros(3)
        episode = np.arange(3), np.array([a, b]), np.array([reward[0, a], reward[1, b]]), True
        options = 1.0, 0.9, Visit.EVERY, off_policy.Weighting.ORDINARY
        off_policy.off_policy_mc(V, *episode, np.zeros(3), policy, behavior, *options)
        expectation += behavior[0, a] * behavior[1, b] * V
    first, second = (policy * reward).sum(axis=1)
    assert expectation[:2] == pytest.approx([first + 0.9 * second, second])


@pytest.mark.parametrize("algo", TABULAR)
def test_compiled_equals_uncompiled(algo):
    for seed in range(4):
        run = runner(algo, random_mdp(seed), gamma=0.9, max_episode_steps=6)
        compiled, plain = run.run(np.arange(3), raw=True), run.run_plain(np.arange(3))
        np.testing.assert_allclose(compiled.history, plain.history, rtol=1e-12)
        np.testing.assert_allclose(compiled.value_sums[0], plain.value_sums[0], rtol=1e-12)


# A model of last outcomes is wrong where they are random, so test_planning.py has the planners.
@pytest.mark.parametrize("algo", [a for a in TABULAR if not a.startswith(("dyna", "prioritized"))])
@pytest.mark.parametrize("seed", range(3))
def test_learners_approach_the_exact_values(algo, seed):
    mdp = random_mdp(seed, states=4)
    mdp = dataclasses.replace(mdp, policies={"target": random_policy(mdp, seed)})
    keys = {"gamma": 0.8, "alpha": 0.002, "episodes": 60_000, "epsilon": 0.5}
    if algo == "off_policy_mc_control":  # the weights of long episodes have a heavy tail
        keys["max_episode_steps"] = 5
    if setting_for(algo).keys.get("policy"):
        keys["policy"] = "target"
    expected = runner(algo, mdp, **keys).layout.entries.exact
    if "epsilon" in setting_for(algo).keys and algo not in (
        "q_learning",
        "double_q",
        "off_policy_sarsa",
        "off_policy_mc_control",
        "q_lambda",
    ):
        expected = exact.best_soft_q(mdp, 0.8, 0.5)[mdp.legal]  # what on-policy control aims at
    entries_a_state = (
        mdp.action_counts if setting_for(algo).method.aim == "control" else mdp.legal[:, 0]
    )
    reached = np.repeat(exact.reachable(mdp), entries_a_state)
    # A step size of 0.002 leaves noise of about 0.04 a run, and so 0.015 in the mean of 8.
    assert learned(algo, mdp, 8, **keys)[reached] == pytest.approx(expected[reached], abs=0.07)


def test_expected_sarsa_learns_the_values_of_a_given_policy():
    mdp = random_mdp(5, states=3)
    policy = random_policy(mdp, 1)
    mdp = dataclasses.replace(mdp, policies={"target": policy})
    expected = exact.action_values(mdp, exact.policy_values(mdp, policy, 0.8), 0.8)[mdp.legal]
    keys = {"policy": "target", "gamma": 0.8, "alpha": 0.002, "episodes": 60_000, "epsilon": 0.5}
    assert runner("expected_sarsa", mdp, **keys).layout.entries.exact == pytest.approx(expected)
    reached = np.repeat(exact.reachable(mdp), mdp.action_counts)
    assert learned("expected_sarsa", mdp, 8, **keys)[reached] == pytest.approx(
        expected[reached], abs=0.07
    )


@pytest.mark.parametrize("algo", sorted({*TABULAR} - {"batch_mc", "off_policy_mc_control"}))
def test_a_time_limit_is_no_termination(algo):
    loop = mdp_from([("s", "stay", "s", 1, 1, False)])
    keys = {"gamma": 0.9, "alpha": 0.2, "max_episode_steps": 5, "episodes": 2000, "theta": 0.0}
    assert learned(algo, loop, **keys) == pytest.approx([10])
    run = runner(algo, loop, **keys)
    assert (
        run.run(np.arange(1), raw=False).scores[0, run.layout.scores.index("truncated_episodes")]
        == 2000
    )


@pytest.mark.parametrize("algo", ["td_lambda lam=1", "true_online_td lam=1", "sarsa_lambda lam=1"])
@pytest.mark.parametrize("terminates", [True, False])
def test_traces_are_cleared_after_either_ending(algo, terminates):
    rows = [("a", "go", "c", 1, 0, terminates), ("b", "go", "c", 1, 5, terminates)]
    mdp = mdp_from([*rows, ("c", "go", "c", 1, 0, True)], {"a": 0.5, "b": 0.5})
    a, b, _ = learned(algo, mdp, init=0.0, max_episode_steps=1, episodes=50)
    assert a == 0
    assert b > 4


def test_ties_are_broken_uniformly():
    bandit = mdp_from([("s", action, "end", 1, 0, True) for action in "abcd"])
    for action in "abcd":
        run = runner("q_learning epsilon=0", bandit, watch_action=action, init=0.0, episodes=1)
        share = run.run(np.arange(10_000), raw=True).history[:, 3].mean()
        assert share == pytest.approx(0.25, abs=0.018)  # four standard errors


@pytest.mark.parametrize(
    ("overrides", "epsilon"),
    [
        ("epsilon=0.4", lambda k: 0.4 + 0 * k),
        ("epsilon=1/k", lambda k: 1 / k),
        ("epsilon=1/N**0.5", lambda k: k**-0.5),
        ("epsilon=1 epsilon_final=0.2 epsilon_decay=8", lambda k: np.maximum(1.1 - k / 10, 0.2)),
    ],
)
def test_exploration_follows_its_schedule(overrides, epsilon):
    # One try of either action tells them apart, so from then on only exploring takes the bad one.
    bandit = mdp_from([("s", "good", "end", 1, 1, True), ("s", "bad", "end", 1, -1, True)])
    run = runner(f"q_learning {overrides}", bandit, watch_action="bad", init=0.0)
    share = run.run(np.arange(20_000), raw=True).history[:, 3].mean(axis=0)
    assert share[1:] == pytest.approx(epsilon(np.arange(2, 13)) / 2, abs=0.014)


def test_step_sizes_count_the_updates_of_each_pair():
    run = runner("q_learning alpha=1/N**0.7", random_mdp(1), gamma=0.9, epsilon=0.5, episodes=30)
    counts = {}
    for update in run.updates(0):
        pair = update.state, update.action
        counts[pair] = counts.get(pair, 0) + 1
        assert update.after - update.before == pytest.approx(counts[pair] ** -0.7 * update.error)
    assert len(counts) > 1
    assert max(counts.values()) > 2


def test_the_running_error_of_a_large_table_equals_a_full_count():
    mdp = random_mdp(3, states=3000, ending=0.3)
    run = runner("td0", mdp, gamma=0.9, episodes=777)
    block = run.run(np.arange(1), raw=False)
    errors = (block.value_sums[0] - run.layout.entries.exact)[exact.reachable(mdp)[mdp.legal[:, 0]]]
    assert len(errors) > 1000
    assert block.scores[0, 0] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-12)


@quick
@given(st.integers(0, 10**6))
def test_sums_do_not_depend_on_how_seeds_are_split(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(40, 5)) * 10.0 ** rng.integers(-6, 6, size=(40, 1))
    merged = sums.empty(5)
    for part in np.split(rng.permutation(rows), np.sort(rng.integers(40, size=3))):
        sums.merge(merged, sums.of(part))
    mean, sd, *_ = moments = sums.moments(merged, 40)
    np.testing.assert_array_equal(moments, sums.moments(sums.of(rows), 40))
    np.testing.assert_allclose([mean, sd], [rows.mean(axis=0), rows.std(axis=0, ddof=1)])
