"""Two-sample tests whose p-values hold far out in the tail, where a corrected check reads them.

Textbook t-tests do not: a few runs that happen to agree give an infinite t. These err on the side
of silence instead, and work from what a baseline keeps.
"""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import bdtr, ndtr, ndtri, stdtr

from rlbench.analysis.check.numbers import OCTILES, Sample, grouped, ordered, tolerance
from rlbench.arrays import Floats

POWER = 0.8  # a change counts as visible if it is found this often
FEW = 8  # fewer runs than this do not show how runs spread
_TAME = 0.65  # the s.d. over the span of the octiles: 0.43 for a bell curve, more with heavy tails
_OUTLIER_FREEDOM = 4  # Student's distribution with tails this heavy stands for any tame score


def mean_p(shift: Any, old_sd: Any, old_runs: Any, new_sd: Any, new_runs: Any) -> Floats:
    """For a difference of means: the largest of three p-values, each safe where another is not."""
    n, m = np.asarray(old_runs, float), np.asarray(new_runs, float)
    with np.errstate(all="ignore"):
        # The permutation test's normal form, for scores with few distinct values.
        squares = (n - 1) * old_sd**2 + (m - 1) * new_sd**2 + shift**2 * n * m / (n + m)
        effect = shift**2 * (n + m - 1) / squares
        permutation = 2 * ndtr(-np.sqrt(effect * n * m / (n + m)))
        # Welch's test, for an outlier in the smaller sample.
        a, b = old_sd**2 / n, new_sd**2 / m
        freedom = (a + b) ** 2 / (a**2 / np.maximum(n - 1, 1) + b**2 / np.maximum(m - 1, 1))
        welch = np.where(a + b == 0, 0.0, 2 * stdtr(freedom, -np.abs(shift) / np.sqrt(a + b)))
        # Cantelli's bound, for the same rare event in every run of the smaller sample.
        rare = (1 + effect) ** -np.minimum(n, m)
    p: Floats = np.nan_to_num(np.maximum(np.maximum(permutation, welch), rare), nan=1.0)
    return p


def rank_p(old: list[Sample], new: list[Sample]) -> Floats:
    """For each score, Wilcoxon's test of level and Ansari and Bradley's of spread: [test, score].

    Runs are ranked by the old sample's octiles, which loses about 2% of the efficiency.
    """
    counts = np.zeros((2, len(old), max(len(sample.counts) for sample in old)))
    for i, (stored, rerun) in enumerate(zip(old, new, strict=True)):
        counts[:, i, : len(stored.counts)] = stored.counts, grouped(rerun.first, stored.cuts)
    both, runs = counts.sum(0), counts.sum(2)
    centred = both.cumsum(1) - both / 2 - both.sum(1, keepdims=True) / 2
    ranks = np.array([centred, np.abs(centred)])[:, None]
    mean = (ranks * counts).sum(3) / runs
    sd = np.sqrt(((ranks - mean[..., None]) ** 2 * counts).sum(3) / np.maximum(runs - 1, 1))
    return mean_p(mean[:, 1] - mean[:, 0], sd[:, 0], runs[0], sd[:, 1], runs[1])


def paired_p(old: Floats, new: Floats) -> Floats:
    """The sign test on [score, seed] arrays. It finds small changes that keep the random draws."""
    old, new = ordered(old), ordered(new)
    up, down = ((side * (new - old) > tolerance(old)).sum(1) for side in (1, -1))
    p: Floats = np.minimum(2 * bdtr(np.minimum(up, down), up + down, 0.5), 1)
    return p


def outlier_p(many: Sample, mean: float, sd: float, few: Floats) -> float:
    """Whether a few runs all lie far to one side. Ranks cannot tell how far, so they need more.

    A score with ties or heavy tails may have a far outcome that the many runs never met, so its
    p-value is at least the highest chance of that.
    """
    n, m = int(many.counts.sum()), len(few)
    if n < FEW or not np.isfinite(mean + sd):
        return 1.0
    gap = max(few.min() - mean, mean - few.max()) - float(tolerance(np.array(mean)))
    if not gap > 0:
        return 1.0
    p = float(_outlying(gap / sd, m)) if sd else 0.0
    if len(many.cuts) == len(OCTILES) and sd < _TAME * (many.cuts[-1] - many.cuts[0]):
        return p
    return max(p, (m / (n + m)) ** m * (n / (n + m)) ** n) if gap > sd * n**0.5 else 1.0


def _outlying(distance: Any, runs: int) -> Any:
    return (2 * stdtr(_OUTLIER_FREEDOM, -np.maximum(distance, 0))) ** runs


@cache
def visible_shift(old_runs: int, new_runs: int, threshold: float) -> float:
    """The smallest shift of a bell-shaped score that the unpaired tests find, in its s.d."""
    shifts = np.geomspace(1e-4, 1e4, 1000)
    unlucky = np.maximum(shifts - ndtri(POWER) * np.sqrt(1 / old_runs + 1 / new_runs), 0)
    p = mean_p(unlucky, 1.0, old_runs, 1.0, new_runs)
    if max(old_runs, new_runs) >= FEW:
        few = min(old_runs, new_runs)
        p = np.minimum(p, _outlying(shifts - ndtri(POWER ** (1 / few)), few))
    return float(shifts[p < threshold].min(initial=np.inf))
