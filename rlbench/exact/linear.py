"""Two ways to solve v = reward + P v on states that all lead to each other.

Row s of P has the `weight`s of the edges `first[s]:first[s + 1]`, none from s to itself. `leak` is
the weight that leaves these states. The diagonal is a sum of weights and never 1 minus a sum, so
that a leak far below rounding error still counts.
"""

from typing import NamedTuple

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined
from rlbench.exact.graphs import Indices

RESIDUAL = 2e-15  # of the largest value
RESTART = 200


class System(NamedTuple):
    first: Indices
    target: Indices
    weight: Floats
    leak: Floats
    reward: Floats


@inlined
def band(system: System) -> tuple[Ints, float]:
    """Where elimination stores each row's part right of the diagonal, and its multiplications."""
    n = len(system.leak)
    row_start = np.zeros(n + 1, np.int64)
    right, cost = 0, 0.0
    for s in range(n):
        left = s
        for edge in range(system.first[s], system.first[s + 1]):
            t = int(system.target[edge])
            left, right = min(left, t), max(right, t)
        row_start[s + 1] = row_start[s] + max(right - s, 0)
        cost += row_start[s + 1] - row_start[left]
    return row_start, cost


@inlined
def eliminate(system: System, row_start: Ints, v: Floats) -> None:
    """Gaussian elimination without subtraction (Grassmann, Taksar and Heyman), within the band."""
    n = len(v)
    upper, row, leaks = np.empty(row_start[n]), np.zeros(n), np.empty(n)
    for s in range(n):
        left, leak, reward = s, system.leak[s], system.reward[s]
        for edge in range(system.first[s], system.first[s + 1]):
            row[system.target[edge]] += system.weight[edge]
            left = min(left, int(system.target[edge]))
        for t in range(left, s):
            share, row[t] = row[t], 0.0
            if share > 0:
                leak += share * leaks[t]
                reward += share * v[t]
                onward, later = upper[row_start[t] : row_start[t + 1]], row[t + 1 :]
                for k in range(len(onward)):
                    later[k] += share * onward[k]
        row[s] = 0.0
        onward, later = upper[row_start[s] : row_start[s + 1]], row[s + 1 :]
        diagonal = leak
        for k in range(len(onward)):
            diagonal += later[k]
        for k in range(len(onward)):
            onward[k], later[k] = later[k] / diagonal, 0.0
        leaks[s], v[s] = leak / diagonal, reward / diagonal
    for s in range(n - 1, -1, -1):
        v[s] += _dot(upper[row_start[s] : row_start[s + 1]], v[s + 1 :])


@inlined
def iterate(system: System, patience: int, slack: float, v: Floats) -> bool:
    """Improve `v` by BiCGSTAB. True if the residual fell to `slack` plus rounding error in time."""
    n = len(v)
    work = np.empty((7, n))
    inverse, shadow, r, p, step = work[0], work[1], work[2], work[3], work[4]
    image_p, image_r = work[5], work[6]
    for s in range(n):
        diagonal = system.leak[s]
        for edge in range(system.first[s], system.first[s + 1]):
            diagonal += system.weight[edge]
        inverse[s] = 1 / diagonal
        shadow[s] = 0.5 + s * s * 0.6180339887498949 % 1  # irregular, or the recurrence breaks down
    while True:
        worst = scale = 0.0
        for s in range(n):
            r[s] = p[s] = system.reward[s] - _outflow(system, v, s)
            if not np.isfinite(r[s]):
                return False
            worst, scale = max(worst, abs(r[s]) * inverse[s]), max(scale, abs(v[s]))
        done = worst <= slack + RESIDUAL * scale
        if done or patience <= 0:
            return done
        rho = _dot(shadow, r)
        for _ in range(min(RESTART, patience)):
            patience -= 1
            _precondition(system, inverse, p, step, image_p)
            alpha = rho / _dot(shadow, image_p)
            if not np.isfinite(alpha):
                break
            _advance(v, r, alpha, step, image_p)
            _precondition(system, inverse, r, step, image_r)
            omega = _dot(image_r, r) / _dot(image_r, image_r)
            if not np.isfinite(omega):
                break
            _advance(v, r, omega, step, image_r)
            previous, rho = rho, _dot(shadow, r)
            beta = rho / previous * alpha / omega
            worst = scale = 0.0
            for s in range(n):
                p[s] = r[s] + beta * (p[s] - omega * image_p[s])
                worst, scale = max(worst, abs(r[s]) * inverse[s]), max(scale, abs(v[s]))
            if worst <= slack + RESIDUAL / 4 * scale:
                break


@inlined
def _outflow(system: System, v: Floats, s: int) -> float:
    """Entry s of (I - P) v."""
    total: float = system.leak[s] * v[s]
    for edge in range(system.first[s], system.first[s + 1]):
        total += system.weight[edge] * (v[s] - v[system.target[edge]])
    return total


@inlined
def _precondition(system: System, inverse: Floats, r: Floats, step: Floats, image: Floats) -> None:
    """Set `step` to a Gauss-Seidel sweep each way on rewards `r`, and `image` to (I - P) step."""
    n = len(r)
    for s in range(n):
        step[s] = 0.0
    for k in range(2 * n):
        s = k if k < n else 2 * n - 1 - k
        total = r[s]
        for edge in range(system.first[s], system.first[s + 1]):
            total += system.weight[edge] * step[system.target[edge]]
        step[s] = total * inverse[s]
    for s in range(n):
        image[s] = _outflow(system, step, s)


@inlined
def _advance(v: Floats, r: Floats, length: float, step: Floats, image: Floats) -> None:
    for s in range(len(v)):
        v[s] += length * step[s]
        r[s] -= length * image[s]


@inlined
def _dot(a: Floats, b: Floats) -> float:
    # Compiled np.dot would load BLAS through scipy.
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total
