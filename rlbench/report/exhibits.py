"""An experiment's own figures, and the pieces that they share."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from rlbench.analysis.experiment import Experiment
from rlbench.analysis.selection import Missing, of_setting, where
from rlbench.envs.model import Mdp
from rlbench.report.curves import draw_curve, draw_exact_lines
from rlbench.report.style import axis_label, new_figure, save
from rlbench.report.sweep.figures import sweep_figures
from rlbench.store.tables import Tables

log = logging.getLogger(__name__)

FORMATS = (".png", ".pdf")

Drawing = Callable[[Tables], Figure]


@dataclass(frozen=True)
class Exhibit:
    caption: str
    draw: Drawing

    @property
    def name(self) -> str:
        return self.draw.__name__


def figure(caption: str) -> Callable[[Drawing], Exhibit]:
    """Marks a function of an experiment's module as a figure. Its name becomes the file's."""
    return lambda draw: Exhibit(caption, draw)


def draw_exhibit(experiment: Experiment, exhibit: Exhibit, tables: Tables) -> Figure:
    """Raises Missing if the tables lack the figure's settings. Call it within `styled`."""
    with experiment.blamed(tables):
        drawn = exhibit.draw(tables)
        if not isinstance(drawn, Figure):
            raise TypeError(f"{exhibit.name} must return a matplotlib Figure")
        # Larger text needs more room, or legends would no longer fit.
        growth = max(mpl.rcParams["font.size"] / mpl.rcParamsDefault["font.size"], 1) ** 0.5
        drawn.set_size_inches(*drawn.get_size_inches() * growth)
        drawn.draw_without_rendering()
    drawn.set_layout_engine("none")  # laying out is most of the cost, and once is enough
    return drawn


def save_exhibits(experiment: Experiment, tables: Tables, folder: Path) -> dict[str, str]:
    """Saves the module's figures, or failing all of them any sweep's. Gives captions by name."""
    figures = {}
    for exhibit in experiment.members(Exhibit):
        try:
            figures[exhibit.name] = exhibit.caption, draw_exhibit(experiment, exhibit, tables)
        except Missing as reason:
            log.info("The figure %s is left out: %s.", exhibit.name, reason)
    figures = figures or {
        kind: (f"{kind.capitalize()}.", drawn) for kind, drawn in sweep_figures(tables)
    }
    for name, (_, drawn) in figures.items():
        for suffix in FORMATS:
            save(drawn, folder / f"{name}{suffix}")
        _shrink(folder / f"{name}.png")
    return {name: caption for name, (caption, _) in figures.items()}


def _shrink(png: Path) -> None:
    """256 colours are enough for a chart, and take a third of the space."""
    with Image.open(png) as image:
        if image.getchannel("A").getextrema()[0] == 255:
            small = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
            small.save(png, dpi=image.info["dpi"])


def one_panel(x: str, y: str, **more: Any) -> tuple[Figure, Axes]:
    """A figure with one Axes, its labels, and whatever else `Axes.set` takes."""
    drawn = new_figure()
    return drawn, drawn.add_subplot(xlabel=x, ylabel=y, **more)


def plot_metric(
    axes: Axes, tables: Tables, metric: str, setting: dict[str, Any], **look: Any
) -> pd.DataFrame:
    """One setting's learning curve with its band. Gives the rows that it drew."""
    rows = of_setting(tables, "curves", metric=metric, **setting)
    axis = next(axis for axis in tables.axes if rows[axis].notna().all())
    plot_rows(axes, rows, axis, **look)
    axes.set_xlabel(axes.get_xlabel() or axis_label(axis))
    return rows


def plot_rows(axes: Axes, rows: pd.DataFrame, x: str, **look: Any) -> None:
    """Rows of `curves` or `summary` against one of their columns, with their band."""
    if rows[x].duplicated().any():
        raise Missing(f"several settings share one {x}")
    if any(isinstance(value, str) for value in rows[x].unique()):
        raise Missing(f"{x} is not a number")
    rows = rows.sort_values(x)
    draw_curve(axes, rows[x], rows["mean"], rows["ci_low"], rows["ci_high"], **look)


def plot_truth(axes: Axes, tables: Tables, metric: str, **setting: Any) -> None:
    """The exact lines that these settings agree on."""
    lines = where(tables.truth, metric=metric, **setting).drop_duplicates(["label", "value"])
    lines = lines.drop_duplicates("label", keep=False)
    draw_exact_lines(axes, dict(zip(lines["label"], lines["value"], strict=True)))


def distinct(table: pd.DataFrame, column: str, **wanted: Any) -> list[Any]:
    """The values that a column takes in the wanted rows, in their order."""
    return where(table, **wanted)[column].drop_duplicates().tolist()


def greedy_path(mdp: Mdp, values: pd.DataFrame, column: str = "value") -> list[str]:
    """The states that acting greedily on rows of `values` passes, up to the end or a loop."""
    best = values.loc[values.groupby("state")[column].idxmax()].set_index("state")["action"]
    path = [mdp.states[int(np.argmax(mdp.start))]]
    while path[-1] in best and path[-1] not in path[:-1]:
        s = mdp.states.index(path[-1])
        a = list(mdp.action_ids[s]).index(mdp.actions.index(best[path[-1]]))
        path.append(mdp.states[mdp.next_state[mdp.first_outcome[s * mdp.legal.shape[1] + a]]])
    return path
