"""Curves with their bands, and exact lines, on an Axes."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter
from numpy.typing import ArrayLike

from rlbench.arrays import Floats
from rlbench.report.style import literal
from rlbench.report.text import number

_EXACT_DASHES = ((6, 2), (1, 1.5), (6, 2, 1, 2), (3, 2), (6, 2, 1, 2, 1, 2))
_LARGEST = 1e100  # beyond this, matplotlib's own arithmetic overflows


def drawable(values: ArrayLike) -> Floats:
    """NaN, which leaves a gap, in place of whatever cannot be drawn."""
    array = np.asarray(values, float)
    return np.where(np.abs(array) < _LARGEST, array, np.nan)


def draw_curve(
    axes: Axes,
    x: ArrayLike,
    mean: ArrayLike,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    **look: Any,
) -> Line2D:
    """The points as they are, over a band from `low` to `high`. `look` goes to `Axes.plot`."""
    xs = np.asarray(x, float)
    if len(xs) == 1:
        look = {"marker": "o", **look}
    (line,) = axes.plot(xs, drawable(mean), **look)
    if low is not None and high is not None:
        ends, colour = (drawable(low), drawable(high)), line.get_color()
        if len(xs) == 1:
            axes.vlines(xs, *ends, color=colour, alpha=0.5)
        else:
            axes.fill_between(xs, *ends, color=colour, alpha=0.2, linewidth=0)
    return line


def draw_exact_lines(axes: Axes, lines: Mapping[str, float], **look: Any) -> list[Line2D]:
    """A level line for each label and value, each dashed in its own way, labelled for a legend."""
    plain = {"color": mpl.rcParams["text.color"], "linewidth": 1.0, "alpha": 0.75, "zorder": 3}
    looks: list[dict[str, Any]] = [{**plain, "dashes": dashes, **look} for dashes in _EXACT_DASHES]
    return [
        axes.axhline(value, label=f"{literal(label)}: {number(value)}", **own)
        for (label, value), own in zip(lines.items(), cycle(looks))
    ]


def use_log_scale(axes: Axes, which: str) -> None:
    """A log scale on "x" or "y", with ticks that read 0.01 rather than as powers."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))

    def between(value: float, _: int) -> str:
        """A short axis would otherwise have one number on it, or none."""
        low, high = sorted(axis.get_view_interval())
        digits = "23456789" if high < 5 * low else "25" if high < 300 * low else ""
        return f"{value:g}" if f"{value:e}"[0] in digits else ""

    axis.set_minor_formatter(FuncFormatter(between))
