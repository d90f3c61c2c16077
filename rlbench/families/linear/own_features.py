"""Features that a user's function computes."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.engine.locations import AlgorithmError
from rlbench.engine.seeding import seeding
from rlbench.engine.user.loading import loaded
from rlbench.engine.user.running import running
from rlbench.engine.user.snapshot import Snapshot, take_snapshot
from rlbench.envs.model import Problem, Stepped
from rlbench.errors import InputError
from rlbench.signatures import parameters_of

MOST_NUMBERS = 100_000_000  # of all states together


@dataclass(frozen=True)
class OwnFeatures:
    name: str
    snapshot: Snapshot
    takes_name: bool
    size: int = 0  # these two are known once it is `fitted` to a continuous problem
    shape: tuple[int, ...] = ()  # of an observation

    def fitted(self, problem: Stepped) -> OwnFeatures:
        with seeding(problem) as seeder, closing(seeder.make(0)) as env:
            observation = seeder.start(env, 0)[0]
        return replace(self, size=self.at([observation]).shape[1], shape=np.shape(observation))

    def of_states(self, problem: Problem, states: Ints) -> Floats:
        """It gets what Gymnasium would observe: the state's number, or a tuple of numbers."""
        names = [problem.states[s] for s in states.tolist()]
        observations: list[Any] = states.tolist()
        if isinstance(problem, Stepped):
            parts = (tuple(map(int, name.split("_"))) for name in names)
            observations = [each if len(each) > 1 else each[0] for each in parts]
        return self.at(observations, names)

    def at(self, observations: Iterable[Any], names: list[str] | None = None) -> Floats:
        rows: list[Floats] = []
        try:
            with running(self.snapshot, self.name):
                function = self.snapshot.copy()[0]
                for i, observation in enumerate(observations):
                    more = {"name": names[i]} if names and self.takes_name else {}
                    size = len(rows[0]) if rows else self.size
                    rows.append(checked_vector(function(observation, **more), size, observation))
                    if len(rows[0]) * len(names or ()) > MOST_NUMBERS:
                        raise ValueError(f"all states may have {MOST_NUMBERS:,} features together")
        except AlgorithmError as error:
            raise InputError(f"features={self.name}: {error}") from None
        return np.array(rows)


def checked_vector(returned: Any, size: int, observation: Any) -> Floats:
    """`size` is 0 until it is known."""
    x = np.asarray(returned, float).ravel()
    if not len(x) or not np.isfinite(x).all():
        raise ValueError(f"features must be finite numbers, and for {observation} they are not")
    if size and len(x) != size:
        raise ValueError(f"it gives {len(x)} features for {observation}, and {size} elsewhere")
    return x


def load_features(source: str | Callable[..., Any], name: str) -> OwnFeatures:
    with loaded(source, name, key="features") as own:
        function = getattr(own.function, "py_func", own.function)
        takes_name = "name" in list(parameters_of(function))[1:]
        return OwnFeatures(name, take_snapshot(function, own.files), takes_name)
