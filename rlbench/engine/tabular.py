"""Runners for the tabular methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.engine import experience, sums, truth
from rlbench.engine.algorithm import Algorithm
from rlbench.engine.block import (
    Block,
    Entries,
    Keys,
    Layout,
    Status,
    Trial,
    recorded_points,
    witness_of,
)
from rlbench.engine.drivers import ErrorMeter, Recorder, Tape
from rlbench.engine.episode import RUN, Exploration, Simulator
from rlbench.engine.masks import Masks
from rlbench.engine.seeding import refuse_unseeded
from rlbench.engine.truth import PolicyName
from rlbench.engine.widths import Width, width_of
from rlbench.engine.workspace import Workspace, padded, schedule_power
from rlbench.engine.worlds import World, open_world
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.errors import InputError, suggest

# A run has diverged when an estimate ends this many times larger than anything it was given.
DIVERGED = 1e9

Watcher = Callable[[Workspace, Any], None]


class TabularRunner(ABC):
    """What prediction and control share. `keys` holds policies as PolicyNames."""

    stack: int | None = None
    layout: Layout

    def __init__(self, algorithm: Algorithm, problem: Problem, keys: Keys) -> None:
        if isinstance(problem, Stepped):
            if problem.encode is None:
                raise InputError(problem.why_no_states)
            refuse_unseeded(problem)
        self.algorithm, self.problem, self.keys = algorithm, problem, keys
        self.gamma: float = keys["gamma"]
        self.target: PolicyName | None = keys.get("policy")
        # Read now: a worker may not have the files.
        named = {key: keys.get(key) for key in ("policy", "behavior")}
        self.policies: dict[str, Floats | None] = {
            key: name and truth.policy_table(problem, name, self.gamma)
            for key, name in named.items()
        }
        self._halt = np.zeros(1)

    @property
    def releases_gil(self) -> bool:
        return self.algorithm.is_compiled and not isinstance(self.problem, Stepped)

    def run(self, seeds: Ints, raw: bool) -> Block:
        if self._halt[0]:
            raise KeyboardInterrupt
        try:
            return self._run(seeds, raw, compiled=True)
        except Exception:
            if not self.algorithm.is_users or len(seeds) != 1 or self._halt[0]:
                raise
        # Machine code knows no lines, and Python has the last word on what is an error.
        return self._run(seeds, raw, compiled=False)

    def run_plain(self, seeds: Ints, watcher: Watcher | None = None) -> Block:
        """Run uncompiled. `watcher` may swap the workspace's tables, and sees the live episode."""
        return self._run(seeds, True, compiled=False, watcher=watcher)

    def warm_up(self) -> None:
        """Compile, or load from the cache, without running anything."""
        self.run(np.zeros(0, np.int64), raw=False)

    @property
    def learner(self) -> tuple[Hashable, Hashable]:
        own = [key for key in self.algorithm.keys if self.algorithm.is_users]
        keys = experience.keys_for(self.algorithm, self.keys, experience.OTHER)
        return self.algorithm, str([keys.get(key) for key in own])

    def trials(self) -> Mapping[str, Trial]:
        return experience.trials(self.algorithm, self.problem, self.keys)

    def halt(self) -> None:
        """Stops its runs, in any thread, at their next recorded point, and refuses more."""
        self._halt[0] = 1

    def play(
        self,
        seeds: Ints,
        episodes: int,
        compiled: bool,
        raw: bool = False,
        watcher: Watcher | None = None,
    ) -> Recorder:
        """The first so many episodes of each run."""
        masks = Masks(self.problem, self.policies) if isinstance(self.problem, Stepped) else None
        space = Workspace(self.algorithm, self.problem, self.keys, (masks or self).policies)
        if masks:
            masks.tables = [table for table in space.estimates if table.ndim == 2]
        recorder = self._recorder(len(seeds), raw)._replace(episodes=episodes)
        recorder.late_extremes[:] = np.inf, -np.inf
        with open_world(self.problem, masks) as world, np.errstate(all="ignore"):
            run = padded(1, RUN).view(np.recarray)[0]
            arguments = self._arguments(seeds, world, run, space, recorder, masks)
            driver = self.algorithm.compiled_driver(*arguments) if compiled else None
            if driver is None:
                run = SimpleNamespace()  # Python reads this far faster than a NumPy record
                if watcher:
                    watcher(space, run)
                arguments = self._arguments(seeds, world, run, space, recorder, masks)
                driver = self.algorithm.plain_driver()
            driver(*arguments)
        return recorder

    def _run(self, seeds: Ints, raw: bool, compiled: bool, watcher: Watcher | None = None) -> Block:
        recorder = self.play(seeds, self.keys["episodes"], compiled, raw, watcher)
        with np.errstate(all="ignore"):
            means = recorder.totals / (recorder.episodes - recorder.burn_in)
            late = recorder.late_totals / (recorder.episodes - recorder.early)
            by_metric = np.stack([recorder.finals, means, late], axis=2)
            paired = by_metric.reshape(len(seeds), 3 * means.shape[1])
            scores = np.column_stack([paired, *self._more_scores(recorder), recorder.truncations])
            is_learned = (
                ~np.isneginf(recorder.values) if isinstance(self.problem, Stepped) else True
            )
            largest = np.abs(recorder.values).max(axis=1, initial=0, where=is_learned)
        return Block(
            seeds=seeds,
            status=np.where(largest <= DIVERGED * self._scale(), Status.OK, Status.DIVERGED),
            scores=scores,
            curve_sums=recorder.curve_sums,
            value_sums=recorder.value_sums,
            late_extremes=recorder.late_extremes,
            history=recorder.history.reshape(len(seeds), -1, len(recorder.points)) if raw else None,
            witness=witness_of(scores[:1], recorder.values[:1]),
        )

    def _arguments(
        self,
        seeds: Ints,
        world: World,
        run: Any,
        space: Workspace,
        recorder: Recorder,
        masks: Masks | None,
    ) -> tuple[Any, ...]:
        counts = masks.counts if masks else self.problem.action_counts
        limit = self.keys["max_episode_steps"]
        env = Simulator(world, run, counts, space.visits, self._exploration(), self.gamma, limit)
        own = (*space.arguments.values(), *space.spares)
        return (
            seeds,
            env,
            space.table,
            own,
            space.memory,
            space.fresh,
            recorder,
            *self._instruments((masks or self).policies),
        )

    def _recorder(self, runs: int, raw: bool) -> Recorder:
        metrics, points, entries = len(self.layout.metrics), self.layout.points, self._entries()
        return Recorder(
            episodes=self.keys["episodes"],
            burn_in=self.keys["burn_in"] or 0,
            early=self.keys["episodes"] * 9 // 10,
            settled=self.keys["episodes"] * (5 if self.layout.are_episodes else 9) // 10,
            points=points,
            latest=padded(4),
            finals=np.zeros((runs, metrics)),
            totals=padded(runs * metrics).reshape(runs, metrics),
            late_totals=padded(runs * metrics).reshape(runs, metrics),
            late_extremes=padded(2 * metrics).reshape(metrics, 2),
            truncations=padded(runs),
            steps=padded(runs),
            history=np.zeros((runs if raw else 1, metrics * len(points))),
            curve_sums=sums.empty(metrics * len(points)),
            entries=entries,
            values=np.zeros((runs, len(entries))),
            value_sums=sums.empty(len(entries)),
            halt=self._halt,
        )

    def _layout(
        self, first: int, metrics: list[str], entries: Entries, more: tuple[str, ...], **rest: Any
    ) -> Layout:
        points = recorded_points(first, self.keys["episodes"], self.keys["record_every"])
        scores = [f"{kind}_{metric}" for metric in metrics for kind in ("final", "mean", "late")]
        all_scores = (*scores, *more, "truncated_episodes")
        return Layout("episode", points, tuple(metrics), all_scores, entries, **rest)

    def _scale(self) -> float:
        return max(1.0, abs(self.keys["init"] or 0), _largest_reward(self.problem))

    def _exploration(self) -> Exploration:
        return Exploration()

    def _more_scores(self, recorder: Recorder) -> list[Floats]:
        return []

    @abstractmethod
    def _entries(self) -> Ints:
        """The positions in the flat table that have a row in values.csv."""

    @abstractmethod
    def _instruments(self, policies: dict[str, Floats | None]) -> tuple[Any, ...]:
        """The driver's last arguments."""


