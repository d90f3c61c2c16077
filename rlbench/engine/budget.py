"""How long a run lasts, and where its curves are recorded."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Ints
from rlbench.engine import truth
from rlbench.engine.block import Keys
from rlbench.envs.model import Mdp, Problem, default_time_limit
from rlbench.errors import InputError

MAX_POINTS = 10_000_000
STREAM_POINTS, STEP_POINTS = 50, 250  # the fewest by default
POINTS, EVALUATIONS = 1000, 25  # by default; the second where each point plays episodes


class Budget(NamedTuple):
    size: int
    by_steps: bool  # or else by episodes
    burn_in: int

    @property
    def axis(self) -> str:
        return "step" if self.by_steps else "episode"

    @property
    def early(self) -> int:
        """How much comes before the last tenth."""
        return self.size * 9 // 10


def budget_of(keys: Keys) -> Budget:
    by_steps = "episodes" not in keys
    return Budget(keys["steps" if by_steps else "episodes"], by_steps, keys.get("burn_in") or 0)


def is_stream(problem: Problem, keys: Keys) -> bool:
    """Whether a run is one episode that never ends."""
    budget = budget_of(keys)
    is_uncut = budget.by_steps and keys["max_episode_steps"] >= budget.size
    return bool(is_uncut and isinstance(problem, Mdp) and not truth.can_end(problem))


def step_spacing(steps: int, fewest: int) -> int:
    """Between recorded points: 100 steps, if that makes from `fewest` to 1,000 points."""
    return max(-(-steps // POINTS), min(100, -(-steps // fewest)))


def time_limit(keys: Keys) -> int:
    """One that only the end of the budget would reach cuts nothing short."""
    budget, limit = budget_of(keys), int(keys["max_episode_steps"])
    return budget.size + 1 if budget.by_steps and limit >= budget.size else limit


@lru_cache(maxsize=64)
def recorded_points(first: int, last: int, every: int) -> Ints:
    """Both ends, and the multiples of `every` between them."""
    if last // every > MAX_POINTS:
        raise InputError(f"A curve may have {MAX_POINTS:,} points. Raise record_every.")
    between = np.arange(every * (first // every + 1), last, every)
    return np.concatenate([[first], between, [last]] if last > first else [[first]])


def complete(
    problem: Problem, keys: dict[str, Any], ignores: Mapping[str, Mapping[str, Any]]
) -> None:
    """Fills in the defaults that depend on the budget, and checks the keys against it.

    `ignores` gives, for a key, the values of other keys that leave it unused.
    """
    for key, condition in ignores.items():
        if all(keys[other] == value for other, value in condition.items()):
            keys[key] = None
    budget = budget_of(keys)
    if budget.size is None:
        raise InputError(f"{budget.axis}s=null gives a run no budget here. Give a number.")
    if keys["max_episode_steps"] is None:
        whole_run = budget.size * (budget.by_steps and not problem.time_limit)
        keys["max_episode_steps"] = max(default_time_limit(problem), whole_run)
    if budget.burn_in and budget.burn_in >= budget.size:
        raise InputError(
            f"burn_in={budget.burn_in} leaves none of the {budget.size:,} {budget.axis}s."
        )
    if keys.get("epsilon_final") is not None:
        if isinstance(keys["epsilon"], str):
            raise InputError(f"A linear decay starts from a number, not epsilon={keys['epsilon']}.")
        keys["epsilon_decay"] = keys["epsilon_decay"] or budget.size
    elif keys.get("epsilon_decay"):
        raise InputError("epsilon_decay needs epsilon_final, the value that epsilon falls to.")
