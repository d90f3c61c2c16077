"""env.horizon against backward induction and closed forms, and with every other feature."""

from importlib.util import find_spec

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from mdps import random_mdp
from problems import DATA, load
from pytest import approx

import rlbench
from rlbench import exact
from rlbench.cli.main import main
from rlbench.envs.horizon import with_horizon
from rlbench.envs.policies import read_policy, uniform
from rlbench.errors import InputError


def backward_induction(mdp, horizon, gamma, policy=None):
    """q by state name and step, from the outcomes alone. Without a policy, q*."""
    width, v, found = mdp.legal.shape[1], np.zeros(len(mdp.states)), {}
    for t in reversed(range(horizon)):
        q = np.full(mdp.legal.shape, -np.inf)
        for s, a in np.argwhere(mdp.legal):
            k = slice(*mdp.first_outcome[s * width + a :][:2])
            onward = np.where(mdp.terminated[k], 0, v[mdp.next_state[k]])
            q[s, a] = mdp.probability[k] @ (mdp.reward[k] + gamma * onward)
            found[f"{mdp.states[s]}@{t}"] = q[s]
        v = q.max(axis=1) if policy is None else (policy * np.where(mdp.legal, q, 0)).sum(axis=1)
    return found


def assert_is_backward_induction(plain, task, horizon, gamma):
    v = exact.policy_values(task, uniform(task), gamma)
    q_of_uniform = exact.action_values(task, v, gamma)
    for q, policy in ((exact.optimal_q(task, gamma), None), (q_of_uniform, uniform(plain))):
        expected = backward_induction(plain, horizon, gamma, policy)
        assert len(task.states) == len(expected) + 1
        np.testing.assert_allclose(q[:-1], [expected[s] for s in task.states[:-1]], atol=1e-10)


@pytest.mark.parametrize("horizon", [1, 7])
@pytest.mark.parametrize(
    "env",
    ["ring", "blackjack", "cliff_walking", "FrozenLake-v1", DATA / "mdp.csv", DATA / "maze.txt"],
)
def test_exact_values_are_those_of_backward_induction(env, horizon):
    assert_is_backward_induction(load(env), load(env, horizon=horizon), horizon, 1.0)


@pytest.mark.parametrize("gamma", [0, 0.9, 1])
def test_random_mdps_that_need_not_end(gamma):
    for seed in range(30):
        mdp = random_mdp(seed, 6, always_ends=False)
        assert_is_backward_induction(mdp, with_horizon(mdp, 20, "it"), 20, gamma)


def test_the_horizon_replaces_gymnasiums_time_limit():
    result = rlbench.sweep(
        algo="q_learning", env="FrozenLake-v1", gamma=1, seeds=2, **{"env.horizon": 150}
    )
    best = result.truth.query("metric == 'episode_return' and label == 'optimal'").value.item()
    assert best == approx(exact.best_return(load("FrozenLake-v1"), 1, 150))
    assert result.settings.max_episode_steps.item() == 150


@pytest.mark.parametrize("algo", ["td0", "mc", "q_learning"])
def test_a_loop_that_pays_1_is_worth_a_geometric_sum_and_is_not_bootstrapped(algo, tmp_path):
    file = tmp_path / "loop.csv"
    file.write_text("state,action,next_state,probability,reward,terminated\ns,go,s,1,1,false")
    result = rlbench.sweep(
        algo=algo, env=file, gamma=0.5, alpha=1, init=9, episodes=5, seeds=1, **{"env.horizon": 4}
    )
    assert result.values.state.tolist() == ["s@0", "s@1", "s@2", "s@3"]
    assert result.values.exact.tolist() == result.values.value.tolist() == [1.875, 1.75, 1.5, 1]
    assert result.runs.truncated_episodes.item() == 0


