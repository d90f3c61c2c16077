"""Makes a run in a Gymnasium environment depend on its seed alone.

`reset(seed=)` reaches only `np_random`. Environments also draw from the global generators, from
their spaces, and from generators of their own, so a run finds those and seeds them too.
"""

import pickle
import random
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from rlbench.engine.generators import (
    borrowing_generators,
    global_generators,
    is_generator,
    reseed,
    seed_globals,
    state_of,
)
from rlbench.engine.locations import is_own_file
from rlbench.envs.model import Problem, Stepped
from rlbench.errors import InputError

if TYPE_CHECKING:
    from rlbench.policy import Env

_MOST_OBJECTS, _MOST_ITEMS = 1000, 100  # in all, and in a container: a larger one holds data
_TRIAL_STEPS = (50, 50, 50, 300)  # by episode


def generators_of(holder: Any, *apart: Any) -> list[Any]:
    """Nearest first: also in its parts, its class and the user's modules, but none in `apart`."""
    from gymnasium import Env, Space

    found: list[Any] = [holder]
    seen = set(map(id, (holder, *apart, *global_generators())))
    for value in found:
        parts = [value.np_random] if isinstance(value, Env | Space) else []  # made on first use
        for part in (*parts, *_parts(value)):
            if id(part) not in seen and not isinstance(part, int | float | str | np.ndarray):
                seen.add(id(part))
                found += [part] * (len(found) < _MOST_OBJECTS)
    return list(filter(is_generator, found))


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return items if len(items) <= _MOST_ITEMS else ()
    if isinstance(value, FunctionType):
        names, cells = value.__code__.co_names, value.__closure__ or ()
        if not _is_own(value.__module__):
            return ()
        with suppress(ValueError):  # an empty cell
            return [*map(value.__globals__.get, names), *(cell.cell_contents for cell in cells)]
    if isinstance(value, type):
        return [*vars(value).values(), *value.__bases__] if _is_own(value.__module__) else ()
    if isinstance(value, ModuleType):
        return filter(is_generator, vars(value).values()) if _is_own(value.__name__) else ()
    spaces = [vars(type(value)).get(name) for name in ("observation_space", "action_space")]
    return [*getattr(value, "__dict__", {}).values(), *spaces, type(value)]


def _is_own(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    return is_own_file(file) if file else module not in sys.builtin_module_names


class Source(Protocol):
    @property
    def make(self) -> Callable[[], Env]: ...
    @property
    def is_users(self) -> bool: ...


class Seeder:
    """Makes a problem's environments. `shared` are the generators that their class holds."""

    def __init__(self, problem: Source) -> None:
        self._problem = problem
        self.shared: list[Any] = []
        if problem.is_users:
            with closing(problem.make()) as env, closing(problem.make()) as twin:
                of_twin = generators_of(twin)
                self.shared = [each for each in generators_of(env) if each in of_twin]

    def make(self, seed: int) -> Env:
        """What an environment draws as it is made, such as a map, is the same throughout a run."""
        if self._problem.is_users:
            reseed_all([*self.shared, *global_generators()], f"make {seed}")
        return self._problem.make()

    def start(self, env: Env, seed: int, is_told: bool = True) -> tuple[Any, dict[str, Any]]:
        """Seeds all that it may draw from, and resets it."""
        if self._problem.is_users:
            reseed_all(generators_of(env), f"start {seed}")
            seed_globals(seed)
        try:
            return env.reset(seed=seed if is_told else None)
        except Exception:
            if seed < 2**31:
                raise
        return env.reset(seed=random.Random(seed).getrandbits(31))  # all that RandomState takes


def reseed_all(generators: list[Any], purpose: str) -> None:
    seeds = random.Random(purpose)
    for generator in generators:
        reseed(generator, seeds.getrandbits(32))


@contextmanager
def seeding(problem: Source) -> Iterator[Seeder]:
    with borrowing_generators():
        seeder = Seeder(problem)
        with borrowing_generators(seeder.shared):
            yield seeder


def mark_of(generator: Any) -> bytes:
    """Equal for equal states."""
    state = state_of(generator)
    return state.numpy().tobytes() if hasattr(state, "numpy") else pickle.dumps(state)


@lru_cache(maxsize=16)
def refuse_unseeded(problem: Stepped) -> None:
    """Plays a few episodes. One seed must repeat them, and two seeds must not share their noise."""
    if not problem.is_users:
        return
    fault = ""
    for is_told in (False, True):  # most need not even be told the seed
        with suppress(Exception), seeding(problem) as seeder:  # its runs will report an error
            if not (fault := _fault(seeder, is_told)):
                return
    if fault:
        raise InputError(f"{fault} Draw from self.np_random, after super().reset(seed=seed).")


def _fault(seeder: Seeder, is_told: bool) -> str:
    (first, starts), (again, _), (_, others) = (_play(seeder, s, is_told) for s in (0, 0, 1))
    if first != again:
        return (
            "With one seed it plays differently each time, so no run could be repeated. It may "
            "use a clock, or keep a count in its class or module."
        )
    if starts & others:
        return "Its reset seeds a generator with a constant, so every run has the same noise."
    return ""


def _play(seeder: Seeder, seed: int, is_told: bool) -> tuple[list[str], set[bytes]]:
    """What was seen, and the states from which generators gave an episode its noise."""
    seen, starts, choices = [], set(), random.Random(0)
    with closing(seeder.make(seed)) as env:
        for episode, steps in enumerate(_TRIAL_STEPS):
            observation, info = env.reset() if episode else seeder.start(env, seed, is_told)
            before = [(g, mark_of(g)) for g in (*generators_of(env), *global_generators())]
            outcome: list[Any] = [0.0, False, False]
            for _ in range(steps):
                seen.append(repr(observation))
                if outcome[1] or outcome[2]:
                    break
                legal = np.flatnonzero(info.get("action_mask", np.ones(env.action_space.n)))  # type: ignore[attr-defined]
                observation, *outcome, info = env.step(int(choices.choice(legal.tolist())))
                seen.append(repr(outcome))
            starts |= {mark for generator, mark in before if mark_of(generator) != mark}
    return seen, starts


def sample_of(problem: Stepped) -> list[str]:
    """A few episodes, which are the same wherever the problem is."""
    for is_told in (False, True):
        with suppress(Exception), seeding(problem) as seeder:
            first, again = (_play(seeder, 0, is_told)[0] for _ in range(2))
            if first == again:
                return first
    return []


def samples_of(problem: Problem) -> dict[Hashable, Callable[[], list[str]]]:
    """For `Runner.samples`."""
    is_users = isinstance(problem, Stepped) and problem.is_users
    return {problem: partial(sample_of, problem)} if is_users else {}  # type: ignore[arg-type]
