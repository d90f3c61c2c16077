"""One DQN setting on one problem, and the memory that each of its seeds needs."""

import logging
from dataclasses import dataclass, fields
from itertools import pairwise

from rlbench.algorithms.dqn.hyperparameters import Hyperparameters
from rlbench.engine.block import Keys
from rlbench.engine.measures import Measures
from rlbench.envs.model import Problem
from rlbench.errors import InputError
from rlbench.families.deep.interface import Interface, interface_of

log = logging.getLogger(__name__)

MAX_EVALUATIONS = 10**6

BYTES = 4
NETWORK_COPIES = 5  # the weights, the target's, the gradient and Adam's two moments
RANDOM_NUMBER_BYTES = 2**17
ENVIRONMENT_BYTES = 2**13


@dataclass(frozen=True, eq=False, kw_only=True)
class Recipe:
    interface: Interface
    hp: Hyperparameters
    device: str
    measures: Measures

    @property
    def eval_episodes(self) -> int:
        """That are played, for each seed."""
        return 0 if self.measures.is_exact else self.measures.eval_episodes

    @property
    def units(self) -> list[int]:
        return [self.interface.inputs, *self.hp.hidden, self.interface.actions]

    @property
    def update_bytes(self) -> int:
        """What one seed's update reads and writes."""
        parameters = sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.units))
        return BYTES * (NETWORK_COPIES * parameters + 3 * self.hp.batch_size * sum(self.units))

    @property
    def buffer_bytes(self) -> int:
        return BYTES * self.hp.capacity * (2 * self.interface.state_size + 3)

    @property
    def seed_bytes(self) -> int:
        """All that one seed holds, with as much again as an update for results and temporaries."""
        evaluation = self.eval_episodes * (ENVIRONMENT_BYTES + 3 * BYTES * sum(self.units))
        return self.buffer_bytes + 2 * self.update_bytes + evaluation + RANDOM_NUMBER_BYTES


def recipe_of(problem: Problem, keys: Keys) -> Recipe:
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
    if hp.steps > MAX_EVALUATIONS * (keys["record_every"] or hp.steps):
        raise InputError(f"A run may have {MAX_EVALUATIONS:,} evaluations. Raise record_every.")
    measures = Measures(problem, keys, evaluates=True)
    return Recipe(interface=interface_of(problem), hp=hp, device=keys["device"], measures=measures)
