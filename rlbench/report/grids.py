"""Gridworlds on an Axes. A `grid` is one of a manifest's `grids`; rows count down from the top."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.quiver import Quiver

from rlbench.report.curves import drawable
from rlbench.report.style import literal

GridMap = Mapping[str, Any]  # rows, cells, moves and wind, as in envs.model.Grid

MOST_LABELLED = 20  # cells along a side; with more, text no longer fits in them
TIE = 1e-9
_FILLS = {"#": "#333333", "C": "#bbbbbb", "H": "#bbbbbb", "G": "#cdebe1"}
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def draw_grid(axes: Axes, grid: GridMap, valued: Collection[str] = ()) -> None:
    """The cells: walls dark, cliffs and holes grey, letters in their cells, and wind below.

    The letters of the start and of `valued` states go in a corner, to leave room for a value.
    """
    marks = np.array([list(row) for row in grid["rows"]])
    height, width = marks.shape
    cornered = marks == "S"
    for state in valued:
        cornered[tuple(grid["cells"][state])] = True
    for mark, colour in _FILLS.items():
        squares = np.argwhere((marks == mark) & ~cornered)[:, None, ::-1] + _CORNERS
        axes.add_collection(PolyCollection(list(squares), facecolors=colour, linewidths=0))
    is_small = max(height, width) <= MOST_LABELLED
    if max(height, width) <= 3 * MOST_LABELLED:
        ruling: dict[str, Any] = {"color": "#999999", "linewidth": 0.5}
        axes.hlines(np.arange(height + 1) - 0.5, -0.5, width - 0.5, **ruling)
        axes.vlines(np.arange(width + 1) - 0.5, -0.5, height - 0.5, **ruling)
    for row, column in np.argwhere(~np.isin(marks, list(".#")) if is_small else marks == "S"):
        letter = literal(marks[row, column])
        look: dict[str, Any] = {"ha": "center", "va": "center", "color": "black"}
        if cornered[row, column]:
            box = {"facecolor": "white", "linewidth": 0, "pad": 0.8}
            look |= {"ha": "left", "va": "top", "fontsize": 7, "bbox": box}
        shift = 0.44 * cornered[row, column]
        axes.text(column - shift, row - shift, letter, fontweight="bold", zorder=5, **look)
    axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), aspect="equal")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
    axes.grid(False)
    if grid.get("wind"):
        axes.set_xticks(range(width), [str(lift) for lift in grid["wind"]])
        axes.tick_params(length=0)
        axes.set_xlabel("Upward wind")


def draw_values(
    axes: Axes,
    grid: GridMap,
    values: Mapping[str, float],
    limits: tuple[float, float] | None = None,
    numbers: bool = True,
) -> AxesImage:
    """A heat map of values by state name, written into the cells if they fit and `numbers`."""
    heat = np.full((len(grid["rows"]), len(grid["rows"][0])), np.nan)
    for state, value in values.items():
        heat[tuple(grid["cells"][state])] = value
    low, high = limits or (None, None)
    image = axes.imshow(drawable(heat), vmin=low, vmax=high, interpolation="nearest", zorder=0)
    if numbers and max(heat.shape) <= MOST_LABELLED:
        inches = np.array(axes.bbox.size) / axes.figure.dpi
        size = min(9.0, 20 * float(np.min(inches / heat.shape[::-1])))
        for row, column in np.argwhere(~np.isnan(heat)):
            value = heat[row, column]
            text = f"{value:z.2f}" if abs(value) < 1 else f"{value:.3g}"
            is_dark = np.dot(image.to_rgba(value)[:3], (0.3, 0.6, 0.1)) < 0.5
            look: dict[str, Any] = {"color": "white" if is_dark else "black", "fontsize": size}
            axes.text(column, row, text, ha="center", va="center", in_layout=False, **look)
    return image


def greedy_actions(
    states: Iterable[str], actions: Iterable[str], values: Iterable[float]
) -> dict[str, list[str]]:
    """Every action that ties for each state's highest value, from the columns of values.csv."""
    by_state: dict[str, dict[str, float]] = {}
    for state, action, value in zip(states, actions, values, strict=True):
        if np.isfinite(value):
            by_state.setdefault(state, {})[action] = value
    best = {state: max(q.values()) for state, q in by_state.items()}
    return {
        state: [action for action in q if q[action] >= best[state] - TIE * abs(best[state])]
        for state, q in by_state.items()
    }


def draw_policy(
    axes: Axes, grid: GridMap, policy: Mapping[str, Sequence[str]], **look: Any
) -> Quiver:
    """An arrow for each action of each state."""
    arrows = [
        (*grid["cells"][state], *grid["moves"][action])
        for state, actions in policy.items()
        for action in actions
    ]
    row, column, down, right = np.array(arrows, float).reshape(-1, 4).T
    length = np.hypot(down, right) / 0.42
    plain = {"width": 0.05, "headwidth": 4, "headlength": 3.5, "headaxislength": 3.2, "zorder": 4}
    in_cells = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy"}
    look = {**in_cells, **plain, **look}
    return axes.quiver(column, row, right / length, down / length, **look)


def draw_path(
    axes: Axes, grid: GridMap, states: Sequence[str], offset: float = 0.0, **look: Any
) -> Line2D:
    """A line through the states' cells. `offset`, in cells, keeps two paths apart."""
    row, column = np.array([grid["cells"][state] for state in states], float).T + offset
    plain: dict[str, Any] = {"linewidth": 2.5, "solid_capstyle": "round", "zorder": 4}
    return axes.plot(column, row, **plain | look)[0]
