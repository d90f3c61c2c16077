"""Greedy policies, and how good the ones that learners end with are."""

from functools import reduce

import numpy as np

from rlbench.arrays import Bools, Floats
from rlbench.envs.model import Mdp
from rlbench.exact.chains import Chain, components, restricted, sparse_values, sums
from rlbench.exact.graphs import spread
from rlbench.exact.table import table_of

TIE = 1e-11  # of the state's own value
NOISE = 5e-13  # of the largest value of any state
STACKED = 500_000  # pairs and edges, of the runs that are judged at once


def greedy_policy(mdp: Mdp, q: Floats, epsilon: float = 0.0) -> Floats:
    """The epsilon-greedy policy of `q`. Actions tied to within rounding error share equally."""
    return with_exploration(mdp.legal & (shortfalls(mdp, q)[1] == 0), mdp.legal, epsilon)


def with_exploration(greedy: Bools, legal: Bools, epsilon: float) -> Floats:
    """Uniform over the `legal` actions with probability epsilon, else over the `greedy` ones."""
    return (1 - epsilon) * _uniform(greedy) + epsilon * _uniform(legal)


def _uniform(among: Bools) -> Floats:
    shares: Floats = among / np.maximum(among.sum(axis=1, keepdims=True), 1)
    return shares


def shortfalls(mdp: Mdp, q: Floats) -> tuple[Floats, Floats]:
    """Each state's best value, and each action's shortfall; 0 where that is rounding error."""
    q = np.where(mdp.legal & ~np.isnan(q), q, -np.inf)
    best = q.max(axis=1, keepdims=True)
    size = np.where(np.isfinite(best), np.abs(best), 0.0)
    noise = NOISE * size.max()
    with np.errstate(invalid="ignore"):
        gaps = np.where(q >= best - TIE * size - noise, 0.0, best - q)
    return np.where(size > noise, best, 0.0).ravel(), gaps


class GreedyJudge:
    """Judges the greedy policy of each run's final Q, whose exact ties share equally.

    Regret is the value of the policy when each action pays its gap to the best one.
    """

    def __init__(self, mdp: Mdp, q_star: Floats, gamma: float) -> None:
        self._mdp, self._table, self._gamma = mdp, table_of(mdp), gamma
        self._v_star, self._gaps = shortfalls(mdp, q_star)

    def __call__(self, Q: Floats) -> tuple[Floats, Floats, Floats]:
        """From Q[run, s, a], by run: is optimal (0 or 1), terminates (0 or 1), and regret.

        All three are from the start. At gamma 1, a policy that may not terminate has NaN regret.
        A Q with NaN or infinity for a legal action gets 0, 0 and NaN.
        """
        legal = self._mdp.legal
        if Q.shape[1:] != legal.shape:
            raise ValueError(f"Q has shape {Q.shape}, but each run's should be {legal.shape}")
        verdicts = np.tile([[0.0], [0.0], [np.nan]], len(Q))
        finite = np.flatnonzero((np.isfinite(Q) | ~legal).all(axis=(1, 2)))
        at_once = max(STACKED // (legal.size + len(self._table.target)), 1)
        for begin in range(0, len(finite), at_once):
            runs = finite[begin : begin + at_once]
            verdicts[:, runs] = self._judge(Q[runs])
        return verdicts[0], verdicts[1], verdicts[2]

    def _judge(self, Q: Floats) -> Floats:
        runs, start, gamma = len(Q), self._mdp.start, self._gamma
        chain = self._stack(Q)
        reached = np.flatnonzero(spread(chain.source, chain.target, np.tile(start > 0, runs)))
        chain, (run, state) = restricted(chain, reached), np.divmod(reached, len(start))

        def nowhere(found: Bools) -> Bools:
            return np.logical_not(np.bincount(run[found], minlength=runs))

        endless = components(chain)[1]
        terminates = nowhere(endless)
        has_regret = terminates | (gamma < 1)
        # Undiscounted, each step of a loop can keep the best value without collecting it.
        optimal = nowhere((chain.reward != 0) | endless & (gamma == 1) & (self._v_star[state] != 0))
        chain.reward[~has_regret[run]] = 0.0
        v, is_solved = sparse_values(chain, gamma, is_stack=runs > 1)
        if runs > 1 and not is_solved:
            return np.hstack([self._judge(q[None]) for q in Q])
        regret = np.where(has_regret, sums(run, start[state] * v, runs), np.nan)
        return np.array([optimal | (gamma == 0) & (regret == 0), terminates, regret])

    def _stack(self, Q: Floats) -> Chain:
        """The runs' greedy policies as one chain, in which state s of run k is `k * states + s`."""
        table, legal = self._table, self._mdp.legal
        Q = np.where(legal, Q, -np.inf)
        best = reduce(np.maximum, np.moveaxis(Q, 2, 0))  # much faster than max over a short axis
        taken = np.flatnonzero(legal & (best[..., None] == Q))
        node, pair, nodes = taken // table.width, taken % legal.size, best.size
        ties = np.bincount(node, minlength=nodes)
        edges = np.diff(table.first)[pair]
        source = node.repeat(edges)
        edge = np.arange(len(source)) + (table.first[pair + 1] - edges.cumsum()).repeat(edges)
        return Chain(
            source=source,
            target=source - table.source[edge] + table.target[edge],
            probability=table.probability[edge] / ties[source],
            stop=sums(node, table.stop[pair] / ties[node], nodes) + (ties == 0),
            reward=sums(node, self._gaps.ravel()[pair] / ties[node], nodes),
        )
