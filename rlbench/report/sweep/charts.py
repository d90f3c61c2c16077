"""What a sweep's figures share: charts of panels beside a legend, looks, and axis limits."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from rlbench.arrays import Floats
from rlbench.families import quantity
from rlbench.report.curves import drawable, use_log_scale
from rlbench.report.groups import bunched, label, spellings, trouble, varying_keys
from rlbench.report.style import LINE_STYLES, literal, new_figure, palette
from rlbench.report.text import shortened
from rlbench.store.summary import Summary

MOST_LINES = 10
MOST_CHARTS = 24
PANEL = (4.8, 3.6)  # inches, with 10-point text
LEGEND = 2.2
_WIDEST = 15.0

Look = dict[str, Any]


class Chart(NamedTuple):
    """A titled part of a figure."""

    title: str
    draw: Callable[[SubFigure], None]
    size: tuple[float, float]


def beside_legend(panels: int, labels: Iterable[str]) -> tuple[float, float]:
    """The size of a chart whose legend has these labels."""
    rows = "\n".join(labels).split("\n")
    legend = max(LEGEND, 0.8 + 0.07 * max(map(len, rows)))
    return panels * PANEL[0] + legend, max(PANEL[1], 1.2 + 0.18 * len(rows))


def figure_of(charts: Sequence[Chart]) -> Figure:
    """The charts in rows, as many to a row as fit."""
    shown = charts[:MOST_CHARTS]
    rows: list[list[Chart]] = []
    for chart in shown:
        if not rows or _width([*rows[-1], chart]) > _WIDEST:
            rows.append([])
        rows[-1].append(chart)
    width = max(map(_width, rows))
    heights = [max(chart.size[1] for chart in row) for row in rows]
    scale = (mpl.rcParams["font.size"] / 10) ** 0.6  # larger text needs some more room
    figure = new_figure(scale * width, scale * sum(heights))
    strips = figure.subfigures(len(rows), squeeze=False, height_ratios=heights, facecolor="none")
    for row, (strip,) in zip(rows, strips, strict=True):
        spare = width - _width(row)
        widths = [chart.size[0] for chart in row] + [spare] * (spare > 0.5)
        cells = strip.add_gridspec(1, len(widths), width_ratios=widths)
        for index, chart in enumerate(row):
            part = strip.add_subfigure(cells[index], facecolor="none")
            part.suptitle(literal(chart.title), x=0.01, ha="left")
            chart.draw(part)
    if len(shown) < len(charts):
        figure.suptitle(f"The first {len(shown)} of {len(charts):,} charts")
    return figure


def _width(row: Sequence[Chart]) -> float:
    return sum(chart.size[0] for chart in row)


def add_legend(part: SubFigure, handles: Sequence[Artist]) -> None:
    part.axes[-1].legend(
        handles=handles, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", handlelength=2.6
    )


def title_of(
    group: Sequence[Summary], keys: Sequence[str] = (), note: str = "", intervals: bool = True
) -> str:
    seeds = sorted({summary.seeds for summary in group})
    count = f"{seeds[0]:,}" + f" to {seeds[-1]:,}" * (len(seeds) > 1)
    over = f"mean of {count} seeds" + ", with 95% intervals" * intervals
    where = shortened(label(group[0], ["env"]), 40), label(group[0], keys)
    title = f"{', '.join(filter(None, where))}: {'one seed' if seeds == [1] else over}"
    return "\n".join(filter(None, [textwrap.fill(title, 80), note]))


def legend_label(summary: Summary, keys: Sequence[str]) -> str:
    name = label(summary, keys) or label(summary, ["algo"])
    return literal(textwrap.fill(f"{name} ({trouble(summary)})" if trouble(summary) else name, 44))


def by_variant(group: list[Summary], most: int = 6) -> list[tuple[list[Summary], list[str]]]:
    """Apart by the environment's options, each part with those keys, unless they make too many."""
    keys = [key for key in varying_keys(group) if key.startswith("env.")]
    parts = list(bunched(group, lambda summary: spellings(summary, keys)).values())
    return [(part, keys) for part in parts] if len(parts) <= most else [(group, [])]


def looks_of(lines: Sequence[Summary], keys: Sequence[str], dashes: bool = True) -> list[Look]:
    """A colour for one key and a line style for the rest; or a shade for each value of a scale."""
    colours = palette()
    values = [summary.setting[keys[0]] for summary in lines] if len(keys) == 1 else []
    if len(values) > 4 and all(isinstance(value, int | float) for value in values):
        shades = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(values)))
        return [{"color": tuple(shades[place])} for place in np.argsort(np.argsort(values))]
    for key in keys if dashes or len(lines) > len(colours) else ():
        names = [spellings(summary, [key]) for summary in lines]
        hues = list(dict.fromkeys(names))
        rests = [spellings(summary, [k for k in keys if k != key]) for summary in lines]
        kinds = list(dict.fromkeys(rests))
        # The same dashes mean the same values, unless each colour has values of its own.
        styles = [
            kinds.index(rest) if len(kinds) <= len(LINE_STYLES) else names[:index].count(name)
            for index, (name, rest) in enumerate(zip(names, rests, strict=True))
        ]
        if len(hues) <= len(colours) and max(styles) < len(LINE_STYLES):
            return [
                {"color": colours[hues.index(name)], "linestyle": LINE_STYLES[style]}
                for name, style in zip(names, styles, strict=True)
            ]
    return [
        {"color": colours[hue], "linestyle": LINE_STYLES[turn % len(LINE_STYLES)]}
        for turn, hue in (divmod(index, len(colours)) for index in range(len(lines)))
    ]


def finite(arrays: Sequence[Any]) -> Floats:
    values = drawable(np.concatenate([[], *arrays]))
    return values[~np.isnan(values)]


def scale_y(axes: Axes, metric: str, means: Floats, ends: Floats) -> None:
    """Fit the axis to finite `means`, and to the `ends` of their intervals within reason."""
    if not len(means):
        return
    low, high = means.min(), means.max()
    positive = means[means > 0]
    # Not the least, as an error can pass close to 0 for a moment.
    small = np.quantile(positive, 0.05) if len(positive) else np.inf
    if high > quantity(metric).log_beyond * small:
        use_log_scale(axes, "y")
        axes.set_ylim(max(positive.min(), small / 30, 1e-12 * min(high, 1)) / 1.3, high * 1.3)
        return
    span = high - low or abs(high) or 1.0
    near = np.clip(np.append(ends, means), low - span / 2, high + span / 2)
    low, high = near.min(), near.max()
    pad = 0.05 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0)
    axes.set_ylim(0 if quantity(metric).log_beyond < np.inf else low - pad, high + pad)


def remark(axes: Axes, text: str) -> None:
    """Small print above a panel."""
    remarks = filter(None, [axes.get_title("right"), text])
    axes.set_title("; ".join(remarks), loc="right", fontsize="x-small", alpha=0.7)
