"""Optimal action values, by policy iteration.

At gamma 1 it starts from a policy that ends, and changes an action only for a strictly better one.
A loop that is never left can then appear only if it gains reward, which makes values unbounded.
Looping for ever at reward 0 is an extra action, `REST`, that ends the episode.
"""

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.envs.model import Mdp
from rlbench.exact.evaluation import action_values, reachable, refuse_unbounded
from rlbench.exact.graphs import PLAIN_SIZE, offsets, sized, spread
from rlbench.exact.greedy import with_exploration
from rlbench.exact.searching import REST, first_policy, resting_states, sweep
from rlbench.exact.solving import chain_values
from rlbench.exact.table import chain_of, table_of

MARGIN = 2e-14  # of the largest value: a smaller gain may be rounding error
TOLL = 1e-9  # of the largest reward
PASSES = 30


def optimal_q(mdp: Mdp, gamma: float) -> Floats:
    """q*. A value that is not finite is refused if any policy reaches it, and otherwise NaN."""
    return best_soft_q(mdp, gamma, 0.0)


def best_soft_q(mdp: Mdp, gamma: float, epsilon: float) -> Floats:
    """q of the best policy among those that act uniformly with probability `epsilon`."""
    table, states = table_of(mdp), np.arange(len(mdp.states))
    choice = _first_choice(mdp, float(gamma), epsilon)
    lost = np.zeros(len(states), np.bool_)
    who_loops = "every policy loops"
    guess, tried = None, set()
    while True:
        tried.add(hash(choice.tobytes()))
        acts = (choice != REST) & ~lost & (mdp.action_counts > 0)
        greedy = (choice[:, None] == np.arange(table.width)) & acts[:, None]
        chain = chain_of(table, with_exploration(greedy, mdp.legal & acts[:, None], epsilon))
        v = chain_values(chain, gamma, guess)
        if not np.isfinite(v).all():
            refuse_unbounded(mdp, chain, v, reachable(mdp), gamma, who_loops)
            lost |= spread(table.target, table.source, ~np.isfinite(v))
        v[lost] = np.nan
        who_loops = "a policy can gain by looping"
        q = action_values(mdp, v, gamma)
        margin = MARGIN * np.abs(v[~lost]).max(initial=0.0)
        best = q.argmax(axis=1)
        better = ~lost & (q[states, best] > np.where(acts, q[states, choice], 0.0) + margin)
        choice = np.where(better, best, choice)
        # Only rounding error can lead back to a policy that was tried before.
        if hash(choice.tobytes()) in tried:
            return q
        if len(table.target) > PLAIN_SIZE:
            order = np.argsort(-v, kind="stable")
            order = order[(~lost & (mdp.action_counts > 0))[order]]
            improve = sized(sweep, len(table.target))
            improve(table, order, float(gamma), float(epsilon), margin, PASSES, v, choice)
        guess = v


def _first_choice(mdp: Mdp, gamma: float, epsilon: float) -> Ints:
    table, n = table_of(mdp), len(mdp.states)
    size = n + len(table.target)
    first_into, into = offsets(table.target, n), np.argsort(table.target, kind="stable")
    free = mdp.legal.ravel() & (table.reward == 0) & (table.stop == 0)
    can_rest = np.zeros(n, np.bool_)
    if gamma == 1 and epsilon == 0 and free.any():
        can_rest = sized(resting_states, size)(table, first_into, into, free)
    toll = TOLL * np.abs(table.reward).max()
    with np.errstate(all="ignore"):
        return sized(first_policy, size)(table, first_into, into, can_rest, gamma, toll)
