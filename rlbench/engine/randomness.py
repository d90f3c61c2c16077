"""SplitMix64 (Steele, Lea and Flood, 2014): a generator whose whole state is one number.

Starting a stream costs nothing, where a NumPy generator costs more than a short run.
"""

import math
from typing import Any

import numpy as np

from rlbench.compiling import inlined

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_11, _27, _30, _31 = (np.uint64(bits) for bits in (11, 27, 30, 31))


@inlined
def _mix(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> _30)) * _MIX_1
    z = (z ^ (z >> _27)) * _MIX_2
    return z ^ (z >> _31)


@inlined
def stream(seed: int, episode: int) -> np.uint64:
    """Each episode restarts its stream, so settings that share a seed stay paired throughout."""
    return _mix(_mix(np.uint64(seed + 1) * _STRIDE) + np.uint64(episode) * _STRIDE)


@inlined
def uniform(run: Any) -> float:
    """The next number in [0, 1) of the stream `run.stream`."""
    run.stream += _STRIDE
    return float(np.int64(_mix(run.stream) >> _11)) * 2.0**-53


@inlined
def normal(run: Any) -> float:
    """A standard normal number, by Box and Muller's method."""
    return math.sqrt(-2 * math.log(1 - uniform(run))) * math.cos(2 * math.pi * uniform(run))
