"""Runs blocks of seeds: here while the job is small, then with joblib on every core."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
lazy import joblib

from rlbench.engine.block import Block
from rlbench.errors import InputError
from rlbench.run.bundles import Bundle, Done, Failure, Unpicklable, run_bundle
from rlbench.run.interrupts import in_thread, interruptible
from rlbench.run.schedule import BLOCK_NUMBERS, Job, Piece, Schedule
from rlbench.store.gathered import failed_block
lazy from rlbench.run.cluster import open_cluster
lazy from rlbench.run.pools import Pool, Processes, WorkerDied

_SECONDS_HERE = 0.1  # the length of a bundle that this process runs
_WORTH_THREADS, _WORTH_PROCESSES = 0.15, 4.0  # seconds of work that repay starting them
_SHORTEST_SHARED = 0.001  # a shorter job is mostly Python, which threads cannot share
_KILLED = "Its worker process was killed, perhaps for lack of memory."

log = logging.getLogger(__name__)


def refuse_backend(options: dict[str, Any]) -> None:
    if options["address"] and options["backend"] != "dask":
        raise InputError("address= names a Dask scheduler. Add backend=dask.")
    if options["backend"] == "dask" and find_spec("distributed") is None:
        raise InputError('backend=dask needs Dask. Install it with: pip install ".[cluster]"')


def execute(jobs: list[Job], options: dict[str, Any]) -> Generator[tuple[int, Block]]:
    """Each setting's index and blocks, in the order that they finish."""
    by_index = {job.index: job for job in jobs}
    try:
        with closing(_run(jobs, options)) as finished:
            for done in finished:
                for result in done.results:
                    if isinstance(result, Failure):
                        result = failed_block(by_index[done.setting].runner.layout, *result)
                    seconds = done.seconds * len(result.seeds) / len(done.seeds)
                    yield done.setting, replace(result, seconds=seconds)
    except BaseException:
        for job in jobs:  # threads cannot be killed, and a notebook's process lives on
            job.runner.halt()
        raise


def _run(jobs: list[Job], options: dict[str, Any]) -> Generator[Done]:
    if options["backend"] != "dask":
        for releases_gil in (True, False):
            group = [job for job in jobs if job.runner.releases_gil == releases_gil]
            yield from _run_locally(Schedule(group), releases_gil, options)
    elif jobs:
        with open_cluster(options, {name for job in jobs for name in job.packages}) as cluster:
            if options["address"] and not _sees_the_same(cluster, jobs):
                log.warning(
                    "Your code gives other results on a worker than here, so they see different "
                    "files, environment variables or libraries. The results are the workers'."
                )
            yield from _run_on(cluster, Schedule(jobs))


def _run_locally(schedule: Schedule, releases_gil: bool, options: dict[str, Any]) -> Iterator[Done]:
    is_automatic, raw = options["backend"] == "auto", options["raw"]
    uses_threads = releases_gil if is_automatic else options["backend"] == "threading"
    may_share = options["n_jobs"] != 1
    while schedule:
        if may_share and (not is_automatic or _is_large(schedule, uses_threads)):
            may_share, workers = False, joblib.effective_n_jobs(options["n_jobs"])
            try:
                if workers > 1:
                    pool = (Pool if uses_threads else Processes)(workers, raw)
                    if uses_threads or not is_automatic or _sees_the_same(pool, schedule.jobs):
                        yield from _run_on(pool, schedule)
                    else:
                        log.warning(
                            "Your files have changed since they were imported. This sweep runs "
                            "the old version, on one core. Restart Python for the new one."
                        )
            except Unpicklable:
                if not is_automatic:
                    raise
                log.warning("This sweep cannot be pickled, so it runs on one core.")
        else:
            run = partial(run_bundle, _bundle(schedule.take(_SECONDS_HERE, 1)), raw)
            with interruptible():
                finished = in_thread(run) if releases_gil else run()
            yield from map(schedule.finished, finished)


class _Sample(NamedTuple):
    """Passes for a runner, so that a worker can be asked what a user's code does there."""

    take: Callable[[], list[str]]

    def run(self, *_: Any) -> list[str]:
        return self.take()


def _sees_the_same(pool: Pool, jobs: Iterable[Job]) -> bool:
    """Workers import a user's modules anew, and this process may hold an older version."""
    samples: dict[Any, Any] = {
        code: _Sample(take) for job in jobs for code, take in job.runner.samples().items()
    }
    if not samples:
        return True
    try:
        [theirs] = pool.run(iter([[(0, each, np.zeros(1, np.int64)) for each in samples.values()]]))
    except WorkerDied:  # its runs will find the cause
        return True
    return [done.results for done in theirs] == [[each.run()] for each in samples.values()]


def _is_large(schedule: Schedule, uses_threads: bool) -> bool:
    enough = _WORTH_THREADS if uses_threads else _WORTH_PROCESSES
    if uses_threads and schedule.seconds_spent < enough / 4:
        enough *= 10  # the first tiny blocks make the rest look far longer than it is
    is_long = schedule.seconds_left() > max(enough, _SHORTEST_SHARED * len(schedule))
    return is_long and schedule.can_share()


def _run_on(pool: Pool, schedule: Schedule) -> Iterator[Done]:
    def bundles() -> Iterator[Bundle]:
        # joblib hands out work however many results wait to be stored, and only to as many workers
        # as it began with. Stopping here lets it drain, and it is then started again.
        workers = pool.workers
        while schedule and pool.workers < 1.25 * workers:
            if schedule.numbers_out > (3 * workers + 4) * BLOCK_NUMBERS:
                return
            yield _bundle(schedule.take(pool.bundle_seconds, workers))

    deaths = 0
    while schedule:
        try:
            with closing(pool.run(bundles())) as results:
                for finished in results:
                    yield from map(schedule.finished, finished)
        except WorkerDied:
            deaths += 1
            log.warning("A worker process was killed. Running its blocks again.")
            if deaths > 1:
                yield from _run_one_by_one(pool, schedule)
        finally:
            schedule.put_back()


def _run_one_by_one(pool: Pool, schedule: Schedule) -> Iterator[Done]:
    """Finds which of the lost blocks kills its worker, and gives up on the rest of that setting."""
    fatal = set()
    for job, seeds in schedule.pieces_out():
        try:
            if job.index not in fatal:
                [[done]] = pool.run(iter([_bundle([(job, seeds)])]))
                yield schedule.finished(done)
        except WorkerDied:
            fatal.add(job.index)
            seeds = schedule.abandon(job)
            yield Done(job.index, seeds, [Failure(seeds, _KILLED)], 0.0)


def _bundle(pieces: list[Piece]) -> Bundle:
    return [(job.index, job.runner, seeds) for job, seeds in pieces]
