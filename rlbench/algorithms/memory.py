"""What a learner keeps besides its tables.

An argument is such a memory if its annotation has `new(room)`, which sets it up.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rlbench.arrays import Floats
from rlbench.envs.model import Problem


class Room(NamedTuple):
    shape: tuple[int, ...]  # of V or Q
    problem: Problem
    keys: Mapping[str, Any]
    take: Callable[[int], Floats]  # so many numbers, which are 0 again whenever a run begins

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def is_memory(annotation: Any) -> bool:
    return isinstance(annotation, type) and hasattr(annotation, "new")
