"""Any Mdp as a Gymnasium environment. Importing this registers the built-in ones.

gymnasium.make("rlbench.envs.gym_env:rlbench/CliffWalking-v0")
"""

from bisect import bisect
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.spaces import Discrete
from omegaconf import OmegaConf

from rlbench.envs.model import Mdp
from rlbench.envs.options import builder_named
from rlbench.envs.varying import Timeline
from rlbench.sources import CONF

Outcome = tuple[float, int, float, float, bool]  # probability, next state, reward, sd, terminated


class MdpEnv(gymnasium.Env[int, int]):
    """Observations are state numbers, and each state numbers its own actions from 0.

    `info["action_mask"]` marks the state's actions. One past them wraps around, so that an agent
    which ignores the mask still plays the same MDP.
    """

    def __init__(self, mdp: Mdp) -> None:
        self.mdp = mdp
        self._width = mdp.columns.shape[1]
        self._masks = (mdp.columns >= 0).astype(np.int8)
        self._outcomes: dict[tuple[int, int], list[Outcome]] = {}  # those met so far
        self.observation_space = Discrete(len(mdp.states))  # type: ignore[assignment]
        self.action_space = Discrete(self._width)  # type: ignore[assignment]
        self._starts = np.flatnonzero(mdp.start)
        self._start_edges = np.cumsum(mdp.start[self._starts])[:-1].tolist()
        self._state: int | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = int(self._starts[bisect(self._start_edges, self.np_random.random())])
        return self._state, self._info(self._state)

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if (state := self._state) is None:
            raise ResetNeeded("Call reset before step.")
        if not 0 <= action < self._width:
            raise InvalidAction(f"Action {action} is not in {self.action_space}.")
        pair, generator = (state, int(action)), self.np_random
        if pair not in self._outcomes:
            self._outcomes[pair] = self._look_up(*pair)
        draw = generator.random()
        for outcome in self._outcomes[pair]:
            if (draw := draw - outcome[0]) < 0:
                break
        _, self._state, reward, sd, terminated = outcome
        reward = generator.normal(reward, sd) if sd else reward
        return self._state, reward, terminated, False, self._info(self._state)

    def _look_up(self, state: int, action: int) -> list[Outcome]:
        """As Python's numbers, which are several times quicker to read than an array's."""
        mdp = self.mdp
        if not mdp.action_counts[state]:
            return [(1.0, state, 0.0, 0.0, True)]
        pair = state * mdp.legal.shape[1] + mdp.played_as[state, action]
        rows = slice(*mdp.first_outcome[pair : pair + 2])
        columns = (mdp.probability, mdp.next_state, mdp.reward, mdp.reward_sd, mdp.terminated)
        return list(zip(*(column[rows].tolist() for column in columns), strict=True))

    def _info(self, state: int) -> dict[str, Any]:
        return {"action_mask": self._masks[state].copy()}


class VaryingEnv(MdpEnv):
    """Plays one run of a problem whose table varies. `mdp` is the table of its latest step."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline.at(0, 1))
        self.timeline, self.steps = timeline, 0

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self.steps += 1
        if (mdp := self.timeline.at(0, self.steps)) is not self.mdp:
            self.mdp, self._outcomes = mdp, {}
        return super().step(action)


def _register_built_ins() -> None:
    for file in sorted((CONF / "env").glob("*.yaml")):
        config = dict(OmegaConf.load(file).env)
        if "source" in config or builder_named(config["builder"]).__annotations__["return"] != Mdp:
            continue
        gymnasium.register(
            f"rlbench/{file.stem.title().replace('_', '')}-v0",
            entry_point="rlbench.envs.catalog:gymnasium_entry",
            kwargs={"config": config},
        )


_register_built_ins()
gymnasium.register(
    "rlbench/MountainCar-v0",
    entry_point="rlbench.envs.classic_control:MountainCarEnv",
    max_episode_steps=5000,  # without exploration, the car can be caught in a cycle for ever
)
