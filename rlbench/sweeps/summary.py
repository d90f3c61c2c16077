"""Each setting's scores with 95% intervals. Needs no pandas, so that they can be shown early."""

from functools import cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.block import Entries, Status
from rlbench.sweeps.outcome import Outcome

CONFIDENCE = 0.95


class Score(NamedTuple):
    mean: float
    ci_low: float
    ci_high: float
    seeds: int


class Values(NamedTuple):
    """The learned values, by entry."""

    entries: Entries
    mean: Floats
    ci_low: Floats
    ci_high: Floats


class Summary(NamedTuple):
    setting: dict[str, Any]  # by column
    scores: dict[str, Score]
    diverged: int
    failed: int
    errors: dict[str, int]  # message -> the first seed that failed with it
    truth: tuple[tuple[str, str, float], ...]  # as in Layout
    values: Values | None

    @property
    def seeds(self) -> int:
        return max(score.seeds for score in self.scores.values())


@cache
def margin(count: int) -> float:
    """Half the width of Student's interval for a mean, in standard deviations."""
    if count < 2:
        return np.nan
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) / np.sqrt(count))


def share_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's interval, which keeps a width when every run agrees."""
    spread = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / count
    half = (spread * share * (1 - share) + spread**2 / 4) ** 0.5
    low, high = ((share + spread / 2 + side * half) / (1 + spread) for side in (-1, 1))
    return (0.0 if share == 0 else low), (1.0 if share == 1 else high)


def summarise(setting: dict[str, Any], outcome: Outcome) -> Summary:
    layout, scores = outcome.layout, {}
    with np.errstate(all="ignore"):
        for name, column in zip(layout.scores, outcome.scores.T, strict=True):
            if name in layout.partial:
                column = column[~np.isnan(column) | (outcome.status == Status.FAILED)]
            count = len(column)
            mean = float(column.sum() / count)
            half = margin(count) * float(column.std(ddof=1)) if count > 1 else np.nan
            is_share = name in layout.shares
            low, high = share_interval(mean, count) if is_share else (mean - half, mean + half)
            scores[name] = Score(mean, low, high, count)
    diverged, failed = outcome.count(Status.DIVERGED), outcome.count(Status.FAILED)
    errors = dict(sorted(outcome.errors.items()))
    return Summary(setting, scores, diverged, failed, errors, layout.truth, _values(outcome))


def _values(outcome: Outcome) -> Values | None:
    if outcome.layout.entries is None:
        return None
    mean, sd = outcome.values
    with np.errstate(all="ignore"):
        half = margin(len(outcome.seeds)) * sd
        return Values(outcome.layout.entries, mean, mean - half, mean + half)
