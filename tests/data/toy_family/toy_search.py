"""A family from outside rlbench: it guesses whole policies, and keeps the best one."""

from pathlib import Path

import numpy as np

from rlbench import exact
from rlbench.engine.block import Layout, Runner
from rlbench.engine.family import Family, Method
from rlbench.engine.keys import Key, number, positive
from rlbench.engine.quantities import Quantity


class SearchRunner(Runner):
    def __init__(self, problem, keys):
        self.problem, self.keys = problem, keys
        self.layout = Layout("guess", np.arange(1, keys["guesses"] + 1), ("best_value",))

    def run(self, seeds, raw):
        return self.layout.block(seeds, np.array([[self.search(seed)] for seed in seeds]), raw)

    def search(self, seed):
        mdp, rng, values = self.problem, np.random.default_rng(seed), []
        for _ in range(self.keys["guesses"]):
            weights = rng.random(mdp.legal.shape) ** self.keys["boldness"]
            policy = weights / weights.sum(axis=1, keepdims=True)
            values.append(mdp.start @ exact.policy_values(mdp, policy, 0.9))
        return np.maximum.accumulate(values)


class Search(Method):
    def runner(self, problem, keys):
        return SearchRunner(problem, keys)


FAMILY = Family(
    kinds=("search",),
    method="toy_search:Search",
    keys={
        "boldness": Key(number(0, 100), "how nearly deterministic a guess is"),
        "guesses": Key(positive, "how many policies to try", is_task=True),
    },
    quantities={
        "best_value": Quantity(
            "of the best policy so far",
            "higher",
            label="Best value found",
            heading="best value",
            spans=("final", "mean"),
            priority=1,
        )
    },
    axes={"guess": "Policies tried"},
    configs=Path(__file__).parent / "conf",
)
