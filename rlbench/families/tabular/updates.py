"""Every update of one run, seen by running the algorithm uncompiled on tables that report writes.

The target and the error are read from the algorithm's own variables `target` and `delta`, so that
algorithms need no logging code.
"""

import contextlib
import logging
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.engine.block import Update
from rlbench.envs.model import Problem
from rlbench.families.tabular.algorithm import is_estimate
from rlbench.families.tabular.workspace import Workspace

MAX_UPDATES = 2_000_000

log = logging.getLogger(__name__)

Listener = Callable[[int, float, float, Mapping[str, Any]], None]


class WatchedTable(np.ndarray[Any, np.dtype[np.float64]]):
    """Tells its listener the flat index, old value and new value of each entry assigned to."""

    whole: Floats
    listener: Listener

    def __array_finalize__(self, source: Any) -> None:
        self.__dict__.update(getattr(source, "__dict__", {}))

    def __setitem__(self, index: Any, value: Any) -> None:
        plain = self.view(np.ndarray)
        if not np.may_share_memory(plain, self.whole):  # a copy, or the result of arithmetic
            plain[index] = value
            return
        before = np.array(plain[index]).ravel()
        plain[index] = value
        self._report(index, before)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Sees `V += ...` and `np.add.at(V, ...)`, which assign to no index."""
        out = options.get("out", ())
        written: Any = inputs[0] if method == "at" else next(iter(out), None)
        is_ours = isinstance(written, WatchedTable) and np.may_share_memory(written, written.whole)
        before = np.array(written).ravel()
        if out:
            options["out"] = tuple(map(_unwatched, out))
        result = getattr(ufunc, method)(*map(_unwatched, inputs), **options)
        if is_ours:
            written._report(..., before)
        return out[0] if len(out) == 1 else result

    def _report(self, index: Any, before: Floats) -> None:
        """Of several entries written at once, only those that changed count."""
        plain = self.view(np.ndarray)
        first = plain.ctypes.data - self.whole.ctypes.data
        offsets = sum(
            axis[index] * stride
            for axis, stride in zip(_coordinates(plain.shape), plain.strides, strict=True)
        )
        variables = sys._getframe(2).f_locals
        for entry, old in zip(np.ravel(first + offsets) // plain.itemsize, before, strict=True):
            new = float(self.whole.flat[entry])
            if len(before) == 1 or new != old:
                self.listener(int(entry), float(old), new, variables)


def _unwatched(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, WatchedTable) else value


def _number_among(variables: Mapping[str, Any], names: str, otherwise: float) -> float:
    """The first of the variables with these names that holds a single number."""
    found = (variables.get(name) for name in names.split())
    return next((float(value) for value in found if isinstance(value, Real)), otherwise)


@lru_cache(maxsize=8)
def _coordinates(shape: tuple[int, ...]) -> list[Ints]:
    return [np.broadcast_to(axis, shape) for axis in np.indices(shape, sparse=True)]


def watched(table: Floats, listener: Listener) -> WatchedTable:
    view = table.view(WatchedTable)
    view.whole, view.listener = table, listener
    return view


class _Full(BaseException):
    """Stops the run. No Exception, which would be taken for a fault in a user's function."""


def noting(
    name: str, place: Callable[[Any], tuple[str, str | None]], run: Any, updates: list[Update]
) -> Listener:
    """Adds each update to the list. `place` names an entry's state and action.

    `run` has the `episode` and the `steps` so far.
    """

    def note(entry: Any, before: float, after: float, variables: Mapping[str, Any]) -> None:
        if len(updates) == MAX_UPDATES:
            raise _Full
        step = int(_number_among(variables, "tau t", run.steps - 1))
        target = _number_among(variables, "target td_target G", math.nan)
        error = _number_among(variables, "delta td_error", target - before)
        where = (run.episode + 1, step, name, *place(entry))
        updates.append(Update(*where, target, error, before, after))

    return note


def watch_estimates(
    space: Workspace, names: Sequence[str], problem: Problem, run: Any, updates: list[Update]
) -> None:
    """Has the named tables, or else the main one, add each of their updates to the list."""

    def watch(name: str, table: Floats) -> WatchedTable:
        def place(entry: int) -> tuple[str, str | None]:
            s, a = divmod(entry, table.size // len(table))
            action = problem.actions[problem.action_ids[s, a]] if table.ndim == 2 else None
            return problem.states[s], action

        return watched(table, noting(name, place, run, updates))

    for name in names:
        space.arguments[name] = watch(name, space.arguments[name])
    if not names:
        space.table = watch("Q" if space.table.ndim == 2 else "V", space.table)


def watch_tables(space: Workspace, problem: Problem, run: Any, updates: list[Update]) -> None:
    watch_estimates(space, list(filter(is_estimate, space.arguments)), problem, run, updates)


def list_updates(
    run_plain: Callable[..., object], problem: Problem, watch: Callable[..., None] = watch_tables
) -> list[Update]:
    """The first MAX_UPDATES updates of a run, which is played by calling it with a watcher."""
    updates: list[Update] = []
    with contextlib.suppress(_Full):
        run_plain(lambda space, run: watch(space, problem, run, updates))
    if len(updates) == MAX_UPDATES:
        log.warning("updates.csv holds only a run's first %s updates.", f"{MAX_UPDATES:,}")
    return updates
