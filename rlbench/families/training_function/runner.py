"""Runs a training function seed by seed, and scores what it returns and yields."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.engine.block import Block, Runner, Trial
from rlbench.engine.meter import Meter
from rlbench.engine.seeding import samples_of
from rlbench.families.training_function.probe import Probe, why_stopped
from rlbench.families.training_function.returned import Act
from rlbench.families.training_function.training import Run, Training, Watcher

COUNTS = ("extra_steps", "unused_budget")

Scores = Mapping[str, float]


class Played(NamedTuple):
    """A block of runs. The first axis of each array is the run."""

    meter: Meter
    totals: Floats  # the readings of their ledgers
    curves: Floats  # [run, metric, mark]
    scores: dict[str, Floats]
    tables: Floats  # that they ended with; empty if they have none


class TrainingRunner(Runner):
    curves: tuple[str, ...]  # the metrics that are read from its yields
    marks: Ints  # and where

    def __init__(self, training: Training, probe: Probe) -> None:
        self.training, self.probe, self.problem = training, probe, training.problem

    @abstractmethod
    def judge(self, learned: Floats | Act, run: Run, spent: int) -> Scores:
        """Holds `curves`, and at the end of the budget all its scores."""

    @abstractmethod
    def untrained(self, seed: int) -> Floats | Act:
        """Stands for the function until its first yield: values of 0, or the uniform policy."""

    @abstractmethod
    def _block(self, seeds: Ints, raw: bool, played: Played) -> Block: ...

    def learned(self, run: Run) -> Floats | Act | None:
        if self.probe.kind is None:
            return None
        if run.was_stopped and run.learned is None:
            raise ValueError(why_stopped(self.training))
        return self.training.reader.read_at(run.learned, self.probe.kind, self.probe.places)

    def run(self, seeds: Ints, raw: bool) -> Block:
        meters, totals, curves, finals, tables = [], [], [], [], []
        for seed in seeds.tolist():
            seen: dict[Run, dict[int, Scores]] = {}
            with self.training.run(seed, self._watcher(seen) if self.curves else None) as run:
                learned, ledger = self.learned(run), run.env.ledger
                final = {} if learned is None else self.judge(learned, run, ledger.budget.size)
                curves.append(self._curves(run, seen.get(run, {}) | {len(self.marks) - 1: final}))
            meters.append(ledger.meter)
            totals.append(ledger.readings)
            finals.append(
                {**final, "extra_steps": ledger.extra_steps, "unused_budget": ledger.left}
            )
            tables += [learned] if isinstance(learned, np.ndarray) else []
        meter = meters[0]._replace(
            curves=np.concatenate([each.curves for each in meters]),
            tallies=np.concatenate([each.tallies for each in meters]),
            counts=np.concatenate([each.counts for each in meters]),
        )
        scores = {name: np.array([each[name] for each in finals], float) for name in finals[0]}
        played = Played(meter, np.array(totals), np.array(curves), scores, np.array(tables))
        return self._block(seeds, raw, played)

    def _watcher(self, seen: dict[Run, dict[int, Scores]]) -> Watcher:
        """Judging can be slow, so it takes the first yield before each mark and the likely last."""
        previous = 0

        def watch(run: Run) -> None:
            nonlocal previous
            ledger, readings = run.env.ledger, seen.setdefault(run, {})
            has_begun_more = ledger.is_in_episode and not ledger.budget.by_steps
            spent = ledger.budget.size - ledger.left + has_begun_more
            mark = int(self.marks.searchsorted(spent))
            is_last, previous = 2 * spent - previous > self.marks[mark], spent
            is_due = mark + 1 < len(self.marks) and (is_last or mark not in readings)
            if is_due and (learned := self.learned(run)) is not None:
                readings[mark] = self.judge(learned, run, spent)

        return watch

    def _curves(self, run: Run, readings: dict[int, Scores]) -> Floats:
        """[metric, mark]. Each mark shows the latest yield that came no later."""
        if self.curves and 0 not in readings:
            readings[0] = self.judge(self.untrained(run.seed), run, 0)
        marks = sorted(readings)
        values = [[readings[mark][name] for mark in marks] for name in self.curves]
        spans = np.diff([0, *marks[1:], len(self.marks)])
        return np.reshape(values, (-1, len(marks))).repeat(spans, axis=1)

    @property
    def learner(self) -> tuple[Hashable, Hashable]:
        function, keys = self.training.function, self.training.keys
        return function, str([keys[key] for key in function.keys if isinstance(keys.get(key), str)])

    def trials(self) -> Mapping[str, Trial]:
        return self.probe.trials(self.training)

    def samples(self) -> Mapping[Hashable, Callable[[], list[str]]]:
        found = samples_of(self.problem)
        found[self.training.function] = partial(self.probe.sample, self.training)
        return found
