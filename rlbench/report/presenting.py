"""`experiment=NAME`: a sweep that also has its claims judged and its own figures drawn."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from rlbench.analysis.experiment import Experiment, experiment_names, find_experiment
from rlbench.analysis.selection import Missing
from rlbench.analysis.stored import write_claims
from rlbench.errors import InputError, suggest
from rlbench.report.exhibits import Exhibit, draw_exhibit, save_exhibits
from rlbench.report.style import Style, styled
from rlbench.report.sweep.figures import KINDS, plot
from rlbench.sweeps.plan import Plan
from rlbench.sweeps.sweep import Announce, run_sweep
from rlbench.sweeps.tables import Tables


def run_experiment(plan: Plan, announce: Announce | None = None) -> tuple[Experiment, Tables]:
    experiment = find_experiment(plan.request.values["experiment"][0], plan.request.config_dirs)
    with styled(plan.options["style"]):  # a broken module or style is refused before any work
        experiment.members(Exhibit)

    def add_files(tables: Tables, folder: Path) -> None:
        write_claims(experiment.claims(tables), folder)
        if plan.options["plot"]:
            with styled(plan.options["style"]):
                save_exhibits(experiment, tables, folder)

    always_adding = replace(plan, options=plan.options | {"plot": True})
    return experiment, run_sweep(always_adding, announce, add_files)


def built_in_experiment(tables: Tables) -> Experiment | None:
    """Never a user's own: opening a folder must not run a module that its manifest names."""
    name = tables.manifest.get("experiment")
    is_built_in = name in experiment_names() and not tables.manifest.get("config_dirs")
    return find_experiment(name) if name and is_built_in else None


def plot_experiment(
    experiment: Experiment, tables: Tables, name: str | None, style: Style
) -> Figure:
    """One of its own figures or of any sweep's; by default the first that can be drawn."""
    own = {exhibit.name: exhibit for exhibit in experiment.members(Exhibit)}
    if name is not None and name not in (*own, *KINDS):
        raise InputError(f"There is no figure {name!r}. {suggest(str(name), [*own, *KINDS])}")
    with styled(style):
        if name in own:
            try:
                return draw_exhibit(experiment, own[name], tables)
            except Missing as reason:
                raise InputError(f"The figure {name} cannot be drawn: {reason}.") from None
        for exhibit in own.values() if name is None else ():
            with suppress(Missing):
                return draw_exhibit(experiment, exhibit, tables)
    return plot(tables, name, style)
