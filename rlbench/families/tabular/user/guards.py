"""What a user's function is handed in place of rlbench's own objects, which check no index."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from rlbench.algorithms import acting, schedules
from rlbench.algorithms.acting import Env
from rlbench.algorithms.model import Model
from rlbench.algorithms.schedules import Decay, StepSize
from rlbench.algorithms.traces import Entry, Trace, Traces, pair_of
from rlbench.arrays import Floats, Ints
from rlbench.compiling import INLINED, inlined, inlined_methods
from rlbench.families.tabular.algorithm import is_table

USE_STEP_SIZE = (
    "alpha is a schedule here, not a number. Multiply by step_size(alpha, s), or by "
    "step_size(alpha, s, a), after `from rlbench.helpers import step_size`"
)
_IN_PLACE = (
    "it returned a new table, which would be lost. Change the table itself, as V[:] = ... does"
)


@inlined
def _state(s: int, states: int) -> int:
    if s < 0 or s >= states:
        raise IndexError("there is no such state")
    return s


@inlined
def _action(a: int, width: int) -> int:
    if a < 0 or a >= width:
        raise IndexError("there is no such action")
    return a


def _counted(alpha: StepSize, s: int, a: int, table: int) -> None:
    if isinstance(alpha, Decay):
        _check_entry(alpha, s, a, table)


@overload(_counted, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_counted(alpha: Any, s: Any, a: Any, table: Any) -> Callable[..., None]:
    return (lambda alpha, s, a, table: None) if isinstance(alpha, types.Number) else _check_entry


def _check_entry(alpha: Decay, s: int, a: int, table: int) -> None:
    # Without an action, `s` is a state of V, or a position in a flattened Q.
    _state(s if a == -1 else s * alpha.width + _action(a, alpha.width), alpha.counts.shape[1])
    if table < 0 or table >= len(alpha.counts):
        raise IndexError("there is no such table: Q1 is 0, Q2 is 1, and so on")


@inlined
def step_size(alpha: StepSize, s: int, a: int = -1, table: int = 0) -> float:
    """The step size for one update of V[s], or of Q[s, a]. Each call counts as an update.

    `table` is 0 for Q1, 1 for Q2, and so on, so that each has its own counts.
    """
    _counted(alpha, s, a, table)
    return schedules.step_size(alpha, s, a, table)


@inlined
def max_value(Q: Floats, s: int) -> float:
    """The highest of Q[s]."""
    return acting.max_value(Q, _state(s, Q.shape[0]))


@inlined
def expected_value(Q: Floats, s: int, env: Any, policy: Floats | None = None) -> float:
    """The mean of Q[s] under `policy`, or under the policy that acts when there is none."""
    if policy is not None:
        env.row_of(policy, s)
    return acting.expected_value(Q, env.row_of(Q, s), env, policy)


@inlined_methods
class GuardedEnv(NamedTuple):
    inner: Env
    shape: tuple[int, ...]

    def row_of(self, Q: Floats, s: int) -> int:
        if Q.shape != self.shape:
            raise IndexError("give the whole table and the state, as in env.greedy(Q, s)")
        return _state(s, self.shape[0])

    def reset(self) -> int:
        return self.inner.reset()

    def step(self, a: int) -> tuple[int, float, bool, bool]:
        return self.inner.step(a)

    def epsilon_greedy(self, Q: Floats, s: int) -> int:
        return self.inner.epsilon_greedy(Q, self.row_of(Q, s))

    def action_and_chance(self, Q: Floats, s: int) -> tuple[int, float]:
        return self.inner.action_and_chance(Q, self.row_of(Q, s))

    def preferred_value(self, Q: Floats, s: int) -> float:
        return self.inner.preferred_value(Q, self.row_of(Q, s))

    def greedy(self, Q: Floats, s: int) -> int:
        return self.inner.greedy(Q, self.row_of(Q, s))

    def max_value(self, Q: Floats, s: int) -> float:
        return self.inner.max_value(Q, self.row_of(Q, s))

    def sample(self, policy: Floats, s: int) -> int:
        return self.inner.sample(policy, self.row_of(policy, s))

    def epsilon(self, s: int) -> float:
        return self.inner.epsilon(_state(s, self.shape[0]))

    def action_count(self, s: int) -> int:
        # A terminal state has none, but code that picks an action there and drops it is right.
        count = self.inner.action_count(_state(s, self.shape[0]))
        return count if count > 0 else self.shape[1]

    def allows(self, s: int, a: int) -> bool:
        is_terminal = self.inner.action_count(_state(s, self.shape[0])) == 0
        return is_terminal or self.inner.allows(s, _action(a, self.shape[1]))

    def random(self) -> float:
        return self.inner.random()


@inlined_methods
class GuardedTraces(NamedTuple):
    state: Ints
    action: Ints
    weight: Floats
    inner: Traces

    def __getitem__(self, entry: Entry) -> float:  # type: ignore[override]
        s, a = pair_of(entry)
        return self.inner[self.checked(s, a)]

    def __setitem__(self, entry: Entry, weight: float) -> None:
        s, a = pair_of(entry)
        self.inner[self.checked(s, a)] = weight

    def checked(self, s: int, a: int) -> tuple[int, int]:
        states, width = self.inner.position.shape
        return _state(s, states), _action(a, width)

    def states(self) -> Ints:
        return self.state[: self.size()]

    def actions(self) -> Ints:
        return self.action[: self.size()]

    def size(self) -> int:
        count: int = self.inner.used[0]
        return count

    def clear(self) -> None:
        self.inner.clear()

    def find(self, s: int, a: int) -> int:
        s, a = self.checked(s, a)
        return self.inner.find(s, a)

    def mark(self, s: int, a: int, alpha: float, trace: Trace) -> None:
        i = self.find(s, a)
        self.weight[i] = alpha if trace == Trace.REPLACING else self.weight[i] + alpha

    def decay(self, factor: float) -> None:
        self.inner.decay(factor)


@inlined_methods
class GuardedModel(NamedTuple):
    inner: Model

    def observe(self, s: int, r: float, s_next: int, ends: bool) -> None:
        states = len(self.inner.node) - 1
        self.inner.observe(_state(s, states), r, _state(s_next, states), ends)

    def solve(self, V: Floats, gamma: float) -> None:
        _state(len(self.inner.node) - 2, len(V))
        self.inner.solve(V, gamma)


class NoNumber(Decay):
    """A schedule that says what to do when it is used as a number."""

    __array_ufunc__ = None  # NumPy then leaves arithmetic to the methods below

    def _refuse(self, *_: Any) -> Any:
        raise TypeError(USE_STEP_SIZE)

    __mul__ = __rmul__ = __add__ = __radd__ = __sub__ = __rsub__ = _refuse
    __truediv__ = __rtruediv__ = __pow__ = __float__ = __neg__ = __lt__ = __gt__ = _refuse


def guarded(name: str, argument: Any) -> Any:
    """One of the workspace's arguments, as a user's function gets it."""
    if isinstance(argument, Traces):
        return GuardedTraces(
            _read_only(argument.state), _read_only(argument.action), argument.weight[:-1], argument
        )
    if isinstance(argument, Model):
        return GuardedModel(argument)
    if isinstance(argument, list):
        return tuple(guarded(name, item) for item in argument)
    if isinstance(argument, np.ndarray) and not is_table(name):  # a policy, which runs share
        return _read_only(argument)
    return argument


def _read_only(array: Any) -> Any:
    view = array.view()
    view.flags.writeable = False
    return view


def require_in_place(table: Floats, returned: Any) -> None:
    if isinstance(returned, np.ndarray) and isinstance(table, np.ndarray):
        _require_same(table, returned)


@overload(require_in_place, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_require_in_place(table: Any, returned: Any) -> Callable[..., None]:
    are_arrays = isinstance(returned, types.Array) and isinstance(table, types.Array)
    return _require_same if are_arrays else lambda table, returned: None


def _require_same(table: Floats, returned: Any) -> None:
    if returned.shape == table.shape and returned.ctypes.data != table.ctypes.data:
        raise ValueError(_IN_PLACE)
