"""Batch prediction: V is the fixed point over all the episodes so far. Section 6.3.

States that were never left keep their initial value.
"""

from rlbench.algorithms.model import Model
from rlbench.algorithms.returns import returns
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined


# fmt: off
@inlined
def batch_mc(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
             N: Floats, gamma: float) -> None:
    """The least-squares fit to the returns: their mean, over every visit."""
    G = returns(rewards, gamma, 0.0 if terminated else V[states[-1]])
    for t in range(len(rewards)):
        s, target = states[t], G[t]
        N[s] += 1
        V[s] += (target - V[s]) / N[s]


@inlined
def batch_td(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
             model: Model, gamma: float) -> None:
    """The values of the maximum-likelihood model, with N counting over all the episodes:

    r(s) = (the sum of the rewards from s) / N(s),    p(s' | s) = N(s, s') / N(s),
    V(s) = r(s) + gamma sum over s' of p(s' | s) V(s').
    """
    T = len(rewards)
    for t in range(T):
        s, r, s_next = states[t], rewards[t], states[t + 1]
        model.observe(s, r, s_next, terminated and t + 1 == T)  # N(s), N(s, s') and the sum
    model.solve(V, gamma)
