"""Cuts the seeds still to run into blocks, sized by how long earlier blocks took."""

import math
from collections import Counter, deque
from dataclasses import dataclass

import numpy as np

from rlbench.arrays import Ints
from rlbench.engine.block import Block, Runner
from rlbench.run.bundles import Done

BLOCK_NUMBERS = 2**21  # bounds the memory of a bundle's curves and tables
LONGEST_BUNDLE = 10.0  # seconds; the most that an interruption costs a worker, if runs are shorter

_COMPILED_GUESS, _PYTHON_GUESS = 2e-7, 1e-4  # seconds an episode or a step, until timed

Series = tuple[str, str, str]


@dataclass
class Job:
    index: int  # of the setting
    runner: Runner
    seeds: Ints  # still to hand out
    series: Series  # settings of one algorithm, environment and axis cost about the same
    budget: int  # episodes or steps a run
    packages: tuple[str, ...] = ()  # optional ones that a worker needs for it


Piece = tuple[Job, Ints]


class Schedule:
    """Hands out bundles of about `bundle_seconds`: longer in a long sweep, shorter near its end.

    One thread may `take` while another reports what has `finished`.
    """

    def __init__(self, jobs: list[Job]) -> None:
        self.jobs = deque(jobs)
        self._out: dict[tuple[int, int], Piece] = {}  # by setting and first seed
        self._numbers_taken = self._numbers_back = 0
        self._rates: dict[Series, float] = {}
        self._largest_timed: Counter[Series] = Counter()
        self._units_left: Counter[Series] = Counter()
        for job in jobs:
            self._rates[job.series] = _COMPILED_GUESS if job.runner.releases_gil else _PYTHON_GUESS
            self._units_left[job.series] += len(job.seeds) * job.budget
        self._stacked_seeds = sum(len(job.seeds) for job in jobs if job.runner.stack)
        self.seconds_spent = 0.0

    def __len__(self) -> int:
        return len(self.jobs)

    @property
    def numbers_out(self) -> int:
        """About how many numbers the blocks that were taken, and are not yet back, will hold."""
        return self._numbers_taken - self._numbers_back

    def pieces_out(self) -> list[Piece]:
        return list(self._out.values())

    def seconds_left(self) -> float:
        return sum(units * self._rates[series] for series, units in self._units_left.items())

    def can_share(self) -> bool:
        return len(self.jobs) > 1 or any(len(job.seeds) > 1 for job in self.jobs)

    def take(self, bundle_seconds: float, workers: int) -> list[Piece]:
        # Each block is stored with sums of its own, so a long sweep must not have too many.
        seconds = min(max(bundle_seconds, self.seconds_spent / (50 * workers)), LONGEST_BUNDLE)
        if workers > 1:
            seconds = min(seconds, max(self.seconds_left() / (2 * workers), bundle_seconds / 20))
        pieces: list[Piece] = []
        most_numbers = self._numbers_taken + BLOCK_NUMBERS
        while self.jobs and seconds > 0 and self._numbers_taken < most_numbers:
            job = self.jobs[0]
            per_run = job.budget * self._rates[job.series]
            count = min(len(job.seeds), self._block_size(job, seconds / per_run, workers))
            is_alone = job.runner.stack or not self._largest_timed[job.series]
            if pieces and (is_alone or per_run > seconds):  # it could hold up those before it
                break
            pieces.append((job, job.seeds[:count]))
            self._out[job.index, int(job.seeds[0])] = pieces[-1]
            self._numbers_taken += self._numbers(job, count)
            self._units_left[job.series] -= count * job.budget
            job.seeds = job.seeds[count:]
            seconds -= count * per_run
            if len(job.seeds):
                break
            self.jobs.popleft()
            if is_alone:
                break
        return pieces

    def finished(self, done: Done) -> Done:
        job, seeds = self._out.pop((done.setting, int(done.seeds[0])))
        units = len(seeds) * job.budget
        self._numbers_back += self._numbers(job, len(seeds))
        self.seconds_spent += done.seconds
        if all(isinstance(result, Block) for result in done.results):  # failing can be quick
            self._rates[job.series] = max(done.seconds, 1e-6) / units
        self._largest_timed[job.series] = max(self._largest_timed[job.series], units)
        return done

    def put_back(self) -> None:
        """Hand out again all that was taken and has not finished."""
        for job, seeds in reversed(self.pieces_out()):
            if not len(job.seeds):
                self.jobs.appendleft(job)
            job.seeds = np.concatenate([seeds, job.seeds])
            self._units_left[job.series] += len(seeds) * job.budget
        self._out, self._numbers_back = {}, self._numbers_taken

    def abandon(self, job: Job) -> Ints:
        """Gives the job's unfinished seeds, which will not be handed out."""
        out = [self._out.pop(key)[1] for key in list(self._out) if key[0] == job.index]
        self.jobs = deque(other for other in self.jobs if other is not job)
        self._units_left[job.series] -= len(job.seeds) * job.budget
        return np.sort(np.concatenate([*out, job.seeds]))

    def _numbers(self, job: Job, runs: int) -> int:
        layout = job.runner.layout
        curves = len(layout.metrics) * len(layout.points)
        values = len(layout.entries.exact) if layout.entries else 0
        return 8 * (curves + values) + runs * (curves + values + len(layout.scores))

    def _block_size(self, job: Job, affordable: float, workers: int) -> int:
        if job.runner.stack:  # a stack is the faster the larger it is, so make them few and even
            rounds = math.ceil(self._stacked_seeds / (workers * job.runner.stack))
            largest = math.ceil(self._stacked_seeds / (workers * rounds))  # no worker idles
            return math.ceil(len(job.seeds) / math.ceil(len(job.seeds) / largest))
        trusted = 128 * self._largest_timed[job.series] // job.budget
        fitting = BLOCK_NUMBERS // (self._numbers(job, 1) - self._numbers(job, 0))
        return max(1, min(int(affordable), trusted, fitting))
