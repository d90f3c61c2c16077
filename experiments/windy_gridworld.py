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
from rlbench.analysis.selection import exact_line, of_setting, only, scores, where
from rlbench.envs.grids import windy_gridworld
from rlbench.report.curves import draw_exact_lines, use_log_scale
from rlbench.report.exhibits import distinct, figure, greedy_path, one_panel, plot_metric
from rlbench.report.grids import draw_grid, draw_path
from rlbench.store.tables import Tables

ORDER = 110
SOURCE = "Sutton and Barto, Example 6.5"
DEPARTURES = ["The book shows one run of 8,000 steps. These are 1,000 such runs."]

STEPS = 8000
PLAIN: dict[str, Any] = {"env.king_moves": False}
KINGS: dict[str, Any] = {"env.king_moves": True}
VARIANTS = ((PLAIN, "four moves", "C1"), (KINGS, "king's moves", "C0"))


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept = only(tables, ["episode_length"], ["total_episodes", "greedy_optimal"])
    return kept | {"curves": where(kept["curves"], steps=STEPS)}


def _completed(tables: Tables, steps: int) -> pd.Series[float]:
    """Episodes, but for the one that was in progress."""
    return scores(tables, "total_episodes", steps=steps, **PLAIN) - 1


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
    return mean(_completed(tables, STEPS)).near(170, 17, "episodes completed in 8,000 steps")


@claim(
    "After 8,000 steps, SARSA's episodes take about 17 steps, within 2.",
    f"{SOURCE}; the margin is ours",
)
def episodes_take_17_steps(tables: Tables) -> Evidence:
    episodes = _completed(tables, STEPS) - _completed(tables, STEPS - 1000)
    return mean(1000 / episodes.clip(1)).near(17, 2, "steps per episode in the last 1,000 steps")


@claim(
    "After 8,000 steps, SARSA's greedy policy has long been optimal.",
    f"{SOURCE}; the threshold is ours",
)
def greedy_policy_is_optimal(tables: Tables) -> Evidence:
    optimal = scores(tables, "greedy_optimal", steps=STEPS, **PLAIN)
    return share(optimal).above(0.5, "share of runs whose greedy policy is optimal")


@figure("The mean number of episodes completed by each step, and an optimal path.")
def progress(tables: Tables) -> Figure:
    drawn, axes = one_panel("Time steps", "Episodes")
    budgets = sorted(distinct(tables.settings, "steps", **PLAIN))
    completed = [_completed(tables, steps).mean() for steps in budgets]
    axes.plot([0, *budgets], [0, *completed], "o-", color="C1")
    axes.set(xlim=0, ylim=0)
    mdp, inset = windy_gridworld(king_moves=False), axes.inset_axes((0.04, 0.45, 0.48, 0.55))
    assert mdp.grid is not None
    values = of_setting(tables, "values", env="windy_gridworld", steps=STEPS, **PLAIN)
    draw_grid(inset, asdict(mdp.grid))
    draw_path(inset, asdict(mdp.grid), greedy_path(mdp, values, "exact"), color="C0")
    return drawn


@figure(
    "The length of the episode in progress at each step, with 95% bands, and the shortest path. "
    "A long episode covers more steps, so this lies above the mean length of an episode."
)
def lengths(tables: Tables) -> Figure:
    drawn, axes = one_panel("Time steps", "Steps per episode (log scale)")
    for setting, name, colour in VARIANTS:
        whole = setting | {"steps": STEPS}
        plot_metric(axes, tables, "episode_length", whole, color=colour, label=name)
        shortest = -exact_line(tables, "episode_return", "optimal", **whole)
        draw_exact_lines(axes, {"optimal": shortest}, color=colour)
    use_log_scale(axes, "y")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.legend(ncols=2)
    return drawn
