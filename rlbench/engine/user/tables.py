"""Which table is the estimate of a function that takes Q1, Q2 and their like.

It is Q if the function changes Q, and otherwise their mean.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rlbench.arrays import Floats
from rlbench.compiling import inlined_methods
from rlbench.engine.algorithm import is_estimate


@inlined_methods
class OneTable(NamedTuple):
    unused: int = 0  # numba has no empty named tuples

    def to_give(self, measured: Floats) -> Floats:
        return measured

    def report(self, measured: Floats) -> None:
        pass


@inlined_methods
class SeveralTables(NamedTuple):
    given: Floats  # the function's Q or V, kept apart from the one that is measured
    untouched: Floats
    parts: tuple[Floats, ...]

    def to_give(self, measured: Floats) -> Floats:
        return self.given

    def report(self, measured: Floats) -> None:
        given, untouched, flat = self.given.ravel(), self.untouched.ravel(), measured.ravel()
        is_changed = False
        for i in range(len(flat)):
            flat[i] = given[i]
            is_changed |= given[i] != untouched[i]
        if not is_changed:
            for i in range(len(flat)):
                total = 0.0
                for part in self.parts:
                    total += part.ravel()[i]
                flat[i] = total / len(self.parts)


Tables = OneTable | SeveralTables


def tables_of(arguments: Mapping[str, Any], spares: Sequence[Floats]) -> Tables:
    parts = tuple(arguments[name] for name in filter(is_estimate, arguments))
    return SeveralTables(spares[0], spares[1], parts) if spares else OneTable()
