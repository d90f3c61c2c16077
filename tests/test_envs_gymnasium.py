"""Gymnasium's environments as our problems, and our problems as its environments."""

import pickle
import subprocess
import sys
from collections import Counter
from functools import partial
from itertools import product

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib.externals.loky.backend.reduction import dumps
from problems import CONFIGS, DATA, load, outcomes

import rlbench
from rlbench import exact
from rlbench.envs.catalog import config_for
from rlbench.envs.gym_env import MdpEnv
from rlbench.envs.model import Mdp, Stepped
from rlbench.errors import InputError, UnknownEnvironment
from rlbench.sources import ROOT

OURS = [name for name in gymnasium.registry if name.startswith("rlbench/")]


class Echo(gymnasium.Env):
    """Pays the number of the action taken."""

    def __init__(self, space=None, actions=None):
        self.observation_space = spaces.Discrete(2) if space is None else space
        self.action_space = actions or spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), action, False, False, {}


def assert_frequency(count, trials, chance):
    # Five standard errors, and one count for the rarest: thousands of these are checked.
    assert abs(count - trials * chance) <= 5 * np.sqrt(trials * chance * abs(1 - chance)) + 1


@pytest.mark.parametrize(
    ("env_id", "options", "trials"),
    [
        ("FrozenLake-v1", {}, 200),
        ("FrozenLake-v1", {"desc": ["SFH", "SFF", "HFG"], "success_rate": 0.7}, 200),
        ("CliffWalking-v1", {}, 1),
        ("CliffWalkingSlippery-v1", {}, 100),
        ("Taxi-v4", {}, 1),
        ("Taxi-v4", {"is_rainy": True}, 10),
    ],
)
def test_tables_agree_with_stepping(env_id, options, trials):
    mdp, env = load(env_id, **options), gymnasium.make(env_id, **options).unwrapped
    env.reset(seed=0)
    assert {env.reset()[0] for _ in range(4000)} == set(np.flatnonzero(mdp.start))
    for state, action in np.argwhere(mdp.legal):
        seen, expected = Counter(), Counter()
        for _ in range(trials):
            env.s = state
            reached, reward, terminated, _, _ = env.step(action)
            seen[str(reached), reward, terminated] += 1
        for reached, chance, reward, terminated in outcomes(mdp, str(state), str(action)):
            expected[reached, reward, terminated] += chance
        assert seen.keys() <= expected.keys()
        for outcome, chance in expected.items():
            assert_frequency(seen[outcome], trials, chance)


def test_our_cliff_is_gymnasiums():
    ours, theirs = load("cliff_walking"), load("CliffWalking-v1")
    name = {state: "r{}c{}".format(*cell) for state, cell in theirs.grid.cells.items()}
    direction = {move: action for action, move in ours.grid.moves.items()}
    assert theirs.legal.sum() == ours.legal.sum() == 37 * 4
    for state, action in np.argwhere(theirs.legal).astype(str):
        expected = [(name[to], *rest) for to, *rest in outcomes(theirs, state, action)]
        assert outcomes(ours, name[state], direction[theirs.grid.moves[action]]) == expected


def test_our_blackjack_is_worth_what_gymnasiums_pays_without_naturals():
    game, env = load("blackjack"), gymnasium.make("Blackjack-v1", sab=False, natural=False)
    env.reset(seed=0)
    rewards = []
    for _ in range(10_000):
        seen, done = env.reset()[0], False
        while not done:
            seen, reward, done, _, _ = env.step(int(seen[0] < 20))
        rewards.append(reward)
    value = game.start @ exact.policy_values(game, game.policies["stick20"], 1.0)
    assert np.mean(rewards) == pytest.approx(value, abs=4 * np.std(rewards) / 100)


def test_the_lakes_grid_matches_its_moves():
    lake = load("FrozenLake-v1", is_slippery=False)
    assert lake.grid.rows == ("S...", ".H.H", "...H", "H..G")
    assert list(np.flatnonzero(lake.action_counts == 0)) == [5, 7, 11, 12, 15]
    for action, (down, right) in lake.grid.moves.items():
        assert lake.grid.cells[outcomes(lake, "9", action)[0][0]] == (2 + down, 1 + right)


