"""From what the user asked for, to a reference and the trials to run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from rlbench.configure.compose import Composer, Config
from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request
from rlbench.configure.setting import Setting
from rlbench.engine.block import Runner
from rlbench.engine.keys import MEANINGS, POLICIES, checked, is_number, spelled
from rlbench.engine.user.loading import loaded
from rlbench.envs.from_arrays import Mdp
from rlbench.envs.model import Log
from rlbench.errors import InputError, suggest
from rlbench.families import KEYS
from rlbench.families.linear.runner import LinearRunner
from rlbench.families.tabular import CONTROL, FAMILY
from rlbench.families.tabular.algorithm import Algorithm, builtin, is_estimate
from rlbench.families.tabular.runner import TabularRunner
from rlbench.families.tabular.user.algorithm import frozen
from rlbench.families.tabular.user.guards import USE_STEP_SIZE
from rlbench.families.training_function.function import TrainingFunction, is_training_function
from rlbench.verification.candidates import Freedom
from rlbench.verification.episode_function import EpisodeFunction
from rlbench.verification.experience import (
    BETAS,
    LAST,
    LONG_KEYS,
    STATES,
    TRIALS,
    Trial,
    large_script,
    long_script,
    script,
    scripted_policies,
)
from rlbench.verification.keys import OPTIONS
from rlbench.verification.recording import Solution
from rlbench.verification.submissions import name_of
from rlbench.verification.training_loop import TrainingLoop
from rlbench.verification.weights import scripted_features

MAX_STEPS, MAX_ENTRIES = 2_000, 5_000  # of a user's log; every step keeps a copy of the table

_TELLING = {"n", "lam", "behavior"}  # the keys that tell families of methods apart
# What a Workspace asks for besides. A watched state has batch TD solve after every episode.
_MEASURING = {"watch_state": "", "episodes": 1, "max_episode_steps": MAX_STEPS}
# Steps of the long episode. As the books define some methods, their time grows with its cube, or
# their product of probabilities underflows.
_LONG, _LESS_LONG = 1200, 110
_SLOW_AT_LENGTH = ("lambda_return", "lambda_return_sarsa", "true_online_td", "off_policy_mc")
_NUMBER = r"\d*\.\d+|\d+(?:e-\d+)?"
_NEW_EPSILON = re.compile(r"^ +[\w.]*eps\w* *([-*/]=|= .*[-*/(])", re.I | re.M)
_ASSIGNMENT = re.compile(rf"(\w+)[\"']?(?: *: *\w+)? *[=:] *({_NUMBER}) *(?=[,;)}}#\r\n])")


class Setup:
    def __init__(self, request: Request) -> None:
        given = {key: values[0] for key, values in request.values.items()}
        source, self.against = given.pop("algo"), given.pop("against", None)
        self.solution = _load(source)
        self.names = self.solution.names
        self._request = request
        configs = request.config_dirs, request.config_name
        self.methods, self._linear, self._unverifiable, self._defaults = built_ins(*configs)
        self._env = {key: given.pop(key) for key in list(given) if re.match(r"env\b", key)}
        self._features = {
            key: given.pop(key) for key in list(given) if re.match(r"features\b", key)
        }
        self._has_features = self._features.get("features", "table") != "table"
        if self._features and self.solution.is_whole_loop:
            raise InputError(
                f"{self.solution.name} is a whole training loop, with features of its own. "
                "features= is for a function of one episode, which is given V or Q."
            )
        is_gradient_td = self.against == "tdc" or (not self.against and "behavior" in self.names)
        self._varied = TRIALS | ({"beta": BETAS} if is_gradient_td else {})
        self._given = self._checked(given)
        self.own_values = self._own_values()
        if isinstance(self.solution, TrainingLoop):
            kind = self.methods[self.against].kind if self.against else None
            self.solution.prepare(self._first_trial, kind)

    def _first_trial(self, actions: Sequence[str]) -> Trial:
        keys = _MEASURING | {key: values[0] for key, values in self._varied.items()}
        keys |= self._given
        return Trial(script(0, actions), keys, scripted_policies(0, len(actions)))

    def is_tried_on_features(self, name: str) -> bool:
        is_asked = self._has_features or self.solution.reads_features
        return is_asked and name in self._linear

    def freedom(self, name: str = "") -> Freedom:
        untaken = self._varied.keys() - self.names.keys()
        untaken -= {"epsilon"} if self.solution.is_told_epsilon else set()
        return Freedom(
            open=untaken - self._given.keys(),
            held=untaken & self._given.keys(),
            may_choose=self.solution.is_whole_loop or self.against is None,
            changes_epsilon=bool(_NEW_EPSILON.search(self.solution.source)),
            has_features=self.is_tried_on_features(name),
        )

    def _own_values(self) -> dict[str, float]:
        """What its code sets for keys that it does not take, as in `ALPHA = 0.1`.

        Only a first guess: the search goes on to try its other numbers.
        """
        values: dict[str, float] = {}
        for name, text in _ASSIGNMENT.findall(self.solution.source):
            key, value = MEANINGS.get(name.lower(), name.lower()), float(text)
            if key in self.freedom().open and len(name) > 1 and name != "step" and 0 < value <= 1:
                values.setdefault(key, value)
        rates = ("alpha", "gamma", "lam", "epsilon", "beta")
        return {key: values[key] for key in rates if key in values}

    def numbers(self) -> set[float]:
        """Those in its code, and where it has values of its own, those that are assigned."""
        numbers = {each for each in self.solution.snapshot.constants if not isinstance(each, str)}
        if {"alpha", "gamma"} & {*self.freedom().open}:
            numbers |= set(map(float, re.findall(r"(?<![\w.])0?\.\d+", self.solution.source)))
        assigned = _ASSIGNMENT.findall(self.solution.source)
        return numbers | {int(text) for _, text in assigned if text.isdigit()}

    def _checked(self, given: dict[str, Any]) -> dict[str, Any]:
        meanings = {own: key for key, own in self.names.items()}
        known = [*self._varied, *POLICIES, *self.names.values()]
        values = {}
        for name, value in given.items():
            if name not in known:
                hint = suggest(
                    {"out": "csv"}.get(name, name), ["against", "env", "features", *OPTIONS, *known]
                )
                raise InputError(f"{name} is not a key of verify, nor of your function. {hint}")
            key = meanings.get(name, name)
            values[key] = checked(key, value, KEYS) if key in self._varied else value
        for key, own in self.names.items():
            is_set = key in (*self._varied, *POLICIES, *_MEASURING, *values)
            if not is_set and own not in self.solution.defaults:
                raise InputError(
                    f"{own} has no default. Give it one, add {own}=VALUE, or use rlbench's name "
                    f"for it: {', '.join((*TRIALS, *POLICIES))}."
                )
        if isinstance(values.get("epsilon"), str) or not is_number(values.get("init", 0)):
            raise InputError("verify needs epsilon and init to be numbers.")
        if (
            isinstance(values.get("alpha"), str)
            and "alpha" in self.names
            and not self.solution.follows_schedules
        ):
            raise InputError(f"alpha={values['alpha']}: {USE_STEP_SIZE}.")
        if values.keys() & POLICIES and not self._env:
            raise InputError("policy= and behavior= go with your own episodes: add env=FILE.csv.")
        return values

    def candidates(self) -> list[str]:
        """The method asked for, or else those that its name or its arguments suggest."""
        kind, tables = self.solution.kind, self.solution.tables
        if (name := self.against) is not None:
            if self.methods[name].kind != kind:
                has = "returns the table" if self.solution.is_whole_loop else "has the arguments"
                raise InputError(
                    f"{name} is a {self.methods[name].kind} method, "
                    f"but {self.solution.name} {has} of a {kind} method."
                )
            if self._has_features and name not in self._linear:
                raise InputError(
                    f"{name} does not take features. These do: {', '.join(self._linear)}."
                )
            missing = sorted(_estimates(self.methods[name]) - tables)
            if missing and not self.solution.is_whole_loop:
                raise InputError(f"against={name}: take the tables {' and '.join(missing)}.")
            return [name]
        alike = [
            name
            for name, method in self.methods.items()
            if method.kind == kind
            and _estimates(method) == tables
            and (name in self._linear or not self._has_features)
            and _TELLING & set(method.keys) == _TELLING & {*self.names, *self._given}
        ]
        *_, file, function = ["", *re.split(r"[/\\:]", self.solution.name.lower())]
        for text in (function, file):
            for name in sorted([*alike, *self._unverifiable], key=len, reverse=True):
                if re.search(f"(?<![a-z]){name.replace('_', '_?')}(?![a-z])", text):
                    if name in alike:
                        return [name]
                    raise InputError(
                        f"{self.solution.name} seems to be {name}, which verify does not know. "
                        "If it is another method, name that with against=."
                    )
        return sorted(alike, key=lambda name: len({*self.methods[name].keys} ^ {*self.names}))

    def keys_shown(self, name: str, trial: Trial) -> list[str]:
        reference = self.methods[name]
        used = {*reference.keys, *["epsilon"] * (name == "expected_sarsa")}
        used |= set() if self.solution.is_whole_loop else {"init"}
        used -= {"init"} if trial.coding else set()
        return [key for key in self._varied if key in used and trial.keys[key] is not None]

    def scripted_trials(self, name: str) -> list[Trial]:
        """A key that the function takes is varied, unless it was given."""
        reference, own_defaults = self.methods[name], self.solution.defaults
        fixed = {
            key: checked(key, self._defaults[key], KEYS)
            for key in ("lam", "n", "visit", "trace", "weighting")
            if key not in self.names
        }
        for key in {"lam", "n"} - set(reference.keys):  # such as lam=0 for a TD(0) with traces
            if self.names.get(key) in own_defaults:
                fixed[key] = own_defaults[self.names[key]]
        if "alpha" not in self.names:
            fixed["alpha"] = "1/N"
        fixed |= self.own_values
        actions = self.solution.actions
        trials = []
        for number, values in enumerate(zip(*self._varied.values(), strict=True)):
            keys = dict(zip(self._varied, values, strict=True)) | fixed
            # With traces there is more than one fair way to count updates.
            if number == 3 and self.solution.follows_schedules and "E" not in reference.parameters:
                keys["alpha"] = "1/N"
            policies = scripted_policies(number, len(actions))
            is_optional = own_defaults.get(self.names.get("policy", ""), 0) is None
            is_left_out = "policy" not in self.names or (is_optional and number % 2 == 0)
            if is_left_out and (name == "expected_sarsa" or "policy" not in reference.keys):
                policies["policy"] = None
            if self.solution.is_whole_loop and "behavior" not in self.names:  # it acts at random
                policies["behavior"] = np.full((len(STATES), len(actions)), 1 / len(actions))
            trials.append(Trial(script(number, actions), _MEASURING | keys | self._given, policies))
        if self.is_tried_on_features(name):  # a table hides most mistakes in a gradient
            trials += [self._on_features(name, *each) for each in enumerate(trials)]
        return trials

    def _on_features(self, name: str, number: int, trial: Trial) -> Trial:
        reference = self.methods[name]
        # Half of them have features that are 0 or 1, as it may replace its traces unasked.
        may_replace = trial.keys["trace"] != "accumulating" or number % 2 == 1
        coding, ramp = scripted_features(
            number, trial.log, "trace" in reference.keys and may_replace
        )
        start = trial.keys["init"] + ramp
        if reference.kind == CONTROL:
            start = start[:, None] + np.zeros(len(trial.log.actions))
        return replace(trial, coding=coding, start=start)

    def long_trial(self, name: str, template: Trial) -> Trial:
        log = long_script(_LESS_LONG if name in _SLOW_AT_LENGTH else _LONG, self.solution.actions)
        varied = {key: value for key, value in LONG_KEYS.items() if key in self.names}
        keys = {**template.keys, **varied, **self._given}
        return replace(template, log=log, keys=keys, is_watched=False)

    def large_trial(self, template: Trial) -> Trial:
        return replace(template, log=large_script(self.solution.actions), is_watched=False)

    def own_trials(self, name: str, template: Trial) -> list[Trial]:
        """The user's episodes or features, if any, with the values that a sweep would use."""
        if not self._env:
            return [self._on_own_features(name, template)] if self._features else []
        reference, defaults = self.methods[name], self.solution.defaults
        values = {key: defaults[own] for key, own in self.names.items() if own in defaults}
        values |= ({"alpha": "1/N"} if "alpha" not in self.names else {}) | self.own_values
        usable = (*reference.keys, "init", *["epsilon"] * (reference.kind == "control"))
        values = {key: value for key, value in (values | self._given).items() if key in usable}
        setting = self._setting({"algo": name} | self._env | values)
        log, source = setting.problem, setting.env["name"]
        if not isinstance(log, Log):
            raise InputError(f"env={source} holds no episodes. verify takes a CSV of them.")
        if len(log.state) > MAX_STEPS or log.legal.size > MAX_ENTRIES:
            raise InputError(
                f"{source} is too large for verify, which takes {MAX_STEPS:,} steps "
                f"and {MAX_ENTRIES:,} state-action pairs."
            )
        runner = setting.runner()
        assert isinstance(runner, TabularRunner)
        keys = {**template.keys, **{k: v for k, v in setting.keys.items() if k in self._varied}}
        keys["alpha"] = template.keys["alpha"] if keys["alpha"] is None else keys["alpha"]
        keys["epsilon"] = 0.1 if isinstance(keys["epsilon"], str) else keys["epsilon"]
        if (
            isinstance(keys["alpha"], str)
            and "alpha" in self.names
            and not self.solution.follows_schedules
        ):
            keys["alpha"] = template.keys["alpha"]
        return [_with_features(Trial(log, keys, runner.policies, source), runner)]

    def _on_own_features(self, name: str, template: Trial) -> Trial:
        """A sweep makes them, for a problem that has the script's states."""
        P = np.zeros((len(template.log.actions), len(STATES), len(STATES)))
        P[..., LAST] = 1
        problem = Mdp.from_arrays(P, np.zeros(len(STATES)), states=STATES, name="the test")
        held = {key: value for key, value in self._given.items() if key in ("init", "trace")}
        try:
            runner = self._setting({"algo": name, "env": problem} | held).runner()
        except InputError as error:
            raise InputError(
                f"{error} Without env=FILE.csv, verify's states are {', '.join(STATES[:LAST])}."
            ) from None
        return _with_features(template, runner)

    def _setting(self, values: Mapping[str, Any]) -> Setting:
        grid = {key: [value] for key, value in {**values, **self._features}.items()}
        (setting,) = make_plan(replace(self._request, values=grid)).settings
        return setting


