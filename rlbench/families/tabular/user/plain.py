"""Calls a user's function as plain Python, with runs that depend on their seed alone."""

from collections.abc import Mapping
from typing import Any

from rlbench.algorithms.approximation import LinearQ, LinearV
from rlbench.algorithms.schedules import Decay
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined
from rlbench.engine.generators import seed_globals
from rlbench.engine.user.snapshot import Snapshot
from rlbench.families.tabular.callbacks import Callback
from rlbench.families.tabular.plain_linear import PlainLinear
from rlbench.families.tabular.user.guards import GuardedEnv, NoNumber, guarded, require_in_place


class PlainRun:
    """One seed's run: a new copy of the function, and generators that start from the seed.

    The seed is None where the run's environment has seeded them, and drawn from them since.
    """

    def __init__(self, snapshot: Snapshot, seed: int | None, arguments: Mapping[str, Any]) -> None:
        if seed is not None:
            seed_globals(seed)
        self._function, _ = snapshot.copy()
        self._arguments = {
            name: NoNumber(*value) if isinstance(value, Decay) else guarded(name, value)
            for name, value in arguments.items()
        }

    def __call__(self, table: Any, *experience: Any) -> Any:
        if isinstance(table, LinearV | LinearQ):
            table = PlainLinear(table)
        if len(experience) == 1:
            experience = (GuardedEnv(experience[0], table.shape),)
        else:  # copies, as it may keep them
            states, actions, rewards, terminated = experience
            experience = (states.copy(), actions.copy(), rewards.copy(), bool(terminated))
        returned = self._function(table, *experience, **self._arguments)
        require_in_place(table, returned)
        return returned


@inlined
def call_back(
    V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool, learn: Callback
) -> None:
    """A prediction method that leaves the learning to Python."""
    learn.call(len(rewards), terminated)
