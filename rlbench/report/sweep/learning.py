"""Learning curves: a chart for each environment, with a panel for each metric."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from rlbench.arrays import Floats
from rlbench.families import quantity
from rlbench.report.curves import draw_curve, draw_exact_lines, drawable
from rlbench.report.groups import (
    abridgement,
    best,
    bunched,
    groups_of,
    is_repeat,
    label,
    main_metric,
    shared_by,
    spellings,
    telling_keys,
    trouble,
    varying_keys,
)
from rlbench.report.stored import Columns, by_setting
from rlbench.report.style import axis_label
from rlbench.report.sweep.charts import (
    MOST_LINES,
    Chart,
    Look,
    add_legend,
    beside_legend,
    by_variant,
    finite,
    legend_label,
    looks_of,
    remark,
    scale_y,
    title_of,
)
from rlbench.store.summary import Summary
from rlbench.store.tables import Tables

MOST_FACETS = 6
MOST_PANELS = 3  # side by side
MOST_NOISY = 3  # curves of returns, which hide each other
MOST_BEST = 6
MOST_EXACT_LINES = 7
MOST_HISTORY_ROWS = 5_000_000


def learning_charts(tables: Tables, summaries: list[Summary]) -> list[Chart]:
    curves = _Curves(tables, summaries)
    return [
        chart
        for group in groups_of(summaries)
        for variant, keys in by_variant(group)
        for chart in curves.charts(variant, keys)
    ]


def _facets(group: list[Summary]) -> tuple[list[list[Summary]], list[str]]:
    """Parts that are each few enough to draw, and the key that parts them; or else the best."""
    splits = {key: bunched(group, partial(spellings, keys=[key])) for key in varying_keys(group)}
    if _is_noisy(main_metric(group)) and len(group) > MOST_NOISY:
        for key in reversed(splits):  # algo comes last, so that algorithms stay side by side
            sizes = list(map(len, splits[key].values()))
            if len(sizes) <= MOST_FACETS and 1 < min(sizes) <= max(sizes) <= MOST_NOISY:
                return list(splits[key].values()), [key]
    if len(group) <= MOST_LINES:
        return [group], []
    for key in sorted(splits, key=lambda key: (key != "algo", len(splits[key]))):
        parts = list(splits[key].values())
        if len(parts) <= MOST_FACETS and max(map(len, parts)) <= MOST_LINES:
            return parts, [key]
    algorithms = len(splits.get("algo", ()))
    return [best(group, min(max(MOST_BEST, algorithms), 2 * MOST_LINES))], []


class _Curves:
    def __init__(self, tables: Tables, summaries: list[Summary]) -> None:
        self.tables, self.summaries = tables, summaries
        self.curves = self._by_id(by_setting(tables, tables.curves))
        # The history is read whole, with all the settings that share the sweep.
        rows = sum(summary.seeds * len(self.curves[id(summary)]["mean"]) for summary in summaries)
        self.has_history = tables.has("history") and rows <= MOST_HISTORY_ROWS

    def _by_id(self, parts: list[Columns]) -> dict[int, Columns]:
        return dict(zip(map(id, self.summaries), parts, strict=True))

    @cached_property
    def histories(self) -> dict[int, Columns]:
        return self._by_id(by_setting(self.tables, self.tables.history))

    def curve(self, summary: Summary, metric: str) -> list[Floats]:
        """The points, their means, and the two ends of their intervals."""
        rows = self.curves[id(summary)]
        chosen = rows["metric"] == metric
        return [rows[name][chosen] for name in (summary.axis, "mean", "ci_low", "ci_high")]

    def charts(self, group: list[Summary], named: list[str]) -> Iterator[Chart]:
        parts, facet = _facets(group)
        shown = [summary for part in parts for summary in part]
        found = dict.fromkeys(m for summary in shown for m in self.curves[id(summary)]["metric"])
        metrics = [metric for metric in found if not is_repeat(metric, shown)]
        if not metrics:
            return
        note = abridgement(len(shown), group) if len(shown) < len(group) else ""
        main = main_metric(group)
        metrics.sort(key=lambda metric: metric != main)
        has_seeds = main is not None and quantity(main).shows_seeds and self.has_history
        rows = -(-len(metrics) // MOST_PANELS)

        def chart(
            part: list[Summary], keys: list[str], looks: list[Look], title: str, drawn: list[str]
        ) -> Chart:
            seeds = has_seeds and len(part) == 1 and main in drawn
            draw = partial(self._draw, part, keys, looks, drawn, shown, main if seeds else None)
            title += "\nThin lines: every seed" * seeds
            labels = [legend_label(summary, keys) for summary in part]
            return Chart(title, draw, beside_legend(len(drawn), labels))

        for part in parts:
            keys = telling_keys(part, varying_keys(group if note else part))
            # Dashes cannot be told apart on a return that jumps from episode to episode.
            looks = looks_of(part, keys, dashes=not any(map(_is_noisy, metrics)))
            for drawn in np.array_split(np.array(metrics, object), rows):
                yield chart(part, keys, looks, title_of(part, named + facet, note), list(drawn))
            for summary, look in zip(part, looks, strict=True):
                if has_seeds and len(part) > 1:
                    title = title_of([summary], named + facet)
                    yield chart([summary], keys, [look], title, metrics[:1])

    def _draw(
        self,
        lines: list[Summary],
        keys: list[str],
        looks: list[Look],
        metrics: list[str],
        peers: list[Summary],
        with_seeds: str | None,  # the metric whose single runs are drawn
        part: SubFigure,
    ) -> None:
        """The axes fit all of `peers`, so that facets can be compared."""
        handles = {}
        for metric, axes in zip(
            metrics, part.subplots(1, len(metrics), squeeze=False)[0], strict=True
        ):
            thin = {"linewidth": 1.0} if _is_noisy(metric) else {}
            for index, (summary, look) in enumerate(zip(lines, looks, strict=True)):
                x, mean, *band = self.curve(summary, metric)
                name = legend_label(summary, keys)
                band = [] if trouble(summary) else band
                handles[index] = draw_curve(axes, x, mean, *band, label=name, **look | thin)
            exact = _draw_truth(axes, metric, lines, looks)
            if metric == with_seeds:
                self._draw_seeds(axes, lines[0], metric, looks[0])
                for peer in peers:  # past the start, which may dwarf the rest
                    at, values = (self.histories[id(peer)][name] for name in (peer.axis, metric))
                    exact += finite([values[at > at.max(initial=0) / 5]]).tolist()
            self._scale(axes, metric, peers, exact)
            axes.set(xlabel=axis_label(lines[0].axis), ylabel=axis_label(metric))
            axes.xaxis.set_major_locator(
                MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
            )
        add_legend(part, list(handles.values()))

    def _draw_seeds(self, axes: Axes, summary: Summary, metric: str, look: Look) -> None:
        rows = self.histories[id(summary)]
        points = np.column_stack([rows[summary.axis], drawable(rows[metric])])
        seeds = np.split(points, np.flatnonzero(np.diff(rows["seed"])) + 1)
        alpha = float(np.clip(1.2 / len(seeds) ** 0.5, 0.05, 0.4))
        faint = LineCollection(seeds, colors=look["color"], alpha=alpha, linewidths=0.6, zorder=1)
        axes.add_collection(faint)

    def _scale(self, axes: Axes, metric: str, peers: list[Summary], marks: list[float]) -> None:
        """Diverged settings run off the axes, as do the first returns if they dwarf the rest."""
        sound = [summary for summary in peers if not trouble(summary)] or peers
        curves = [self.curve(summary, metric) for summary in sound]
        means = finite([marks, *(curve[1] for curve in curves)])
        ends = finite([end for curve in curves for end in curve[2:]])
        late = finite([marks, *(curve[1][len(curve[1]) // 5 :] for curve in curves)])
        if quantity(metric).better == "higher" and len(late):
            floor = late.min() - 0.3 * max(np.ptp(late), np.abs(late).max())
            if means.min() < floor - 2 * (late.max() - floor):
                means, ends = means.clip(floor), ends.clip(floor, late.max())
                remark(axes, "the first returns lie below the axis")
        scale_y(axes, metric, means, ends)


def _is_noisy(metric: str | None) -> bool:
    return metric is not None and quantity(metric).is_noisy


def _draw_truth(
    axes: Axes, metric: str, lines: Sequence[Summary], looks: Sequence[Look]
) -> list[float]:
    """Each exact line says which settings it holds for, unless it holds for all. Gives values."""
    owners: dict[tuple[str, float], list[int]] = {}
    for index, summary in enumerate(lines):
        for _, name, value in filter(lambda line: line[0] == metric, summary.truth):
            owners.setdefault((name, value), []).append(index)
    if len(owners) > MOST_EXACT_LINES:
        owners = {line: owned for line, owned in owners.items() if len(owned) == len(lines)}
        remark(axes, "truth.csv has more exact lines")

    def value_for(name: str, summary: Summary) -> tuple[float, ...]:
        return tuple(line[2] for line in summary.truth if line[:2] == (metric, name))

    exact, colours = {}, []
    for (name, value), owned in owners.items():
        keys = shared_by(lines, partial(value_for, name))
        where = " or ".join(dict.fromkeys(label(lines[index], keys) for index in owned))
        exact[f"{name} ({where})" if where else name] = value
        colours.append({looks[index]["color"] for index in owned} if where else set())
    handles = draw_exact_lines(axes, exact)
    for handle, colour in zip(handles, colours, strict=True):
        if len(colour) == 1:
            handle.set_color(colour.pop())
    if handles:
        box = {"frameon": True, "edgecolor": "none", "title_fontsize": "x-small"}
        legend = axes.legend(handles=handles, title="Exact", loc="best", fontsize="x-small", **box)
        axes.add_artist(legend)  # or the settings' legend would replace it
    return list(exact.values())
