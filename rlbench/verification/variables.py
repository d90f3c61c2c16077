"""Finds the table among a running training function's variables, and reads it there.

What it returns says only how training ended. Its variables show each update, and the values by
which each action was chosen.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import FrameType, ModuleType
from typing import Any

import gymnasium
import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.locations import Sources
from rlbench.families.training_function.returned import Reader

MISSING = -1.2345e300  # stands for an entry that a dict does not have yet
_DEPTH, _MOST_PARTS = 3, 200

Place = tuple[Any, ...]  # a function's name, its variable, and then attributes or indices


class Variables:
    """Those of the user's functions that have been seen running."""

    def __init__(self, sources: Sources, reader: Reader) -> None:
        self._sources, self.reader = sources, reader
        self._frames: dict[str, FrameType] = {}  # which keep their variables once they return

    def look(self) -> None:
        stack, frame = [], sys._getframe().f_back
        while frame and frame.f_code.co_name != "call":  # TrainingFunction's
            stack += [frame] if frame.f_code.co_filename in self._sources else []
            frame = frame.f_back
        self._frames |= {each.f_code.co_qualname: each for each in reversed(stack)}

    def tables(self) -> dict[Place, Floats]:
        """Everything that could be one, the outermost first."""
        found: list[tuple[Place, Any]] = [
            ((function, name), value)
            for function, frame in self._frames.items()
            for name, value in (*frame.f_locals.items(), *frame.f_globals.items())
            if not name.startswith("__")
        ]
        for place, value in found:
            if len(place) <= _DEPTH:
                found += [((*place, name), part) for name, part in _parts(value).items()]
        read = ((place, self.as_table(value)) for place, value in found if _is_container(value))
        return {place: table for place, table in read if table is not None}

    def value(self, place: Place) -> Any:
        function, name, *steps = place
        with suppress(KeyError):
            frame = self._frames[function]
            variables = frame.f_locals
            value = (variables if name in variables else frame.f_globals)[name]
            for step in steps:
                value = _parts(value)[step]
            return value
        return None

    def as_table(self, value: Any) -> Floats | None:
        with suppress(Exception):  # any object may be here
            return np.ma.filled(next(self.reader.tables(value)), MISSING)
        return None


def _is_container(value: Any) -> bool:
    return hasattr(value, "__getitem__") and not isinstance(value, str | tuple | type)


def _parts(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 3):
        return dict(enumerate(value)) if len(value) == 2 else {}  # a pair of tables
    if isinstance(value, dict):
        return value if len(value) < _MOST_PARTS and all(type(k) is str for k in value) else {}
    is_opaque = isinstance(value, ModuleType | gymnasium.Env | type)
    return {} if is_opaque else getattr(value, "__dict__", {})


def fill_in(table: Any, keys: list[Any]) -> None:
    """Has a defaultdict make its entries now, as their starting values may be random."""
    for key in keys if isinstance(table, defaultdict) else ():
        table[key]


@contextmanager
def at_each_line(sources: Sources, call: Callable[[], None]) -> Iterator[None]:
    def trace(frame: FrameType, event: str, _: Any) -> Any:
        if event != "call":
            call()
        is_comprehension = frame.f_code.co_name.startswith("<")
        return trace if frame.f_code.co_filename in sources and not is_comprehension else None

    usual = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(usual)
