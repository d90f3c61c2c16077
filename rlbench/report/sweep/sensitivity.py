"""Scores against the key that has the most values."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D

from rlbench.engine.keys import is_number
from rlbench.families import quantity
from rlbench.report.curves import draw_curve, drawable, use_log_scale
from rlbench.report.groups import (
    bunched,
    common_scores,
    groups_of,
    main_metric,
    main_score,
    rank,
    spellings,
    telling_keys,
    trouble,
    varying_keys,
)
from rlbench.report.style import axis_label
from rlbench.report.sweep.charts import (
    MOST_LINES,
    Chart,
    Look,
    add_legend,
    beside_legend,
    finite,
    legend_label,
    looks_of,
    remark,
    scale_y,
    title_of,
)
from rlbench.store.summary import Summary
from rlbench.store.tables import Tables

FEWEST_VALUES = 4
MOST_MARKED = 30  # points on a line


def sensitivity_charts(tables: Tables, summaries: list[Summary]) -> list[Chart]:
    return [chart for group in groups_of(summaries) for chart in _charts(group)]


def _number(summary: Summary, key: str) -> float | None:
    value = summary.setting[key]
    return value if is_number(value) else None


def _charts(group: list[Summary]) -> Iterator[Chart]:
    keys = telling_keys(group, varying_keys(group))
    counts = {key: len({_number(summary, key) for summary in group} - {None}) for key in keys}
    metric = main_metric(group)
    if metric is None or max(counts.values(), default=0) < FEWEST_VALUES:
        return
    # By custom the step size runs along the axis, and n or lambda tells the lines apart.
    key = "alpha" if counts.get("alpha", 0) >= FEWEST_VALUES else max(keys, key=counts.__getitem__)
    others = [other for other in keys if other != key]

    def line_keys(summary: Summary) -> list[str]:
        """A value that is no number, such as 1/N, makes a level line of its own."""
        return keys if _number(summary, key) is None else others

    lines = list(bunched(group, lambda s: spellings(s, line_keys(s))).values())
    note = ""
    if len(lines) > MOST_LINES:
        note = f"{MOST_LINES} of {len(lines):,} lines, from the best to the worst"
        key_of = partial(rank, main_score(group))
        order = sorted(range(len(lines)), key=lambda index: min(map(key_of, lines[index])))
        places = np.linspace(0, len(lines) - 1, MOST_LINES).round().astype(int)
        lines = [lines[index] for index in sorted(order[place] for place in places)]
    firsts = [line[0]._replace(diverged=0, failed=0) for line in lines]
    has_levels = any(_number(first, key) is None for first in firsts)
    looks = looks_of(firsts, [] if has_levels else others)
    for first, look in zip(firsts, looks, strict=True):
        look["label"] = legend_label(first, line_keys(first))
    common = common_scores(group)
    is_noisy = quantity(metric).is_noisy and f"late_{metric}" in common
    wanted = (f"{span}_{metric}" for span in ("mean", "late" if is_noisy else "final"))
    scores = list(filter(common.__contains__, wanted))
    draw = partial(_draw, lines, looks, key, metric, scores)
    yield Chart(
        title_of(group, note=note),
        draw,
        beside_legend(len(scores), [look["label"] for look in looks]),
    )


def _draw(
    lines: list[list[Summary]],
    looks: list[Look],
    key: str,
    metric: str,
    scores: list[str],
    part: SubFigure,
) -> None:
    settings = [summary for line in lines for summary in line]
    sound = [summary for summary in settings if not trouble(summary)]
    xs = np.unique([x for summary in settings if (x := _number(summary, key)) is not None])
    handles: list[Artist] = []
    for score, axes in zip(scores, part.subplots(1, len(scores), squeeze=False)[0], strict=True):
        handles = [_line(axes, *pair, key, score) for pair in zip(lines, looks, strict=True)]
        means, *ends = drawable([s.scores[score][:3] for s in sound]).reshape(-1, 3).T
        means = finite([means])
        # A step size on the way to diverging would flatten everything else.
        if (
            len(means)
            and quantity(metric).better == "lower"
            and means.max() > (roof := 4 * np.median(means)) > 0
        ):
            means = means[means <= roof]
            remark(axes, "the worst lie above the axis")
        scale_y(axes, metric, means, finite(ends))
        if len(xs) > 2 and xs[0] > 0 and np.median(xs) < xs[-1] / 4:
            use_log_scale(axes, "x")
            if len(xs) <= 8:
                axes.set_xticks(xs)
                axes.set_xticks([], minor=True)
        axes.set(xlabel=axis_label(key), ylabel=axis_label(score))
    if len(sound) < len(settings):
        handles.append(Line2D([], [], color="grey", marker="x", ls="", label="diverged or failed"))
    add_legend(part, handles)


def _line(axes: Axes, line: list[Summary], look: Look, key: str, score: str) -> Line2D:
    """A setting with unsound runs has a cross at the top of the panel in place of its point."""
    if _number(line[0], key) is None:
        if trouble(line[0]):
            return Line2D(
                [], [], color=look["color"], label=f"{look['label']} ({trouble(line[0])})"
            )
        mean, low, high = drawable(line[0].scores[score][:3])
        if np.isfinite(low + high):
            axes.axhspan(low, high, color=look["color"], alpha=0.2, linewidth=0)
        return axes.axhline(mean, color=look["color"], label=look["label"], linestyle="--")
    line = sorted(line, key=lambda summary: summary.setting[key])
    x = np.array([summary.setting[key] for summary in line])
    is_unsound = np.array([bool(trouble(summary)) for summary in line])
    points = np.where(is_unsound, np.nan, np.transpose([s.scores[score][:3] for s in line]))
    handle = draw_curve(axes, x, *points, marker="o" if len(x) <= MOST_MARKED else "", **look)
    if is_unsound.any():
        top = {"transform": axes.get_xaxis_transform(), "clip_on": False, "color": look["color"]}
        axes.plot(x[is_unsound], np.ones(is_unsound.sum()), "x", markersize=7, **top)
    return handle
