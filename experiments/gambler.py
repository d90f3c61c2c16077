"""The gambler's problem

A gambler stakes on a coin that shows heads 4 times in 10, until he has 100 or nothing. Value
iteration finds his chance of winning. Many stakes tie, so there are many optimal policies.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, exactly
from rlbench.analysis.selection import of_setting
from rlbench.report.exhibits import figure
from rlbench.report.grids import greedy_actions
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 1403
SOURCE = "Sutton and Barto, Figure 4.3"
DEPARTURES = ["The book draws one optimal policy. This draws it over every optimal stake."]

FINAL = 100_000  # sweeps; it stops when nothing changes
CAPITAL = np.arange(1, 100)
# The book's policy stakes the distance to the nearest multiple of 25, and boldly on one.
NEAREST = np.minimum(CAPITAL % 25, -CAPITAL % 25)
BOOK_STAKES = np.where(NEAREST > 0, NEAREST, np.minimum(CAPITAL, 100 - CAPITAL))


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    """Only the best stakes, as rounding to five digits would make others tie with them."""
    rows = tables.values
    best = rows.groupby([*tables.keys, "state"])["value"].transform("max")
    rows = rows[rows["value"] >= best * (1 - 1e-9)]
    return {"values": rows.assign(value=best)}


def _rows(tables: Tables, sweeps: int) -> pd.DataFrame:
    return of_setting(tables, "values", env="gambler", iterations=sweeps)


def _values(tables: Tables, sweeps: int) -> pd.Series[float]:
    return _rows(tables, sweeps).groupby("state", sort=False)["value"].max()


def _stakes(tables: Tables) -> list[list[int]]:
    rows = _rows(tables, FINAL)
    policy = greedy_actions(rows["state"], rows["action"], rows["value"])
    return [list(map(int, stakes)) for stakes in policy.values()]


@claim(
    "From 25, 50 and 75 the chances of winning are those of bold play: 0.16, 0.4 and 0.64.",
    f"Our own test, after {SOURCE}",
)
def values_are_those_of_bold_play(tables: Tables) -> Evidence:
    v = _values(tables, FINAL)
    chances = {"25": 0.4 * 0.4, "50": 0.4, "75": 0.4 + 0.6 * 0.4}
    return every(exactly(v[s]).near(chance, 1e-4, f"v({s})") for s, chance in chances.items())


@claim("The book's policy is optimal.", SOURCE)
def the_books_policy_is_optimal(tables: Tables) -> Evidence:
    wrong = sum(stake not in best for stake, best in zip(BOOK_STAKES, _stakes(tables), strict=True))
    return exactly(wrong).near(0, 0.5, "capitals at which the book's stake is not optimal")


@claim("It is not the only one: stakes tie.", "Sutton and Barto, Example 4.3")
def stakes_tie(tables: Tables) -> Evidence:
    tied = sum(len(best) > 1 for best in _stakes(tables))
    return exactly(tied).above(0, "capitals with several optimal stakes")


@figure("The values after each sweep, and every stake that is optimal.")
def values(tables: Tables) -> Figure:
    drawn = new_figure(10.0, 4.0)
    left, right = drawn.subplots(1, 2)
    for sweeps in (1, 2, 3, 32):
        left.plot(CAPITAL, _values(tables, sweeps), linewidth=1.3, label=f"sweep {sweeps}")
    left.plot(CAPITAL, _values(tables, FINAL), "k:", label="final")
    left.set(xlabel="Capital", ylabel="Chance of winning")
    left.legend()
    stakes = _stakes(tables)
    capitals = np.repeat(CAPITAL, list(map(len, stakes)))
    right.plot(capitals, np.concatenate(stakes), "o", markersize=3, label="optimal stakes")
    right.step(CAPITAL, BOOK_STAKES, where="mid", linewidth=1, label="the book's policy")
    right.set(xlabel="Capital", ylabel="Stake")
    right.legend(loc="upper left")
    return drawn
