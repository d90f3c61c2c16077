"""What a learner keeps besides its tables.

An argument is such a memory if its annotation has `new(room)`, which sets it up. One field may
hold a single number and be named after a metric, which then follows it.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined
from rlbench.envs.model import Problem


class Room(NamedTuple):
    shape: tuple[int, ...]  # of V or Q
    problem: Problem
    keys: Mapping[str, Any]
    take: Callable[[int], Floats]  # so many numbers, which are 0 again whenever a run begins

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def floats(self, *shape: int) -> Floats:
        return self.take(math.prod(shape)).reshape(shape)

    def ints(self, *shape: int) -> Ints:
        return self.floats(*shape).view(np.int64)


def is_memory(annotation: Any) -> bool:
    return isinstance(annotation, type) and hasattr(annotation, "new")


@inlined
def packed(s: int, a: int) -> int:
    """One number for a state and an action, which is never 0 and unpacks without a division."""
    return (s + 1) << 32 | a


@inlined
def unpacked(pair: int) -> tuple[int, int]:
    """0 gives the state -1."""
    return (pair >> 32) - 1, pair & 0xFFFFFFFF
