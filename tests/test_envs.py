"""Each built-in problem against values known from elsewhere, and the checks on options."""

import subprocess
import sys

import numpy as np
import pytest
from problems import CONFIGS, DATA, load, outcomes

from rlbench import exact
from rlbench.envs.model import Mdp
from rlbench.envs.policies import uniform
from rlbench.errors import InputError
from rlbench.sources import ROOT

BUILT_IN = [name for name, config in CONFIGS.items() if "source" not in config]
MDPS = [name for name in BUILT_IN if isinstance(load(name), Mdp)]


def values(mdp, policy, gamma=1.0):
    return dict(zip(mdp.states, exact.policy_values(mdp, policy, gamma), strict=True))


def best(mdp, gamma=1.0):
    starts = mdp.start > 0
    return mdp.start[starts] @ exact.optimal_q(mdp, gamma)[starts].max(axis=1)


@pytest.mark.parametrize(
    "env", [*MDPS, DATA / "mdp.csv", DATA / "maze.txt", "Taxi-v4", "CliffWalkingSlippery-v1"]
)
def test_tables_keep_the_contract(env):
    mdp = load(env)
    pair = np.repeat(np.arange(mdp.legal.size), np.diff(mdp.first_outcome))
    totals = np.bincount(pair, mdp.probability, mdp.legal.size)
    np.testing.assert_allclose(totals, mdp.legal.ravel(), atol=1e-12)
    assert (mdp.probability > 0).all()
    assert (mdp.legal[:, :-1] >= mdp.legal[:, 1:]).all()
    assert mdp.action_counts[mdp.next_state[~mdp.terminated]].all()
    assert mdp.action_counts[mdp.start > 0].all()
    assert mdp.start.sum() == pytest.approx(1)
    assert len(set(mdp.states)) == len(mdp.states) == len(mdp.action_ids)
    for column in (mdp.start, mdp.first_outcome, mdp.next_state, mdp.reward, mdp.reward_sd):
        assert column.flags.c_contiguous and column.flags.writeable and column.itemsize == 8


