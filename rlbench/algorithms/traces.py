"""Eligibility traces, kept as a list so that their cost follows the entries touched."""

from enum import IntEnum
from typing import NamedTuple

from rlbench.algorithms.returns import NEGLIGIBLE
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined_methods


class Trace(IntEnum):
    ACCUMULATING = 0
    REPLACING = 1


@inlined_methods
class Traces(NamedTuple):
    """Trace i belongs to `state[i]` and `action[i]`, and has the size `weight[i]`.

    Weights include the step size, which may differ from one entry to the next.
    """

    state: Ints
    action: Ints
    weight: Floats
    position: Ints  # [s, a] -> i; out of date unless trace i agrees
    used: Ints  # one number: how many traces there are

    def size(self) -> int:
        count: int = self.used[0]
        return count

    def clear(self) -> None:
        self.used[0] = 0

    def find(self, s: int, a: int) -> int:
        """The trace of (s, a), which starts at 0 if there is none."""
        i: int = self.position[s, a]
        if i >= self.used[0] or self.state[i] != s or self.action[i] != a:
            i = self.used[0]
            self.used[0] += 1
            self.state[i], self.action[i], self.weight[i] = s, a, 0.0
            self.position[s, a] = i
        return i

    def mark(self, s: int, a: int, alpha: float, trace: Trace) -> None:
        i = self.find(s, a)
        self.weight[i] = alpha if trace == Trace.REPLACING else self.weight[i] + alpha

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
            if abs(self.weight[i]) >= NEGLIGIBLE:
                s, a = self.state[i], self.action[i]
                self.state[kept], self.action[kept], self.weight[kept] = s, a, self.weight[i]
                self.position[s, a] = kept
                kept += 1
        self.used[0] = kept
