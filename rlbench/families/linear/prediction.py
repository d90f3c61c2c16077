"""Runs a prediction method on features, and measures it against what they allow."""

import math
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined_methods
from rlbench.engine.budget import POINTS
from rlbench.engine.meter import LATEST, Meter
from rlbench.engine.quantities import scores_of
from rlbench.errors import InputError
from rlbench.families.linear.runner import LinearRunner
from rlbench.families.linear.workspace import LinearWorkspace, tabulate
from rlbench.families.tabular.prediction import PredictionRunner
from rlbench.families.tabular.runner import Played
lazy from rlbench.families.linear.lines import distribution, prediction_lines  # SciPy is slow

MOST_WATCHED = 32
# Past so many active features in all states, a measurement costs more than an episode.
CHEAP, FEW_POINTS = 2000, 100

Line = tuple[str, str, float]


@inlined_methods
class LinearErrors(NamedTuple):
    """Any update moves every state, so V is measured only where the curves are recorded."""

    truth: Floats  # NaN for the states that do not count
    counted: int
    mu: Floats
    watched: int
    watched_weights: int
    unit: float

    def measure(
        self,
        tables: Any,
        now: int,
        states: Ints,
        sign: float,
        is_stale: bool,
        meter: Meter,
        run: Any,
    ) -> None:
        self.look(tables, now, sign, meter, run)

    def catch_up(self, tables: Any, until: int, sign: float, meter: Meter, run: Any) -> None:
        self.look(tables, until, sign, meter, run)

    def look(self, tables: Any, until: int, sign: float, meter: Meter, run: Any) -> None:
        if run.point == len(meter.points) or meter.points[run.point] > until:
            return
        V, tallies, i, m = tables.table, meter.tallies, run.index, 0
        tabulate(tables.estimate, V)
        if self.counted > 0:
            plain = weighted = 0.0
            for s in range(len(V)):
                if not math.isnan(self.truth[s]):
                    square = (V[s] - sign * self.truth[s]) ** 2
                    plain, weighted = plain + square, weighted + self.mu[s] * square
            for m, mean in enumerate((weighted, plain / self.counted)):
                tallies[i, m, LATEST] = math.inf if math.isnan(mean) else math.sqrt(mean)
            m = 2
        if self.watched >= 0:
            tallies[i, m, LATEST], error = V[self.watched], V[self.watched]
            error, m = error - sign * self.truth[self.watched], m + 1
            if not math.isnan(self.truth[self.watched]):
                tallies[i, m, LATEST], m = error * error, m + 1
        for k in range(self.watched_weights):
            tallies[i, m + k, LATEST] = tables.flat_weights[k] * self.unit


class LinearPredictionRunner(LinearRunner, PredictionRunner):
    @property
    def most_points(self) -> int:  # type: ignore[override]
        return POINTS if self.coding.active.feature.size <= CHEAP else FEW_POINTS

    def _metrics(self) -> tuple[list[str], list[Line]]:
        metrics, lines = super()._metrics()
        self.mu = np.zeros(len(self.truth))
        if self.counted and self.target:
            metrics.insert(0, "weighted_rms")
            acting = self.keys.get("behavior") or self.target
            terms = acting, self.gamma, self.keys["max_episode_steps"]
            self.mu = distribution(self.problem, *terms)
            lines += prediction_lines(self.coding, self.target, *terms)
        self.watched_weights = self.coding.size * bool(self.keys.get("watch_weights"))
        if self.watched_weights > MOST_WATCHED:
            raise InputError(
                f"watch_weights follows {MOST_WATCHED} at most, and there are {self.coding.size:,}."
            )
        return metrics + [f"weight_{k + 1}" for k in range(self.watched_weights)], lines

    def _workspace(self, policies: dict[str, Floats | None]) -> LinearWorkspace:
        """Tells LSTD that only every so many episodes need a solution."""
        every = 1 if self.budget.by_steps else int(self.layout.points[:2].max())
        return self.workspace_for({**self.keys, "measured_every": max(every, 1)}, policies)

    def _errors(self, played: Played) -> LinearErrors:
        watching = self.watched, self.watched_weights, self.coding.unit
        return LinearErrors(self.truth, self.counted, self.mu, *watching)

    def _scores(self, meter: Meter) -> dict[str, Floats]:
        """Leaves the means of its own metrics to their recorded points."""
        own = self.layout.metrics[: len(self.layout.metrics) - len(self.reported)]
        return {k: v for k, v in super()._scores(meter).items() if k not in scores_of(*own)}
