"""Runs a prediction method, and measures V against the truth."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from typing import Any

import numpy as np

from rlbench.arrays import Floats, padded
from rlbench.engine import truth
from rlbench.engine.block import Block, Entries, Keys, Layout
from rlbench.engine.budget import (
    POINTS,
    STREAM_POINTS,
    is_stream,
    recorded_points,
    step_spacing,
    time_limit,
)
from rlbench.engine.measures import watched_state
from rlbench.engine.meter import Meter, late_extremes, new_meter, scores_from
from rlbench.engine.seeding import seeding
from rlbench.engine.truth import PolicyName
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.errors import InputError
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.families.tabular.drivers import Errors, Tape
from rlbench.families.tabular.gauges import NoGauges
from rlbench.families.tabular.runner import Played, TabularRunner

PATIENCE = 10_000  # steps, after which an environment is taken never to end
LONGEST_EPISODE = 10**8  # steps, which are all held at once


class PredictionRunner(TabularRunner):
    most_points = POINTS  # by default

    def __init__(
        self, algorithm: Algorithm, problem: Problem, keys: Keys, reported: Mapping[str, str]
    ) -> None:
        super().__init__(algorithm, problem, keys, reported)
        behavior: PolicyName | None = keys.get("behavior") or self.target
        values = truth.predicted_values(problem, self.target, behavior, self.gamma)
        self.truth, size = values, self.budget.size
        self.counted = int(np.count_nonzero(~np.isnan(values)))
        self.flip_at: int = size if keys["flip_at"] is None else keys["flip_at"]

        entries = truth.state_entries(problem, self.target, self.gamma)
        if self.flip_at < size:
            entries = Entries(entries.states, None, -entries.exact)
        self.watched = watched_state(problem, keys)
        metrics, lines = self._metrics()

        has_variance, limit = True, keys["max_episode_steps"]
        every = max(1, -(-size // self.most_points))
        self.piece = min(limit, size) if self.budget.by_steps else limit
        is_endless = is_stream(problem, self.measuring)
        if isinstance(problem, Stepped) and self.budget.by_steps and not problem.time_limit:
            is_endless = limit >= size and _goes_on(problem, behavior, self.gamma)
        if is_endless:  # V changes only between calls, so a curve needs the stream in pieces
            limit = every = self.piece = step_spacing(size, STREAM_POINTS)
        if self.piece > LONGEST_EPISODE:
            raise InputError(f"Prediction needs max_episode_steps={LONGEST_EPISODE} or less here.")
        is_weighed = keys.get("weighting") == "ordinary" and keys.get("behavior")
        if is_weighed and isinstance(problem, Mdp):
            worth = truth.ratio_square(problem, self.target, behavior, self.gamma, limit)
            has_variance = worth <= max(size, 100)
        self.layout = Layout(
            axis=self.budget.axis,
            points=recorded_points(0, size, keys["record_every"] or every),
            metrics=(*metrics, *reported.values()),
            more_scores=("truncated_episodes", "total_steps", "total_episodes"),
            entries=entries,
            truth=tuple(lines),
            has_variance=has_variance,
        )

    def _metrics(self) -> tuple[list[str], list[tuple[str, str, float]]]:
        """In the order in which they are read, and their exact lines."""
        metrics, lines = ["rms"] * bool(self.counted), []
        if self.watched >= 0:
            metrics.append("estimate")
            if not np.isnan(self.truth[self.watched]):
                metrics.append("squared_error")
                if self.keys["flip_at"] is None:
                    lines.append(("estimate", "exact", float(self.truth[self.watched])))
        return metrics, lines

    def _meter(self, runs: int) -> Meter:
        limit, metrics = time_limit(self.measuring), len(self.layout.metrics)
        return new_meter(self.budget, limit, self.layout.points, runs, metrics, metrics, settled=9)

    @contextmanager
    def _instruments(self, played: Played) -> Iterator[tuple[Any, ...]]:
        behavior = played.policies["behavior" if self.keys.get("behavior") else "policy"]
        if behavior is None:  # a log scripts its own actions
            behavior = truth.policy_table(self.problem, PolicyName("uniform"), self.gamma)
        states, actions = np.empty(self.piece + 1, np.int64), np.empty(self.piece, np.int64)
        tape = Tape(states, actions, np.empty(self.piece), behavior, self.flip_at)
        yield NoGauges(), tape, self._errors(played)

    def _errors(self, played: Played) -> Any:
        squares, is_local = padded(len(self.truth)), self.algorithm.is_local
        return Errors(self.truth, self.counted, squares, self.watched, is_local, padded(2))

    def _scores(self, meter: Meter) -> dict[str, Floats]:
        return scores_from(meter, self.layout.metrics)

    def _block(self, played: Played, raw: bool) -> Block:
        values, meter = played.finals.compress(self.problem.action_counts, axis=1), played.meter
        scores, is_sound = self._scores(meter), self._is_sound(values)
        return self.layout.block(
            played.seeds, meter.curves, raw, scores, values, is_sound, late_extremes(meter)
        )


@lru_cache(maxsize=16)
def _goes_on(problem: Stepped, behavior: PolicyName, gamma: float) -> bool:
    """Whether an episode under the behavior lasts as long as we care to wait."""
    policy, rng = truth.policy_table(problem, behavior, gamma), np.random.default_rng(0)
    assert problem.encode
    with suppress(Exception), seeding(problem) as seeder, closing(seeder.make(0)) as env:
        observation, info = seeder.start(env, 0)
        for u in rng.random(PATIENCE):
            mask = info.get("action_mask", 1) if problem.is_masked else 1
            edges = np.cumsum(policy[problem.encode(observation)] * mask)
            observation, _, *ends, info = env.step(int(edges.searchsorted(u * edges[-1], "right")))
            if any(ends):
                return False
        return True
    return False  # its runs will say why they fail
