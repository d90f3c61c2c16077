"""Dyna-Q in a maze

Without planning, each episode carries the goal's value back by one step. With it, the second
episode spreads that value over the maze. The first is a random walk, half as long as the book says.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench import exact
from rlbench.analysis.claims import Estimate, Evidence, claim, every, mean, reported
from rlbench.analysis.selection import only, scores
from rlbench.envs.grids import dyna_maze
from rlbench.envs.policies import uniform
from rlbench.report.curves import draw_exact_lines, use_log_scale
from rlbench.report.exhibits import figure, one_panel, plot_metric
from rlbench.store.tables import Tables

ORDER = 1802
SOURCE = "Sutton and Barto, Figure 8.2"
DEPARTURES = [
    "The book has 30 runs, and leaves out a first episode that it gives all methods alike. These "
    "are 1,000 runs, whose first episodes differ.",
]

STEPS = "episode_length"
EPISODES_NEEDED = {0: 25, 5: 5, 50: 3}  # by the planning steps, as the book reads its figure


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, [STEPS], [f"mean_{STEPS}"])


def _steps(tables: Tables, planning: int, episode: int) -> Estimate:
    return reported(tables, "curves", metric=STEPS, planning=planning, episode=episode)


def _random_walk() -> float:
    """Its exact mean length."""
    maze = dyna_maze()
    counting = replace(maze, reward=np.ones_like(maze.reward))
    return exact.start_return(counting, uniform(maze), 1.0, None)


@claim("More planning takes fewer steps over the first 50 episodes.", SOURCE)
def planning_saves_steps(tables: Tables) -> Evidence:
    steps = {n: scores(tables, f"mean_{STEPS}", planning=n) for n in EPISODES_NEEDED}
    return every(
        mean(steps[more] - steps[less]).below(0, f"steps an episode at n={more} less at n={less}")
        for less, more in ((0, 5), (5, 50))
    )


@claim(
    "Near-optimal episodes take about 25 episodes to reach without planning, 5 with n = 5, and 3 "
    "with n = 50.",
    f"{SOURCE}; we ask for under 40 steps by then, and over 40 at half as many episodes",
)
def pace_matches(tables: Tables) -> Evidence:
    return every(
        evidence
        for n, episode in EPISODES_NEEDED.items()
        for evidence in (
            _steps(tables, n, episode).below(40, f"steps in episode {episode} at n={n}"),
            _steps(tables, n, episode // 2).above(40, f"steps in episode {episode // 2} at n={n}"),
        )
    )


@claim("The first episode takes about 1,700 steps, within 20%.", f"{SOURCE}; the margin is ours")
def first_episode_takes_1700_steps(tables: Tables) -> Evidence:
    return _steps(tables, 0, 1).near(1700, 340, "steps in the first episode")


@claim(
    "The first episode is as long as a random walk's exact mean, within 15%, at every n.",
    "Ours: every value is 0 until the goal is found",
)
def first_episode_is_a_random_walk(tables: Tables) -> Evidence:
    walk = _random_walk()
    return every(
        _steps(tables, n, 1).near(walk, 0.15 * walk, f"steps in the first episode at n={n}")
        for n in EPISODES_NEEDED
    )


@figure("Steps per episode by the planning steps n, with 95% bands.")
def steps(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes", "Steps per episode (log scale)")
    for n, colour in zip(EPISODES_NEEDED, ("C0", "C2", "C1"), strict=True):
        plot_metric(axes, tables, STEPS, {"planning": n}, color=colour, label=f"n = {n}")
    draw_exact_lines(axes, {"a random walk": _random_walk()})
    use_log_scale(axes, "y")
    axes.legend(loc="center right")
    return drawn
