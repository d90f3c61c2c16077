"""Gymnasium's CartPole, compiled: the same equations and the same random starts."""

import numpy as np

from rlbench.arrays import Bools, Floats, Ints, Singles
from rlbench.compiling import Kernel
from rlbench.envs.dynamics import CartPole
from rlbench.families.deep.copies import Copies

POLE = CartPole()


@Kernel
def _push(states: Floats, running: Bools, a: Ints, r: Floats, s_next: Singles, ends: Bools) -> None:
    for i in range(len(states)):
        if running[i]:
            r[i], ends[i] = POLE.advance(states[i], a[i])
            POLE.sense(states[i], s_next[i])


class CartPoles(Copies):
    def __init__(self, count: int, time_limit: int) -> None:
        super().__init__(count, 4, time_limit)
        self._states = np.zeros((count, 4))
        self._streams: dict[int, np.random.Generator] = {}
        states, flags, counts = self._states, self.running, self.ended
        self._push = _push.specialised(states, flags, counts, states[0], self.s, flags)

    def _start(self, i: int, seed: int | None) -> Floats:
        if seed is not None:
            self._streams[i] = np.random.default_rng(seed)
        self._states[i] = state = self._streams[i].uniform(POLE.low[0], POLE.high[0], 4)
        return state

    def _advance(self, a: Ints, r: Floats, s_next: Singles, terminated: Bools, ends: Bools) -> None:
        self._push(self._states, self.running, a, r, s_next, ends)
        terminated[:] = ends
