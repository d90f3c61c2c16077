"""A training function as a sweep sees it: its keys on a problem, and its runner."""

import logging
from collections.abc import Sequence
from typing import Any, cast

from rlbench.arrays import Ints
from rlbench.engine.block import Keys, Runner
from rlbench.engine.budget import complete
from rlbench.engine.family import Asked, Family, Method, refuse_varying
from rlbench.engine.keys import POLICIES, spelled
from rlbench.engine.seeding import refuse_unseeded
from rlbench.engine.truth import policies_of
from rlbench.engine.user.arguments import values_of
from rlbench.engine.user.loading import Loaded
from rlbench.envs.model import Log, Mdp, Problem, Stepped
from rlbench.envs.varying import Varying
from rlbench.errors import InputError
from rlbench.families.training_function import KEYS
from rlbench.families.training_function.control import ControlRunner
from rlbench.families.training_function.function import SHARED, TrainingFunction
from rlbench.families.training_function.prediction import PredictionRunner
from rlbench.families.training_function.probe import Probe, probe
from rlbench.families.training_function.returned import Kind
from rlbench.families.training_function.runner import TrainingRunner
from rlbench.families.training_function.training import Training
from rlbench.sources import digest

log = logging.getLogger(__name__)


class TrainingMethod(Method):
    def __init__(self, family: Family, own: Loaded) -> None:
        super().__init__(family, {"name": own.name})
        self.function = function = TrainingFunction(own)
        self.template = "td0" if function.seems_to_predict else "q_learning"
        self.defaults, self.is_from_python = function.defaults, not own.files
        self.own_keys = [key for key in function.keys if key not in SHARED]
        budgets = {name: key for key, name in function.budgets.items() if name != key}
        self.meanings = function.meanings | budgets
        self._probes: dict[Problem, Probe] = {}

    @property
    def is_users(self) -> bool:
        return True

    @property
    def aim(self) -> str:
        predicts = any(each.kind == Kind.V for each in self._probes.values())
        return "prediction" if predicts else "control"

    def keys(self, problem: Problem, asked: Asked) -> dict[str, Any]:
        if isinstance(problem, Log):
            raise InputError(f"algo={self.name} chooses its own actions, so it cannot use a log.")
        own = values_of(self.function, asked, {name: KEYS[name] for name in SHARED})
        for key in ("alpha", "epsilon"):
            if isinstance(own.get(key), str):
                raise InputError(f"algo={self.name} takes a number, not {key}={own[key]}.")
        names = ("gamma", self._budget(asked), "max_episode_steps", "burn_in", "record_every")
        keys = self.values(names, asked) | {key: own[key] for key in own if key in SHARED}
        keys |= {key: keys[key] or "uniform" for key in POLICIES if key in keys}
        if keys.get("episodes") == 0:
            raise InputError("episodes=0 leaves nothing to measure. Give 1 or more.")
        complete(problem, keys, {})
        keys = own | keys
        if problem not in self._probes:
            try:
                self._probes[problem] = probe(self._training(problem, keys))
            except InputError as error:
                raise InputError(f"algo={self.name}: {error}") from None
        if self._probes[problem].kind == Kind.V:
            refuse_varying(problem, self.name, asked)
        return keys | {k: v for k, v in self._measuring(problem, asked).items() if k not in keys}

    def _budget(self, asked: Asked) -> str:
        if list(self.function.budgets) == ["steps"]:
            if asked.config.get("steps") is None:
                raise InputError(f"algo={self.name} counts steps, so it needs steps=.")
            return "steps"
        is_unset = asked.config.get("steps") is None or "steps" in asked.taken
        return "episodes" if is_unset or "episodes" in asked.given else "steps"

    def _measuring(self, problem: Problem, asked: Asked) -> dict[str, Any]:
        """The keys of those measurements that what it returns allows."""
        (kind, yields, *_), is_finite = self._probes[problem], isinstance(problem, Mdp | Varying)
        if kind == Kind.V:
            keys = self.values(["policy", "watch_state"], asked)
            return keys | {"policy": keys["policy"] or "uniform"}
        has_tables = kind == Kind.Q and yields
        allowed = {"eval_steps": kind, "eval_episodes": kind and not is_finite}
        allowed |= {"regret": kind and is_finite, "watch_state": has_tables, "measure": True}
        keys = self.values([n for n in allowed if allowed[n] and n not in asked.taken], asked)
        curves = {"eval_return": kind and yields, "q_rms": has_tables}
        keys["measure"] = [n for n in keys.get("measure") or () if curves.get(n, True)] or None
        return {key: value for key, value in keys.items() if value is not None}

    def _training(self, problem: Problem, keys: Keys) -> Training:
        assert isinstance(problem, Mdp | Varying | Stepped)
        if isinstance(problem, Stepped):
            refuse_unseeded(problem)
        return Training(self.function, problem, {**keys, **policies_of(problem, keys)})

    def runner(self, problem: Problem, keys: Keys) -> Runner:
        found = self._probes[problem]
        if found.kind == Kind.V:
            return PredictionRunner(self._training(problem, keys), found)
        if found.kind and found.yields:
            keys = {**keys, "measure": ["eval_return", *keys.get("measure", ())]}
        return ControlRunner(self._training(problem, keys), found)

    def inputs(self, problem: Problem, keys: Keys) -> str:
        policies = policies_of(problem, keys)
        return digest(self.function.snapshot.hash, str(policies), str(self._probes[problem][:2]))

    def prepare(self, runs: Sequence[tuple[Runner, Ints]]) -> None:
        runners = [cast(TrainingRunner, runner) for runner, _ in runs]
        for reason in dict.fromkeys(filter(None, (each.probe.why_unscored for each in runners))):
            log.warning("Only the episodes of %s are scored, as %s.", self.name, reason)
        scored = [each.training.keys for each in runners if each.probe.kind in (Kind.Q, Kind.V)]
        for key in ("gamma", "policy"):
            values = dict.fromkeys(getattr(keys[key], "name", keys[key]) for keys in scored)
            if not self.function.takes(key) and values.keys() - {None, self.defaults.get(key)}:
                listed = ",".join(map(spelled, values))
                log.warning("%s takes no %s, and is scored at %s=%s.", self.name, key, key, listed)
