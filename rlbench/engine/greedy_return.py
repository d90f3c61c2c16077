"""The exact return of greedy policies within a time limit, quickly enough for every run."""

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.compiling import Kernel
from rlbench.envs.model import Mdp
from rlbench.exact.table import table_of

NEGLIGIBLE = 1e-18  # probability of being in a state
EDGE_BUDGET = 10**7  # for one policy; the rest of its episode is then sampled
SAMPLES = 64


def greedy_returns(mdp: Mdp, Q: Floats, limit: int) -> tuple[Floats, Floats]:
    """For each Q[s, a]: the undiscounted return, and the chance that the limit cuts it short."""
    table, (states, width) = table_of(mdp), mdp.legal.shape
    found, mass = np.zeros((2, len(Q))), np.zeros((2, states))
    starts = np.flatnonzero(mdp.start)
    held = np.zeros((2, states), np.int64)
    edges = (table.first, table.target, table.probability, table.reward)
    rows = np.ascontiguousarray(Q).reshape(len(Q), states * width)
    _follow(rows, mdp.action_counts, *edges, starts, mdp.start, limit, mass, held, found)
    return found[0], found[1]


@Kernel
def _follow(
    Q: Floats,
    action_counts: Ints,
    first: Ints,
    target: Ints,
    probability: Floats,
    reward: Floats,
    starts: Ints,
    start: Floats,
    limit: int,
    mass: Floats,  # [step % 2, state]: all 0 between policies
    held: Ints,  # [step % 2, i]: the states that have any
    found: Floats,
) -> None:
    """Pushes the distribution of states forward. Tied actions share equally."""
    width = Q.shape[1] // len(action_counts)
    for run in range(len(Q)):
        count, work, spare = len(starts), 0, 0.5
        for i in range(count):
            held[0, i], mass[0, starts[i]] = starts[i], start[starts[i]]
        step = 0
        while count:
            now, then, reached = step & 1, 1 - (step & 1), 0
            for i in range(count):
                s = held[now, i]
                share, mass[now, s] = mass[now, s], 0.0
                if work > EDGE_BUDGET:  # systematic resampling, which keeps few states
                    spare += share * SAMPLES
                    share, spare = (spare // 1) / SAMPLES, spare % 1
                if step == limit:
                    found[1, run] += share
                if step == limit or share < NEGLIGIBLE:
                    continue
                best, ties = -np.inf, 0
                for pair in range(s * width, s * width + action_counts[s]):
                    if Q[run, pair] > best:
                        best, ties = Q[run, pair], 0
                    ties += Q[run, pair] == best
                for pair in range(s * width, s * width + action_counts[s]):
                    # Where a diverged Q has only NaN, the first action is taken.
                    if Q[run, pair] == best or (ties == 0 and pair == s * width):
                        chance = share / ties if ties > 1 else share
                        found[0, run] += chance * reward[pair]
                        for edge in range(first[pair], first[pair + 1]):
                            t, flow = target[edge], chance * probability[edge]
                            if mass[then, t] == 0 and flow > 0:
                                held[then, reached] = t
                                reached += 1
                            mass[then, t] += flow
                            work += 1
            count, step = reached, step + 1
