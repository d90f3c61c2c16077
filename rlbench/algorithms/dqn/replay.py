"""The replay buffer D, one for each seed."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlbench.algorithms.dqn.hyperparameters import Hyperparameters
from rlbench.algorithms.dqn.streams import Purpose, uniforms
from rlbench.arrays import Bools, Floats, Ints, Singles


class Batch(NamedTuple):
    """Transitions. Each field is [seed, transition, number]."""

    s: Tensor
    a: Tensor
    r: Tensor
    s_next: Tensor
    terminated: Tensor


class ReplayBuffer:
    """The latest transitions, each in one row so that sampling it is one read from memory."""

    def __init__(self, seeds: Ints, state_size: int, hp: Hyperparameters) -> None:
        self._widths = [state_size, 1, 1, state_size, 1]
        self._rows = np.empty((hp.capacity, len(seeds), sum(self._widths)), np.float32)
        fields = np.split(self._rows, np.cumsum(self._widths[:-1]), axis=2)
        self._s, self._a, self._r, self._s_next, self._terminated = fields
        self._stored = 0
        self._draws = uniforms(seeds, Purpose.REPLAY, hp.batch_size) if hp.replay else None
        self._seed_numbers = np.arange(len(seeds))[:, None]

    def store(self, s: Singles, a: Ints, r: Floats, s_next: Singles, terminated: Bools) -> None:
        i = self._stored % len(self._rows)
        self._s[i], self._a[i, :, 0], self._r[i, :, 0] = s, a, r
        self._s_next[i], self._terminated[i, :, 0] = s_next, terminated
        self._stored += 1

    def sample(self, device: torch.device) -> Batch:
        """A uniform sample with replacement or, without replay, the latest transitions."""
        capacity, seeds, width = self._rows.shape
        held = min(self._stored, capacity)
        if self._draws:
            places = (next(self._draws) * held).astype(np.int64)
        else:
            places = np.arange(capacity) % held
        rows = self._rows.reshape(-1, width).take(places * seeds + self._seed_numbers, axis=0)
        return Batch(*torch.from_numpy(rows).to(device).split_with_sizes(self._widths, dim=2))
