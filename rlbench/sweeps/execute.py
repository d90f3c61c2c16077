"""Runs blocks of seeds: here while the job is small, then with joblib on every core."""

import time
from collections.abc import Iterator
from typing import Any

from rlbench.arrays import Ints
from rlbench.engine.block import Block, Runner
from rlbench.errors import RunError
from rlbench.sweeps.outcome import failed_block
from rlbench.sweeps.schedule import Job, Piece, Schedule

# By backend: the seconds of work that repay starting its workers, and the length of a task.
_WORTH_STARTING = {"threading": 0.15, "loky": 4.0}
_TASK_SECONDS = {"threading": 0.1, "loky": 1.0}
_FIRST_GUESS = {"threading": 2e-7, "loky": 1e-4}  # seconds an episode, or a DQN step
_SHORTEST_SHARED = 0.001  # a shorter job is mostly Python, which threads cannot share

Done = tuple[int, list[Block], float]  # the setting, its blocks, and the seconds they took


def execute(jobs: list[Job], options: dict[str, Any]) -> Iterator[tuple[int, Block]]:
    """Each setting's index and blocks, in the order that they finish."""
    by_index = {job.index: job for job in jobs}
    for natural, releases_gil in (("threading", True), ("loky", False)):
        group = [job for job in jobs if job.runner.releases_gil == releases_gil]
        schedule = Schedule(group, _FIRST_GUESS[natural])
        for index, blocks, seconds in _run(schedule, natural, options):
            schedule.timed(by_index[index], sum(len(block.seeds) for block in blocks), seconds)
            yield from ((index, block) for block in blocks)


def _run(schedule: Schedule, natural: str, options: dict[str, Any]) -> Iterator[Done]:
    is_automatic, raw = options["backend"] == "auto", options["raw"]
    backend = natural if is_automatic else options["backend"]
    while schedule:
        enough = max(_WORTH_STARTING[backend], _SHORTEST_SHARED * len(schedule))
        is_large = not is_automatic or (schedule.seconds_left() > enough and schedule.can_share())
        if is_large and options["n_jobs"] != 1:
            yield from _run_parallel(schedule, backend, options["n_jobs"], raw)
        else:
            yield from run_task(_task(schedule.take(_TASK_SECONDS["threading"], 1)), raw)


def _run_parallel(schedule: Schedule, backend: str, n_jobs: int, raw: bool) -> Iterator[Done]:
    import joblib
    from joblib.externals.loky.process_executor import BrokenProcessPool

    def tasks(workers: int) -> Iterator[Any]:
        while schedule:
            pieces = schedule.take(_TASK_SECONDS[backend], workers)
            yield joblib.delayed(run_task)(_task(pieces), raw)

    with joblib.parallel_config(backend=backend):
        # Without max_nbytes, joblib would hand workers read-only arrays, which compile anew.
        parallel = joblib.Parallel(
            n_jobs, batch_size=1, return_as="generator_unordered", max_nbytes=None
        )
        try:
            for task in parallel(tasks(joblib.effective_n_jobs(n_jobs))):
                yield from task
        except BrokenProcessPool:
            raise RunError("A worker process was killed, perhaps for lack of memory.") from None


def _task(pieces: list[Piece]) -> list[tuple[int, Runner, Ints]]:
    return [(job.index, job.runner, seeds) for job, seeds in pieces]


def run_task(task: list[tuple[int, Runner, Ints]], raw: bool) -> list[Done]:
    done = []
    for index, runner, seeds in task:
        began = time.perf_counter()
        blocks = _run_block(runner, seeds, raw)
        done.append((index, blocks, time.perf_counter() - began))
    return done


def _run_block(runner: Runner, seeds: Ints, raw: bool) -> list[Block]:
    try:
        return [runner.run(seeds, raw)]
    except Exception as error:
        if len(seeds) == 1 or runner.stack:
            return [failed_block(runner.layout, seeds, f"{type(error).__name__}: {error}")]
    # Only the seeds that fail by themselves count as failed.
    return [block for seed in seeds[:, None] for block in _run_block(runner, seed, raw)]
