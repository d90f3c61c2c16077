"""Step sizes: a plain number, or one that falls with the number of updates."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numba.extending import overload

from rlbench.arrays import Floats
from rlbench.compiling import INLINED, inlined


class Decay(NamedTuple):
    """A step size that is `falling` with the updates of each entry of a table."""

    power: float
    counts: Floats  # [table, entry]
    width: int  # actions a state
    means: Floats  # by entry: the step size that goes with its trace
    scale: float = 1.0


StepSize = float | Decay


def step_size(alpha: StepSize, s: int, a: int = -1, table: int = 0) -> float:
    """The step size for one update of V[s], or of Q[s, a]. Each call counts as an update.

    A method with several tables numbers them from 0, so that each has its own counts.
    """
    return _decayed(alpha, s, a, table) if isinstance(alpha, Decay) else alpha


def count_visit(alpha: StepSize, E: float, s: int, a: int = -1) -> None:
    """For a method with traces: a visit to s, or to (s, a), has brought its trace to E."""
    if isinstance(alpha, Decay):
        _count_visit(alpha, E, s, a)


def step_size_at(alpha: StepSize, s: int, a: int = -1) -> float:
    """For a method with traces: the mean step size of the visits that make up a trace."""
    return float(alpha.means[_entry(alpha, s, a)]) if isinstance(alpha, Decay) else alpha


@inlined
def _entry(alpha: Decay, s: int, a: int) -> int:
    return s if a < 0 else s * alpha.width + a


@inlined
def _decayed(alpha: Decay, s: int, a: int, table: int) -> float:
    entry = _entry(alpha, s, a)
    alpha.counts[table, entry] += 1
    return falling(alpha.counts[table, entry], alpha.power, alpha.scale)


@inlined
def _count_visit(alpha: Decay, E: float, s: int, a: int) -> None:
    entry = _entry(alpha, s, a)
    alpha.means[entry] = ((E - 1) * alpha.means[entry] + _decayed(alpha, s, a, 0)) / E


@inlined
def falling(count: float, power: float, scale: float) -> float:
    """1 / count**power or, at a power of 1, c / (c + N) with c the scale and N = count - 1."""
    if power == 1:  # a division is several times faster than a power
        return scale / (scale + (count - 1))
    result: float = count**-power
    return result


def _compile(
    function: Callable[..., Any], constant: Callable[..., Any], decaying: Callable[..., Any]
) -> None:
    """Compiled code chooses by the type of `alpha`, so a constant one costs nothing."""

    @functools.wraps(constant)
    def choose(alpha: Any, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        return constant if isinstance(alpha, numba.types.Number) else decaying

    overload(function, jit_options=INLINED, strict=False)(choose)


_compile(
    step_size,
    lambda alpha, s, a=-1, table=0: alpha,
    lambda alpha, s, a=-1, table=0: _decayed(alpha, s, a, table),
)
_compile(
    count_visit,
    lambda alpha, E, s, a=-1: None,
    lambda alpha, E, s, a=-1: _count_visit(alpha, E, s, a),
)
_compile(
    step_size_at,
    lambda alpha, s, a=-1: alpha,
    lambda alpha, s, a=-1: alpha.means[_entry(alpha, s, a)],
)
