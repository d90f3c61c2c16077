"""A method of dynamic programming as a sweep sees it: its keys, and its runner."""

import inspect
from collections.abc import Mapping
from typing import Any

from rlbench.algorithms import dynamic_programming
from rlbench.engine.block import Keys, Runner
from rlbench.engine.family import Asked, Family, Method, refuse_varying
from rlbench.engine.truth import policies_of
from rlbench.envs.model import Log, Mdp, Problem, Stepped
from rlbench.errors import InputError
from rlbench.families.dynamic_programming.runner import SweepingRunner
from rlbench.families.tabular.initial import file_contents, is_initial_table
from rlbench.sources import digest


class SweepingMethod(Method):
    """Its function's arguments say what it needs: `pi` a policy, and `Q` that it optimises."""

    def __init__(self, family: Family, node: Mapping[str, Any]) -> None:
        super().__init__(family, node)
        self.function = getattr(dynamic_programming, node["function"])
        self.arguments = tuple(inspect.signature(self.function).parameters)

    def keys(self, problem: Problem, asked: Asked) -> dict[str, Any]:
        refuse_varying(problem, self.name, asked)
        if not isinstance(problem, Mdp):
            hint = " algo=batch_td solves the model that a log suggests." * isinstance(problem, Log)
            if isinstance(problem, Stepped) and problem.is_users:
                hint = " If it keeps one in `P`, add env.table=true."
            name = asked.config["env"]["name"]
            raise InputError(
                f"algo={self.name} needs a fixed table of transitions, and {name} has none.{hint}"
            )
        needs = {"eval_sweeps": "eval_sweeps", "policy": "pi", "regret": "Q"}
        names = [key for key in self.family.keys if needs.get(key, "V") in self.arguments]
        if is_initial_table(init := asked.config["init"]):
            names.remove("init")
        keys = {"init": init} | self.values(names, asked)
        defaults = {"init": 0.0, "policy": "uniform"}
        return {key: defaults.get(key) if value is None else value for key, value in keys.items()}

    def runner(self, problem: Problem, keys: Keys) -> Runner:
        assert isinstance(problem, Mdp)
        return SweepingRunner(self.function, self.arguments, problem, keys)

    def inputs(self, problem: Problem, keys: Keys) -> str:
        return digest(str(policies_of(problem, keys)), file_contents(keys["init"]))
