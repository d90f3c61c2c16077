"""Prioritized sweeping

Planning backward from the values that have just changed solves the maze with far fewer updates than
planning at random. How many fewer depends on the counting: each of sweeping's real steps works out
an error too, but writes no value.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rlbench.analysis.claims import Estimate, Evidence, claim, mean
from rlbench.analysis.selection import of_setting, only
from rlbench.report.curves import use_log_scale
from rlbench.report.exhibits import figure, one_panel
from rlbench.store.tables import Tables

ORDER = 1806
SOURCE = "Sutton and Barto, Example 8.4"
DEPARTURES = [
    "The book also has finer mazes. This is its first, with α = 0.5, n = 5 and θ = 0.0001.",
    "A run has solved the maze after the first episode that leaves its greedy policy sure to reach "
    "the goal within 16 steps; the shortest way has 14. One that never does counts with all its "
    "100 episodes.",
]

SURE = 1 - 1e-4  # stored numbers have five digits
COLUMNS = ["seed", "episode", "eval_return", "episode_length", "update_count"]


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    history = _until_solved(tables.history).filter([*tables.keys, *COLUMNS])
    return only(tables, ["eval_return"], ["final_update_count"]) | {"history": history}


def _until_solved(history: pd.DataFrame) -> pd.DataFrame:
    """Each run's episodes, up to the one that solves the maze."""
    is_solved = history["eval_return"] > SURE
    return history[is_solved.groupby([history["algo"], history["seed"]]).cumsum() == is_solved]


def _work(tables: Tables, algo: str, charges_steps: bool = False) -> pd.Series[float]:
    """By seed."""
    runs = _until_solved(of_setting(tables, "history", algo=algo)).groupby("seed")
    return runs["update_count"].last() + charges_steps * runs["episode_length"].sum()


def _factor(tables: Tables, charges_steps: bool) -> Estimate:
    """The ratio of the two means, with the interval of the delta method."""
    dyna, sweeping = _work(tables, "dyna_q"), _work(tables, "prioritized_sweeping", charges_steps)
    ratio = dyna.mean() / sweeping.mean()
    return mean(ratio + (dyna - ratio * sweeping) / sweeping.mean())


@claim("Prioritized sweeping solves the maze with 5 to 10 times fewer updates than Dyna-Q.", SOURCE)
def five_to_ten_times_fewer_updates(tables: Tables) -> Evidence:
    return _factor(tables, False).between(5, 10, "Dyna-Q's updates over sweeping's")


@claim(
    "That factor of 5 to 10 also holds if sweeping is charged for its real steps, as Dyna-Q is.",
    f"{SOURCE}; the counting is ours",
)
def also_when_real_steps_count(tables: Tables) -> Evidence:
    return _factor(tables, True).between(5, 10, "Dyna-Q's updates over sweeping's and its steps")


@figure("The share of runs that have solved the maze within so many updates.")
def updates(tables: Tables) -> Figure:
    drawn, axes = one_panel("Updates (log scale)", "Runs that have solved the maze", ylim=(0, 1))
    for algo, charges_steps, label, look in (
        ("prioritized_sweeping", False, "prioritized sweeping", "C1-"),
        ("prioritized_sweeping", True, "the same, and its real steps", "C1--"),
        ("dyna_q", False, "Dyna-Q", "C0-"),
    ):
        work = _work(tables, algo, charges_steps)
        best = of_setting(tables, "history", algo=algo).groupby("seed")["eval_return"].max()
        solved = np.sort(work[best > SURE])
        shares = np.arange(1, len(solved) + 1) / len(work)
        axes.step(solved, shares, look, where="post", label=f"{label}: mean {work.mean():,.0f}")
    use_log_scale(axes, "x")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    drawn.legend(loc="outside upper center")
    return drawn
