"""A problem from a Gymnasium id, or from a function that returns an environment."""

import dataclasses
import importlib
import operator
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.envs import registration

from rlbench.envs.classic_control import dynamics_of
from rlbench.envs.gym_env import MdpEnv
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.envs.observations import axis_of, binned_states, box_of, discrete_states
from rlbench.envs.options import checked
from rlbench.envs.tables import check_size, every_action
from rlbench.envs.toy_text import follows_its_table, runs_as, table_of
from rlbench.envs.wrappers import layers_of
from rlbench.errors import InputError, UnknownEnvironment, suggest
from rlbench.signatures import parameters_of

Env = gymnasium.Env[Any, Any]

# These change nothing that a learner sees, except that TimeLimit ends episodes.
_BOOKKEEPING = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
)
_STEP_FOR_STEP = (
    gymnasium.Wrapper.step,
    gymnasium.ObservationWrapper.step,
    gymnasium.RewardWrapper.step,
    gymnasium.ActionWrapper.step,
)
_OURS = ("bins", "mask", "table")
_REWARDS = {"CartPoleEnv": (1.0, 1.0), "MountainCarEnv": (-1.0, -1.0), "AcrobotEnv": (-1.0, 0.0)}
_CONTINUOUS = (
    "Its observations are continuous, and a table needs states. "
    "Give features=tiles, bin them with env.bins=, or use algo=dqn."
)


def find_spec(env_id: str) -> registration.EnvSpec:
    """Look up `Id-v0`, `Id` for its newest version, or `module:Id-v0`."""
    module, _, name = env_id.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except Exception as error:
            raise InputError(f"{env_id}: cannot import {module}: {error}") from error
    versions = [
        spec
        for spec in gymnasium.registry.values()
        if name in (spec.id, registration.get_env_id(spec.namespace, spec.name, None))
    ]
    if not versions:
        known = tuple(gymnasium.registry)
        raise UnknownEnvironment(f"Gymnasium has no {name!r}. {suggest(name, known)}", known)
    return max(versions, key=lambda spec: spec.version or 0)


def creator_of(source: Any) -> Any:
    """What takes the environment's options: the factory, or the entry point of the id."""
    creator = source if callable(source) else find_spec(source).entry_point
    if isinstance(creator, str):
        return _attempt(partial(registration.load_env_creator, creator), source)
    return creator


def gymnasium_problem(
    source: Any, bins: Any = None, low: Any = None, high: Any = None, **keywords: Any
) -> Problem:
    """An Mdp where the environment's table is the whole truth, and otherwise Stepped."""
    mask, table = _our_flag("mask", source, keywords), _our_flag("table", source, keywords)
    name, factory = _factory(source, keywords)
    with closing(_made(factory, name)) as env, closing(_made(factory, name)) as twin:
        if env.unwrapped is twin.unwrapped:
            raise InputError(f"{name} must return a new environment each time that it is called.")
        if not isinstance(env.action_space, spaces.Discrete):
            raise InputError(f"{name} has actions in {env.action_space}; they must be Discrete.")
        space = env.observation_space
        if not isinstance(space, spaces.Box) and any(x is not None for x in (bins, low, high)):
            raise InputError(f"env.bins, env.low and env.high need a Box, and {name} has {space}.")

        layers = layers_of(env)
        limits = [each._max_episode_steps for each in layers if type(each) is wrappers.TimeLimit]
        time_limit = min(limits, default=None)
        is_plain, mdp = all(type(layer) in _BOOKKEEPING for layer in layers), None
        if is_plain and table is not False:
            mdp = _table(env.unwrapped, twin.unwrapped, name, bool(mask))
        if table and not mdp:
            from rlbench.envs.own_table import checked_table  # scipy.stats is slow to import

            _refuse_another_table(env.unwrapped, twin.unwrapped, name)
            mdp = _attempt(
                partial(checked_table, _without_bookkeeping(env), name, bool(mask)), name
            )
        if mdp:
            make = None if mask else partial(_bare, factory)
            return dataclasses.replace(mdp, time_limit=time_limit or mdp.time_limit, make=make)

        width, states, encode, why_no_states = int(env.action_space.n), None, None, _CONTINUOUS
        check_size(1, width, name)
        box = None
        if isinstance(space, spaces.Box):
            box = box_of(space, bins, low, high)
            if bins is not None:
                states, encode = binned_states(space, box)
                check_size(states.size, width, name)
        else:
            try:
                numbered = discrete_states(space, name)
                check_size(numbered[0].size, width, name)
                states, encode = numbered
            except InputError as error:  # a network can take them all the same
                why_no_states = str(error)
        home = type(env.unwrapped).__module__.partition(".")[0]
        is_users = callable(source) or not (is_plain and home in ("gymnasium", "rlbench"))
        known = _REWARDS.get(type(env.unwrapped).__name__) if not (is_users or keywords) else None
        return Stepped(
            states=states or (),
            actions=tuple(map(str, axis_of(env.action_space))),
            action_ids=every_action(np.ones(states.size if states else 0, np.bool_), width),
            time_limit=time_limit,
            make=partial(_bare, factory),
            encode=encode,
            why_no_states=why_no_states,
            is_masked=mask is not False,
            is_users=is_users,
            solved=_solved(env.unwrapped.spec, layers),
            rewards=known or (-np.inf, np.inf),
            box=box,
            dynamics=dynamics_of(env.unwrapped) if is_plain else None,
        )


