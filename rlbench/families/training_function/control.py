"""Scores a training function by its episodes, and by the greedy policy of what it returns."""

import dataclasses
import random
import re
from typing import Any

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.engine import truth
from rlbench.engine.block import Block
from rlbench.engine.generators import borrowing_generators
from rlbench.engine.measures import FROM_STEPS
from rlbench.engine.quantities import GREEDY
from rlbench.engine.table_policy import TablePolicy, sampled_return
from rlbench.envs.model import Mdp
from rlbench.envs.varying import outline
from rlbench.envs.wrappers import copy_statistics
from rlbench.families.training_function.ledger import TOTALS
from rlbench.families.training_function.probe import Probe
from rlbench.families.training_function.returned import Act, Kind
from rlbench.families.training_function.runner import COUNTS, Played, Scores, TrainingRunner
from rlbench.families.training_function.training import Run, Training

DRAWS = 100  # in each state, from a policy that draws its actions
_SCHEDULE = re.compile("decay|min|final|end")  # in the name of an argument


class ControlRunner(TrainingRunner):
    def __init__(self, training: Training, probe: Probe) -> None:
        super().__init__(training, probe)
        measures, keys = training.measures, training.keys
        self.curves = tuple(name for name in measures.gauges if name not in FROM_STEPS)
        self.marks, self._has_regret = measures.marks, bool(keys.get("regret"))
        is_constant = not any(map(_SCHEDULE.search, training.function.keys))
        epsilon = keys.get("epsilon", 0.0) * is_constant
        layout = measures.layout((*GREEDY * self._has_regret, *COUNTS), epsilon)
        lacking = ["q_rms"] * (probe.kind != Kind.Q)
        lacking += ["final_eval_return", "truncated_evaluations"] * (probe.kind is None)
        self.layout = dataclasses.replace(
            layout,
            more_scores=tuple(name for name in layout.more_scores if name not in lacking),
            entries=layout.entries if probe.kind == Kind.Q else None,
            truth=tuple(line for line in layout.truth if probe.kind or line[0] != "eval_return"),
        )

    def learned(self, run: Run) -> Floats | Act | None:
        """On a finite MDP, a table whose columns are each state's own actions."""
        learned, mdp = super().learned(run), outline(self.problem)
        if learned is None or mdp is None:
            return learned
        table, found = (
            np.zeros(mdp.legal.shape),
            _choices(mdp, learned, self.problem is mdp) if callable(learned) else learned,
        )
        if self.probe.kind == Kind.Q:
            s, action = np.nonzero(mdp.columns >= 0)
            table[s, mdp.columns[s, action]] = found[s, action]
        else:
            np.add.at(table, (np.arange(len(table))[:, None], mdp.played_as), found)
        return table

    def untrained(self, seed: int) -> Floats | Act:
        if self.probe.kind != Kind.FUNCTION or self.training.measures.is_finite:
            return np.zeros(self.problem.legal.shape)
        draws = random.Random(f"untrained {seed}")
        return lambda _: draws.randrange(len(self.problem.actions))

    def judge(self, learned: Floats | Act, run: Run, spent: int) -> Scores:
        measures = self.training.measures
        is_final, scores = spent == measures.budget.size, dict[str, Floats]()
        if not callable(learned):
            names = (*self.curves, *("q_rms", "eval_return") * is_final)
            mdps = run.env.table_in_force()
            scores = measures.judge(learned[None], names, mdps)
            if is_final and self._has_regret:
                scores |= measures.verdicts(learned[None], mdps)
        found = {name: float(values[0]) for name, values in scores.items()}
        if not measures.is_finite:
            sampled = sampled_return(measures, learned, run.env.env, run.seed, spent)
            found["eval_return"], found["truncated_evaluations"] = sampled
        return found | {"final_eval_return": found["eval_return"]}

    def _block(self, seeds: Ints, raw: bool, played: Played) -> Block:
        by_metric = (*played.curves.swapaxes(0, 1), *played.totals.swapaxes(0, 1))
        readings = dict(zip((*self.curves, *TOTALS), by_metric, strict=True))
        values = played.tables[:, self.problem.legal] if self.layout.entries else None
        is_sound = values is None or truth.is_sound(self.problem, values)
        return self.training.measures.block(
            self.layout,
            seeds,
            raw,
            played.meter,
            readings,
            played.scores,
            values=values,
            is_sound=is_sound,
        )

    def policy(self, seed: int, env: Any) -> Any:
        with self.training.run(seed) as run:
            learned = self.learned(run)
        if env is not None:
            copy_statistics(env, run.env.env)
        return (
            TablePolicy(self.problem, learned, seed) if isinstance(learned, np.ndarray) else learned
        )


def _choices(mdp: Mdp, act: Act, is_fixed: bool) -> Floats:
    """1 for its action in each state. If it draws them, 1 for each of the likeliest."""
    states = np.flatnonzero(truth.reachable(mdp) if is_fixed else mdp.action_counts).tolist()
    counts = np.zeros(mdp.columns.shape)
    with borrowing_generators():
        for rounds in range(1, DRAWS + 1):
            counts[states, list(map(act, states))] += 1
            never_varies = np.count_nonzero(counts) == len(states)
            if never_varies and (rounds - 1) * len(states) >= DRAWS:
                break
    return np.asarray(counts > counts.max(axis=1, keepdims=True) / 2, float)
