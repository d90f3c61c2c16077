"""The sweep's view of DQN: validation, how many seeds to stack, and the scores."""

from collections.abc import Callable, Hashable, Mapping
from importlib.util import find_spec

import joblib
import numpy as np
import psutil

from rlbench.arrays import Floats, Ints
from rlbench.engine import truth
from rlbench.engine.block import Block, Entries, Keys, Runner, Trial
from rlbench.engine.seeding import samples_of
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.errors import InputError
from rlbench.families.deep.recipe import Recipe, recipe_of

CACHE_BYTES = 2**23  # a stack whose updates touch more than this runs no faster for each seed
MOST_ON_CPU, MOST_ON_GPU = 64, 1024
TOLERANCE = 1e-4  # of single precision, after a few updates
FEWEST = 2  # a single seed is trained twice over


class DqnRunner(Runner):
    def __init__(self, problem: Problem, keys: Keys) -> None:
        if find_spec("torch") is None:
            raise InputError('algo=dqn needs torch. Install it with: pip install ".[dqn]"')
        self.problem = problem
        self._recipe = recipe = recipe_of(problem, keys)
        self.stack = _largest_stack(recipe)

        self._threshold = keys["solved_return"]
        if self._threshold is None and isinstance(problem, Stepped) and problem.solved:
            threshold, limit = problem.solved
            if limit in (None, recipe.measures.eval_steps):
                self._threshold = threshold
        scores = ["solved", "steps_to_solve"] * (self._threshold is not None)

        entries = None
        if isinstance(problem, Mdp):  # a network's values mean nothing where no episode goes
            self._shown = problem.legal & truth.reachable(problem)[:, None]
            every, rows = recipe.measures.entries, self._shown[problem.legal]
            assert every.actions is not None
            entries = Entries(every.states[rows], every.actions[rows], every.exact[rows])
            scores.append("final_rms")
        self.layout = recipe.measures.layout(
            (*scores, "training_episodes"), entries=entries, has_weights=True
        )

    def run(self, seeds: Ints, raw: bool) -> Block:
        from rlbench.families.deep.training import train

        trained, measures, values = train(self._recipe, seeds), self._recipe.measures, None
        scores: dict[str, Floats] = {
            "training_episodes": trained.episodes.astype(float),
            "truncated_evaluations": trained.readings["truncated_evaluations"].sum(axis=1),
        }
        if trained.table is not None and self.layout.entries:
            values, exact = trained.table[:, self._shown], self.layout.entries.exact
            scores["final_rms"] = np.array([np.sqrt(np.mean((row - exact) ** 2)) for row in values])
            scores |= measures.judge(trained.table, ("q_rms",))
        if self._threshold is not None:
            recorded = measures.marks.searchsorted(measures.points)
            reached = trained.readings["eval_return"][:, recorded] >= self._threshold
            first = measures.points[reached.argmax(axis=1)]
            scores["solved"] = reached[:, -1].astype(float)
            scores["steps_to_solve"] = np.where(reached.any(axis=1), first, np.nan)
        finite = [np.isfinite(w).reshape(len(seeds), -1).all(1) for w in trained.weights.values()]
        return measures.block(
            self.layout,
            seeds,
            raw,
            trained.meter,
            trained.readings,
            scores,
            values=values,
            is_sound=np.all(finite, axis=0),
            weights=trained.weights,
        )

    def trials(self) -> dict[str, Trial]:
        from rlbench.families.deep.experience import VARIANTS, learned

        def trial(variant: str) -> Trial:
            return Trial(lambda _: learned(variant), TOLERANCE, may_draw=False)

        return {variant: trial(variant) for variant in VARIANTS}

    def samples(self) -> Mapping[Hashable, Callable[[], list[str]]]:
        return samples_of(self.problem)


def _largest_stack(recipe: Recipe) -> int:
    """Bounded by the cache and by each core's share of the memory. Refuses what cannot fit."""
    free = psutil.virtual_memory().available
    _refuse_unless_it_fits(recipe.seed_bytes, free, "memory")
    most = free // (2 * joblib.cpu_count() * recipe.seed_bytes)
    if recipe.device == "cpu":
        return int(max(min(most, CACHE_BYTES // recipe.update_bytes, MOST_ON_CPU), FEWEST))

    from rlbench.families.deep.training import free_gpu_memory

    free, needed = free_gpu_memory(recipe.device), recipe.seed_bytes - recipe.buffer_bytes
    _refuse_unless_it_fits(needed, free, "GPU memory")
    return int(max(min(most, free // (2 * joblib.cpu_count() * needed), MOST_ON_GPU), FEWEST))


def _refuse_unless_it_fits(seed_bytes: int, free: int, memory: str) -> None:
    if FEWEST * seed_bytes > free:
        raise InputError(
            f"One dqn run needs {FEWEST * seed_bytes / 1e9:,.1f} GB of {memory}, and "
            f"{free / 1e9:,.1f} GB is free. Lower buffer_size, batch_size, hidden or eval_episodes."
        )
