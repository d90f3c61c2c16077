"""The policy that a training function is given to evaluate, or to act by."""

import random
from bisect import bisect
from typing import Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.envs.observations import Encoder


class GivenPolicy:
    """`policy(s)` draws an action. `policy[s]` gives the probabilities, and `policy[s][a]` one."""

    def __init__(self, table: Floats, encode: Encoder, seed: str) -> None:
        self._table, self._encode, self._random = table, encode, random.Random(seed)
        self._edges: dict[int, list[float]] = {}

    def __getitem__(self, observation: Any) -> Floats:
        return np.array(self._table[self._encode(observation)])

    def __call__(self, observation: Any) -> int:
        if (s := self._encode(observation)) not in self._edges:
            self._edges[s] = np.cumsum(self._table[s]).tolist()
        edges = self._edges[s]  # all 0 where an episode has ended
        return bisect(edges, self._random.random() * edges[-1]) % len(edges)
