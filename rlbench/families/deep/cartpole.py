"""Gymnasium's CartPole, compiled: the same equations and the same random starts."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleEnv

from rlbench.arrays import Bools, Floats, Ints, Singles
from rlbench.compiling import Kernel
from rlbench.families.deep.copies import Copies

GRAVITY, POLE_MASS, HALF_LENGTH, FORCE, SECONDS = 9.8, 0.1, 0.5, 10.0, 0.02
TOTAL_MASS, POLE_MOMENT = POLE_MASS + 1.0, POLE_MASS * HALF_LENGTH
X_LIMIT, THETA_LIMIT = 2.4, 12 * 2 * math.pi / 360


def is_plain_cartpole(env: gymnasium.Env[Any, Any]) -> bool:
    """Whether no subclass, wrapper, option or edited attribute changes what it does."""
    return type(env) is CartPoleEnv and all(
        getattr(env, name) == value
        for name, value in vars(CartPoleEnv()).items()
        if isinstance(value, float | str | bool)
    )


@Kernel
def _push(states: Floats, running: Bools, a: Ints, r: Floats, s_next: Singles, ends: Bools) -> None:
    for i in range(len(states)):
        if not running[i]:
            continue
        _, x_dot, theta, theta_dot = states[i]
        cos, sin = math.cos(theta), math.sin(theta)
        force = FORCE if a[i] == 1 else -FORCE
        thrust = (force + POLE_MOMENT * theta_dot**2 * sin) / TOTAL_MASS
        inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS)
        theta_acceleration = (GRAVITY * sin - cos * thrust) / inertia
        x_acceleration = thrust - POLE_MOMENT * theta_acceleration * cos / TOTAL_MASS
        for k, rate in enumerate((x_dot, x_acceleration, theta_dot, theta_acceleration)):
            states[i, k] += SECONDS * rate
            s_next[i, k] = states[i, k]
        r[i] = 1.0
        if abs(states[i, 0]) > X_LIMIT or abs(states[i, 2]) > THETA_LIMIT:
            ends[i] = True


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
        self._states[i] = state = self._streams[i].uniform(-0.05, 0.05, 4)
        return state

    def _advance(self, a: Ints, r: Floats, s_next: Singles, terminated: Bools, ends: Bools) -> None:
        self._push(self._states, self.running, a, r, s_next, ends)
        terminated[:] = ends
