"""The Python interface."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlbench.report.stored import summaries_of
from rlbench.report.sweep.figures import drawer, plot
from rlbench.report.terminal import format_summaries
from rlbench.sweeps.plan import make_plan
from rlbench.sweeps.request import python_request
from rlbench.sweeps.sweep import run_sweep
from rlbench.sweeps.tables import Tables, open_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rlbench.policy import Policy
    from rlbench.report.check import Check
    from rlbench.report.style import Style


class Result(Tables):
    """A sweep's tables: `curves`, `runs`, `values`, `summary`, `truth`, `history`, `updates`."""

    def __init__(self, tables: Tables) -> None:
        vars(self).update(vars(tables))

    def __repr__(self) -> str:
        return format_summaries(summaries_of(self))

    def plot(self, kind: str | None = None, style: "Style" = None) -> "Figure":
        """A new figure: "curves", "sensitivity" or "values"; by default the first that applies.

        `style` is "slides", the name of a matplotlib style, or an .mplstyle file.
        """
        return plot(self, kind, style)

    def policy(self, seed: int | None = None, setting: int = 0, env: Any = None) -> "Policy":
        """A DQN run's final greedy policy: call it on an observation for the action.

        By default the first seed of the first row of `settings`. Give `env` if the run's own came
        from a function, and its spaces are neither arrays nor numbers from 0.
        """
        from rlbench.sweeps.trained import trained_policy

        return trained_policy(self, seed, setting, env)


def sweep(
    *overrides: str,
    arms: Iterable[Mapping[str, Any]] = (),
    config_dir: str | os.PathLike[str] | None = None,
    **keys: Any,
) -> Result:
    """Run every combination of the keys' values, as `python -m rlbench -m` does.

    `overrides` are in the command line's form, such as "env.size=19". Each of `arms` is a sweep of
    its own, under the shared keys. Files are written only if `out` is given.
    """
    plan = make_plan(python_request("sweep", overrides, arms, config_dir, keys))
    return Result(run_sweep(plan, draw=drawer(plan.options)))


def load(folder: str | os.PathLike[str]) -> Result:
    """The result that a sweep wrote to `folder`."""
    return Result(open_tables(Path(folder).expanduser()))


def check(
    *targets: str | os.PathLike[str], config_dir: str | os.PathLike[str] | None = None, **keys: Any
) -> "Check":
    """Rerun experiments or sweep folders, as `python -m rlbench check` does, with the same keys.

    The outcome is true if all passed, and has their `verdicts`.
    """
    from rlbench.analysis.check.keys import completed
    from rlbench.report.check import run_check

    return run_check(targets, completed(keys), (os.fspath(config_dir),) if config_dir else ())
