"""A user's function, behind the interface of a built-in one."""

import logging
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import Any

from numba.core.errors import NumbaWarning
from numba.extending import is_jitted

from rlbench.algorithms import schedules
from rlbench.arrays import Floats
from rlbench.compiling import IS_COMPILING, Kernel
from rlbench.engine.user.loading import Loaded, loaded
from rlbench.engine.user.running import running
from rlbench.engine.user.snapshot import Snapshot, take_snapshot
from rlbench.families.tabular import PREDICTION
from rlbench.families.tabular.algorithm import DRIVERS, Algorithm
from rlbench.families.tabular.callbacks import callback
from rlbench.families.tabular.drivers import Driver, Tape
from rlbench.families.tabular.user.bounds import checking_bounds
from rlbench.families.tabular.user.compiled import Learner, obstacle
from rlbench.families.tabular.user.guards import guarded, step_size
from rlbench.families.tabular.user.plain import PlainRun, call_back
from rlbench.families.tabular.user.reporting import Reporter, report
from rlbench.families.tabular.user.signature import Signature, read_signature
from rlbench.families.tabular.worlds import PythonWorld

log = logging.getLogger(__name__)

_ENV, _TABLE, _OWN, _METER = 1, 2, 3, 4  # where a driver takes these; _OWN are the algorithm's


def load_algorithm(source: str | Callable[..., Any], name: str) -> UserAlgorithm:
    """From `file.py:function`, or from a function."""
    with loaded(source, name) as own:
        return frozen(own)


def frozen(own: Loaded) -> UserAlgorithm:
    function: Any = own.function
    function = function.py_func if is_jitted(function) else function
    is_preset = isinstance(function, partial) and not function.args  # keywords are defaults
    bare = function.func if is_preset else function
    snapshot = take_snapshot(bare, own.files, {schedules.step_size: step_size})
    return UserAlgorithm(own.name, snapshot, read_signature(function, snapshot))


class UserAlgorithm(Algorithm):
    """Holds no function, only its snapshot, so it can be pickled for any worker."""

    name: str
    snapshot: Snapshot
    signature: Signature
    _obstacle: str | None  # why it runs as plain Python

    def __init__(self, name: str, snapshot: Snapshot, signature: Signature) -> None:
        vars(self).update(name=name, snapshot=snapshot, signature=signature, _obstacle=None)
        vars(self).update(kind=signature.kind, function=None, parameters=signature.parameters)

    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def defaults(self) -> dict[str, Any]:
        return self.signature.defaults

    @property
    def meanings(self) -> dict[str, str]:
        return self.signature.meanings

    @property
    def follows_schedules(self) -> bool:
        """Whether its alpha may be 1/N."""
        names = {"step_size", "step_size_at"} & self.snapshot.names
        return bool(names) and self.snapshot.reaches_rlbench

    @property
    def is_users(self) -> bool:
        return True

    @property
    def reads_features(self) -> bool:
        return (
            bool({"features", "weights"} & self.snapshot.attributes)
            and self.snapshot.reaches_rlbench
        )

    @property
    def holds_episodes(self) -> bool:
        return True

    @property
    def is_local(self) -> bool:
        return False

    @property
    def is_compiled(self) -> bool:
        return IS_COMPILING and self._obstacle is None

    @property
    def identity(self) -> str:
        # More seeds or settings may show that compiling changes it, and so spoilt earlier runs.
        return self.snapshot.hash + " plain" * (self._obstacle is not None)

    def plain_driver(self, reported: tuple[str, ...] = ()) -> Driver:
        def drive(*arguments: Any) -> None:
            with self.running():
                learn = self._plain_learner(arguments, reported)
                DRIVERS[self.kind](learn)(*_with_own(arguments, ()))

        return drive

    def running(self) -> AbstractContextManager[None]:
        return running(self.snapshot, self.name)

    def new_run(self, seed: int, arguments: dict[str, Any]) -> Callable[..., Any]:
        return PlainRun(self.snapshot, seed, arguments)

    def _plain_learner(
        self, arguments: tuple[Any, ...], reported: tuple[str, ...]
    ) -> Callable[..., None]:
        own = dict(zip(self.parameters, arguments[_OWN], strict=True))
        reporter = _reporter(arguments, reported)
        world = getattr(arguments[_ENV].world, "source", arguments[_ENV].world)
        is_seeded = self.kind == PREDICTION and isinstance(world, PythonWorld)
        function: PlainRun

        def learn(table: Floats, *experience: Any) -> None:
            nonlocal function
            if reporter.run.is_new:
                function = PlainRun(
                    self.snapshot, None if is_seeded else int(reporter.run.seed), own
                )
            report(reporter, reported, function(table, *experience))

        return learn

    def _call_back(self, reported: tuple[str, ...], *arguments: Any) -> None:
        """Plays and measures the episodes compiled, which is most of the work of prediction."""
        tape = next(argument for argument in arguments if isinstance(argument, Tape))
        learn = partial(self._plain_learner(arguments, reported), arguments[_TABLE])

        def learn_from_tape(T: int, terminated: int) -> None:
            learn(tape.states[: T + 1], tape.actions[:T], tape.rewards[:T], terminated)

        with self.running(), callback(learn_from_tape) as own:
            arguments = _with_own(arguments, (own,))
            driver = Algorithm(PREDICTION, call_back).compiled_driver(arguments)
            assert driver is not None
            driver(*arguments)

    def compiled_driver(
        self, arguments: tuple[Any, ...], reported: tuple[str, ...] = ()
    ) -> Driver | None:
        if not IS_COMPILING:
            return None
        if self._obstacle is None:
            try:
                driver = self._compile(self._adapt(arguments, reported))
                return lambda *arguments: driver(*self._adapt(arguments, reported))
            except Exception as error:  # numba raises many kinds
                self.keep_plain(obstacle(error, self.snapshot.sources) or type(error).__name__)
        return partial(self._call_back, reported) if self.kind == PREDICTION else None

    def keep_plain(self, reason: str) -> None:
        log.warning("%s runs as plain Python, which is far slower: %s.", self.name, reason)
        vars(self).update(_obstacle=reason)

    def _compile(self, arguments: tuple[Any, ...]) -> Driver:
        for name in self.signature.left_alone:
            raise TypeError(f"numba cannot take the default of {name}")
        with (
            warnings.catch_warnings(action="ignore", category=NumbaWarning),
            checking_bounds(self.snapshot),
        ):
            return _kernel(self.snapshot, self.kind, self.name).specialised(*arguments)

    def _adapt(self, arguments: tuple[Any, ...], reported: tuple[str, ...]) -> tuple[Any, ...]:
        own = tuple(map(guarded, self.parameters, arguments[_OWN], strict=True))
        return _with_own(arguments, (_reporter(arguments, reported), own))


def _reporter(arguments: tuple[Any, ...], reported: tuple[str, ...]) -> Reporter:
    return Reporter(arguments[_ENV].run, arguments[_METER].tallies, reported)


def _with_own(arguments: tuple[Any, ...], own: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*arguments[:_OWN], own, *arguments[_OWN + 1 :])


@lru_cache(maxsize=64)
def _kernel(snapshot: Snapshot, kind: str, name: str) -> Kernel[..., None]:
    with running(snapshot, name):
        learner = Learner(snapshot, kind)
    identity = f"{name} (version {snapshot.compile_key})"
    return Kernel(DRIVERS[kind](learner), identity, is_cached=snapshot.compile_key == snapshot.hash)
