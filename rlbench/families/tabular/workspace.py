"""The tables and arguments that an algorithm works on during one run."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from rlbench.algorithms.memory import Room
from rlbench.algorithms.schedules import Decay
from rlbench.arrays import Floats, padded
from rlbench.compiling import inlined_methods, making_arrays
from rlbench.engine.block import Keys
from rlbench.engine.keys import schedule_terms
from rlbench.envs.model import Problem
from rlbench.families.tabular import PREDICTION
from rlbench.families.tabular.algorithm import Algorithm, is_estimate, is_table


@inlined_methods
class OneTable(NamedTuple):
    flat: Floats

    @making_arrays
    def scored(self) -> Floats:
        return self.flat


@inlined_methods
class SeveralTables(NamedTuple):
    """For a user's function that takes Q1, Q2 and their like. If it leaves Q alone, their mean."""

    flat: Floats
    untouched: Floats
    parts: tuple[Floats, ...]

    @making_arrays
    def scored(self) -> Floats:
        if (self.flat != self.untouched).any():
            return self.flat
        total = np.zeros(len(self.flat))
        for part in self.parts:
            total += part
        return total / len(self.parts)


Tables = OneTable | SeveralTables


class Workspace:
    """Everything that must be as new for each seed lies in `memory`, which `fresh` restores.

    `policies` holds the arguments that are policies.
    """

    def __init__(
        self, algorithm: Algorithm, problem: Problem, keys: Keys, policies: dict[str, Floats | None]
    ) -> None:
        shape = problem.legal.shape[: 1 if algorithm.kind == PREDICTION else 2]
        self._algorithm, self._room = algorithm, Room(shape, problem, keys, self._take)
        self.memory: Floats = np.empty(0)
        self._set_up(policies)  # to learn how much it takes
        self.memory = padded(self._used)
        self._set_up(policies)
        self.fresh = self.memory.copy()

    def _set_up(self, policies: dict[str, Floats | None]) -> None:
        algorithm, self._used = self._algorithm, 0
        self.estimates: list[Floats] = []  # the main table, then Q1, Q2 and their like
        self.table = self._estimate()
        self.visits = self._take(self.table.shape[0])
        if self._room.keys.get("explore") == "ucb":
            self.tries = self._table()
        self.arguments: dict[str, Any] = {}
        for name, parameter in algorithm.parameters.items():
            key = name if name in self._room.keys else algorithm.meanings.get(name, name)
            is_policy = key in policies
            self.arguments[name] = (
                policies[key] if is_policy else self._argument(key, parameter.annotation)
            )
        flat, *parts = (table.ravel() for table in self.estimates)
        self.tables: Tables = OneTable(flat)
        if parts and algorithm.is_users:
            self.tables = SeveralTables(flat, self._estimate().ravel(), tuple(parts))

    def _take(self, size: int) -> Floats:
        self._used += size
        return self.memory[self._used - size : self._used] if len(self.memory) else np.empty(size)

    def _table(self) -> Floats:
        return self._take(self._room.size).reshape(self._room.shape)

    def _estimate(self) -> Floats:
        table, problem, init = self._table(), self._room.problem, self._room.keys["init"]
        self.estimates.append(table)
        if len(self.memory):
            # Terminal entries hold `init` too, so that a missing terminal case shows.
            table.T[:] = np.asarray(problem.initial_values if init is None else init).T
            if table.ndim == 2:
                table[~problem.legal & problem.legal[:, :1]] = -np.inf
        return table

    def _argument(self, name: str, annotation: Any) -> Any:
        room = self._room
        if name in self._algorithm.memories:
            return annotation.new(room)
        if is_table(name):
            return self._estimate() if is_estimate(name) else self._table()
        value = room.keys[name]
        if name == "alpha" and isinstance(value, str):
            tables = max(1, sum(map(is_estimate, self._algorithm.parameters)))
            counts = self._take(tables * room.size).reshape(tables, -1)
            width, (power, scale) = room.size // room.shape[0], schedule_terms(value)
            return Decay(power, counts, width, padded(room.size), scale)
        if name == "alpha" and value is None:  # the setting has no use for it
            return 0.0
        if isinstance(annotation, type) and issubclass(annotation, IntEnum):
            return annotation[value.upper()]
        return value
