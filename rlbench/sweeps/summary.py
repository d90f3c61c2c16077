"""Each setting's scores with 95% intervals. Needs no pandas, so that they can be shown early."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.block import Entries, Status
from rlbench.sweeps.intervals import MANY, Ends, band, score_interval, share_interval
from rlbench.sweeps.outcome import Outcome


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

    @property
    def seeds(self) -> int:
        return max(score.seeds for score in self.scores.values())


def summarise(setting: dict[str, Any], outcome: Outcome) -> Summary:
    layout, scores = outcome.layout, {}
    with np.errstate(all="ignore"):
        for name, column in zip(layout.scores, outcome.scores.T, strict=True):
            if name in layout.partial:
                column = column[~np.isnan(column) | (outcome.status == Status.FAILED)]
            count = len(column)
            mean, sd = column.sum() / count, column.std(ddof=1) if count > 1 else np.nan
            low, high = _interval(outcome, name, column) if count else (np.nan, np.nan)
            scores[name] = Score(float(mean), float(low), float(high), count, float(sd))
    diverged, failed = outcome.count(Status.DIVERGED), outcome.count(Status.FAILED)
    errors = dict(sorted(outcome.errors.items()))
    return Summary(setting, scores, diverged, failed, errors, layout.truth, _values(outcome))


def _interval(outcome: Outcome, score: str, runs: Floats) -> Ends:
    layout, mean = outcome.layout, runs.mean()
    if score in layout.shares:
        return share_interval(mean, len(runs))
    # Cut episodes come in clusters, so a few runs with any say little.
    is_rare = score.startswith("truncated_") and np.count_nonzero(runs) < min(MANY, len(runs))
    if is_rare or not layout.has_variance:
        return np.nan, np.nan
    kind, _, metric = score.partition("_")
    if metric not in layout.metrics or kind not in ("final", "late", "mean"):
        return score_interval(runs, (0, 0), layout.ranges.get(score, (0, np.inf)))
    # One far episode is all of a final score. In a mean it counts for little, though a run that has
    # one tends to have a few. An error that is far off stays so.
    episodes = int(layout.points[-1])
    late = min(1, 4 / (episodes - episodes * 9 // 10)) if layout.are_episodes else 1
    weight = {"final": 1, "late": late, "mean": late / 10}[kind]
    least, most = outcome.late_extremes[layout.metrics.index(metric)]
    centre = outcome.scores[:, layout.scores.index(f"late_{metric}")].mean()
    reach = weight * (centre - least), weight * (most - centre)
    return score_interval(runs, reach, layout.ranges.get(metric, (-np.inf, np.inf)))


def _values(outcome: Outcome) -> Values | None:
    if outcome.layout.entries is None:
        return None
    low, high = band(outcome.values, len(outcome.seeds))
    if not outcome.layout.has_variance:
        low[:] = high[:] = np.nan
    return Values(outcome.layout.entries, outcome.values.mean, low, high)
