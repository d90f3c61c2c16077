"""Maps of states that are named by two numbers, such as `dealer10_player15`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage

from rlbench.report.curves import drawable
from rlbench.report.style import literal

_PART = r"([^\W\d_]+)(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)"
_NAME = re.compile(f"{_PART}_{_PART}")
_TIED = "#555555"


class Plane(NamedTuple):
    """The first number goes up, and the second across."""

    labels: tuple[str, str]
    ticks: tuple[list[float], list[float]]
    cells: dict[str, tuple[int, int]]

    @property
    def transposed(self) -> Plane:
        cells = {state: cell[::-1] for state, cell in self.cells.items()}
        return Plane(self.labels[::-1], self.ticks[::-1], cells)


def plane_of(states: Iterable[str]) -> Plane | None:
    """None unless all are named alike, and fill a good part of their rectangle."""
    labels, points = set(), {}
    for state in dict.fromkeys(states):
        if not (found := _NAME.fullmatch(state)):
            return None
        labels.add((found[1], found[3]))
        points[state] = float(found[2]), float(found[4])
    up, across = (sorted({point[axis] for point in points.values()}) for axis in (0, 1))
    if len(labels) != 1 or len(up) * len(across) > 4 * len(points):
        return None
    rows, columns = ({tick: place for place, tick in enumerate(each)} for each in (up, across))
    cells = {state: (rows[i], columns[j]) for state, (i, j) in points.items()}
    plane = Plane(labels.pop(), (up, across), cells)
    return plane.transposed if plane.labels == ("x", "y") else plane


def draw_plane(axes: Axes, plane: Plane, values: Mapping[str, float], **look: Any) -> AxesImage:
    """A heat map of values by state name. `look` goes to `Axes.imshow`."""
    heat = np.full(list(map(len, plane.ticks)), np.nan)
    for state, value in values.items():
        heat[plane.cells[state]] = value
    for axis, name, ticks in zip((axes.yaxis, axes.xaxis), plane.labels, plane.ticks, strict=True):
        every = -(-len(ticks) // 5) if len(ticks) > 11 else 1
        if any(tick % 1 for tick in ticks):  # fractions are long, so only the ends and the middle
            every = max(1, (len(ticks) - 1) // 2)
        axis.set_ticks(range(0, len(ticks), every), [f"{tick:g}" for tick in ticks[::every]])
        axis.set_label_text(name.capitalize())
    axes.grid(False)
    plain: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    return axes.imshow(drawable(heat), **plain | look)


def draw_choices(
    part: Figure | SubFigure,
    panels: Sequence[Axes],
    plane: Plane,
    policies: Sequence[Mapping[str, Sequence[str]]],
    label: str = "Greedy action",
    **key: Any,
) -> None:
    """A panel for each policy, which lists each state's best actions, and a key to the colours."""
    chosen = [best for policy in policies for best in policy.values()]
    names = sorted({best[0] for best in chosen if len(best) == 1})
    if all(re.fullmatch(r"-?\d+", name) for name in names):
        names.sort(key=int)
    colours = [*mpl.colormaps["coolwarm"](np.linspace(0.05, 0.95, len(names)))]
    has_ties = any(len(best) > 1 for best in chosen)
    shades = ListedColormap(colours + [_TIED] * has_ties or [_TIED])
    for axes, policy in zip(panels, policies, strict=True):
        places = {s: names.index(a[0]) if len(a) == 1 else len(names) for s, a in policy.items()}
        image = draw_plane(axes, plane, places, cmap=shades, vmin=-0.5, vmax=shades.N - 0.5)
    shown = list(enumerate(map(literal, names + ["tied"] * has_ties)))[:: 1 + shades.N // 16]
    bar = part.colorbar(image, ax=list(panels), label=label, **key)
    bar.set_ticks([place for place, _ in shown], labels=[name for _, name in shown])
