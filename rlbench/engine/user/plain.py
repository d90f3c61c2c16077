"""Calls a user's function as plain Python, with runs that depend on their seed alone."""

import ctypes
import random
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from rlbench.algorithms.schedules import Decay
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined
from rlbench.engine.drivers import Tape
from rlbench.engine.user.guards import GuardedEnv, NoNumber, guarded, require_in_place
from rlbench.engine.user.locations import AlgorithmError, located
from rlbench.engine.user.snapshot import Snapshot

_one_at_a_time = threading.RLock()  # every thread shares np.random and random


@inlined
def library_seeds(seed: int) -> tuple[int, int]:
    """The 32-bit seeds that a run gives to np.random and to random."""
    first = (2 * seed + (seed >> 31) * 2654435761) % 2**32
    return first, first ^ 1


class PlainRun:
    """One seed's run: a new copy of the function, and generators that start from the seed."""

    def __init__(self, snapshot: Snapshot, seed: int, arguments: Mapping[str, Any]) -> None:
        for_numpy, for_python = library_seeds(seed)
        # Seeded as numba seeds it, so that a compiled run that failed can be played again.
        np.random.seed(for_python)
        random.setstate((3, (*np.random.get_state()[1].tolist(), 624), None))  # type: ignore[index]
        np.random.seed(for_numpy)
        self._function, _ = snapshot.copy()
        self._arguments = {
            name: NoNumber(*value) if isinstance(value, Decay) else guarded(name, value)
            for name, value in arguments.items()
        }

    def __call__(self, table: Floats, *experience: Any) -> None:
        if len(experience) == 1:
            experience = (GuardedEnv(experience[0], table.shape),)
        else:  # copies, as it may keep them
            states, actions, rewards, terminated = experience
            experience = (states.copy(), actions.copy(), rewards.copy(), bool(terminated))
        require_in_place(table, self._function(table, *experience, **self._arguments))


@contextmanager
def running(snapshot: Snapshot, name: str) -> Iterator[None]:
    """Holds PlainRuns. Locates their errors, and leaves the caller's generators as they were."""
    # Where NumPy gets its entropy, so that a `default_rng()` without a seed follows the run's.
    entropy: Any = np.random.bit_generator
    with _one_at_a_time:
        usual = np.random.get_state(), random.getstate(), entropy.randbits
        entropy.randbits = random.getrandbits
        try:
            yield
        except InterruptedError:  # a stepped environment failed, and will say how
            raise
        except (Exception, SystemExit) as error:
            raise AlgorithmError(located(error, snapshot.sources, name)) from error
        finally:
            np.random.set_state(usual[0])
            random.setstate(usual[1])
            entropy.randbits = usual[2]


@inlined
def call_back(
    V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool, call: Any, done: Ints
) -> None:
    """A prediction method that leaves the learning to Python."""
    done[0] = 0
    call(len(rewards), terminated)
    if not done[0]:
        raise InterruptedError


@contextmanager
def calling_back(learn: Callable[..., None], tape: Tape) -> Iterator[tuple[Any, Ints]]:
    """The arguments that make `call_back` give each episode on the tape to `learn`."""
    done = np.ones(1, np.int64)
    # An exception cannot cross compiled code. The missing mark stops it, and we raise this.
    raised: BaseException = KeyboardInterrupt()

    def call(T: int, terminated: bool) -> None:
        nonlocal raised
        try:
            learn(tape.states[: T + 1], tape.actions[:T], tape.rewards[:T], terminated)
            done[0] = 1
        except BaseException as error:
            raised = error

    try:
        yield ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_bool)(call), done
    except InterruptedError:
        if done[0]:
            raise
        raise raised from None
