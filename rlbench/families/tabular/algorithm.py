"""A learning function, and what its signature asks for."""

import importlib
import inspect
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

from rlbench.algorithms.memory import is_memory
from rlbench.arrays import Floats
from rlbench.compiling import IS_COMPILING, Kernel
from rlbench.engine.block import Shared
from rlbench.families.tabular import CONTROL, PREDICTION, QUANTITIES
from rlbench.families.tabular.drivers import Driver, control_driver, prediction_driver

LEADING = {PREDICTION: ("V", "states", "actions", "rewards", "terminated"), CONTROL: ("Q", "env")}
DRIVERS = {PREDICTION: prediction_driver, CONTROL: control_driver}


def is_table(name: str) -> bool:
    """A capitalised argument is a further table, shaped like V or Q, that lasts for the run."""
    return name[0].isupper()


def is_estimate(name: str) -> bool:
    """Tables such as Q1 and Q2 start at `init`. The others start at 0."""
    return re.fullmatch(r"[QV]\d", name) is not None


@dataclass(frozen=True)
class Algorithm(Shared):
    """A built-in tabular method."""

    kind: str
    function: Callable[..., None]

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """The named arguments that follow the leading ones."""
        parameters = inspect.signature(self.function).parameters
        return dict(list(parameters.items())[len(LEADING[self.kind]) :])

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Its hyperparameters."""
        return tuple(
            name for name in self.parameters if not is_table(name) and name not in self.memories
        )

    @cached_property
    def memories(self) -> dict[str, Any]:
        """The classes of the arguments that set themselves up, such as traces."""
        kinds = {name: parameter.annotation for name, parameter in self.parameters.items()}
        return {name: kind for name, kind in kinds.items() if is_memory(kind)}

    @property
    def defaults(self) -> dict[str, Any]:
        """Values of its hyperparameters that win over those in conf/."""
        return {}

    @property
    def meanings(self) -> dict[str, str]:
        """Its arguments that are rlbench's keys under other names, such as {"lr": "alpha"}."""
        return {}

    @property
    def is_users(self) -> bool:
        return False

    @property
    def reads_features(self) -> bool:
        """Whether it works on weights, rather than only on the values of states."""
        return not {"features", "weights"}.isdisjoint(self.function.__code__.co_names)

    @property
    def holds_episodes(self) -> bool:
        """Whether it may look back further than `n` steps."""
        return self.kind == PREDICTION or "play" in self.function.__code__.co_names

    @property
    def is_local(self) -> bool:
        """Whether it is known to change only the states of the episode that it is given."""
        return not any(hasattr(kind, "changes_unvisited_states") for kind in self.memories.values())

    @property
    def gauges(self) -> dict[str, str]:
        """The metric, if any, that is a field of a memory, with the name of that argument."""
        kinds = self.memories.items()
        return {each: name for name, kind in kinds for each in QUANTITIES if hasattr(kind, each)}

    @property
    def is_compiled(self) -> bool:
        """False once it has turned out that it must run as plain Python."""
        return IS_COMPILING

    @property
    def identity(self) -> str:
        """Changes whenever its behaviour may, beyond what rlbench's own sources say."""
        return self.function.__name__

    def plain_driver(self, reported: tuple[str, ...] = ()) -> Driver:
        return DRIVERS[self.kind](self.function)

    def compiled_driver(
        self, arguments: tuple[Any, ...], reported: tuple[str, ...] = ()
    ) -> Driver | None:
        """Machine code for these arguments, or None if it must run as plain Python."""
        return _kernel(self).specialised(*arguments) if IS_COMPILING else None

    @property
    def needs_policy(self) -> bool:
        """A control method that can do without one says so with `policy: Floats | None`."""
        parameter = self.parameters.get("policy")
        return self.kind == PREDICTION or (parameter is not None and parameter.annotation == Floats)

    def running(self) -> AbstractContextManager[None]:
        """Holds runs in plain Python."""
        return nullcontext()

    def new_run(self, seed: int, arguments: dict[str, Any]) -> Callable[..., Any]:
        """For one run in plain Python: a function of the leading arguments alone."""
        return partial(self.function, **arguments)


@cache
def _kernel(algorithm: Algorithm) -> Kernel[..., None]:
    return Kernel(algorithm.plain_driver(), algorithm.identity)


@cache
def builtin(kind: str, path: str) -> Algorithm:
    """The function `module.function` of rlbench.algorithms."""
    module, _, name = path.rpartition(".")
    return Algorithm(kind, getattr(importlib.import_module(f"rlbench.algorithms.{module}"), name))
