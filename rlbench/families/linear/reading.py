"""Numbers continuous observations as they come, and keeps the features of the latest ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from rlbench.algorithms.approximation import Active
from rlbench.arrays import Floats, Ints, padded
from rlbench.compiling import inlined_methods
from rlbench.families.linear.own_features import OwnFeatures
from rlbench.families.tabular.callbacks import Callback, callback


@inlined_methods
class Rows(NamedTuple):
    """A state is a row of `active`. Each episode starts again from `first`, and wraps around."""

    coder: Any
    active: Active
    first: int
    row: Ints  # one number

    def turn(self, is_first: bool) -> None:
        row = self.row[0] + 1
        self.row[0] = self.first if is_first or row == len(self.active.feature) else row

    def state_at(self, point: Floats) -> int:
        s: int = self.row[0]
        self.coder.encode(point, self.active, s)
        return s


@inlined_methods
class Asking(NamedTuple):
    """A coder that leaves it to Python."""

    ask: Callback
    question: Floats
    answer: Floats

    def encode(self, point: Floats, active: Active, s: int) -> None:
        for axis in range(len(point)):
            self.question[axis] = point[axis]
        self.ask.call(0, 0)
        for i in range(len(self.answer)):
            active.amount[s, i] = self.answer[i]


@contextmanager
def reading(coder: Any, active: Active, first: int, dtype: Any) -> Iterator[Rows]:
    if not isinstance(coder, OwnFeatures):
        yield Rows(coder.own(), active, first, padded(1, np.int64))
        return
    question, answer = np.zeros(coder.shape, dtype), np.zeros(coder.size)
    vector_of = coder.new_copy()

    def compute(*_: int) -> None:
        answer[:] = vector_of(question.copy(), coder.size)

    with callback(compute) as ask:
        yield Rows(Asking(ask, question.ravel(), answer), active, first, padded(1, np.int64))
