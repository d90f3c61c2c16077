"""One DQN setting on one task, and the memory that each of its seeds needs."""

import logging
import math
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from rlbench import exact
from rlbench.algorithms.dqn.hyperparameters import Hyperparameters
from rlbench.arrays import Ints
from rlbench.engine import truth
from rlbench.engine.block import Keys
from rlbench.engine.dqn.task import Task, task_of
from rlbench.envs.model import Mdp, Problem, Stepped, default_time_limit
from rlbench.errors import InputError

log = logging.getLogger(__name__)

EVALUATIONS, MAX_EVALUATIONS = 25, 10**6
# Greedy policies often loop early on, so evaluation needs a limit where the problem sets none.
MDP_CAPS, STEPPED_CAP = (1000, 10_000), 10_000

BYTES = 4
NETWORK_COPIES = 5  # the weights, the target's, the gradient and Adam's two moments
RANDOM_NUMBER_BYTES = 2**17
ENVIRONMENT_BYTES = 2**13


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    task: Task
    hp: Hyperparameters
    device: str
    time_limit: int
    record_every: int
    eval_episodes: int
    eval_steps: int
    is_open_ended: bool  # nothing says how long episodes last, so eval_steps is only a floor

    @property
    def points(self) -> Ints:
        """The steps after which the greedy policy is evaluated. The last step is always one."""
        steps = self.hp.steps
        return np.append(np.arange(self.record_every, steps, self.record_every), steps)

    @property
    def units(self) -> list[int]:
        return [self.task.inputs, *self.hp.hidden, self.task.actions]

    @property
    def update_bytes(self) -> int:
        """What one seed's update reads and writes."""
        parameters = sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.units))
        return BYTES * (NETWORK_COPIES * parameters + 3 * self.hp.batch_size * sum(self.units))

    @property
    def buffer_bytes(self) -> int:
        return BYTES * self.hp.capacity * (2 * self.task.state_size + 3)

    @property
    def seed_bytes(self) -> int:
        """All that one seed holds, with as much again as an update for results and temporaries."""
        evaluation = self.eval_episodes * (ENVIRONMENT_BYTES + 3 * BYTES * sum(self.units))
        return self.buffer_bytes + 2 * self.update_bytes + evaluation + RANDOM_NUMBER_BYTES


def job_of(problem: Problem, keys: Keys) -> Job:
    hp = Hyperparameters(**{field.name: keys[field.name] for field in fields(Hyperparameters)})
    if isinstance(keys["epsilon"], str):
        raise InputError(
            f"epsilon={hp.epsilon} is for tabular methods. Give a number, and epsilon_final."
        )
    first_update = -(-max(hp.learning_starts, 1) // hp.train_every) * hp.train_every
    if first_update > hp.steps:
        log.warning(
            "steps=%s ends before the first update, at step %s, so nothing is learned. "
            "Raise steps, or lower learning_starts.",
            hp.steps,
            first_update,
        )
    record_every = keys["record_every"] or -(-hp.steps // EVALUATIONS)
    if hp.steps > MAX_EVALUATIONS * record_every:
        raise InputError(f"A run may have {MAX_EVALUATIONS:,} evaluations. Raise record_every.")
    limit = keys["max_episode_steps"]
    has_no_limit = not problem.time_limit and limit == default_time_limit(problem)
    is_capped = has_no_limit and not keys["eval_steps"]
    return Job(
        task=task_of(problem),
        hp=hp,
        device=keys["device"],
        time_limit=limit,
        record_every=record_every,
        eval_episodes=keys["eval_episodes"],
        eval_steps=_cap(problem, hp.gamma, limit) if is_capped else keys["eval_steps"] or limit,
        is_open_ended=is_capped and isinstance(problem, Stepped),
    )


def _cap(problem: Problem, gamma: float, limit: int) -> int:
    """On an MDP, one that costs the optimal policy nothing, unless that goes on for ever."""
    if not isinstance(problem, Mdp):
        return STEPPED_CAP
    policy = truth.optimal_within(problem, gamma, limit)
    whole = exact.start_return(problem, policy, 1.0, None)
    for cap in MDP_CAPS:
        capped = exact.start_return(problem, policy, 1.0, cap)
        if math.isnan(whole) or math.isclose(capped, whole, rel_tol=1e-4, abs_tol=1e-9):
            return min(cap, limit)
    return limit
