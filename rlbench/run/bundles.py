"""Runs a bundle, the blocks that a worker is handed at once: here, or from pickles elsewhere.

Problems, algorithms and large arrays are pickled once, and a worker keeps them between bundles.
So they stay the same objects there, and what was solved or compiled for them is found again.
"""

import io
import pickle
import sys
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Ints
from rlbench.engine.block import Block, Entries, Runner, Shared
from rlbench.envs.model import Problem
from rlbench.errors import InputError, RunError
from rlbench.run import user_code
from rlbench.sources import digest
from rlbench.store.manifest import CODE

_LARGE_ARRAY = 2**15  # bytes
_KEPT_OBJECTS = 64

Bundle = list[tuple[int, Runner, Ints]]  # each with the index of its setting


class Failure(NamedTuple):
    seeds: Ints
    error: str


class Done(NamedTuple):
    setting: int
    seeds: Ints
    results: list[Block | Failure]
    seconds: float


def run_bundle(bundle: Bundle, raw: bool) -> list[Done]:
    done = []
    for index, runner, seeds in bundle:
        began = time.perf_counter()
        results = _run_block(runner, seeds, raw)
        done.append(Done(index, seeds, results, time.perf_counter() - began))
    return done


def _run_block(runner: Runner, seeds: Ints, raw: bool) -> list[Block | Failure]:
    try:
        return [runner.run(seeds, raw)]
    except (Exception, SystemExit) as error:
        if len(seeds) == 1 or runner.stack:
            return [Failure(seeds, _described(error))]
    # Only the seeds that fail by themselves count as failed.
    return [result for seed in seeds[:, None] for result in _run_block(runner, seed, raw)]


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


class Unpicklable(InputError):
    """A setting that cannot leave this process."""


class Packer:
    def __init__(self, raw: bool) -> None:
        self._raw = raw
        self._shared: dict[int, tuple[Any, str, bytes]] = {}  # by id: the object, key and pickle
        self._code = _dumps((user_code.loaded_sources(), _registered_environments()))
        self._code_key = uuid.uuid4().hex  # so that workers keep nothing from an earlier sweep

    def pack(self, bundle: Bundle) -> tuple[bytes, dict[str, bytes]]:
        """The arguments of `run_packed`."""
        shared = {self._code_key: self._code}

        def key_of(value: Any) -> str | None:
            is_large = type(value) is np.ndarray and value.nbytes > _LARGE_ARRAY
            if not (is_large or isinstance(value, Problem | Entries | Shared)):
                return None
            if id(value) not in self._shared:
                data = _dumps(value)
                self._shared[id(value)] = value, digest(self._code_key, data), data
            _, key, shared[key] = self._shared[id(value)]
            return key

        pieces = [(index, _dumps(runner, key_of), seeds) for index, runner, seeds in bundle]
        return pickle.dumps((pieces, self._code_key, self._raw, CODE)), shared


def _dumps(value: Any, key_of: Callable[[Any], str | None] | None = None) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        persistent_id = staticmethod(key_of or (lambda _: None))

    buffer = io.BytesIO()
    try:
        (Pickler if key_of else cloudpickle.Pickler)(buffer).dump(value)
    except Exception as error:
        raise Unpicklable(
            f"This sweep cannot be sent to other processes ({_described(error)}). "
            "Use backend=auto, or make that object inside the function that needs it."
        ) from None
    return buffer.getvalue()


def _registered_environments() -> dict[str, bytes]:
    """The Gymnasium ids that a script or notebook may have added, which workers would not know."""
    specs = {}
    for name, spec in getattr(sys.modules.get("gymnasium"), "registry", {}).items():
        if not str(spec.entry_point).startswith(("gymnasium.", "rlbench.")):
            with suppress(Unpicklable):
                specs[name] = _dumps(spec)
    return specs


_kept: OrderedDict[str, Any] = OrderedDict()
_unpacking = threading.Lock()
_installed = ""


def run_packed(packed: bytes, shared: dict[str, bytes]) -> list[Done]:
    pieces, code_key, raw, fingerprint = pickle.loads(packed)
    if fingerprint != CODE:
        raise RunError("rlbench's code was edited while in use. Start Python again.")
    done = []
    for index, pickled, seeds in pieces:
        try:
            with _unpacking:
                _install(code_key, shared[code_key])
                runner = _Unpickler(pickled, shared).load()
        except Exception as error:
            failure = Failure(seeds, f"A worker could not load it: {_described(error)}")
            done.append(Done(index, seeds, [failure], 0.0))
        else:
            done += run_bundle([(index, runner, seeds)], raw)
    return done


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, shared: dict[str, bytes]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._shared = shared

    def persistent_load(self, key: str) -> Any:
        _kept[key] = _kept.pop(key) if key in _kept else pickle.loads(self._shared[key])
        if len(_kept) > _KEPT_OBJECTS:
            _kept.popitem(last=False)
        return _kept[key]


def _install(key: str, code: bytes) -> None:
    global _installed
    if key == _installed:
        return
    sources, specs = pickle.loads(code)
    user_code.install(sources)
    for name, spec in specs.items():
        import gymnasium

        with suppress(Exception):  # an id that the sweep uses will fail when it is made
            gymnasium.registry[name] = pickle.loads(spec)
    _installed = key
