"""What the built-in algorithms are written with, for use in your own. All of it compiles."""

from rlbench.algorithms.approximation import features, weights
from rlbench.algorithms.returns import Visit, returns
from rlbench.algorithms.traces import Trace
from rlbench.families.tabular.user.guards import expected_value, max_value, step_size

__all__ = [
    "Trace",
    "Visit",
    "expected_value",
    "features",
    "max_value",
    "returns",
    "step_size",
    "weights",
]
