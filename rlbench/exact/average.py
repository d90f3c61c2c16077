"""Average reward: the gain is the mean reward a step in the long run.

Chains may be periodic, and have several loops that are never left. Nothing is earned after an
episode ends.
"""

import numpy as np

from rlbench.arrays import Bools, Floats, Ints
from rlbench.envs.model import Mdp
from rlbench.exact.chains import (
    Chain,
    chain_values,
    components,
    restricted,
    sums,
    transition_matrix,
)
from rlbench.exact.evaluation import action_values
from rlbench.exact.graphs import spread
from rlbench.exact.greedy import with_exploration
from rlbench.exact.optimal import optimal_q
from rlbench.exact.table import chain_of, table_of

FAR_SIGHTED = 1 - 1e-6  # a discount whose optimal policy nearly always has the best gain
MARGIN = 1e-12  # of the largest number compared: the least improvement that counts
MIXING_STEPS = 30


def policy_gain(mdp: Mdp, policy: Floats) -> float:
    """From the start."""
    chain = _chain(mdp, policy)
    reached = np.flatnonzero(spread(chain.source, chain.target, mdp.start > 0))
    return float(mdp.start[reached] @ _Cycles(restricted(chain, reached)).gains)


def best_gain(mdp: Mdp, epsilon: float = 0.0) -> float:
    """The highest gain of any policy that acts uniformly with probability `epsilon`."""
    return _best(mdp, epsilon)[1]


def best_gain_policy(mdp: Mdp, epsilon: float = 0.0) -> Floats:
    """One that has that gain."""
    return _best(mdp, epsilon)[0]


def _best(mdp: Mdp, epsilon: float) -> tuple[Floats, float]:
    """Howard's policy iteration for multichain problems."""
    table, legal, states = table_of(mdp), mdp.legal, np.arange(len(mdp.states))
    choice, tried = optimal_q(mdp, FAR_SIGHTED).argmax(axis=1), set[bytes]()
    best, highest = np.zeros(legal.shape), -np.inf
    # Short of staying the same, only rounding error can lead back to an earlier policy.
    while choice.tobytes() not in tried:
        tried.add(choice.tobytes())
        policy = with_exploration(legal & (choice[:, None] == range(table.width)), legal, epsilon)
        cycles = _Cycles(_chain(mdp, policy))
        if (gain := float(mdp.start @ cycles.gains)) >= highest:
            best, highest = policy, gain
        # First lead to the loops of the highest gain. Of the ways that do, take the richest.
        onward = sums(table.pair, table.probability * cycles.gains[table.target], legal.size)
        is_best = _near_best(onward.reshape(legal.shape), legal)
        if is_best[states, choice][legal[:, 0]].all():
            is_best = _near_best(action_values(mdp, cycles.biases(), 1.0), is_best)
        choice = np.where(is_best[states, choice], choice, is_best.argmax(axis=1))
    return best, highest


def _chain(mdp: Mdp, policy: Floats) -> Chain:
    chain = chain_of(table_of(mdp), policy)
    if len(chain.source) <= len(policy) ** 2:
        return chain
    moves = transition_matrix(chain)  # adds up the edges that several actions share
    source, target = moves.nonzero()
    return chain._replace(source=source, target=target, probability=moves[source, target])


def _near_best(q: Floats, allowed: Bools) -> Bools:
    best = q.max(axis=1, keepdims=True, where=allowed, initial=-np.inf)
    is_near: Bools = q >= best - MARGIN * np.abs(q[allowed]).max()
    return allowed & is_near


class _Cycles:
    """Cuts a chain at one state of each endless loop, whose gain is then that of one round trip."""

    def __init__(self, chain: Chain) -> None:
        component, is_endless = components(chain)
        homes = _busiest(chain, component, is_endless)
        source, target, chance, stop, reward = chain
        away = np.isin(target, homes, invert=True)
        stop = stop + sums(source[~away], chance[~away], len(stop))
        self._cut = Chain(source[away], target[away], chance[away], stop, reward)
        earned = self._total(reward * is_endless)[homes]
        steps = self._total(is_endless.astype(np.float64))[homes]
        by_component = np.zeros(len(component))
        by_component[component[homes]] = earned / steps
        self.gains: Floats = by_component[component]
        # Any other state has the gain of the home that it comes to.
        passing = np.flatnonzero(~is_endless)
        if len(passing) and len(homes):
            entered = sums(source, chance * self.gains[target], len(stop))
            ways_in = restricted(chain._replace(reward=entered), passing)
            self.gains[passing] = chain_values(ways_in, 1.0)

    def biases(self) -> Floats:
        """What each state earns beyond its gain, until it comes home."""
        return self._total(self._cut.reward - self.gains)

    def _total(self, reward: Floats) -> Floats:
        return chain_values(self._cut._replace(reward=reward), 1.0)


def _busiest(chain: Chain, component: Ints, is_endless: Bools) -> Ints:
    """An often visited state of each endless loop. Round trips from a rare one could overflow."""
    mass = is_endless.astype(np.float64)
    for _ in range(MIXING_STEPS):
        mass = (mass + sums(chain.target, chain.probability * mass[chain.source], len(mass))) / 2
    by_mass = np.flatnonzero(is_endless)[np.argsort(-mass[is_endless], kind="stable")]
    return by_mass[np.unique(component[by_mass], return_index=True)[1]]
