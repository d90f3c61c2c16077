"""Workers on a Dask cluster, through joblib's Dask backend.

The scheduler sees only bytes and functions sent by value, so it needs no rlbench of its own.
"""

import logging
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager
from types import ModuleType
from typing import Any

import dask
import distributed
import joblib
from distributed.utils import silence_logging_cmgr
from joblib._dask import DaskDistributedBackend

from rlbench.errors import InputError, RunError
from rlbench.families import FAMILIES
from rlbench.run.bundles import Bundle, Done, Packer
from rlbench.run.interrupts import deaf_children, interruptible
from rlbench.run.pools import Pool, WorkerDied
from rlbench.store.manifest import code_identity

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 5
RECOUNT_SECONDS = 1.0
_LARGEST_INLINE = 2**17  # bytes; a larger pickle stays on the cluster, and bundles refer to it
_LARGE_GRAPH_WARNING = "distributed.admin.large-graph-warning-threshold"

log = logging.getLogger(__name__)


def _guard(expected: dict[str, str | None]) -> Callable[..., bytes]:
    """The function that workers run. It is sent by value, and trusts no code before checking it."""

    def rlbench_task(packed: bytes = b"", shared: Any = None, dask_worker: Any = None) -> bytes:
        who = f"The worker at {(dask_worker or distributed.get_worker()).address}"
        try:
            from rlbench.store.manifest import code_identity
        except ImportError as error:
            return pickle.dumps(f"{who} cannot import this version of rlbench ({error})")
        found = code_identity()
        for name, version in expected.items():
            if found.setdefault(name, None) != version:
                return pickle.dumps(
                    f"{who} has different code: {name} {found[name]}, not {version}"
                )
        if not shared:
            return pickle.dumps([])
        from rlbench.run.bundles import run_packed

        return pickle.dumps(run_packed(packed, shared))

    return rlbench_task


def _unpacked(answer: Any) -> list[Done]:
    done: list[Done] | str = pickle.loads(answer)
    if isinstance(done, str):
        raise InputError(f"{done}. Install the same versions on every worker.")
    return done


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(n_jobs, 2)  # with one, joblib would run the bundles in this process

    def submit(self, func: Any, callback: Any = None) -> Any:
        # joblib's own never reports a bundle that Dask gave up on, and would wait for ever.
        future = super().submit(func, callback)
        future.add_done_callback(lambda f: f.exception() and callback(f.exception()))
        return future

    def abort_everything(self, ensure_ready: bool = True) -> None:
        super().abort_everything(ensure_ready)
        for future in list(self._results):
            future.release()


class Cluster(Pool):
    bundle_seconds = 1.0

    def __init__(self, client: Any, raw: bool, packages: set[str]) -> None:
        self._client, self._packer = client, Packer(raw)
        self._stored: dict[str, Any] = {}
        needless = {name for family in FAMILIES for name in family.packages} - packages
        self._guard = _guard({k: v for k, v in code_identity().items() if k not in needless})
        if not self._count():
            log.info("Waiting for a worker to join %s.", client.scheduler.address)
            # A bundle that waits also makes an adaptive cluster start workers.
            client.submit(int, pure=False).result()
        for answer in client.run(self._guard, on_error="ignore").values():
            _unpacked(answer)
        super().__init__(max(self._count(), 1), raw)

    def _count(self) -> int:
        self._counted = time.monotonic()
        return sum(self._client.nthreads().values())

    def run(self, bundles: Iterator[Bundle]) -> Generator[list[Done]]:
        try:
            with closing(super().run(bundles)) as answers:
                for answer in answers:
                    yield _unpacked(answer)
                    if time.monotonic() - self._counted > RECOUNT_SECONDS:
                        self.workers = max(self._count(), 1)
        except distributed.KilledWorker:
            raise WorkerDied from None

    def _start(self, calls: Iterator[Any]) -> Any:
        return self._parallel(_Backend(client=self._client))(calls)

    def _call(self, bundle: Bundle) -> Any:
        packed, shared = self._packer.pack(bundle)
        for key, data in shared.items():
            if len(data) > _LARGEST_INLINE and key not in self._stored:
                # Not `scatter`: the scheduler can repeat a bundle when its worker dies.
                self._stored[key] = self._client.submit(bytes, data, key=f"rlbench_input-{key}")
        shared = {key: self._stored.get(key, data) for key, data in shared.items()}
        return joblib.delayed(self._guard)(packed, shared)


@contextmanager
def open_cluster(options: dict[str, Any], packages: set[str]) -> Iterator[Cluster]:
    with ExitStack() as stack:
        # Dask logs tracebacks for what is reported here in a line.
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        stack.enter_context(dask.config.set({_LARGE_GRAPH_WARNING: "1TB"}))
        target = options["address"] or stack.enter_context(_local_cluster(options["n_jobs"]))
        client = stack.enter_context(_connect(target, bool(options["address"])))
        try:
            yield Cluster(client, options["raw"], packages)
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise RunError(f"Lost the Dask scheduler at {target}.") from None


def _connect(address: str, is_given: bool) -> Any:
    seconds = CONNECT_SECONDS if is_given else 60
    try:
        with warnings.catch_warnings(action="ignore"):  # of versions, which the guard judges
            return distributed.Client(address, timeout=seconds, set_as_default=False)
    except Exception as error:
        raise InputError(
            f"No Dask scheduler answers at address={address} ({error}). "
            "Start one with `dask scheduler`, or leave out address= for a local cluster."
        ) from None


@contextmanager
def _local_cluster(n_jobs: int) -> Iterator[str]:
    with ExitStack() as stack:
        # New workers would otherwise run the user's script again, to import what it defines.
        stack.callback(sys.modules.__setitem__, "__main__", sys.modules["__main__"])
        sys.modules["__main__"] = ModuleType("__main__")
        with interruptible(at_once=False), deaf_children():  # half a cluster cannot be closed
            cluster = distributed.LocalCluster(
                n_workers=joblib.effective_n_jobs(n_jobs),
                threads_per_worker=1,
                memory_limit=0,
                host=LOOPBACK,
                dashboard_address=f"{LOOPBACK}:0",  # the status pages, which cannot be switched off
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield cluster.scheduler_address
