"""Numbers the observations of a Gymnasium space as states.

The encoders run once a step, so they are plain Python: numpy is slower on a handful of values.
"""

import math
import operator
from bisect import bisect
from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np
from gymnasium import spaces

from rlbench.arrays import Floats
from rlbench.envs.model import Box
from rlbench.envs.options import UNBOUNDED, by_axis
from rlbench.envs.tables import MAX_STATES
from rlbench.errors import InputError

Encoder = Callable[[Any], int]


class StateNames(Sequence[str]):
    """Names such as `14_10_0`, with a number for each axis, made when they are asked for."""

    def __init__(self, axes: Sequence[range]) -> None:
        self.axes = axes
        self.size = math.prod(axis.stop - axis.start for axis in axes)

    def __len__(self) -> int:
        return self.size

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[each] for each in range(self.size)[index]]
        rest, parts = range(self.size)[index], []
        for axis in reversed(self.axes):
            rest, position = divmod(rest, len(axis))
            parts.append(str(axis[position]))
        return "_".join(reversed(parts))


def discrete_states(space: spaces.Space[Any], env: str) -> tuple[StateNames, Encoder]:
    if isinstance(space, spaces.Discrete):
        return StateNames([axis_of(space)]), _number_encoder(space)
    if isinstance(space, spaces.Tuple) and all(isinstance(s, spaces.Discrete) for s in space):
        axes = [axis_of(part) for part in space]
        return StateNames(axes), _vector_encoder(space, axes, tuple)
    if isinstance(space, spaces.MultiDiscrete):
        firsts, sizes = space.start.ravel().tolist(), space.nvec.ravel().tolist()
        axes = [range(first, first + size) for first, size in zip(firsts, sizes, strict=True)]
    elif isinstance(space, spaces.MultiBinary):
        axes = [range(2)] * math.prod(space.shape)
    else:
        raise InputError(
            f"{env} has observations in {_short(space)}. They must be Discrete, a Tuple of "
            "Discrete, MultiDiscrete, MultiBinary or a Box; a wrapper can convert them."
        )
    return StateNames(axes), _vector_encoder(space, axes, lambda seen: tuple(_flat(seen)))


def axis_of(space: Any) -> range:
    """The values of a Discrete space."""
    return range(int(space.start), int(space.start) + int(space.n))


def box_of(space: spaces.Box, bins: Any, low: Any, high: Any) -> Box:
    floor, ceiling = _bounds(space)
    limits = by_axis("env.low", low, floor), by_axis("env.high", high, ceiling)
    if bins is None:
        return Box(*limits, None, space.dtype)
    counts = by_axis("env.bins", bins, np.full(len(floor), np.nan))
    if not ((counts >= 1) & (counts == np.floor(counts))).all():
        raise InputError(f"env.bins must be whole numbers from 1 up, not {bins!r}.")
    if np.log(counts).sum() > math.log(MAX_STATES + 0.5):
        raise InputError(f"env.bins={bins} makes more than the limit of {MAX_STATES:,} states.")
    return Box(*limits, counts.astype(np.int64), space.dtype)


def _bounds(space: spaces.Box) -> tuple[Floats, Floats]:
    return space.low.ravel().astype(np.float64), space.high.ravel().astype(np.float64)


def binned_states(space: spaces.Box, box: Box) -> tuple[StateNames, Encoder]:
    """Equal bins from `low` to `high`. The outer ones reach to the bounds of the space."""
    (floor, ceiling), (lows, highs, counts, _) = _bounds(space), box
    assert counts is not None
    tables, stride = [], 1
    for axis in reversed(range(len(floor))):
        count, first, last = int(counts[axis]), lows[axis], highs[axis]
        if count > 1 and not (abs(first) < UNBOUNDED and abs(last) < UNBOUNDED):
            raise InputError(
                f"Observation {axis} is unbounded, so its bins need env.low and env.high."
            )
        if count > 1 and first >= last:
            raise InputError(f"env.low must be below env.high, not {first:g} against {last:g}.")
        # The slack allows for a bound that was rounded to float32.
        least = floor[axis] - 1e-6 * (1 + abs(floor[axis]))
        most = ceiling[axis] + 1e-6 * (1 + abs(ceiling[axis]))
        inner = np.linspace(first, last, count + 1)[1:-1] if count > 1 else np.empty(0)
        edges = [float(least), *np.clip(inner, least, most).tolist(), float(most)]
        # Past either end, or NaN, makes the whole sum negative.
        tables.append((edges, [-MAX_STATES, *range(0, count * stride, stride), -MAX_STATES]))
        stride *= count
    tables.reverse()

    def encode(observation: Any) -> int:
        values, state = _flat(observation), 0
        if len(values) == len(tables):
            for value, (edges, offsets) in zip(values, tables):  # noqa: B905 (strict is slower)
                state += offsets[bisect(edges, value)]
            if state >= 0:
                return state
        raise _outside(observation, space)

    return StateNames([range(int(count)) for count in counts]), encode


def _number_encoder(space: spaces.Space[Any]) -> Encoder:
    axis, index = axis_of(space), operator.index
    first, size = axis.start, axis.stop - axis.start

    def encode(observation: Any) -> int:
        try:
            state = index(observation) - first
        except TypeError:
            state = -1
        if 0 <= state < size:
            return state
        raise _outside(observation, space)

    return encode


def _vector_encoder(
    space: spaces.Space[Any], axes: list[range], as_tuple: Callable[[Any], tuple[Any, ...]]
) -> Encoder:
    seen: dict[tuple[Any, ...], int] = {}

    def encode(observation: Any) -> int:
        try:
            return seen[as_tuple(observation)]
        except KeyError, TypeError:
            pass
        try:
            values, state = tuple(map(_whole, as_tuple(observation))), 0
            for value, axis in zip(values, axes, strict=True):
                state = state * len(axis) + axis.index(value)
        except TypeError, ValueError, OverflowError:
            raise _outside(observation, space) from None
        seen[values] = state
        return state

    return encode


def _whole(value: Any) -> int:
    if int(value) != value:
        raise ValueError(value)
    return int(value)


def _flat(observation: Any) -> list[Any]:
    values: list[Any] = np.asarray(observation).ravel().tolist()
    return values


def _outside(observation: Any, space: spaces.Space[Any]) -> InputError:
    return InputError(
        f"The observation {_short(observation)} is outside its space, {_short(space)}."
    )


def _short(thing: object) -> str:
    return " ".join(repr(thing).split())[:200]
