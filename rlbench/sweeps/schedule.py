"""Cuts the seeds still to run into blocks, sized by how long earlier blocks took."""

import math
from collections import deque
from dataclasses import dataclass

from rlbench.arrays import Ints
from rlbench.engine.block import Runner

BLOCK_NUMBERS = 2**21  # bounds the memory of a block's curves and tables


@dataclass
class Job:
    index: int  # of the setting
    runner: Runner
    seeds: Ints  # still to hand out
    family: tuple[str, str]  # settings of one algorithm and environment cost about the same
    budget: int  # episodes or steps a run


Piece = tuple[Job, Ints]


class Schedule:
    """Hands out tasks of about `task_seconds`, and shorter ones near the end."""

    def __init__(self, jobs: list[Job], guess: float) -> None:
        """`guess` is the seconds that one unit of budget is taken to cost until it is timed."""
        self._jobs = deque(jobs)
        self._guess = guess
        self._rates: dict[tuple[str, str], float] = {}
        self._largest_timed: dict[tuple[str, str], int] = {}
        self._units_left: dict[tuple[str, str], int] = {}
        for job in jobs:
            units = self._units_left.get(job.family, 0)
            self._units_left[job.family] = units + len(job.seeds) * job.budget
        self._stacked_seeds = sum(len(job.seeds) for job in jobs if job.runner.stack)

    def __len__(self) -> int:
        return len(self._jobs)

    def seconds_left(self) -> float:
        left = self._units_left.items()
        return sum(units * self._rates.get(family, self._guess) for family, units in left)

    def can_share(self) -> bool:
        return len(self._jobs) > 1 or any(len(job.seeds) > 1 for job in self._jobs)

    def timed(self, job: Job, runs: int, seconds: float) -> None:
        self._rates[job.family] = max(seconds, 1e-6) / (runs * job.budget)
        largest = self._largest_timed.get(job.family, 0)
        self._largest_timed[job.family] = max(largest, runs * job.budget)

    def take(self, task_seconds: float, workers: int) -> list[Piece]:
        if workers > 1:
            share = self.seconds_left() / (2 * workers)
            task_seconds = min(task_seconds, max(share, task_seconds / 20))
        pieces: list[Piece] = []
        while self._jobs and task_seconds > 0:
            job = self._jobs[0]
            per_run = job.budget * self._rates.get(job.family, self._guess)
            count = min(len(job.seeds), self._block_size(job, task_seconds / per_run, workers))
            pieces.append((job, job.seeds[:count]))
            job.seeds = job.seeds[count:]
            self._units_left[job.family] -= count * job.budget
            task_seconds -= count * per_run
            if len(job.seeds):
                break
            self._jobs.popleft()
            if job.runner.stack or job.family not in self._rates:
                break
        return pieces

    def _block_size(self, job: Job, affordable: float, workers: int) -> int:
        if job.runner.stack:  # a stack is the faster the larger it is, so make them few and even
            largest = min(job.runner.stack, math.ceil(self._stacked_seeds / workers))
            return math.ceil(len(job.seeds) / math.ceil(len(job.seeds) / largest))
        layout = job.runner.layout
        numbers = len(layout.metrics) * len(layout.points)
        numbers += len(layout.entries.exact) if layout.entries else 0
        trusted = 128 * self._largest_timed.get(job.family, 0) // job.budget
        return max(1, min(int(affordable), trusted, BLOCK_NUMBERS // max(numbers, 1)))
