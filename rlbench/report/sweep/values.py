"""Learned values beside exact ones: as maps for a grid or a plane, and otherwise as points."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from rlbench.arrays import Floats
from rlbench.engine.block import Entries
from rlbench.report.curves import drawable
from rlbench.report.grids import GridMap, draw_grid, draw_policy, draw_values, greedy_actions
from rlbench.report.groups import (
    abridgement,
    best,
    bunched,
    groups_of,
    label,
    shared_by,
    telling_keys,
    trouble,
    varying_keys,
)
from rlbench.report.planes import Plane, draw_choices, draw_plane, plane_of
from rlbench.report.style import MARKERS, literal
from rlbench.report.sweep.charts import (
    PANEL,
    Chart,
    add_legend,
    beside_legend,
    by_variant,
    finite,
    legend_label,
    looks_of,
    scale_y,
    title_of,
)
from rlbench.report.text import shortened
from rlbench.store.summary import Summary, Values
from rlbench.store.tables import Tables

MOST_SETTINGS = 4
MOST_NAMED = 40  # entries along an axis
MOST_WITH_ARROWS = 60  # cells along a side

Shown = list[tuple[Summary, Values]]
Map = tuple[str, Entries, Floats]  # a title, and a value for each entry


def value_charts(tables: Tables, summaries: list[Summary]) -> list[Chart]:
    manifest = tables.manifest
    grids = {
        id(summary): manifest["grids"].get(entry.get("grid"))
        for summary, entry in zip(summaries, manifest["settings"], strict=True)
    }
    return [
        chart
        for group in groups_of(summaries)
        for alike in bunched(group, lambda s: s.values and len(s.values.mean)).values()
        for variant, keys in by_variant(alike, len(alike))
        for chart in _charts(variant, keys, grids[id(variant[0])])
    ]


def _charts(group: list[Summary], named: list[str], grid: GridMap | None) -> Iterator[Chart]:
    chosen = best(group, MOST_SETTINGS)
    shown = [(summary, summary.values) for summary in chosen if summary.values]
    if not shown:
        return
    keys = telling_keys(group, varying_keys(group))
    note = abridgement(len(chosen), group) if len(chosen) < len(group) else ""
    entries = shown[0][1].entries
    is_flat = grid is None and len(entries.exact) > MOST_NAMED
    plane = plane_of(entries.states) if is_flat else None
    if grid is None and plane is None:
        is_named = len(entries.exact) <= MOST_NAMED
        panels = 2 if is_named and len(entries.exact) > 12 else 1
        size = beside_legend(panels, [legend_label(summary, keys) for summary in chosen])
        title = title_of(chosen, named, note, intervals=is_named)
        yield Chart(title, partial(_draw_points, shown, keys), size)
        return
    maps = [(legend_label(s, keys), v.entries, v.mean) for s, v in shown]
    maps += _exact_maps(shown)
    sound = not all(map(trouble, chosen))
    scaled = [one for one, (s, _) in zip(maps, shown, strict=False) if not trouble(s) or not sound]
    span = finite([list(_by_state(*one[1:]).values()) for one in scaled + maps[len(shown) :]])
    limits = (span.min(), span.max()) if len(span) else None  # of the colours
    title = title_of(chosen, named, note, intervals=False)
    if plane:
        size = (3.0 * len(maps) + 1.2, 3.3 if entries.actions is None else 6.0)
        yield Chart(title, partial(_draw_planes, plane, maps, limits), size)
        return
    assert grid
    height, width = len(grid["rows"]), len(grid["rows"][0])
    has_arrows = entries.actions is not None and max(height, width) <= MOST_WITH_ARROWS
    # Wide maps go one below the other, and the others side by side.
    is_wide = width > 1.3 * height
    inches = min(0.7, (PANEL[0] if is_wide else 3.6) / max(height, width))
    rows, columns = (len(maps), 1 + has_arrows)[:: 1 if is_wide else -1]
    size = (
        max(6.0, columns * max(2.2, inches * width) + 1.1),
        rows * (inches * height + 0.4 + 0.4 * bool(grid["wind"])) + 0.7,
    )
    yield Chart(title, partial(_draw_maps, grid, maps, limits, has_arrows, is_wide), size)


def _exact_maps(shown: Shown) -> list[Map]:
    """One for each different truth, as when gamma was swept."""

    def truth(summary: Summary) -> tuple[bytes, ...]:
        assert summary.values
        return (summary.values.entries.exact.tobytes(),)

    keys = shared_by([summary for summary, _ in shown], truth)
    return [
        (literal(", ".join(filter(None, ["exact", where]))), values.entries, values.entries.exact)
        for where, ((_, values), *_) in bunched(shown, lambda pair: label(pair[0], keys)).items()
        if not np.isnan(values.entries.exact).all()
    ]


def _by_state(entries: Entries, values: Floats) -> dict[str, float]:
    """Each state's highest value."""
    pairs = bunched(zip(entries.states, values, strict=True), lambda pair: pair[0])
    return {state: float(np.max([value for _, value in pairs[state]])) for state in pairs}


