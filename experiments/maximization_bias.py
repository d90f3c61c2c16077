"""Maximization bias

Going left loses 0.1 on average, but one of the ten noisy actions beyond it usually looks good.
Q-learning takes the maximum of its estimates, and so believes it.
"""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rlbench.analysis.claims import Estimate, Evidence, claim, every, mean, reported
from rlbench.analysis.selection import only, scores
from rlbench.report.exhibits import figure, one_panel, plot_metric
from rlbench.store.tables import Tables

ORDER = 140
SOURCE = "Sutton and Barto, Figure 6.5"
DEPARTURES = ["The book does not say how many actions B has; this uses 10."]

METRIC = "first_action_share"
BOOK = {"q_learning": {21: 0.94, 100: 0.465, 300: 0.12}, "double_q": {100: 0.095, 300: 0.065}}


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, [METRIC], [f"mean_{METRIC}"])


def _left(tables: Tables, algo: str, episode: int) -> Estimate:
    return reported(tables, "curves", metric=METRIC, algo=algo, episode=episode)


@claim("At first Q-learning strongly favours going left.", f"{SOURCE}; the threshold is ours")
def q_learning_is_misled(tables: Tables) -> Evidence:
    return _left(tables, "q_learning", 21).above(0.75, "share going left in episode 21")


@claim("Double Q-learning goes left less often than Q-learning.", SOURCE)
def double_q_is_not(tables: Tables) -> Evidence:
    double, single = (scores(tables, f"mean_{METRIC}", algo=a) for a in ("double_q", "q_learning"))
    return mean(double - single).below(0, "difference in the share going left, over all episodes")


@claim("The shares going left are the book's, within 0.03.", f"{SOURCE}; the margin is ours")
def matches_the_book(tables: Tables) -> Evidence:
    return every(
        _left(tables, algo, episode).near(book, 0.03, f"share for {algo} in episode {episode}")
        for algo, shares in BOOK.items()
        for episode, book in shares.items()
    )


@figure("How often each method goes left, with 95% bands. Exploration alone accounts for ε/2.")
def left_actions(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes", "Left actions from A", ylim=(0, 1))
    methods = (("q_learning", "Q-learning", "C1"), ("double_q", "Double Q-learning", "C2"))
    for algo, label, colour in methods:
        rows = plot_metric(axes, tables, METRIC, {"algo": algo}, color=colour, label=label)
    if isinstance(epsilon := rows["epsilon"].iloc[0], float):
        label = f"the least that ε-greedy allows: {epsilon / 2:.0%}"
        axes.axhline(epsilon / 2, color="0.4", linewidth=1, dashes=(6, 2), label=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return drawn
