"""Optimal action values, by policy iteration.

At gamma 1 it starts from a policy that ends, and changes an action only for a strictly better one.
A loop that is never left can then appear only if it gains reward, which makes values unbounded.
Looping for ever at reward 0 is an extra action, `REST`, that ends the episode.
"""

import numpy as np

from rlbench.arrays import Bools, Floats, Ints
from rlbench.envs.model import Mdp
from rlbench.exact.chains import Chain, chain_values
from rlbench.exact.evaluation import action_values, reachable, refuse_unbounded
from rlbench.exact.graphs import PLAIN_SIZE, offsets, sized, spread
from rlbench.exact.greedy import shortfalls, with_exploration
from rlbench.exact.searching import REST, first_policy, resting_states, sweep
from rlbench.exact.table import chain_of, table_of

# As shares of the largest value, the least gains that count. Each is given up for the next if it
# lets rounding error close a loop.
MARGINS = (1e-13, 1e-11, 1e-9)
TOLLS = (1e-9, 1e3)  # as multiples of the largest reward
ASTRONOMICAL = 1e9  # steps
PASSES = 30


def optimal_q(mdp: Mdp, gamma: float) -> Floats:
    """q*. A value that is not finite is refused if any policy reaches it, and otherwise NaN."""
    return best_soft_q(mdp, gamma, 0.0)


def best_soft_q(mdp: Mdp, gamma: float, epsilon: float) -> Floats:
    """q of the best policy among those that act uniformly with probability `epsilon`."""
    if mdp.terminated.all():  # a bandit, which is solved again for each seed
        return action_values(mdp, np.zeros(len(mdp.states)), gamma)
    with np.errstate(all="ignore"):
        return _PolicyIteration(mdp, float(gamma), float(epsilon)).solve()


class _PolicyIteration:
    """A policy is a `choice` of action for each state, which it takes unless it explores."""

    def __init__(self, mdp: Mdp, gamma: float, epsilon: float) -> None:
        self.mdp, self.gamma, self.epsilon = mdp, gamma, epsilon
        self.table = table = table_of(mdp)
        self.size = len(mdp.states) + len(table.target)
        self.into = offsets(table.target, len(mdp.states)), np.argsort(table.target, kind="stable")
        self.may_loop = gamma == 1 and epsilon == 0
        self.lost = np.zeros(len(mdp.states), np.bool_)  # unreachable, with no finite value

    def solve(self) -> Floats:
        choice, v = self._start()
        margins, tried = list(MARGINS), {hash(choice.tobytes())}
        while True:
            scale = np.abs(v[~self.lost]).max(initial=0.0)
            proposal = self._improve(choice, v, margins[0] * scale)
            # Short of staying the same, only rounding error can lead back to an earlier policy.
            if hash(proposal.tobytes()) in tried:
                break
            chain = self._chain(proposal)
            proposed = chain_values(chain, self.gamma)
            if len(margins) > 1 and not (self.lost | (proposed >= v - MARGINS[-1] * scale)).all():
                del margins[0]
                continue
            choice, v = proposal, self._checked(chain, proposed, "a policy can gain by looping")
            tried.add(hash(choice.tobytes()))
            if not np.isfinite(proposed).all():  # a real gain, out of reach: no fault of rounding
                margins = list(MARGINS)
        if self.may_loop and self.table.reward.max() > 0 > v[~self.lost].min(initial=0.0):
            v = self._checked_for_swings(v)
        return action_values(self.mdp, v, self.gamma)

    def _start(self) -> tuple[Ints, Floats]:
        """A policy that is likely good; if it takes ages to end, one that is likely quick."""
        table, largest = self.table, np.abs(self.table.reward).max()
        can_rest = self._can_stay((table.reward == 0) & self.may_loop)[0]
        for toll in TOLLS:
            search = sized(first_policy, self.size)
            choice = search(table, *self.into, can_rest, self.gamma, toll * largest)
            chain = self._chain(choice)
            v = chain_values(chain, self.gamma)
            if np.abs(v).max() <= ASTRONOMICAL * largest:
                break
        return choice, self._checked(chain, v, "every policy loops")

    def _improve(self, choice: Ints, v: Floats, margin: float) -> Ints:
        """A better policy, if there is one."""
        q, states = action_values(self.mdp, v, self.gamma), np.arange(len(v))
        best, kept = q.argmax(axis=1), np.where(choice == REST, 0.0, q[states, choice])
        better = ~self.lost & (q[states, best] > kept + margin)
        choice = np.where(better, best, choice)
        if self.size > PLAIN_SIZE and better.any():
            order = np.argsort(-v, kind="stable")
            order = order[self._acting()[order]]
            improve = sized(sweep, self.size)
            improve(self.table, order, self.gamma, self.epsilon, margin, PASSES, v, choice)
        return choice

    def _acting(self) -> Bools:
        return ~self.lost & (self.mdp.action_counts > 0)

    def _chain(self, choice: Ints) -> Chain:
        legal = self.mdp.legal & ~self.lost[:, None]
        greedy = legal & (choice[:, None] == np.arange(self.table.width))
        return chain_of(self.table, with_exploration(greedy, legal, self.epsilon))

    def _can_stay(self, allowed: Bools) -> tuple[Bools, Bools]:
        """The states from which `allowed` pairs can be taken for ever, and the pairs that do it."""
        free = allowed & self.mdp.legal.ravel() & (self.table.stop == 0)
        if not free.any():
            return np.zeros_like(self.lost), free
        return sized(resting_states, self.size)(self.table, *self.into, free), free

    def _checked(self, chain: Chain, v: Floats, who_loops: str) -> Floats:
        """Refuse values that are not finite; if unreachable, give up on all that leads there."""
        if not np.isfinite(v).all():
            refuse_unbounded(self.mdp, chain, v, reachable(self.mdp), self.gamma, who_loops)
            self.lost |= spread(self.table.target, self.table.source, ~np.isfinite(v))
        return np.where(self.lost, np.nan, v)

    def _checked_for_swings(self, v: Floats) -> Floats:
        """A loop whose gains and losses cancel has no total. That matters if leaving is worse."""
        v_star, gaps = shortfalls(self.mdp, action_values(self.mdp, v, self.gamma))
        tied = (gaps == 0) & (v_star < 0)[:, None] & (v < 0)[:, None]
        swings, pairs = self._can_stay(tied.ravel())
        chain = chain_of(self.table, with_exploration(pairs.reshape(tied.shape), tied, 0.0))
        return self._checked(chain, np.where(swings, np.nan, v), "the best policy loops")
