"""Environments as people write them: their random numbers, masks, spaces and wrappers."""

import random
from importlib.util import find_spec

import gymnasium
import numpy as np
import odd_envs
import pytest
from gymnasium import wrappers
from odd_envs import FarParity, Gate, Lottery, NamedParity, Parity, Timed

import rlbench
from rlbench.cli.main import main
from rlbench.policy import load_policy

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
TABLE = {"algo": "q_learning", "episodes": 20}
NETWORK = {"algo": "dqn", "steps": 600, "learning_starts": 20, "train_every": 2, "lr": 0.02}
NETWORK |= {"batch_size": 16, "target_period": 10, "eval_episodes": 2, "record_every": 300}
BRIEF = NETWORK | {"steps": 40, "record_every": 20}
NOISY = [kind for name, kind in vars(odd_envs).items() if name.startswith(("From", "DrawnOnce"))]
NOISY.remove(odd_envs.FromClock)


def play(env, policy, with_info=False):
    (observation, info), total, ended = env.reset(seed=0), 0.0, False
    while not ended:
        action = policy(observation, info) if with_info else policy(observation)
        observation, reward, ended, _, info = env.step(action)
        total += reward
    return total


@needs_torch
@pytest.mark.parametrize("keys", [TABLE, BRIEF], ids=["table", "network"])
@pytest.mark.parametrize("env", NOISY)
def test_a_run_depends_on_its_seed_alone_and_seeds_differ(env, keys):
    def states():
        return np.random.get_state()[1].tolist(), random.getstate(), repr(module.state)

    module, seeds = odd_envs.MODULE_GENERATOR.bit_generator, [0, 1, 2, 2**40]
    before = states()
    together = rlbench.sweep(env=env, **keys, seed=seeds).runs.filter(like="mean_").iloc[:, 0]
    assert states() == before or env is odd_envs.DrawnOnce  # making it draws, as it would anywhere
    np.random.seed(), random.seed(), odd_envs.MODULE_GENERATOR.random()
    alone = rlbench.sweep(env=env, **keys, seed=2).runs.filter(like="mean_").iloc[:, 0]
    assert together.nunique() == len(seeds) and together.round(1).nunique() > 1
    assert alone[0] == together[2]


@needs_torch
def test_evaluating_takes_no_numbers_from_a_global_generator_that_training_uses():
    keys = BRIEF | {"env": odd_envs.FromNumpy, "seeds": 1}
    rare, often = (rlbench.sweep(**keys | {"record_every": n}).networks() for n in (40, 5))
    np.testing.assert_array_equal(rare["0.weight"], often["0.weight"])


@needs_torch
def test_a_network_is_evaluated_on_the_task_that_it_trained_on():
    keys = NETWORK | {"env": odd_envs.DrawnOnce, "seeds": 3, "eval_episodes": 8}
    result = rlbench.sweep(**keys)
    learned = [result.policy(seed).values(0).max() for seed in range(3)]
    assert result.runs.final_eval_return.tolist() == pytest.approx(learned, abs=0.05)


@pytest.mark.parametrize(
    ("env", "cause"),
    [(odd_envs.FromClock, "plays differently"), (odd_envs.SameEveryEpisode, "a constant")],
)
def test_noise_that_no_seed_governs_is_refused(env, cause):
    with pytest.raises(rlbench.InputError, match=cause):
        rlbench.sweep(env=env, **TABLE)


def plain_mean(V, states, actions, rewards, terminated, N):
    N[0] += len({0})
    V[0] += (rewards[0] - V[0]) / N[0] + 0 * len(dir())


def test_a_users_function_sees_the_same_noise_as_a_built_in():
    keys = {"env": odd_envs.FromNumpy, "seeds": 3, "episodes": 5}
    mine = rlbench.sweep(algo=plain_mean, **keys).values.value
    assert mine.tolist() == rlbench.sweep(algo="mc", alpha="1/N", **keys).values.value.tolist()


@pytest.mark.parametrize("algo", ["q_learning", "expected_sarsa", "double_q", "sarsa_lambda"])
def test_control_keeps_to_the_mask(algo):
    result = rlbench.sweep(algo=algo, env=Gate, gamma=1, epsilon=0.5, alpha="1/N**0.7", seeds=8)
    assert set(result.runs.status) == {"ok"}
    assert set(result.history.episode_return) == {-4, -5, -6, -7}
    Q = result.values.value.to_numpy().reshape(3, 4)
    onward = -2 if algo in ("q_learning", "double_q") else -2.5
    expected = [[-np.inf, onward - 3, onward - 2, -np.inf], [-4, -np.inf, -2, -np.inf]]
    np.testing.assert_allclose(Q[:2], expected, atol=0.15)


def test_a_mask_can_be_switched_off_and_is_off_for_taxis_table():
    assert rlbench.sweep("env.mask=false", env=Gate, **TABLE).history.episode_return.max() == 200
    taxi = {"env": "Taxi-v4", "seeds": 1, **TABLE}
    plain, masked = rlbench.sweep(**taxi).values, rlbench.sweep("env.mask=true", **taxi).values
    env = gymnasium.make("Taxi-v4").unwrapped
    assert len(plain) == 6 * plain.state.nunique()
    assert len(masked) == sum(env.action_mask(int(s)).sum() for s in plain.state.unique())


