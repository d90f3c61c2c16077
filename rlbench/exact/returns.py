"""The expected return of an episode, with or without a time limit."""

import math

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.compiling import Kernel
from rlbench.envs.model import Mdp
from rlbench.exact.chains import Chain, chain_values, restricted, sums, transition_matrix
from rlbench.exact.evaluation import reachable
from rlbench.exact.graphs import PLAIN_SIZE, offsets, spread
from rlbench.exact.table import Table, chain_of, table_of

SQUARED_STATES = 600
SHORT_LIMIT = 1_000
# By Markov's inequality, each e horizons shrink the chance of going on by a factor of e at least.
HORIZONS = 35 * math.e
NEGLIGIBLE = 1e-30  # discounted probability of being in a state
EDGE_BUDGET = 10**9
INDUCTION_BUDGET = 2 * 10**8  # transitions
SETTLED = 1e-14  # a change in the values that is only rounding


def start_return(mdp: Mdp, policy: Floats, gamma: float, time_limit: int | None) -> float:
    """The expected return from the start. NaN if there is none, or if it would take too long."""
    table = table_of(mdp)
    chain = chain_of(table, policy)
    live = reachable(mdp, policy) & spread(chain.target, chain.source, chain.reward != 0)
    chain = chain_of(table, policy * live[:, None])
    if time_limit is not None and live.sum() <= SQUARED_STATES:
        moves = gamma * transition_matrix(restricted(chain, np.flatnonzero(live)))
        return _by_squaring(moves, chain.reward[live], mdp.start[live], time_limit)
    if time_limit is None or _is_out_of_reach(chain, gamma, time_limit):
        total = float((mdp.start * chain_values(chain, gamma)).sum())
        return total if math.isfinite(total) else math.nan
    first, limit = offsets(chain.source, len(live)), min(time_limit, EDGE_BUDGET + 1)
    return _by_stepping(chain, first, mdp.start * live, float(gamma), limit)


def _is_out_of_reach(chain: Chain, gamma: float, limit: int) -> bool:
    """Whether episodes are all but surely over, or discounted to nothing, before the limit."""
    if limit <= SHORT_LIMIT:
        return False
    if min(limit, 1e300) * (1 - gamma) >= HORIZONS:
        return True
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
def _by_stepping(chain: Chain, first: Ints, mass: Floats, gamma: float, limit: int) -> float:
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
            for edge in range(first[s], first[s + 1]):
                t, flow = chain.target[edge], gamma * share * chain.probability[edge]
                if flow > NEGLIGIBLE:
                    if next_mass[t] == 0:
                        next_held[next_count] = t
                        next_count += 1
                    next_mass[t] += flow
            work += 1 + first[s + 1] - first[s]
        held, next_held, mass, next_mass, count = next_held, held, next_mass, mass, next_count
        if count == 0:
            break
        # Give up early if, at this pace, the budget reaches neither the limit nor an empty table.
        reach = EDGE_BUDGET / work
        if reach < 1 or (reach < 30 and reach * (step + 1) < limit and left**reach > NEGLIGIBLE):
            return np.nan
    return total


def best_return(mdp: Mdp, gamma: float, time_limit: int, epsilon: float = 0.0) -> float:
    """The highest expected return of any policy that explores with probability `epsilon`.

    The policy may depend on the time that is left. NaN if it would take too long to find.
    """
    table = table_of(mdp)
    counts = table.action_counts * reachable(mdp)
    task = table, counts, float(gamma), float(epsilon)
    is_small = len(counts) + len(table.target) <= PLAIN_SIZE
    v = _look_ahead_briefly(*task, time_limit) if is_small else None
    return float(mdp.start @ (_look_ahead(*task, time_limit) if v is None else v))


def _look_ahead_briefly(
    table: Table, counts: Ints, gamma: float, epsilon: float, limit: int
) -> Floats | None:
    """`_look_ahead` with nothing to compile. None if it needs more than `SHORT_LIMIT` steps."""
    v, pairs = np.zeros(len(counts)), len(table.reward)
    legal = np.arange(table.width) < counts[:, None]
    key, weight = np.append(np.arange(pairs), table.pair), gamma * table.probability
    for _ in range(min(limit, SHORT_LIMIT)):
        q = sums(key, np.append(table.reward, weight * v[table.target]), pairs).reshape(legal.shape)
        best = np.where(counts > 0, q.max(axis=1, where=legal, initial=-np.inf), 0.0)
        total = q.sum(axis=1, where=legal)
        before = v.copy()
        v[:] = (1 - epsilon) * best + epsilon * total / np.maximum(counts, 1)
        if np.abs(v - before).max() <= SETTLED * np.abs(v).max():
            return v
    return v if limit <= SHORT_LIMIT else None


@Kernel
def _look_ahead(table: Table, counts: Ints, gamma: float, epsilon: float, limit: int) -> Floats:
    """Backward induction: the best values with 1, 2, ... steps left, until they stop changing."""
    v, v_next = np.zeros(len(counts)), np.zeros(len(counts))
    for step in range(limit):
        change = largest = 0.0
        for s in range(len(counts)):
            best, total = -np.inf, 0.0
            for pair in range(s * table.width, s * table.width + counts[s]):
                q = table.reward[pair]
                for edge in range(table.first[pair], table.first[pair + 1]):
                    q += gamma * table.probability[edge] * v_next[table.target[edge]]
                best, total = max(best, q), total + q
            v[s] = (1 - epsilon) * best + epsilon * total / counts[s] if counts[s] else 0.0
            change, largest = max(change, abs(v[s] - v_next[s])), max(largest, abs(v[s]))
        v, v_next = v_next, v
        if change <= SETTLED * largest:
            break
        if (step + 1) * (len(table.reward) + len(table.target)) > INDUCTION_BUDGET:
            v_next[:] = np.nan
            break
    return v_next
