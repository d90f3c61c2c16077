"""Step sizes: a plain number, or one that falls with the number of updates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numba.extending import overload

from rlbench.arrays import Floats
from rlbench.compiling import INLINED, inlined


class Decay(NamedTuple):
    """1 / N**power, where N counts the updates of each entry of a table."""

    power: float
    counts: Floats  # [table, entry]
    width: int  # actions a state


StepSize = float | Decay


def step_size(alpha: StepSize, s: int, a: int = -1, table: int = 0) -> float:
    """The step size for one update of V[s], or of Q[s, a]. Each call counts as an update.

    A method with several tables numbers them from 0, so that each has its own counts.
    """
    return _decayed(alpha, s, a, table) if isinstance(alpha, Decay) else alpha


@inlined
def _decayed(alpha: Decay, s: int, a: int, table: int) -> float:
    entry = s if a < 0 else s * alpha.width + a
    alpha.counts[table, entry] += 1
    return inverse_power(alpha.counts[table, entry], alpha.power)


@inlined
def inverse_power(count: float, power: float) -> float:
    # A division is several times faster than a power.
    if power == 1:
        return 1 / count
    result: float = count**-power
    return result


@overload(step_size, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _choose_step_size(alpha: Any, s: Any, a: Any = -1, table: Any = 0) -> Callable[..., float]:
    if isinstance(alpha, numba.types.Number):
        return lambda alpha, s, a=-1, table=0: alpha
    return lambda alpha, s, a=-1, table=0: _decayed(alpha, s, a, table)
