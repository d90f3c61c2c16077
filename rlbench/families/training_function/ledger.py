"""The steps of one run, noted as they are played and measured in batches."""

from array import array

import numpy as np

from rlbench.engine.measures import Measures
from rlbench.engine.meter import LATEST, LENGTH, RETURN, Meter, count_steps, new_runs

KEPT_STEPS = 2**16  # before they are measured together
TOTALS = ("reward_rate", "cumulative_regret", "optimal_share", "steps")  # as Measures takes them


class Ledger:
    """`readings` holds the TOTALS so far, at each of the measures' marks."""

    def __init__(self, measures: Measures) -> None:
        self._gamma, self._marks = measures.gamma, measures.marks
        self.budget, self.meter, self._runs = measures.budget, measures.meter(1), new_runs(1)
        self.rewards, self.gaps = array("d"), array("d")  # by step, until measured
        self._ends: list[tuple[int, bool]] = []  # a place in those, and `terminated`
        self.episodes = self.extra_steps = 0  # the first counts those that are over
        self._measured = self._episode_start = 0
        self.readings = np.zeros((len(TOTALS), len(self._marks)))
        self._totals = np.zeros(len(TOTALS))

    @property
    def steps(self) -> int:
        return self._measured + len(self.rewards)

    @property
    def is_in_episode(self) -> bool:
        return self.steps > self._episode_start

    @property
    def left(self) -> int:
        return self.budget.size - (self.steps if self.budget.by_steps else self.episodes)

    def end_episode(self, terminated: bool) -> None:
        self._ends.append((len(self.rewards) - 1, terminated))
        self._episode_start = self.steps
        self.episodes += 1

    def measure(self, meter: Meter | None = None) -> None:
        count = len(self.rewards)
        places, flags = np.array(self._ends, np.int64).reshape(-1, 2).T
        ended, terminated = np.zeros((2, count, 1), bool)
        ended[places], terminated[places, 0] = True, flags
        rewards = np.array(self.rewards).reshape(count, 1)
        count_steps(meter or self.meter, self._runs, self._gamma, rewards, terminated, ended)

        gaps = np.array(self.gaps) if self.gaps else np.zeros(count)
        sums = np.cumsum([rewards[:, 0], gaps, gaps == 0, np.ones(count)], axis=1)
        sums += self._totals[:, None]
        by_unit = sums if self.budget.by_steps else sums[:, places]
        offsets = self._marks - 1 - (self.budget.size - self.left - by_unit.shape[1])
        is_here = (offsets >= 0) & (offsets < by_unit.shape[1])
        self.readings[:, is_here] = by_unit[:, offsets[is_here]]
        self._totals, self._measured = sums[:, -1], self.steps
        del self.rewards[:], self.gaps[:], self._ends[:]

    def close(self) -> None:
        """If it has ended early, its last episode stands for the rest of the budget."""
        is_cut = self.is_in_episode and self.budget.by_steps
        if self.is_in_episode:
            self.end_episode(False)
        self.measure(self.meter._replace(budget=self.steps) if is_cut else None)
        if self.left:
            self.meter.hold(self._runs.view(np.recarray)[0], self.budget.size)
            beyond = self._marks - (self.budget.size - self.left)
            total, length = self.meter.tallies[0, [RETURN, LENGTH], LATEST]
            pace = 1 if self.budget.by_steps else length  # the steps of a unit of the budget
            shares = np.array([total / length, 0, self._totals[2] / self._totals[3], 1])
            rest = self._totals[:, None] + np.outer(shares * pace, beyond)
            self.readings = np.where(beyond > 0, rest, self.readings)
