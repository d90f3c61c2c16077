"""Keeps a run's budget, and measures its episodes, whichever learner plays them.

Like the algorithms, these methods run either compiled or as they are.
"""

from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Bools, Floats, Ints
from rlbench.compiling import Kernel, inlined, inlined_methods
from rlbench.engine.budget import Budget

# The run in progress. Plain Python may use any object with these attributes.
RUN = np.dtype(
    [
        ("stream", "u8"),
        ("state", "i8"),
        ("row", "i8"),  # where tables vary: that of state 0 in the next step's, among them all
        ("legal_actions", "u8"),  # 0 unless an episode is in progress
        ("epsilon", "f8"),
        ("steps", "i8"),  # this and the next few are of the episode
        ("limit", "i8"),
        ("due", "i8"),  # the steps after which the gauges are next read
        ("total", "f8"),
        ("discounted", "f8"),
        ("discount", "f8"),
        ("first_state", "i8"),
        ("first_action", "i8"),
        ("seed", "i8"),
        ("index", "i8"),  # in the block
        ("episode", "i8"),  # this and the next two count the episodes that are over
        ("clock", "i8"),
        ("earned", "f8"),
        ("regret", "f8"),
        ("optimal_steps", "i8"),
        ("measured", "i8"),  # how much of the budget
        ("point", "i8"),  # the next to record
        ("mark", "i8"),  # the next at which to read the gauges
        ("truncated", "?"),
        ("is_new", "?"),  # until its learner has been called once
    ],
    align=True,
)

LATEST, TOTAL, LATE_TOTAL, LEAST, MOST = range(5)  # the tallies of a metric
STEPS, EPISODES, TRUNCATIONS = range(3)  # the counts of a run
RETURN, DISCOUNTED, LENGTH = range(3)  # the first metrics of control


@inlined
def count_step(run: Any, r: float, gamma: float) -> None:
    run.steps += 1
    run.total += r
    run.discounted += run.discount * r
    run.discount *= gamma


@inlined
def clear_episode(run: Any) -> None:
    run.steps, run.truncated = 0, False
    run.total, run.discounted, run.discount = 0.0, 0.0, 1.0


@inlined_methods
class Meter(NamedTuple):
    """Its metrics come first in `curves`. Each keeps its latest value until it gets another."""

    budget: int
    by_steps: bool
    burn_in: int
    early: int  # how much of the budget comes before the last tenth
    settled: int  # and before the part that shows how far a late value can fall
    time_limit: int
    points: Ints
    curves: Floats  # [run, metric, point]
    tallies: Floats  # [run, metric, tally]
    counts: Floats  # [run, count]

    def begin_run(self, run: Any, index: int) -> None:
        run.index, run.episode, run.clock, run.earned, run.regret = index, 0, 0, 0.0, 0.0
        run.measured, run.point, run.mark, run.is_new = 0, 0, 0, True
        run.optimal_steps = run.row = 0

    def spent(self, run: Any) -> int:
        spent: int = run.clock if self.by_steps else run.episode
        return spent

    def room(self, run: Any) -> int:
        """The steps that the next episode may take."""
        left: int = self.budget - run.clock
        return left if self.by_steps and left < self.time_limit else self.time_limit

    def end_episode(self, run: Any) -> bool:
        """Counts it. False if the budget cut it short."""
        run.episode += 1
        run.clock += run.steps
        run.earned += run.total
        is_last = self.by_steps and run.clock == self.budget
        is_cut: bool = is_last and run.truncated and run.steps < self.time_limit
        self.counts[run.index, STEPS], self.counts[run.index, EPISODES] = run.clock, run.episode
        self.counts[run.index, TRUNCATIONS] += run.truncated and not is_cut
        return not is_cut

    def score_episode(self, run: Any) -> None:
        """Counts it, and takes its returns and length as the latest.

        Part of a return can beat every whole one. So the episode before stands for one that the
        budget cut, unless that is already the longer.
        """
        i = run.index
        if self.end_episode(run) or run.steps > self.tallies[i, LENGTH, LATEST]:
            self.tallies[i, RETURN, LATEST] = run.total
            self.tallies[i, DISCOUNTED, LATEST] = run.discounted
            self.tallies[i, LENGTH, LATEST] = run.steps

    def hold(self, run: Any, until: int) -> None:
        """The latest values stand for the budget that has not been measured, up to `until`."""
        i, since, tallies = run.index, run.measured, self.tallies
        scored = until - (since if since > self.burn_in else self.burn_in)
        late = until - (since if since > self.early else self.early)
        end = run.point
        while end < len(self.points) and self.points[end] <= until:
            end += 1
        for m in range(tallies.shape[1]):
            value = tallies[i, m, LATEST]
            if scored > 0:
                tallies[i, m, TOTAL] += scored * value
            if late > 0:
                tallies[i, m, LATE_TOTAL] += late * value
            if until > self.settled:
                least, most = tallies[i, m, LEAST], tallies[i, m, MOST]
                tallies[i, m, LEAST] = value if value < least else least
                tallies[i, m, MOST] = value if value > most else most
            point = run.point
            while point < end:
                self.curves[i, m, point] = value
                point += 1
        run.measured, run.point = until, end


def new_meter(
    budget: Budget, limit: int, points: Ints, runs: int, metrics: int, held: int, settled: int
) -> Meter:
    """Of the `metrics`, it measures so many as are `held`. `settled` is in tenths of the budget."""
    tallies = np.zeros((runs, held, 5))
    tallies[:, :, LEAST], tallies[:, :, MOST] = np.inf, -np.inf
    spans = (budget.burn_in, budget.early, budget.size * settled // 10)
    curves, counts = np.empty((runs, metrics, len(points))), np.zeros((runs, 3))
    return Meter(budget.size, budget.by_steps, *spans, limit, points, curves, tallies, counts)


def new_runs(count: int) -> Any:
    """For `count_steps`."""
    runs = np.zeros(count, RUN)
    runs["index"], runs["discount"] = np.arange(count), 1.0
    return runs


@Kernel
def count_steps(
    meter: Meter, runs: Any, gamma: float, rewards: Floats, terminated: Bools, ended: Bools
) -> None:
    """Measures steps that Python has played. The last three are by step and run."""
    for i in range(len(runs)):
        run = runs[i]
        for t in range(len(rewards)):
            count_step(run, rewards[t, i], gamma)
            if ended[t, i] or (meter.by_steps and run.clock + run.steps == meter.budget):
                run.truncated = not terminated[t, i]
                meter.score_episode(run)
                meter.hold(run, meter.spent(run))
                clear_episode(run)


def scores_from(meter: Meter, metrics: tuple[str, ...]) -> dict[str, Floats]:
    steps, episodes, truncations = meter.counts.T
    scores = {"total_steps": steps, "total_episodes": episodes, "truncated_episodes": truncations}
    for metric, tallies in zip(metrics, meter.tallies.swapaxes(0, 1), strict=False):
        with np.errstate(all="ignore"):
            mean = tallies[:, TOTAL] / (meter.budget - meter.burn_in)
            late = tallies[:, LATE_TOTAL] / (meter.budget - meter.early)
        scores |= {f"mean_{metric}": mean, f"late_{metric}": late}
    return scores


def late_extremes(meter: Meter) -> Floats:
    least = meter.tallies[:, :, LEAST].min(axis=0, initial=np.inf)
    return np.column_stack([least, meter.tallies[:, :, MOST].max(axis=0, initial=-np.inf)])
