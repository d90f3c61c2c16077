"""Iterative policy evaluation

Each sweep brings V nearer to the values of the random policy, on a grid where every step costs 1.
Long before V has settled, acting greedily on it is optimal.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rlbench import exact
from rlbench.analysis.claims import Evidence, claim, every, exactly
from rlbench.analysis.selection import of_setting, scores
from rlbench.arrays import Floats
from rlbench.envs.grids import small_gridworld
from rlbench.report.curves import use_log_scale
from rlbench.report.exhibits import figure, one_panel, plot_metric
from rlbench.report.grids import draw_grid, draw_policy, draw_values
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 1401
SOURCE = "Sutton and Barto, Figure 4.1"
DEPARTURES = [
    "The figure needs synchronous sweeps. The book's pseudocode works in place, and gives other "
    "numbers on the way to the same limit.",
]

GRID, LIMIT = small_gridworld(), 100_000
# The book's two digits, for the first seven cells that act. The rest follow by symmetry.
BOOK: dict[int, list[float]] = {
    1: [-1.0] * 7,
    2: [-1.7, -2.0, -2.0, -1.7, -2.0, -2.0, -2.0],
    3: [-2.4, -2.9, -3.0, -2.4, -2.9, -3.0, -2.9],
    10: [-6.1, -8.4, -9.0, -6.1, -7.7, -8.4, -8.4],
    LIMIT: [-14, -20, -22, -14, -18, -20, -20],
}


def _setting(sweeps: int, in_place: bool = False) -> dict[str, Any]:
    return {"env": "small_gridworld", "iterations": sweeps, "in_place": in_place}


def _values(tables: Tables, sweeps: int) -> Floats:
    """With the two terminal cells."""
    return np.pad(of_setting(tables, "values", **_setting(sweeps))["value"].to_numpy(), 1)


def _greedy(tables: Tables, sweeps: int) -> Floats:
    return exact.greedy_policy(GRID, exact.action_values(GRID, _values(tables, sweeps), 1.0))


def _mistakes(tables: Tables, sweeps: int) -> int:
    is_optimal = exact.greedy_policy(GRID, exact.optimal_q(GRID, 1.0)) > 0
    return int(np.count_nonzero(_greedy(tables, sweeps)[~is_optimal]))


@claim("After 1, 2, 3 and 10 sweeps, and in the limit, the values are the book's.", SOURCE)
def values_match(tables: Tables) -> Evidence:
    return every(
        exactly(np.abs(_values(tables, sweeps)[1:-1] - [*half, *half[::-1]]).max()).below(
            0.051, "largest distance from the book's 14 values"
        )
        for sweeps, half in BOOK.items()
    )


@claim("From the third sweep on, the greedy policy is optimal.", SOURCE)
def greedy_is_soon_optimal(tables: Tables) -> Evidence:
    mistakes = sum(_mistakes(tables, sweeps) for sweeps in (3, 10, LIMIT))
    return exactly(mistakes).near(0, 0.5, "greedy actions that are not optimal, in three tables")


@claim("Updating in place converges in fewer sweeps.", "Sutton and Barto, Section 4.1")
def in_place_is_faster(tables: Tables) -> Evidence:
    two, one = (scores(tables, "total_sweeps", **_setting(LIMIT, b)).mean() for b in (False, True))
    return exactly(one / two).below(1, "sweeps in place, as a share of synchronous ones")


@figure("V after k synchronous sweeps, and the actions that are greedy in it.")
def sweeps(tables: Tables) -> Figure:
    assert GRID.grid
    drawn, grid, acting = new_figure(11.0, 4.7), asdict(GRID.grid), GRID.states[1:-1]
    for (above, below), k in zip(drawn.subplots(2, len(BOOK)).T, BOOK, strict=True):
        for axes in (above, below):
            draw_grid(axes, grid, acting)
        above.set_title("k = ∞" if k == LIMIT else f"k = {k}")
        values = dict(zip(acting, _values(tables, k)[1:-1], strict=True))
        draw_values(above, grid, values, (-22, 0))
        chosen = (np.compress(row > 0, GRID.actions).tolist() for row in _greedy(tables, k))
        draw_policy(below, grid, dict(zip(GRID.states, chosen, strict=True)))
    return drawn


@figure("The largest error of V, by sweep.")
def errors(tables: Tables) -> Figure:
    drawn, axes = one_panel("Sweep", "Largest error of V")
    for in_place, label in ((False, "synchronous"), (True, "in place")):
        plot_metric(axes, tables, "max_error", _setting(LIMIT, in_place), label=label)
    use_log_scale(axes, "y")
    axes.legend()
    return drawn