def test_time_limits_are_recorded_and_removed():
    assert load("FrozenLake-v1").time_limit == 100
    assert load("FrozenLake", max_episode_steps=7).time_limit == 7
    assert load("CliffWalking-v1").time_limit is None
    problem = load(lambda: wrappers.TransformReward(wrappers.TimeLimit(Echo(), 3), lambda r: -r))
    env = problem.make()
    env.reset()
    assert problem.time_limit == 3
    assert [env.step(1)[1:4] for _ in range(5)] == [(-1, False, False)] * 5


def test_a_time_limit_stays_under_a_wrapper_that_skips_steps():
    class Twice(gymnasium.Wrapper):
        def step(self, action):
            self.env.step(action)
            return self.env.step(action)

    env = load(lambda: Twice(wrappers.TimeLimit(Echo(), 4))).make()
    env.reset()
    assert [env.step(0)[3] for _ in range(2)] == [False, True]


class Generous(FrozenLakeEnv):
    def step(self, a):
        state, reward, *rest = super().step(a)
        return state, reward + 1, *rest


class Small(FrozenLakeEnv):
    def __init__(self):
        super().__init__(desc=["SG"])


def patched():
    env = FrozenLakeEnv()
    env.reset = lambda **_: (1, {})
    return env


@pytest.mark.parametrize(
    ("source", "options", "kind"),
    [
        (partial(gymnasium.make, "FrozenLake-v1"), {}, Mdp),
        (Small, {}, Mdp),
        ("rlbench/CliffWalking-v0", {}, Mdp),
        ("Taxi-v4", {"fickle_passenger": True}, Stepped),
        (Generous, {}, Stepped),
        (patched, {}, Stepped),
        (lambda: wrappers.ClipReward(gymnasium.make("CliffWalking-v1"), -1, 1), {}, Stepped),
    ],
)
def test_a_table_is_used_only_where_it_is_the_whole_truth(source, options, kind):
    assert type(load(source, **options)) is kind


@pytest.mark.parametrize(
    ("space", "inside", "outside"),
    [
        (spaces.Discrete(3, start=-1), [-1, np.int64(0), np.array(1)], [-2, 2, 0.5, None]),
        (
            spaces.Tuple([spaces.Discrete(2, start=5), spaces.Discrete(3)]),
            list(product([5, 6], range(3))),
            [(5, 3), (4, 0), (5,), (5, 0, 0), (5, 0.5), (5, np.nan), 5],
        ),
        (
            spaces.MultiDiscrete([2, 3], start=[0, -1]),
            np.array(list(product(range(2), [-1, 0, 1]))),
            np.array([[0, 2], [-1, 0]]),
        ),
        (spaces.MultiBinary(2), np.array(list(product([0, 1], repeat=2))), [np.array([0, 2])]),
    ],
)
def test_discrete_observations_are_numbered_in_order(space, inside, outside):
    problem = load(partial(Echo, space))
    assert list(problem.states) == ["_".join(map(str, np.ravel(seen))) for seen in inside]
    for _ in range(2):  # the second pass is served from memory
        assert [problem.encode(seen) for seen in inside] == list(range(len(inside)))
    for seen in outside:
        with pytest.raises(InputError, match="outside its space"):
            problem.encode(seen)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.tuples(st.integers(1, 5), st.integers(1, 5)), st.floats(-4, 4), st.floats(-1e9, 1e9))
def test_bins_agree_with_numpy(bins, x, y):
    box = spaces.Box(np.array([-4, -np.inf]), np.array([4, np.inf]), dtype=np.float64)
    problem = load(partial(Echo, box), bins=list(bins), low=[None, -1], high=[None, 2])
    row = np.digitize(x, np.linspace(-4, 4, bins[0] + 1)[1:-1])
    column = np.digitize(y, np.linspace(-1, 2, bins[1] + 1)[1:-1])
    assert problem.states[problem.encode(np.array([x, y]))] == f"{row}_{column}"


@pytest.mark.parametrize("seen", [[5, 0, 0, 0], [0, np.nan, 0, 0], [0, 0, -1, 0], [0, 0, 0]])
def test_an_observation_outside_its_box_is_an_error(seen):
    with pytest.raises(InputError, match="outside its space"):
        load("cartpole").encode(np.array(seen))


def test_a_box_without_bins_has_no_states():
    problem = load("CartPole-v1")
    assert (problem.encode, len(problem.states), problem.actions) == (None, 0, ("0", "1"))
    assert (problem.time_limit, problem.solved) == (500, (475, 500))


def test_actions_are_numbered_from_zero():
    problem = load(partial(Echo, actions=spaces.Discrete(3, start=-1)))
    assert problem.actions == ("-1", "0", "1")
    assert [problem.make().step(action)[1] for action in range(3)] == [-1, 0, 1]


