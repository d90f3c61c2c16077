"""Picks the best of a contender's settings, and says how far to trust the pick."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rlbench.analysis.compare.estimates import RESAMPLES
from rlbench.arrays import Floats
from rlbench.engine.block import Keys
from rlbench.engine.intervals import CONFIDENCE
from rlbench.engine.keys import checked, is_number
from rlbench.errors import InputError
from rlbench.families import KEYS

MOST_RIVALS = 100  # settings that are given a chance of being the best
MOST_BATCHES = 200  # seeds are resampled in batches, so that their number costs nothing


class Pick(NamedTuple):
    row: int
    doubt: float  # with 95% confidence, no setting of the grid beats the pick by more than this


def pick(scores: Floats) -> Pick:
    """`scores` is [setting, seed]. The fewest lost runs wins, and then the best mean."""
    is_scored = np.isfinite(scores)
    counts, scores = is_scored.sum(axis=1), np.where(is_scored, scores, 0.0)
    rivals = np.flatnonzero(counts == counts.max())
    rivals = rivals[np.argsort(-scores[rivals].sum(axis=1), kind="stable")][:MOST_RIVALS]
    gaps = scores[rivals] - scores[rivals[0]]
    batches = min(gaps.shape[1], MOST_BATCHES)
    totals = np.add.reduceat(gaps, np.arange(batches) * gaps.shape[1] // batches, axis=1)
    resampled = _times_drawn(batches) @ totals.T
    doubt = np.quantile(resampled.max(axis=1), CONFIDENCE) / max(counts.max(), 1)
    return Pick(int(rivals[0]), float(doubt))


@lru_cache(maxsize=1)
def _times_drawn(count: int) -> Floats:
    return np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES).astype(float)


def edges(winner: Keys, grid: Sequence[Keys], tuned: Sequence[str]) -> dict[str, str]:
    """The keys whose winning value is the "lowest" or "highest" tried, and could go further."""
    found = {}
    # Features bring their own default alpha, which is no sweep of it.
    grid = [keys for keys in grid if keys.get("features") == winner.get("features")]
    for key in tuned:
        value, tried = winner.get(key), {keys[key] for keys in grid if is_number(keys.get(key))}
        if is_number(value) and len(tried) > 1:
            for edge, end, side in (("lowest", min(tried), -1), ("highest", max(tried), 1)):
                if value == end and _can_pass(key, end, side):
                    found[key] = edge
    return found


def _can_pass(key: str, value: float, side: int) -> bool:
    beyond = value + side if isinstance(value, int) else math.nextafter(value, side * math.inf)
    try:
        checked(key, beyond, KEYS)
    except InputError:
        return False
    return True
