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
def visit_times(visit: Visit, states: Ints) -> Ints:
    """The times t that get an update: all but the last, or each state's first among them."""
    T, largest = len(states) - 1, 0
    times = np.empty(T, np.int64)
    for t in range(T):
        times[t], largest = t, max(largest, states[t])
    if visit == Visit.EVERY:
        return times
    first = np.empty(largest + 1, np.int64)  # only the states that are visited are touched
    for t in range(T - 1, -1, -1):
        first[states[t]] = t
    count = 0
    for t in range(T):
        times[count] = t
        count += first[states[t]] == t
    return times[:count]