def _draw_maps(
    grid: GridMap,
    maps: list[Map],
    limits: tuple[float, float] | None,
    has_arrows: bool,
    is_wide: bool,
    part: SubFigure,
) -> None:
    shape = (len(maps), 1 + has_arrows)
    panels = part.subplots(*shape[:: 1 if is_wide else -1], squeeze=False)
    for (title, entries, values), row in zip(maps, panels if is_wide else panels.T, strict=True):
        for axes in row:
            draw_grid(axes, grid, set(entries.states))
        row[0].set_title(title, fontsize="small")
        image = draw_values(row[0], grid, _by_state(entries, values), limits)
        if has_arrows and entries.actions is not None:
            row[1].set_title(f"{title}: greedy" if is_wide else "greedy actions", fontsize="small")
            policy = greedy_actions(entries.states, entries.actions, values)
            draw_policy(row[1], grid, policy, color=mpl.rcParams["text.color"])
    name = "State value" if maps[0][1].actions is None else "Highest action value"
    part.colorbar(image, ax=panels, label=name, shrink=0.8, aspect=30)


def _draw_planes(
    plane: Plane, maps: list[Map], limits: tuple[float, float] | None, part: SubFigure
) -> None:
    policies = [
        greedy_actions(entries.states, entries.actions, values)
        for _, entries, values in maps
        if entries.actions is not None
    ]
    panels = part.subplots(1 + bool(policies), len(maps), squeeze=False)
    for axes, (title, entries, values) in zip(panels[0], maps, strict=True):
        axes.set_title(title, fontsize="small")
        image = draw_plane(axes, plane, _by_state(entries, values), clim=limits)
    part.colorbar(image, ax=panels[0], label="Highest action value" if policies else "State value")
    if policies:
        draw_choices(part, panels[1], plane, policies)


def _draw_points(shown: Shown, keys: list[str], part: SubFigure) -> None:
    """By entry; or, when there are too many to name, learned against exact."""
    axes = part.subplots()
    entries, exact = shown[0][1].entries, _exact_maps(shown)
    count = len(entries.exact)
    is_scatter = count > MOST_NAMED and bool(exact)
    looks = looks_of([summary for summary, _ in shown], keys)
    handles: list[Artist] = []
    for index, ((summary, values), look) in enumerate(zip(shown, looks, strict=True)):
        shift = 0.6 * ((index + 0.5) / len(shown) - 0.5)
        x = drawable(values.entries.exact) if is_scatter else np.arange(len(values.mean)) + shift
        dots: dict[str, Any] = {"color": look["color"], "marker": MARKERS[index], "linestyle": ""}
        if count > MOST_NAMED:
            dots |= {"markersize": 2.5, "alpha": 0.6, "rasterized": count > 5000}
        else:
            axes.vlines(x, drawable(values.ci_low), drawable(values.ci_high), color=look["color"])
        handles += axes.plot(x, drawable(values.mean), label=legend_label(summary, keys), **dots)

    ink: dict[str, Any] = {"color": mpl.rcParams["text.color"], "linewidth": 1.0}
    name = "State value" if entries.actions is None else "Action value"
    if is_scatter:
        anchor = float(finite([exact[0][2]])[:1].sum())
        handles.append(axes.axline((anchor, anchor), slope=1, label="learned = exact", **ink))
        axes.set(xlabel=f"Exact {name.lower()}", ylabel=f"Learned {name.lower()}")
    else:
        for (title, _, truth), dashes in zip(exact, ("-", "--", ":", "-."), strict=False):
            x = np.arange(len(truth), dtype=float)
            levels = axes.hlines(drawable(truth), x - 0.4, x + 0.4, linestyles=dashes, **ink)  # type: ignore[arg-type]
            levels.set_label(title)
            handles.append(levels)
        _name_entries(axes, entries)
        axes.set_ylabel(name)
    sound = [values for summary, values in shown if not trouble(summary)]
    means = finite([*(values.mean for values in sound), *(truth for _, _, truth in exact)])
    ends = [end for v in sound for end in (v.ci_low, v.ci_high) if count <= MOST_NAMED]
    scale_y(axes, "value", means, finite(ends))
    add_legend(part, handles)


def _name_entries(axes: Axes, entries: Entries) -> None:
    count = len(entries.states)
    places = range(0, count, 1 if count <= MOST_NAMED else count // 10)
    columns = [column for column in (entries.states, entries.actions) if column is not None]
    names = [shortened(", ".join(column[place] for column in columns), 24) for place in places]
    is_crowded = max(map(len, names)) * len(names) > 45
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(places, map(literal, names), fontsize="small", **slant if is_crowded else {})
    axes.set_xlabel("State" if entries.actions is None else "State, action")
