"""The values of a Markov reward process, for compiled code and for Python."""

from typing import NamedTuple

import numpy as np

from rlbench.arrays import Bools, Floats, Ints
from rlbench.compiling import inlined
from rlbench.exact.graphs import group_by, strong_components
from rlbench.exact.linear import System, band, eliminate, iterate

CHEAP = 400  # multiplications an edge: about what iterating costs at its best
LARGEST_BAND = 10**8  # numbers stored
LONGEST = 1e12  # expected steps, past which only elimination without subtraction is accurate


class Chain(NamedTuple):
    """A Markov reward process. The edges of state s are `first[s]:first[s + 1]`."""

    first: Ints
    target: Ints
    probability: Floats  # above 0
    stop: Floats  # by state: the probability that its step ends the episode
    reward: Floats  # by state: the expected reward of its step


@inlined
def solve_chain(
    source: Ints, target: Ints, probability: Floats, stop: Floats, reward: Floats, gamma: float
) -> Floats:
    """The value of each state: `v[s] = reward[s] + gamma * sum(probability * v[target])`.

    `source`, `target` and `probability` are by edge, in any order; edges may repeat, and their
    probabilities are above 0. `stop` and `reward` are by state, as in `Chain`. A state's edges and
    its `stop` sum to 1, so stop 1 and reward x pin a state without edges to x. At gamma 1, states
    that never stop are worth 0 if their loop pays nothing; all that lead to any other are NaN.
    """
    first, order = group_by(source, len(stop))
    sorted_target, sorted_probability = np.empty(len(order), np.int64), np.empty(len(order))
    for slot in range(len(order)):
        sorted_target[slot] = target[order[slot]]
        sorted_probability[slot] = probability[order[slot]]
    v = np.zeros(len(stop))
    solve_components(Chain(first, sorted_target, sorted_probability, stop, reward), gamma, v, True)
    return v


@inlined
def solve_components(chain: Chain, gamma: float, v: Floats, insist: bool) -> tuple[Bools, bool]:
    """Replace the guess `v` by the values, one strongly connected component at a time.

    Returns which states lie on a loop that is never left, and whether all was solved. Unless told
    to `insist`, it gives up on a component that is costly both to iterate and to eliminate; then
    only the NaNs and those loops are right.
    """
    n = len(v)
    component, order = strong_components(chain.first, chain.target)
    endless, place = np.zeros(n, np.bool_), np.zeros(n, np.int64)
    solved, end = True, 0
    while end < n:
        begin, own = end, component[order[end]]
        leak, reward, pays, edges = 0.0, 0.0, False, 0
        while end < n and component[order[end]] == own:
            s = order[end]
            leaving, gain = _leaving(chain, component, gamma, v, s)
            leak, reward, pays = leak + leaving, reward + gain, pays or gain != 0
            edges += chain.first[s + 1] - chain.first[s]
            end += 1
        for k in range(begin, end):
            endless[order[k]] = leak == 0
        leak_or_discount = 1 - gamma + gamma * leak
        if end - begin > 1 and pays and leak_or_discount > 0 and np.isfinite(reward):
            if solved:
                members = order[begin:end]
                system = _system(chain, component, gamma, v, members, edges, place)
                solved = _solve(system, members, v, insist)
                continue
            reward = 0.0
        for k in range(begin, end):
            if leak_or_discount > 0:
                v[order[k]] = reward / leak_or_discount
            else:
                v[order[k]] = np.nan if pays else 0.0
    return endless, solved


@inlined
def _leaving(chain: Chain, component: Ints, gamma: float, v: Floats, s: int) -> tuple[float, float]:
    """The chance that a step from s leaves its component, and its reward plus what lies outside."""
    leak, reward = chain.stop[s], chain.reward[s]
    for edge in range(chain.first[s], chain.first[s + 1]):
        t = chain.target[edge]
        if component[t] != component[s]:
            leak += chain.probability[edge]
            reward += gamma * chain.probability[edge] * v[t]
    return leak, reward


@inlined
def _system(
    chain: Chain, component: Ints, gamma: float, v: Floats, members: Ints, edges: int, place: Ints
) -> System:
    """One component's equations. Puts `members` in breadth-first order, which narrows the band."""
    n = len(members)
    first, target = np.zeros(n + 1, np.uint32), np.empty(edges, np.uint32)
    weight, leak, reward = np.empty(edges), np.empty(n), np.empty(n)
    members[0] = members[n - 1]
    place[members[0]] = placed = 1  # places count from 1, so that 0 means none yet
    kept = 0
    for row in range(n):
        s = members[row]
        leaving, reward[row] = _leaving(chain, component, gamma, v, s)
        leak[row] = 1 - gamma + gamma * leaving
        for edge in range(chain.first[s], chain.first[s + 1]):
            t = chain.target[edge]
            if t != s and component[t] == component[s]:
                if place[t] == 0:
                    members[placed] = t
                    placed += 1
                    place[t] = placed
                target[kept], weight[kept] = place[t] - 1, gamma * chain.probability[edge]
                kept += 1
        first[row + 1] = kept
    return System(first, target, weight, leak, reward)


@inlined
def _solve(system: System, members: Ints, v: Floats, insist: bool) -> bool:
    n = len(members)
    row_start, cost = band(system)
    cheap = cost <= CHEAP * int(system.first[n])
    x = np.empty(n)
    for row in range(n):
        x[row] = v[members[row]] if np.isfinite(v[members[row]]) else 0.0
        v[members[row]] = 0.0
    # The wider the band, the more a direct solution costs, and so the longer iterating is worth.
    if cheap or not _iterate_safely(system, 40 + row_start[n] // n // 2, x):
        if not (cheap or insist):
            return False
        if cheap or row_start[n] <= LARGEST_BAND:
            eliminate(system, row_start, x)
        else:
            x.fill(np.nan)
    for row in range(n):
        v[members[row]] = x[row]
    return True


@inlined
def _iterate_safely(system: System, patience: int, x: Floats) -> bool:
    """A small residual means a small error only if episodes end, so first bound their length."""
    steps, ones, always_leaks = np.zeros(len(x)), np.empty(len(x)), True
    for row in range(len(x)):
        ones[row], always_leaks = 1.0, always_leaks and system.leak[row] > 0
    for timing in range(0 if always_leaks else 1, -1, -1):
        reward, slack, unknown = (ones, 0.5, steps) if timing else (system.reward, 0.0, x)
        equations = System(system.first, system.target, system.weight, system.leak, reward)
        if not iterate(equations, patience, slack, unknown):
            return False
        for length in steps:
            if abs(length) > LONGEST:
                return False
    return True
