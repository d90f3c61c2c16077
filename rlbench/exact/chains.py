"""The values of a Markov reward process: `v[s] = reward[s] + gamma * sum(probability * v[target])`.

At gamma 1, states that never stop are worth 0 if their loop pays nothing; all that lead to any
other such loop are NaN.
"""

import contextlib
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numba import objmode
from numba.extending import register_jitable

from rlbench.arrays import Bools, Floats, Ints
from rlbench.compiling import inlined
from rlbench.exact.elimination import eliminate
from rlbench.exact.graphs import PLAIN_SIZE, sized, spread, strong_components

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DENSE_STATES = 99  # from 100, the last digits depend on how many threads BLAS has
DENSE_HORIZON = 1e4  # expected steps; dense LU loses about this factor of accuracy
LONGEST = 1e12  # expected steps, past which only elimination without subtraction is accurate
SMALL_COMPONENT = 200  # states, whose LU is cheap in any order
NARROW = 6  # a band's width, up to which elimination is quicker than LU
ROUNDS = 4  # of solving for the error that is left
RESIDUAL = 2e-15  # of the largest value


class Chain(NamedTuple):
    """A Markov reward process. Edges may repeat. A state's edges and its `stop` sum to 1."""

    source: Ints  # by edge
    target: Ints  # by edge
    probability: Floats  # by edge; above 0
    stop: Floats  # by state: the probability that its step ends the episode
    reward: Floats  # by state: the expected reward of its step


def sums(key: Ints, terms: Floats, groups: int) -> Floats:
    # bincount gives integers when there are no terms.
    return np.bincount(key, terms, groups).astype(np.float64, copy=False)


def restricted(chain: Chain, states: Ints) -> Chain:
    """The chain of these states, numbered in this order. A step to any other stops."""
    number = np.full(len(chain.stop), -1)
    number[states] = np.arange(len(states))
    source, target = number[chain.source], number[chain.target]
    kept, leaves = (source >= 0) & (target >= 0), (source >= 0) & (target < 0)
    stop = chain.stop[states] + sums(source[leaves], chain.probability[leaves], len(states))
    return Chain(source[kept], target[kept], chain.probability[kept], stop, chain.reward[states])


def transition_matrix(chain: Chain) -> Floats:
    n = len(chain.stop)
    return sums(chain.source * n + chain.target, chain.probability, n * n).reshape(n, n)


def components(chain: Chain) -> tuple[Ints, Bools]:
    """By state: its strongly connected component, and whether that is a loop never left."""
    component = strong_components(chain.source, chain.target, len(chain.stop))
    is_left = np.zeros(len(component), np.bool_)
    is_left[component[chain.stop > 0]] = True
    is_left[component[chain.source[component[chain.source] != component[chain.target]]]] = True
    return component, ~is_left[component]


def chain_values(chain: Chain, gamma: float) -> Floats:
    n = len(chain.stop)
    if n <= DENSE_STATES:
        with contextlib.suppress(np.linalg.LinAlgError):
            matrix = np.eye(n) - gamma * transition_matrix(chain)
            v, steps = np.linalg.solve(matrix, np.column_stack([chain.reward, np.ones(n)])).T
            if np.abs(steps).max() < DENSE_HORIZON:
                return np.array(v)
    return sparse_values(chain, gamma)[0]


@inlined
def solve_chain(
    source: Ints, target: Ints, probability: Floats, stop: Floats, reward: Floats, gamma: float
) -> Floats:
    """`chain_values` for compiled code, which returns to Python only where that is quicker."""
    v = np.empty(len(stop))
    if not eliminate(source, target, probability, stop, reward, gamma, 10**6 + 30 * len(source), v):
        # Copies, as Python cannot take the borrowed arrays that a driver hands to a learner.
        chain = Chain(source.copy(), target.copy(), probability.copy(), stop.copy(), reward.copy())
        _in_python(chain, gamma, v)
    return v


@register_jitable(nogil=False)  # type: ignore[untyped-decorator]
def _in_python(chain: Chain, gamma: float, v: Floats) -> None:
    with objmode():
        v[:] = chain_values(chain, gamma)


@np.errstate(all="ignore")
def sparse_values(chain: Chain, gamma: float, is_stack: bool = False) -> tuple[Floats, bool]:
    """The values, and whether they were found.

    A stack is several chains side by side. It is solved only if each then gets the very digits
    that it would get alone.
    """
    pays, (component, endless) = chain.reward != 0, components(chain)
    lost = spread(chain.target, chain.source, pays & endless & (gamma == 1))
    v = np.where(lost, np.nan, 0.0)
    unknown = np.flatnonzero(spread(chain.target, chain.source, pays) & ~lost)
    if not len(unknown):
        return v, True
    found = None
    if np.bincount(component[unknown]).max() <= SMALL_COMPONENT:
        # In this order the matrix is block triangular, so LU fills in only the blocks.
        unknown = unknown[np.argsort(component[unknown], kind="stable")]
        found = _System(restricted(chain, unknown), gamma).by_lu("NATURAL")
    elif not is_stack:
        system = _System(restricted(chain, unknown), gamma)
        order, width = system.band()
        if width > NARROW or len(unknown) <= PLAIN_SIZE:
            # The wider the band, the more LU costs. On a plane it is still the quicker way.
            found = system.by_iteration(width) if width**2 > 2 * len(unknown) else None
            found = system.by_lu("MMD_AT_PLUS_A") if found is None else found
        if found is None:
            unknown = unknown[order]
    if found is None:
        chain, found = restricted(chain, unknown), np.empty(len(unknown))
        solve = sized(eliminate, len(found) * len(chain.source))
        if is_stack or not solve(*chain, float(gamma), 10**11, found):
            v[unknown] = np.nan
            return v, False
    v[unknown] = found
    return v, True


