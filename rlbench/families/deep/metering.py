"""Measures the training episodes of a stack of environments, as a table's are measured."""

import numpy as np

from rlbench.arrays import Bools, Floats, Ints, Singles
from rlbench.engine.measures import Measures
from rlbench.engine.meter import count_steps, new_runs
from rlbench.families.deep.copies import Copies

KEPT_STEPS = 1024  # before they are measured together


class Metered:
    """Passes for the environments. Its totals are by seed, after `catch_up`."""

    def __init__(self, envs: Copies, measures: Measures) -> None:
        self._envs, self._gamma, self._gaps = envs, measures.gamma, measures.gaps()
        count = len(envs.s)
        self.meter, self._runs = measures.meter(count), new_runs(count)
        self._steps: list[tuple[Floats, Bools, Bools]] = []
        self.regret, self.optimal_steps = np.zeros((2, count))

    @property
    def s(self) -> Singles:
        return self._envs.s

    @property
    def earned(self) -> Floats:
        return np.asarray(self._runs["earned"] + self._runs["total"])

    def step(self, a: Ints) -> tuple[Floats, Singles, Bools]:
        if self._gaps is not None:
            gaps = self._gaps[self.s[:, 0].astype(np.int64), a]
            self.regret += gaps
            self.optimal_steps += gaps == 0
        r, s_next, terminated = self._envs.step(a)
        self._steps.append((r, terminated, self._envs.just_ended))
        if len(self._steps) == KEPT_STEPS:
            self.catch_up()
        return r, s_next, terminated

    def catch_up(self) -> None:
        if self._steps:
            count_steps(
                self.meter, self._runs, self._gamma, *map(np.array, zip(*self._steps, strict=True))
            )
        self._steps.clear()
