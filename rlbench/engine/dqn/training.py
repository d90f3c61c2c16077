"""Trains one stack of seeds. Everything in the engine that needs torch starts here."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import numpy as np
import torch

from rlbench.algorithms.dqn.learning import dqn
from rlbench.algorithms.dqn.network import Network, Shape
from rlbench.algorithms.dqn.streams import Purpose
from rlbench.arrays import Floats, Ints, Singles
from rlbench.engine.dqn.cartpole import CartPoles
from rlbench.engine.dqn.environments import Copies
from rlbench.engine.dqn.evaluation import environment_seeds, greedy_returns
from rlbench.engine.dqn.job import Job
from rlbench.engine.dqn.stepped import DrawsWereShared, GymnasiumCopies, SharedGenerators
from rlbench.engine.seeding import seeding
from rlbench.errors import InputError

STATES_AT_ONCE = 64

_one_at_a_time = threading.Lock()  # torch's settings belong to the whole process


@dataclass(frozen=True)
class Trained:
    """The first axis of each array is the seed."""

    returns: Floats  # [seed, point]
    cut: Ints  # evaluation episodes
    episodes: Ints
    truncated: Ints
    weights: dict[str, Singles]
    table: Floats | None  # [seed, state, action], where it was asked for


def train(job: Job, seeds: Ints, with_table: bool) -> Trained:
    with torch_settings(), seeding(job.task) as seeder:
        shared = SharedGenerators(seeder, job.task.is_users)

        def copies(runs: Ints, time_limit: int) -> Copies:
            if job.task.is_cartpole:
                return CartPoles(len(runs), time_limit)
            return GymnasiumCopies(job.task, runs, time_limit, seeder, shared)

        while True:
            with suppress(DrawsWereShared):
                trained = _train(job, seeds, with_table, copies)
                shared.check()
                return trained


def _train(
    job: Job, seeds: Ints, with_table: bool, copies: Callable[[Ints, int], Copies]
) -> Trained:
    task, hp = job.task, job.hp
    # BLAS multiplies a single matrix with other code than a stack, and rounds differently.
    stack = np.repeat(seeds, 2) if len(seeds) == 1 else seeds
    shape = Shape(job.units, task.one_hot, task.legal, task.is_masked)
    with (
        closing(copies(stack, job.time_limit)) as envs,
        closing(copies(np.repeat(stack, job.eval_episodes), job.eval_steps)) as eval_envs,
    ):
        q = Network.random(shape, stack, torch.device(job.device))
        envs.reset(environment_seeds(stack, Purpose.ENVIRONMENT))

        def evaluate(t: int) -> tuple[Floats, Ints]:
            eval_envs.learn_from(envs)
            if job.is_open_ended:
                caps = np.clip(2 * envs.longest, job.eval_steps, job.time_limit)
                eval_envs.time_limits[:] = np.repeat(caps, job.eval_episodes)
            return greedy_returns(q, eval_envs, stack, t, job.is_open_ended)

        points = set(job.points.tolist())
        evaluations = [evaluate(t) for t in dqn(q, envs, stack, hp) if t in points]
        returns, cut = zip(*evaluations, strict=True)
        kept, weights = slice(len(seeds)), _weights(q) | envs.saved()
        if task.spaces:
            weights["spaces"] = np.tile(np.frombuffer(task.spaces, np.uint8), (len(stack), 1))
        return Trained(
            returns=np.stack(returns, axis=1)[kept],
            cut=np.sum(cut, axis=0)[kept],
            episodes=envs.ended[kept],
            truncated=envs.truncated[kept],
            weights={name: array[kept] for name, array in weights.items()},
            table=_table(q)[kept] if with_table else None,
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
