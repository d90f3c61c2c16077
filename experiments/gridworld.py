"""The values of a gridworld

Every move from A jumps to a and pays 10, and every move from B jumps to b and pays 5. Walking into
the edge costs 1. Sweeps over the model solve the Bellman equations of two policies, at γ = 0.9.
"""

from dataclasses import asdict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, exactly
from rlbench.analysis.selection import of_setting
from rlbench.envs.grids import jumping_gridworld
from rlbench.report.exhibits import figure
from rlbench.report.grids import draw_grid, draw_policy, draw_values, greedy_actions
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 1301
RANDOM, OPTIMAL = "Sutton and Barto, Figure 3.2", "Sutton and Barto, Figure 3.5"
DEPARTURES = ["The book's A′ and B′ are a and b here."]

GRID = jumping_gridworld()
RANDOM_VALUES = [
    [3.3, 8.8, 4.4, 5.3, 1.5],
    [1.5, 3.0, 2.3, 1.9, 0.5],
    [0.1, 0.7, 0.7, 0.4, -0.4],
    [-1.0, -0.4, -0.4, -0.6, -1.2],
    [-1.9, -1.3, -1.2, -1.4, -2.0],
]
OPTIMAL_VALUES = [
    [22.0, 24.4, 22.0, 19.4, 17.5],
    [19.8, 22.0, 19.8, 17.8, 16.0],
    [17.8, 19.8, 17.8, 16.0, 14.4],
    [16.0, 17.8, 16.0, 14.4, 13.0],
    [14.4, 16.0, 14.4, 13.0, 11.7],
]
# Up, right, down and left, by their first letters.
OPTIMAL_ACTIONS = ["r urdl l urdl l", "ur u ul l l", *["ur u ul ul ul"] * 3]


def _rows(tables: Tables, algo: str) -> pd.DataFrame:
    return of_setting(tables, "values", algo=algo, env="gridworld")


def _values(tables: Tables, algo: str) -> pd.Series[float]:
    return _rows(tables, algo).groupby("state")["value"].max()


def _policy(tables: Tables) -> dict[str, list[str]]:
    rows = _rows(tables, "value_iteration")
    return greedy_actions(rows["state"], rows["action"], rows["value"])


def _matches(tables: Tables, algo: str, book: list[list[float]]) -> Evidence:
    gap = np.abs(_values(tables, algo).to_numpy() - np.ravel(book)).max()
    return exactly(gap).below(0.051, "largest distance from the book's 25 values")


@claim("The random policy has the book's values, to their one decimal.", RANDOM)
def random_values_match(tables: Tables) -> Evidence:
    return _matches(tables, "policy_evaluation", RANDOM_VALUES)


@claim(
    "Under the random policy A is worth less than its reward of 10, and B more than its 5.",
    "Sutton and Barto, Example 3.5",
)
def the_landing_place_counts(tables: Tables) -> Evidence:
    v = _values(tables, "policy_evaluation")
    return every([exactly(v["r0c1"]).below(10, "v(A)"), exactly(v["r0c3"]).above(5, "v(B)")])


@claim("The optimal values are the book's, to their one decimal.", OPTIMAL)
def optimal_values_match(tables: Tables) -> Evidence:
    return _matches(tables, "value_iteration", OPTIMAL_VALUES)


@claim("The optimal actions are the book's, with every tie.", OPTIMAL)
def optimal_actions_match(tables: Tables) -> Evidence:
    found = ["".join(action[0] for action in best) for best in _policy(tables).values()]
    differing = np.sum(np.array(found) != " ".join(OPTIMAL_ACTIONS).split())
    return exactly(differing).near(0, 0.5, "cells whose arrows differ from the book's")


@figure("The values of the random policy, the optimal values, and every optimal action.")
def values(tables: Tables) -> Figure:
    assert GRID.grid
    drawn, grid = new_figure(9.6, 3.5), asdict(GRID.grid)
    panels = drawn.subplots(1, 3)
    titles = ("Random policy: v", "Optimal values: v*", "Optimal actions")
    for axes, title in zip(panels, titles, strict=True):
        draw_grid(axes, grid, grid["cells"])
        axes.set_title(title)
    for axes, algo in zip(panels, ("policy_evaluation", "value_iteration"), strict=False):
        draw_values(axes, grid, dict(zip(GRID.states, _values(tables, algo), strict=True)))
    draw_policy(panels[2], grid, _policy(tables))
    return drawn
