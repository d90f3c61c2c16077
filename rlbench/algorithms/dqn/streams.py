"""Each seed's own random numbers, in a separate stream for each purpose."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from rlbench.arrays import Floats, Ints

NUMBERS_AHEAD = 4096


class Purpose(IntEnum):
    WEIGHTS = 0
    EXPLORATION = 1
    REPLAY = 2
    ENVIRONMENT = 3
    EVALUATION = 4


def generators(seeds: Ints, purpose: Purpose, step: int = 0) -> list[np.random.Generator]:
    return [
        np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(purpose), step)))
        for seed in seeds.tolist()
    ]


def uniforms(seeds: Ints, purpose: Purpose, count: int) -> Iterator[Floats]:
    """Endless [seed, count] arrays of numbers in [0, 1), drawn many at a time."""
    streams = generators(seeds, purpose)
    shape = (max(NUMBERS_AHEAD // count, 1), count)
    while True:
        yield from np.stack([stream.random(shape) for stream in streams], axis=1)
