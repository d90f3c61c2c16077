"""Workers on this machine, through joblib."""

import os
import warnings
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import joblib
from joblib.externals.loky.process_executor import BrokenProcessPool

from rlbench.run.bundles import Bundle, Done, Packer, run_bundle, run_packed
from rlbench.run.interrupts import deaf_children, follow_parent
from rlbench.sources import digest


class WorkerDied(Exception):
    """The bundles that had not finished are lost."""


class Pool:
    """Threads. The other pools change how a bundle gets to its worker."""

    bundle_seconds = 0.1

    def __init__(self, workers: int, raw: bool) -> None:
        self.workers, self._raw = workers, raw

    def run(self, bundles: Iterator[Bundle]) -> Generator[list[Done]]:
        """Tasks are taken as workers come free, and given back in the order that they finish."""
        results = self._start(map(self._call, bundles))
        try:
            # Not `yield from`, which would close `results` before the warning is switched off.
            for done in results:  # noqa: UP028
                yield done
        except BrokenProcessPool:
            raise WorkerDied from None
        finally:
            with warnings.catch_warnings(action="ignore"):  # that results were left unused
                results.close()

    def _start(self, calls: Iterator[Any]) -> Any:
        return self._parallel("threading")(calls)

    def _call(self, bundle: Bundle) -> Any:
        return joblib.delayed(run_bundle)(bundle, self._raw)

    def _parallel(self, backend: Any, **options: Any) -> Any:
        return joblib.Parallel(
            self.workers, backend, return_as="generator_unordered", batch_size=1, **options
        )


class Processes(Pool):
    bundle_seconds = 1.0

    def __init__(self, workers: int, raw: bool) -> None:
        super().__init__(workers, raw)
        self._packer = Packer(raw)

    def _start(self, calls: Iterator[Any]) -> Any:
        with deaf_children():
            # joblib keeps its workers for later sweeps, unless these arguments change.
            origin = (os.getpid(), Path.cwd(), digest(str(sorted(os.environ.items()))))
            return self._parallel("loky", initializer=_start_worker, initargs=origin)(calls)

    def _call(self, bundle: Bundle) -> Any:
        return joblib.delayed(run_packed)(*self._packer.pack(bundle))


def _start_worker(parent: int, folder: Path, variables: str) -> None:
    follow_parent(parent)
    os.chdir(folder)
