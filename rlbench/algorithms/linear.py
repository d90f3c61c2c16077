"""Prediction methods that were made for features. On a table, state s has the one feature s."""

from typing import NamedTuple

import numpy as np

from rlbench.algorithms.approximation import features, weights
from rlbench.algorithms.memory import Room
from rlbench.algorithms.schedules import StepSize, step_size
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined, inlined_methods, making_arrays
from rlbench.errors import InputError

MOST_WEIGHTS = 2000  # each episode costs their cube
RIDGE = 1e-10  # of the largest entry of A


@inlined_methods
class LeastSquares(NamedTuple):
    """The equations A w = b."""

    A: Floats
    b: Floats
    episodes: Floats  # one number
    every: int  # the others are not measured, so need no solution
    last: int
    changes_unvisited_states: bool = True

    @classmethod
    def new(cls, room: Room) -> LeastSquares:
        if (d := room.size) > MOST_WEIGHTS:
            raise InputError(
                f"lstd solves for {MOST_WEIGHTS:,} weights at most, and this has {d:,}. "
                "Give it fewer features, or use batch_td on a table."
            )
        needed = room.keys.get("measured_every", 1), room.keys.get("episodes") or 0
        return cls(room.take(d * d).reshape(d, d), room.take(d), room.take(1), *needed)

    @making_arrays
    def solution_near(self, w: Floats) -> Floats:
        """The ridge is on the change, so what the equations leave open stays as it is."""
        self.episodes[0] += 1
        if self.episodes[0] % self.every and self.episodes[0] != self.last:
            return w[:0]
        matrix, left, largest = self.A.copy(), self.b.copy(), 1e-100
        for i in range(len(w)):
            for j in range(len(w)):
                left[i] -= matrix[i, j] * w[j]
                largest = max(largest, abs(matrix[i, j]))
        for i in range(len(w)):
            matrix[i, i] += RIDGE * largest
        solution: Floats = w + np.linalg.solve(matrix, left)
        return solution


class Emphasis(NamedTuple):
    """What one piece of a stream hands to the next."""

    carried: Floats  # one number
    is_uncut: bool  # no time limit ends an episode

    @classmethod
    def new(cls, room: Room) -> Emphasis:
        return cls(room.take(1), room.keys["max_episode_steps"] >= room.keys.get("steps", np.inf))


# fmt: off
@inlined
def lstd(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
         equations: LeastSquares, gamma: float) -> None:
    """A += x (x - gamma x')^T and b += R x. At the episode's end, A w = b. Section 9.8."""
    T, w, A, b = len(rewards), weights(V), equations.A, equations.b
    for t in range(T):
        s, r, s_next = states[t], rewards[t], states[t + 1]
        for i, x in features(V, s):
            b[i] += r * x
            for j, y in features(V, s):
                A[i, j] += x * y
            if not (terminated and t + 1 == T):
                for j, y in features(V, s_next):
                    A[i, j] -= gamma * x * y
    for i, solved in enumerate(equations.solution_near(w)):
        w[i] = solved


@inlined
def tdc(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
        H: Floats, policy: Floats, behavior: Floats,
        alpha: StepSize, beta: float, gamma: float) -> None:
    """w += alpha rho (delta x - gamma x' (x . H)), where x . H estimates delta. Section 11.7."""
    T = len(rewards)
    for t in range(T):
        s, a, r, s_next = states[t], actions[t], rewards[t], states[t + 1]
        rho, is_last = policy[s, a] / behavior[s, a], terminated and t + 1 == T
        target = r if is_last else r + gamma * V[s_next]
        delta, step, expected = target - V[s], step_size(alpha, s), 0.0
        for i, x in features(V, s):
            expected += x * H[i]
        V[s] += step * rho * delta
        if not is_last:
            V[s_next] -= step * rho * gamma * expected
        for i, x in features(V, s):
            H[i] += beta * rho * (delta - expected) * x


@inlined
def emphatic_td(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                emphasis: Emphasis, policy: Floats, behavior: Floats,
                alpha: StepSize, gamma: float) -> None:
    """w += alpha M rho delta x, where M = 1 + gamma rho M of the step before. Section 11.8."""
    T, M = len(rewards), 1 + emphasis.carried[0]
    for t in range(T):
        s, a, r, s_next = states[t], actions[t], rewards[t], states[t + 1]
        rho = policy[s, a] / behavior[s, a]
        target = r if terminated and t + 1 == T else r + gamma * V[s_next]
        V[s] += step_size(alpha, s) * M * rho * (target - V[s])
        M = 1 + gamma * rho * M
    emphasis.carried[0] = M - 1 if emphasis.is_uncut and not terminated else 0.0
