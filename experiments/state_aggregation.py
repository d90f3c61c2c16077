"""State aggregation

A walk over 1,000 states, in which each group of states shares one value. Monte Carlo ends at the
best values that the groups allow, and TD(0) at a fixed point that is further off.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean
from rlbench.analysis.held_out import Search
from rlbench.analysis.selection import exact_line, of_setting, only, scores, where
from rlbench.envs.policies import uniform
from rlbench.envs.walks import random_walk
from rlbench.exact import linear
from rlbench.report.exhibits import figure, one_panel, plot_rows
from rlbench.report.step_sizes import plot_by_step_size
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 1901
MC_SOURCE, TD_SOURCE = "Sutton and Barto, Figure 9.1", "Sutton and Barto, Figure 9.2"
DEPARTURES = [
    "The learned values are means of 8 runs, where the book shows one. The true values, the "
    "distribution of states and the limits of learning are exact.",
    "The errors by step size are means of 200 runs. Claims take each curve's best step size from "
    "the first 40, and judge it on the others.",
]

MC: dict[str, Any] = {"algo": "mc"}
TD: dict[str, Any] = {"algo": "nstep_td", "episodes": 100_000}
EARLY: dict[str, Any] = {"algo": "nstep_td", "episodes": 10}
BEST_ALPHA = Search("alpha", "mean_rms", lower_is_better=True, share=0.2)


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept = only(tables, [], ["mean_rms", "final_weighted_rms"], BEST_ALPHA.needed(tables))
    return kept | {
        "values": where(tables.values, episodes=100_000),
        "truth": where(tables.truth, episodes=100_000),
        "summary": where(tables.summary, score=["mean_rms", "final_weighted_rms"]),
    }


def _ends_at(tables: Tables, line: str, setting: dict[str, Any]) -> Evidence:
    exact = exact_line(tables, "weighted_rms", line, **setting)
    return mean(scores(tables, "final_weighted_rms", **setting)).near(exact, 0.015, "final √VE")


@claim(
    "Gradient Monte Carlo ends close to the least error that ten groups allow: within 0.015.",
    f"{MC_SOURCE}; the margin is ours",
)
def monte_carlo_ends_at_the_best(tables: Tables) -> Evidence:
    return _ends_at(tables, "best reachable", MC)


@claim(
    "Semi-gradient TD(0) ends at its fixed point, within 0.015, which is worse than Monte Carlo.",
    f"{TD_SOURCE}; the margin is ours",
)
def td_ends_further_off(tables: Tables) -> Evidence:
    td, mc = (scores(tables, "final_weighted_rms", **setting) for setting in (TD, MC))
    gap = mean(td - mc).above(0, "TD's final √VE less Monte Carlo's")
    return every([_ends_at(tables, "TD(0) fixed point", TD), gap])


@claim("With 20 groups, an intermediate n does better than 1 and than 512.", TD_SOURCE)
def intermediate_n_is_best(tables: Tables) -> Evidence:
    def error(n: int) -> pd.Series[float]:
        return BEST_ALPHA.judged(tables, n=n, **EARLY)

    return every(
        mean(error(4) - error(n)).below(0, f"best error at n=4 less that at n={n}")
        for n in (1, 512)
    )


@figure("Learned values with 95% bands, beside the true ones and the exact limits of learning.")
def values(tables: Tables) -> Figure:
    walk, states = random_walk(1000, -1.0, 1.0, jump=100), np.arange(1, 1001)
    mu = linear.on_policy_distribution(walk, uniform(walk), 100_000)
    basis = linear.span(np.arange(1001)[:, None] // 100 == np.arange(10), mu)
    drawn = new_figure(9.0, 3.9)
    panels = drawn.subplots(1, 2, sharey=True)
    for axes, setting, name in zip(panels, (MC, TD), ("Monte Carlo", "TD(0)"), strict=True):
        rows = of_setting(tables, "values", **setting)
        rows = rows.assign(state=rows["state"].astype(int), mean=rows["value"]).sort_values("state")
        label, limit = "best reachable", linear.projection(basis, mu, np.append(rows["exact"], 0))
        if setting is TD:
            label, limit = "fixed point", linear.td_fixed_point(walk, uniform(walk), 1, basis, mu)
        shares = {"color": "0.85", "linewidth": 0.8, "label": "distribution μ, to scale"}
        axes.fill_between(states, -1, -1 + mu[:-1] / mu.max(), **shares)
        axes.plot(states, rows["exact"], color="C1", label="true value")
        plot_rows(axes, rows, "state", color="C0", label=name)
        axes.plot(states, limit[:-1], ":", color="C6", linewidth=1.1, label=label)
        axes.set(xlabel="State", ylabel="Value", xlim=(1, 1000), ylim=(-1, 1))
        axes.legend(loc="upper left")
        axes.label_outer()
    return drawn


@figure("Error by step size for each n, with 20 groups and 95% bands. Dots mark the lowest points.")
def errors(tables: Tables) -> Figure:
    drawn, axes = one_panel("Step size α", "RMS error, first 10 episodes")
    plot_by_step_size(axes, where(tables.summary, score="mean_rms", **EARLY), "n", "n", 0.2)
    axes.set(xlim=(0, 1), ylim=(0.25, 0.55))
    drawn.legend(loc="outside right center")
    return drawn
