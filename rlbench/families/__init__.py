"""The families of learners, and all that they declare.

Each folder here has a `FAMILY`.
Another package adds one as an entry point of `rlbench.families`.
"""

import importlib
import pkgutil
from collections.abc import Callable, Collection, Iterator
from importlib.metadata import entry_points
from typing import Any

from rlbench.engine.family import Family, Method
from rlbench.engine.keys import ARM_KEYS, OPTION_KEYS, Key
from rlbench.engine.quantities import QUANTITIES as SHARED_QUANTITIES
from rlbench.engine.quantities import Quantity, split
from rlbench.errors import InputError, suggest


def _installed() -> Iterator[Family]:
    for point in sorted(entry_points(group="rlbench.families")):
        try:
            yield point.load()
        except Exception as error:
            raise InputError(f"The family {point.value} cannot be loaded: {error}") from None


_FOLDERS = sorted((folder.name for folder in pkgutil.iter_modules(__path__)), reverse=True)
FAMILIES: list[Family] = [
    *(importlib.import_module(f"{__name__}.{name}").FAMILY for name in _FOLDERS),
    *_installed(),
]
FAMILIES.sort(key=lambda family: not family.kinds)  # built-in methods set the order of columns

# Where families give one name two meanings, these have the first.
KEYS: dict[str, Key] = {}
QUANTITIES: dict[str, Quantity] = dict(SHARED_QUANTITIES)
AXES = {"episode": "Episode", "step": "Environment step"}
for _family in FAMILIES:
    KEYS |= {**_family.keys, **KEYS}
    QUANTITIES |= {**_family.quantities, **QUANTITIES}
    AXES |= {**_family.axes, **AXES}
KEYS |= ARM_KEYS | OPTION_KEYS


def family_of(kind: str) -> Family:
    by_kind = {kind: family for family in FAMILIES for kind in family.kinds}
    if kind not in by_kind:
        raise InputError(f"algo.kind={kind} is not known. {suggest(str(kind), by_kind)}")
    return by_kind[kind]


def own_method(source: str | Callable[..., Any], name: str) -> Method:
    """For a user's function, as `file.py:function` or itself."""
    from rlbench.engine.user.loading import loaded

    with loaded(source, name) as own:
        claiming = [
            f for f in FAMILIES if f.claims and pkgutil.resolve_name(f.claims)(own.function)
        ]
        family, *_ = claiming or [f for f in FAMILIES if f.own_method and not f.claims]
        method: Method = pkgutil.resolve_name(family.own_method)(family, own)
        return method


def quantity(name: str) -> Quantity:
    """Of a metric or a score. One that nothing declares is a metric of a user's function."""
    metric = name if name in QUANTITIES else split(name)[1]
    return QUANTITIES.get(metric) or Quantity(heading=metric, spans=("late", "mean"), is_noisy=True)


def is_share(name: str) -> bool:
    """Whether each run's value of a metric or a score is 0 or 1. A mean of such is not."""
    return quantity(name).is_share and split(name)[0] in ("", "final")


def ranking_metrics(scores: Collection[str]) -> dict[str, float]:
    """The metrics that can rank settings with these scores, each with its priority.

    Those with a mean over the run come first. A learner may show only what it ends with.
    """
    for span in ("mean", "final"):
        found = {
            n: q.priority for n, q in QUANTITIES.items() if q.priority and f"{span}_{n}" in scores
        }
        if found:
            break
    return found


def ranking_score(metric: str, scores: Collection[str]) -> str:
    return f"mean_{metric}" if f"mean_{metric}" in scores else f"final_{metric}"


def leading_metric(scores: Collection[str]) -> str | None:
    """The one that ranks settings with these scores. None for prediction without a truth."""
    priorities = ranking_metrics(scores)
    return max(priorities, key=priorities.__getitem__, default=None)
