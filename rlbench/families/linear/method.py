"""A tabular method with `features`, as a sweep sees it."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from rlbench.arrays import Ints
from rlbench.engine.block import Keys, Runner
from rlbench.engine.family import Asked, Family, Method
from rlbench.engine.truth import policies_of
from rlbench.envs.files import existing_file, read_text
from rlbench.envs.model import Problem
from rlbench.errors import InputError
from rlbench.families.linear.coding import Coding, coding_of
from rlbench.families.linear.control import LinearControlRunner
from rlbench.families.linear.own_features import load_features
from rlbench.families.linear.prediction import LinearPredictionRunner
from rlbench.families.tabular import CONTROL, PREDICTION
from rlbench.families.tabular.algorithm import is_estimate, is_table
from rlbench.families.tabular.initial import initial_table, is_initial_table
from rlbench.families.tabular.method import TabularMethod
from rlbench.sources import digest

_OPTIONS = {
    "groups": ("groups", "low", "high"),
    "tiles": ("tiles", "tilings", "low", "high"),
    "fourier": ("order", "low", "high"),
    "polynomial": ("order", "low", "high"),
}


class LinearMethod(Method):
    def __init__(self, family: Family, features: Mapping[str, Any], base: TabularMethod) -> None:
        super().__init__(family, base.node)
        self.base, self.features = copy.copy(base), dict(features)
        self.base.family = family
        self.defaults, self.own_keys, self.meanings = base.defaults, base.own_keys, base.meanings
        source = features.get("source")
        self.is_from_python = base.is_from_python or callable(source)
        if features.get("kind") == "function":
            self.features["function"] = load_features(features["source"], features["name"])
        self._codings: dict[tuple[Problem, str], Coding] = {}

    @staticmethod
    def can_adapt(base: Method) -> bool:
        return isinstance(base, TabularMethod) and (
            base.is_users or "features" in base.node.get("takes", ())
        )

    @property
    def is_users(self) -> bool:
        return self.base.is_users or "function" in self.features

    def keys(self, problem: Problem, asked: Asked) -> dict[str, Any]:
        keys = self.base.keys(problem, asked)
        options = (*_OPTIONS.get(self.features["kind"], ()), "weights")
        defaults = {f"features.{key}": self.features.get(key) for key in options}
        config = {**defaults, **asked.config}
        if (
            config["features.weights"] is not None
            and "init" in asked.given
            and config["init"] is not None
        ):
            if "features.weights" in asked.given:
                raise InputError("Give init= or features.weights=, not both.")
            config["features.weights"] = None
        names = [*defaults, *["watch_weights"] * (self.aim == PREDICTION)]
        names = [name for name in names if config.get(name) is not None]
        keys |= {"features": self.features["name"]}
        keys |= self.values(names, asked._replace(config=config))
        return keys | ({"init": None} if "features.weights" in keys else {})

    def runner(self, problem: Problem, keys: Keys) -> Runner:
        coding, algorithm = self._coding(problem, keys), self.base.algorithm
        self._refuse_what_needs_a_table(coding, keys)
        keys = {**keys, **policies_of(problem, keys), "features": coding}
        if is_initial_table(keys["init"]):
            keys["init"] = initial_table(keys["init"], problem, self.aim == CONTROL)[1]
        make = LinearPredictionRunner if self.aim == PREDICTION else LinearControlRunner
        return make(algorithm, problem, keys, self.base._reported(problem, keys))

    def _coding(self, problem: Problem, keys: Keys) -> Coding:
        own = {key: value for key, value in keys.items() if key.partition(".")[0] == "features"}
        if (mark := (problem, str(own))) not in self._codings:
            own["is_control"] = self.aim == CONTROL
            self._codings[mark] = coding_of(problem, self.features, own)
        return self._codings[mark]

    def _refuse_what_needs_a_table(self, coding: Coding, keys: Keys) -> None:
        algorithm, features = self.base.algorithm, f"features={keys['features']}"
        for name in filter(is_estimate, algorithm.parameters):
            raise InputError(f"{features} stands for one table, and this also takes {name}.")
        if keys.get("trace", "accumulating") != "accumulating" and not coding.is_binary:
            raise InputError(f"trace={keys['trace']} needs features that are 0 or 1.")
        is_counting = isinstance(keys.get("alpha"), str)
        is_one_hot = coding.is_binary and coding.active.feature.shape[1] == 1
        if is_counting and "trace" in keys and not is_one_hot:
            raise InputError(f"With traces over {features}, alpha must be a number.")
        if not coding.coder:
            return
        by_state = [
            f"{key}={keys[key]}" for key in ("alpha", "epsilon") if "N" in str(keys.get(key, ""))
        ]
        by_state += ["explore=ucb"] * (keys.get("explore") == "ucb")
        by_state += ["watch_state"] * (keys.get("watch_state") is not None)
        by_state += ["a table of initial values"] * is_initial_table(keys["init"])
        if not algorithm.reads_features:
            by_state += [f"the table {name}" for name in algorithm.parameters if is_table(name)]
        for what in by_state:
            raise InputError(f"{what} needs states to count, and these are continuous.")

    def inputs(self, problem: Problem, keys: Keys) -> str:
        node = self.features
        contents = node["function"].snapshot.hash if "function" in node else str(node)
        if node["kind"] == "file":
            contents = read_text(existing_file(node["source"]))
        return digest(self.base.inputs(problem, keys), contents)

    def prepare(self, runs: Sequence[tuple[Runner, Ints]]) -> None:
        self.base.prepare(runs)
