"""Each module here has TRIALS, and FINDINGS: the claims that the sound learner fails as well."""

from typing import Any, NamedTuple

# In place of a count of seeds, where sound runs are slow: they are read from results/, and only the
# broken settings are run, on all their seeds.
STORED = None


class Fault(NamedTuple):
    """The settings that match `of` secretly run with `change`: keys, `algo` or `env`."""

    of: dict[str, Any]
    change: dict[str, Any]


class Trial(NamedTuple):
    """Claims and their faults, on a few seeds of the settings that match any of `among`."""

    experiment: str
    seeds: int | None
    among: dict[str, Any] | list[dict[str, Any]]
    faults: list[tuple[str, Fault]]


def swap(algo, other, **keys):
    return Fault({"algo": algo}, {"algo": other, **keys})


def frozen(**of):
    return Fault(of, {"lr": 0.0, "steps": 1500} if of.get("algo") == "dqn" else {"alpha": 0.0})


def crawling(**of):
    """As good as frozen, but its errors differ between runs, so that they have an interval."""
    return Fault(of, {"alpha": 1e-9})


def wrong(of=None, **change):
    return Fault(of or {}, change)
