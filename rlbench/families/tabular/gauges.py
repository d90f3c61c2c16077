"""Reads a control method's run at set marks, which may fall within an episode."""

from typing import Any, NamedTuple

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined, inlined_methods
from rlbench.families.tabular.callbacks import Callback

# What is read at each mark: totals since the run began, and a number of the learner's own.
TOTALS = ("reward_rate", "cumulative_regret", "optimal_share", "steps", "own")
EARNED, REGRET, OPTIMAL, STEPS, OWN = range(len(TOTALS))


@inlined_methods
class NoGauges(NamedTuple):
    unused: int = 0  # numba has no empty named tuples

    def before_step(self, run: Any, a: int) -> None:
        pass

    def between_episodes(self, run: Any) -> None:
        pass


@inlined_methods
class Gauges(NamedTuple):
    """A mark is read as the next step begins, so that the learner has had its last update."""

    marks: Ints  # followed by one that is never reached
    by_steps: bool
    readings: Floats  # [run, total, mark]
    gaps: Floats | None  # v*(s) - q*(s, a), if a metric needs them
    probe: Callback | None  # gets the run and the mark, to look at the table
    own: Floats  # one number, in the learner's memory

    def before_step(self, run: Any, a: int) -> None:
        if run.steps == run.due:
            self.take_reading(run, run.earned + run.total, run.clock + run.steps)
        _add_gap(self.gaps, run, a)

    def between_episodes(self, run: Any) -> None:
        if run.measured == self.marks[run.mark]:
            self.take_reading(run, run.earned, run.clock)
        run.due = self.marks[run.mark] - run.clock if self.by_steps else -1

    def take_reading(self, run: Any, earned: float, steps: int) -> None:
        self.readings[run.index, EARNED, run.mark] = earned
        self.readings[run.index, REGRET, run.mark] = run.regret
        self.readings[run.index, OPTIMAL, run.mark] = run.optimal_steps
        self.readings[run.index, STEPS, run.mark] = steps
        self.readings[run.index, OWN, run.mark] = self.own[0]
        _look(self.probe, run.index, run.mark)
        run.mark += 1
        run.due = self.marks[run.mark] - run.clock


# Numba decides these two tests by the argument's type, so that they cost nothing.


@inlined
def _add_gap(gaps: Floats | None, run: Any, a: int) -> None:
    if gaps is not None:
        gap = gaps[run.row + run.state, a]
        run.regret += gap
        run.optimal_steps += gap == 0


@inlined
def _look(probe: Callback | None, index: int, mark: int) -> None:
    if probe is not None:
        probe.call(index, mark)
