"""Features that a user's function computes."""

from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.engine.generators import borrowing_generators
from rlbench.engine.locations import AlgorithmError, located
from rlbench.engine.seeding import seeding
from rlbench.engine.user.loading import loaded
from rlbench.engine.user.running import running
from rlbench.engine.user.snapshot import Snapshot, take_snapshot
from rlbench.envs.model import Problem, Stepped
from rlbench.errors import InputError
from rlbench.signatures import parameters_of

MOST_NUMBERS = 100_000_000  # of all states together
_PROBES = 30  # observations on which it is tried


@dataclass(frozen=True)
class OwnFeatures:
    name: str
    snapshot: Snapshot
    takes_name: bool
    size: int = 0  # these two are known once it is `fitted` to a continuous problem
    shape: tuple[int, ...] = ()  # of an observation

    def fitted(self, problem: Stepped) -> OwnFeatures:
        with seeding(problem) as seeder, closing(seeder.make(0)) as env:
            observation, info = seeder.start(env, 0)
            seen, is_over = [np.array(observation)], False
            with suppress(Exception):  # each run will say why the environment fails
                while len(seen) < _PROBES and not is_over:
                    first_legal = int(np.argmax(info.get("action_mask", 0)))
                    observation, _, terminated, truncated, info = env.step(first_legal)
                    seen, is_over = [*seen, np.array(observation)], terminated or truncated
        vectors = self.at(seen)
        # Training, each evaluation and values.csv have copies of their own, which must agree.
        if not np.array_equal(vectors, self.at(seen[::-1])[::-1]):
            raise InputError(
                f"features={self.name} must depend on the observation alone, and not on chance or "
                "on earlier calls. With Sutton's tiles(), give it a size in place of an IHT."
            )
        return replace(self, size=vectors.shape[1], shape=seen[0].shape)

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
            with borrowing_generators():
                vector_of = self.new_copy()
                for i, observation in enumerate(observations):
                    more = {"name": names[i]} if names and self.takes_name else {}
                    rows.append(vector_of(observation, len(rows[0]) if rows else self.size, **more))
                    if len(rows[0]) * len(names or ()) > MOST_NUMBERS:
                        raise AlgorithmError(f"all states may have {MOST_NUMBERS:,} together")
        except AlgorithmError as error:
            reason = str(error).removeprefix(f"{self.name}: ")
            raise InputError(f"features={self.name}: {reason}") from None
        return np.array(rows)

    def new_copy(self) -> Callable[..., Floats]:
        """A function of an observation and the size, whose errors point at the user's line."""
        with running(self.snapshot, self.name):
            function = self.snapshot.copy()[0]

        def vector_of(observation: Any, size: int, **more: str) -> Floats:
            try:
                return _checked_vector(function(observation, **more), size, observation)
            except (Exception, SystemExit) as error:
                raise AlgorithmError(located(error, self.snapshot.sources, self.name)) from error

        return vector_of


def _checked_vector(returned: Any, size: int, observation: Any) -> Floats:
    """`size` is 0 until it is known."""
    if returned is None:
        raise ValueError("it returns nothing")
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
