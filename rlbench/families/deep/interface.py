"""A problem as DQN sees it: environments to step, and what a network takes from them."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import gymnasium

from rlbench.arrays import Bools
from rlbench.engine.seeding import refuse_unseeded, seeding
from rlbench.envs.dynamics import CartPole
from rlbench.envs.gym_env import MdpEnv
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.errors import InputError
from rlbench.policy import Env, described_spaces


@dataclass(frozen=True, eq=False)
class Interface:
    make: Callable[[], Env]
    inputs: int
    actions: int
    one_hot: bool  # a state is one number: which of the inputs is 1
    legal: Bools | None = None  # [state, action], where some actions are not
    is_masked: bool = False  # a state ends in its action mask
    is_cartpole: bool = False
    is_users: bool = False
    spaces: bytes = b""  # for a saved policy, where its network does not tell them

    @property
    def state_size(self) -> int:
        return (1 if self.one_hot else self.inputs) + self.is_masked * self.actions


def interface_of(problem: Problem) -> Interface:
    if isinstance(problem, Mdp):
        # Where an episode has ended no action is taken, and no value is used.
        legal = problem.legal | (problem.action_counts == 0)[:, None]
        return Interface(
            partial(MdpEnv, problem),
            inputs=legal.shape[0],
            actions=legal.shape[1],
            one_hot=True,
            legal=None if legal.all() else legal,
        )
    assert isinstance(problem, Stepped)  # the plan refuses a log
    refuse_unseeded(problem)
    with seeding(problem), closing(problem.make()) as env:
        space, is_cartpole = env.observation_space, isinstance(problem.dynamics, CartPole)
        if not space.is_np_flattenable:
            raise InputError(f"dqn needs observations of a fixed size, and these are {space}.")
        # A user's environment may give a mask at any time.
        may_mask = not is_cartpole and (problem.is_users or "action_mask" in env.reset()[1])
        return Interface(
            problem.make,
            inputs=gymnasium.spaces.flatdim(space),
            actions=len(problem.actions),
            one_hot=isinstance(space, gymnasium.spaces.Discrete),
            is_masked=problem.is_masked and may_mask,
            is_cartpole=is_cartpole,
            is_users=problem.is_users,
            spaces=described_spaces(env, first_action=int(problem.actions[0])),
        )
