"""How much each contender depends on its settings, and on its luck."""

import math
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy import seaborn

from rlbench.analysis.compare.results import Findings
from rlbench.analysis.compare.tasks import SIGNS, Task
from rlbench.arrays import Floats
from rlbench.engine.keys import is_number, spelled
from rlbench.report.compare.wording import lost_runs, rows_of, text_of
from rlbench.report.curves import draw_curve, drawable, use_log_scale
from rlbench.report.style import MARKERS, axis_label, literal, new_figure, palette

PANELS_A_FIGURE, PANELS_A_ROW = 12, 3
MOST_DOTS = 400  # of more runs, so many evenly spaced ranks are drawn
FEWEST_FOR_DENSITY = 20  # different scores
MOST_INCHES = 20  # of a panel's height

_NOTES = {
    "spread": "Runs on fresh seeds; ◆ mean and ■ interquartile mean, 95% intervals.",
    "sensitivity": "Tuning seeds, with 95% intervals. The winners are ringed.",
}

Panel = Callable[[Axes], None]


def pages(findings: Findings) -> dict[str, Callable[[], Figure]]:
    """What draws `spread` and `sensitivity`, and `spread_2` and so on if one cannot hold it all."""
    spreads: list[Panel] = [partial(_spread, findings, task) for task in findings.tasks]
    height = min(1.7 + 0.8 * max(len(task.contenders) for task in findings.tasks), MOST_INCHES)
    curves: list[Panel] = [
        partial(_sensitivity, findings, task, key)
        for task in findings.tasks
        for key in dict.fromkeys(key for contender in task.contenders for key in contender.tuned)
    ]
    return {
        (name if page == 1 else f"{name}_{page}"): partial(
            _figure, panels[start : start + PANELS_A_FIGURE], inches, _NOTES[name]
        )
        for name, panels, inches in (("spread", spreads, height), ("sensitivity", curves, 4.0))
        for page, start in enumerate(range(0, len(panels), PANELS_A_FIGURE), 1)
    }


def _figure(panels: list[Panel], height: float, note: str) -> Figure:
    rows = math.ceil(len(panels) / PANELS_A_ROW)
    columns = math.ceil(len(panels) / rows)
    figure = new_figure(1.6 + 5.2 * columns, height * rows)
    for position, panel in enumerate(panels, 1):
        panel(figure.add_subplot(rows, columns, position))
    figure.supxlabel(note, fontsize="small")
    return figure


def _log_if_vast(axes: Axes, which: str, scores: list[float]) -> None:
    """So that a run on its way to diverging does not flatten all the others."""
    if scores and max(scores) > 100 * min(scores) > 0:
        use_log_scale(axes, which)


def _colour(findings: Findings, contender: str) -> str:
    """The same in every panel."""
    colours, names = palette(), list(dict.fromkeys(findings.scores["contender"]))
    return str(colours[names.index(contender) % len(colours)])


def _score_label(task: Task) -> str:
    return textwrap.fill(f"{axis_label(task.score)} ({task.better} is better)", 32)


def _best_by_value(grid: pd.DataFrame, key: str, better: str) -> pd.DataFrame:
    """For each value of `key`, the row of `tuning` that is best over the other keys."""
    ranked = grid.assign(_merit=SIGNS[better] * grid["mean"])
    return ranked.sort_values(["chosen", "_merit"], ascending=False).drop_duplicates(key)


