"""Jack's car rental

Each night Jack may move up to five cars between his two lots. Policy iteration starts from moving
none, and evaluates and improves the policy in turn.
"""

from itertools import pairwise

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, exactly
from rlbench.analysis.selection import of_setting, scores
from rlbench.report.exhibits import figure
from rlbench.report.planes import draw_choices, draw_plane, plane_of
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 1402
SOURCE = "Sutton and Barto, Figure 4.2"
DEPARTURES = [
    "Requests and returns are Poisson, with nothing cut from their tails.",
    "The last panel is a map where the book draws a surface.",
]

STABLE = 100_000  # iterations, of which it needs only a few


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    """Only the greedy actions, which five digits of Q would not always tell."""
    rows = tables.values
    return {"values": rows.loc[rows.groupby([*tables.keys, "state"], sort=False)["value"].idxmax()]}


def _greedy(tables: Tables, iterations: int) -> pd.DataFrame:
    """By state: the action after so many improvements, and its value under the policy before."""
    rows = of_setting(tables, "values", env="car_rental", iterations=iterations)
    return rows.loc[rows.groupby("state", sort=False)["value"].idxmax()].set_index("state")


@claim("Four improvements change the policy, and the fifth finds it stable.", SOURCE)
def four_improvements(tables: Tables) -> Evidence:
    iterations = scores(tables, "total_iterations", env="car_rental", iterations=STABLE).mean()
    return exactly(iterations - 1).near(4, 0.5, "improvements that change the policy")


@claim("Each policy is better than the one before, and the last is optimal.", SOURCE)
def each_policy_is_better(tables: Tables) -> Evidence:
    regrets = [scores(tables, "greedy_regret", iterations=k).mean() for k in range(1, 5)]
    gains = (exactly(a - b).above(0, "gain from one improvement") for a, b in pairwise(regrets))
    return every([*gains, exactly(regrets[-1]).below(1e-9, "regret of the last policy")])


@claim("The last policy moves up to five cars one way, but at most four the other.", SOURCE)
def moves_are_lopsided(tables: Tables) -> Evidence:
    moved = _greedy(tables, STABLE)["action"].astype(int)
    return every(
        [
            exactly(moved.max()).near(5, 0.5, "most cars moved to the second lot"),
            exactly(-moved.min()).near(4, 0.5, "most cars moved to the first lot"),
        ]
    )


@figure("The policies that policy iteration passes through, and the values of the last.")
def policies(tables: Tables) -> Figure:
    drawn, final = new_figure(9.6, 7.0), _greedy(tables, STABLE)
    states, panels = list(final.index), list(drawn.subplots(2, 3).flat)
    plane = plane_of(states)
    assert plane
    plane = plane._replace(labels=("cars at first lot", "cars at second lot"))
    moves = [["0"] * len(states), *(list(_greedy(tables, k)["action"]) for k in range(1, 5))]
    chosen = [{s: [str(a)] for s, a in zip(states, each, strict=True)} for each in moves]
    label = "Cars moved from the first lot to the second"
    draw_choices(
        drawn, panels[:5], plane, chosen, label=label, location="top", shrink=0.6, aspect=40
    )
    image = draw_plane(panels[5], plane, dict(zip(states, final["value"], strict=True)))
    drawn.colorbar(image, ax=panels[5])
    for axes, title in zip(panels, ("π₀", "π₁", "π₂", "π₃", "π₄", "v of π₄"), strict=True):
        axes.set_title(title)
    return drawn
