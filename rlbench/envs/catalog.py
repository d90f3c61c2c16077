"""From the `env:` node of a configuration to a problem."""

import dataclasses
import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlbench.envs.model import Mdp, Problem
from rlbench.envs.options import checked
from rlbench.errors import InputError, suggest


class UnknownEnvironment(InputError):
    """An id that Gymnasium does not know. `known` holds the ids that it does."""

    def __init__(self, message: str, known: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.known = known


def load_problem(options: Mapping[str, Any]) -> Problem:
    """Call `builder`, a `module.function` of this package, with the other options."""
    given = {key: value for key, value in options.items() if key != "about"}
    name, start = str(given.pop("name", "The environment")), given.pop("start", None)
    module, _, function = str(given.pop("builder")).partition(".")
    builder = getattr(importlib.import_module(f"rlbench.envs.{module}"), function)
    problem: Problem = builder(**checked(builder, given, name))
    return problem if start is None else _starting_at(problem, str(start), name)


def _starting_at(problem: Problem, start: str, name: str) -> Mdp:
    if not isinstance(problem, Mdp):
        raise InputError(f"env.start needs a table of transitions, and {name} has none.")
    if start not in problem.states:
        hint = suggest(start, problem.states)
        raise InputError(f"env.start: {name} has no state {start!r}. {hint}")
    index = problem.states.index(start)
    if not problem.action_counts[index]:
        raise InputError(f"env.start: {start!r} has no actions, so no episode can start there.")
    chances = np.zeros(len(problem.states))
    chances[index] = 1.0
    return dataclasses.replace(problem, start=chances)