def test_prediction_shares_a_policy_among_the_legal_actions():
    keys = {"env": Gate, "gamma": 1, "alpha": "1/N", "seeds": 20}
    values = rlbench.sweep(algo=["mc", "off_policy_mc"], **keys).values.value
    assert values.tolist() == pytest.approx([-5.5, -3, 0] * 2, abs=0.05)


def test_a_target_takes_the_best_of_the_actions_that_are_legal_now():
    result = rlbench.sweep(algo="q_learning", env=Lottery, gamma=1, alpha="1/N", seeds=20)
    assert set(result.history.episode_return) == {-7, -8}
    assert result.values.value[0] == pytest.approx(-7.5, abs=0.05)


@needs_torch
@pytest.mark.parametrize("double", [False, True])
def test_a_network_keeps_to_the_mask_and_so_does_its_policy(double):
    result = rlbench.sweep(env=Gate, **NETWORK, gamma=1, seeds=2, double=double)
    assert result.runs.final_eval_return.tolist() == [-4, -4]
    assert play(Gate(), result.policy()) == play(Gate(), result.policy(), with_info=True) == -4
    assert result.policy().values(0) == pytest.approx([-np.inf, -5, -4, -np.inf], abs=0.1)
    assert play(Lottery(), result.policy(), with_info=True) < 0


@needs_torch
@pytest.mark.parametrize("env", [Parity, NamedParity, "odd_envs:Parity-v0", "Parity"])
def test_a_saved_policy_plays_as_it_was_scored(env, tmp_path, capsys):
    result = rlbench.sweep(env=env, **NETWORK, seeds=1, out=tmp_path, plot=False)
    assert result.runs.final_eval_return[0] == 3
    from_file = load_policy(tmp_path / "networks/0.safetensors")
    for policy in (result.policy(), rlbench.load(tmp_path).policy(), from_file):
        assert play(env() if callable(env) else Parity(), policy) == 3
    assert main(["gif", str(tmp_path)]) == 2 * callable(env)
    assert ("Python function" if callable(env) else "scored 3") in "".join(capsys.readouterr())


def normalized():
    return wrappers.NormalizeObservation(FarParity())


def clipped():
    env = normalized()
    return wrappers.TransformObservation(env, lambda x: x.clip(-5, 5), env.observation_space)


@needs_torch
def test_evaluation_and_the_policy_use_the_statistics_of_training():
    result = rlbench.sweep(env=[normalized, clipped], **NETWORK, seeds=2)
    assert result.runs.final_eval_return.tolist() == [3] * 4
    assert play(FarParity(), result.policy()) == 3
    for setting, env in enumerate((normalized(), clipped())):
        assert play(env, result.policy(setting=setting, env=env)) == 3
    with pytest.raises(rlbench.InputError, match="env="):
        result.policy(setting=1)


@needs_torch
@pytest.mark.parametrize(
    ("length", "keys", "earned", "cut"),
    [
        (2500, {}, 2500, 0),
        (12_000, {"steps": 12_000, "train_every": 6000, "record_every": 12_000}, 12_000, 0),
        (None, {}, 10_000, 2),
        (None, {"eval_steps": 7}, 7, 2),
        (None, {"max_episode_steps": 1500}, 1500, None),
    ],
)
def test_an_evaluation_runs_to_its_end_or_says_that_it_did_not(length, keys, earned, cut):
    keys = BRIEF | {"record_every": 40, "seeds": 1, "env.length": length} | keys
    result = rlbench.sweep(env=Timed, **keys)
    assert result.runs.final_eval_return[0] == earned
    assert result.runs.get("truncated_evaluations", [None])[0] == cut
    assert ("eval_steps" in str(result).split("\n\n")[-1]) == bool(cut)


@needs_torch
def test_an_mdps_evaluation_has_room_for_its_optimal_policy(tmp_path):
    rows = [f"{s},go,{s + 1},1,1,{s == 1499}" for s in range(1500)]
    file = tmp_path / "long.csv"
    file.write_text("\n".join(["state,action,next_state,probability,reward,terminated", *rows]))
    result = rlbench.sweep(env=file, **BRIEF | {"record_every": 40}, seeds=1)
    assert result.runs.final_eval_return[0] == result.truth.value[0] == 1500


@needs_torch
@pytest.mark.parametrize(
    ("keys", "has_threshold"),
    [
        ({}, True),
        ({"max_episode_steps": 200}, False),
        ({"env.max_episode_steps": 200}, False),
        ({"eval_steps": 200}, False),
        ({"env.sutton_barto_reward": True}, False),
        ({"max_episode_steps": 200, "eval_steps": 500}, True),
        ({"max_episode_steps": 200, "solved_return": 195}, True),
        ({"env": lambda: wrappers.ClipReward(gymnasium.make("CartPole-v1"), 0, 0.1)}, False),
    ],
)
def test_a_threshold_goes_with_its_time_limit_and_rewards(keys, has_threshold):
    runs = rlbench.sweep(**BRIEF | {"env": "CartPole-v1", "seeds": 1} | keys).runs
    assert ("solved" in runs) == has_threshold
