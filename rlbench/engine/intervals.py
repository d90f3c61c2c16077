"""Intervals over seeds, for tables, claims and comparisons. They take numbers or arrays."""

from typing import Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.sums import Moments

CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2
MANY = 20  # runs: so many show where a mean can lie, and whether a few of them stand apart
# These two were chosen with benchmarks/interval_coverage.py.
LUMPY = 0.7  # the chance that two random bits of the variance come from the same run
MOST_UNSEEN = 3  # times the width that the runs themselves give

Ends = tuple[Any, Any]


def student(count: int, tail: float = TAIL) -> float:
    """Student's t for the mean of so many runs; NaN for one."""
    from scipy.special import stdtrit  # slow to import, and a sweep needs it last

    return float(-stdtrit(count - 1, tail))


def sd_of(rows: Any, count: int) -> Any:
    """The standard deviation of one run, for rows of a table."""
    if "run_sd" in rows:
        return rows["run_sd"]
    # Format 1 stored only Student's intervals.
    return (rows["ci_high"] - rows["ci_low"]) / 2 / student(count) * count**0.5


def skew_of(sample: Floats) -> float:
    with np.errstate(all="ignore"):
        skew = np.mean(((sample - sample.mean()) / sample.std()) ** 3)
    return float(skew) if np.isfinite(skew) and np.ptp(sample) else 0.0


def mean_interval(mean: Any, sd: Any, skew: Any, count: int, tail: float = TAIL) -> Ends:
    """Student's, widened on the side of the long tail by Hall's (1992) transformation."""
    t, bend = student(count, tail), skew / (3 * max(count, 1) ** 0.5)

    def unbent(z: float) -> Any:
        shifted = z - bend / 2
        root = np.cbrt(1 + 3 * bend * shifted)
        return 3 * shifted / (root * root + root + 1)

    with np.errstate(all="ignore"):
        error = sd / np.sqrt(count)
        return mean - error * np.maximum(t, unbent(t)), mean - error * np.minimum(-t, unbent(-t))


def share_interval(share: Any, count: int, tail: float = TAIL) -> Ends:
    """Clopper and Pearson's, which covers at every share and keeps a width when all runs agree."""
    from scipy.special import betaincinv

    hits = np.rint(share * count)
    low = np.where(hits == 0, 0.0, betaincinv(hits, count - hits + 1, tail))
    return low, np.where(hits == count, 1.0, betaincinv(hits + 1, count - hits, 1 - tail))


def band(moments: Moments, count: int, limits: Ends = (-np.inf, np.inf)) -> Ends:
    """For many means at once. It stays inside `limits` and, if the runs are many, inside them."""
    ends = mean_interval(*moments[:3], count)
    # Hall's overshoots for a few rare outcomes, which makes a band spiky. Even one needs only this.
    ends = within(ends, moments.mean, mean_interval(moments.mean, 2.4 * moments.sd, 0.0, count))
    if count >= MANY:
        ends = within(ends, moments.mean, (moments.least, moments.most))
    return within(ends, moments.mean, limits)


def score_interval(scores: Floats, reach: Ends, limits: Ends) -> Ends:
    """For the mean of a score. NaN where no interval can be trusted.

    `reach` is how far below and above the mean a run could lie, given the single episodes that
    were seen. A sample with no such run is too narrow, however skew is allowed for.
    """
    count, mean = len(scores), scores.mean()
    if count < 2 or not np.ptp(scores):  # nothing shows how far a rare run may fall
        return np.nan, np.nan
    low, high = mean_interval(mean, scores.std(ddof=1), skew_of(scores), count)
    unseen = np.maximum(reach, 0) / count
    squares = (scores - mean) ** 2
    is_lumpy = count >= MANY and np.sum((squares / squares.sum()) ** 2) > LUMPY
    if is_lumpy or unseen.max() > MOST_UNSEEN * (high - low):
        return np.nan, np.nan
    below, above = np.hypot((mean - low, high - mean), unseen)
    return within((mean - below, mean + above), mean, limits)


def within(ends: Ends, mean: Any, limits: Ends) -> Ends:
    # Rounding can put a mean just past a limit.
    low, high = np.minimum(limits[0], mean), np.maximum(limits[1], mean)
    return np.maximum(ends[0], low), np.minimum(ends[1], high)
