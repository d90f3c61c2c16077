"""Linear value functions that read and write as tables, so that one function serves both.

V[s] is w . x(s), and `V[s] += change` is w += change x(s). Q has one column of w for each action.
A table is the case in which state s has the one feature s.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from rlbench.arrays import Floats, Ints
from rlbench.compiling import INLINED, Fields, inlined, inlined_methods


class Active(NamedTuple):
    """The features that are not 0 in each state, by state and k. A short row starts with zeros."""

    feature: NDArray[np.uint32]
    amount: Any  # or, if all are alike, one row as a tuple, whose length the compiler then knows


class Ragged(NamedTuple):
    """For a problem whose states differ in their actions. Both are by state and action."""

    column: Ints
    barred: Floats  # -inf for an action that is not legal, and otherwise 0


@inlined_methods
class LinearV(Fields):
    w: Floats
    active: Active
    shape: tuple[int]
    checked: tuple[int] | None  # the shape again, if indices cannot be trusted

    def __getitem__(self, entry: int) -> float:
        _check(self.checked, (entry,))
        return _dot(self.w, self.active, entry, ())

    def __setitem__(self, entry: int, weight: float) -> None:
        _add(self.w, self.active, entry, (), weight - self[entry])


@inlined_methods
class LinearQ(Fields):
    w: Floats
    active: Active
    shape: tuple[int, int]
    checked: tuple[int, int] | None
    ragged: Ragged | None
    columns: Ints  # [b, k]: b itself

    def __getitem__(self, entry: tuple[int, int]) -> float:
        s, a = entry
        _check(self.checked, (s, a))
        value = _dot(self.w, self.active, s, (_column(self.ragged, s, a),))
        return _if_legal(self.ragged, s, a, value)

    def __setitem__(self, entry: tuple[int, int], weight: float) -> None:
        s, a = entry
        change = weight - self[s, a]
        _add(self.w, self.active, s, (_column(self.ragged, s, a),), change)


@inlined
def _dot(w: Floats, active: Active, s: int, column: tuple[Any, ...]) -> float:
    row = np.uint64(s)
    total: float = w[active.feature[row, 0], *column] * _amount(active.amount, row, 0)
    for k in range(1, row_length(active.amount)):
        total += w[active.feature[row, k], *column] * _amount(active.amount, row, k)
    return total


@inlined
def _add(w: Floats, active: Active, s: int, column: tuple[Any, ...], change: float) -> None:
    row = np.uint64(s)
    for k in range(row_length(active.amount)):
        w[active.feature[row, k], *column] += change * _amount(active.amount, row, k)


def weights(V: Any) -> Floats:
    """w, or a table itself."""
    w: Floats = V if isinstance(V, np.ndarray) else V.w
    return w


def features(V: Any, s: int, a: int | None = None) -> Any:
    """Each active feature of s as `i, x`, for w[i]; or of (s, a) as `i, b, x`, for w[i, b]."""
    if isinstance(V, np.ndarray):
        return _of_table(V, s) if a is None else _of_table_pair(V, s, a)
    return _of_state(V, s) if a is None else _of_pair(V, s, a)


def _by_type(if_tuple: Callable[..., Any], if_array: Callable[..., Any]) -> Callable[..., Any]:
    """A function of `Active.amount`, for Python and for compiled code."""

    def either(amount: Any, *rest: Any) -> Any:
        return (if_tuple if isinstance(amount, tuple) else if_array)(amount, *rest)

    @functools.wraps(if_tuple)
    def choose(amount: Any, *rest: Any) -> Callable[..., Any]:
        return if_tuple if isinstance(amount, types.BaseTuple) else if_array

    overload(either, jit_options=INLINED, strict=False)(choose)
    return either


def _leading_zeros(amount: Floats, s: int) -> int:
    k = 0
    while k < amount.shape[1] and amount[s, k] == 0:
        k += 1
    return k


row_length = _by_type(lambda amount: len(amount), lambda amount: amount.shape[1])
_amount = _by_type(lambda amount, s, k: amount[0], lambda amount, s, k: amount[s, k])
_amounts = _by_type(lambda amount, s, first: amount, lambda amount, s, first: amount[s, first:])
_padding = _by_type(lambda amount, s: 0, _leading_zeros)


def _of_table(V: Any, s: int, a: None = None) -> Any:
    return ((s, 1.0),)


def _of_table_pair(V: Any, s: int, a: Any = None) -> Any:
    return ((s, a, 1.0),)


def _of_state(V: Any, s: int, a: None = None) -> Any:
    _check(V.checked, (s,))
    first = _padding(V.active.amount, s)
    return zip(V.active.feature[s, first:], _amounts(V.active.amount, s, first))


def _of_pair(V: Any, s: int, a: Any = None) -> Any:
    _check(V.checked, (s, a))
    first, columns = _padding(V.active.amount, s), V.columns[_column(V.ragged, s, a)]
    return zip(V.active.feature[s, first:], columns, _amounts(V.active.amount, s, first))


# Numba decides these tests by the argument's type, so that they cost nothing.


@inlined
def _check(shape: tuple[int, ...] | None, entry: tuple[int, ...]) -> None:
    if shape is not None:  # noqa: SIM102
        if not (0 <= entry[0] < shape[0] and 0 <= entry[-1] < shape[-1]):
            raise IndexError("there is no such state or action")


@inlined
def _column(ragged: Ragged | None, s: int, a: int) -> np.uint64:
    return np.uint64(a if ragged is None else ragged.column[s, a])


@inlined
def _if_legal(ragged: Ragged | None, s: int, a: int, value: float) -> float:
    return value if ragged is None or ragged.barred[s, a] == 0 else -np.inf


def _compiled_weights(V: Any) -> Callable[..., Any]:
    return (lambda V: V) if isinstance(V, types.Array) else lambda V: V.w


def _compiled_features(V: Any, s: Any, a: Any = None) -> Callable[..., Any]:
    is_table = isinstance(V, types.Array)
    if isinstance(a, types.Integer):
        return _of_table_pair if is_table else _of_pair
    return _of_table if is_table else _of_state


overload(weights, jit_options=INLINED, strict=False)(_compiled_weights)
# A compiled function cannot return an iterator, so this one is pasted into its callers.
overload(features, jit_options=INLINED, inline="always", strict=False)(_compiled_features)
