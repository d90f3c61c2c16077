"""Trains one stack of seeds. Everything in the engine that needs torch starts here."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from rlbench.algorithms.dqn.learning import dqn
from rlbench.algorithms.dqn.network import Network, Shape
from rlbench.algorithms.dqn.streams import Purpose
from rlbench.arrays import Floats, Ints, Singles
from rlbench.engine.meter import Meter
from rlbench.engine.seeding import seeding
from rlbench.envs.model import Mdp
from rlbench.errors import InputError
from rlbench.families.deep.cartpole import CartPoles
from rlbench.families.deep.copies import Copies
from rlbench.families.deep.evaluation import environment_seeds, greedy_returns
from rlbench.families.deep.metering import Metered
from rlbench.families.deep.recipe import Recipe
from rlbench.families.deep.stepped import DrawsWereShared, GymnasiumCopies, SharedGenerators

STATES_AT_ONCE = 64

_one_at_a_time = threading.Lock()  # torch's settings belong to the whole process


@dataclass(frozen=True)
class Trained:
    """The first axis of each array is the seed."""

    meter: Meter
    readings: dict[str, Floats]  # each [seed, mark]
    episodes: Ints
    weights: dict[str, Singles]
    table: Floats | None  # [seed, state, action], on a finite MDP


def train(recipe: Recipe, seeds: Ints) -> Trained:
    with torch_settings(), seeding(recipe.interface) as seeder:
        shared = SharedGenerators(seeder, recipe.interface.is_users)

        def copies(runs: Ints, time_limit: int) -> Copies:
            if recipe.interface.is_cartpole:
                return CartPoles(len(runs), time_limit)
            return GymnasiumCopies(recipe.interface, runs, time_limit, seeder, shared)

        while True:
            with suppress(DrawsWereShared):
                trained = _train(recipe, seeds, copies)
                shared.check()
                return trained


def _train(recipe: Recipe, seeds: Ints, copies: Callable[[Ints, int], Copies]) -> Trained:
    interface, hp, measures = recipe.interface, recipe.hp, recipe.measures
    # BLAS multiplies a single matrix with other code than a stack, and rounds differently.
    stack = np.repeat(seeds, 2) if len(seeds) == 1 else seeds
    shape = Shape(recipe.units, interface.one_hot, interface.legal, interface.is_masked)
    is_finite, points = isinstance(measures.problem, Mdp), set(measures.points.tolist())
    with ExitStack() as opened:
        envs = opened.enter_context(closing(copies(stack, measures.limit)))
        if recipe.eval_episodes:
            runs = np.repeat(stack, recipe.eval_episodes)
            eval_envs = opened.enter_context(closing(copies(runs, measures.eval_steps)))
        q = Network.random(shape, stack, torch.device(recipe.device))
        envs.reset(environment_seeds(stack, Purpose.ENVIRONMENT))
        metered = Metered(envs, measures)

        def play(t: int) -> dict[str, Any]:
            eval_envs.learn_from(envs)
            if measures.is_open_ended:
                caps = np.clip(2 * envs.longest, measures.eval_steps, measures.longest)
                eval_envs.time_limits[:] = np.repeat(caps, recipe.eval_episodes)
            returns, cut = greedy_returns(q, eval_envs, stack, t, measures.is_open_ended)
            return {"eval_return": returns, "truncated_evaluations": cut}

        marks = {t: mark for mark, t in enumerate(measures.marks.tolist())}
        readings: dict[str, Floats] = defaultdict(lambda: np.zeros((len(stack), len(marks))))
        for t in filter(marks.__contains__, dqn(q, metered, stack, hp)):
            metered.catch_up()
            found = {"reward_rate": metered.earned, "cumulative_regret": metered.regret}
            found["optimal_share"] = metered.optimal_steps
            if t in points:
                found |= measures.judge(_table(q), measures.gauges) if is_finite else {}
                found |= play(t) if recipe.eval_episodes else {}
            for name, values in found.items():
                readings[name][:, marks[t]] = values

        kept, weights, meter = slice(len(seeds)), _weights(q) | envs.saved(), metered.meter
        problem = measures.problem
        if isinstance(problem, Mdp) and problem.is_from_gymnasium and interface.legal is not None:
            weights["columns"] = np.tile(problem.columns.astype(np.float32), (len(stack), 1, 1))
        if interface.spaces:
            weights["spaces"] = np.tile(np.frombuffer(interface.spaces, np.uint8), (len(stack), 1))
        return Trained(
            meter._replace(
                curves=meter.curves[kept], tallies=meter.tallies[kept], counts=meter.counts[kept]
            ),
            readings={name: array[kept] for name, array in readings.items()},
            episodes=envs.ended[kept],
            weights={name: array[kept] for name, array in weights.items()},
            table=_table(q)[kept] if is_finite else None,
        )


def free_gpu_memory(device: str) -> int:
    """In bytes. Refuses a GPU that is not there."""
    if not torch.cuda.is_available():
        raise InputError(
            f"device={device}: torch {torch.__version__} finds no CUDA GPU here. Use device=cpu."
        )
    index, count = torch.device(device).index or 0, torch.cuda.device_count()
    if index >= count:
        raise InputError(f"device={device}: the GPUs here are cuda:0 to cuda:{count - 1}.")
    return torch.cuda.mem_get_info(index)[0]


def _weights(q: Network) -> dict[str, Singles]:
    """Named and shaped as in the state_dict of an nn.Sequential, after an axis of seeds."""
    weights = {}
    for i, layer in enumerate(q.layers):
        weights[f"{2 * i}.weight"] = layer.weight.mT.numpy(force=True).copy()
        weights[f"{2 * i}.bias"] = layer.bias[:, 0].numpy(force=True).copy()
    if q.shape.legal is not None:
        weights["legal"] = np.tile(q.shape.legal.astype(np.float32), (q.seed_count, 1, 1))
    return weights


def _table(q: Network) -> Floats:
    states = q.shape.units[0]
    parts = []
    for first in range(0, states, STATES_AT_ONCE):
        s = torch.arange(first, min(first + STATES_AT_ONCE, states), device=q.device)
        parts.append(q(s[:, None].expand(q.seed_count, -1, 1)).numpy(force=True).astype(float))
    return np.concatenate(parts, axis=1)


@contextmanager
def torch_settings() -> Iterator[None]:
    with _one_at_a_time, _torch_settings():
        yield


@contextmanager
def _torch_settings() -> Iterator[None]:
    """One thread, full precision and no denormals, then back to the caller's settings."""
    products = torch.backends.mkldnn.matmul, torch.backends.cuda.matmul  # type: ignore[attr-defined]
    threads, precisions = torch.get_num_threads(), [each.fp32_precision for each in products]
    # Torch can set this mode but not read it. Dead units' Adam moments sink to slow denormals.
    flushed = np.finfo(np.float32).smallest_subnormal * np.float32(1) == 0
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for each in products:
        each.fp32_precision = "ieee"
    try:
        with torch.inference_mode(), torch.autocast("cpu", enabled=False):
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(bool(flushed))
        for each, precision in zip(products, precisions, strict=True):
            each.fp32_precision = precision
