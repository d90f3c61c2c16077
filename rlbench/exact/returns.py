"""The expected return of an episode, with or without a time limit."""

import math

import numpy as np

from rlbench.arrays import Floats
from rlbench.compiling import Kernel
from rlbench.envs.model import Mdp
from rlbench.exact.chains import Chain
from rlbench.exact.evaluation import reachable
from rlbench.exact.graphs import spread
from rlbench.exact.solving import chain_values, sources, transition_matrix
from rlbench.exact.table import chain_of, table_of

SQUARED_STATES = 600
SHORT_LIMIT = 1_000
# By Markov's inequality, each e horizons shrink the chance of going on by a factor of e at least.
HORIZONS = 35 * math.e
NEGLIGIBLE = 1e-30  # discounted probability of being in a state
EDGE_BUDGET = 10**9


def start_return(mdp: Mdp, policy: Floats, gamma: float, time_limit: int | None) -> float:
    """The expected return from the start. NaN if there is none, or if it would take too long."""
    table = table_of(mdp)
    chain = chain_of(table, policy)
    live = reachable(mdp, policy) & spread(chain.target, sources(chain), chain.reward != 0)
    chain = chain_of(table, policy * live[:, None])
    if time_limit is not None and live.sum() <= SQUARED_STATES:
        moves = gamma * transition_matrix(chain, live)
        return _by_squaring(moves, chain.reward[live], mdp.start[live], time_limit)
    if time_limit is None or _is_out_of_reach(chain, gamma, time_limit):
        total = float((mdp.start * chain_values(chain, gamma)).sum())
        return total if math.isfinite(total) else math.nan
    return _by_stepping(chain, mdp.start * live, float(gamma), min(time_limit, EDGE_BUDGET + 1))


def _is_out_of_reach(chain: Chain, gamma: float, limit: int) -> bool:
    """Whether episodes are all but surely over, or discounted to nothing, before the limit."""
    if limit <= SHORT_LIMIT:
        return False
    steps = chain_values(chain._replace(reward=np.ones(len(chain.stop))), gamma)
    return float(HORIZONS * steps.max()) <= limit


def _by_squaring(moves: Floats, reward: Floats, mass: Floats, limit: int) -> float:
    """Take 1, 2, 4, ... steps at once, as the binary digits of `limit` say."""
    total = 0.0
    while limit and moves.any():
        limit, digit = divmod(limit, 2)
        if digit:
            total, mass = total + float(mass @ reward), mass @ moves
        reward, moves = reward + moves @ reward, moves @ moves
        moves[moves < NEGLIGIBLE] = 0.0
    return float(total + mass @ reward if limit else total)


@Kernel
def _by_stepping(chain: Chain, mass: Floats, gamma: float, limit: int) -> float:
    """Push the distribution of states forward, visiting only those that hold some of it."""
    n = len(mass)
    held, next_held, next_mass = np.empty(n, np.int64), np.empty(n, np.int64), np.zeros(n)
    for s in range(n):
        held[s] = s
    total, count, work = 0.0, n, 0
    for step in range(limit):
        next_count, left = 0, 0.0
        for s in held[:count]:
            share, mass[s] = mass[s], 0.0
            total += share * chain.reward[s]
            left += share
            for edge in range(chain.first[s], chain.first[s + 1]):
                t, flow = chain.target[edge], gamma * share * chain.probability[edge]
                if flow > NEGLIGIBLE:
                    if next_mass[t] == 0:
                        next_held[next_count] = t
                        next_count += 1
                    next_mass[t] += flow
            work += 1 + chain.first[s + 1] - chain.first[s]
        held, next_held, mass, next_mass, count = next_held, held, next_mass, mass, next_count
        if count == 0:
            break
        # Give up early if, at this pace, the budget reaches neither the limit nor an empty table.
        reach = EDGE_BUDGET / work
        if reach < 1 or (reach < 30 and reach * (step + 1) < limit and left**reach > NEGLIGIBLE):
            return np.nan
    return total
