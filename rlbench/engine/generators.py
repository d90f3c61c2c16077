"""The random generators that other people's code may draw from, and seeding them for a run."""

import random
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from rlbench.compiling import inlined

# np.random.rand and random.random are methods of these.
NUMPY, PYTHON = np.random.rand.__self__, random.seed.__self__  # type: ignore[attr-defined]

_one_at_a_time = threading.RLock()  # every thread shares the global generators


def global_generators() -> list[Any]:
    torch = sys.modules.get("torch")
    return [NUMPY, PYTHON, *([torch.default_generator] if torch else [])]


def import_torch_if_among(names: Iterable[str]) -> None:
    """Its generator can be seeded only once it is imported."""
    if any(name.partition(".")[0] == "torch" for name in names):
        with suppress(ImportError):
            import torch  # noqa: F401


def is_generator(value: Any) -> bool:
    kinds = (np.random.Generator, np.random.RandomState, random.Random)
    return type(value) in (*kinds, getattr(sys.modules.get("torch"), "Generator", None))


def reseed(generator: Any, seed: int) -> None:
    """In place, with a 32-bit seed."""
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    elif isinstance(generator, np.random.RandomState | random.Random):
        generator.seed(seed)
    else:
        generator.manual_seed(seed)


def state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _restore(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)


@inlined
def library_seeds(seed: int) -> tuple[int, int]:
    """The 32-bit seeds that a run gives to np.random and to random."""
    first = (2 * seed + (seed >> 31) * 2654435761) % 2**32
    return first, first ^ 1


def seed_globals(seed: int) -> None:
    """As compiled code seeds its own np.random and random, so that both draw the same numbers."""
    for_numpy, for_python = library_seeds(seed)
    np.random.seed(for_python)
    random.setstate((3, (*np.random.get_state()[1].tolist(), 624), None))
    np.random.seed(for_numpy)
    for torch_generator in global_generators()[2:]:
        reseed(torch_generator, for_numpy ^ 2**31)


@contextmanager
def borrowing_generators(others: Sequence[Any] = ()) -> Iterator[None]:
    """Holds the global generators and the others, and then leaves them as the caller had them."""
    # NumPy's entropy is patched, or a run that calls `default_rng()` could never be repeated.
    entropy: Any = np.random.bit_generator
    with _one_at_a_time:
        states = [(each, state_of(each)) for each in (*global_generators(), *others)]
        usual, entropy.randbits = entropy.randbits, random.getrandbits
        try:
            yield
        finally:
            entropy.randbits = usual
            for generator, state in states:
                _restore(generator, state)


@contextmanager
def seeded_imports() -> Iterator[None]:
    """What a user's file draws as it loads, such as features or a map, is the same every time."""
    with borrowing_generators():
        seed_globals(2**31 - 1)  # unlikely for a run
        yield
