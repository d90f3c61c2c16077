"""What trials on features need: the features, and weights that can be watched or moved wrongly."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rlbench.algorithms import approximation
from rlbench.algorithms.approximation import Active, LinearV, features, weights
from rlbench.arrays import Floats
from rlbench.engine.block import Update
from rlbench.envs.model import Log
from rlbench.families.linear.coding import Coding, from_matrix
from rlbench.families.tabular import plain_linear, updates
from rlbench.families.tabular.plain_linear import PlainLinear

# By trial, a row for each state. They overlap, and the terminal state's are not 0, so that a
# missing terminal case shows. The first has enough for a state's number to pass for a feature's.
# fmt: off
_FEATURES = (
    [[1, .5, 0, 0, 0], [0, 1, -.5, 0, 0], [0, 0, .5, 1, 0], [.5, 0, 0, 0, .5], [0, .5, 0, 1, 0]],
    [[.9, -.4, 0], [0, .7, .6], [-.3, 0, 1.2], [.5, .8, 0], [0, -.6, .2]],
    [[.2, .7, -.4], [.8, .1, .3], [-.5, .6, .4], [.3, -.2, .9], [.4, .4, .1]],
    [[0, 1.5, 0, .25], [.75, 0, -1, 0], [0, 0, .5, 1.25], [-.25, 1, 0, 0], [1, 0, 0, .5]],
)
# fmt: on
_BETWEEN = {module.__name__ for module in (approximation, plain_linear, updates)} | {__name__}

Slip = Callable[
    [Any, Floats, int], tuple[Any, Any]
]  # from `Active`'s fields and the weights' count


def scripted_features(number: int, log: Log, is_binary: bool) -> tuple[Coding, Floats]:
    """Also what the first weights differ from `init` by."""
    matrix = np.array(_FEATURES[number], float)
    coding = from_matrix(log, np.arange(len(matrix)), 1.0 * (matrix != 0) if is_binary else matrix)
    return coding, np.arange(coding.size) / 2


def vector(V: Any, s: int) -> Floats:
    """x(s), with its zeros."""
    x = np.zeros(len(weights(V)))
    for i, amount in features(V, s):
        x[i] += amount
    return x


def values(V: Any) -> Floats:
    """A copy of every state's."""
    return np.array(V if isinstance(V, np.ndarray) else [V[s] for s in range(len(V))])


def over(V: Any, w: Floats) -> Any:
    """The same features, on other weights."""
    return V._replace(w=w)


def noting_weights(log: Log, run: Any, found: list[Update], width: int) -> updates.Listener:
    """`width` is 0 for the weights of V."""

    def place(entry: int) -> tuple[str, str | None]:
        i, b = divmod(entry, width or 1)
        return str(i), log.actions[b] if width else None

    note = updates.noting("w", place, run, found)
    return lambda entry, before, after, _: note(entry, before, after, _writers_variables())


def _writers_variables() -> Mapping[str, Any]:
    """Those of the function that has the step, which `V[s] += ...` leaves several calls behind."""
    frame: Any = sys._getframe()
    while frame.f_globals.get("__name__") in _BETWEEN or frame.f_code.co_name == "rewrite":
        frame = frame.f_back
    variables: Mapping[str, Any] = frame.f_locals
    return variables


class Slipping(PlainLinear):
    """Takes its gradient, in `features` and in `V[s] += ...`, to be what `slip` makes of it.

    With a step size as `rereading`, it reads V[s] again for each weight that it moves.
    """

    def __init__(self, inner: Any, slip: Slip | None, in_values: bool, rereading: float) -> None:
        index, amount = inner.active
        active = Active(index, np.broadcast_to(amount, index.shape))
        active = Active(*slip(*active, len(inner.w))) if slip else active
        super().__init__(inner._replace(active=active) if in_values else inner)
        self.active, self._rereading = active, rereading

    def __setitem__(self, entry: Any, value: float) -> None:
        before = self[entry]
        for *i, x in features(self, *np.atleast_1d(entry)):
            drift = self._rereading and self._rereading * (self[entry] - before)
            weights(self)[*i] += (value - before - drift) * x


def by_pair(Q: Any) -> LinearV:
    """Q as a V whose states are the places in Q.ravel(), as are its weights'."""
    (index, amount), width = Q.active, Q.shape[1]
    columns = Q.ragged.column if Q.ragged else np.indices(Q.shape)[1]
    amount = np.broadcast_to(amount, index.shape).repeat(width, axis=0)
    index = index.repeat(width, axis=0) * Q.w.shape[1] + columns.reshape(-1, 1)
    return LinearV(Q.w.ravel(), Active(index, amount), (len(index),), None)
