"""From a point to its features. Each coder's `encode` fills one state's row of `Active`."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlbench.algorithms.approximation import Active, row_length
from rlbench.arrays import Floats, Ints, padded
from rlbench.compiling import inlined_methods


@inlined_methods
class Tiles(NamedTuple):
    """Grids that are shifted against each other, by 1, 3, 5, ... steps along the axes.

    A step is a tile's width over the number of tilings. Points past the limits count as on them.
    """

    low: Floats  # by axis
    steps: Floats  # to one unit
    last: Floats  # step
    places: NDArray[np.uint32]  # [axis, step, tiling]: these add up to a tile's number

    @staticmethod
    def over(low: Floats, high: Floats, tiles: Ints, tilings: int) -> Tiles:
        sides, last = tile_sides(tiles, tilings), tiles * tilings - (tilings == 1)
        strides, t = np.append(np.cumprod(sides[::-1])[-2::-1], 1), np.arange(tilings)
        shifts = (2 * np.arange(len(tiles))[:, None, None] + 1) * t % tilings
        tile = (np.arange(last.max() + 1)[:, None] + shifts) // tilings
        places = np.minimum(tile, sides[:, None, None] - 1) * strides[:, None, None]
        places[0] += t * sides.prod()
        is_cut = sides > 1
        steps = np.where(is_cut, tiles * tilings / np.where(is_cut, high - low, 1), 0)
        return Tiles(np.where(is_cut, low, 0), steps, last.astype(float), places.astype(np.uint32))

    def encode(self, point: Floats, active: Active, s: int) -> None:
        tile = active.feature[np.uint64(s)]
        for axis in range(len(point)):
            u = (point[axis] - self.low[axis]) * self.steps[axis]
            step = np.uint32(self.last[axis] if u > self.last[axis] else u if u > 0 else 0.0)
            for t in range(row_length(active.amount)):
                tile[t] = self.places[axis, step, t] + (tile[t] if axis else np.uint32(0))

    def own(self) -> Tiles:
        return self


def tile_sides(tiles: Ints, tilings: int) -> Ints:
    """A shifted grid needs one more tile to cover an axis."""
    return np.asarray(tiles + (tilings > 1) * (tiles > 1))


@inlined_methods
class Basis(NamedTuple):
    """With x scaled to [0, 1]: cos(pi c . x), or else the product of x_k^c_k.

    Each c_k runs from 0 to the order. Both are the real part of a product of powers, so a step
    takes one cosine for each axis rather than for each feature.
    """

    low: Floats
    high: Floats
    order: int
    is_fourier: bool
    products: NDArray[np.complex128]

    def encode(self, point: Floats, active: Active, s: int) -> None:
        products, amount, size = self.products, active.amount[s], 1
        products[0] = amount[0] = 1.0
        for axis in range(len(point)):
            x = (point[axis] - self.low[axis]) / (self.high[axis] - self.low[axis])
            x = 1.0 if x > 1 else x if x > 0 else 0.0
            z = cmath.rect(1.0, math.pi * x) if self.is_fourier else complex(x, 0.0)
            for i in range(size, size * (self.order + 1)):
                products[i] = products[i - size] * z
                amount[i] = products[i].real
            size *= self.order + 1

    def own(self) -> Basis:
        """One that no other thread writes to."""
        return self._replace(products=padded(len(self.products), np.complex128))
