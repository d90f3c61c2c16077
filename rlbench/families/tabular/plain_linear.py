"""Lets a user's function read a linear value function as it would an array: Q[s], len(V)."""

import operator
import sys
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from rlbench.algorithms.approximation import LinearQ
from rlbench.arrays import Floats
from rlbench.compiling import INLINED, inlined

_ONE_ENTRY = (
    "with features, read and write one state at a time, as in V[s] += ... or Q[s, a] += ... "
    "To work on the weights, import `features` and `weights` from rlbench.helpers"
)


class PlainLinear:
    """`listener` gets each entry written, its old and new value, and the writer's locals."""

    __array_ufunc__ = None  # NumPy then leaves arithmetic to the methods below

    def __init__(self, inner: Any, listener: Callable[..., None] | None = None) -> None:
        vars(self).update(zip(inner._fields, inner, strict=True))
        self._inner, self._listener, self.ndim = inner, listener, len(inner.shape)

    def __len__(self) -> int:
        return int(self._inner.shape[0])

    def __getitem__(self, entry: Any) -> Any:
        s, *a = entry if isinstance(entry, tuple) else (entry,)
        if not isinstance(s, Integral):
            self._refuse()
        if self.ndim == 1 or (a and isinstance(a[0], Integral)):
            return self._inner[entry]
        row = _values(self._inner, s).view(_Row)
        row.place = self, s
        return row[a[0]] if a else row

    def __setitem__(self, entry: Any, value: float) -> None:
        if np.shape(entry) != (2,) * (self.ndim - 1) or np.asarray(entry).dtype.kind not in "iu":
            self._refuse()
        before = self._inner[entry]
        self._inner[entry] = value
        if self._listener:
            self._listener(entry, before, self._inner[entry], sys._getframe(1).f_locals)

    def __iadd__(self, changes: Any) -> PlainLinear:  # type: ignore[misc]
        """V += a table of changes, as for traces that are kept by state."""
        if np.shape(changes) != self._inner.shape:
            self._refuse()
        for entry in np.argwhere(changes).tolist():
            place = tuple(entry) if self.ndim == 2 else entry[0]
            self[place] += changes[place]
        return self

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError(_ONE_ENTRY)

    __array__ = __iter__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _refuse
    copy = ravel = max = sum = mean = _refuse


class _Row(np.ndarray[Any, np.dtype[np.float64]]):
    """Q[s], which hands Q[s][a] += ... on to Q."""

    place: tuple[PlainLinear, Any] | None = None  # None in arrays that are made from it

    def __setitem__(self, a: Any, value: Any) -> None:
        if self.place:
            self.place[0][self.place[1], a] = value
        super().__setitem__(a, value)


@inlined
def _values(Q: Any, s: Any) -> Floats:
    row = np.empty(Q.shape[1])
    for a in range(len(row)):
        row[a] = Q[s, a]
    return row


@overload(operator.getitem, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_row(Q: Any, entry: Any) -> Callable[..., Any] | None:
    """Read-only, so that a function which writes to it runs as plain Python and loses nothing."""
    if getattr(Q, "instance_class", None) is not LinearQ:
        return None
    if isinstance(entry, types.Integer):
        return lambda Q, entry: np.broadcast_to(_values(Q, entry), Q.shape[1:])
    if isinstance(entry, types.BaseTuple) and isinstance(entry[-1], types.SliceType):
        return lambda Q, entry: Q[entry[0]][entry[1]]
    return None
