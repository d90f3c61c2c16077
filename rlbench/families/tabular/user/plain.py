"""Calls a user's function as plain Python, with runs that depend on their seed alone."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from rlbench.algorithms.schedules import Decay
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined
from rlbench.engine.generators import borrowing_generators, import_torch_if_among, seed_globals
from rlbench.engine.locations import AlgorithmError, located
from rlbench.families.tabular.callbacks import Callback
from rlbench.families.tabular.user.guards import GuardedEnv, NoNumber, guarded, require_in_place
from rlbench.families.tabular.user.snapshot import Snapshot


class PlainRun:
    """One seed's run: a new copy of the function, and generators that start from the seed.

    The seed is None where the run's environment has seeded them, and drawn from them since.
    """

    def __init__(self, snapshot: Snapshot, seed: int | None, arguments: Mapping[str, Any]) -> None:
        if seed is not None:
            seed_globals(seed)
        self._function, _ = snapshot.copy()
        self._arguments = {
            name: NoNumber(*value) if isinstance(value, Decay) else guarded(name, value)
            for name, value in arguments.items()
        }

    def __call__(self, table: Floats, *experience: Any) -> Any:
        if len(experience) == 1:
            experience = (GuardedEnv(experience[0], table.shape),)
        else:  # copies, as it may keep them
            states, actions, rewards, terminated = experience
            experience = (states.copy(), actions.copy(), rewards.copy(), bool(terminated))
        returned = self._function(table, *experience, **self._arguments)
        require_in_place(table, returned)
        return returned


@contextmanager
def running(snapshot: Snapshot, name: str) -> Iterator[None]:
    """Holds PlainRuns. Locates their errors, and leaves the caller's generators as they were."""
    _import_libraries(snapshot)
    with borrowing_generators():
        try:
            yield
        except InterruptedError:  # a stepped environment failed, and will say how
            raise
        except (Exception, SystemExit) as error:
            raise AlgorithmError(located(error, snapshot.sources, name)) from error


@lru_cache(maxsize=64)
def _import_libraries(snapshot: Snapshot) -> None:
    """Before the first run in a process, so that their generators are there to be seeded."""
    import_torch_if_among(snapshot.names)  # the function may import it as it runs
    with borrowing_generators(), suppress(Exception):  # each run will say why it fails
        snapshot.copy()


@inlined
def call_back(
    V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool, learn: Callback
) -> None:
    """A prediction method that leaves the learning to Python."""
    learn.call(len(rewards), terminated)
