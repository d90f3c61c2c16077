"""One validated setting, and the runner for it."""

import dataclasses
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rlbench.arrays import Ints
from rlbench.configure.mappings import MAPPING_KEYS, abridged_mapping
from rlbench.engine.block import Keys, Runner
from rlbench.engine.family import Method
from rlbench.engine.generators import seeded_imports
from rlbench.engine.keys import Key, spelled
from rlbench.engine.locations import LOADED, is_own_file, own_modules
from rlbench.envs.catalog import is_object
from rlbench.envs.model import Problem, Stepped
from rlbench.errors import InputError
from rlbench.sources import digest


@dataclass(frozen=True)
class Setting:
    method: Method
    env: Keys  # the `env` node: name, builder and options
    problem: Problem
    keys: Keys  # only those that it uses
    seeds: Ints  # ascending
    label: str | None = None

    def __str__(self) -> str:
        return f"algo={self.method.name} env={self.env['name']}"

    @cached_property
    def description(self) -> dict[str, Any]:
        """The overrides that give this setting, less its seeds."""
        options = {
            f"env.{key}": value
            for key, value in self.env.items()
            if key not in ("name", "builder", "about", "source")
        }
        label = {"label": self.label} if self.label else {}
        return {"algo": self.method.name, "env": self.env["name"], **self.keys, **options, **label}

    def declared(self, key: str) -> Key | None:
        """None for a key of a user's own, even if its family has one of that name."""
        return None if key in self.method.own_keys else self.method.family.keys.get(key)

    @cached_property
    def name(self) -> str:
        """Tells settings apart as the user does, whatever the code and the files now hold."""
        return name_of(self.description)

    @property
    def from_python(self) -> list[str]:
        """The keys that were given as objects, which no override can name again."""
        given = {"algo": self.method.is_from_python, "env": is_object(self.env.get("source"))}
        return [key for key in given if given[key]]

    @property
    def has_users_code(self) -> bool:
        return self.method.is_users or (isinstance(self.problem, Stepped) and self.problem.is_users)

    def inputs(self) -> str:
        """A hash of its input files. A user's code may read more than is hashed here."""
        return digest(self.method.inputs(self.problem, self.keys), _problem_digest(self.problem))

    def runner(self) -> Runner:
        """Raises InputError if the algorithm cannot run on the problem."""
        try:
            return self.method.runner(self.problem, self.keys)
        except InputError as error:
            raise InputError(f"{self}: {error}") from None


def cells_of(description: Keys, columns: list[str]) -> dict[str, Any]:
    """How a setting stands in the tables."""
    cells = {key: description.get(key) for key in columns}
    for key in MAPPING_KEYS.intersection(columns):
        if isinstance(mapping := cells[key], dict):
            cells[key] = abridged_mapping(mapping)
    return cells | {"algo": description.get("label") or description["algo"]}


def name_of(description: Keys) -> str:
    return " ".join(f"{key}={spelled(description[key])}" for key in sorted(description))


@lru_cache(maxsize=4)
def _problem_digest(problem: Problem) -> str:
    if isinstance(problem, Stepped):
        return _stepped_digest(problem)
    fields = [getattr(problem, field.name) for field in dataclasses.fields(problem)]
    arrays = [array.tobytes() for array in fields if isinstance(array, np.ndarray)]
    return digest(*arrays, str(list(problem.states)), str(list(problem.actions)))


def _stepped_digest(problem: Stepped) -> str:
    """Its classes' files, the modules beside them and its data, as an edit may show in few runs."""
    from rlbench.envs.wrappers import layers_of

    with closing(problem.make()) as env:
        classes = [
            kind for layer in (*layers_of(env), env.unwrapped) for kind in type(layer).__mro__
        ]
    modules = (sys.modules.get(kind.__module__) for kind in classes)
    files = [Path(getattr(module, "__file__", None) or "") for module in modules]
    folders = {file.parent for file in files if is_own_file(str(file))}
    for name, module in sorted(own_modules().items()):
        file = Path(getattr(module, "__file__", None) or "")
        if name not in ("__main__", "__mp_main__", LOADED) and folders.intersection(file.parents):
            files.append(file)
    sources = (file.read_bytes() for file in dict.fromkeys(files) if file.is_file())
    return digest(*sources, _held_data(problem) if problem.is_users else "")


def _held_data(problem: Stepped) -> str:
    """Of a new environment, with the globals that it uses. Empty unless two of them agree."""
    from rlbench.engine.user.snapshot import digest_of

    found = set()
    for _ in range(2):
        with suppress(Exception), seeded_imports(), closing(problem.make()) as env:
            found.add(digest_of(env))
    return found.pop() if len(found) == 1 else ""
