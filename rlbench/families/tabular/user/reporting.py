"""The metrics that a user's function reports, by returning a dict of numbers."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

from numba import literal_unroll, types
from numba.extending import overload

from rlbench.arrays import Floats
from rlbench.compiling import INLINED, inlined
from rlbench.engine.meter import LATEST

MOST_METRICS = 32  # a larger dict holds data, such as a value for each state


class Reporter(NamedTuple):
    run: Any
    tallies: Floats  # the meter's, whose last metrics these are
    names: tuple[str, ...]


def names_among(returned: Iterable[Any]) -> list[str]:
    """From what the function returned in a few episodes."""
    dicts = (each for each in returned if isinstance(each, Mapping))
    pairs = (pair for each in dicts for pair in each.items())
    names = dict.fromkeys(k for k, v in pairs if isinstance(k, str) and isinstance(v, Real))
    return list(names) if len(names) <= MOST_METRICS else []


def report(reporter: Reporter, names: tuple[str, ...], returned: Any) -> None:
    """A metric that an episode leaves out keeps its last value."""
    if isinstance(returned, Mapping):
        _note(reporter, names, returned)


@overload(report, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_report(reporter: Any, names: Any, returned: Any) -> Callable[..., None]:
    is_idle = not len(names) or isinstance(returned, types.NoneType)
    if is_idle or not isinstance(returned, types.LiteralStrKeyDict):
        return (lambda reporter, names, returned: None) if is_idle else _note
    keys = tuple(returned.fields)  # its values differ in type, so it can only be gone through

    def note_each(reporter: Reporter, names: tuple[str, ...], returned: Any) -> None:
        values, k = returned.values(), 0
        for value in literal_unroll(values):
            _note(reporter, names, {keys[k]: float(value)})
            k += 1  # noqa: SIM113

    return note_each


@inlined
def _note(reporter: Reporter, names: tuple[str, ...], returned: Mapping[str, float]) -> None:
    first = reporter.tallies.shape[1] - len(names)
    for m, name in enumerate(names):
        if name in returned:
            reporter.tallies[reporter.run.index, first + m, LATEST] = returned[name]
