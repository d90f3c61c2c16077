"""Each setting's scores with 95% intervals. Needs no pandas, so that they can be shown early."""

from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.block import Entries, Keys, Status
from rlbench.engine.intervals import MANY, Ends, band, score_interval, share_interval
from rlbench.engine.quantities import split
from rlbench.families import is_share, quantity
from rlbench.store.gathered import Gathered


class Score(NamedTuple):
    mean: float
    ci_low: float
    ci_high: float
    seeds: int
    run_sd: float = np.nan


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
    axis: str = "episode"
    seconds: float | None = None  # that a run takes
    config: Keys = MappingProxyType({})  # only the keys that it uses

    @property
    def seeds(self) -> int:
        return max(score.seeds for score in self.scores.values())


def summarise(setting: dict[str, Any], outcome: Gathered) -> Summary:
    layout, scores = outcome.layout, {}
    with np.errstate(all="ignore"):
        for name, column in zip(layout.scores, outcome.scores.T, strict=True):
            if quantity(name).is_partial:
                column = column[~np.isnan(column) | (outcome.status == Status.FAILED)]
            count = len(column)
            mean, sd = column.sum() / count, column.std(ddof=1) if count > 1 else np.nan
            low, high = _interval(outcome, name, column) if count else (np.nan, np.nan)
            scores[name] = Score(float(mean), float(low), float(high), count, float(sd))
    diverged, failed = outcome.count(Status.DIVERGED), outcome.count(Status.FAILED)
    errors = dict(sorted(outcome.errors.items()))
    values, seconds = _values(outcome), float(f"{outcome.seconds / len(outcome.seeds):.2g}")
    return Summary(
        setting, scores, diverged, failed, errors, layout.truth, values, layout.axis, seconds
    )


def _interval(outcome: Gathered, score: str, runs: Floats) -> Ends:
    layout, mean = outcome.layout, runs.mean()
    about, (kind, metric) = quantity(score), split(score)
    if is_share(score) and layout.has_variance:
        return share_interval(mean, len(runs))
    # Cut episodes come in clusters, so a few runs with any say little.
    is_rare = about.is_count and np.count_nonzero(runs) < min(MANY, len(runs))
    if is_rare or not layout.has_variance:
        return np.nan, np.nan
    below = above = 0.0
    if kind and metric in layout.metrics:
        # One far episode is all of a final score, and can fill the last tenth of a budget of steps.
        # Among many it counts for little, though a run that has one tends to have a few.
        episodes, is_diluted = int(layout.points[-1]), about.is_noisy and layout.axis == "episode"
        late = min(1, 4 / (episodes - episodes * 9 // 10)) if is_diluted else 1
        weight = {"final": 1, "late": late, "mean": late / 10}[kind]
        least, most = outcome.late_extremes[layout.metrics.index(metric)]
        centre = _column(outcome, f"late_{metric}").mean()
        below, above = weight * (centre - least), weight * (most - centre)
    if kind == "final" and about.falls_like in layout.metrics:
        has_episodes = _column(outcome, "total_episodes").mean() > 1
        least, _ = outcome.late_extremes[layout.metrics.index(about.falls_like)]
        below = max(below, (mean - least) * has_episodes)
    return score_interval(runs, (below, above), outcome.limits(score))


def _column(outcome: Gathered, score: str) -> Floats:
    return outcome.scores[:, outcome.layout.scores.index(score)]


def _values(outcome: Gathered) -> Values | None:
    if outcome.layout.entries is None:
        return None
    low, high = band(outcome.values, len(outcome.seeds))
    if not outcome.layout.has_variance:
        low[:] = high[:] = np.nan
    return Values(outcome.layout.entries, outcome.values.mean, low, high)
