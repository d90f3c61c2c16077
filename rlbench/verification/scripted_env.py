"""A Gymnasium environment that follows a trial's episodes, whichever actions are taken."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.spaces import Discrete

from rlbench.families.training_function.measured_env import Step, Stopped
from rlbench.verification.experience import Episode, Trial
from rlbench.verification.recording import LeftTheLog


class ScriptedEnv(gymnasium.Env[Any, Any]):
    """After the last episode they come round again, for `spare` steps."""

    def __init__(
        self, trial: Trial, before_step: Callable[[], None], spare: int, is_binding: bool
    ) -> None:
        self.observation_space, self.action_space = map(Discrete, trial.log.legal.shape)
        self.action_space.seed(0)
        self.spec = EnvSpec("rlbench/Script-v0", max_episode_steps=trial.keys["max_episode_steps"])
        self.script, self._before_step = list(trial.episodes()), before_step
        self._steps_left, self._is_binding = len(trial.log.state) + spare, is_binding
        self.actions: list[list[int]] = []  # of each episode that it has stepped in
        self.seeds: list[int] = []  # with which those were reset
        self.overran = self.was_left = self._is_reset = False
        self._seed: int | None = None

    @property
    def episode(self) -> Episode:
        return self.script[(len(self.actions) - 1) % len(self.script)]

    @property
    def is_in_episode(self) -> bool:
        return bool(self.actions) and len(self.actions[-1]) < len(self.episode.rewards)

    def render(self) -> None:
        """Shows nothing."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        if self.is_in_episode:
            self.was_left = True
            raise Stopped
        self._is_reset, self._seed = True, seed
        return int(self.script[len(self.actions) % len(self.script)].states[0]), self._info()

    def step(self, action: Any) -> Step:
        if not (self._is_reset or self.is_in_episode):
            self.overran = bool(self.actions) and not self.episode.terminated
            raise ResetNeeded("call env.reset() first, and again once an episode has ended")
        if not self._steps_left:
            raise Stopped
        if action not in range(self.action_space.n):  # type: ignore[attr-defined]
            raise InvalidAction(f"env.step() was given {action}, not in {self.action_space}")
        if self._is_reset:
            self.actions.append([])
            self.seeds += [] if self._seed is None else [self._seed]
        self._is_reset, t = False, len(self.actions[-1])
        self._before_step()
        if self._is_binding and action != self.episode.actions[t]:
            raise LeftTheLog
        self._steps_left -= 1
        self.actions[-1].append(int(action))
        return *self.episode.move(t), self._info()

    def _info(self) -> dict[str, Any]:
        return {"action_mask": np.ones(self.action_space.n, np.int8)}  # type: ignore[attr-defined]
