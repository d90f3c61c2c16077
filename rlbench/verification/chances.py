"""How likely a pattern of hits among a function's choices is, if it is only chance."""

from typing import Any

import numpy as np
from scipy.special import bdtr, chdtrc

from rlbench.arrays import Bools, Ints


def binomial(hits: Bools, share: float) -> float:
    """The chance of so few hits, or of so many."""
    return 2 * min(at_most(hits, share), at_most(~hits, 1 - share))


def at_most(hits: Bools, share: float) -> float:
    return float(bdtr(hits.sum(), len(hits), share))


def linked(hits: Bools, marks: Any, groups: Ints | None = None) -> float:
    """A bound, Bernstein's, on the chance that hits and marks go together so within groups."""
    groups = np.zeros(len(hits), int) if groups is None else groups
    sizes = np.maximum(np.bincount(groups), 1)
    centred = marks - (np.bincount(groups, marks) / sizes)[groups]
    share = (np.bincount(groups, hits) / sizes)[groups]
    variance = (share * (1 - share) * centred**2 * (sizes / np.maximum(sizes - 1, 1))[groups]).sum()
    excess = abs(centred[hits].sum())
    spread = variance + np.abs(centred).max(initial=0) * excess / 3
    return float(2 * np.exp(-(excess**2) / (2 * spread))) if excess > 1e-9 else 1.0


def trend(episodes: Ints, hits: Bools) -> float:
    """The chance that the hits come so early, if their rate is constant."""
    if not hits.any():
        return 1.0
    places = (np.cumsum(np.bincount(episodes)) / len(episodes))[episodes][hits]  # about uniform
    at_once = chdtrc(2 * len(places), -2 * np.log(places).sum())  # Fisher's, for a steep fall
    is_early = episodes <= np.median(episodes)
    return min(float(at_once), at_most(~is_early[hits], 1 - is_early.mean()))
