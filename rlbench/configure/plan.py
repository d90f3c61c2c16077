"""From a request to validated settings. All bad input is found here, before any work."""

import dataclasses
import itertools
import math
import pkgutil
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from hydra.core.override_parser.types import Glob

from rlbench.arrays import Ints
from rlbench.configure.arms import arms_of
from rlbench.configure.compose import Config, Resolver, composer_for
from rlbench.configure.request import Grid, Request, as_typed
from rlbench.configure.setting import Setting, cells_of, name_of
from rlbench.engine.family import Asked, Method
from rlbench.engine.generators import seeded_imports
from rlbench.engine.keys import ARM_KEYS, MAX_RUNS, MEANINGS, OPTION_KEYS, checked, spelled
from rlbench.envs.catalog import config_for, is_object, is_path, load_problem, options_of
from rlbench.envs.model import Problem
from rlbench.errors import InputError, UnknownEnvironment, suggest
from rlbench.families import FAMILIES, KEYS, family_of, own_method

MAX_SETTINGS = 100_000
# These configs serve env=FILE, env=ID and objects, and are no environments themselves.
TEMPLATES = ("mdp_file", "episode_file", "grid_file", "lake_file", "arrays", "gymnasium")
ADAPTERS = {family.group: family for family in FAMILIES if family.group}
UNADAPTED = "table"  # the config of such a group that leaves a method as it is
_TASK = ("gamma", "episodes", "max_episode_steps")
_OTHER_NAMES = MEANINGS | {"lambda": "lam", "runs": "seeds", "timesteps": "steps"}


@dataclass(frozen=True)
class Plan:
    request: Request
    settings: list[Setting]
    options: dict[str, Any]  # the OPTION_KEYS
    columns: list[str]  # the setting's columns in every table

    @property
    def out(self) -> Path | None:
        return Path(self.options["out"]).expanduser() if self.options["out"] else None


@seeded_imports()
def make_plan(request: Request) -> Plan:
    return _Planner(request).plan()


def is_own_algorithm(algo: Any) -> bool:
    return callable(algo) or re.search(r"\.py(:\w*)?$", str(algo)) is not None


