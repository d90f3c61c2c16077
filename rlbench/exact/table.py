"""An MDP reduced to what expected values depend on, and the chain that a policy makes of it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.envs.model import Mdp
from rlbench.exact.chains import Chain, sums
from rlbench.exact.graphs import offsets

CANCELLED = 1e-14


class Table(NamedTuple):
    """Edges are the outcomes that do not terminate; pair `s * width + a` has `first[pair]` on."""

    first: Ints
    pair: Ints  # by edge
    source: Ints  # by edge
    target: Ints  # by edge
    probability: Floats  # by edge
    stop: Floats  # by pair: the probability of terminating
    reward: Floats  # by pair: the expected reward
    action_counts: Ints  # by state
    width: int


_tables: WeakKeyDictionary[Mdp, Table] = WeakKeyDictionary()


def table_of(mdp: Mdp) -> Table:
    if mdp not in _tables:
        pairs, width, goes_on = mdp.legal.size, mdp.legal.shape[1], ~mdp.terminated
        pair = np.repeat(np.arange(pairs), np.diff(mdp.first_outcome))
        probability = mdp.probability / np.bincount(pair, mdp.probability)[pair]
        _tables[mdp] = Table(
            first=offsets(pair[goes_on], pairs),
            pair=pair[goes_on],
            source=pair[goes_on] // width,
            target=mdp.next_state[goes_on],
            probability=probability[goes_on],
            stop=sums(pair, probability * mdp.terminated, pairs),
            reward=_net_rewards(pair, probability * mdp.reward, pairs),
            action_counts=mdp.action_counts,
            width=width,
        )
    return _tables[mdp]


def chain_of(table: Table, policy: Floats) -> Chain:
    """The process that follows `policy`. A state where it takes no action stops with reward 0."""
    n, shares = len(policy), policy.ravel()
    probability = shares[table.pair] * table.probability
    taken = np.flatnonzero(probability)
    pair = np.flatnonzero(shares)
    state = pair // table.width
    stop = sums(state, shares[pair] * table.stop[pair], n)
    stop[np.bincount(state, minlength=n) == 0] = 1.0
    reward = _net_rewards(state, shares[pair] * table.reward[pair], n)
    return Chain(table.source[taken], table.target[taken], probability[taken], stop, reward)


def _net_rewards(key: Ints, terms: Floats, groups: int) -> Floats:
    """Sums that are exactly 0 where the terms cancel, as a loop's being finite hangs on that."""
    net = sums(key, terms, groups)
    net[np.abs(net) < CANCELLED * sums(key, np.abs(terms), groups)] = 0.0
    return net
