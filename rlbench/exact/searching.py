"""Passes over the table that find a good policy cheaply, so that few need to be evaluated.

`into` lists the edges by target: those that lead to s are `into[first_into[s]:first_into[s + 1]]`.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from rlbench.arrays import Bools, Floats, Ints
from rlbench.compiling import inlined
from rlbench.exact.table import Table

Indices = NDArray[np.uint32]  # compact, and never checked for being negative

REST = -1  # in place of an action: stay on a loop that pays nothing, for ever


def resting_states(table: Table, first_into: Ints, into: Ints, free: Bools) -> Bools:
    """The states from which `free` pairs alone can be taken for ever. Overwrites `free`."""
    n = len(table.action_counts)
    ways = np.zeros(n, np.int64)
    for pair in range(len(free)):
        ways[pair // table.width] += free[pair]
    pending = [s for s in range(n) if ways[s] == 0]
    while pending:
        t = pending.pop()
        for edge in into[first_into[t] : first_into[t + 1]]:
            if free[table.pair[edge]]:
                free[table.pair[edge]] = False
                s = table.source[edge]
                ways[s] -= 1
                if ways[s] == 0:
                    pending.append(s)
    return ways > 0


def first_policy(
    table: Table, first_into: Ints, into: Ints, can_rest: Bools, gamma: float, toll: float
) -> Ints:
    """An action for each state, chosen from the best state backwards as in Dijkstra's algorithm.

    An outcome whose state is not yet settled counts as staying put. At gamma 1, each action chosen
    may end the episode or lead to a state settled before, so the policy ends or rests wherever
    every policy need not loop. A small `toll` on each step breaks ties toward the quicker way.
    """
    n, width = len(can_rest), table.width
    choice, settled = np.zeros(n, np.int64), np.zeros(n, np.bool_)
    best = np.full(n, -np.inf)
    gain, leak = np.empty(n * width), np.empty(n * width)
    for s in range(n):
        if can_rest[s]:
            best[s], choice[s] = 0.0, REST
        for a in range(table.action_counts[s]):
            pair = s * width + a
            gain[pair] = table.reward[pair] - toll
            leak[pair] = 1 - gamma + gamma * table.stop[pair]
            if leak[pair] > 0 and gain[pair] / leak[pair] > best[s]:
                best[s], choice[s] = gain[pair] / leak[pair], a
    heap = [(-best[s], s) for s in range(n) if best[s] > -np.inf]
    heapq.heapify(heap)
    while heap:
        t = heapq.heappop(heap)[1]
        if settled[t]:
            continue
        settled[t] = True
        for edge in into[first_into[t] : first_into[t + 1]]:
            s = table.source[edge]
            if not settled[s]:
                pair, weight = table.pair[edge], gamma * table.probability[edge]
                gain[pair] += weight * best[t]
                leak[pair] += weight
                value = gain[pair] / leak[pair]
                if value > best[s]:
                    best[s], choice[s] = value, pair - s * width
                    heapq.heappush(heap, (-value, s))
    return choice


def sweep(
    table: Table,
    order: Ints,
    gamma: float,
    epsilon: float,
    margin: float,
    passes: int,
    v: Floats,
    choice: Ints,
) -> None:
    """Run value iteration from a policy's values `v`, and keep its `choice` greedy, in place.

    An action gives way only to one better by `margin`. Values only rise, so the new policy is
    worth at least `v`, and any new loop that it never leaves gains reward. This halves the time
    of a command on a large slippery grid.
    """
    first, target, probability, reward, counts = _renumbered(table, order)
    value, action = v[order], choice[order]
    for _ in range(passes):
        rise = 0.0
        for s in range(len(order)):
            best, best_action, kept, total = -np.inf, 0, 0.0, 0.0
            for a in range(counts[s]):
                pair, onward = s * table.width + a, 0.0
                for edge in range(first[pair], first[pair + 1]):
                    onward += probability[edge] * value[target[edge]]
                q = reward[pair] + gamma * onward
                total += q
                if a == action[s]:
                    kept = q
                if q > best:
                    best, best_action = q, a
            if best > kept + margin:
                kept, action[s] = best, best_action
            if epsilon > 0:
                kept += epsilon * (total / counts[s] - kept)
            rise, value[s] = max(rise, kept - value[s]), kept
        if rise <= margin:
            break
    for s in range(len(order)):
        choice[order[s]] = action[s]


@inlined
def _renumbered(table: Table, order: Ints) -> tuple[Indices, Indices, Floats, Floats, Ints]:
    """The table of the states in `order`, laid out so that a pass reads memory straight through."""
    width, edges = table.width, len(table.target)
    number = np.empty(len(table.action_counts), np.uint32)
    for s in range(len(order)):
        number[order[s]] = s
    first, reward = np.zeros(len(order) * width + 1, np.uint32), np.empty(len(order) * width)
    target, probability = np.empty(edges, np.uint32), np.empty(edges)
    kept = 0
    for pair in range(len(reward)):
        old = order[pair // width] * width + pair % width
        for edge in range(table.first[old], table.first[old + 1]):
            target[kept], probability[kept] = number[table.target[edge]], table.probability[edge]
            kept += 1
        first[pair + 1], reward[pair] = kept, table.reward[old]
    return first, target, probability, reward, table.action_counts[order]
