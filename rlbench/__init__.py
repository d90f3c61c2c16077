"""Benchmarks of model-free reinforcement learning, each estimate beside the exact truth."""

import importlib
from typing import TYPE_CHECKING, Any

from rlbench.errors import InputError, RunError

if TYPE_CHECKING:
    from rlbench.api import Result, load, sweep

__all__ = ["InputError", "Result", "RunError", "load", "sweep"]


def __getattr__(name: str) -> Any:
    # Importing on first use keeps pandas and numba out of `--help`.
    if name in __all__:
        return getattr(importlib.import_module("rlbench.api"), name)
    raise AttributeError(f"module 'rlbench' has no attribute {name!r}")
