"""What the runners of prediction and of control share."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from rlbench.arrays import Bools, Floats, Ints, padded
from rlbench.engine import truth
from rlbench.engine.block import Block, Keys, Runner, Trial, Update
from rlbench.engine.budget import budget_of
from rlbench.engine.masks import Masks
from rlbench.engine.meter import LATEST, RUN, Meter
from rlbench.engine.seeding import refuse_unseeded, samples_of
from rlbench.engine.truth import PolicyName
from rlbench.envs.model import Problem, Stepped
from rlbench.envs.varying import Timeline, Varying
from rlbench.errors import InputError
from rlbench.families.tabular import experience
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.families.tabular.continuous import bins_of, simulated
from rlbench.families.tabular.drivers import Runs
from rlbench.families.tabular.exploration import ByEpisode, Exploration
from rlbench.families.tabular.preferences import Preferences
from rlbench.families.tabular.simulator import Simulator
from rlbench.families.tabular.updates import list_updates
from rlbench.families.tabular.workspace import Workspace
from rlbench.families.tabular.worlds import open_world

# Measuring uses these keys unless a user's function has an argument of that name.
YIELDING = ("steps", "measure", "eval_episodes", "eval_steps", "explore")

Watcher = Callable[[Workspace, Any], None]


@dataclass
class Played:
    """A block of runs, which fills in as they are played."""

    seeds: Ints
    space: Workspace
    policies: dict[str, Floats | None]
    meter: Meter
    finals: Floats  # [run, entry]: the flat tables
    envs: list[Any] = field(default_factory=list)  # the Gymnasium environment in use, if any
    readings: dict[str, Floats] = field(default_factory=dict)  # each [run, mark]
    timeline: Timeline | None = None  # if the problem's table varies


class TabularRunner(Runner):
    """`keys` holds policies as PolicyNames, and an initial table as an array.

    `reported` are the metrics of a user's function.
    """

    lists_updates = True

    def __init__(
        self, algorithm: Algorithm, problem: Problem, keys: Keys, reported: Mapping[str, str]
    ) -> None:
        if isinstance(problem, Stepped):
            if problem.encode is None:
                raise InputError(problem.why_no_states)
            refuse_unseeded(problem)
        self.algorithm, self.problem, self.keys = algorithm, problem, keys
        self.stage = problem  # as the loop sees it
        self.reported = reported  # from the function's name for each to its column
        own = set(YIELDING).intersection(algorithm.keys)
        self.measuring: Keys = {key: keys[key] for key in keys if key not in own}
        self.budget = budget_of(self.measuring)
        self.gamma: float = keys.get("gamma", 1.0)
        self.target: PolicyName | None = keys.get("policy")
        # Read now: a worker may not have the files.
        named = {key: keys.get(key) for key in ("policy", "behavior")}
        self.policies: dict[str, Floats | None] = {
            key: name and truth.policy_table(problem, name, self.gamma)
            for key, name in named.items()
        }
        self.is_worth_compiling = True
        self._halt = np.zeros(1)

    @property
    def releases_gil(self) -> bool:
        is_compiled = self.algorithm.is_compiled and self.is_worth_compiling
        return is_compiled and not self.steps_in_python

    @property
    def steps_in_python(self) -> bool:
        return isinstance(self.problem, Stepped) and not self.problem.dynamics

    def run(self, seeds: Ints, raw: bool) -> Block:
        if self._halt[0]:
            raise KeyboardInterrupt
        try:
            return self._block(self.play(seeds, self.is_worth_compiling), raw)
        except Exception:
            if not self.algorithm.is_users or len(seeds) != 1 or self._halt[0]:
                raise
        # Machine code knows no lines, and Python has the last word on what is an error.
        return self._block(self.play(seeds, compiled=False), raw)

    def run_plain(self, seeds: Ints, watcher: Watcher | None = None) -> Block:
        """Run uncompiled. `watcher` may swap the workspace's tables, and sees the live episode."""
        return self._block(self.play(seeds, False, watcher=watcher), raw=True)

    def with_time_limit(self, limit: int) -> TabularRunner:
        keys = {**self.keys, "max_episode_steps": limit}
        runner = type(self)(self.algorithm, self.problem, keys, self.reported)
        runner.is_worth_compiling = self.is_worth_compiling
        return runner

    def warm_up(self) -> None:
        if self.is_worth_compiling:
            self.run(np.zeros(0, np.int64), raw=False)

    def halt(self) -> None:
        self._halt[0] = 1

    @property
    def learner(self) -> tuple[Hashable, Hashable]:
        own = [key for key in self.algorithm.keys if self.algorithm.is_users]
        keys = experience.keys_for(self.algorithm, self.keys, experience.OTHER)
        return self.algorithm, str([keys.get(key) for key in own])

    def trials(self) -> Mapping[str, Trial]:
        return experience.trials(self.algorithm, self.problem, self.keys)

    def samples(self) -> Mapping[Hashable, Callable[[], list[str]]]:
        algorithm, problem, found = self.algorithm, self.problem, dict(samples_of(self.problem))
        if algorithm.is_users:
            found[algorithm] = partial(experience.sample_learning, algorithm, problem, self.keys)
        return found

    def updates(self, seed: int) -> list[Update]:
        return list_updates(partial(self.run_plain, np.array([seed])), self.problem)

    def play(
        self, seeds: Ints, compiled: bool, until: int | None = None, watcher: Watcher | None = None
    ) -> Played:
        """Each run in whole, or `until` so much of its budget."""
        masks = Masks(cast(Stepped, self.stage), self.policies) if self.steps_in_python else None
        policies = (masks or self).policies
        counts = masks.counts if masks else self.stage.action_counts
        space = self._workspace(policies)
        if masks:
            masks.tables = [table for table in space.estimates if table.ndim == 2]
        meter = self._meter(len(seeds))
        meter = meter if until is None else meter._replace(budget=until)
        meter.tallies[:, meter.tallies.shape[1] - len(self.reported) :, LATEST] = np.nan
        finals = np.zeros((len(seeds), len(space.tables.flat)))
        played = Played(seeds, space, policies, meter, finals)
        if isinstance(self.problem, Varying):
            played.timeline = Timeline(self.problem, seeds.tolist())
        runs = Runs(seeds, space.memory, space.fresh, space.tables, played.finals, self._halt)

        with (
            self._world(played, masks) as world,
            self._instruments(played) as (gauges, *instruments),
            np.errstate(all="ignore"),
        ):

            def arguments(run: Any) -> tuple[Any, ...]:
                schedule, rule = self._exploration(space), self._preferences(space)
                env = Simulator(world, run, counts, schedule, self.gamma, gauges, rule)
                return runs, env, space.table, tuple(space.arguments.values()), meter, *instruments

            given, reported = arguments(padded(1, RUN).view(np.recarray)[0]), tuple(self.reported)
            driver = self.algorithm.compiled_driver(given, reported) if compiled else None
            if driver is None:
                run = SimpleNamespace()  # Python reads this far faster than a NumPy record
                if watcher:
                    watcher(space, run)
                given, driver = arguments(run), self.algorithm.plain_driver(reported)
            driver(*given)
        return played

    def _workspace(self, policies: dict[str, Floats | None]) -> Workspace:
        return Workspace(self.algorithm, self.problem, self.keys, policies)

    def _world(self, played: Played, masks: Masks | None) -> AbstractContextManager[Any]:
        if isinstance(self.problem, Stepped) and self.problem.dynamics:
            return nullcontext(simulated(self.problem, bins_of(self.problem)))
        return open_world(self.problem, masks, played.envs, played.timeline)

    def _exploration(self, space: Workspace) -> Exploration:
        return ByEpisode()

    def _preferences(self, space: Workspace) -> Preferences | None:
        return None

    def _is_sound(self, values: Floats) -> Bools:
        init = 0 if self.keys["init"] is None else self.keys["init"]
        return truth.is_sound(self.problem, values, np.abs(init).max())

    @abstractmethod
    def _meter(self, runs: int) -> Meter: ...

    @abstractmethod
    def _instruments(self, played: Played) -> AbstractContextManager[tuple[Any, ...]]:
        """The simulator's gauges, and then the driver's last arguments."""

    @abstractmethod
    def _block(self, played: Played, raw: bool) -> Block: ...
