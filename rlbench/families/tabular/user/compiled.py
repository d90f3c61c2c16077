"""Compiles a user's function, and the helpers that it calls, with every index checked."""

import random
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numba.extending import overload

from rlbench.arrays import Floats, Ints
from rlbench.compiling import INLINED, inlined
from rlbench.engine.generators import library_seeds
from rlbench.engine.locations import Sources, place
from rlbench.engine.user.snapshot import Snapshot
from rlbench.families.tabular import PREDICTION
from rlbench.families.tabular.user.guards import GuardedEnv, require_in_place
from rlbench.families.tabular.user.reporting import Reporter, report

_CHECKED = INLINED | {"boundscheck": True, "error_model": "python"}


@inlined
def _seed_libraries(run: Any) -> None:
    if run.is_new:  # compiled code has its own generators in each thread
        for_numpy, for_python = library_seeds(run.seed)
        np.random.seed(for_numpy)
        random.seed(for_python)


class Learner:
    """Stands for the function in compiled code, where it takes a Reporter and its arguments."""

    def __init__(self, snapshot: Snapshot, kind: str) -> None:
        self._hash = snapshot.compile_key
        learn, functions = snapshot.copy()
        if learn in functions:
            _pass_by_position(learn)

        def predict(
            V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
            reporter: Reporter, own: tuple[Any, ...],
        ) -> None:  # fmt: skip
            _seed_libraries(reporter.run)
            returned = learn(V, states, actions, rewards, terminated, *own)
            require_in_place(V, returned)
            report(reporter, reporter.names, returned)

        def control(Q: Floats, env: Any, reporter: Reporter, own: tuple[Any, ...]) -> None:
            _seed_libraries(env.run)
            returned = learn(Q, GuardedEnv(env, Q.shape), *own)
            require_in_place(Q, returned)
            report(Reporter(env.run, *reporter[1:]), reporter.names, returned)

        for function in functions:
            self._register(function, function)
        self._register(self, predict if kind == PREDICTION else control)

    def _register(self, name: Any, function: Callable[..., Any]) -> None:
        # Machine code is linked by name, so two versions of a function must not share one.
        function.__module__ = __name__
        function.__qualname__ += f"_{self._hash}"
        overload(name, jit_options=_CHECKED, strict=False)(lambda *args, **kwargs: function)

    def __call__(self, *arguments: Any) -> None:
        raise TypeError("only compiled code can call this")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (self._hash,)  # numba's disk cache is keyed on the pickle


def _pass_by_position(function: FunctionType) -> None:
    code = function.__code__
    count = code.co_argcount + code.co_kwonlyargcount
    function.__code__ = code.replace(co_argcount=count, co_kwonlyargcount=0)
    function.__defaults__ = function.__kwdefaults__ = None


def obstacle(error: Exception, sources: Sources) -> str:
    """One line out of numba's pages: the innermost place that it could not compile, and why."""
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    places = re.finditer(r'File "(.*)", line (\d+)', text)
    for match in places:
        # numba shows paths relative to the working directory.
        for file in (file for file in sources if file.endswith(match[1].lstrip("./\\"))):
            innermost = re.split(r"Failed in nopython mode pipeline.*", text[: match.start()])[-1]
            return f"{place(file, int(match[2]), sources)}: {_first_line(innermost)}"
    return _first_line(re.split(r"Failed in nopython mode pipeline.*", text)[-1])


def _first_line(text: str) -> str:
    line = re.sub(r" at 0x\w+", "", text.strip().partition("\n")[0]).rstrip(":. ")
    return line.removesuffix(" found for signature")[:160]
