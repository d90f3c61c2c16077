"""Blackjack

Monte Carlo evaluates the policy that sticks only on 20 and 21, and Monte Carlo control looks for
the best one. The deck is infinite, so dynamic programming gives both answers exactly.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rlbench.analysis.claims import Evidence, claim, every, exactly, mean
from rlbench.analysis.selection import of_setting, only, scores
from rlbench.arrays import Floats
from rlbench.report.exhibits import figure
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 90
PREDICTION, CONTROL = "Sutton and Barto, Figure 5.1", "Sutton and Barto, Figure 5.2"
DEPARTURES = [
    "There are no naturals: 21 on two cards counts as any other 21. The dealer sticks on every 17.",
    "Control explores with an ε that decays with each state's visits, not with exploring starts.",
    "Some actions differ in value by only 0.0025, so a learned policy is judged by its regret.",
]

SUMS, CARDS = range(12, 22), ["ace", *range(2, 11)]
HANDS = {"soft": "Usable ace", "hard": "No usable ace"}
TEN_RUNS: dict[str, Any] = {"algo": "mc", "env": "blackjack", "record_every": 10_000}
ONE_RUN: dict[str, Any] = {"algo": "mc", "env": "blackjack", "record_every": 500_000}
BY_VISITS: dict[str, Any] = {"algo": "glie_mc", "env": "blackjack", "epsilon": "1/N**0.25"}


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, ["rms"], ["final_rms", "greedy_regret"])


def _table(rows: pd.DataFrame, column: str, hand: str) -> Floats:
    """By the player's sum, and then the dealer's card."""
    cells = rows.set_index("state")[column]
    return np.array([[cells[f"{hand}{total}_vs_{card}"] for card in CARDS] for total in SUMS])


def _sticks(tables: Tables, column: str, hand: str) -> Floats:
    stick, hit = (
        _table(of_setting(tables, "values", action=action, **BY_VISITS), column, hand)
        for action in ("stick", "hit")
    )
    return np.asarray(stick > hit, float)


def _lowest_stick(tables: Tables, hand: str) -> Floats:
    return np.asarray(SUMS[0] + _sticks(tables, "exact", hand).argmax(axis=0), float)


@claim(
    "After 500,000 episodes the value function is very well approximated.",
    f"{PREDICTION}; the threshold is ours",
)
def prediction_converges(tables: Tables) -> Evidence:
    return mean(scores(tables, "final_rms", **TEN_RUNS)).below(0.05, "RMS error over 200 states")


@claim(
    "The exact values jump up for the sums 20 and 21.",
    "Sutton and Barto, Exercise 5.1; the threshold is ours",
)
def values_jump_at_twenty(tables: Tables) -> Evidence:
    rows = of_setting(tables, "values", **TEN_RUNS)
    jumps = [np.diff(_table(rows, "exact", hand), axis=0)[SUMS.index(19)] for hand in HANDS]
    return exactly(np.min(jumps)).above(0.5, "smallest exact gain from a sum of 19 to 20")


@claim("The exact optimal policy is the book's.", CONTROL)
def optimal_policy_matches(tables: Tables) -> Evidence:
    book = {
        "hard": [17, 13, 13, 12, 12, 12, 17, 17, 17, 17],
        "soft": [19, 18, 18, 18, 18, 18, 18, 18, 19, 19],
    }
    return every(
        exactly(np.sum(_lowest_stick(tables, hand) != book[hand])).near(
            0, 0.5, f"dealer's cards at which the exact policy sticks on another {hand} sum"
        )
        for hand in HANDS
    )


@claim(
    "Monte Carlo control comes within 0.01 a game of the optimal policy.",
    f"Our own test, after {CONTROL}",
)
def control_has_little_regret(tables: Tables) -> Evidence:
    regret = scores(tables, "greedy_regret", **BY_VISITS)
    return mean(regret).below(0.01, "exact regret of the greedy policy after 500,000 episodes")


@claim(
    "With ε = 1/k, 500,000 episodes take Monte Carlo control within 0.01 a game of optimal.",
    "Our own budget and margin, after Rambour, GLIE Monte Carlo, which speaks only of the limit",
)
def one_over_k_is_enough(tables: Tables) -> Evidence:
    regret = scores(tables, "greedy_regret", algo="glie_mc", epsilon="1/k")
    return mean(regret).below(0.01, "exact regret of the greedy policy after 500,000 episodes")


@figure("The values of sticking on 20 and 21, from one run of first-visit Monte Carlo and exactly.")
def values(tables: Tables) -> Figure:
    drawn = new_figure(10.0, 5.6)
    panels = [(10_000, "value"), (500_000, "value"), (500_000, "exact")]
    cards, sums = np.meshgrid(range(1, 11), SUMS)
    grid = drawn.subplots(2, 3, subplot_kw={"projection": "3d"})
    for line, (hand, name) in zip(grid, HANDS.items(), strict=True):
        for axes, (episodes, column) in zip(line, panels, strict=True):
            rows = of_setting(tables, "values", episodes=episodes, **ONE_RUN)
            look = {"cmap": "cividis", "vmin": -1, "vmax": 1, "edgecolor": "0.85", "linewidth": 0.2}
            axes.plot_surface(cards, sums, _table(rows, column, hand), **look)
            axes.set(zlim=(-1, 1), zticks=[-1, 0, 1], yticks=[12, 21], facecolor="none")
            axes.set_xticks([1, 10], ["A", "10"])
            axes.set_xlabel("Dealer showing", labelpad=-6, fontsize="small")
            axes.set_ylabel("Player sum", labelpad=-6, fontsize="small")
            axes.tick_params(pad=-1, labelsize="small")
            axes.set_box_aspect((1, 1, 0.45), zoom=1.05)
            axes.view_init(27, -62)
            when = "exact" if column == "exact" else f"{episodes:,} episodes"
            axes.set_title(f"{name}, {when}", y=0.95)
    return drawn


@figure("The greedy policy of the learned action values, averaged over runs, and the exact one.")
def policy(tables: Tables) -> Figure:
    drawn, edges, shades = new_figure(8.4, 4.4), np.arange(0.5, 11), ["#f3d5bd", "#b5d5e8"]
    for axes, (hand, name) in zip(drawn.subplots(1, 2), HANDS.items(), strict=True):
        learned = _sticks(tables, "value", hand)
        axes.pcolormesh(edges, edges + 11, learned, cmap=ListedColormap(shades), vmin=0, vmax=1)
        border = _lowest_stick(tables, hand) - 0.5
        line = axes.stairs(border, edges, baseline=None, color="black", linewidth=2, clip_on=False)
        axes.set_xticks(range(1, 11), ["A", *map(str, CARDS[1:])])
        axes.set(title=name, xlabel="Dealer showing", ylabel="Player sum", yticks=SUMS)
    handles = [*(Patch(color=shade) for shade in shades), line]
    labels = ["learned: hit", "learned: stick", "exact: stick above this line"]
    drawn.legend(handles, labels, loc="outside lower center", ncols=3)
    return drawn
