"""The equations of the continuous problems, for Python and for compiled code alike.

Each has `advance(state, a)`, which moves `state` and gives the reward and `terminated`, and
`sense(state, x)`. An episode starts uniformly between `low` and `high`.
"""

import math
from typing import NamedTuple

from rlbench.arrays import Floats
from rlbench.compiling import inlined, inlined_methods

Quad = tuple[float, float, float, float]
GRAVITY = 9.8


@inlined
def _clip(x: float, low: float, high: float) -> float:
    return low if x < low else high if x > high else x


@inlined_methods
class MountainCar(NamedTuple):
    """Sutton and Barto, Example 10.1. Gymnasium's road goes on past the goal, to 0.6."""

    road_end: float = 0.5
    low: tuple[float, float] = (-0.6, 0.0)
    high: tuple[float, float] = (-0.4, 0.0)

    def advance(self, state: Floats, a: int) -> tuple[float, bool]:
        v = _clip(state[1] + (0.001 * (a - 1) - 0.0025 * math.cos(3 * state[0])), -0.07, 0.07)
        x = _clip(state[0] + v, -1.2, self.road_end)
        state[0], state[1] = x, 0.0 if x == -1.2 and v < 0 else v
        return -1.0, x >= 0.5 and v >= 0

    def sense(self, state: Floats, x: Floats) -> None:
        x[0], x[1] = state[0], state[1]


POLE_MASS, HALF_LENGTH, FORCE, POLE_SECONDS = 0.1, 0.5, 10.0, 0.02
TOTAL_MASS, POLE_MOMENT = POLE_MASS + 1.0, POLE_MASS * HALF_LENGTH
X_LIMIT, THETA_LIMIT = 2.4, 12 * 2 * math.pi / 360


@inlined_methods
class CartPole(NamedTuple):
    low: Quad = (-0.05, -0.05, -0.05, -0.05)
    high: Quad = (0.05, 0.05, 0.05, 0.05)

    def advance(self, state: Floats, a: int) -> tuple[float, bool]:
        x_dot, theta, theta_dot = state[1], state[2], state[3]
        cos, sin = math.cos(theta), math.sin(theta)
        force = FORCE if a == 1 else -FORCE
        thrust = (force + POLE_MOMENT * theta_dot**2 * sin) / TOTAL_MASS
        inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS)
        theta_acceleration = (GRAVITY * sin - cos * thrust) / inertia
        x_acceleration = thrust - POLE_MOMENT * theta_acceleration * cos / TOTAL_MASS
        for k, rate in enumerate((x_dot, x_acceleration, theta_dot, theta_acceleration)):
            state[k] += POLE_SECONDS * rate
        return 1.0, abs(state[0]) > X_LIMIT or abs(state[2]) > THETA_LIMIT

    def sense(self, state: Floats, x: Floats) -> None:
        for k in range(4):
            x[k] = state[k]


ACROBOT_SECONDS = 0.2


@inlined
def _acrobot_rates(y: Quad, torque: float) -> Quad:
    """Both links have a mass, a length and a moment of inertia of 1, and are balanced midway."""
    theta1, theta2, speed1, speed2 = y
    cos, sin = math.cos(theta2), math.sin(theta2)
    d1, d2 = 3.5 + cos, 1.25 + cos / 2
    phi2 = GRAVITY / 2 * math.sin(theta1 + theta2)
    phi1 = phi2 + 1.5 * GRAVITY * math.sin(theta1) - (speed2 / 2 + speed1) * speed2 * sin
    pull2 = (torque + d2 / d1 * phi1 - speed1**2 * sin / 2 - phi2) / (1.25 - d2**2 / d1)
    return speed1, speed2, -(d2 * pull2 + phi1) / d1, pull2


@inlined
def _along(y: Quad, rates: Quad, h: float) -> Quad:
    return y[0] + h * rates[0], y[1] + h * rates[1], y[2] + h * rates[2], y[3] + h * rates[3]


@inlined_methods
class Acrobot(NamedTuple):
    """Sutton (1996), by one step of the classic Runge-Kutta method."""

    low: Quad = (-0.1, -0.1, -0.1, -0.1)
    high: Quad = (0.1, 0.1, 0.1, 0.1)

    def advance(self, state: Floats, a: int) -> tuple[float, bool]:
        y, h = (state[0], state[1], state[2], state[3]), ACROBOT_SECONDS
        end, rates = y, (0.0, 0.0, 0.0, 0.0)
        for ahead, share in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
            rates = _acrobot_rates(_along(y, rates, ahead * h), a - 1.0)
            end = _along(end, rates, share * h)
        for k, fastest in enumerate((4 * math.pi, 9 * math.pi)):
            state[k] = end[k] - math.tau * math.floor(end[k] / math.tau + 0.5)
            state[k + 2] = _clip(end[k + 2], -fastest, fastest)
        is_up = -math.cos(state[0]) - math.cos(state[0] + state[1]) > 1
        return 0.0 if is_up else -1.0, is_up

    def sense(self, state: Floats, x: Floats) -> None:
        for k in range(2):
            x[2 * k], x[2 * k + 1], x[k + 4] = math.cos(state[k]), math.sin(state[k]), state[k + 2]


Dynamics = MountainCar | CartPole | Acrobot
