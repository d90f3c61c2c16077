"""Off-policy prediction: the episodes follow `behavior`, and V is the value of `policy`."""

from enum import IntEnum

import numpy as np

from rlbench.algorithms.returns import Visit, returns, visit_times
from rlbench.algorithms.schedules import StepSize, step_size
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined


class Weighting(IntEnum):
    ORDINARY = 0
    WEIGHTED = 1


# fmt: off
@inlined
def off_policy_mc(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                  C: Floats, policy: Floats, behavior: Floats,
                  alpha: StepSize, gamma: float, visit: Visit, weighting: Weighting) -> None:
    """V(S) += alpha (rho G - V(S)), or weighted: V(S) += rho / C(S) (G - V(S)). Section 5.5."""
    T = len(rewards)
    G = returns(rewards, gamma, 0.0 if terminated else V[states[T]])
    rho = np.ones(T + 1)  # rho[t] is the product of the ratios from t to T - 1
    for t in range(T - 1, -1, -1):
        s, a = states[t], actions[t]
        rho[t] = policy[s, a] / behavior[s, a] * rho[t + 1] if policy[s, a] > 0 else 0.0
    for t in visit_times(visit, states):
        s = states[t]
        if weighting == Weighting.ORDINARY:
            target = rho[t] * G[t]
            V[s] += step_size(alpha, s) * (target - V[s])
        elif rho[t] > 0:
            target = G[t]
            C[s] += rho[t]
            V[s] += rho[t] / C[s] * (target - V[s])


@inlined
def off_policy_td(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                  policy: Floats, behavior: Floats, alpha: StepSize, gamma: float) -> None:
    """V(S) += alpha (rho (R + gamma V(S')) - V(S))."""
    T = len(rewards)
    for t in range(T):
        s, a, r, s_next = states[t], actions[t], rewards[t], states[t + 1]
        rho = policy[s, a] / behavior[s, a]
        target = rho * (r if terminated and t + 1 == T else r + gamma * V[s_next])
        V[s] += step_size(alpha, s) * (target - V[s])
