"""Estimates over seeds, with intervals that allow for skewed and lumpy scores.

Higher is better throughout. A run without a score, as after divergence, is -inf: below all others.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from rlbench.arrays import Floats, Ints
from rlbench.engine.intervals import CONFIDENCE, mean_interval, share_interval, skew_of

RISK = 1 - CONFIDENCE
TRIM = 0.25
LARGEST = 1e100  # a larger score could overflow a variance, and counts as lost
RESAMPLES = 2000
MOST_TO_RESAMPLE = 2000  # seeds; with more, the normal approximation is as good


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def times(self, sign: int) -> Interval:
        low, high = (self.low, self.high)[::sign]
        return Interval(*(sign * number + 0.0 for number in (self.value, low, high)))


def critical(risk: float, freedom: float = np.inf) -> float:
    """Student's t leaves `risk` in its two tails beyond this."""
    return -float(
        special.stdtrit(freedom, risk / 2) if freedom < np.inf else special.ndtri(risk / 2)
    )


class Mean:
    """A sample's mean, with its intervals and the test that goes with them."""

    def __init__(self, sample: Floats) -> None:
        self.value, self.freedom = float(sample.mean()), len(sample) - 1
        self.error = float(sample.std() / np.sqrt(self.freedom)) if np.ptp(sample) else 0.0
        self._skew, self._count = skew_of(sample), len(sample)

    def interval(self, risk: float = RISK) -> Interval:
        sd = self.error * np.sqrt(self._count)
        ends = mean_interval(self.value, sd, self._skew, self._count, risk / 2)
        return Interval(self.value, *map(float, ends))

    def p_above(self, level: float) -> float:
        """The smallest risk whose interval lies wholly above `level`."""
        if not self.error:
            return float(self.value <= level)
        t = (self.value - level) / self.error
        return min(1.0, 2 * float(special.stdtr(self.freedom, -min(t, self._bent(t)))))

    def _bent(self, t: float) -> float:
        bend = self._skew / (3 * self._count**0.5)
        return float(t * (1 + bend * t + (bend * t) ** 2 / 3) + bend / 2)


def looks_like_share(scores: Floats) -> bool:
    """Whether every run scored 0 or 1, as in a game that is won or lost. Negated ones count."""
    return np.unique(scores).tolist() in ([0, 1], [-1, 0])


def mean(scores: Floats, is_share: bool = False) -> Interval:
    if not np.isfinite(scores).all():
        return Interval(-np.inf, np.nan, np.nan)
    if is_share or looks_like_share(scores):
        value = float(np.mean(scores != 0))
        share = Interval(value, *map(float, share_interval(value, len(scores))))
        return share.times(-1 if np.signbit(scores).any() else 1)
    if not np.ptp(scores):  # nothing shows how far a rare run may fall
        return Interval(float(scores[0]), np.nan, np.nan)
    return Mean(scores).interval()


def interquartile_mean(scores: Floats) -> Interval:
    """The interval spans Tukey and McLaughlin's and the bootstrap's, which copes with two modes."""
    count, cut = len(scores), int(TRIM * len(scores))
    ordered = np.sort(scores)
    middle = ordered[cut : count - cut]
    if not np.isfinite(middle[0]):
        return Interval(-np.inf, np.nan, np.nan)
    value = float(middle.mean())
    error = np.clip(ordered, middle[0], middle[-1]).std(ddof=1) * np.sqrt(count) / len(middle)
    half = critical(RISK, len(middle) - 1) * error
    low, high = value - half, value + half
    if count <= MOST_TO_RESAMPLE:
        # stats.bootstrap interpolates its percentiles, which -inf does not allow.
        means = ordered[_resampled_ranks(count)[:, cut : count - cut]].mean(axis=1)
        ends = np.quantile(means, [RISK / 2, 1 - RISK / 2], method="inverted_cdf")
        low, high = min(low, ends[0]), max(high, ends[1])
    return Interval(value, float(low), float(high))


@lru_cache(maxsize=1)
def _resampled_ranks(count: int) -> Ints:
    return np.sort(np.random.default_rng(0).integers(count, size=(RESAMPLES, count)))


def probability_of_improvement(first: Floats, second: Floats) -> Interval:
    """The chance that a run of `first` beats an independent run of `second`; ties count half.

    Runs that share a seed are not independent, so they are not compared with each other, and the
    variance is taken over seeds (Munzel 1999).
    """
    count = len(first)
    own = (first > second) + (first == second) / 2
    ranks = stats.rankdata(np.concatenate([first, second])).reshape(2, count)
    beats = (ranks[0] - stats.rankdata(first) - own) / (count - 1)
    beaten = (count - ranks[1] + stats.rankdata(second) - own) / (count - 1)
    chance = float(beats.mean())
    spread = chance * (1 - chance)
    # The second term is what remains when the first vanishes, as for nearly equal runs.
    variance = np.var(beats + beaten, ddof=1) / count + spread / count**2
    variance *= (critical(RISK, count - 1) / critical(RISK)) ** 2
    # A sample with few upsets understates their variance, so those count one seed each.
    independent = spread / variance if spread else count
    upsets = min(chance, 1 - chance) * count
    return Interval(chance, *_wilson(chance, min(independent, count * (1 + upsets))))


def _wilson(share: float, count: float) -> tuple[float, float]:
    spread = critical(RISK) ** 2 / count
    half = (spread * share * (1 - share) + spread**2 / 4) ** 0.5
    low, high = ((share + spread / 2 + side * half) / (1 + spread) for side in (-1, 1))
    return (0.0 if share == 0 else low), (1.0 if share == 1 else high)
