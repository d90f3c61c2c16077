"""The ten-armed testbed

Each run draws ten arms, and pulls them 1,000 times. A greedy learner settles on a poor arm.
Exploring at random, starting from optimistic values and favouring uncertain arms all do better.
"""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rlbench.analysis.claims import Estimate, Evidence, claim, every, mean, reported
from rlbench.analysis.selection import only, scores
from rlbench.report.exhibits import figure, one_panel, plot_metric, plot_truth
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 1202
BOOK = "Sutton and Barto"
DEPARTURES = [
    "A pull is an episode of one step, in which Q-learning is the book's update.",
    "All methods meet the same 2,000 sets of arms.",
]

Setting = dict[str, Any]
REWARD, OPTIMAL = "episode_return", "optimal_share"
GREEDY, RARELY, OFTEN = ({"alpha": "1/N", "epsilon": epsilon} for epsilon in (0, 0.01, 0.1))
OPTIMIST: Setting = {"init": 5}
REALIST: Setting = {"alpha": 0.1, "epsilon": 0.1}
UCB: Setting = {"explore": "ucb"}


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, [REWARD, OPTIMAL], [f"late_{REWARD}", f"late_{OPTIMAL}"])


def _late(tables: Tables, metric: str, setting: Setting) -> pd.Series[float]:
    return scores(tables, f"late_{metric}", **setting)


def _lead(tables: Tables, metric: str, one: Setting, other: Setting) -> Estimate:
    return mean(_late(tables, metric, one) - _late(tables, metric, other))


def _at(tables: Tables, metric: str, step: int, setting: Setting) -> Estimate:
    return reported(tables, "curves", metric=metric, episode=step, **setting)


@claim(
    "A greedy learner levels off at a reward of about 1, on the best arm in a third of runs.",
    f"{BOOK}, Figure 2.2; the margins are ours",
)
def greedy_gets_stuck(tables: Tables) -> Evidence:
    reward, share = (mean(_late(tables, metric, GREEDY)) for metric in (REWARD, OPTIMAL))
    return every(
        [
            reward.near(1, 0.1, "reward in the last 100 steps"),
            share.near(1 / 3, 0.07, "share of optimal actions in the last 100 steps"),
        ]
    )


@claim(
    "By step 1,000, ε = 0.1 earns more than ε = 0.01, and that more than 0.", f"{BOOK}, Figure 2.2"
)
def exploring_pays(tables: Tables) -> Evidence:
    return every(
        _lead(tables, REWARD, more, less).above(
            0, f"late reward at ε={more['epsilon']} less that at ε={less['epsilon']}"
        )
        for more, less in ((OFTEN, RARELY), (RARELY, GREEDY))
    )


@claim(
    "With ε = 0.1, the best arm is pulled about 80% of the time by step 1,000.",
    f"{BOOK}, Figure 2.2; the margin is ours",
)
def four_pulls_in_five_are_optimal(tables: Tables) -> Evidence:
    return mean(_late(tables, OPTIMAL, OFTEN)).near(0.8, 0.04, "share in the last 100 steps")


@claim(
    "Optimistic values do worse than ε-greedy at first, and better later.", f"{BOOK}, Figure 2.3"
)
def optimism_pays_later(tables: Tables) -> Evidence:
    early = _at(tables, OPTIMAL, 50, OPTIMIST) - _at(tables, OPTIMAL, 50, REALIST)
    late = _lead(tables, OPTIMAL, OPTIMIST, REALIST)
    return every(
        [
            early.below(0, "the optimist's lead in the share of optimal actions at step 50"),
            late.above(0, "the optimist's lead in the share of optimal actions, late in a run"),
        ]
    )


@claim("UCB with c = 2 ends up earning more than ε-greedy with ε = 0.1.", f"{BOOK}, Figure 2.4")
def ucb_earns_more(tables: Tables) -> Evidence:
    return _lead(tables, REWARD, UCB, OFTEN).above(0, "UCB's lead in the last 100 steps")


@claim(
    "UCB's reward spikes at step 11, once it has tried each arm.",
    f"{BOOK}, Exercise 2.8; the threshold is ours",
)
def ucb_spikes(tables: Tables) -> Evidence:
    return every(
        (_at(tables, REWARD, 11, UCB) - _at(tables, REWARD, step, UCB)).above(
            least, f"reward at step 11 less that at step {step}"
        )
        for step, least in ((10, 0.5), (15, 0))
    )


def _plot(axes: Axes, tables: Tables, metric: str, *lines: tuple[Setting, str, str]) -> None:
    for setting, label, colour in lines:
        plot_metric(axes, tables, metric, setting, color=colour, label=label, linewidth=0.8)
    axes.set(xlabel="Steps", ylabel="Average reward")
    if metric == OPTIMAL:
        axes.set(ylabel="Optimal action", ylim=(0, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))


@figure("Figure 2.2: ε-greedy with sample averages, with 95% bands.")
def epsilon_greedy(tables: Tables) -> Figure:
    drawn = new_figure(10.0)
    lines = ((OFTEN, "ε = 0.1", "C0"), (RARELY, "ε = 0.01", "C1"), (GREEDY, "ε = 0", "C2"))
    reward, share = drawn.subplots(1, 2)
    _plot(reward, tables, REWARD, *lines)
    _plot(share, tables, OPTIMAL, *lines)
    plot_truth(reward, tables, REWARD, **GREEDY)
    reward.legend(loc="lower right")
    return drawn


@figure("Figure 2.3: optimistic initial values, at a step size of 0.1, with 95% bands.")
def optimism(tables: Tables) -> Figure:
    drawn, axes = one_panel("", "")
    lines = ((OPTIMIST, "optimistic: Q₁ = 5, ε = 0", "C0"), (REALIST, "Q₁ = 0, ε = 0.1", "0.45"))
    _plot(axes, tables, OPTIMAL, *lines)
    axes.legend(loc="lower right")
    return drawn


@figure("Figure 2.4: UCB against ε-greedy, with 95% bands.")
def ucb(tables: Tables) -> Figure:
    drawn, axes = one_panel("", "")
    _plot(axes, tables, REWARD, (UCB, "UCB, c = 2", "C0"), (OFTEN, "ε = 0.1", "0.45"))
    plot_truth(axes, tables, REWARD, **UCB)
    axes.legend(loc="lower right")
    return drawn
