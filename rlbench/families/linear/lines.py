"""The exact errors that features allow. Settings that agree share them."""

import logging
from functools import lru_cache

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine import truth
from rlbench.engine.truth import PolicyName
from rlbench.envs.model import Mdp
from rlbench.exact import linear
from rlbench.families.linear.coding import Coding

BEST, FIXED_POINT = "best reachable", "TD(0) fixed point"
MOST_DENSE = 4 * 10**9  # operations

Lines = tuple[tuple[str, str, float], ...]

log = logging.getLogger(__name__)
_cached = lru_cache(maxsize=16)


@_cached
def distribution(mdp: Mdp, acting: PolicyName, gamma: float, limit: int) -> Floats:
    return linear.on_policy_distribution(mdp, truth.policy_table(mdp, acting, gamma), limit)


@_cached
def prediction_lines(
    coding: Coding, target: PolicyName, acting: PolicyName, gamma: float, limit: int
) -> Lines:
    mdp, X = coding.problem, _dense(coding)
    if X is None or not isinstance(mdp, Mdp):
        return ()
    v, mu = (
        truth.predicted_values(mdp, target, acting, gamma),
        distribution(mdp, acting, gamma, limit),
    )
    even = ~np.isnan(v) / np.count_nonzero(~np.isnan(v))
    basis = linear.span(X, mu)
    fixed = linear.td_fixed_point(mdp, truth.policy_table(mdp, target, gamma), gamma, basis, mu)
    best, best_even = (
        linear.projection(basis, mu, v),
        linear.projection(linear.span(X, even), even, v),
    )
    return (
        ("weighted_rms", BEST, linear.root_error(best, v, mu)),
        ("weighted_rms", FIXED_POINT, linear.root_error(fixed, v, mu)),
        ("rms", BEST, linear.root_error(best_even, v, even)),
        ("rms", FIXED_POINT, linear.root_error(fixed, v, even)),
    )


@_cached
def control_lines(coding: Coding, target: PolicyName | None, gamma: float) -> Lines:
    mdp, X = coding.problem, _dense(coding)
    if X is None or not isinstance(mdp, Mdp):
        return ()
    q, nearest = np.zeros((2, *mdp.legal.shape))
    q[mdp.legal] = truth.action_entries(mdp, target, gamma).exact
    counts = mdp.legal & truth.reachable(mdp)[:, None] & np.isfinite(q)
    basis, spanned = X, np.zeros(0)
    for action in np.unique(mdp.action_ids[counts]):
        s, a = np.nonzero(counts & (mdp.action_ids == action))
        even = np.full(len(s), 1 / len(s))
        if not np.array_equal(s, spanned):
            basis, spanned = linear.span(X[s], even), s
        nearest[s, a] = linear.projection(basis, even, q[s, a])
    return (("q_rms", BEST, linear.root_error(nearest, q, counts / counts.sum())),)


def _dense(coding: Coding) -> Floats | None:
    states, size = len(coding.problem.states), coding.size
    if states * size * max(min(states, size), 200) > MOST_DENSE:
        log.info("There are too many states and features for their exact lines.")
        return None
    return coding.matrix.toarray()