def _our_flag(key: str, source: Any, keywords: dict[str, Any]) -> bool | None:
    """Takes it out of the keywords, unless the environment has an argument of that name."""
    if key not in keywords or key in parameters_of(creator_of(source)):
        return None
    if not isinstance(flag := keywords.pop(key), bool | None):
        raise InputError(f"env.{key} must be true or false, not {flag!r}.")
    return flag


def _solved(spec: Any, layers: list[Any]) -> tuple[float, int | None] | None:
    """A threshold is for the rewards and the time limit that it was registered with."""
    registered = gymnasium.registry.get(spec.id, spec) if spec else None
    if not registered or not all(map(_keeps_rewards, layers)):
        return None
    if any(
        "reward" in key and v != registered.kwargs.get(key, False) for key, v in spec.kwargs.items()
    ):
        return None
    threshold = registered.reward_threshold
    return None if threshold is None else (threshold, registered.max_episode_steps)


def _keeps_rewards(layer: Any) -> bool:
    if not isinstance(layer, gymnasium.RewardWrapper):
        return not isinstance(layer, wrappers.NormalizeReward)
    with suppress(Exception):  # it may need an episode in progress
        return all(layer.reward(r) == r for r in (-100.0, -1.0, 0.0, 0.5, 1.0, 100.0))
    return False


def _factory(source: Any, keywords: dict[str, Any]) -> tuple[str, Callable[[], Any]]:
    if callable(source):
        name = getattr(source, "__name__", "The environment's factory")
        return name, partial(source, **checked(source, keywords, name, also=_OURS))
    if not isinstance(source, str):
        raise InputError(
            "Give a Gymnasium id, as in env=FrozenLake-v1, or a function that returns an "
            f"environment, not {source!r}."
        )
    spec = find_spec(source)
    limit = keywords.pop("max_episode_steps", None)
    if (creator := creator_of(source)) is not None:
        keywords = checked(creator, keywords, source, also=(*_OURS, "max_episode_steps"))
    return source, partial(gymnasium.make, spec, limit, disable_env_checker=True, **keywords)


def _attempt(call: Callable[[], Any], name: str) -> Any:
    try:
        return call()
    except InputError:
        raise
    except Exception as error:  # other people's code, which may raise anything
        raise InputError(f"Cannot make {name}: {type(error).__name__}: {error}") from error


def _made(factory: Callable[[], Any], name: str) -> Env:
    env = _attempt(factory, name)
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"{name} must return a gymnasium.Env, not {type(env).__name__}.")
    if not (hasattr(env, "action_space") and hasattr(env, "observation_space")):
        raise InputError(f"{name} must set action_space and observation_space.")
    return env


def _table(env: Any, twin: Any, name: str, is_masked: bool) -> Mdp | None:
    if runs_as(env, MdpEnv):
        mdp: Mdp = env.mdp
        return mdp
    if not follows_its_table(env):
        return None
    _refuse_another_table(env, twin, name)
    table: Mdp = _attempt(lambda: table_of(env, name, is_masked, env.initial_state_distrib), name)
    return table


def _refuse_another_table(env: Any, twin: Any, name: str) -> None:
    tables = getattr(env, "P", None), getattr(twin, "P", None)
    if not _attempt(lambda: np.all(tables[0] == tables[1]), name):
        raise InputError(
            f"{name} is different each time that it is made, so no run could be repeated. "
            "Fix its map, or the seed that draws it."
        )


def _bare(factory: Callable[[], Env]) -> Env:
    """A new environment without its time limit and checks, and with actions from 0."""
    env = _without_bookkeeping(factory())
    actions = axis_of(env.action_space)
    if actions.start == 0:
        return env
    shift = partial(operator.add, actions.start)
    return wrappers.TransformAction(env, shift, spaces.Discrete(len(actions)))


def _without_bookkeeping(env: Any) -> Env:
    """Stops at a wrapper with its own `step`, which may skip steps or react to the time limit."""
    if type(env) in _BOOKKEEPING:
        return _without_bookkeeping(env.env)
    if type(env).step in _STEP_FOR_STEP:
        env.env = _without_bookkeeping(env.env)
    bare: Env = env
    return bare
