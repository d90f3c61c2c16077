"""A deep method as a sweep sees it: its keys on a problem, and its runner."""

from typing import Any

from rlbench.engine.block import Keys, Runner
from rlbench.engine.budget import complete
from rlbench.engine.family import Asked, Method, refuse_varying
from rlbench.engine.measures import EVAL_EPISODES
from rlbench.envs.model import Log, Mdp, Problem
from rlbench.errors import InputError

_BY_CHOICE = ("burn_in", "watch_state", "measure")  # a setting has these only if they are set


class DeepMethod(Method):
    @property
    def aim(self) -> str:
        return "control"

    def keys(self, problem: Problem, asked: Asked) -> dict[str, Any]:
        if isinstance(problem, Log):
            raise InputError(f"algo={self.name} chooses its own actions, so it cannot use a log.")
        refuse_varying(problem, self.name, asked)
        is_finite = isinstance(problem, Mdp)
        unset = {name for name in _BY_CHOICE if asked.config.get(name) is None}
        unset |= {"measure"}.intersection(asked.taken) | (
            {"watch_state"} if not is_finite else set()
        )
        keys = self.values([name for name in self.family.keys if name not in unset], asked)
        if not is_finite:
            keys["eval_episodes"] = keys["eval_episodes"] or EVAL_EPISODES
        elif not (asked.is_rerun and "eval_episodes" in asked.given):  # format 1 sampled there too
            keys["eval_episodes"] = None
        complete(problem, keys, self.node["ignores"])
        return keys

    def runner(self, problem: Problem, keys: Keys) -> Runner:
        from rlbench.families.deep.runner import DqnRunner

        return DqnRunner(problem, keys)