def test_built_ins_import_nothing_slow():
    script = (
        "import sys; from rlbench.envs import catalog, policies\n"
        f"for config in {[CONFIGS[name] for name in BUILT_IN]}: catalog.load_problem(config)\n"
        "print({'pandas', 'scipy', 'gymnasium', 'numba', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).strip() == b"set()"


def test_random_walk_has_the_books_values():
    walk = load("random_walk")
    expected = {name: k / 6 for k, name in enumerate("ABCDE", start=1)}
    assert values(walk, uniform(walk)) == pytest.approx(expected | {"end": 0})
    assert walk.states[walk.start.argmax()] == "C"


@pytest.mark.parametrize("size", [1, 2, 19, 27, 101])
def test_any_walk_is_linear_between_its_end_rewards(size):
    walk = load("random_walk19", size=size)
    v = exact.policy_values(walk, uniform(walk), 1.0)[:size]
    np.testing.assert_allclose(v, np.linspace(-1, 1, size + 2)[1:-1], atol=1e-10)


@pytest.mark.parametrize(
    ("env", "options", "gamma", "value"),
    [
        ("cliff_walking", {}, 1, -13),
        ("cliff_walking", {"start": "r0c11"}, 1, -3),
        ("windy_gridworld", {}, 1, -15),
        ("windy_gridworld", {"king_moves": True}, 1, -7),
        ("maximization_bias", {}, 1, 0),
        ("maximization_bias", {"start": "B"}, 1, -0.1),
        (DATA / "maze.txt", {}, 1, -11),
        (DATA / "mdp.csv", {}, 0.9, 26.788991),
        (DATA / "mdp.csv", {"start": "worn"}, 0.9, 23.119266),
        ("FrozenLake-v1", {}, 0.99, 0.542026),
        ("FrozenLake-v1", {"is_slippery": False, "start": 14}, 0.99, 1),
        ("CliffWalking-v1", {}, 1, -13),
        ("Taxi-v4", {}, 0.99, 6.327464),
    ],
)
def test_optimal_value_at_the_start(env, options, gamma, value):
    assert best(load(env, **options), gamma) == pytest.approx(value, abs=5e-7)


def test_a_fall_returns_to_the_start_and_goes_on():
    cliff = load("cliff_walking")
    assert outcomes(cliff, "r2c5", "down") == [("r3c0", 1, -100, False)]
    policy = exact.greedy_policy(cliff, exact.optimal_q(cliff, 1.0), 0.1)
    assert values(cliff, policy)["r3c0"] == pytest.approx(-50.80, abs=0.005)


def test_wind_is_that_of_the_column_left_and_is_clipped_once():
    windy = load("windy_gridworld")
    assert outcomes(windy, "r3c2", "right")[0][0] == "r3c3"
    assert outcomes(windy, "r6c3", "down")[0][0] == "r6c3"
    policy = exact.greedy_policy(windy, exact.best_soft_q(windy, 1.0, 0.1), 0.1)
    assert values(windy, policy)["r3c0"] == pytest.approx(-17.048, abs=0.0005)


def test_blackjack_sticking_on_twenty():
    game = load("blackjack")
    v = values(game, game.policies["stick20"])
    assert np.count_nonzero(game.action_counts) == 200
    assert v["soft13_vs_2"] == pytest.approx(-0.277204, abs=5e-7)
    hard = [v["hard21_vs_2"], v["hard20_vs_ace"], v["hard19_vs_2"], v["hard12_vs_10"]]
    assert hard == pytest.approx([0.8820, 0.1461, -0.7291, -0.5705], abs=5e-5)
    # Only a pair of aces makes soft 12.
    assert game.start[game.states.index("soft12_vs_10")] == pytest.approx(4 / 13**3)


@pytest.mark.parametrize(
    ("hand", "lowest"),
    [
        ("hard", [17, 13, 13, 12, 12, 12, 17, 17, 17, 17]),
        ("soft", [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]),
    ],
)
def test_blackjack_optimal_policy(hand, lowest):
    game = load("blackjack")
    choice = dict(zip(game.states, exact.optimal_q(game, 1.0).argmax(axis=1), strict=True))
    for shown, least in zip(["ace", *range(2, 11)], lowest, strict=True):
        for total in range(12, 22):
            action = game.actions[choice[f"{hand}{total}_vs_{shown}"]]
            assert action == ("stick" if total >= least else "hit")


def test_one_state_loop():
    loop = load("one_state_loop")
    assert values(loop, loop.policies["left"])["s"] == pytest.approx(1)
    assert values(loop, uniform(loop))["s"] == pytest.approx(0.05 / (1 - 0.45))


def test_only_the_second_state_of_maximization_bias_is_noisy():
    mdp = load("maximization_bias", reward_sd=2)
    assert list(mdp.action_counts) == [2, 10, 0]
    assert list(mdp.reward_sd) == [0, 0] + [2] * 10


def test_driving_home_has_the_books_errors():
    log = load("driving_home")
    v = log.initial_values[[*log.state, *log.last_state]]
    assert list(np.cumsum(log.reward[::-1])[::-1] - v[:-1]) == [13, 3, 8, 3, 0]
    assert list(log.reward + v[1:] - v[:-1]) == [10, -5, 5, 3, 0]


def test_ab_has_the_books_episodes():
    log = load("ab")
    assert list(np.diff(log.first_step)) == [2] + [1] * 7
    assert list(log.reward[:2]) == [0, 0]
    assert log.reward[log.state == log.states.index("B")].mean() == 0.75


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("random_walk", {"sise": 3}, "no option env.sise. Did you mean size?"),
        ("random_walk", {"size": 0}, "env.size must be a whole number from 1 to 1,000,000"),
        ("random_walk", {"size": 10**400}, "env.size must be"),
        ("random_walk", {"size": 2.5}, "env.size must be"),
        ("random_walk", {"size": True}, "env.size must be"),
        ("random_walk", {"size": "five"}, "env.size must be"),
        ("random_walk", {"left_reward": float("nan")}, "env.left_reward must be a number"),
        ("random_walk", {"builder": "walks.nothing"}, "env.builder must be"),
        ("random_walk", {"builder": "nowhere.walk"}, "env.builder must be"),
        ("random_walk", {"start": "end"}, "has no actions"),
        ("blackjack", {"start": "soft13_vs2"}, "Did you mean soft13_vs_2?"),
        ("windy_gridworld", {"king_moves": "flase"}, "must be true or false"),
        ("maximization_bias", {"reward_sd": -1}, "env.reward_sd must be a number from 0"),
        ("ab", {"start": "A"}, "needs a table of transitions"),
        ("mdp_file", {}, "Expected the path of a file"),
        ("gymnasium", {}, "Give a Gymnasium id"),
    ],
)
def test_bad_options(env, options, message):
    with pytest.raises(InputError) as raised:
        load(env, **options)
    assert message in str(raised.value)
