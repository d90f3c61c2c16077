"""Problems and runners for the DQN tests, with the defaults of conf/."""

import numpy as np
from omegaconf import OmegaConf

from rlbench.envs.from_gymnasium import gymnasium_problem
from rlbench.families.deep import KEYS
from rlbench.families.deep.runner import DqnRunner
from rlbench.sources import CONF

_ON_CARTPOLE = OmegaConf.merge(
    OmegaConf.load(CONF / "algo/dqn.yaml"), {"env": {"name": "cartpole"}}
)
CONFIG = OmegaConf.to_container(_ON_CARTPOLE, resolve=True)
DEFAULTS = {key: CONFIG[key] for key in KEYS if key in CONFIG}
BRIEF = {"steps": 200, "learning_starts": 50, "target_period": 20, "record_every": 100}
CARTPOLE = gymnasium_problem("CartPole-v1")


def keys_for(problem, **keys):
    limit = problem.time_limit or 100
    return DEFAULTS | {"gamma": 0.99, "record_every": None, "max_episode_steps": limit} | keys


def run(problem, seeds, **keys):
    """The layout, the block, and its scores by name."""
    runner = DqnRunner(problem, keys_for(problem, **keys))
    block = runner.run(np.array(seeds), raw=True)
    return runner.layout, block, dict(zip(runner.layout.scores, block.scores.T, strict=True))