def _with_features(trial: Trial, runner: Runner) -> Trial:
    if not isinstance(runner, LinearRunner):
        return trial
    if runner.first_weights.size > MAX_ENTRIES:
        raise InputError(
            f"These features make {runner.first_weights.size:,} weights, "
            f"and verify takes {MAX_ENTRIES:,}."
        )
    return replace(trial, coding=runner.coding, start=runner.first_weights)


def _load(source: Any) -> Solution:
    with loaded(source, name_of(source)) as own:
        if is_training_function(own.function):
            return TrainingLoop(TrainingFunction(own))
        return EpisodeFunction(frozen(own))


def _estimates(algorithm: Algorithm) -> set[str]:
    return set(filter(is_estimate, algorithm.parameters))


@cache
def built_ins(*configs: Any) -> tuple[dict[str, Algorithm], list[str], list[str], Config]:
    """The methods by name, those that take features, those left out, and the keys' defaults."""
    composer = Composer(*configs)
    nodes = {name: composer.compose(("algo", name))["algo"] for name in composer.choices("algo")}
    tabular = {name: node for name, node in nodes.items() if node["kind"] in FAMILY.kinds}
    left_out = [name for name, node in tabular.items() if not node.get("verifiable", True)]
    tabular = {name: node for name, node in tabular.items() if name not in left_out}
    methods = {name: builtin(node["kind"], node["function"]) for name, node in tabular.items()}
    linear = [name for name, node in tabular.items() if "features" in node.get("takes", ())]
    return methods, linear, left_out, composer.compose()


def checked_against(request: Request) -> str | None:
    methods, *_ = built_ins(request.config_dirs, request.config_name)
    name = request.values.get("against", [None])[0]
    if name is None or (isinstance(name, str) and name in methods):
        return name
    if name in Composer(request.config_dirs, request.config_name).choices("algo"):
        raise InputError(
            f"against={name} is no tabular method that verify knows: {', '.join(methods)}."
        )
    hint = suggest(spelled(name), methods)
    raise InputError(f"against={spelled(name)} is no tabular method. {hint}")
