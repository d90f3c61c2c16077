"""The Python interface."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
lazy from matplotlib.figure import Figure

from rlbench.configure.plan import make_plan
from rlbench.configure.request import python_request
from rlbench.configure.setting import Setting
from rlbench.errors import InputError
from rlbench.printing import as_html, for_printing
from rlbench.report.stored import summaries_of
from rlbench.report.sweep.figures import drawer, plot
from rlbench.report.terminal import format_summaries, summary_parts
from rlbench.run.sweep import run_sweep
from rlbench.store.manifest import verified
from rlbench.store.tables import Tables, open_tables
lazy from rlbench.analysis.check.keys import completed
lazy from rlbench.analysis.experiment import Experiment
lazy from rlbench.analysis.policies import relearned_policy
lazy from rlbench.analysis.stored import CLAIMS, read_claims
lazy from rlbench.report.check import Check
lazy from rlbench.report.presenting import built_in_experiment, plot_experiment
lazy from rlbench.report.style import Style
lazy from rlbench.report.verify import Verifications
lazy from rlbench.store.trained import config_of, trained_policy
lazy from rlbench.verification.submissions import Source
lazy from rlbench.verification.verdict import Verification
lazy from rlbench.workflows.check import run_check
lazy from rlbench.workflows.experiment import run_experiment
lazy from rlbench.workflows.verify import run_verify


class Result(Tables):
    """A sweep's tables, as DataFrames.

    They are `summary`, `runs`, `curves`, `history`, `values`, `run_values`, `truth` and `updates`.
    """

    def __init__(
        self,
        tables: Tables,
        experiment: Experiment | None = None,
        settings: Sequence[Setting] = (),
    ) -> None:
        vars(self).update(vars(tables))
        self._experiment, self._planned = experiment, settings

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_planned": ()}  # these may hold any Python object

    @cached_property
    def claims(self) -> pd.DataFrame:
        """An experiment's claims, each with its estimate, interval and verdict."""
        if self._experiment:
            return self._experiment.claims(self)
        if not (self.folder and self.manifest.get("experiment")):
            raise InputError("Only an experiment has claims. Run one with experiment=NAME.")
        verified(self.folder, self.manifest, CLAIMS)
        return read_claims(self.folder)

    def __repr__(self) -> str:
        return for_printing(format_summaries(summaries_of(self)))

    def _repr_html_(self) -> str:
        return as_html(summary_parts(summaries_of(self)))

    def plot(self, kind: str | None = None, style: Style = None) -> Figure:
        """A new figure: "curves", "sensitivity" or "values"; by default the first that applies.

        An experiment's own figures come first, and go by their names.
        `style` is "slides", the name of a matplotlib style, or an .mplstyle file.
        """
        is_experiment = self.manifest.get("experiment")
        if is_experiment and (experiment := self._experiment or built_in_experiment(self)):
            return plot_experiment(experiment, self, kind, style)
        return plot(self, kind, style)

    def policy(self, seed: int | None = None, setting: int = 0, env: Any = None) -> Any:
        """A run's final greedy policy: call it on an observation for the action.

        By default the first seed of the first row of `settings`. If `env` has NormalizeObservation,
        that is set to the statistics of training. A table's run is made again for it.
        """
        config_of(self, setting)
        if self.networks(setting):
            return trained_policy(self, seed, setting, env)
        planned = self._planned[setting] if self._planned else None
        return relearned_policy(self, planned, setting, seed, env)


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
    if "experiment" in plan.request.values:
        experiment, tables = run_experiment(plan)
        return Result(tables, experiment, plan.settings)
    result = Result(run_sweep(plan, draw=drawer(plan.options)), None, plan.settings)
    if errors := [
        error for entry in result.manifest["settings"] for error in entry.get("errors", ())
    ]:
        logging.getLogger(__name__).warning("Some runs failed. %s", errors[0])
    return result


def load(folder: str | os.PathLike[str]) -> Result:
    """The result that a sweep wrote to `folder`."""
    return Result(open_tables(Path(folder).expanduser()))


def check(
    *targets: str | os.PathLike[str], config_dir: str | os.PathLike[str] | None = None, **keys: Any
) -> Check:
    """Rerun experiments or sweep folders, as `python -m rlbench check` does, with the same keys.

    The outcome is true if all passed, and has their `verdicts`.
    """
    return run_check(targets, completed(keys), (os.fspath(config_dir),) if config_dir else ())


def verify(
    algo: Source | Iterable[Source], against: str | None = None, **keys: Any
) -> Verification | Verifications:
    """Check your function against a built-in method, as `python -m rlbench verify` does.

    The outcome is true if it passed, prints as the report, and has the `difference` and `mistakes`.
    For a list or a pattern such as "hw/*.py", it is a list of these, with their `table`.
    """
    return run_verify(algo, python_request("verify", (), (), None, keys | {"against": against}))
