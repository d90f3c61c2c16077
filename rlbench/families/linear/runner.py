"""What the runners of linear prediction and control add to the tabular ones."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rlbench.arrays import Floats, Ints, padded
from rlbench.engine import truth
from rlbench.engine.block import Block, Keys, Update
from rlbench.engine.masks import Masks
from rlbench.envs.model import Problem, Stepped
from rlbench.envs.tables import every_action
from rlbench.errors import InputError
from rlbench.families.linear.coding import MOST_ACTIVE, Coding
from rlbench.families.linear.own_features import OwnFeatures
from rlbench.families.linear.reading import reading
from rlbench.families.linear.updates import watch_linear
from rlbench.families.linear.workspace import LinearWorkspace, first_weights
from rlbench.families.tabular import CONTROL
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.families.tabular.continuous import Observed, simulated
from rlbench.families.tabular.runner import Played, TabularRunner, Watcher
from rlbench.families.tabular.updates import list_updates
from rlbench.families.tabular.worlds import open_world


class LinearRunner(TabularRunner):
    """`keys["features"]` is a Coding."""

    def __init__(
        self, algorithm: Algorithm, problem: Problem, keys: Keys, reported: Mapping[str, str]
    ) -> None:
        self.coding: Coding = keys["features"]
        self.first_weights = first_weights(self.coding, keys, algorithm.kind == CONTROL)
        super().__init__(algorithm, self.coding.problem, keys, reported)
        if self.coding.coder:
            rows = len(self.problem.states) + self._states_held()
            ids = every_action(np.ones(rows, np.bool_), len(problem.actions))
            self.stage = replace(self.problem, action_ids=ids)
            self.policies = {
                key: name and truth.policy_table(self.stage, name, self.gamma)
                for key in self.policies
                for name in [keys.get(key)]
            }

    def _states_held(self) -> int:
        longest: int = self.keys["max_episode_steps"]
        if not self.algorithm.holds_episodes:
            longest = min(longest, self.keys.get("n", 1) + 1)
        if longest > (most := MOST_ACTIVE // self.coding.active.feature.shape[1]):
            raise InputError(
                f"It holds the features of a whole episode, so it needs max_episode_steps={most} "
                "or less, or fewer features."
            )
        return longest + 1

    @property
    def releases_gil(self) -> bool:
        return super().releases_gil and not isinstance(self.coding.coder, OwnFeatures)

    def updates(self, seed: int) -> list[Update]:
        return list_updates(partial(self.run_plain, np.array([seed])), self.problem, watch_linear)

    def play(
        self, seeds: Ints, compiled: bool, until: int | None = None, watcher: Watcher | None = None
    ) -> Played:
        played = super().play(seeds, compiled, until, watcher)
        played.readings["largest_weight"] = played.finals[:, -1:]
        played.finals = played.finals[:, :-1]
        return played

    def _block(self, played: Played, raw: bool) -> Block:
        block = super()._block(played, raw)  # type: ignore[safe-super]
        has_diverged = ~self._is_sound(played.readings["largest_weight"])
        return replace(block, status=np.maximum(block.status, has_diverged))

    def _workspace(self, policies: dict[str, Floats | None]) -> LinearWorkspace:
        return self.workspace_for(self.keys, policies)

    def workspace_for(self, keys: Keys, policies: dict[str, Floats | None]) -> LinearWorkspace:
        return LinearWorkspace(
            self.algorithm, self.stage, keys, policies, self.coding, self.first_weights
        )

    @contextmanager
    def _world(self, played: Played, masks: Masks | None) -> Iterator[Any]:
        problem, space, coder = self.stage, played.space, self.coding.coder
        if not coder:
            with super()._world(played, masks) as world:
                yield world
            return
        assert isinstance(problem, Stepped) and isinstance(space, LinearWorkspace) and problem.box
        reader = reading(coder, space.active, len(problem.states), problem.box.dtype)
        if problem.dynamics:
            with reader as rows:
                yield simulated(problem, rows)
            return
        point = padded(len(problem.box.low))

        def leave(observation: Any) -> int:
            point[:] = checked_point(observation, len(point))
            return int(rows.row[0])

        # In this order, or the world would take a fault in a user's features for an interrupt.
        with (
            open_world(replace(problem, encode=leave), masks, played.envs) as source,
            reader as rows,
        ):
            yield Observed(source, point, rows)


def checked_point(observation: Any, axes: int) -> Floats:
    point = np.asarray(observation, float).ravel()
    if len(point) != axes or not np.isfinite(point).all():
        raise InputError(f"The observation {observation} is not {axes} finite numbers.")
    return point