@lru_cache(maxsize=4)
def _largest_reward(problem: Problem) -> float:
    # A stepped environment does not say, so allow for large ones.
    return float(np.abs(getattr(problem, "reward", 1e6)).max())


class PredictionRunner(TabularRunner):
    def __init__(self, algorithm: Algorithm, problem: Problem, keys: Keys) -> None:
        super().__init__(algorithm, problem, keys)
        self.behavior: PolicyName | None = keys.get("behavior") or self.target
        values = truth.state_values(problem, self.target, self.gamma)
        if self.target:
            visited = truth.visited_states(problem, self.target, self.behavior, self.gamma)
            values = np.where(visited, values, np.nan)
        self.truth = values
        self.counted = int(np.count_nonzero(~np.isnan(values)))
        entries = truth.state_entries(problem, self.target, self.gamma)
        if keys["flip_at"] is not None and keys["flip_at"] < keys["episodes"]:
            entries = Entries(entries.states, None, -entries.exact)

        metrics, lines, self.watched = ["rms"] if self.counted else [], [], -1
        if (state := keys["watch_state"]) is not None:
            if state not in entries.states:
                hint = suggest(state, entries.states)
                raise InputError(f"watch_state: there is no state {state!r}. {hint}")
            self.watched = problem.states.index(state)
            metrics.append("estimate")
            if not np.isnan(values[self.watched]):
                metrics.append("squared_error")
                if keys["flip_at"] is None:
                    lines.append(("estimate", "exact", float(values[self.watched])))
        ranges = dict.fromkeys(("rms", "squared_error"), (0.0, np.inf))
        self.layout = self._layout(0, metrics, entries, (), truth=tuple(lines), ranges=ranges)
        if (
            keys.get("weighting") == "ordinary"
            and isinstance(problem, Mdp)
            and keys.get("behavior")
        ):
            policies, limit = (self.target, self.behavior), keys["max_episode_steps"]
            worth = truth.ratio_square(problem, *policies, self.gamma, limit)
            self.layout = replace(self.layout, has_variance=worth <= max(keys["episodes"], 100))

    def _entries(self) -> Ints:
        return np.flatnonzero(self.problem.action_counts)

    def _instruments(self, policies: dict[str, Floats | None]) -> tuple[Tape, ErrorMeter]:
        room, flip_at = self.keys["max_episode_steps"] + 1, self.keys["flip_at"]
        behavior = policies["behavior" if self.keys.get("behavior") else "policy"]
        if behavior is None:  # a log scripts its own actions
            behavior = truth.policy_table(self.problem, PolicyName("uniform"), self.gamma)
        tape = Tape(
            states=np.empty(room, np.int64),
            actions=np.empty(room, np.int64),
            rewards=np.empty(room),
            behavior=behavior,
            flip_at=self.keys["episodes"] if flip_at is None else flip_at,
        )
        squares, is_local = padded(len(self.truth)), self.algorithm.is_local
        return tape, ErrorMeter(self.truth, self.counted, squares, self.watched, is_local)


