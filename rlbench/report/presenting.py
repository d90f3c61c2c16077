"""An experiment's own figures, for tables that are at hand."""

from contextlib import suppress

from matplotlib.figure import Figure

from rlbench.analysis.experiment import Experiment, experiment_names, find_experiment
from rlbench.analysis.selection import Missing
from rlbench.errors import InputError, suggest
from rlbench.report.exhibits import Exhibit, draw_exhibit
from rlbench.report.style import Style, styled
from rlbench.report.sweep.figures import KINDS, plot
from rlbench.store.tables import Tables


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
