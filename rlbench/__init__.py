"""Benchmarks of model-free reinforcement learning, each estimate beside the exact truth."""

import importlib
from typing import TYPE_CHECKING, Any

from rlbench.errors import InputError, RunError

if TYPE_CHECKING:
    from rlbench.api import Result, check, load, sweep, verify
    from rlbench.comparison import Comparison, compare
    from rlbench.envs.from_arrays import Mdp

__all__ = [
    "Comparison",
    "InputError",
    "Mdp",
    "Result",
    "RunError",
    "check",
    "compare",
    "load",
    "sweep",
    "verify",
]
_MODULES = {"Comparison": "comparison", "compare": "comparison", "Mdp": "envs.from_arrays"}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # Importing on first use keeps pandas and numba out of `--help`.
    if name in __all__:
        module = _MODULES.get(name, "api")
        return getattr(importlib.import_module(f"rlbench.{module}"), name)
    raise AttributeError(f"module 'rlbench' has no attribute {name!r}")
