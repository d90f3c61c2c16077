"""The rules that work on weights, as the book's vectors and with switches, like those of rules.py.

On a table, x is 1 at the state. For control, a state here is a state and an action.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlbench.algorithms.approximation import weights
from rlbench.algorithms.linear import LeastSquares
from rlbench.algorithms.schedules import StepSize, step_size
from rlbench.algorithms.traces import Trace, Traces
from rlbench.arrays import Floats, Ints
from rlbench.verification.rules import Flaws, UnclearedTraces, ratios
from rlbench.verification.weights import values, vector

_RESIDUAL = 1e-7  # of the sizes in A w = b, which leaves room for rounding

# fmt: off


def _steps(V: Floats, states: Ints, terminated: bool) -> Iterator[tuple[int, Floats, Floats]]:
    """t, x and x', which is 0 where the episode terminates."""
    for t in range(T := len(states) - 1):
        yield t, vector(V, states[t]), vector(V, states[t + 1]) * (not (terminated and t + 1 == T))


def semi_gradient(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                  flaws: Flaws, width: int, alpha: StepSize, gamma: float,
                  lam: float = 0.0) -> None:
    w, z = weights(V), 0.0 * vector(V, 0)
    if terminated and "zeroed" in flaws:
        V[states[-1]], terminated = 0.0, False
    for t, x, x_next in _steps(V, states, terminated):
        if "max" in flaws and x_next.any():
            row = states[t + 1] // width * width + np.arange(width)
            x_next = vector(V, max(row, key=lambda pair: V[pair]))
        step, target = step_size(alpha, states[t]), rewards[t] + gamma * w @ x_next
        z = gamma * lam * z + (x - gamma * x_next if "residual" in flaws
                               else vector(V, states[t + 1]) if "next_features" in flaws
                               else x)
        if "rereading" in flaws:
            for i in np.flatnonzero(z):
                w[i] += step * (rewards[t] + gamma * w @ x_next - w @ x) * z[i]
        else:
            w += step * (target - w @ x) * z


def backward_view(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                  flaws: Flaws, E: Traces, Seen: Floats, counts: Floats, columns: int,
                  alpha: Any, gamma: float, lam: float, trace: Trace) -> None:
    """`Seen` holds the traces, and `E` only says whether they are cleared."""
    T, w, is_by_state = len(rewards), weights(V), "by_state" in flaws
    z, N = (each[: len(V if is_by_state else w)] for each in (Seen, counts.ravel()))
    known = values(V) if "frozen" in flaws else V
    z *= isinstance(E, UnclearedTraces)
    for t in range(T):
        s, r, s_next = states[t], rewards[t], states[t + 1]
        target = r if terminated and t + 1 == T else r + gamma * known[s_next]
        delta, x = target - known[s], np.arange(len(V)) == s if is_by_state else vector(V, s)
        active = x != 0
        if trace == Trace.CLEARING or (trace == Trace.REPLACING and "clears_others" in flaws):
            z.reshape(-1, columns)[active.reshape(-1, columns).any(axis=1)] = 0
        z[active] *= gamma * lam if "local_decay" in flaws else trace == Trace.ACCUMULATING
        z += (1 - float(alpha) * z @ x) * x if "dutch" in flaws else x
        N += active
        step = (1 / np.maximum(N, 1) if "own_counts" in flaws
                else 1 / N[active].max() if "current_count" in flaws
                else float(alpha))
        change = step * delta * (z * active if "one_entry" in flaws else z)
        w += sum(change[k] * vector(V, k) for k in range(len(V))) if is_by_state else change
        z *= 1 if "local_decay" in flaws else gamma * lam


