"""Epsilon-greedy choice for every seed at once."""

import numpy as np

from rlbench.algorithms.dqn.streams import Purpose, uniforms
from rlbench.arrays import Floats, Ints, Singles
from rlbench.compiling import Kernel


@Kernel
def _choose(values: Singles, epsilon: float, draws: Floats, actions: Ints) -> None:
    for seed in range(len(actions)):
        q = values[seed]
        explores = draws[seed, 0] < epsilon
        best = q.max()
        candidates = 0
        actions[seed] = np.argmax(q != -np.inf)  # legal, for a network that has diverged
        for a in range(len(q)):
            candidates += q[a] > -np.inf if explores else q[a] == best
        place = int(draws[seed, 1] * candidates)
        for a in range(len(q)):
            if q[a] > -np.inf if explores else q[a] == best:
                if place == 0:
                    actions[seed] = a
                place -= 1


class EpsilonGreedy:
    """Uniform among the legal actions with probability epsilon, else among the best."""

    def __init__(self, seeds: Ints) -> None:
        self._draws = uniforms(seeds, Purpose.EXPLORATION, 2)
        self._choose = _choose.specialised(
            np.empty((2, 2), np.float32), 0.0, np.eye(2), np.arange(2)
        )

    def __call__(self, values: Singles, epsilon: float) -> Ints:
        """`values` is [seed, action], with minus infinity for an illegal action."""
        actions = np.empty(len(values), np.int64)
        self._choose(np.ascontiguousarray(values), epsilon, next(self._draws), actions)
        return actions
