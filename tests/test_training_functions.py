"""A user's whole training loop: what it is given, how it is measured, and how it is judged."""

import copy
import itertools
import logging
import math
import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import training_loops as loops
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import rlbench
from rlbench import InputError
from rlbench.cli.main import main
from rlbench.families.training_function import ledger, measured_env
from rlbench.families.training_function.function import is_training_function

sweep = partial(rlbench.sweep, progress=False, n_jobs=1)
LOOPS = Path(loops.__file__)


def curve(result, metric, seed=0):
    return result.history.query("seed == @seed")[metric].to_numpy()


def error_of(result):
    assert set(result.runs["status"]) == {"failed"}
    return result.manifest["settings"][0]["errors"].popitem()[0]


def play(env, episodes, act=lambda s: 0):
    for _ in range(episodes):
        (s, _), done = env.reset(), False
        while not done:
            s, _, terminated, truncated, _ = env.step(act(s))
            done = terminated or truncated


class Scripted(gymnasium.Env):
    """Episode k lasts `lengths[k]` steps, and the t-th step of a run pays t."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, lengths):
        self.lengths, self.clock = itertools.cycle(lengths), 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.left = next(self.lengths)
        return 0, {}

    def step(self, action):
        self.clock, self.left = self.clock + 1, self.left - 1
        return 0, self.clock, self.left == 0, False, {}


def scripted(*lengths):
    return lambda: Scripted(lengths)


def by_episodes(env, episodes):
    play(env, episodes)


def by_steps(env, total_timesteps):
    env.reset()
    for _ in range(total_timesteps):
        if any(env.step(0)[2:4]):
            env.reset()


def compiled_way(Q, env):
    env.reset()
    while not any(env.step(0)[2:]):
        Q[0, 0] += 1
    Q[0, 0] += 1


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("env", True),
        ("env, num_episodes, alpha=0.1", True),
        ("policy, env, n", True),
        ("pi, env", True),
        ("episodes, env", True),
        ("world, n_episodes", True),
        ("environment, Q=None", True),
        ("alpha, gamma, env", True),
        ("Q, env, alpha", False),
        ("table, env", False),
        ("weights, env, episodes", False),
        ("Q1, Q2, env", False),
        ("env, q_table", False),
        ("V, states, actions, rewards, terminated", False),
    ],
)
def test_a_training_function_takes_env_and_no_table(arguments, expected):
    assert is_training_function(eval(f"lambda {arguments}: None")) is expected


@pytest.mark.parametrize("name", ["q_array", "with_agent", "with_global_table"])
def test_ordinary_loops_learn_the_cliff_and_every_seed_is_its_own(name):
    result = sweep(algo=f"{LOOPS}:{name}", episodes=300, seeds=3)
    runs = result.runs
    assert (runs["final_eval_return"] == -13).all() and (runs["greedy_regret"] == 0).all()
    assert (runs["total_episodes"] == 300).all() and runs["total_steps"].nunique() == 3
    learned = result.values.query("abs(value - exact) < 0.01")
    assert set(range(-13, 0)) <= set(learned["exact"].round())  # the whole of the best path
    again = sweep(algo=getattr(loops, name), episodes=300, seed=2).runs
    assert again["mean_episode_return"].item() == runs["mean_episode_return"].iloc[2]
    assert not loops.q_table.any()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=4),
    st.integers(2, 40),
    st.integers(1, 10),
    st.booleans(),
)
def test_it_is_measured_as_a_compiled_function_is(lengths, budget, limit, counts_steps):
    keys = {"env": scripted(*lengths), "max_episode_steps": limit, "gamma": 0.9, "seeds": 1}
    keys |= {"steps" if counts_steps else "episodes": budget, "burn_in": 1, "record_every": 3}
    with pytest.MonkeyPatch.context() as patch:
        for module in (ledger, measured_env):
            patch.setattr(module, "KEPT_STEPS", 5)
        result = sweep(algo=[compiled_way, by_episodes, *[by_steps] * counts_steps], **keys)
    scores = (
        result.runs.drop(columns=["algo", "status", "env"]).select_dtypes("number").dropna(axis=1)
    )
    assert {"late_discounted_return", "truncated_episodes", "total_steps"} <= set(scores)
    np.testing.assert_allclose(scores, scores.iloc[[0] * len(scores)], rtol=1e-12)
    curves = result.curves["mean"].to_numpy().reshape(len(scores), -1)
    np.testing.assert_allclose(curves, curves[[0] * len(curves)], rtol=1e-12)


def test_returns_are_those_worked_by_hand():
    result = sweep(algo=by_episodes, env=scripted(2, 3), episodes=3, gamma=0.5, seeds=1)
    assert curve(result, "episode_return").tolist() == [1 + 2, 3 + 4 + 5, 6 + 7]
    assert curve(result, "discounted_return").tolist() == [2, 3 + 2 + 1.25, 9.5]


def test_it_gets_a_real_environment_with_its_own_observations():
    def looks(env, episodes, expected="int"):
        assert isinstance(env, gymnasium.Env) and env.spec.max_episode_steps >= 1
        s, info = env.reset()
        assert type(s).__name__ == expected and s in env.observation_space and type(info) is dict
        assert expected != "int" or env.spec.id != "Taxi-v4" or env.unwrapped.decode(s)
        play(env, episodes, lambda _: env.action_space.sample())

    kinds = {"cliff_walking": "int", "FrozenLake-v1": "int", "Blackjack-v1": "tuple"}
    for env, kind in (kinds | {"cartpole": "ndarray"}).items():
        result = sweep(
            algo=looks, env=env, expected=kind, episodes=2, seeds=1, max_episode_steps=30
        )
        assert result.runs["status"].item() == "ok"


def test_a_built_in_problem_passes_gymnasiums_checker():
    check_env(
        gymnasium.make("rlbench.envs.gym_env:rlbench/Blackjack-v0").unwrapped,
        skip_render_check=True,
    )


LAKE = {"env": "FrozenLake-v1", "env.is_slippery": False, "gamma": 0.9, "episodes": 1, "seeds": 1}
LAKE_WAY = {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}  # six steps to the goal
LAKE_ACTIONS = np.array([LAKE_WAY.get(s, 0) for s in range(16)])
LAKE_Q = 3 * np.eye(4)[LAKE_ACTIONS] - 1


class Predicts:
    def predict(self, observation, deterministic=False):
        return np.array(LAKE_ACTIONS[observation] * deterministic), None


def returning(make):
    def train(env, episodes):
        play(env, episodes)
        return make()

    return train


ACTION_VALUES = {
    "array": lambda: LAKE_Q,
    "lists": lambda: LAKE_Q.tolist(),
    "grid": lambda: LAKE_Q.reshape(4, 4, 4),
    "frame": lambda: pd.DataFrame(LAKE_Q),
    "dict": lambda: dict(enumerate(LAKE_Q)) | {None: np.zeros(4)},
    "pairs": lambda: dict(np.ndenumerate(LAKE_Q)),
    "default": lambda: defaultdict(lambda: -1, dict.fromkeys(enumerate(LAKE_ACTIONS), 2)),
    "nested": lambda: {s: dict(enumerate(row)) for s, row in enumerate(LAKE_Q)},
    "after its policy": lambda: (np.full((16, 4), 0.25), LAKE_Q, np.ones((16, 4))),
    "after its returns": lambda: ([0.5] * 16, LAKE_Q),
    "by name": lambda: {"rewards": [1.0], "Q": LAKE_Q},
}
POLICIES = {
    "actions": lambda: LAKE_ACTIONS,
    "actions as floats": lambda: LAKE_ACTIONS.astype(float),
    "dict of actions": lambda: LAKE_WAY,
    "probabilities": lambda: 0.025 + 0.9 * np.eye(4)[LAKE_ACTIONS],
    "function": lambda: lambda s: LAKE_ACTIONS[s],
    "function of values": lambda: lambda s: LAKE_Q[s],
    "exploring function": lambda: lambda s: LAKE_ACTIONS[s] if np.random.rand() < 0.9 else 3,
    "predict": Predicts,
}


@pytest.mark.parametrize("form", [*ACTION_VALUES, *POLICIES])
def test_whatever_it_returns_is_judged_exactly(form):
    result = sweep(algo=returning((ACTION_VALUES | POLICIES)[form]), **LAKE)
    (run,) = result.runs.to_dict("records")
    assert (run["final_eval_return"], run["greedy_optimal"], run["greedy_regret"]) == (1, 1, 0)
    assert [result.policy()(s) for s in LAKE_WAY] == list(LAKE_WAY.values())
    assert ("q_rms" in run) == (form in ACTION_VALUES)
    if form in ACTION_VALUES:
        rows = result.values
        assert (
            rows["value"].tolist()
            == LAKE_Q[rows["state"].astype(int), rows["action"].astype(int)].tolist()
        )
        assert run["q_rms"] == pytest.approx(
            math.sqrt(((rows["value"] - rows["exact"]) ** 2).mean())
        )


def test_a_policy_that_falls_into_a_hole_has_all_the_regret():
    (run,) = sweep(algo=returning(lambda: lambda s: 1), **LAKE).runs.to_dict("records")
    assert (run["final_eval_return"], run["greedy_optimal"]) == (0, 0)
    assert run["greedy_regret"] == pytest.approx(0.9**5)


def test_tables_of_tuples_and_functions_of_arrays_are_played():
    sticks = np.zeros((32, 11, 2, 2))
    sticks[:17, ..., 1] = sticks[17:, ..., 0] = 2
    as_dict = {s: sticks[s] for s in np.ndindex(32, 11, 2)}
    forms = [returning(lambda: sticks), returning(lambda: as_dict)]
    runs = sweep(algo=forms, env="Blackjack-v1", episodes=1, eval_episodes=300, seeds=1).runs
    first, second = runs["final_eval_return"]
    assert first == second and -0.25 < first < 0.1

    balances = returning(lambda: lambda s: int(s[2] + 0.3 * s[3] + 0.01 * s[0] + 0.1 * s[1] > 0))
    result = sweep(algo=balances, env="cartpole", episodes=1, eval_episodes=2, seeds=1)
    assert result.runs["final_eval_return"].item() == 500


def test_what_cannot_be_judged_is_named(caplog):
    with caplog.at_level(logging.WARNING):
        result = sweep(algo=returning(lambda: np.ones((3, 7))), **LAKE)
    assert "returns an array of shape (3, 7). That is not Q or V" in caplog.text
    assert "final_eval_return" not in result.runs and result.runs["status"].item() == "ok"


def test_state_values_are_scored_against_the_given_policys():
    def ones(policy, env, episodes):
        assert policy[0].tolist() == [0.25] * 4 and {policy(0) for _ in range(99)} == {0, 1, 2, 3}
        play(env, episodes, policy)
        return np.ones(16)

    result = sweep(algo=ones, **LAKE)
    exact = sweep(algo="td0", **LAKE).values["exact"]
    assert result.values["exact"].tolist() == exact.tolist()
    assert result.runs["final_rms"].item() == pytest.approx(math.sqrt(((1 - exact) ** 2).mean()))
    optimal = sweep(algo=loops.td_returning, **LAKE | {"episodes": 300}, policy="optimal", alpha=1)
    assert optimal.runs["final_rms"].item() < 1e-12


def test_each_yield_is_a_point_of_the_curve():
    keys = {"episodes": 12, "seeds": 1}
    every, third = (curve(sweep(algo=loops.td_yielding, every=n, **keys), "rms") for n in (1, 3))
    assert every[0] == pytest.approx(math.sqrt(55 / 36 / 5))  # of zeros
    assert third.tolist() == every[np.arange(13) // 3 * 3].tolist() and len(set(every)) > 9
    for episodes in (7, 12):
        result = sweep(algo=loops.td_returning, episodes=episodes, seeds=1)
        assert result.runs["final_rms"].item() == every[episodes]


def test_a_generator_that_never_ends_is_left_at_the_budget():
    def improves(env):
        for episode in itertools.count(1):
            play(env, 1)
            yield LAKE_Q if episode >= 3 else np.eye(4)[[1] * 16] * 2

    result = sweep(algo=improves, **LAKE | {"episodes": 5}, measure=["q_rms"])
    assert curve(result, "eval_return").tolist() == [0, 0, 1, 1, 1]
    assert curve(result, "q_rms")[-1] == result.runs["q_rms"].item()
    assert result.runs["extra_steps"].item() == 0


def test_regret_is_summed_over_the_steps_taken():
    def down(env, episodes):
        play(env, episodes, lambda s: 1)  # only the third step, into a hole, is wrong

    result = sweep(algo=down, **LAKE | {"episodes": 3}, measure=["cumulative_regret"])
    assert curve(result, "cumulative_regret") == pytest.approx(0.9**3 * np.arange(1, 4))


def test_only_the_budget_is_counted(caplog):
    def goes_on(env, episodes, more=3):
        play(env, episodes + more)
        return np.zeros((2, 2))

    keys = {"env": scripted(2), "episodes": 5, "seeds": 1}
    (run,) = sweep(algo=goes_on, **keys).runs.to_dict("records")
    assert (run["total_episodes"], run["total_steps"], run["extra_steps"]) == (5, 10, 6)
    assert run["final_episode_return"] == 9 + 10 and "final_eval_return" in run

    with caplog.at_level(logging.WARNING):
        (run,) = sweep(algo=goes_on, more=10**12, **keys).runs.to_dict("records")
    assert (run["status"], run["total_episodes"], run["extra_steps"]) == ("ok", 5, 200)
    assert "final_eval_return" not in run and "runs far past its budget" in caplog.text

    both = sweep(algo=goes_on, more=[0, 10**12], **keys)
    assert both.runs["status"].tolist() == ["ok", "failed"]

    (run,) = sweep(algo=goes_on, more=-2, **keys).runs.to_dict("records")
    assert (run["total_episodes"], run["unused_budget"], run["final_episode_return"]) == (3, 2, 11)


def test_no_except_clause_keeps_it_running():
    def stubborn(env, steps):
        while True:
            try:
                play(env, 1)
            except Exception:
                continue

    (run,) = sweep(algo=stubborn, env=scripted(3), steps=10, seeds=1).runs.to_dict("records")
    assert (run["total_steps"], run["extra_steps"]) == (10, measured_env.SPARE_STEPS)


def test_its_own_cap_and_an_ignored_time_limit():
    def capped(env, episodes, max_steps=2):
        for _ in range(episodes):
            env.reset()
            for _ in range(max_steps):
                if env.step(0)[2]:
                    break

    keys = {"env": scripted(5), "episodes": 2, "seeds": 1}
    result = sweep(algo=capped, **keys)
    assert curve(result, "episode_return").tolist() == [3, 7]
    assert result.runs["truncated_episodes"].item() == 2
    result = sweep(algo=capped, max_steps=9, max_episode_steps=3, **keys)
    assert curve(result, "episode_return").tolist() == [1 + 2 + 3, 6 + 7 + 8]
    assert result.runs["extra_steps"].item() == 4


def test_a_function_that_counts_episodes_keeps_a_budget_of_steps():
    def decaying(env, episodes):
        for episode in range(episodes):
            play(env, 1, lambda s, share=episode / episodes: int(np.random.rand() < share))
        return np.full((16, 4), episodes)

    result = sweep(algo=decaying, **{k: v for k, v in LAKE.items() if k != "episodes"}, steps=3000)
    (run,) = result.runs.to_dict("records")
    assert 2800 < run["total_steps"] == 3000 - run["unused_budget"] and not run["extra_steps"]
    assert result.values["value"].iloc[0] == run["total_episodes"]


def old_interface(env, episodes):
    env.reset()
    _s, _r, _done, _info = env.step(0)


def no_reset(env, episodes):
    env.reset()
    while True:
        env.step(1)


def own_environment(env, episodes):
    play(gymnasium.make("FrozenLake-v1"), episodes)


def never_leaves(env, episodes):
    env.reset()
    while not env.step(0)[2]:
        pass


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (old_interface, "(expected 4, got 5). Gymnasium gives `s, info = env.reset()`"),
        (no_reset, "(`env.step(1)`): ResetNeeded: call env.reset()"),
        (lambda env: play(env.unwrapped, 1, lambda s: 1), "Steps in `env.unwrapped`"),
        (own_environment, "it never stepped the `env` that it was given"),
        (never_leaves, "after `truncated` was true"),
        (returning(lambda: lambda s: 7), "gave 7, which is no action"),
    ],
)
def test_a_fault_is_named_with_its_line(function, message, monkeypatch):
    monkeypatch.setattr(measured_env, "DEFAULT_TIME_LIMIT", 100)
    assert message in error_of(sweep(algo=function, **LAKE))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"algo": by_steps}, "counts steps, so it needs steps="),
        ({"algo": loops.q_array, "alpha": "1/N"}, "takes a number, not alpha=1/N"),
        ({"algo": loops.q_array, "episodes": 1, "num_episodes": 2}, "another name for episodes"),
        ({"algo": loops.q_array, "env": "ab"}, "cannot use a log"),
        ({"algo": loops.q_array, "log_updates": True}, "has none"),
        ({"algo": loops.q_array, "measure": ["q_rms"]}, "measure is not used"),
        ({"algo": lambda n, low, high, rate, env, Qtable: None}, "takes `env` and no table"),
        ({"algo": lambda env, rate: None}, "rate has no default"),
        ({"algo": lambda env, seeds: None}, "seeds is a key or a column"),
        ({"algo": loops.td_returning, "env": "Acrobot-v1"}, "policy needs states"),
    ],
)
def test_bad_input_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        sweep(**keys)


def test_other_names_mean_the_same_keys():
    def echo(
        env,
        n_episodes=7,
        lr=0.25,
        discount_factor=0.5,
        eps=0.125,
        epsilon_decay=0.99,
        seed=0,
        *,
        policy="Mlp",
        plot=1,
    ):
        play(env, n_episodes)
        return np.tile(
            [[lr, discount_factor, eps, epsilon_decay], [seed, n_episodes, plot, len(policy)]],
            (8, 1),
        )

    def given_to(**keys):
        return (
            sweep(algo=echo, env="FrozenLake-v1", seed=9, **keys).values["value"].head(8).tolist()
        )

    assert given_to() == [0.25, 0.5, 0.125, 0.99, 9, 7, 1, 3]
    usual = given_to(alpha=0.1, gamma=0.2, epsilon=0.3, epsilon_decay=0.4, episodes=5)
    theirs = given_to(lr=0.1, discount_factor=0.2, eps=0.3, epsilon_decay=0.4, n_episodes=5)
    assert usual == theirs == [0.1, 0.2, 0.3, 0.4, 9, 5, 1, 3]
    beside = sweep(algo=[echo, "q_learning"], env="FrozenLake-v1", n_episodes=3, seeds=1)
    assert beside.runs["total_episodes"].tolist() == [3, 3]


def test_its_generator_does_not_repeat_the_environments():
    def mirrors(env, episodes, seed):
        rng = np.random.default_rng(seed)
        play(env, episodes)
        return np.full(
            (16, 4),
            float(
                rng.bit_generator.state["state"]["inc"]
                != env.unwrapped.np_random.bit_generator.state["state"]["inc"]
            ),
        )

    assert sweep(algo=mirrors, **LAKE).values["value"].min() == 1


def test_workers_compare_and_check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    file = Path(shutil.copy(LOOPS, "hw.py"))
    keys = {"algo": ["hw.py:with_agent", "hw.py:q_array"], "episodes": 10, "seeds": 4}
    here = sweep(**keys, out="stored", plot=False)
    there = rlbench.sweep(**keys, backend="loky", n_jobs=2, progress=False)
    pd.testing.assert_frame_equal(here.runs, there.runs, check_dtype=False, check_categorical=False)
    assert main(["check", "stored", "exact=true"]) == 0
    file.write_text(file.read_text().replace("gamma * Q[s_next].max()", "0.99 * Q[s_next].max()"))
    assert main(["check", "stored"]) == 1
    assert "update rule has changed" in capsys.readouterr().out

    assert (
        main(
            [
                "compare",
                "algo=hw.py:td_returning,td0",
                "alpha=0.02,0.05,0.1,0.2",
                "episodes=20",
                "seeds=6",
            ]
        )
        == 0
    )
    assert "final_rms, lower is better" in capsys.readouterr().out
    assert (
        main(
            [
                "-m",
                "algo=hw.py:td_returning",
                "alpha=0.02,0.05,0.1,0.2",
                "episodes=5",
                "seeds=3",
                "out=swept",
            ]
        )
        == 0
    )
    assert Path("swept/sensitivity.png").exists()


def dqn(env, total_timesteps, seed, learning_rate=1e-3):
    from stable_baselines3 import DQN

    model = DQN("MlpPolicy", env, learning_rate=learning_rate, learning_starts=50, seed=seed)
    return model.learn(total_timesteps)


def ppo(env, steps):
    from stable_baselines3 import PPO

    return PPO("MlpPolicy", env, n_steps=128, n_epochs=1).learn(steps)


def test_stable_baselines3():
    keys = {"algo": [dqn, ppo], "steps": 200, "env": ["cartpole", "FrozenLake-v1"]}
    runs = sweep(**keys, seeds=2, eval_episodes=2).runs
    assert (runs["status"] == "ok").all() and (runs["total_steps"] == 200).all()
    assert runs["extra_steps"].tolist() == [0] * 4 + [56] * 4
    assert runs["final_eval_return"].notna().all() and runs["greedy_regret"].count() == 4
    again = sweep(**keys, seed=1, eval_episodes=2).runs
    for score in ("mean_episode_length", "final_eval_return"):
        assert again[score].tolist() == runs[score].tolist()[1::2]


def test_contenders_whose_defaults_disagree_get_the_environments_task():
    def other(env, episodes=3, discount=0.5):
        return loops.q_array(env, episodes, gamma=discount)

    def task(*algos):
        found = rlbench.compare(algo=list(algos), env="FrozenLake-v1", seeds=2, progress=False)
        return set(found.winners.settings[["gamma", "episodes"]].itertuples(index=False))

    assert task(other, loops.with_agent) == task(other, "sarsa") == {(0.99, 500)}
    assert task(other, partial(other)) == {(0.5, 3)}


@pytest.mark.parametrize("episodes", [11, 16])
def test_a_list_of_returns_is_not_taken_for_v(episodes):
    def only_returns(env, episodes):
        play(env, episodes)
        return [0.5] * episodes

    def returns_first(policy, env, episodes):
        return only_returns(env, episodes), np.full(env.observation_space.n, 2.5)

    world = rlbench.Mdp.from_arrays(np.eye(episodes)[None, [-1] * episodes], np.zeros(episodes))
    keys = {"env": world, "episodes": episodes, "seeds": 1}
    assert "final_rms" not in sweep(algo=only_returns, **keys).runs
    assert sweep(algo=returns_first, **keys).runs["final_rms"].item() == 2.5


def test_two_tables_are_scored_by_their_mean():
    def double(env, episodes):
        play(env, episodes)
        Q1, Q2 = LAKE_Q + 1.5, LAKE_Q - 1.5
        return Q1, Q2

    assert set(sweep(algo=double, **LAKE).values["value"]) == {-1, 2}


def test_test_episodes_use_none_of_a_budget_of_steps():
    def tested(env, episodes, tests=0, in_copy=False):
        Q = loops.q_array(env, episodes)
        play(copy.deepcopy(env) if in_copy else env, tests, lambda s: 0)  # which never ends
        return Q

    runs = sweep(algo=tested, tests=[0, 10], in_copy=[False, True], steps=700, seeds=1).runs
    assert runs["extra_steps"].tolist() == [0, 0, 10 * 701, 0]
    assert (runs[["total_episodes", "mean_episode_return", "q_rms"]].nunique() == 1).all()


def test_a_function_that_repeats_its_budget_is_scored_by_its_episodes(caplog):
    result = sweep(
        algo=lambda env, episodes: loops.q_array(env, 5 * episodes), **LAKE | {"episodes": 50}
    )
    assert result.runs["status"].item() == "ok" and "q_rms" not in result.runs
    assert "Test episodes count too" in caplog.text


def test_models_see_observations_as_they_did_in_training():
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    def balancing(network, sign):
        with torch.no_grad():
            network.weight[:] = sign * torch.tensor([[0, 0, 0, 0], [0.01, 0.1, 1, 0.3]])
            network.bias[:] = 0

    def network(env, steps):
        by_steps(env, steps)
        balancing(linear := torch.nn.Linear(4, 2), 1)
        return linear

    def wrapped(env, steps):
        env = gymnasium.wrappers.TransformObservation(env, np.negative, env.observation_space)
        vector = VecNormalize(DummyVecEnv([lambda: env]), norm_reward=False)
        model = DQN("MlpPolicy", vector, policy_kwargs={"net_arch": []}).learn(steps)
        balancing(model.q_net.q_net[0], -1)
        vector.obs_rms.mean[:], vector.obs_rms.var[:] = [0, 0, 1, 0], 1
        model.q_net.q_net[0].bias.data[1] = -1  # right only if that mean is subtracted
        return model

    runs = sweep(algo=[network, wrapped], env="cartpole", steps=8, eval_episodes=1, seeds=1).runs
    assert runs["final_eval_return"].tolist() == [500, 500]


def test_a_global_gamma_is_the_one_that_it_is_scored_at(caplog):
    keys = {"algo": loops.with_global_table, "env": "FrozenLake-v1", "episodes": 2, "seeds": 1}
    assert sweep(**keys).settings["gamma"].item() == loops.GAMMA != 0.99
    assert "takes no gamma" not in caplog.text
    sweep(**keys, gamma=0.5)
    assert "takes no gamma, and is scored at gamma=0.5" in caplog.text


def test_so_is_a_gamma_that_it_sets_itself():
    def sets_it(env, episodes):
        alpha, gamma = 0.5, 0.75
        return loops.q_array(env, episodes, alpha, gamma)

    def keeps_a_product(env, episodes):
        discount = 1.0
        return loops.q_array(env, episodes) * discount

    result = sweep(algo=[sets_it, keeps_a_product], env="FrozenLake-v1", episodes=2, seeds=1)
    assert result.settings["gamma"].tolist() == [0.75, 0.99]


def test_a_comparison_says_who_went_past_the_budget():
    def goes_on(env, episodes):
        play(env, episodes + 3)

    found = rlbench.compare(algo=[goes_on, by_episodes], env=scripted(2), episodes=5, seeds=2)
    assert (
        "A run of goes_on took 6 steps past" in str(found) and str(found).count("steps past") == 1
    )
