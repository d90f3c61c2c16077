"""The tables and arguments that an algorithm works on during one run."""

from enum import IntEnum
from typing import Any

import numpy as np

from rlbench.algorithms.batch import Model
from rlbench.algorithms.schedules import Decay
from rlbench.algorithms.traces import Traces
from rlbench.arrays import Floats, Ints
from rlbench.engine.algorithm import PREDICTION, Algorithm, is_estimate, is_table
from rlbench.engine.block import Keys
from rlbench.envs.model import Log, Problem

_MOST_TRANSITIONS = 10_000_000
_CACHE_LINES = 16  # numbers of padding, so that no two threads write to one cache line


def padded(size: int, dtype: Any = np.float64) -> Any:
    return np.zeros(size + 2 * _CACHE_LINES, dtype)[_CACHE_LINES:-_CACHE_LINES]


def schedule_power(schedule: str) -> float:
    """The p of `1/N**p` or `1/k**p`."""
    return float(schedule.partition("**")[2] or 1)


class Workspace:
    """Everything that must be as new for each seed lies in `memory`, which `fresh` restores.

    `memory` begins with the main table. `policies` holds the arguments that are policies.
    """

    def __init__(
        self, algorithm: Algorithm, problem: Problem, keys: Keys, policies: dict[str, Floats | None]
    ) -> None:
        self._problem, self._keys = problem, keys
        states, width = problem.legal.shape
        self._shape = (states,) if algorithm.kind == PREDICTION else (states, width)
        self._size = int(np.prod(self._shape))
        self._width = self._size // states
        self._counted = max(1, sum(map(is_estimate, algorithm.parameters)))  # tables with an N
        tables = 1 + sum(map(is_table, algorithm.parameters)) + algorithm.spare_tables
        tables += self._counted * isinstance(keys.get("alpha"), str)
        model_size = 6 * (states + 1) + 3 if "model" in algorithm.parameters else 0
        self.memory: Floats = padded(tables * self._size + states + model_size)
        self._used = 0

        self.estimates: list[Floats] = []  # the main table, then Q1, Q2 and their like
        self.table = self._estimate()
        self.visits = self._take(states)
        self.arguments: dict[str, Any] = {}
        for name, parameter in algorithm.parameters.items():
            key = name if name in keys else algorithm.meanings.get(name, name)
            is_policy = key in policies
            self.arguments[name] = (
                policies[key] if is_policy else self._argument(key, parameter.annotation)
            )
        self.spares = [self._estimate() for _ in range(algorithm.spare_tables)]
        self.fresh = self.memory.copy()

    def _take(self, size: int) -> Floats:
        self._used += size
        return self.memory[self._used - size : self._used]

    def _estimate(self) -> Floats:
        table = self._take(self._size).reshape(self._shape)
        problem, init = self._problem, self._keys["init"]
        # Terminal entries hold `init` too, so that a missing terminal case shows in the results.
        table.T[:] = problem.initial_values if init is None else init
        if table.ndim == 2:
            table[~problem.legal & problem.legal[:, :1]] = -np.inf
        self.estimates.append(table)
        return table

    def _argument(self, name: str, annotation: Any) -> Any:
        if is_estimate(name):
            return self._estimate()
        if is_table(name):
            return self._take(self._size).reshape(self._shape)
        if name == "traces":
            state, action = padded(self._size, np.int64), padded(self._size, np.int64)
            position = padded(self._size, np.int64).reshape(-1, self._width)
            return Traces(state, action, padded(self._size), position, padded(1, np.int64))
        if name == "model":
            return self._model()
        value = self._keys[name]
        if name == "alpha" and isinstance(value, str):
            counts = self._take(self._counted * self._size).reshape(self._counted, -1)
            return Decay(schedule_power(value), counts, self._width)
        if name == "alpha" and value is None:  # the setting has no use for it
            return 0.0
        if isinstance(annotation, type) and issubclass(annotation, IntEnum):
            return annotation[value.upper()]
        return value

    def _model(self) -> Model:
        nodes, problem = self._size + 1, self._problem
        edges = 1 + min(nodes**2, len(getattr(problem, "reward", ())) or _MOST_TRANSITIONS)
        # On a log there is no truth, so only the last solution is looked at.
        is_measured = not isinstance(problem, Log) or self._keys["watch_state"] is not None

        def whole(size: int) -> Ints:
            return self._take(size).view(np.int64)

        return Model(
            node=whole(nodes),
            state=whole(nodes),
            visits=self._take(nodes),
            endings=self._take(nodes),
            reward_total=self._take(nodes),
            newest_edge=whole(nodes),
            source=np.empty(edges, np.int64),
            target=np.empty(edges, np.int64),
            times=np.empty(edges),
            older_edge=np.empty(edges, np.int64),
            used=whole(3),
            first_solved=1 if is_measured else self._keys["episodes"],
        )
