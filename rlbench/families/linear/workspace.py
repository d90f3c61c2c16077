"""The weights and arguments that an algorithm works on during one run."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from rlbench.algorithms.approximation import Active, LinearQ, LinearV, Ragged
from rlbench.arrays import Floats, padded
from rlbench.compiling import INLINED, inlined_methods, making_arrays
from rlbench.engine.block import Keys
from rlbench.engine.coders import Basis, Tiles
from rlbench.envs.model import Problem, Stepped
from rlbench.envs.options import UNBOUNDED, by_axis
from rlbench.errors import InputError
from rlbench.families.linear.coding import Coding
from rlbench.families.tabular import PREDICTION
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.families.tabular.workspace import Workspace


def tabulate(V: Any, table: Floats) -> None:
    """Fills a table with the values of the first states."""
    feature, amount = V.active
    amount = np.broadcast_to(amount, feature.shape)[: len(table)]
    values = np.einsum("sk...,sk->s...", V.w[feature[: len(table)]], amount)
    if ragged := getattr(V, "ragged", None):
        values = np.take_along_axis(values, ragged.column[: len(table)], axis=1)
        values = np.where(ragged.barred[: len(table)] == 0, values, -np.inf)
    table[:] = values


def _tabulate_states(V: Any, table: Floats) -> None:
    for s in range(len(table)):
        table[s] = V[s]


def _tabulate_pairs(V: Any, table: Floats) -> None:
    for s in range(len(table)):
        for a in range(table.shape[1]):
            table[s, a] = V[s, a]


@overload(tabulate, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_tabulate(V: Any, table: types.Array) -> Callable[..., None]:
    return _tabulate_states if table.ndim == 1 else _tabulate_pairs


@inlined_methods
class Tabulated(NamedTuple):
    flat: Floats  # the table, and then the largest weight, which shows divergence anywhere
    table: Floats
    estimate: LinearV | LinearQ
    flat_weights: Floats

    @making_arrays
    def scored(self) -> Floats:
        tabulate(self.estimate, self.table)
        self.flat[-1] = max(self.flat_weights.max(), -self.flat_weights.min())
        return self.flat


class LinearWorkspace(Workspace):
    """Further tables and traces are by weight if the function reads features, else by state."""

    def __init__(
        self,
        algorithm: Algorithm,
        stage: Problem,
        keys: Keys,
        policies: dict[str, Floats | None],
        coding: Coding,
        first_weights: Floats,
    ) -> None:
        self.coding, self._first_weights = coding, first_weights
        listed, self.active = coding.problem.legal.shape, coding.active
        if coding.coder:
            self.active = coding.with_rows(len(stage.legal) - listed[0])
        super().__init__(algorithm, stage, keys, policies)
        shape = listed[: len(self.table.shape)]
        flat = padded(math.prod(shape) + 1)
        self.tables = Tabulated(flat, flat[:-1].reshape(shape), self.table, self.w.ravel())  # type: ignore[assignment,arg-type]
        ragged = getattr(self.table, "ragged", None)
        self.estimates = [ragged.barred] if ragged else []  # where masks put -inf

    def _set_up(self, policies: dict[str, Floats | None]) -> None:
        if self._algorithm.reads_features:
            rows, *width = self._first_weights.shape
            keys = self._room.keys
            if isinstance(keys.get("alpha"), str) or keys.get("explore") == "ucb":  # these count
                rows = max(rows, len(self._room.problem.legal))
            self._room = self._room._replace(shape=(rows, *width))
        super()._set_up(policies)

    def _estimate(self) -> Any:
        first = self._first_weights
        self.w = self._take(first.size).reshape(first.shape)
        self.estimates.append(self.w)
        if len(self.memory):
            self.w[:] = first
        return self.over(self.active, self._room.problem)

    def over(self, active: Active, problem: Problem) -> LinearV | LinearQ:
        """The same weights, on the states of these rows."""
        states, is_users = len(active.feature), self._algorithm.is_users
        if self._algorithm.kind == PREDICTION:
            return LinearV(self.w, active, (states,), (states,) if is_users else None)
        shape, ragged, legal = (states, problem.legal.shape[1]), None, problem.legal
        may_mask = isinstance(problem, Stepped) and problem.is_masked and not problem.dynamics
        if may_mask or is_ragged(problem):
            barred = np.where(~legal & legal[:, :1], -np.inf, 0.0)
            ragged = Ragged(problem.action_ids.clip(min=0), barred)
        columns = np.indices((self.w.size // len(self.w), active.feature.shape[1]))[0]
        return LinearQ(self.w, active, shape, shape if is_users else None, ragged, columns)


def is_ragged(problem: Problem) -> bool:
    """Whether an action's number in some state is not its number among all actions."""
    ids = problem.action_ids[problem.action_counts > 0]
    return bool((ids != np.arange(ids.shape[1])).any())


def first_weights(coding: Coding, keys: Keys, is_control: bool) -> Floats:
    """`features.weights`, or else those that come nearest to `init` in every state."""
    problem = coding.problem
    width = len(problem.actions) if is_ragged(problem) else problem.legal.shape[1]
    shape = (coding.size, width) if is_control else (coding.size,)
    if keys.get("features.weights") is not None:
        given = by_axis("features.weights", keys["features.weights"], np.zeros(coding.size))
        if not (np.abs(given) < UNBOUNDED).all():
            raise InputError(f"features.weights must be finite, not {keys['features.weights']}.")
        return np.broadcast_to(given / coding.unit, shape[::-1]).T
    init = np.asarray(problem.initial_values if keys["init"] is None else keys["init"], float)
    if not init.any():
        return np.broadcast_to(0.0, shape)
    if isinstance(coding.coder, Basis):  # its first feature is 1
        return np.broadcast_to(init * (np.arange(coding.size) == 0), shape[::-1]).T
    if isinstance(coding.coder, Tiles):
        return np.broadcast_to(init * coding.unit, shape)
    if coding.coder:
        raise InputError(
            "Your features on continuous observations need features.weights, not init."
        )
    sums = coding.amount[problem.action_counts > 0].sum(axis=1)
    if not init.ndim and sums[0] and (sums == sums[0]).all():
        return np.broadcast_to(init / sums[0], shape)

    from scipy.sparse.linalg import lsqr

    values = np.broadcast_to(init.T, problem.legal.shape[::-1]).T
    columns = []
    for column in range(width) if is_control else [None]:
        is_it = problem.action_ids == column if is_control else problem.legal[:, :1]
        s, a = np.nonzero(is_it)
        X: Any = coding.matrix[s]
        fit = lsqr(X, values[s, a], atol=0, btol=0, conlim=0, iter_lim=1000)
        columns.append(fit[0])
    return np.column_stack(columns).reshape(shape)
