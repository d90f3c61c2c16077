"""Access control

Customers of four priorities queue for ten servers, for ever. Differential SARSA learns whom to turn
away, and estimates the average reward R̄. The best average is known exactly.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench import exact
from rlbench.analysis.claims import Evidence, claim, mean
from rlbench.analysis.selection import exact_line, of_setting, only, scores
from rlbench.envs.access_control import PRIORITIES, access_control
from rlbench.report.exhibits import figure, one_panel, plot_metric, plot_truth
from rlbench.report.grids import greedy_actions
from rlbench.report.planes import draw_choices, plane_of
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 2005
SOURCE = "Sutton and Barto, Figure 10.5"
DEPARTURES = [
    "The book shows one run. This averages 60, and R̄ over their second million steps, as a single "
    "reading of R̄ varies by about 0.2. The book's 2.31 fits one such reading.",
    "A server may come free in the very step that it is taken. If not, the optimal gain is 2.673.",
]

BOOK = 2.31


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, ["reward_estimate"], ["mean_reward_estimate", "gain_regret"])


@claim("The average reward that is learned is about 2.31.", f"{SOURCE}; the margin is ours")
def r_bar_is_the_books(tables: Tables) -> Evidence:
    r_bar = scores(tables, "mean_reward_estimate")
    return mean(r_bar).near(BOOK, 0.1, "R̄ over the second million steps")


@claim(
    "R̄ settles within 0.02 of the exact gain of the best ε-soft policy.",
    f"Our own test, after {SOURCE}",
)
def r_bar_is_the_best_soft_gain(tables: Tables) -> Evidence:
    best = exact_line(tables, "reward_estimate", "best ε-soft")
    return mean(scores(tables, "mean_reward_estimate") - best).near(0, 0.02, "R̄ less that gain")


@claim(
    "The final greedy policy earns within 1% of the exact optimal gain.",
    f"Our own test, after {SOURCE}",
)
def greedy_is_nearly_optimal(tables: Tables) -> Evidence:
    share = scores(tables, "gain_regret") / exact_line(tables, "reward_estimate", "optimal")
    return mean(share).below(0.01, "its shortfall, as a share of the optimal gain")


@figure(
    "The greedy policy of the action values averaged over runs, the exact optimal policy, and the "
    "best action's value. States with many free servers are rare, so little is learnt there."
)
def policy(tables: Tables) -> Figure:
    rows, queue = of_setting(tables, "values", env="access_control"), access_control(10, 0.06)
    best = exact.best_gain_policy(queue).argmax(axis=1)
    policies = [
        greedy_actions(rows["state"], rows["action"], rows["value"]),
        {state: [queue.actions[a]] for state, a in zip(queue.states, best, strict=True)},
    ]
    drawn, plane = new_figure(10.5, 4.2), plane_of(queue.states)
    assert plane
    left, right = drawn.subfigures(1, 2, squeeze=False)[0]
    panels = list(left.subplots(2, 1))
    plane = plane._replace(labels=("free servers", "priority")).transposed
    draw_choices(left, panels, plane, policies, label="")
    for axes, title in zip(panels, ("Learned", "Exact"), strict=True):
        axes.set_title(title)
    values = np.reshape(rows.groupby("state", sort=False)["value"].max(), (-1, len(PRIORITIES)))
    axes = right.add_subplot(xlabel="Free servers", ylabel="Differential value of the best action")
    axes.plot(values, label=[f"priority {priority}" for priority in PRIORITIES])
    axes.legend()
    return drawn


@figure("The mean of R̄ with its 95% band, and the range of single runs: two standard deviations.")
def estimate(tables: Tables) -> Figure:
    drawn, axes = one_panel("Step", "Estimated average reward R̄")
    rows = plot_metric(axes, tables, "reward_estimate", {}, label="mean of the runs")
    low, high = (rows["mean"] + side * rows["run_sd"] for side in (-2, 2))
    axes.fill_between(rows["step"], low, high, color="0.9", zorder=0, label="single runs")
    plot_truth(axes, tables, "reward_estimate")
    axes.axhline(BOOK, color="C1", label=f"the book: {BOOK}")
    drawn.legend(loc="outside lower center", ncols=3)
    return drawn
