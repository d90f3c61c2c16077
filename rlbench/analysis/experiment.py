"""An experiment: a YAML file of arms, and a module with its claims and figures."""

import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from rlbench.analysis.claims import NOT_EVALUATED, Claim, judge
from rlbench.analysis.selection import Missing, among, replaced
from rlbench.configure.compose import Composer
from rlbench.configure.plan import Plan, make_plan
from rlbench.configure.request import Grid, Request
from rlbench.configure.setting import name_of
from rlbench.errors import InputError
from rlbench.families import KEYS
from rlbench.run.sweep import run_sweep
from rlbench.sources import CONF, digest
from rlbench.store.tables import TABLES, Tables

# Overriding these leaves a setting the one that a claim is about.
_INCIDENTAL_KEYS = [name for name, key in KEYS.items() if key.is_incidental]


@dataclass(frozen=True)
class Experiment:
    reference: str  # what `experiment=` was given: a name or a path
    file: Path
    config_dirs: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def is_built_in(self) -> bool:
        return self.file.resolve().parent == CONF / "experiment"

    def plan(self, overrides: Grid | None = None, command: str = "") -> Plan:
        values = {"experiment": [self.reference], **(overrides or {})}
        return make_plan(Request(values, [], self.config_dirs, command=command))

    def run(self, overrides: Grid | None = None) -> Tables:
        """The full tables, computed afresh in memory unless the overrides have `out`."""
        return run_sweep(self.plan(overrides))

    def claims(self, tables: Tables) -> pd.DataFrame:
        """Judges each claim on the settings that the file names, whatever else the tables hold."""
        if not all(own := self._own(tables)):
            settings, names = tables.settings[own], filter(tables.has, TABLES)
            tables = replaced(tables, {n: among(getattr(tables, n), settings) for n in names})
        with self.blamed():
            claims = judge(self.members(Claim), tables)
        if sum(own) < len(self._settings):
            is_open = claims["verdict"] == NOT_EVALUATED
            claims.loc[is_open, "measure"] = "the tables lack a setting that it is about"
        return claims

    def _own(self, tables: Tables) -> list[bool]:
        """Whether each setting of the tables is one that the file names."""
        return [_essence(each["config"]) in self._settings for each in tables.manifest["settings"]]

    @cached_property
    def _settings(self) -> set[str]:
        return {_essence(setting.description) for setting in self.plan().settings}

    @cached_property
    def module_file(self) -> Path | None:
        """NAME.py beside the YAML file, or in experiments/ beside the folder of configs."""
        folder = self.file.resolve().parent
        places = [folder] + [folder.parent.parent / "experiments"] * (folder.name == "experiment")
        return next(filter(Path.is_file, (place / f"{self.name}.py" for place in places)), None)

    @cached_property
    def module(self) -> dict[str, Any]:
        """The names that the module defines. An experiment need not have one."""
        if self.module_file is None:
            return {}
        name = f"rlbench_experiment_{digest(str(self.module_file))}"
        spec = importlib.util.spec_from_file_location(name, self.module_file)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        with self.blamed():  # compiled here, as a .pyc can miss an edit made in the same second
            exec(compile(self.module_file.read_bytes(), self.module_file, "exec"), vars(module))
        return vars(module)

    def members[T](self, kind: type[T]) -> list[T]:
        return [member for member in self.module.values() if isinstance(member, kind)]

    @contextmanager
    def blamed(self, tables: Tables | None = None) -> Iterator[None]:
        """Turns an error in the module's code into a message that points at its line.

        On `tables` of settings that it was not written for, the module is not at fault.
        """
        try:
            yield
        except InputError, Missing:
            raise
        except Exception as error:
            if tables and not all(self._own(tables)):
                raise Missing("it does not fit the overridden settings") from error
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(self.module_file)]
            place = f"{self.module_file}, line {lines[-1]}" if lines else self.module_file
            raise InputError(f"{place}: {type(error).__name__}: {error}") from error


def find_experiment(reference: str, config_dirs: tuple[str, ...] = ()) -> Experiment:
    return Experiment(reference, Composer(config_dirs).experiment_file(reference), config_dirs)


def experiment_names(config_dirs: tuple[str, ...] = ()) -> list[str]:
    return Composer(config_dirs).choices("experiment")


def _essence(description: dict[str, Any]) -> str:
    return name_of({k: v for k, v in description.items() if k not in _INCIDENTAL_KEYS})
