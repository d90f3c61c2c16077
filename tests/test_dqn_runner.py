"""Whole runs: what they learn, what they report, and that each depends on its seed alone."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from dqn_setup import BRIEF, CARTPOLE, keys_for, run
from mdps import mdp_from

from rlbench.engine import sums
from rlbench.engine.block import Status
from rlbench.envs.from_gymnasium import gymnasium_problem
from rlbench.envs.mdp_file import read_mdp
from rlbench.errors import InputError
from rlbench.families.deep import runner
from rlbench.families.deep.cartpole import CartPoles
from rlbench.families.deep.interface import interface_of
from rlbench.families.deep.runner import DqnRunner
from rlbench.policy import policy_of

DATA = Path(__file__).parent / "data"
SMALL = {"hidden": [16], "lr": 0.012, "batch_size": 64}
SMALL |= {"learning_starts": 50, "train_every": 1, "target_period": 20}


def policy(block, seed, env=None):
    return policy_of({"seeds": block.seeds, **block.weights}, seed, env)


def play(env, act, seed):
    observation, _ = env.reset(seed=seed)
    total, ended = 0.0, False
    while not ended:
        observation, reward, *ends, _ = env.step(act(observation))
        total, ended = total + reward, any(ends)
    return total


def test_compiled_cartpole_follows_gymnasium_step_for_step():
    ours = CartPoles(3, time_limit=150)
    ours.reset([0, 1, 2])
    theirs = [gymnasium.make("CartPole-v1", max_episode_steps=150) for _ in range(3)]
    s = np.array([env.reset(seed=seed)[0] for seed, env in enumerate(theirs)])
    rng, endings = np.random.default_rng(0), set()
    for _ in range(1500):
        np.testing.assert_allclose(ours.s, s, atol=1e-6)
        # One copy falls, one balances until the time limit, one leans and runs off the track.
        a = np.array([rng.random() < 0.5, s[1, 2] + s[1, 3] > 0, s[2, 2] + s[2, 3] / 4 > 0.08], int)
        r, s_next, terminated = ours.step(a)
        for i, env in enumerate(theirs):
            s[i], reward, ended, truncated, _ = env.step(a[i])
            np.testing.assert_allclose(s_next[i], s[i], atol=1e-6)
            assert (r[i], terminated[i]) == (reward, ended)
            if ended or truncated:
                endings.add("time" if not ended else "track" if abs(s[i, 0]) > 2.4 else "pole")
                s[i] = env.reset()[0]
    assert endings == {"time", "track", "pole"}


def heavier():
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.gravity = 20.0
    return env


def wrapped():
    return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), float)


def test_only_an_unchanged_cartpole_takes_the_compiled_path():
    assert interface_of(CARTPOLE).is_cartpole
    assert not interface_of(gymnasium_problem("CartPole-v1", sutton_barto_reward=True)).is_cartpole
    assert not interface_of(gymnasium_problem(heavier)).is_cartpole
    assert not interface_of(gymnasium_problem(wrapped)).is_cartpole


def test_a_run_on_compiled_cartpole_equals_one_on_gymnasiums():
    compiled, stepped = (
        run(env, [0, 1], **BRIEF)[1] for env in (CARTPOLE, gymnasium_problem(wrapped))
    )
    np.testing.assert_array_equal(compiled.scores, stepped.scores)
    np.testing.assert_allclose(compiled.weights["2.weight"], stepped.weights["2.weight"], atol=1e-5)


@pytest.mark.parametrize(
    ("source", "keys"),
    [
        ("CartPole-v1", {}),
        ("CartPole-v1", {"hidden": [64, 64], "batch_size": 64}),
        ("CartPole-v1", {"hidden": [33, 50], "batch_size": 37, "eval_episodes": 5}),
        ("CartPole-v1", {"hidden": [100, 30, 21], "batch_size": 130, "double": True}),
        ("CartPole-v1", {"hidden": [256, 256], "loss": "huber", "replay": False}),
        ("CartPole-v1", {"hidden": [], "batch_size": 1, "eval_episodes": 1}),
        ("Acrobot-v1", {"eval_episodes": 2, "eval_steps": 5}),
        ("Blackjack-v1", {"eval_episodes": 3}),
        ("Taxi", {"eval_episodes": 3, "eval_steps": 5}),
    ],
)
def test_a_seed_gives_the_same_bits_in_any_stack(source, keys):
    problem = gymnasium_problem(source)
    alone = run(problem, [5], **BRIEF | keys)[1]
    for seeds in ([1, 5], [5, 2, 1], [*range(13, 2, -1)]):
        block = run(problem, seeds, **BRIEF | keys)[1]
        row = seeds.index(5)
        np.testing.assert_array_equal(block.scores[row], alone.scores[0])
        np.testing.assert_array_equal(block.history[row], alone.history[0])
        for name, weights in block.weights.items():
            np.testing.assert_array_equal(weights[row], alone.weights[name][0])
            assert name == "spaces" or not np.array_equal(weights[row], weights[row - 1])


def test_evaluating_does_not_change_training():
    usual = run(CARTPOLE, [0], **BRIEF)[1]
    layout, often, _ = run(CARTPOLE, [0], **BRIEF | {"record_every": 30})
    assert layout.points.tolist() == [30, 60, 90, 120, 150, 180, 200]
    np.testing.assert_array_equal(usual.weights["0.weight"], often.weights["0.weight"])
    assert usual.history[0, 0, -1] == often.history[0, 0, -1]


def test_it_learns_q_star_where_states_have_different_actions():
    mdp = read_mdp(DATA / "mdp.csv")
    keys = SMALL | {"steps": 8000, "gamma": 0.9, "epsilon_final": None, "record_every": 8000}
    layout, block, scores = run(mdp, range(8), **keys, eval_steps=50)
    entries = layout.entries
    assert list(zip(entries.states, entries.actions, strict=True)) == [
        ("fresh", "work"),
        ("fresh", "rest"),
        ("worn", "work"),
        ("worn", "rest"),
        ("worn", "sell"),
    ]
    assert [max(entries.exact[:2]), max(entries.exact[2:])] == pytest.approx([26.788991, 23.119266])
    # Working when worn pays 24 or -10, so the mean of its 8 x 500 samples has an s.d. near 0.3.
    np.testing.assert_allclose(sums.moments(block.value_sums, 8).mean, entries.exact, atol=0.8)
    assert scores["final_rms"].max() < 1
    best = {label: value for _, label, value in layout.truth}["greedy in q*"]
    assert scores["final_eval_return"].mean() == pytest.approx(best, rel=0.05)
    assert policy(block, 3).values(0)[2] == -np.inf
    assert [policy(block, 3)(s) for s in (0, mdp.states.index("worn"))] == [0, 1]


@pytest.mark.parametrize(("terminated", "value", "truncated"), [(False, 10, 600), (True, 1, 0)])
def test_a_time_limit_bootstraps_and_termination_does_not(terminated, value, truncated):
    loop = mdp_from([("s", "stay", "s", 1, 1, terminated)])
    _, block, scores = run(loop, [0], **SMALL, steps=3000, gamma=0.9, max_episode_steps=5)
    assert block.value_sums[sums.TOTAL, 0] == pytest.approx(value, abs=0.01)
    assert scores["truncated_episodes"] == truncated
    assert scores["training_episodes"] == (truncated or 3000)
    assert scores["final_eval_return"] == (1 if terminated else 5)


def test_the_defaults_solve_cartpole_and_the_policy_plays_in_plain_gymnasium():
    layout, block, scores = run(CARTPOLE, range(8))
    curves = block.history[:, layout.metrics.index("eval_return")]
    assert scores["solved"].sum() >= 6  # at 95% a seed, fewer comes once in 170 tries
    np.testing.assert_array_equal(scores["solved"], curves[:, -1] >= 475)
    np.testing.assert_array_equal(scores["mean_eval_return"], curves.mean(axis=1))
    seed = int(scores["solved"].argmax())
    assert scores["steps_to_solve"][seed] == layout.points[curves[seed] >= 475][0]
    env = gymnasium.make("CartPole-v1")
    assert np.mean([play(env, policy(block, seed), k) for k in range(5)]) >= 475


def test_an_unsolved_run_has_no_steps_to_solve():
    scores = run(CARTPOLE, [0], **BRIEF)[2]
    assert scores["solved"] == 0
    assert np.isnan(scores["steps_to_solve"])
    assert run(CARTPOLE, [0], **BRIEF, solved_return=5)[2]["steps_to_solve"] == 100


class Offset(gymnasium.Env):
    """Shows 10 or 11, and pays for the action 10 lower than that plus 5."""

    observation_space = gymnasium.spaces.Discrete(2, start=10)
    action_space = gymnasium.spaces.Discrete(2, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(10, 12))
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action == self.shown - 5), True, False, {}


def test_spaces_need_not_start_at_zero():
    _, block, scores = run(gymnasium_problem(lambda: Offset()), [0], **SMALL, steps=300)
    assert scores["final_eval_return"] == 1
    assert [policy(block, 0, Offset())(shown) for shown in (10, 11)] == [5, 6]


@pytest.mark.filterwarnings("error")
def test_a_run_that_diverges_says_so():
    block = run(read_mdp(DATA / "mdp.csv"), [0, 1], **BRIEF, lr=1e30)[1]
    assert block.status.tolist() == [Status.DIVERGED] * 2


def test_the_callers_torch_settings_neither_matter_nor_change():
    usual = run(CARTPOLE, [0], **BRIEF)[1]
    threads, matmul = torch.get_num_threads(), torch.backends.mkldnn.matmul
    precision, random_state = matmul.fp32_precision, torch.get_rng_state()
    try:
        torch.set_num_threads(3)
        torch.set_default_dtype(torch.float64)
        matmul.fp32_precision = "bf16"
        block = run(CARTPOLE, [0], **BRIEF)[1]
        assert (torch.get_num_threads(), matmul.fp32_precision) == (3, "bf16")
        assert np.float32(1e-38) / np.float32(100) > 0
        assert torch.equal(torch.get_rng_state(), random_state)
    finally:
        torch.set_num_threads(threads)
        torch.set_default_dtype(torch.float32)
        matmul.fp32_precision = precision
    np.testing.assert_array_equal(block.weights["2.weight"], usual.weights["2.weight"])


def test_stacks_shrink_to_fit_in_memory(monkeypatch):
    keys = keys_for(CARTPOLE, steps=10**6, buffer_size=10**6)  # 44 MB a seed
    memory = runner.psutil.virtual_memory()
    monkeypatch.setattr(runner.joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(runner.psutil, "virtual_memory", lambda: memory._replace(available=10**9))
    assert DqnRunner(CARTPOLE, keys).stack == 5
    with pytest.raises(InputError, match=r"needs 8\.8 GB of memory.*buffer_size"):
        DqnRunner(CARTPOLE, keys | {"steps": 10**8, "buffer_size": 10**8})


def test_a_missing_gpu_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=r"no CUDA GPU.*device=cpu"):
        DqnRunner(CARTPOLE, keys_for(CARTPOLE, device="cuda"))
