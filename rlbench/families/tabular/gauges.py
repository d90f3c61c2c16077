"""Reads a control method's run at set marks, which may fall within an episode."""

from typing import Any, NamedTuple

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined, inlined_methods
from rlbench.families.tabular.callbacks import Callback

EARNED, REGRET = range(2)


@inlined_methods
class NoGauges(NamedTuple):
    unused: int = 0  # numba has no empty named tuples

    def before_step(self, run: Any, a: int) -> None:
        pass

    def after_episode(self, run: Any, spent: int) -> None:
        pass


@inlined_methods
class Gauges(NamedTuple):
    """A mark is read as the next step begins, so that the learner has had its last update."""

    marks: Ints  # followed by one that is never reached
    by_steps: bool
    gaps: Floats  # v*(s) - q*(s, a); empty unless regret is measured
    readings: Floats  # [run, EARNED or REGRET, mark]
    probe: Callback | None  # gets the run and the mark, to look at the table

    def before_step(self, run: Any, a: int) -> None:
        if self.by_steps and run.clock + run.steps == self.marks[run.mark]:
            self.take_reading(run, run.earned + run.total)
        if len(self.gaps):
            run.regret += self.gaps[run.state, a]

    def after_episode(self, run: Any, spent: int) -> None:
        if spent == self.marks[run.mark]:
            self.take_reading(run, run.earned)

    def take_reading(self, run: Any, earned: float) -> None:
        self.readings[run.index, EARNED, run.mark] = earned
        self.readings[run.index, REGRET, run.mark] = run.regret
        _look(self.probe, run.index, run.mark)
        run.mark += 1


@inlined
def _look(probe: Callback | None, index: int, mark: int) -> None:
    if probe is not None:  # numba decides this by the argument's type
        probe.call(index, mark)