def test_the_best_action_depends_on_the_steps_left(tmp_path):
    file = tmp_path / "sell.csv"
    file.write_text(
        "state,action,next_state,probability,reward,terminated\ns,keep,s,1,1,no\ns,sell,z,1,5,yes"
    )
    task = load(file, horizon=3)
    policy = exact.greedy_policy(task, exact.optimal_q(task, 1))
    assert policy.tolist() == [[1, 0], [1, 0], [0, 1], [0, 0]]


def test_start_named_policies_and_watch_state():
    keys = {"env.horizon": 1, "env.start": "hard20_vs_ace", "watch_state": "hard20_vs_ace@0"}
    result = rlbench.sweep(algo="mc", env="blackjack", episodes=5, seeds=2, **keys)
    assert result.truth.query("label == 'exact'").value.item() == approx(0.1461, abs=5e-5)
    with pytest.raises(InputError, match=r"watch_state: there is no state 'C'.*C@0"):
        rlbench.sweep(watch_state="C", **{"env.horizon": 2})


def test_a_policy_file_has_steps_or_holds_at_every_step(tmp_path):
    task, file = load("random_walk", size=2, horizon=2), tmp_path / "policy.csv"

    def read(*rows):
        file.write_text("\n".join(["state,action,probability", *rows]))
        return read_policy(file, task).tolist()

    assert read("A,left,1", "B,right,1") == [[1, 0], [0, 1], [1, 0], [0, 1], [0, 0]]
    assert read("A@0,right,1", "B@1,left,1") == [[0, 1], [0, 0], [0, 0], [1, 0], [0, 0]]
    with pytest.raises(InputError, match="line 3: there is no state 'B'"):
        read("A@0,right,1", "B,left,1")


@pytest.mark.parametrize("horizon", [0, -1, 2.5, "soon", True, [3], float("inf"), float("nan")])
def test_a_bad_horizon_is_refused(horizon):
    with pytest.raises(InputError, match=r"env\.horizon must be a whole number from 1"):
        load("ring", horizon=horizon)


def test_a_horizon_that_makes_too_many_states_is_refused():
    with pytest.raises(InputError, match=r"env\.horizon=100000 is too long .* at most 54,054"):
        load("cliff_walking", horizon=100_000)


@pytest.mark.parametrize("env", ["ab", DATA / "episodes.csv", "cartpole", "Blackjack-v1"])
def test_it_needs_a_table(env):
    with pytest.raises(InputError, match=r"env\.horizon needs a table of transitions"):
        load(env, horizon=5)
    load(env, horizon=None)


class Timed(gymnasium.Env):
    action_space = spaces.Discrete(2)

    def __init__(self, horizon=3):
        self.observation_space = spaces.Discrete(horizon)


@pytest.mark.parametrize("env", [Timed, lambda **options: Timed(**options), "Timed-v0"])
def test_an_environment_that_takes_a_horizon_gets_it(env, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Timed-v0", Timed)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert len(load(env, horizon=8).states) == 8


def test_our_gymnasium_ids_take_a_horizon():
    env = gymnasium.make("rlbench.envs.gym_env:rlbench/Ring-v0", horizon=3)
    env.reset(seed=0)
    assert [env.step(1)[2] for _ in range(3)] == [False, False, True]


def test_a_grid_is_drawn_and_checked(tmp_path):
    out = tmp_path / "out"
    assert main(["-m", "algo=sarsa", "env.horizon=null,15", "seeds=3", f"out={out}"]) == 0
    assert list(out.rglob("values*.png"))
    assert rlbench.check(out, exact=True)


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
def test_dqn_runs_and_gif_refuses(tmp_path, capsys):
    out = tmp_path / "out"
    keys = ["env=FrozenLake-v1", "env.horizon=7", "steps=1100", "seeds=2", "plot=false"]
    assert main(["algo=dqn", *keys, f"out={out}"]) == 0
    assert "14@6" in set(rlbench.load(out).values.state)
    assert main(["gif", str(out)]) == 2
    assert "env.horizon puts the step in the state" in capsys.readouterr().err
