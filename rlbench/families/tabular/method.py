"""A tabular method as a sweep sees it: its keys on a problem, and its runner."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from rlbench.arrays import Ints
from rlbench.engine.average import refuse_ending
from rlbench.engine.block import Keys, Runner
from rlbench.engine.budget import complete
from rlbench.engine.family import Asked, Family, Method, refuse_varying
from rlbench.engine.truth import has_certain_outcomes, policies_of
from rlbench.envs.model import Log, Mdp, Problem, Stepped
from rlbench.envs.varying import outline
from rlbench.errors import InputError
from rlbench.families.tabular import CONTROL, EXPLORING, PREDICTION
from rlbench.families.tabular.algorithm import Algorithm, builtin
from rlbench.families.tabular.control import ControlRunner
from rlbench.families.tabular.initial import file_contents, initial_table, is_initial_table
from rlbench.families.tabular.prediction import PredictionRunner
from rlbench.families.tabular.runner import YIELDING, TabularRunner
from rlbench.sources import digest

_SHARED = ("gamma", "max_episode_steps", "record_every", "init", "episodes", "burn_in")
PLAIN_STEPS = 10_000  # so many steps of a log, in all of a method's runs, beat the compiler

logger = logging.getLogger(__name__)


class TabularMethod(Method):
    def __init__(
        self, family: Family, node: Mapping[str, Any], algorithm: Algorithm | None = None
    ) -> None:
        super().__init__(family, node)
        self.algorithm = algorithm or builtin(node["kind"], node["function"])

    def keys(self, problem: Problem, asked: Asked) -> dict[str, Any]:
        self._refuse_unfit(problem, asked)
        keys = self._hyperparameters(asked)
        names = [name for name in self._keys_of_kind(asked) if name not in keys]
        if isinstance(problem, Log) and "policy" in names:
            names.remove("policy")  # whatever policy made the log is the one evaluated
        if "init" in names and is_initial_table(asked.config["init"]):
            names.remove("init")
            keys["init"] = asked.config["init"]
        keys |= self.values([*names, *self._set_by_choice(problem, asked)], asked)
        if "steps" in keys and "steps" not in asked.taken:
            del keys["episodes"]
        if "no_end" in self.node.get("needs", ()):
            refuse_ending(self.name, problem, keys)
            del keys["gamma"]

        if isinstance(problem, Log):
            self._complete_for_log(problem, keys)
        if "behavior" in keys:
            keys["behavior"] = keys["behavior"] or "uniform"
        if keys.get("policy", "") is None and self.algorithm.needs_policy:
            keys["policy"] = "uniform"
        if keys["init"] is None and problem.initial_values is None:
            keys["init"] = 0.0
        if keys.get("episodes") == 0 and self.aim == CONTROL:
            raise InputError("episodes=0 leaves nothing to measure. Give 1 or more.")
        complete(problem, keys, self.node.get("ignores", {}))
        return keys

    def _refuse_unfit(self, problem: Problem, asked: Asked) -> None:
        needs = self.node.get("needs", ())
        if self.aim == PREDICTION:
            refuse_varying(problem, self.name, asked)
        if "table" in needs and not isinstance(problem, Mdp):
            raise InputError(
                f"algo={self.name} starts episodes in any state, so it needs a problem with one "
                "table of transitions. glie_mc does without."
            )
        if "choices" in needs and isinstance(problem, Log):
            raise InputError(
                f"algo={self.name} weighs each action by the chance that it had of choosing it, "
                "so it cannot use a log."
            )

    def _keys_of_kind(self, asked: Asked) -> tuple[str, ...]:
        if self.aim == PREDICTION:
            return *_SHARED, "policy", "watch_state", "flip_at"
        return *_SHARED, *self._exploring(asked), "watch_action", "regret"

    def _exploring(self, asked: Asked) -> tuple[str, ...]:
        """`explore`, if it is set, and the keys of that way."""
        if self.node.get("exploring_starts"):
            return ()
        if "explore" in asked.taken or asked.config.get("explore") is None:
            return EXPLORING["epsilon_greedy"]
        return "explore", *EXPLORING[self.values(["explore"], asked)["explore"]]

    def _hyperparameters(self, asked: Asked) -> dict[str, Any]:
        return self.values(self.algorithm.keys, asked)

    def _set_by_choice(self, problem: Problem, asked: Asked) -> Collection[str]:
        """The keys that a setting has only if they are set."""
        names = ["steps"] * ("episodes" not in asked.given)
        if self.aim == CONTROL:
            names += ["watch_state", "measure"] + ["eval_steps"] * (not isinstance(problem, Log))
            names += ["eval_episodes"] * isinstance(problem, Stepped)
        yielded = set(YIELDING).intersection(asked.taken)
        return [
            name for name in names if asked.config.get(name) is not None and name not in yielded
        ]

    def _complete_for_log(self, log: Log, keys: dict[str, Any]) -> None:
        if not log.has_actions and (self.aim == CONTROL or "behavior" in keys):
            raise InputError(f"algo={self.name} needs actions, and these episodes have none.")
        for need in self.node.get("needs", ()):
            if need in log.lacks and (need != "discount" or keys["gamma"] == 1):
                raise InputError(f"algo={self.name} needs {log.lacks[need]}")
        if keys.get("behavior", "") is None:
            raise InputError(
                f"algo={self.name} needs the policy that made these episodes. "
                "Give behavior=uniform, or behavior=FILE.csv."
            )
        lengths = np.diff(log.first_step)
        keys["max_episode_steps"] = keys["max_episode_steps"] or int(lengths.max())
        budget, held = "episodes", len(lengths)
        if "episodes" not in keys:
            budget, held = "steps", lengths.clip(max=keys["max_episode_steps"]).sum()
        keys[budget] = held if keys[budget] is None else keys[budget]
        if keys[budget] > held:
            raise InputError(f"{budget}={keys[budget]}, but the log holds only {held:,}.")

    def runner(self, problem: Problem, keys: Keys) -> Runner:
        keys = {**keys, **policies_of(problem, keys)}
        if is_initial_table(keys["init"]):
            problem, keys["init"] = initial_table(keys["init"], problem, self.aim == CONTROL)
        make = PredictionRunner if self.aim == PREDICTION else ControlRunner
        return make(self.algorithm, problem, keys, self._reported(problem, keys))

    def _reported(self, problem: Problem, keys: Keys) -> dict[str, str]:
        return {}

    def inputs(self, problem: Problem, keys: Keys) -> str:
        policies = policies_of(problem, keys)
        return digest(self.algorithm.identity, str(policies), file_contents(keys["init"]))

    def prepare(self, runs: Sequence[tuple[Runner, Ints]]) -> None:
        on_logs = [(r, seeds) for r, seeds in runs if isinstance(r.problem, Log)]
        steps = sum(len(seeds) * len(getattr(r.problem, "state", ())) for r, seeds in on_logs)
        for runner, _ in on_logs:
            assert isinstance(runner, TabularRunner)
            runner.is_worth_compiling = steps > PLAIN_STEPS
        problems = {runner.problem for runner, _ in runs}
        if (
            "planning" in self.algorithm.keys
            and not self.is_users
            and any(map(_is_random, problems))
        ):
            logger.warning(
                "Warning: %s plans with the last outcome of each action, and here outcomes are "
                "random. Its values will chase them; see docs/planning.md.",
                self.name,
            )
        if self.is_users and any("order" in getattr(r.problem, "lacks", ()) for r, _ in runs):
            logger.warning(
                "Warning: the log's rows are in no order, so %s gets one step at a time. That is "
                "right for TD(0) and Q-learning, but not for SARSA, traces or Monte Carlo.",
                self.name,
            )


def _is_random(problem: Problem) -> bool:
    return (mdp := outline(problem)) is not None and not has_certain_outcomes(mdp)
