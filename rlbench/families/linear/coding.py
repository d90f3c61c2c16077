"""From the `features` keys to the features of a problem's states."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench.algorithms.approximation import Active
from rlbench.arrays import Floats, Ints, padded
from rlbench.engine.block import Keys, Shared
from rlbench.engine.coders import Basis, Tiles, tile_sides
from rlbench.envs.coordinates import coordinates
from rlbench.envs.model import Box, Log, Problem, Stepped
from rlbench.envs.options import UNBOUNDED, by_axis
from rlbench.envs.tables import MAX_ENTRIES, every_action
from rlbench.errors import InputError
from rlbench.exact.graphs import sized
from rlbench.families.linear.own_features import OwnFeatures

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_ACTIVE = 100_000_000  # features, over all the states that are held at once
UNROLLED = 16  # the most tilings that get machine code of their own
LATTICE = 25  # points along each axis of a continuous problem, if it has one or two


@dataclass(frozen=True, eq=False)
class Coding(Shared):
    """Each of m tilings counts 1 / sqrt(m), which is the same as dividing alpha by m."""

    problem: Problem  # if it is continuous, its states are the points that values.csv lists
    size: int
    active: Active  # of those states
    coder: Tiles | Basis | OwnFeatures | None = None  # if it is continuous
    unit: float = 1.0  # what a feature that is 1 in the book counts here

    @property
    def is_binary(self) -> bool:
        if self.coder and not isinstance(self.coder, Tiles):
            return False
        amount = self.amount[self.problem.action_counts > 0]
        return bool(np.isin(amount, (0, self.unit)).all())

    @property
    def amount(self) -> Floats:
        return np.broadcast_to(self.active.amount, self.active.feature.shape)

    @cached_property
    def matrix(self) -> csr_array[np.float64]:
        """[state, feature]"""
        from scipy.sparse import csr_array

        (states, k), index = self.active.feature.shape, self.active.feature.astype(np.int64)
        parts = self.amount.ravel(), index.ravel(), np.arange(states + 1) * k
        return csr_array(parts, shape=(states, self.size))

    def blank(self, rows: int) -> Active:
        """Room for its coder to write so many states."""
        return _blank(self.coder, rows, self.active.feature.shape[1])

    def with_rows(self, more: int) -> Active:
        """A copy with room for states that are yet to be seen."""
        (index, amount), rows = self.active, self.blank(len(self.active.feature) + more)
        rows.feature[: len(index)] = index
        if not isinstance(rows.amount, tuple):
            rows.amount[: len(index)] = amount
        return rows


def _blank(coder: Any, rows: int, k: int) -> Active:
    index = padded(rows * k, np.uint32).reshape(rows, k)
    if not isinstance(coder, Tiles):
        index[:] = np.arange(k)
        return Active(index, padded(rows * k).reshape(rows, k))
    return Active(index, (_unit(coder),) * k if k <= UNROLLED else np.full((rows, k), _unit(coder)))


def coding_of(problem: Problem, node: Mapping[str, Any], keys: Keys) -> Coding:
    if isinstance(problem, Stepped) and problem.box:
        return _continuous(problem, problem.box, node, keys)
    if isinstance(problem, Stepped) and not problem.encode:
        raise InputError(f"features need discrete observations or a Box. {problem.why_no_states}")
    is_needed = problem.action_counts > 0
    if isinstance(problem, Log):
        is_needed[problem.last_state[~problem.terminated]] = True
    needed = np.flatnonzero(is_needed)
    if node["kind"] not in ("groups", "tiles", "fourier", "polynomial"):
        return from_matrix(problem, needed, _matrix(problem, needed, node))

    points = coordinates(problem, needed.tolist())
    low, high = points.min(axis=0), points.max(axis=0)
    is_whole = (points == np.floor(points)).all(axis=0)
    # Whole numbers stand for cells: 1 to 1000 cover the axis from 0 to 1000.
    low, high = _limits(low - (is_whole | (low == high)), high, keys)
    coder, size, active = _coder(problem, node["kind"], keys, low, high, len(problem.states))
    everywhere = np.tile(low, (len(problem.states), 1))
    everywhere[needed] = points - is_whole / 2 * isinstance(coder, Tiles)
    return Coding(problem, size, _encoded(coder, everywhere, active), unit=_unit(coder))


def _continuous(problem: Stepped, box: Box, node: Mapping[str, Any], keys: Keys) -> Coding:
    low, high = _limits(box.low, box.high, keys)
    count = LATTICE if len(low) <= 2 and _is_bounded(low, high).all() else 0
    points = np.zeros((0, len(low)))
    if count:
        axes = np.meshgrid(*np.linspace(low, high, count).T, indexing="ij")
        points = np.column_stack([axis.ravel() for axis in axes])
    listed = replace(
        problem,
        encode=_unnumbered,
        states=[
            "_".join(f"{axis}{round(x, 12) + 0:.6g}" for axis, x in zip("xy", point, strict=False))
            for point in points.tolist()
        ],
        action_ids=every_action(np.ones(len(points), np.bool_), len(problem.actions)),
    )
    if node["kind"] == "function":
        own: OwnFeatures = node["function"].fitted(problem)
        amount = own.at(points.reshape(-1, *own.shape).astype(box.dtype))
        index = np.tile(np.arange(own.size, dtype=np.uint32), (len(points), 1))
        return Coding(listed, own.size, Active(index, amount.reshape(index.shape)), own)
    if node["kind"] not in ("groups", "tiles", "fourier", "polynomial"):
        raise InputError(
            f"features={node['name']} lists states, and these observations are continuous. "
            "Use tiles, fourier, polynomial or file.py:function."
        )
    coder, size, active = _coder(problem, node["kind"], keys, low, high, len(points))
    return Coding(listed, size, _encoded(coder, points, active), coder, _unit(coder))


def _unnumbered(observation: Any) -> int:
    """Only a run in progress numbers continuous observations."""
    return 0


def _limits(low: Floats, high: Floats, keys: Keys) -> tuple[Floats, Floats]:
    low = by_axis("features.low", keys.get("features.low"), low)
    high = by_axis("features.high", keys.get("features.high"), high)
    for axis in np.flatnonzero(~(low < high)):
        raise InputError(
            f"features.low must be below features.high, and on axis {axis} they are "
            f"{low[axis]:g} and {high[axis]:g}."
        )
    return low, high


def _is_bounded(low: Floats, high: Floats) -> Any:
    return (low > -UNBOUNDED) & (high < UNBOUNDED)


def _coder(
    problem: Problem, kind: str, keys: Keys, low: Floats, high: Floats, rows: int
) -> tuple[Tiles | Basis, int, Active]:
    """Also how many features it has, and blank rows for it to fill."""
    is_basis = kind in ("fourier", "polynomial")
    tilings: int = keys.get("features.tilings", 1)
    if is_basis:
        sides = np.full(len(low), keys["features.order"] + 1)
    else:
        key = f"features.{kind}"
        tiles = by_axis(key, keys[key], np.full(len(low), np.nan))
        if not ((tiles >= 1) & (tiles == np.floor(tiles))).all():
            raise InputError(f"{key} must be whole numbers from 1 up, not {keys[key]}.")
        sides = tile_sides(tiles.clip(max=2**40).astype(np.int64), tilings)
    for axis in np.flatnonzero(~_is_bounded(low, high) & ((sides > 1) | is_basis)):
        raise InputError(
            f"Observation {axis} is unbounded, so features={keys['features']} needs features.low "
            "and features.high, each with a number or null for every axis."
        )
    size, actions = tilings * math.prod(sides.tolist()), len(problem.actions)
    k = size if is_basis else tilings
    is_too_fine = not is_basis and len(low) * int(sides.max()) * tilings**2 > MOST_ACTIVE
    if size * actions ** keys["is_control"] > MAX_ENTRIES or rows * k > MOST_ACTIVE or is_too_fine:
        fewer = "a lower features.order" if is_basis else f"fewer features.{kind}"
        raise InputError(
            f"features={keys['features']} makes {size:,} features from these {len(low)} axes, "
            f"which is too many for memory: the limit is {MAX_ENTRIES:,} weights, and "
            f"{MOST_ACTIVE:,} active features in all states together. Give {fewer}."
        )
    coder: Tiles | Basis
    if is_basis:
        coder = Basis(low, high, keys["features.order"], kind == "fourier", np.zeros(size, complex))
    else:
        coder = Tiles.over(low, high, tiles.astype(np.int64), tilings)
    return coder, size, _blank(coder, rows, k)


def _unit(coder: Tiles | Basis) -> float:
    return 1 / math.sqrt(coder.places.shape[2]) if isinstance(coder, Tiles) else 1.0


def _encoded(coder: Tiles | Basis, points: Floats, active: Active) -> Active:
    sized(_encode_each, active.feature.size // 10)(coder, points, active)
    return active


def _encode_each(coder: Tiles | Basis, points: Floats, active: Active) -> None:
    for s in range(len(points)):
        coder.encode(points[s], active, s)


def _matrix(problem: Problem, needed: Ints, node: Mapping[str, Any]) -> Floats:
    """[needed state, feature]"""
    if node["kind"] == "function":
        own: OwnFeatures = node["function"]
        return own.of_states(problem, needed)
    if node["kind"] == "file":
        from rlbench.envs.feature_file import read_features  # pyarrow is slow to import

        return read_features(node["source"], problem, needed)
    if node["kind"] == "rows":
        for name in (problem.states[s] for s in needed if problem.states[s] not in node["rows"]):
            raise InputError(f"features={node['name']} has none for state {name!r}.")
        return np.array([node["rows"][problem.states[s]] for s in needed], float)
    points = coordinates(problem, needed.tolist())
    if len(node["intervals"]) != points.shape[1]:
        raise InputError(
            f"features={node['name']} is for states with {len(node['intervals'])} coordinates, "
            f"and these have {points.shape[1]}."
        )
    inside = (
        (x[:, None] >= ends[:, 0]) & (x[:, None] <= ends[:, 1])
        for x, ends in zip(points.T, map(np.array, node["intervals"]), strict=True)
    )
    boxes = reduce(lambda x, y: (x[:, :, None] & y[:, None, :]).reshape(len(x), -1), inside)
    return np.asarray(boxes, float)


def from_matrix(problem: Problem, needed: Ints, matrix: Floats) -> Coding:
    if not (k := int(np.count_nonzero(matrix, axis=1).max())):
        raise InputError("Every feature is 0 in every state, so nothing can be learnt.")
    columns = np.argsort(matrix != 0, axis=1, kind="stable")[:, -k:]
    values = np.take_along_axis(matrix, columns, axis=1)
    index = np.zeros((len(problem.states), k), np.uint32)
    amount = np.zeros(index.shape)
    index[needed], amount[needed] = columns, values
    return Coding(problem, matrix.shape[1], Active(index, amount))
