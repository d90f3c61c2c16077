"""The sweep's view of DQN: validation, how many seeds to stack, and the scores."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

import joblib
import numpy as np
import psutil

from rlbench import exact
from rlbench.arrays import Floats, Ints
from rlbench.engine import sums, truth
from rlbench.engine.block import Block, Entries, Keys, Layout, Status, Trial, witness_of
from rlbench.engine.dqn.job import Job, job_of
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.errors import InputError

if TYPE_CHECKING:
    from rlbench.engine.dqn.training import Trained

CACHE_BYTES = 2**23  # a stack whose updates touch more than this runs no faster for each seed
MOST_ON_CPU, MOST_ON_GPU = 64, 1024
TOLERANCE = 1e-4  # of single precision, after a few updates
FEWEST = 2  # a single seed is trained twice over


class DqnRunner:
    releases_gil = False
    learner = ("dqn", None)

    def __init__(self, problem: Problem, keys: Keys) -> None:
        if find_spec("torch") is None:
            raise InputError('algo=dqn needs torch. Install it with: pip install ".[dqn]"')
        self.problem = problem
        self._job = job = job_of(problem, keys)
        self.stack: int | None = _largest_stack(job)
        self._threshold = keys["solved_return"]
        if self._threshold is None and isinstance(problem, Stepped) and problem.solved:
            threshold, limit = problem.solved
            if limit in (None, job.eval_steps):
                self._threshold = threshold
        self._truth = _Truth(problem, job) if isinstance(problem, Mdp) else None
        self._is_late = job.points > job.hp.steps * 9 // 10
        longest = job.time_limit if job.is_open_ended else job.eval_steps
        solving = () if self._threshold is None else ("solved", "steps_to_solve")
        self.layout = Layout(
            axis="step",
            points=job.points,
            metrics=("eval_return",),
            scores=(
                "final_eval_return",
                "mean_eval_return",
                "late_eval_return",
                *solving,
                *(("final_rms",) if self._truth else ()),
                *["truncated_evaluations"] * (job.eval_steps < job.time_limit),
                "training_episodes",
                "truncated_episodes",
            ),
            entries=self._truth.entries if self._truth else None,
            shares=solving[:1],
            partial=solving[1:],
            truth=self._truth.lines if self._truth else (),
            ranges={"eval_return": truth.return_range(problem, 1.0, longest)},
        )

    def run(self, seeds: Ints, raw: bool) -> Block:
        from rlbench.engine.dqn.training import train

        trained = train(self._job, seeds, with_table=self._truth is not None)
        values = np.empty((len(seeds), 0))
        scores = self._scores(trained)
        if self._truth and trained.table is not None:
            values = trained.table[:, self._truth.shown]
            scores["final_rms"] = self._truth.rms(values)
        late = trained.returns[:, self._is_late]
        finite = [np.isfinite(w).reshape(len(seeds), -1).all(1) for w in trained.weights.values()]
        return Block(
            seeds=seeds,
            status=np.where(np.all(finite, axis=0), Status.OK, Status.DIVERGED),
            scores=np.column_stack([scores[name] for name in self.layout.scores]),
            curve_sums=sums.of(trained.returns),
            value_sums=sums.of(values),
            late_extremes=np.array([[late.min(), late.max()]]),
            history=trained.returns[:, None] if raw else None,
            weights=trained.weights,
            witness=witness_of(trained.returns[0], *(w[0] for w in trained.weights.values())),
        )

    def trials(self) -> dict[str, Trial]:
        from rlbench.engine.dqn.experience import VARIANTS, learned

        def trial(variant: str) -> Trial:
            return Trial(lambda _: learned(variant), TOLERANCE, may_draw=False)

        return {variant: trial(variant) for variant in VARIANTS}

    def _scores(self, trained: "Trained") -> dict[str, Floats]:
        scores = {
            "final_eval_return": trained.returns[:, -1],
            "mean_eval_return": trained.returns.mean(axis=1),
            "late_eval_return": trained.returns[:, self._is_late].mean(axis=1),
            "truncated_evaluations": trained.cut.astype(float),
            "training_episodes": trained.episodes.astype(float),
            "truncated_episodes": trained.truncated.astype(float),
        }
        if self._threshold is not None:
            reached = trained.returns >= self._threshold
            first = self.layout.points[reached.argmax(axis=1)]
            scores["solved"] = reached[:, -1].astype(float)
            scores["steps_to_solve"] = np.where(reached.any(axis=1), first, np.nan)
        return scores


class _Truth:
    """q* of a finite MDP, for the pairs that an episode can reach."""

    def __init__(self, mdp: Mdp, job: Job) -> None:
        q_star = truth.optimal_q(mdp, job.hp.gamma)
        self.shown = mdp.legal & exact.reachable(mdp)[:, None]
        self.entries = Entries(
            states=np.array(mdp.states, object)[self.shown.nonzero()[0]],
            actions=np.array(mdp.actions, object)[mdp.action_ids[self.shown]],
            exact=q_star[self.shown],
        )
        policy = truth.optimal_within(mdp, job.hp.gamma, job.eval_steps)
        lines = truth.best_lines(mdp, policy, 0.0, job.hp.gamma, 1.0, job.eval_steps)
        self.lines = tuple(
            ("eval_return", f"{label} policy" if label == truth.OPTIMAL else label, value)
            for label, value in lines.items()
        )

    def rms(self, values: Floats) -> Floats:
        return np.array([np.sqrt(np.mean((row - self.entries.exact) ** 2)) for row in values])


def _largest_stack(job: Job) -> int:
    """Bounded by the cache and by each core's share of the memory. Refuses what cannot fit."""
    free = psutil.virtual_memory().available
    _refuse_unless_it_fits(job.seed_bytes, free, "memory")
    most = free // (2 * joblib.cpu_count() * job.seed_bytes)
    if job.device == "cpu":
        return int(max(min(most, CACHE_BYTES // job.update_bytes, MOST_ON_CPU), FEWEST))

    from rlbench.engine.dqn.training import free_gpu_memory

    free, needed = free_gpu_memory(job.device), job.seed_bytes - job.buffer_bytes
    _refuse_unless_it_fits(needed, free, "GPU memory")
    return int(max(min(most, free // (2 * joblib.cpu_count() * needed), MOST_ON_GPU), FEWEST))


def _refuse_unless_it_fits(seed_bytes: int, free: int, memory: str) -> None:
    if FEWEST * seed_bytes > free:
        raise InputError(
            f"One dqn run needs {FEWEST * seed_bytes / 1e9:,.1f} GB of {memory}, and "
            f"{free / 1e9:,.1f} GB is free. Lower buffer_size, batch_size, hidden or eval_episodes."
        )