class _System:
    """(I - gamma P) v = reward. Each way to solve it gives None if rounding would spoil v."""

    def __init__(self, chain: Chain, gamma: float) -> None:
        from scipy import sparse

        moves, n = chain.source != chain.target, len(chain.stop)
        self.source, self.target, self.reward = (
            chain.source[moves],
            chain.target[moves],
            chain.reward,
        )
        self.weight, self.leak = gamma * chain.probability[moves], 1 - gamma + gamma * chain.stop
        self.diagonal = self.leak + sums(self.source, self.weight, n)
        rows, columns = (
            np.append(ends, np.arange(n)).astype(np.int32) for ends in (self.source, self.target)
        )
        entries = np.append(-self.weight, self.diagonal)
        self.matrix = sparse.csr_array((entries, (rows, columns)), shape=(n, n))

    def residual(self, reward: Floats, v: Floats) -> Floats:
        """From differences of values, so that a leak far below rounding error still counts."""
        flow = sums(self.source, self.weight * (v[self.source] - v[self.target]), len(v))
        return reward - (self.leak * v + flow)

    def by_lu(self, order: Literal["NATURAL", "MMD_AT_PLUS_A"]) -> Floats | None:
        from scipy.sparse.linalg import splu

        # The matrix is diagonally dominant, so it needs no pivoting. Columns go one at a time,
        # or the rounding in one chain of a stack would depend on the chains next to it.
        options = {"SymmetricMode": True}
        try:
            factors = splu(self.matrix.tocsc(), order, 0.0, relax=1, panel_size=1, options=options)
        except RuntimeError:  # singular once rounded
            return None
        if not np.abs(factors.solve(np.ones(len(self.leak)))).max() <= LONGEST:
            return None
        v: Floats = factors.solve(self.reward)
        for _ in range(ROUNDS - 1):
            v += factors.solve(self.residual(self.reward, v))
        return v

    def band(self) -> tuple[Ints, int]:
        """An order of the states that keeps edges short, and their mean length in it."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        order = reverse_cuthill_mckee(self.matrix).astype(np.int64)
        place = np.argsort(order)
        return order[::-1], int(np.abs(place[self.source] - place[self.target]).mean())

    def by_iteration(self, patience: int) -> Floats | None:
        """BiCGSTAB, with so many iterations a round."""
        matrix, n = self.matrix.copy(), len(self.leak)
        matrix.data /= np.repeat(self.diagonal, np.diff(matrix.indptr))
        # A small residual means a small error only if episodes end, so first bound their length.
        if self.leak.min() < 1 / LONGEST:
            steps = self._iterated(matrix, np.ones(n), patience, slack=0.5)
            if steps is None or np.abs(steps).max() > LONGEST:
                return None
        return self._iterated(matrix, self.reward, patience, slack=0.0)

    def _iterated(
        self, matrix: csr_array[np.float64], reward: Floats, patience: int, slack: float
    ) -> Floats | None:
        v = np.zeros(len(reward))
        for _ in range(ROUNDS + 1):
            left = self.residual(reward, v) / self.diagonal
            worst, enough = np.abs(left).max(), slack + RESIDUAL * np.abs(v).max()
            if worst <= enough or not np.isfinite(worst):
                return v if worst <= enough else None
            v += worst * _bicgstab(matrix, left / worst, max(enough / worst / 4, 1e-10), patience)
        return None


def _bicgstab(matrix: csr_array[np.float64], r: Floats, goal: float, patience: int) -> Floats:
    """Not SciPy's, whose digits depend on BLAS's threads, and which doubles a large command."""
    dot = partial(np.einsum, "i,i")
    shadow = np.random.default_rng(0).random(len(r))  # irregular, or the recurrence breaks down
    x, p, rho = np.zeros(len(r)), r, dot(shadow, r)
    for _ in range(patience):
        image_p = matrix @ p
        alpha = rho / dot(shadow, image_p)
        s = r - alpha * image_p
        image_s = matrix @ s
        omega = np.nan_to_num(dot(image_s, s) / dot(image_s, image_s))  # 0 / 0 if s is solved
        if not np.isfinite(alpha):
            break
        x += alpha * p + omega * s
        r = s - omega * image_s
        if np.abs(r).max() <= goal:
            break
        previous, rho = rho, dot(shadow, r)
        p = r + rho / previous * alpha / omega * (p - omega * image_p)
    return x
