"""Eligibility traces, kept as a list so that their cost follows the entries touched."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from rlbench.algorithms.memory import Room
from rlbench.algorithms.returns import NEGLIGIBLE
from rlbench.arrays import Floats, Ints, padded
from rlbench.compiling import INLINED, Fields, inlined_methods, making_arrays

Entry = int | tuple[int, int]  # s of V, or (s, a) of Q


class Trace(IntEnum):
    ACCUMULATING = 0
    REPLACING = 1
    CLEARING = 2  # replacing, and the state's other actions lose theirs


@inlined_methods
class Traces(Fields):
    """Reads and writes as a table, E[s] or E[s, a], that is 0 in all but a few entries.

    Trace i belongs to `state[i]` and `action[i]`, and has the size `weight[i]`.
    """

    state: Ints
    action: Ints
    weight: Floats  # the last is always 0, and serves every entry without a trace
    position: Ints  # [s, a] -> i
    used: Ints  # one number: how many traces there are

    @classmethod
    def new(cls, room: Room) -> Traces:
        size, position = room.size, padded(room.size, np.int64).reshape(room.shape[0], -1)
        position[:] = size
        state, action, used = (padded(count, np.int64) for count in (size, size, 1))
        return cls(state, action, padded(size + 1), position, used)

    def __getitem__(self, entry: Entry) -> float:
        weight: float = self.weight[np.uint64(self.position[pair_of(entry)])]
        return weight

    def __setitem__(self, entry: Entry, weight: float) -> None:
        s, a = pair_of(entry)
        self.weight[self.find(s, a)] = weight

    @making_arrays
    def states(self) -> Ints:
        """Those that have a trace."""
        return self.state[: self.used[0]]

    @making_arrays
    def actions(self) -> Ints:
        """Those that go with `states`."""
        return self.action[: self.used[0]]

    def clear(self) -> None:
        for i in range(self.used[0]):
            self.position[self.state[i], self.action[i]] = len(self.state)
        self.used[0] = 0

    def find(self, s: int, a: int) -> int:
        """The trace of (s, a), which starts at 0 if there is none."""
        i: int = self.position[s, a]
        if i == len(self.state):
            i = self.position[s, a] = self.used[0]
            self.used[0] += 1
            self.state[i], self.action[i], self.weight[i] = s, a, 0.0
        return i

    def decay(self, factor: float) -> None:
        """Multiply every trace by `factor`, and forget those too small to matter."""
        faded = 0
        for i in range(self.used[0]):
            self.weight[i] *= factor
            faded += abs(self.weight[i]) < NEGLIGIBLE
        if faded * 4 <= self.used[0]:  # not yet worth a pass
            return
        kept = 0
        for i in range(self.used[0]):
            s, a = self.state[i], self.action[i]
            self.position[s, a] = len(self.state)
            if abs(self.weight[i]) >= NEGLIGIBLE:
                self.state[kept], self.action[kept], self.weight[kept] = s, a, self.weight[i]
                self.position[s, a] = kept
                kept += 1
        self.used[0] = kept


def pair_of(entry: Entry) -> tuple[int, int]:
    return entry if isinstance(entry, tuple) else (entry, 0)


def _compiled_pair(entry: Any) -> Callable[..., Any]:
    return (lambda entry: (entry, 0)) if isinstance(entry, types.Integer) else lambda entry: entry


overload(pair_of, jit_options=INLINED, strict=False)(_compiled_pair)
