"""Sums over seeds that come out the same however the seeds are split into blocks.

Each sum is kept as a rounded total plus what rounding lost, about 106 bits in all, so the order of
addition does not reach the 53 bits that are reported.
"""

from typing import Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.compiling import inlined

TOTAL, TOTAL_LOST, SQUARES, SQUARES_LOST = range(4)


def empty(size: int) -> Floats:
    return np.zeros((4, size))


@inlined
def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """A rounded sum, and exactly what the rounding lost."""
    total = a + b
    b_kept = total - a
    return total, (a - (total - b_kept)) + (b - b_kept)


@inlined
def add(sums: Floats, row: Floats) -> None:
    """Add one seed's numbers. Meant for compiled code; from Python, use `of`."""
    for i in range(len(row)):
        sums[TOTAL, i], lost = _two_sum(sums[TOTAL, i], row[i])
        sums[TOTAL_LOST, i] += lost
    for i in range(len(row)):
        sums[SQUARES, i], lost = _two_sum(sums[SQUARES, i], row[i] * row[i])
        sums[SQUARES_LOST, i] += lost


def merge(sums: Floats, more: Floats) -> None:
    """Add `more` into `sums`."""
    with np.errstate(invalid="ignore", over="ignore"):
        sums[::2], lost = _two_sum(sums[::2], more[::2])
        sums[1::2] += lost + more[1::2]


def of(rows: Floats) -> Floats:
    """The sums of a [seed, number] array."""
    sums = empty(rows.shape[1])
    one = empty(rows.shape[1])
    with np.errstate(over="ignore"):
        for row in rows:
            one[TOTAL], one[SQUARES] = row, row * row
            merge(sums, one)
    return sums


def mean_and_sd(sums: Floats, count: Floats | int) -> tuple[Floats, Floats]:
    """The mean and the sample standard deviation, which is NaN for a single seed."""
    with np.errstate(all="ignore"):
        total, squares = np.where(np.isfinite(sums[::2]), sums[::2] + sums[1::2], sums[::2])
        mean = total / count
        spread = squares - total * mean
        # Equal numbers leave only rounding error here.
        spread[spread < 8 * np.finfo(float).eps * squares] = 0
        return mean, np.sqrt(spread / (np.asarray(count) - 1))
