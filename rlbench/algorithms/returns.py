"""Pieces that the methods which wait for an episode's end have in common."""

from enum import IntEnum

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined

# A weight below this cannot change a double-precision sum whose first weight is near 1.
NEGLIGIBLE = 1e-17


class Visit(IntEnum):
    EVERY = 0
    FIRST = 1


@inlined
def returns(rewards: Floats, gamma: float, tail: float) -> Floats:
    """G_t for each t, where `tail` is the value of whatever follows the last reward."""
    G = np.empty(len(rewards))
    for t in range(len(rewards) - 1, -1, -1):
        tail = rewards[t] + gamma * tail
        G[t] = tail
    return G


@inlined
def visit_times(visit: Visit, states: Ints, Seen: Floats) -> Ints:
    """The times t that get an update: all, or each state's first. `Seen` is 0 before and after."""
    times = np.empty(len(states) - 1, np.int64)
    count = 0
    for t in range(len(times)):
        if visit == Visit.EVERY or not Seen[states[t]]:
            Seen[states[t]] = 1
            times[count] = t
            count += 1
    for s in states:
        Seen[s] = 0
    return times[:count]
