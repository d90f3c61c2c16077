"""Gaussian elimination without subtraction (Grassmann, Taksar and Heyman).

SciPy cannot replace it: its LU rounds away a chance of ending of 1e-20, and calling it after each
episode makes a command with batch TD 3.5 times as slow.
"""

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined

MOST_STORED = 10**8


# fmt: off
@inlined
def eliminate(source: Ints, target: Ints, probability: Floats, stop: Floats, reward: Floats,
              gamma: float, budget: int, v: Floats) -> bool:
    # fmt: on
    """Set `v` to a chain's values. False if that takes more than `budget` multiplications.

    From the last state to the first, each state's equation is rewritten in terms of earlier states
    alone. Its diagonal is a sum of weights, never 1 minus a sum, so that no small chance is lost.
    """
    n = len(v)
    room = min(n * n, budget + len(source), MOST_STORED)
    # The rewritten equation of s has `weight[k]` on `column[k]`, for k in `end[s + 1]:end[s]`.
    column, weight, end = np.empty(room, np.int64), np.empty(room), np.zeros(n + 1, np.int64)
    leak, pays = np.empty(n), np.empty(n)
    # The equation being rewritten has `row[t]` on each t in `held[:count]`, and `holder[t]` is s.
    row, held, holder = np.empty(n), np.empty(n, np.int64), np.empty(n, np.int64)
    last_edge, edge_before = np.empty(n, np.int64), np.empty(len(source), np.int64)
    for s in range(n):
        last_edge[s] = holder[s] = -1
    for edge in range(len(source)):
        edge_before[edge], last_edge[source[edge]] = last_edge[source[edge]], edge

    for s in range(n - 1, -1, -1):
        leak[s], v[s], pays[s] = 1 - gamma + gamma * stop[s], reward[s], reward[s] != 0
        count, edge, holder[s], row[s] = 0, last_edge[s], s, 0.0  # a step from s to s is left out
        while edge >= 0:
            t = target[edge]
            if holder[t] != s:
                holder[t], held[count], row[t] = s, t, 0.0
                count += 1
            row[t] += gamma * probability[edge]
            edge = edge_before[edge]

        while count:  # put the latest state's own equation in its place
            place = 0
            for k in range(count):
                if held[k] > held[place]:
                    place = k
            later = held[place]
            if later < s:
                break
            count -= 1
            held[place], share = held[count], row[later]
            leak[s] += share * leak[later]
            v[s] += share * v[later]
            pays[s] = max(pays[s], pays[later])
            for k in range(end[later + 1], end[later]):
                t = column[k]
                if holder[t] != s:
                    holder[t], held[count], row[t] = s, t, 0.0
                    count += 1
                row[t] += share * weight[k]
            budget -= count + 1 + end[later] - end[later + 1]

        end[s] = end[s + 1] + count
        if budget < 0 or end[s] > room:
            return False
        diagonal = leak[s]
        for k in range(count):
            diagonal += row[held[k]]
        if diagonal == 0:  # a loop that is never left
            v[s], leak[s], diagonal = np.nan if pays[s] else 0.0, 1.0, 1.0
        for k in range(count):
            column[end[s + 1] + k], weight[end[s + 1] + k] = held[k], row[held[k]] / diagonal
        leak[s], v[s] = leak[s] / diagonal, v[s] / diagonal

    for s in range(n):
        for k in range(end[s + 1], end[s]):
            v[s] += weight[k] * v[column[k]]
    return True
