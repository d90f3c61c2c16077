"""Makes a training function's draws follow the run's seed, even if it sets a seed of its own."""

import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from rlbench.engine.generators import seed_globals
from rlbench.engine.locations import Sources
from rlbench.engine.seeding import generators_of, reseed_all
from rlbench.families.training_function.measured_env import MeasuredEnv


def seed_learner(
    seeds: random.Random, sources: Sources, caller: FrameType | None, env: MeasuredEnv
) -> None:
    """Seeds the global generators, and those in the variables of the user's code below `caller`.

    After `np.random.seed(42)` or `default_rng(0)`, all runs would otherwise draw alike, and the
    intervals would be too narrow.
    """
    frame, variables = inspect.currentframe(), []
    while frame and frame is not caller:
        if frame.f_code.co_filename in sources:
            variables += [dict(frame.f_locals), frame.f_globals]
        frame = frame.f_back
    reseed_all(generators_of(variables, env), f"learner {seeds.random()}")
    env.action_space.seed(seeds.getrandbits(32))
    seed_globals(seeds.getrandbits(31))


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """With more, its sums would depend on the worker, and workers would crowd each other."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
