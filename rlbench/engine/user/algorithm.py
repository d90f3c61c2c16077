"""A user's function, behind the interface of a built-in one."""

import logging
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numba.core.errors import NumbaWarning
from numba.extending import is_jitted

from rlbench.compiling import Kernel
from rlbench.engine.algorithm import DRIVERS, PREDICTION, Algorithm
from rlbench.engine.drivers import Driver, Recorder, Tape
from rlbench.engine.user.compiled import Clock, Learner, obstacle
from rlbench.engine.user.guards import guarded
from rlbench.engine.user.loading import loaded
from rlbench.engine.user.plain import PlainRun, call_back, calling_back, running
from rlbench.engine.user.signature import Signature, read_signature
from rlbench.engine.user.snapshot import Snapshot, take_snapshot
from rlbench.engine.worlds import PythonWorld
from rlbench.errors import InputError

log = logging.getLogger(__name__)

_ENV, _TABLE, _OWN = 1, 2, 3  # where a driver takes these, and the algorithm's own arguments


def load_algorithm(source: str | Callable[..., Any], name: str) -> "UserAlgorithm":
    """From `file.py:function`, or from a function."""

    def freeze(function: Any, files: list[str]) -> UserAlgorithm:
        function = function.py_func if is_jitted(function) else function
        is_preset = isinstance(function, partial) and not function.args  # keywords are defaults
        snapshot = take_snapshot(function.func if is_preset else function, files)
        return UserAlgorithm(name, snapshot, read_signature(function, snapshot))

    try:
        if callable(source):
            return freeze(source, [])
        with loaded(source) as (function, files):
            return freeze(function, files)
    except InputError as error:
        raise InputError(f"algo={name}: {error}") from None


class UserAlgorithm(Algorithm):
    """Holds no function, only its snapshot, so it can be pickled for any worker."""

    name: str
    snapshot: Snapshot
    signature: Signature
    _obstacles: dict[str, str]  # why it does not compile, by the types of its arguments

    def __init__(self, name: str, snapshot: Snapshot, signature: Signature) -> None:
        vars(self).update(name=name, snapshot=snapshot, signature=signature, _obstacles={})
        vars(self).update(kind=signature.kind, function=None, parameters=signature.parameters)

    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def defaults(self) -> dict[str, Any]:
        return self.signature.defaults

    @property
    def is_local(self) -> bool:
        return False

    @property
    def is_compiled(self) -> bool:
        return not self._obstacles

    @property
    def identity(self) -> str:
        return self.snapshot.hash

    def plain_driver(self) -> Driver:
        def drive(*arguments: Any) -> None:
            with running(self.snapshot, self.name):
                DRIVERS[self.kind](self._plain_learner(arguments))(*_with_own(arguments, ()))

        return drive

    def _plain_learner(self, arguments: tuple[Any, ...]) -> Callable[..., None]:
        clock, own = _clock(arguments), dict(zip(self.parameters, arguments[_OWN], strict=True))
        is_seeded = self.kind == PREDICTION and isinstance(arguments[_ENV].world, PythonWorld)
        run: PlainRun

        def learn(*leading: Any) -> None:
            nonlocal run
            if (seed := clock.tick()) >= 0:
                run = PlainRun(self.snapshot, None if is_seeded else int(seed), own)
            run(*leading)

        return learn

    def _call_back(self, *arguments: Any) -> None:
        """Plays and measures the episodes compiled, which is most of the work of prediction."""
        tape = next(argument for argument in arguments if isinstance(argument, Tape))
        learn = partial(self._plain_learner(arguments), arguments[_TABLE])
        with running(self.snapshot, self.name), calling_back(learn, tape) as own:
            arguments = _with_own(arguments, own)
            driver = Algorithm(PREDICTION, call_back).compiled_driver(*arguments)
            assert driver is not None
            driver(*arguments)

    def compiled_driver(self, *arguments: Any) -> Driver | None:
        types = str([type(value).__name__ for value in arguments[_OWN]])
        fallback = self._call_back if self.kind == PREDICTION else None
        if types in self._obstacles:
            return fallback
        try:
            return partial(self._run_compiled, self._compile(arguments))
        except Exception as error:  # numba raises many kinds
            reason = obstacle(error, self.snapshot.sources) or type(error).__name__
        if reason not in self._obstacles.values():
            log.warning("%s runs as plain Python, which is far slower: %s.", self.name, reason)
        self._obstacles[types] = reason
        return fallback

    def _compile(self, arguments: tuple[Any, ...]) -> Driver:
        for name in self.signature.left_alone:
            raise TypeError(f"numba cannot take the default of {name}")
        with warnings.catch_warnings(action="ignore", category=NumbaWarning):
            return _kernel(self.snapshot, self.kind, self.name).specialised(*self._adapt(arguments))

    def _adapt(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        own = tuple(map(guarded, self.parameters, arguments[_OWN]))
        return _with_own(arguments, (_clock(arguments), own))

    def _run_compiled(self, driver: Driver, *arguments: Any) -> None:
        try:
            driver(*self._adapt(arguments))
        except Exception as error:
            # Machine code knows no lines. The sweep retries a failed block seed by seed.
            if len(arguments[0]) == 1 and not isinstance(error, InterruptedError):
                on_zero = "raise" if isinstance(error, ZeroDivisionError) else "ignore"
                with np.errstate(divide=on_zero, invalid=on_zero):  # type: ignore[arg-type]
                    self.plain_driver()(*arguments)
                with running(self.snapshot, self.name):
                    raise
            raise


def _clock(arguments: tuple[Any, ...]) -> Clock:
    recorder = next(argument for argument in arguments if isinstance(argument, Recorder))
    return Clock(arguments[0], recorder.episodes, np.zeros(16, np.int64))


def _with_own(arguments: tuple[Any, ...], own: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*arguments[:_OWN], own, *arguments[_OWN + 1 :])


@lru_cache(maxsize=64)
def _kernel(snapshot: Snapshot, kind: str, name: str) -> Kernel[..., None]:
    with running(snapshot, name):
        learner = Learner(snapshot, kind)
    return Kernel(DRIVERS[kind](learner), f"{name} (version {snapshot.hash})")
