"""A user's code may use what Python has gained lately: unevaluated annotations and lazy imports."""

from pathlib import Path

import pytest

import rlbench
from rlbench.engine.user.snapshot import take_snapshot

SMALL = {"seeds": 2, "episodes": 3, "n_jobs": 1}
TD = """
from typing import TYPE_CHECKING
lazy import numpy as np
lazy from rates import half
if TYPE_CHECKING:
    from numpy.typing import NDArray

def learn(V: NDArray, states: NDArray, actions, rewards, terminated: bool, *, gamma=1.0) -> None:
    for t in range(len(rewards)):
        v_next = 0.0 if terminated and t == len(rewards) - 1 else V[states[t + 1]]
        V[states[t]] += half(np.abs(0.2)) * (rewards[t] + gamma * v_next - V[states[t]])
"""
LOOP = """
from dataclasses import dataclass
import gymnasium, numpy as np

class Door(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, prize: Real = 1): self.prize = prize
    def reset(self, seed: Seed = None, options=None):
        super().reset(seed=seed)
        return 0, {}
    def step(self, action: Action): return 1, self.prize * action, True, False, {}

gymnasium.registry.pop("Door-v0", None)
gymnasium.register("Door-v0", Door)

@dataclass
class Agent:
    Q: Table
    def act(self, s: State, best=1) -> Action: return best

def train(env: Env, episodes: int) -> Table:
    agent = Agent(np.eye(2)[::-1].copy())
    for _ in range(episodes):
        env.step(agent.act(env.reset()[0]))
    return agent.Q
"""


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_compiled_function(caplog):
    Path("mine.py").write_text(TD)
    Path("rates.py").write_text("def half(x: Real) -> Real: return x / 2")
    mine, td0 = (rlbench.sweep(algo=a, **SMALL) for a in ("mine.py:learn", "td0"))
    assert set(td0.settings["alpha"]) == {0.1}
    assert mine.runs["final_rms"].tolist() == pytest.approx(td0.runs["final_rms"].tolist())
    assert [line for line in caplog.messages if not line.startswith("Compiling")] == []


def test_a_lazy_import_that_fails_is_named():
    Path("mine.py").write_text(TD)
    with pytest.raises(rlbench.InputError, match=r"mine\.py.*No module named 'rates'"):
        rlbench.sweep(algo="mine.py:learn", **SMALL)


def test_a_training_function_and_an_environment(tmp_path, monkeypatch):
    Path("door.py").write_text(LOOP)
    monkeypatch.syspath_prepend(tmp_path)
    result = rlbench.sweep(algo="door.py:train", env="door:Door-v0", **{"env.prize": 3}, **SMALL)
    assert result.runs["mean_episode_return"].tolist() == [3, 3]


def test_small_whole_numbers_count_among_the_constants_that_verify_tries():
    assert {7, 12, 0.5, 1000} <= take_snapshot(lambda x: 7 * x + x / 12 - x**0.5 + 1000).constants
