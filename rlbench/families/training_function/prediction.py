"""Scores the state values that a training function returns against the exact ones."""

import math

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.engine import truth
from rlbench.engine.block import Block, Layout
from rlbench.engine.budget import POINTS, recorded_points
from rlbench.engine.meter import scores_from
from rlbench.families.training_function.probe import Probe
from rlbench.families.training_function.returned import Act
from rlbench.families.training_function.runner import COUNTS, Played, Scores, TrainingRunner
from rlbench.families.training_function.training import Run, Training


class PredictionRunner(TrainingRunner):
    def __init__(self, training: Training, probe: Probe) -> None:
        super().__init__(training, probe)
        problem, keys, budget = self.problem, training.keys, training.measures.budget
        self._truth = truth.predicted_values(
            problem, keys["policy"], keys.get("behavior"), keys["gamma"]
        )
        self._counted, self._watched = ~np.isnan(self._truth), training.measures.watched
        is_known = self._watched >= 0 and bool(self._counted[self._watched])
        metrics = ["rms"] * bool(self._counted.any()) + ["estimate"] * (self._watched >= 0)
        metrics += ["squared_error"] * is_known
        self.curves = tuple(metrics) * probe.yields
        self._finals = {f"final_{name}": name for name in metrics if not probe.yields}
        every = keys["record_every"] or -(-budget.size // POINTS)
        self.marks = recorded_points(0, budget.size, every)
        self.layout = Layout(
            axis=budget.axis,
            points=self.marks,
            metrics=self.curves,
            more_scores=(
                *self._finals,
                *COUNTS,
                "truncated_episodes",
                "total_steps",
                "total_episodes",
            ),
            entries=truth.state_entries(problem, keys["policy"], keys["gamma"]),
            truth=(("estimate", "exact", float(self._truth[self._watched])),) if is_known else (),
            burn_in=budget.burn_in,
        )

    def untrained(self, seed: int) -> Floats:
        return np.zeros(len(self._truth))

    def judge(self, learned: Floats | Act, run: Run, spent: int) -> Scores:
        V = np.asarray(learned)
        squares = (V - self._truth) ** 2
        rms = math.sqrt(squares[self._counted].sum() / max(self._counted.sum(), 1))
        found = {"rms": math.inf if math.isnan(rms) else rms}
        found |= {"estimate": V[self._watched], "squared_error": squares[self._watched]}
        return {final: found[name] for final, name in self._finals.items()} | found

    def _block(self, seeds: Ints, raw: bool, played: Played) -> Block:
        values = played.tables[:, self.problem.action_counts > 0]
        scores = played.scores | scores_from(played.meter, ())
        is_sound = truth.is_sound(self.problem, values)
        return self.layout.block(seeds, played.curves, raw, scores, values, is_sound)