def _sensitivity(findings: Findings, task: Task, key: str, axes: Axes) -> None:
    tried = findings.tuning[findings.tuning["task"] == task.name]
    contenders = [contender for contender in task.contenders if key in contender.tuned]
    values = tried[tried["contender"].isin([c.name for c in contenders])][key].unique().tolist()
    numbers = sorted(value for value in values if is_number(value) and not math.isnan(value))
    names = [_spelled(value) for value in (*numbers, *(v for v in values if v not in numbers))]
    is_numeric = len(numbers) == len(values)

    means: list[float] = []
    for index, contender in enumerate(contenders):
        rows = _best_by_value(tried[tried["contender"] == contender.name], key, task.better)
        places = rows[key] if is_numeric else [names.index(_spelled(v)) for v in rows[key]]
        rows = rows.assign(_x=places).sort_values("_x")
        means += filter(math.isfinite, rows["mean"])
        others = ", ".join(other for other in contender.tuned if other != key)
        colour, chosen = _colour(findings, contender.name), rows[rows["chosen"]]
        look: dict[str, Any] = {"color": colour, "marker": MARKERS[index % len(MARKERS)]}
        label = literal(contender.name + f", at its best {others}" * bool(others))
        low, high = drawable(rows["ci_low"]), drawable(rows["ci_high"])
        if is_numeric:
            draw_curve(axes, rows["_x"], rows["mean"], low, high, label=label, **look)
        else:
            axes.plot(rows["_x"], drawable(rows["mean"]), label=label, linestyle="", **look)
        axes.vlines(rows["_x"], low, high, color=colour, alpha=0.5)
        axes.plot(chosen["_x"], drawable(chosen["mean"]), "o", ms=12, mfc="none", color=colour)
        if len(lost := rows["_x"][np.isinf(rows["mean"])]):
            worst = np.full(len(lost), 0.03 if task.better == "higher" else 0.97)
            label = f"{literal(contender.name)}: some runs had no score"
            edge = axes.get_xaxis_transform()
            axes.plot(lost, worst, "x", ms=8, color=colour, transform=edge, label=label)

    if not is_numeric:
        axes.set_xticks(range(len(names)), map(literal, names))
        axes.set_xlim(-0.5, len(names) - 0.5)
    else:
        steps = np.diff(numbers)
        if numbers[0] > 0 and numbers[-1] >= 8 * numbers[0] and steps.max() > 2 * steps.min():
            use_log_scale(axes, "x")
        if len(numbers) <= 8:
            axes.set_xticks(numbers, names)
            axes.set_xticks([], minor=True)
    _log_if_vast(axes, "y", means)
    axes.set(xlabel=axis_label(key), ylabel=_score_label(task), title=literal(task.name))
    axes.legend(fontsize="small")


def _spelled(cell: object) -> str:
    return spelled(None if isinstance(cell, float) and math.isnan(cell) else cell)


def _density(axes: Axes, level: float, dots: Floats, colour: str) -> None:
    """Shows the shape behind the dots, such as a second hump of runs that collapsed."""
    if len(np.unique(dots)) < FEWEST_FOR_DENSITY or np.abs(dots).max() > 1e100:
        return
    shape = {"orient": "y", "native_scale": True, "width": 0.5, "cut": 0, "inner": None}
    look = {"color": colour, "alpha": 0.15, "linewidth": 0, "zorder": 0}
    seaborn.violinplot(x=dots, y=np.full(len(dots), level), ax=axes, **shape, **look)


def _spread(findings: Findings, task: Task, axes: Axes) -> None:
    labels, drawn, clouds = [], [], []
    for level, row in enumerate(rows_of(findings.scores, task.name)):
        scores = findings.single_runs[task.name, row["contender"]]
        dots = np.sort(scores[np.isfinite(scores)])
        lines = [row["contender"], *text_of(row["setting"]).split()]
        lines += filter(None, [lost_runs(row)])
        if len(dots) > MOST_DOTS:
            lines.append(f"{MOST_DOTS} quantiles of {len(dots):,} runs")
            dots = np.quantile(dots, np.linspace(0, 1, MOST_DOTS), method="nearest")
        labels.append("\n".join(map(literal, lines)))
        drawn += dots.tolist()
        jitter = np.random.default_rng(0).uniform(-0.36, 0.08, len(dots))
        colour = _colour(findings, row["contender"])
        axes.scatter(dots, level + jitter, s=11, color=colour, alpha=0.5, linewidths=0)
        clouds.append((level - 0.14, dots, colour))
        marks = {
            ("D", 0.19): [row["mean"], row["ci_low"], row["ci_high"]],
            ("s", 0.33): [row["iqm"], row["iqm_low"], row["iqm_high"]],
        }
        for (marker, offset), estimate in marks.items():
            axes.plot(
                drawable(estimate), [level + offset] * 3, color="k", marker=marker, markevery=[0]
            )
    _log_if_vast(axes, "x", drawn)
    for level_of_dots, dots, colour in clouds:  # once the scale is set, which the density follows
        _density(axes, level_of_dots, dots, colour)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=_score_label(task), title=literal(task.name))
