"""A problem as DQN sees it: environments to step, and what a network takes from them."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial

import gymnasium

from rlbench.arrays import Bools
from rlbench.engine.dqn.cartpole import CartPoles, is_plain_cartpole
from rlbench.engine.dqn.environments import Copies, Factory, GymnasiumCopies
from rlbench.envs.gym_env import MdpEnv
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.errors import InputError


@dataclass(frozen=True, eq=False)
class Task:
    make: Factory
    inputs: int
    actions: int
    one_hot: bool  # a state is one number: which of the inputs is 1
    legal: Bools | None = None  # [state, action], where some actions are not
    is_cartpole: bool = False

    @property
    def state_size(self) -> int:
        return 1 if self.one_hot else self.inputs

    def copies(self, count: int, time_limit: int) -> Copies:
        if self.is_cartpole:
            return CartPoles(count, time_limit)
        return GymnasiumCopies(self.make, count, self.state_size, time_limit)


def task_of(problem: Problem) -> Task:
    if isinstance(problem, Mdp):
        # Where an episode has ended no action is taken, and no value is used.
        legal = problem.legal | (problem.action_counts == 0)[:, None]
        return Task(
            partial(MdpEnv, problem),
            inputs=legal.shape[0],
            actions=legal.shape[1],
            one_hot=True,
            legal=None if legal.all() else legal,
        )
    assert isinstance(problem, Stepped)  # the plan refuses a log
    with closing(problem.make()) as env:
        space = env.observation_space
        if not space.is_np_flattenable:
            raise InputError(f"dqn needs observations of a fixed size, and these are {space}.")
        return Task(
            problem.make,
            inputs=gymnasium.spaces.flatdim(space),
            actions=len(problem.actions),
            one_hot=isinstance(space, gymnasium.spaces.Discrete),
            is_cartpole=is_plain_cartpole(env),
        )