@pytest.mark.parametrize("source", ["cartpole", "Blackjack-v1", lambda: Generous()])
def test_stepped_problems_can_be_sent_to_workers(source):
    problem = load(source)
    first, second = (
        each.encode(each.make().reset(seed=3)[0])
        for each in (problem, pickle.loads(dumps(problem)))
    )
    assert first == second


SHARED = Echo()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("Pendulum-v1", {}, "must be Discrete"),
        ("FrozenLake-v1", {"slippery": False}, "Did you mean is_slippery?"),
        ("FrozenLake-v1", {"is_slippery": "no"}, "must be true or false"),
        ("FrozenLake-v1", {"map_name": "5x5"}, "Cannot make FrozenLake-v1: KeyError"),
        ("FrozenLake-v1", {"map_name": None}, "different each time"),
        ("FrozenLake-v1", {"success_rate": 2}, "not probabilities"),
        ("FrozenLake-v1", {"bins": 3}, "need a Box"),
        ("CartPole-v1", {"bins": 3}, "need env.low and env.high"),
        ("cartpole", {"bins": [3, 3]}, "a list of 4 numbers"),
        ("cartpole", {"bins": 2.5}, "whole numbers"),
        ("cartpole", {"bins": 1000}, "limit of 2,000,000 states"),
        ("cartpole", {"bins": 10**400}, "limit of 2,000,000 states"),
        ("cartpole", {"low": 1, "high": 1}, "env.low must be below env.high"),
        ("no_such_module:Task-v0", {}, "cannot import no_such_module"),
        (lambda: 3, {}, "must return a gymnasium.Env"),
        (lambda: SHARED, {}, "must return a new environment"),
        (SHARED, {}, "a function that returns"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(InputError) as raised:
        load(source, **options)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Dict({"x": spaces.Discrete(2)}), "has observations in Dict"),
        (spaces.MultiDiscrete([1000] * 9), "the limit is 2,000,000"),
    ],
)
def test_a_table_refuses_observations_that_only_a_network_can_take(space, message):
    with pytest.raises(InputError, match=message):
        rlbench.sweep(algo="sarsa", env=partial(Echo, space))


def test_an_unknown_id_carries_the_known_ones():
    with pytest.raises(UnknownEnvironment, match="Did you mean FrozenLake-v1") as raised:
        config_for("frozenlake-v1")
    assert {"Taxi-v4", "rlbench/Blackjack-v0"} <= set(raised.value.known)


def test_every_built_in_mdp_is_registered():
    names = "Blackjack CliffWalking MaximizationBias OneStateLoop Ring RandomWalk RandomWalk19"
    assert set(OURS) >= {f"rlbench/{name}-v0" for name in [*names.split(), "WindyGridworld"]}
    tables = [name for name, config in CONFIGS.items() if "source" not in config]
    assert "rlbench/MountainCar-v0" in OURS  # which is no table
    assert len(OURS) - 1 == sum(isinstance(load(name), Mdp) for name in tables)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", OURS)
def test_registered_environments_pass_the_checker(env_id):
    check_env(gymnasium.make(env_id).unwrapped)


def test_the_module_prefix_registers_them():
    script = (
        "import gymnasium\n"
        "env = gymnasium.make('rlbench.envs.gym_env:rlbench/RandomWalk-v0', size=9)\n"
        "print(env.reset()[0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).strip() == b"4"


def test_mdp_env_samples_its_table():
    env = MdpEnv(load(DATA / "mdp.csv", start="worn"))
    env.reset(seed=0)
    seen = Counter((env.reset()[0], *env.step(1)[:3]) for _ in range(2000))
    assert seen.keys() == {(1, 0, 0, False), (1, 1, 0, False)}
    assert_frequency(seen[1, 0, 0, False], 2000, 0.7)


def test_mdp_env_wraps_illegal_actions_and_adds_noise():
    env = MdpEnv(load("maximization_bias"))
    assert list(env.reset(seed=0)[1]["action_mask"]) == [1, 1] + [0] * 8
    assert env.step(9)[:3] == (2, 0, True)
    rewards = [(env.reset(), env.step(8), env.step(9))[-1][1] for _ in range(4000)]
    assert (np.mean(rewards), np.std(rewards)) == pytest.approx((-0.1, 1), abs=0.06)
    with pytest.raises(gymnasium.error.InvalidAction):
        env.step(10)