class _Planner:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.composer = composer_for(request.config_dirs, request.config_name)
        self.resolve = Resolver()
        self.problems: dict[str, Problem] = {}
        self.settings: dict[str, Setting] = {}
        self.options: dict[str, Any] | None = None
        self.used = {"algo", "env", *ARM_KEYS, *OPTION_KEYS}
        self.configured: set[str] = set()  # unknown keys met in config files
        self.function_names: dict[Any, str] = {}
        self.own_methods: dict[Any, Method] = {}
        self.methods: dict[str, Method] = {}
        self.adapted: dict[tuple[int, str], Method] = {}
        self.disputed: list[str] = []
        self.runs = 0

    def plan(self) -> Plan:
        arms = [self._without_globs(arm) for arm in arms_of(self.request, self.composer)]
        sizes = [math.prod(len(arm[key]) for key in arm if key != "seed") for arm in arms]
        if sum(sizes) > MAX_SETTINGS:
            raise InputError(
                f"This sweep has {sum(sizes):,} settings; the limit is {MAX_SETTINGS:,}."
            )
        self.disputed = self._disputed(arms) if self.request.is_contest else []
        for arm in arms:
            self._add_arm(arm)
        given = list(dict.fromkeys(key for arm in arms for key in arm))
        self._refuse_unused([*given, *self.configured])
        assert self.options is not None
        settings = list(self.settings.values())
        columns = _columns(settings, given)
        if "label" in given or any(setting.label for setting in settings):
            _refuse_lookalikes(settings, columns)
        return Plan(self.request, settings, self.options, columns)

    def _disputed(self, arms: list[Grid]) -> list[str]:
        """The parts of the task on which the algorithms' own defaults disagree."""
        methods = [self._own_method(algo) for arm in arms for algo in arm.get("algo", ())]
        defaults = [
            {m.meanings.get(name, name): v for name, v in m.defaults.items()} if m else {}
            for m in methods
        ]
        return [key for key in _TASK if len({each.get(key) for each in defaults}) > 1]

    def _without_globs(self, arm: Grid) -> Grid:
        for key, (first, *_) in arm.items():
            if isinstance(first, Glob):
                names = [name for name in self.composer.choices(key) if name not in TEMPLATES]
                arm = arm | {key: first.filter(names)}
                if not arm[key]:
                    raise InputError(f"The glob for {key} matches no config.")
        return arm

    def _add_arm(self, arm: Grid) -> None:
        for key in ("seeds", *OPTION_KEYS):
            if len(arm.get(key, [])) > 1:
                advice = " To choose the seeds, use seed=." * (key == "seeds")
                raise InputError(f"{key} takes one value; it cannot be swept.{advice}")
        groups = {
            key: [self.resolve({key: name})[key] if _is_open(name) else name for name in arm[key]]
            for key in arm
            if self.composer.choices(key)
        }
        self.used.update(groups.keys() - ADAPTERS.keys())
        values = {key: arm[key] for key in arm if key not in groups}
        own = list(filter(None, map(self._own_method, groups.get("algo", ()))))
        taken = {key for method in own for key in method.own_keys}
        for name, key in (pair for method in own for pair in method.meanings.items()):
            if name in values and name not in taken:  # a budget, which is every algorithm's
                if key in values:
                    raise InputError(f"{name} is another name for {key}. Give only one of them.")
                values[key] = values.pop(name)
                self.used.add(name)
        if "measure" not in taken and all(isinstance(v, str) for v in values.get("measure", [0])):
            values["measure"] = [values["measure"]]  # several names are one list, and no sweep
        if "seeds" in arm:
            values.setdefault("seed", [None])  # rather than a config's
        seeds = None
        if not any(seed is None or _is_open(seed) for seed in values.get("seed", [None])):
            seeds = _distinct(
                np.array([checked("seed", s, KEYS) for s in values.pop("seed")], np.int64)
            )
        for choice in _product(groups):
            method, base = self._compose(choice)
            text = str(base) + str(values)
            self.used.update(re.findall(r"\$\{\s*(\w+)", text))
            for overrides in _product(values):
                config = _overridden(base, overrides)
                config = self._resolved(config, base) if "${" in text else config
                self._add_setting(
                    method, Asked(config, overrides, taken, self.request.is_rerun), seeds
                )

    def _resolved(self, config: Config, base: Config) -> Config:
        source = config["env"].pop("source", None)  # a path or a function, which stays as it is
        resolved = self.resolve(config)
        for prefix, before, after, defaults in (
            ("", config, resolved, base),
            ("env.", config["env"], resolved["env"], base["env"]),
        ):
            for key, value in after.items():
                default = defaults.get(key)
                is_text = key not in KEYS and isinstance(default, str) and not _is_open(default)
                if _is_open(before[key]) and isinstance(value, str) and not is_text:
                    after[key] = as_typed(prefix + key, value)
        if source is not None:
            resolved["env"]["source"] = source
        return resolved

    def _compose(self, choice: dict[str, Any]) -> tuple[Method, Config]:
        plain = {group: name for group, name in choice.items() if group not in ADAPTERS}
        method, config = self._compose_plain(plain)
        for group, family in ADAPTERS.items():
            chosen: Any = choice.get(group, config.get(group))  # a problem may bring its own
            adapter = pkgutil.resolve_name(family.method) if chosen else None
            if not (adapter and adapter.can_adapt(method)):
                self.used.update([group] * (group in choice and chosen in (UNADAPTED, None)))
                continue
            self.used.add(group)
            node: Any = chosen
            if chosen in self.composer.choices(group):
                method, config = self._compose_plain(plain | {group: chosen})
                node = config[group] | {"name": chosen}
            elif group in choice or not isinstance(chosen, dict):
                node = self._own_node(group, chosen)
            if "kind" in node:
                mark = (id(method), str(node))
                if mark not in self.adapted:
                    self.adapted[mark] = adapter(family, node, method)
                method = self.adapted[mark]
        return method, config

    def _own_node(self, group: str, source: Any) -> Config:
        """For a file or a function in place of one of the group's configs."""
        is_code, name = is_own_algorithm(source), self._name(source)
        if not (is_code or is_path(name)):
            hint = suggest(name, self.composer.choices(group))
            raise InputError(f"{group}={name} is not known. {hint}")
        name = "my_" * (name in self.composer.choices(group)) + name
        return {"name": name, "kind": "function" if is_code else "file", "source": source}

    def _compose_plain(self, choice: dict[str, Any]) -> tuple[Method, Config]:
        own = self._own_method(choice.get("algo"))
        if own:
            choice = choice | {"algo": own.template}
        env = choice.get("env")
        is_source = "env" in choice and (
            env in TEMPLATES or env not in self.composer.choices("env")
        )
        if is_source:
            choice = choice | {"env": self._template_for(env)}
        for group, name in choice.items():
            if name not in (known := self.composer.choices(group)):
                raise InputError(
                    f"{group}={spelled(name)} is not known. {suggest(str(name), known)}"
                )
        config = dict(self.composer.compose(*choice.items()))
        config.pop("hydra", None)  # the arms have taken it in
        for group in ("algo", "env"):
            if not isinstance(config.get(group), dict) or "name" not in config[group]:
                raise InputError(
                    f"The configuration has no {group} node. A config of your own starts with "
                    "`# @package _global_`, and builds on one of rlbench's through `defaults`."
                )
            # A user's config that builds on another goes by its own name.
            config[group] = config[group] | {"name": choice.get(group, config[group]["name"])}
        if is_source:
            config["env"] |= {"name": self._name(env), "source": env}
        self.configured.update(key for key in config if key not in KEYS)
        if own:
            meant = {name: own.meanings.get(name, name) for name in own.defaults}
            neutral = {name: config[key] for name, key in meant.items() if key in self.disputed}
            return own, {**config, **own.defaults, **neutral}
        node = config["algo"]
        if (spelling := str(node)) not in self.methods:
            self.methods[spelling] = family_of(node["kind"]).method_of(node)
        return self.methods[spelling], config

    def _own_method(self, algo: Any) -> Method | None:
        if not is_own_algorithm(algo):
            return None
        if algo not in self.own_methods:
            name = self._name(algo)
            is_taken = name in self.composer.choices("algo")
            self.own_methods[algo] = own_method(algo, "my_" * is_taken + name)
        return self.own_methods[algo]

    def _name(self, source: Any) -> str:
        """Functions often share a name, as lambdas and MDPs from arrays do."""
        if is_object(source) and source not in self.function_names:
            named = getattr(source, "func", source)  # a partial
            unnamed = type(source).__name__ if callable(source) else str(source)
            name = getattr(named, "__name__", unnamed)
            is_taken = name in self.function_names.values()
            self.function_names[source] = name + f"_{len(self.function_names) + 1}" * is_taken
        return self.function_names[source] if is_object(source) else spelled(source)

    def _template_for(self, source: Any) -> str:
        try:
            return config_for(source)
        except UnknownEnvironment as error:
            built_in = [name for name in self.composer.choices("env") if name not in TEMPLATES]
            hint = suggest(spelled(source), [*built_in, *error.known])
            raise InputError(f"env={spelled(source)} is not known. {hint}") from None

    def _problem(self, env: Config) -> Problem:
        mark = str(env)
        if mark not in self.problems:
            self.problems[mark] = load_problem(env)
        return self.problems[mark]

    def _add_setting(self, method: Method, asked: Asked, seeds: Ints | None) -> None:
        config = asked.config
        options = {key: checked(key, config[key], KEYS) for key in OPTION_KEYS}
        if self.options not in (None, options):
            differing = next(key for key in options if options[key] != (self.options or {})[key])
            raise InputError(f"{differing} must be the same for every setting of a sweep.")
        self.options = options

        problem = self._problem(config["env"])
        keys = method.keys(problem, asked)
        self.used.update(keys, method.own_keys)
        self.used.update(key for key in asked.given if key in KEYS and config[key] is None)
        if seeds is None:
            seed = checked("seed", config["seed"], KEYS)
            seeds = (
                np.arange(checked("seeds", config["seeds"], KEYS))
                if seed is None
                else np.array([seed])
            )
        label = checked("label", config.get("label"), KEYS)
        setting = Setting(method, config["env"], problem, keys, seeds, label)
        if twin := self.settings.get(setting.name):
            self.runs -= len(twin.seeds)
            setting = dataclasses.replace(twin, seeds=_distinct(np.append(twin.seeds, seeds)))
        self.settings[setting.name] = setting
        self.runs += len(setting.seeds)
        if self.runs > MAX_RUNS:
            raise InputError(f"This sweep has more runs than the limit of {MAX_RUNS:,}.")

    def _refuse_unused(self, keys: list[str]) -> None:
        for key in keys:
            if key in self.used or key.startswith("env."):
                continue
            settings = list(self.settings.values())
            first = settings[0]
            takes = f"{first.method.name} takes: {', '.join(first.keys)}."
            if key == "steps" and "episodes" in keys:
                if key not in self.request.values:  # an experiment's, which episodes= overrides
                    continue
                raise InputError("Give one budget: steps= or episodes=, not both.")
            if key in KEYS:
                names = ", ".join(dict.fromkeys(s.method.name for s in settings))
                raise InputError(f"{key} is not used by {names} on {first.env['name']}. {takes}")
            known = [*self.request.command_keys, *KEYS, *self.used, "experiment"]
            envs = {setting.env["name"]: setting.env for setting in settings}
            options = [f"env.{name}" for env in envs.values() for name in options_of(env)]
            meant = f"env.{key}" if f"env.{key}" in options else _OTHER_NAMES.get(key, key)
            hint = suggest(meant, [*known, *options], f"{takes} --help lists every key.")
            advice = f" Give it as {meant}=VALUE." * (meant in options)
            raise InputError(f"{key} is not a key. {hint}{advice}")


