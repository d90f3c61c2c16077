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
from rlbench.sources import CONF


class MdpEnv(gymnasium.Env[int, int]):
    """Observations are state numbers, and each state numbers its own actions from 0.

    `info["action_mask"]` marks the state's actions. One past them wraps around, so that an agent
    which ignores the mask still plays the same MDP.
    """

    def __init__(self, mdp: Mdp) -> None:
        self.mdp = mdp
        self._width = mdp.action_ids.shape[1]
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
        mdp, state = self.mdp, self._state
        if state is None:
            raise ResetNeeded("Call reset before step.")
        if not 0 <= action < self._width:
            raise InvalidAction(f"Action {action} is not in {self.action_space}.")
        if not (count := mdp.action_counts[state]):
            return state, 0.0, True, False, self._info(state)

        pair = state * self._width + int(action) % count
        outcome, last = mdp.first_outcome[pair], mdp.first_outcome[pair + 1] - 1
        draw = self.np_random.random()
        while outcome < last and (draw := draw - mdp.probability[outcome]) >= 0:
            outcome += 1
        reward = mdp.reward[outcome]
        if sd := mdp.reward_sd[outcome]:
            reward = self.np_random.normal(reward, sd)
        state = self._state = int(mdp.next_state[outcome])
        return state, float(reward), bool(mdp.terminated[outcome]), False, self._info(state)

    def _info(self, state: int) -> dict[str, Any]:
        return {"action_mask": self.mdp.legal[state].astype(np.int8)}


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
