"""Sums over seeds that come out the same however the seeds are split into blocks.

Each sum is kept as a rounded total plus what rounding lost, about 106 bits in all, so the order of
addition does not reach the 53 bits that are reported.
"""

from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats
from rlbench.compiling import Kernel, inlined

TOTAL, SQUARES, CUBES = 0, 2, 4  # each is followed by what it has lost
LEAST, MOST = 6, 7
FEW_ROWS, FEW_NUMBERS = 32, 20_000  # so few are not worth compiling for


class Moments(NamedTuple):
    mean: Floats
    sd: Floats  # of the sample; NaN for a single seed
    skew: Floats
    least: Floats
    most: Floats


def empty(size: int) -> Floats:
    sums = np.zeros((8, size))
    sums[LEAST], sums[MOST] = np.inf, -np.inf
    return sums


@inlined
def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """A rounded sum, and exactly what the rounding lost."""
    total = a + b
    b_kept = total - a
    return total, (a - (total - b_kept)) + (b - b_kept)


@Kernel
def _add_rows(sums: Floats, rows: Floats) -> None:
    for r in range(len(rows)):
        for power in range(1, 4):  # one simple loop for each sum, which the compiler vectorises
            for i in range(rows.shape[1]):
                x = rows[r, i]
                term = x * (x if power > 1 else 1.0) * (x if power > 2 else 1.0)
                sums[2 * power - 2, i], lost = _two_sum(sums[2 * power - 2, i], term)
                sums[2 * power - 1, i] += lost
        for i in range(rows.shape[1]):
            x = rows[r, i]
            sums[LEAST, i] = x if x < sums[LEAST, i] else sums[LEAST, i]
            sums[MOST, i] = x if x > sums[MOST, i] else sums[MOST, i]


def merge(sums: Floats, more: Floats) -> None:
    """Add `more` into `sums`."""
    with np.errstate(invalid="ignore", over="ignore"):
        sums[:LEAST:2], lost = _two_sum(sums[:LEAST:2], more[:LEAST:2])
        sums[1:LEAST:2] += lost + more[1:LEAST:2]
    sums[LEAST], sums[MOST] = np.fmin(sums[LEAST], more[LEAST]), np.fmax(sums[MOST], more[MOST])


def of(rows: Floats) -> Floats:
    """The sums of a [seed, number] array."""
    sums, one = empty(rows.shape[1]), empty(rows.shape[1])
    if not 0 < len(rows) <= FEW_ROWS or rows.size > FEW_NUMBERS:
        _add_rows(sums, np.ascontiguousarray(rows))
        return sums
    with np.errstate(over="ignore"):
        for row in rows:
            one[::2], one[MOST] = (row, row * row, row * row * row, row), row
            merge(sums, one)
    return sums


def moments(sums: Floats, count: int) -> Moments:
    with np.errstate(all="ignore"):
        rounded, lost = sums[:LEAST:2], sums[1:LEAST:2]
        total, squares, cubes = np.where(np.isfinite(rounded), rounded + lost, rounded)
        mean = total / count
        spread = squares - total * mean
        # Equal numbers leave only rounding error here, and nearly equal ones in the skew.
        spread[spread < 8 * np.finfo(float).eps * squares] = 0
        skew = (cubes - 3 * mean * squares + 2 * count * mean**3) / spread**1.5 * count**0.5
        skew = np.where((spread > 1e-8 * squares) & np.isfinite(skew), skew, 0.0)
        return Moments(mean, np.sqrt(spread / np.float64(count - 1)), skew, *sums[LEAST:])
