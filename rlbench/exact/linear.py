"""What linear prediction can reach on a finite MDP. Sutton and Barto, Sections 9.2 and 9.4."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from rlbench.arrays import Floats
from rlbench.envs.model import Mdp
from rlbench.exact.chains import Chain, components, restricted
from rlbench.exact.evaluation import reachable
from rlbench.exact.table import chain_of, table_of

MOST_WORK = 10**9  # edges followed; after that, the recent steps stand for the rest


def on_policy_distribution(mdp: Mdp, policy: Floats, limit: int) -> Floats:
    """The share of its steps that a policy takes in each state, in episodes of `limit` at most."""
    states = np.flatnonzero(reachable(mdp, policy))
    chain = restricted(chain_of(table_of(mdp), policy), states)
    onward, here = _matrix(chain).T, mdp.start[states]
    visits = None
    if not components(chain)[1].any():
        factors = splu((sparse.eye_array(len(states)) - onward).tocsc())
        # From any state, an episode outlasts 3 times the longest mean with a chance of 1/3 at most.
        if 60 * factors.solve(np.ones(len(states)), "T").max() <= limit:
            visits = factors.solve(here)
    if visits is None:
        visits, steps = np.zeros(len(states)), min(limit, MOST_WORK // (onward.nnz + 5000) + 2)
        for done in range(2, steps + 2, 2):  # by twos, so that a walk on a grid settles too
            then = onward @ here
            pair, before, here = here + then * (done <= limit), here, onward @ then
            visits += pair
            if np.abs(here - before).sum() < 1e-15:
                break
        visits += pair * max(limit - done, 0) / 2
    shares = np.zeros(len(mdp.states))
    shares[states] = visits / visits.sum()
    return shares


def span(X: Floats, mu: Floats) -> Floats:
    """A basis of the values that features X can give, orthonormal under mu. It is by state."""
    seen, root = mu > 0, np.sqrt(mu)[:, None]
    lengths = np.linalg.norm(X * root, axis=0)
    X = X[:, lengths > 0] / lengths[lengths > 0]
    _, sizes, directions = np.linalg.svd((X * root)[seen], full_matrices=False)
    kept = sizes > 1e-11
    return np.asarray(X @ (directions[kept].T / sizes[kept]))


def projection(basis: Floats, mu: Floats, v: Floats) -> Floats:
    """The values nearest to v under mu, among those that a `span` holds."""
    return np.asarray(basis @ (basis.T @ np.where(mu > 0, mu * v, 0)))


def td_fixed_point(mdp: Mdp, policy: Floats, gamma: float, basis: Floats, mu: Floats) -> Floats:
    """The values at which TD(0)'s expected update is 0, if its states are drawn from mu."""
    chain = chain_of(table_of(mdp), policy)
    A = basis.T @ (mu[:, None] * (basis - gamma * (_matrix(chain) @ basis)))
    return np.asarray(basis @ np.linalg.lstsq(A, basis.T @ (mu * chain.reward))[0])


def root_error(estimates: Floats, v: Floats, mu: Floats) -> float:
    """The root of the mean squared error under mu. What rounding alone leaves is 0."""
    seen = mu > 0
    error = float(np.sqrt(mu[seen] @ (estimates - v)[seen] ** 2))
    return error if error > 1e-11 * np.abs(v[seen]).max() else 0.0


def _matrix(chain: Chain) -> sparse.csr_array[np.float64]:
    n = len(chain.stop)
    return sparse.csr_array((chain.probability, (chain.source, chain.target)), shape=(n, n))
