"""MDPs as people have them: short files, arrays, maps, and an environment's own table."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import load, outcomes
from scipy import sparse

import rlbench
from rlbench import InputError, Mdp, exact
from rlbench.configure.request import from_overrides
from rlbench.envs.model import Stepped


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "mine.txt").write_text(text)
        return tmp_path / "mine.txt"

    return save


def best_values(mdp, gamma):
    q = np.where(mdp.legal, exact.optimal_q(mdp, gamma), -np.inf).max(axis=1)
    return {state: v for state, v in zip(mdp.states, q, strict=True) if np.isfinite(v)}


def test_a_file_without_terminated_may_never_end(saved):
    rows = "low,wait,low,1,1\nlow,climb,high,1,0\nhigh,wait,high,1,3\n"
    mdp = load(saved("state,action,next_state,probability,reward\n" + rows))
    assert not mdp.terminated.any()
    assert best_values(mdp, 0.9) == pytest.approx({"low": 27, "high": 30})


@pytest.mark.parametrize(
    "text",
    [
        "state,next_state,probability,reward,terminated\nA,B,1,-2,false\nB,end,1,10,true\n",
        "state,next_state,probability,reward,done\nA,B,1,-2,0\nB,A,1,10,1\n",
        "s,sp,p,r\nA,B,1,-2\nB,end,1,10\n",
        "s,sp,p,r\nA,B,1,-2\nB,end,1,10\nend,end,1,0\nend,A,0,5\n",
    ],
)
def test_a_chain_needs_no_actions_and_ends_where_nothing_follows(saved, text):
    values = rlbench.sweep(env=saved(text), gamma=0.9, alpha=1, init=5, episodes=2, seeds=1).values
    assert values.exact[:2].tolist() == values.value[:2].tolist() == [7, 10]


@pytest.mark.parametrize(
    ("typed", "chances"),
    [
        ("{007:0.25,é 1:3/4}", [0.25, 0.75, 0]),
        ("{'a,b': 1, 007: 0}", [0, 0, 1]),
        ("[007, 'a,b']", [0.5, 0, 0.5]),
        ("007", [1, 0, 0]),
    ],
)
def test_several_starts(saved, typed, chances):
    file = saved('s,sp,p,r\n007,T,1,4\né 1,T,1,8\n"a,b",T,1,16\n')
    (start,) = from_overrides([f"env.start={typed}"], multirun=False)["env.start"]
    assert load(file, start=start).start.tolist() == [*chances, 0]


def test_starts_are_drawn_swept_stored_and_checked(saved, tmp_path):
    keys = {"algo": "q_learning", "env": saved("s,sp,p,r\n1,T,1,4\n2,T,1,8\n"), "plot": False}
    keys |= {"out": tmp_path / "out", "episodes": 400, "seeds": 10}
    result = rlbench.sweep(**keys, **{"env.start": [{1: 0.25, 2: 0.75}, [1, 2]]})
    assert result.settings["env.start"].tolist() == ["{1:0.25,2:0.75}", "[1,2]"]
    means = result.summary.query("score == 'mean_episode_return'")["mean"]
    assert means.tolist() == pytest.approx([7, 6], abs=4 * 2 / 4000**0.5)
    again = rlbench.sweep("env.start={1:0.25,2:0.75},[1,2]", **keys)
    assert again.runs.equals(result.runs) and rlbench.check(tmp_path / "out", exact=True)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("{A:0.5,B:0.4}", "sum to 0.9, not 1"),
        ("{A:1.5,B:-0.5}", "probability of 'A' must be a number from 0 to 1"),
        ("{A:0.5,A:0.5}", "each state once"),
        ("{A:0.5,Z:0.5}", "no state 'Z'"),
        ("{A:0.5", "Cannot read"),
        ("[]", "sum to 0"),
    ],
)
def test_wrong_starts(typed, message):
    with pytest.raises(InputError, match=message):
        rlbench.sweep(f"env.start={typed}")


# The forest of pymdptoolbox's manual: wait or cut, with a fire one year in ten.
P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
R = np.array([[0, 0], [0, 1], [4, 2]])
LIKE_P = np.repeat(R.T[:, :, None], 3, axis=2)


def boxed(matrices):
    box = np.empty(len(matrices), object)
    box[:] = [sparse.csr_matrix(each) for each in matrices]
    return box


@pytest.mark.parametrize(
    "probabilities",
    [P, P.tolist(), tuple(map(np.asmatrix, P)), boxed(P), [*map(sparse.lil_array, P)]],
)
@pytest.mark.parametrize(
    "rewards",
    [
        R,
        R.tolist(),
        np.asmatrix(R),
        sparse.coo_matrix(R),
        LIKE_P,
        boxed(LIKE_P),
        list(boxed(LIKE_P)),
    ],
)
def test_every_layout_of_arrays(probabilities, rewards):
    values = best_values(Mdp.from_arrays(probabilities, rewards), 0.9)
    assert values == pytest.approx({"0": 26.244, "1": 29.484, "2": 33.484})


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 3), st.integers(0, 99))
def test_any_arrays_give_the_values_of_value_iteration(states, actions, dimensions, seed):
    rng = np.random.default_rng(seed)
    chances = rng.multinomial(3, np.ones(states) / states, (actions, states)) / 3
    rewards = rng.integers(-1, 2, [(states,), (states, actions), chances.shape][dimensions - 1])
    means = (chances * rewards).sum(axis=2) if dimensions == 3 else rewards.T
    v = np.zeros(states)
    for _ in range(200):
        v = (means + 0.8 * chances @ v).max(axis=0)
    found = best_values(Mdp.from_arrays(chances, rewards), 0.8)
    assert list(found.values()) == pytest.approx(v.tolist(), abs=1e-9)


def test_an_absorbing_state_ends_episodes_and_starts_none():
    chain = [[1, 0, 0], [1, 0, 0], [0, 1, 0]]
    mdp = Mdp.from_arrays(chain, [0, 2, 3], states=["home", "near", "far"], actions=["on"])
    assert outcomes(mdp, "near", "on") == [("home", 1, 2, True)]
    assert mdp.start.tolist() == [0, 0.5, 0.5]
    assert best_values(mdp, 1.0) == {"home": 0, "near": 2, "far": 5}
    for start in (2, {2: 1}, np.array([0, 0, 1])):
        assert Mdp.from_arrays(chain, [0, 2, 3], start=start).start.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"P": P.swapaxes(0, 1)}, r"P\[0\] has the shape \(2, 3\).*swapaxes"),
        ({"P": P * [[[1]], [[0.9]]]}, r"P\[1\]\[0\], for action 1 in state 0, sums to 0.9"),
        ({"P": [[2, -1], [0, 1]]}, r"P\[0\]\[0\] holds -1"),
        ({"P": [[np.nan, 1], [0, 1]]}, "holds nan"),
        ({"P": [[[1], [0, 1]]]}, "rows of equal length"),
        ({"P": {0: {0: []}}}, "P must hold numbers"),
        ({"P": []}, "P must be"),
        ({"P": None}, "P must be"),
        ({"P": [sparse.eye_array(2_000_001)]}, "the limit is 2,000,000"),
        ({"R": R.T}, r"R must be .* not \(2, 3\)"),
        ({"R": R + np.inf}, "R gives inf for action 0 in state 0"),
        ({"states": "aab"}, "states must be 3 different names"),
        ({"start": [0.5, 0.5]}, "start has 2 probabilities"),
    ],
)
def test_wrong_arrays(arguments, message):
    with pytest.raises(InputError, match=message):
        Mdp.from_arrays(**{"P": P, "R": R} | arguments)


def test_arrays_are_stored_and_reused_until_they_change(tmp_path, caplog):
    caplog.set_level("INFO", "rlbench")
    keys = {"algo": "q_learning", "steps": 200, "seeds": 3, "out": tmp_path, "plot": False}
    first = rlbench.sweep(env=Mdp.from_arrays(P, R), **keys)
    assert first.policy()("2") in ("0", "1")
    assert rlbench.sweep(env=Mdp.from_arrays(P.copy(), R), **keys).runs.equals(first.runs)
    assert caplog.text.count("Reusing 3 finished runs") == 1
    rlbench.sweep(env=Mdp.from_arrays(P, 2 * R), **keys)
    assert caplog.text.count("Reusing") == 1
    assert rlbench.load(tmp_path).values.value.tolist() == (2 * first.values.value).tolist()
    with pytest.raises(InputError, match="env=arrays was a Python object"):
        rlbench.check(tmp_path)


def test_several_arrays_are_several_tasks():
    envs = [Mdp.from_arrays(P, R), Mdp.from_arrays(P, -R), Mdp.from_arrays(P, R, name="forest")]
    found = rlbench.compare(algo=["sarsa", "q_learning"], env=envs, steps=200, seeds=6).scores
    assert found.task.unique().tolist() == ["arrays", "arrays_2", "forest"]
    assert np.sign(found["mean"]).tolist() == [1, 1, -1, -1, 1, 1]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("...+\n.#.-\nS...\n", {"cells": {"+": 1, "-": -1}}),
        ("FFFG\nF#FH\nSFFF\n", {"cells": {"H": -1}}),
        (".;.;.;G\r\n.;#;.;P\r\nS;.;.;.\r\n;;;\r\n", {"goal_reward": 1, "cells": {"P": -1}}),
        ('sep=,\n,.,.,.,A,\n,".",#,.,R,\n,S,.,.,.\n', {"cells": {"A": 1, "R": -1}}),
        (". . . A\n. # . R\nS . . .\n", {"cells": {"A": 1, "R": -1}}),
    ],
)
def test_russell_and_norvigs_world(saved, rows, options):
    v = best_values(load(saved(rows), step_reward=-0.04, slip=0.1, **options), 1.0)
    assert [v["r2c0"], v["r2c3"], v["r0c2"]] == pytest.approx([0.7053, 0.3879, 0.9178], abs=5e-5)


def test_a_map_with_letters_of_ones_own_is_drawn_and_checked(saved, tmp_path):
    options = ("env.cells={$:1,M:{reward:-5,terminated:false}}", "env.slip=1/10")
    keys = {"algo": "q_learning", "episodes": 5, "seeds": 2, "plot": False, "out": tmp_path / "o"}
    rlbench.sweep(*options, env=saved("SM$\n...\n"), **keys)
    heat, arrows = rlbench.load(tmp_path / "o").plot("values").axes[2:4]
    assert {"M", r"\$", "S"} < {text.get_text() for text in heat.texts}
    assert np.isfinite(heat.images[0].get_array().filled(np.nan)).sum() == 5
    assert arrows.collections[-1].N == 5
    assert rlbench.check(tmp_path / "o", exact=True)


def test_a_letter_pays_whenever_a_move_ends_on_it(saved):
    mud = load(saved("SMG\n"), cells={"M": {"reward": -5, "terminated": False}}, goal_reward=3)
    assert outcomes(mud, "r0c0", "right") == outcomes(mud, "r0c1", "up") == [("r0c1", 1, -6, False)]
    assert outcomes(mud, "r0c1", "right") == [("r0c2", 1, 2, True)]


def test_a_lake_pays_at_its_goal_alone(saved):
    values = rlbench.sweep(algo="sarsa", env=saved("SFF\nFHF\nFFG\n"), episodes=1, seeds=1).values
    q = values.set_index(["state", "action"]).exact
    assert [q["r0c0", "right"], q["r0c1", "down"]] == pytest.approx([0.99**3, 0])


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(2, 5), st.integers(0, 99), st.booleans())
def test_any_lake_has_the_values_of_gymnasiums(tmp_path_factory, size, seed, slips):
    rows = gymnasium.envs.toy_text.frozen_lake.generate_random_map(size, seed=seed)
    (file := tmp_path_factory.mktemp("lake") / "map").write_text("\n".join(rows))
    ours = best_values(load(file, slip="1/3" if slips else 0), 0.9)
    theirs = load("FrozenLake-v1", desc=rows, is_slippery=slips)
    for state, value in best_values(theirs, 0.9).items():
        assert ours["r{}c{}".format(*theirs.grid.cells[state])] == pytest.approx(value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "line 1: 'P' in column 2 .* env.cells"),
        ({"cells": {"P": 1}, "slip": 0.6}, "env.slip must be a number from 0 to 0.5"),
        ({"cells": {"P": "much"}}, "the reward of P must be a number"),
        ({"cells": {"P": {"reward": 1}}}, "terminated:false"),
        ({"cells": {"P": 1, "Q": 1}}, "names 'Q'"),
        ({"cells": {"S": 1}}, "must be one character, and none of"),
        ({"cells": "P"}, "env.cells cannot be 'P'"),
    ],
)
def test_wrong_options_of_a_grid(saved, options, message):
    with pytest.raises(InputError, match=message):
        load(saved("SP\n.G\n"), **options)


class Corridor(gymnasium.Env):
    """Going on works four times in five, and going back returns to the first cell."""

    def __init__(self, length=12, works=0.8, prize=1.0, starts=(0,)):
        self.observation_space = gymnasium.spaces.Discrete(length + 1)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.length, self.works, self.prize, self.starts = length, works, prize, starts
        self.P = {
            s: {
                0: [(1.0, 0, 0.0, False)],
                1: [
                    (0.8, s + 1, float(s + 1 == length), s + 1 == length),
                    *[(0.1, s, 0, False)] * 2,
                ],
            }
            for s in range(length)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = int(self.np_random.choice(self.starts))
        return self.at, {}

    def step(self, action):
        self.at = action * (self.at + int(self.np_random.random() < self.works))
        is_there = self.at == self.length
        return self.at, self.prize * is_there, is_there, False, {}


def test_an_environments_own_table_gives_exact_values(caplog):
    assert isinstance(load(Corridor), Stepped)
    mdp = load(Corridor, table=True, starts=[0, 1])
    onward = 0.8 / (1 - 0.2 * 0.9)
    assert best_values(mdp, 0.9)["0"] == pytest.approx(onward * (0.9 * onward) ** 11)
    assert mdp.start[:3].tolist() == [0.5, 0.5, 0] and not caplog.text
    uneven = load(Corridor, table=True, starts=[0, 0, 0, 1])
    assert uneven.start[0] == pytest.approx(0.75, abs=0.03) and "estimated from" in caplog.text


class Lake(FrozenLakeEnv):
    def step(self, a):
        return super().step(a)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (Corridor, {"works": 0.7}, "P gives .* a probability of 0.8"),
        (Corridor, {"prize": 2.0, "length": 30}, r"in state 29, step gave \(state 30, reward 2,"),
        (lambda: gymnasium.wrappers.ClipReward(Lake(map_name="8x8"), 0, 0.5), {}, "reward 0.5"),
        ("Taxi-v4", {"fickle_passenger": True}, "does not follow its P"),
        ("CartPole-v1", {}, "needs Discrete spaces"),
    ],
)
def test_a_table_that_step_belies_is_refused(source, options, message):
    with pytest.raises(InputError, match=message):
        load(source, table=True, **options)


def test_table_can_be_forced_either_way():
    assert isinstance(load("FrozenLake-v1", table=False), Stepped)
    assert best_values(load(Lake, table=True), 0.9) == best_values(load("FrozenLake-v1"), 0.9)
