"""The values of a Markov reward process from Python, by the quickest way that is accurate."""

import contextlib

import numpy as np

from rlbench.arrays import Bools, Floats, Ints
from rlbench.exact.chains import LONGEST, Chain, solve_components
from rlbench.exact.graphs import sized
from rlbench.exact.table import sums

DENSE_STATES = 99  # from 100, the last digits depend on how many threads BLAS has
DENSE_HORIZON = 1e4  # expected steps; dense LU loses about this factor of accuracy
REFINEMENTS = 3


def sources(chain: Chain) -> Ints:
    """The state that each edge leaves."""
    return np.repeat(np.arange(len(chain.stop)), np.diff(chain.first))


def transition_matrix(chain: Chain, among: Bools) -> Floats:
    """The probabilities of moving between the states in `among`, as a dense matrix."""
    n, number, source = int(among.sum()), among.cumsum() - 1, sources(chain)
    kept = among[source] & among[chain.target]
    cell = number[source[kept]] * n + number[chain.target[kept]]
    return sums(cell, chain.probability[kept], n * n).reshape(n, n)


def chain_values(chain: Chain, gamma: float, guess: Floats | None = None) -> Floats:
    """What `solve_chain` gives."""
    n = len(chain.stop)
    if n <= DENSE_STATES:
        with contextlib.suppress(np.linalg.LinAlgError):
            matrix = np.eye(n) - gamma * transition_matrix(chain, np.ones(n, np.bool_))
            v, steps = np.linalg.solve(matrix, np.column_stack([chain.reward, np.ones(n)])).T
            if np.abs(steps).max() < DENSE_HORIZON:
                return np.array(v)
    v = np.zeros(n) if guess is None else guess.copy()
    endless, solved = _by_components(chain, gamma, v)
    if not (solved or _sparse_lu(chain, gamma, np.isfinite(v) & ~(endless & (gamma == 1)), v)):
        _by_components(chain, gamma, v, insist=True)
    return v


def endless_states(chain: Chain) -> Bools:
    """The states on loops that are never left."""
    nothing = np.zeros(len(chain.stop))
    return _by_components(chain._replace(reward=nothing), 1.0, nothing.copy())[0]


def _by_components(
    chain: Chain, gamma: float, v: Floats, insist: bool = False
) -> tuple[Bools, bool]:
    # Weigh the size by what elimination or iteration may add to one pass over the edges.
    solve = sized(solve_components, (len(v) + len(chain.target)) * (1 + len(v) // 100))
    with np.errstate(all="ignore"):
        return solve(chain, float(gamma), v, insist)


def _sparse_lu(chain: Chain, gamma: float, unknown: Bools, v: Floats) -> bool:
    """Fill in the unknown values, unless rounding would spoil them. The rest they reach are 0."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    n, source, weight = len(v), sources(chain), gamma * chain.probability
    moves = sparse.csr_array((-weight, chain.target, chain.first), shape=(n, n))
    matrix = sparse.csc_array(moves + sparse.eye_array(n))[unknown][:, unknown]
    try:
        # The matrix is diagonally dominant, so it needs no pivoting.
        factors = splu(matrix, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError:  # singular once rounded
        return False
    if not np.abs(factors.solve(np.ones(matrix.shape[0]))).max() <= LONGEST:
        return False
    leak = 1 - gamma + gamma * chain.stop
    v[unknown] = 0.0
    for _ in range(1 + REFINEMENTS):
        outflow = leak * v + np.bincount(source, weight * (v[source] - v[chain.target]), n)
        v[unknown] += factors.solve((chain.reward - outflow)[unknown])
    return True
