"""Many copies of an environment, stepped together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlbench.arrays import Bools, Floats, Ints, Singles


class Copies(ABC):
    """Copies with a time limit, and a random stream each."""

    def __init__(self, count: int, state_size: int, time_limit: int) -> None:
        self.s = np.zeros((count, state_size), np.float32)
        self.running = np.ones(count, np.bool_)
        self.time_limits = np.full(count, time_limit)
        self.ended = np.zeros(count, np.int64)  # episodes, truncated or not
        self.just_ended = np.zeros(count, np.bool_)  # at the latest step
        self.timed_out = np.zeros(count, np.bool_)  # whether the limit cut its latest episode
        self.longest = np.zeros(count, np.int64)  # of the episodes that ended by themselves
        self._lengths = np.zeros(count, np.int64)
        self._repeat = True

    def reset(self, seeds: Sequence[int], repeat: bool = True) -> None:
        """Seed each copy and start an episode. Without `repeat`, a copy stops when that ends."""
        self.s = np.array([self._start(i, seed) for i, seed in enumerate(seeds)], np.float32)
        self.running[:], self.timed_out[:], self._lengths[:] = True, False, 0
        self._repeat = repeat

    def step(self, a: Ints) -> tuple[Floats, Singles, Bools]:
        """The rewards, the states that followed even if an episode ended, and `terminated`."""
        r, s_next = np.zeros(len(a)), self.s.copy()
        terminated, ends = np.zeros(len(a), np.bool_), np.zeros(len(a), np.bool_)
        self._advance(a, r, s_next, terminated, ends)
        self._lengths += self.running
        self.s = s_next.copy()
        self.just_ended = ends | (self._lengths == self.time_limits)
        for i in self.just_ended.nonzero()[0].tolist():
            self.timed_out[i] = not ends[i]
            if self._repeat:
                self.ended[i] += 1
                if ends[i] and self._lengths[i] > self.longest[i]:
                    self.longest[i] = self._lengths[i]
                self.s[i] = self._start(i, None)
            else:
                self.running[i] = False
            self._lengths[i] = 0
        return r, s_next, terminated

    @abstractmethod
    def _start(self, i: int, seed: int | None) -> Any:
        """Begin an episode in copy i, and give its first state."""

    @abstractmethod
    def _advance(self, a: Ints, r: Floats, s_next: Singles, terminated: Bools, ends: Bools) -> None:
        """Step the running copies. `ends` is for an episode that terminates or truncates itself."""

    def learn_from(self, training: Any) -> None:  # noqa: B027
        """Take on what each run's training environment has found out about its observations."""

    def saved(self) -> dict[str, Any]:
        """What a policy needs besides its network to play as it does here. Each is by copy."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Release what the copies hold."""