def _is_open(value: Any) -> bool:
    """Whether it holds an interpolation."""
    return isinstance(value, str) and "${" in value


def _distinct(seeds: Ints) -> Ints:
    """Ascending. np.unique hashes, which is many times slower on seeds that are nearly sorted."""
    seeds = np.sort(seeds, kind="stable")
    return seeds[np.diff(seeds, prepend=-1) > 0]


def _product(grid: Grid) -> Iterator[dict[str, Any]]:
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def _overridden(base: Config, overrides: dict[str, Any]) -> Config:
    config = base | {"env": dict(base["env"])}
    for key, value in overrides.items():
        if key in ("env.name", "env.builder", "env.source"):
            raise InputError(f"{key} is not an option. Choose the environment with env=.")
        node = config["env"] if key.startswith("env.") else config
        node[key.removeprefix("env.")] = value
    return config


def _refuse_lookalikes(settings: list[Setting], columns: list[str]) -> None:
    rows: dict[str, Setting] = {}
    for setting in settings:
        twin = rows.setdefault(name_of(cells_of(setting.description, columns)), setting)
        if twin is not setting:
            raise InputError(
                f"{twin.method.name} and {setting.method.name} would both be called "
                f"{setting.label or twin.label}. Give each arm a label of its own."
            )


def _columns(settings: list[Setting], given: list[str]) -> list[str]:
    """The keys with a value in some setting, less those that say nothing unless they differ."""
    families = [f for f in FAMILIES if any(setting.method.family is f for setting in settings)]
    declared = [pair for family in families for pair in family.keys.items()]
    quiet = {name for name, key in declared if key.is_quiet}
    values: dict[str, set[tuple[str, str]]] = {}
    for setting in settings:
        for key, value in setting.description.items():
            if value is not None or key in quiet:  # its default differs from a number
                scope = setting.env["name"] if key.startswith("env.") else ""
                values.setdefault(key, set()).add((scope, str(value)))

    def is_shown(key: str) -> bool:
        found = values.get(key, set())
        differs = len(found) > len({scope for scope, _ in found})
        if key.startswith("env."):
            return differs or key in given
        return differs if key in quiet else bool(found) and key != "label"

    return list(filter(is_shown, dict.fromkeys(("algo", "env", *dict(declared), *values, *given))))