class ControlRunner(TabularRunner):
    def __init__(self, algorithm: Algorithm, problem: Problem, keys: Keys) -> None:
        super().__init__(algorithm, problem, keys)
        if self.target and not isinstance(problem, Stepped):
            truth.visited_states(problem, self.target, None, self.gamma)
        entries = truth.action_entries(problem, self.target, self.gamma)

        metrics = ["episode_return", "discounted_return", "episode_length"]
        self.watched = np.zeros(problem.legal.shape)
        if (action := keys["watch_action"]) is not None:
            if action not in problem.actions:
                hint = suggest(action, problem.actions)
                raise InputError(f"watch_action: there is no action {action!r}. {hint}")
            self.watched[problem.action_ids == problem.actions.index(action)] = 1
            metrics.append("first_action_share")

        scores: tuple[str, ...] = ()
        lines: tuple[tuple[str, str, float], ...] = ()
        if isinstance(problem, Mdp):
            epsilon = self._exploration().final
            lines = truth.return_lines(problem, self.gamma, epsilon, keys["max_episode_steps"])
            scores = ("q_rms",)
            if keys["regret"]:
                scores += ("greedy_optimal", "greedy_terminates", "greedy_regret")
        limit = keys["max_episode_steps"]
        ranges = {
            "episode_return": truth.return_range(problem, 1.0, limit),
            "discounted_return": truth.return_range(problem, self.gamma, limit),
            "episode_length": (1.0, limit),
            "first_action_share": (0.0, 1.0),
        }
        shares = (*scores[1:3], "first_action_share", "final_first_action_share")
        self.layout = self._layout(
            1,
            metrics,
            entries,
            scores,
            shares=shares,
            partial=scores[3:],
            truth=lines,
            ranges=ranges,
            are_episodes=True,
        )

    def _entries(self) -> Ints:
        return np.flatnonzero(self.problem.legal)

    def _instruments(self, policies: dict[str, Floats | None]) -> tuple[Floats, Width]:
        return self.watched, width_of(self.problem.legal)

    def _exploration(self) -> Exploration:
        epsilon, final = self.keys.get("epsilon", 0.0), self.keys.get("epsilon_final")
        if isinstance(epsilon, str):
            counter = "episode_power" if "k" in epsilon else "visit_power"
            return Exploration()._replace(**{counter: schedule_power(epsilon)})  # type: ignore[arg-type]
        if final is None:
            return Exploration(epsilon, epsilon)
        return Exploration(epsilon, final, self.keys["epsilon_decay"])

    def _more_scores(self, recorder: Recorder) -> list[Floats]:
        mdp, entries = self.problem, self.layout.entries
        if not isinstance(mdp, Mdp) or entries is None:
            return []
        counted = np.repeat(truth.reachable(mdp), mdp.action_counts) & np.isfinite(entries.exact)
        errors = np.compress(counted, recorder.values - entries.exact, axis=1)
        q_rms = np.sqrt(np.square(errors, out=errors).mean(axis=1))
        scores = [np.where(np.isnan(q_rms), np.inf, q_rms)]
        if self.keys["regret"]:
            Q = np.full((len(q_rms), *mdp.legal.shape), -np.inf)
            Q.reshape(len(Q), mdp.legal.size)[:, recorder.entries] = recorder.values
            scores += truth.greedy_judge(mdp, self.gamma)(Q)
        return scores
