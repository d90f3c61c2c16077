"""Short names for array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Singles = NDArray[np.float32]

_CACHE_LINES = 16  # numbers of padding


def padded(size: int, dtype: Any = np.float64) -> Any:
    """Zeros with room around them, so that no two threads write to one cache line."""
    return np.zeros(size + 2 * _CACHE_LINES, dtype)[_CACHE_LINES:-_CACHE_LINES]
