"""Calls from compiled code back into Python."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Ints
from rlbench.compiling import inlined_methods


@inlined_methods
class Callback(NamedTuple):
    pointer: Any
    done: Ints

    def call(self, first: int, second: int) -> None:
        self.done[0] = 0
        self.pointer(first, second)
        if not self.done[0]:
            raise InterruptedError


@contextmanager
def callback(function: Callable[[int, int], object]) -> Iterator[Callback]:
    """An exception cannot cross compiled code. The missing mark stops that, and this raises it."""
    done = np.ones(1, np.int64)
    raised: BaseException = KeyboardInterrupt()

    def call(first: int, second: int) -> None:
        nonlocal raised
        try:
            function(first, second)
            done[0] = 1
        except BaseException as error:
            raised = error

    try:
        yield Callback(ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(call), done)
    except InterruptedError:
        if done[0]:
            raise
        raise raised from None