def true_online(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                flaws: Flaws, alpha: float, gamma: float, lam: float) -> None:
    w, z, v_old = weights(V), 0.0 * vector(V, 0), 0.0
    for t, x, x_next in _steps(V, states, terminated):
        v, v_next = float(w @ x), float(w @ x_next)
        delta = rewards[t] + gamma * v_next - v
        drift = 0.0 if "no_drift" in flaws else v - v_old
        factor = (0.0 if "not_dutch" in flaws
                  else alpha if "undecayed" in flaws
                  else gamma * lam if "no_alpha" in flaws
                  else alpha * (gamma * lam) ** 2 if "decayed_twice" in flaws
                  else alpha * gamma * lam)
        z = gamma * lam * z + (1 - factor * (z * x if "elementwise" in flaws else z @ x)) * x
        last = 0 if "no_last_term" in flaws else -1 if "last_term_added" in flaws else 1
        w += alpha * (delta + drift) * z - last * alpha * drift * x
        v_old = v if "old_is_own" in flaws else v_old if "old_stays" in flaws else v_next


def least_squares(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                  flaws: Flaws, equations: LeastSquares, theirs: Floats, gamma: float) -> None:
    """Takes their weights if they solve the equations in any of the usual senses."""
    w, A, b = weights(V), equations.A, equations.b
    if "restarting" in flaws:
        A[:], b[:] = 0, 0
    for t, x, x_next in _steps(V, states, terminated):
        left = x - gamma * x_next if "residual" in flaws else x
        right = x + gamma * x_next if "added" in flaws else x - gamma * x_next
        A += np.outer(right, left) if "transposed" in flaws else np.outer(left, right)
        b += rewards[t] * left
    rest, room = b - A @ theirs, _RESIDUAL * (np.abs(A) @ np.abs(theirs) + np.abs(b)).max()
    ridge = max(float(rest @ theirs / (theirs @ theirs)), 0.0) if theirs.any() else 0.0
    is_solved = (np.abs(rest - ridge * theirs).max() <= room
                 or np.abs(rest @ A).max() <= room * np.abs(A).max())
    is_waiting = "waits" in flaws and (theirs == w).all() and np.linalg.matrix_rank(A) < len(w)
    w[:] = theirs if is_solved or is_waiting else equations.solution_near(w)


def gradient_td(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                flaws: Flaws, H: Floats, policy: Floats, behavior: Floats,
                alpha: StepSize, beta: float, gamma: float) -> None:
    w, rho = weights(V), ratios(states, actions, policy, behavior)
    v = H[: len(w)]
    v *= "restarting" not in flaws
    for t, x, x_next in _steps(V, states, terminated):
        delta, expected = rewards[t] + gamma * w @ x_next - w @ x, v @ x
        second = (delta - expected if "second_unweighted" in flaws
                  else rho[t] * delta - expected if "ratio_on_delta" in flaws
                  else rho[t] * (delta - expected))
        expected += beta * second * x @ x if "second_first" in flaws else 0.0
        along = (x if "along_x" in flaws
                 else vector(V, states[t + 1]) if "past_the_end" in flaws
                 else x_next)
        factor = (0.0 if "uncorrected" in flaws
                  else -gamma if "added" in flaws
                  else 1.0 if "undiscounted" in flaws
                  else gamma)
        weight = 1.0 if "correction_unweighted" in flaws else rho[t]
        first = rho[t] * (expected if "gtd2" in flaws else delta) * x
        w += step_size(alpha, states[t]) * (first - weight * factor * expected * along)
        if "new_delta" in flaws:
            second = rho[t] * (rewards[t] + gamma * w @ x_next - w @ x - expected)
        v += beta * second * x


def emphatic(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
             flaws: Flaws, Seen: Floats, policy: Floats, behavior: Floats,
             alpha: StepSize, gamma: float) -> None:
    """`Seen` holds M and the ratio of the step before."""
    w, rho = weights(V), ratios(states, actions, policy, behavior)
    M, before = Seen[:2] if "carried" in flaws else (1.0 * ("from_one" in flaws), 1.0)
    for t, x, x_next in _steps(V, states, terminated):
        ratio = rho[t] if "current_ratio" in flaws else 1.0 if "no_ratio" in flaws else before
        M = 1 + (0 if "flat" in flaws else 1 if "undiscounted" in flaws else gamma) * ratio * M
        delta = rewards[t] + gamma * w @ x_next - w @ x
        weight = 1.0 if "step_unweighted" in flaws else rho[t]
        w += step_size(alpha, states[t]) * M * weight * delta * x
        before = rho[t]
    Seen[:2] = M, before
