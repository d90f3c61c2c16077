"""Holds runs of a user's function in plain Python."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from rlbench.engine.generators import borrowing_generators
from rlbench.engine.locations import AlgorithmError, located
from rlbench.engine.user.snapshot import Snapshot


@contextmanager
def running(snapshot: Snapshot, name: str) -> Iterator[None]:
    """Locates their errors, and leaves the caller's generators as they were."""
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
    with borrowing_generators():
        for module in snapshot.imports:
            with suppress(Exception):  # each run will say why it fails
                importlib.import_module(module)
        with suppress(Exception):
            snapshot.copy()
