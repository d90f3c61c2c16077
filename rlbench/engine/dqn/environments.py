"""Many copies of an environment, stepped together."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np

from rlbench.arrays import Bools, Floats, Ints, Singles
from rlbench.policy import state_vector

Factory = Callable[[], gymnasium.Env[Any, Any]]


class Copies(ABC):
    """Copies with a time limit, and a random stream each."""

    def __init__(self, count: int, state_size: int, time_limit: int) -> None:
        self.s = np.zeros((count, state_size), np.float32)
        self.running = np.ones(count, np.bool_)
        self.ended = np.zeros(count, np.int64)  # episodes, truncated or not
        self.truncated = np.zeros(count, np.int64)
        self._time_limit = time_limit
        self._steps_left = np.zeros(count, np.int64)
        self._repeat = True

    def reset(self, seeds: Sequence[int], repeat: bool = True) -> None:
        """Seed each copy and start an episode. Without `repeat`, a copy stops when that ends."""
        self.s = np.array([self._start(i, seed) for i, seed in enumerate(seeds)], np.float32)
        self.running[:] = True
        self._steps_left[:] = self._time_limit
        self._repeat = repeat

    def step(self, a: Ints) -> tuple[Floats, Singles, Bools]:
        """The rewards, the states that followed even if an episode ended, and `terminated`."""
        r, s_next = np.zeros(len(a)), self.s.copy()
        terminated = np.zeros(len(a), np.bool_)
        self._advance(a, r, s_next, terminated)
        self._steps_left -= 1
        self.s = s_next.copy()
        for i in (self._steps_left == 0).nonzero()[0].tolist():
            if self._repeat:
                self.ended[i] += 1
                self.truncated[i] += not terminated[i]
                self.s[i], self._steps_left[i] = self._start(i, None), self._time_limit
            else:
                self.running[i] = False
        return r, s_next, terminated

    @abstractmethod
    def _start(self, i: int, seed: int | None) -> Any:
        """Begin an episode in copy i, and give its first state."""

    @abstractmethod
    def _advance(self, a: Ints, r: Floats, s_next: Singles, terminated: Bools) -> None:
        """Step the running copies, and set `_steps_left` to 1 in those that end their episode."""

    def close(self) -> None:  # noqa: B027
        """Release what the copies hold."""


class GymnasiumCopies(Copies):
    def __init__(self, make: Factory, count: int, state_size: int, time_limit: int) -> None:
        super().__init__(count, state_size, time_limit)
        self._envs = [make() for _ in range(count)]
        self._vector = state_vector(self._envs[0].observation_space)

    def _start(self, i: int, seed: int | None) -> Any:
        return self._vector(self._envs[i].reset(seed=seed)[0])

    def _advance(self, a: Ints, r: Floats, s_next: Singles, terminated: Bools) -> None:
        actions = a.tolist()
        for i in self.running.nonzero()[0].tolist():
            observation, r[i], terminated[i], truncated, _ = self._envs[i].step(actions[i])
            s_next[i] = self._vector(observation)
            if terminated[i] or truncated:
                self._steps_left[i] = 1

    def close(self) -> None:
        for env in self._envs:
            env.close()
