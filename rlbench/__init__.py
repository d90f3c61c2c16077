"""Benchmarks of model-free reinforcement learning, each estimate beside the exact truth."""

from rlbench.errors import InputError, RunError

# Importing on first use keeps pandas and numba out of `--help`.
lazy from rlbench.api import Result, check, load, sweep, verify
lazy from rlbench.comparison import Comparison, compare
lazy from rlbench.envs.from_arrays import Mdp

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
