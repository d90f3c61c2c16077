"""Measures the training episodes of a stack of environments, as a table's are measured."""

from typing import Any

import numpy as np

from rlbench.arrays import Bools, Floats, Ints, Singles
from rlbench.compiling import Kernel
from rlbench.engine.measures import Measures
from rlbench.engine.meter import RUN, Meter, clear_episode, count_step
from rlbench.families.deep.copies import Copies

KEPT_STEPS = 1024  # before they are measured together


class Metered:
    """Passes for the environments. `earned` and `regret` are by seed, after `catch_up`."""

    def __init__(self, envs: Copies, measures: Measures) -> None:
        self._envs, self._gamma, self._gaps = envs, measures.gamma, measures.gaps
        count = len(envs.s)
        self.meter, self._runs = measures.meter(count), np.zeros(count, RUN)
        self._runs["index"], self._runs["discount"] = np.arange(count), 1.0
        self._steps: list[tuple[Floats, Bools, Bools]] = []
        self.regret = np.zeros(count)

    @property
    def s(self) -> Singles:
        return self._envs.s

    @property
    def earned(self) -> Floats:
        return np.asarray(self._runs["earned"] + self._runs["total"])

    def step(self, a: Ints) -> tuple[Floats, Singles, Bools]:
        if self._gaps is not None:
            self.regret += self._gaps[self.s[:, 0].astype(np.int64), a]
        r, s_next, terminated = self._envs.step(a)
        self._steps.append((r, terminated, self._envs.just_ended))
        if len(self._steps) == KEPT_STEPS:
            self.catch_up()
        return r, s_next, terminated

    def catch_up(self) -> None:
        if self._steps:
            _replay(
                self.meter, self._runs, self._gamma, *map(np.array, zip(*self._steps, strict=True))
            )
        self._steps.clear()


@Kernel
def _replay(
    meter: Meter, runs: Any, gamma: float, rewards: Floats, terminated: Bools, ended: Bools
) -> None:
    """The last three are by step and seed."""
    for i in range(len(runs)):
        run = runs[i]
        for t in range(len(rewards)):
            count_step(run, rewards[t, i], gamma)
            if ended[t, i] or run.clock + run.steps == meter.budget:
                run.truncated = not terminated[t, i]
                meter.score_episode(run)
                meter.hold(run, run.clock)
                clear_episode(run)
