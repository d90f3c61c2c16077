"""Dynamic programming: expected updates of every state, from the model `p`.

The sweeps are compiled. The algorithms around them yield after each one, so that the caller can
measure, list the updates, or stop. Sections are those of Sutton and Barto, 2nd edition.
"""

import math
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from rlbench.arrays import Floats, Ints
from rlbench.compiling import Kernel, inlined
from rlbench.exact.table import Table


class Task(NamedTuple):
    p: Table
    states: Ints  # those to update, in order
    gamma: float
    in_place: bool  # or else each sweep reads only the values of the one before


class After(Enum):
    """What has just ended."""

    SWEEP = auto()
    ITERATION = auto()
    CONVERGENCE = auto()  # the last iteration


def policy_evaluation(V: Floats, pi: Floats, task: Task, tolerance: float) -> Iterator[After]:
    """V(s) = sum over a of pi(a | s) q(s, a), until V settles. Section 4.1."""
    while evaluation_sweep(V, pi, task) > tolerance:
        yield After.ITERATION
    yield After.CONVERGENCE


def policy_iteration(
    V: Floats, Q: Floats, pi: Floats, task: Task, tolerance: float, eval_sweeps: int
) -> Iterator[After]:
    """Evaluate pi and make it greedy, until it is stable. Section 4.3."""
    while True:
        for _ in range(eval_sweeps):
            delta = evaluation_sweep(V, pi, task)
            yield After.SWEEP
            if delta <= tolerance:
                break
        policy_stable = improvement_sweep(V, Q, pi, task, tolerance)
        if policy_stable and delta <= tolerance:
            break
        yield After.ITERATION
    yield After.CONVERGENCE


def value_iteration(V: Floats, Q: Floats, task: Task, tolerance: float) -> Iterator[After]:
    """V(s) = max over a of q(s, a), until V settles. Section 4.4."""
    while optimality_sweep(V, Q, task) > tolerance:
        yield After.ITERATION
    yield After.CONVERGENCE


@inlined
def look_ahead(V: Floats, s: int, a: int, p: Table, gamma: float) -> float:
    """q(s, a) = r(s, a) + gamma sum over s' of p(s' | s, a) V(s'). Termination adds nothing."""
    pair, expected = s * p.width + a, 0.0
    for edge in range(p.first[pair], p.first[pair + 1]):
        expected += p.probability[edge] * V[p.target[edge]]
    q: float = p.reward[pair] + gamma * expected
    return q


@Kernel
def evaluation_sweep(V: Floats, pi: Floats, task: Task) -> float:
    p, states, gamma, in_place = task
    V_old, delta = V if in_place else V.copy(), 0.0
    for s in states:
        v = 0.0
        for a in range(p.action_counts[s]):
            if pi[s, a] > 0:
                v += pi[s, a] * look_ahead(V_old, s, a, p, gamma)
        V[s], delta = v, max(delta, abs(v - V[s]))
    return delta


@Kernel
def optimality_sweep(V: Floats, Q: Floats, task: Task) -> float:
    p, states, gamma, in_place = task
    V_old, delta = V if in_place else V.copy(), 0.0
    for s in states:
        v = -math.inf
        for a in range(p.action_counts[s]):
            Q[s, a] = look_ahead(V_old, s, a, p, gamma)
            v = max(v, Q[s, a])
        V[s], delta = v, max(delta, abs(v - V[s]))
    return delta


@Kernel
def improvement_sweep(V: Floats, Q: Floats, pi: Floats, task: Task, tolerance: float) -> bool:
    """A state keeps its choice unless another is better, so ties cannot cycle (Exercise 4.4)."""
    p, states, gamma, _ = task
    policy_stable = True
    for s in states:
        best, kept = 0, 0.0
        for a in range(p.action_counts[s]):
            Q[s, a] = look_ahead(V, s, a, p, gamma)
            kept += pi[s, a] * Q[s, a]
            if Q[s, a] > Q[s, best]:
                best = a
        if Q[s, best] > kept + tolerance:
            pi[s], policy_stable = 0.0, False
            pi[s, best] = 1.0
    return policy_stable
