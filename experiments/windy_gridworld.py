"""Windy gridworld

A wind pushes upward in the middle columns. SARSA finds its way across ever faster, but after 8,000
steps it is further from optimal than the book says.
"""

from dataclasses import asdict
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from rlbench.analysis.claims import Evidence, claim, every, exactly, mean, share
from rlbench.analysis.selection import exact_line, of_setting, only, scores
from rlbench.envs.grids import windy_gridworld
from rlbench.report.curves import draw_exact_lines, use_log_scale
from rlbench.report.exhibits import figure, greedy_path, one_panel, plot_metric
from rlbench.report.grids import draw_grid, draw_path
from rlbench.store.tables import Tables

ORDER = 110
SOURCE = "Sutton and Barto, Example 6.5"
DEPARTURES = ["The book shows one run of 8,000 steps. These are 1,000 runs of 170 episodes."]

PLAIN: dict[str, Any] = {"env.king_moves": False, "burn_in": None}
KINGS: dict[str, Any] = {"env.king_moves": True}
VARIANTS = ((PLAIN, "four moves", "C1"), (KINGS, "king's moves", "C0"))


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, ["episode_length"], ["mean_episode_length", "greedy_optimal"])


@claim(
    "The shortest path has 15 steps, and 7 with king's moves.",
    f"{SOURCE}; the 7 is our answer to Exercise 6.9",
)
def shortest_paths(tables: Tables) -> Evidence:
    return every(
        exactly(-exact_line(tables, "episode_return", "optimal", **setting)).near(
            steps, 0.5, f"exact steps with {name}"
        )
        for (setting, name, _), steps in zip(VARIANTS, (15, 7), strict=True)
    )


@claim(
    "SARSA completes about 170 episodes in 8,000 steps, within 10%.",
    f"{SOURCE}; the margin is ours",
)
def pace_matches(tables: Tables) -> Evidence:
    steps = 170 * scores(tables, "mean_episode_length", episodes=170, **PLAIN)
    return mean(steps).near(8000, 800, "steps taken by the first 170 episodes")


@claim(
    "After 8,000 steps, SARSA's episodes take about 17 steps, within 2.",
    f"{SOURCE}; the margin is ours",
)
def episodes_take_17_steps(tables: Tables) -> Evidence:
    steps = scores(tables, "mean_episode_length", burn_in=140)
    return mean(steps).near(17, 2, "steps per episode, episodes 141 to 170")


@claim(
    "After 8,000 steps, SARSA's greedy policy has long been optimal.",
    f"{SOURCE}; the threshold is ours",
)
def greedy_policy_is_optimal(tables: Tables) -> Evidence:
    optimal = scores(tables, "greedy_optimal", **PLAIN)
    return share(optimal).above(0.5, "share of runs whose greedy policy is optimal")


@figure("Episodes completed against the mean number of steps that they took, and an optimal path.")
def progress(tables: Tables) -> Figure:
    drawn, axes = one_panel("Time steps", "Episodes")
    rows = of_setting(tables, "curves", metric="episode_length", record_every=None, **PLAIN)
    axes.plot([0, *rows["mean"].cumsum()], [0, *rows["episode"]], color="C1")
    axes.set(xlim=0, ylim=0)
    mdp, inset = windy_gridworld(king_moves=False), axes.inset_axes((0.04, 0.45, 0.48, 0.55))
    assert mdp.grid is not None
    values = of_setting(tables, "values", env="windy_gridworld", **PLAIN)
    draw_grid(inset, asdict(mdp.grid))
    draw_path(inset, asdict(mdp.grid), greedy_path(mdp, values, "exact"), color="C0")
    return drawn


@figure("Steps per episode with 95% bands, and the exact lengths of two policies.")
def lengths(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes", "Steps per episode (log scale)")
    for setting, name, colour in VARIANTS:
        plot_metric(axes, tables, "episode_length", setting, color=colour, label=name)
        lengths = {
            label: -exact_line(tables, "episode_return", label, **setting)
            for label in ("optimal", "best ε-soft")
        }
        draw_exact_lines(axes, lengths, color=colour)
    use_log_scale(axes, "y")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.legend(ncols=2)
    return drawn
