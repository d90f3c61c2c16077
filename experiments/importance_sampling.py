"""Importance sampling

Off-policy Monte Carlo, from episodes of a random policy. The ordinary estimator is unbiased, but
its variance can be large or even infinite. The weighted one is biased, and far steadier.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, exactly, mean, share
from rlbench.analysis.selection import exact_line, only, scores, where
from rlbench.report.curves import draw_exact_lines, use_log_scale
from rlbench.report.exhibits import figure, one_panel, plot_metric
from rlbench.store.tables import Tables

ORDER = 100
BLACKJACK, LOOP = "Sutton and Barto, Figure 5.3", "Sutton and Barto, Figure 5.4"
DEPARTURES = [
    "Blackjack's errors are from the exact value, -0.277204. The book's is a sample mean.",
    "The loop's ten runs last a million episodes, where the book's last a hundred million.",
]

TEN_RUNS: dict[str, Any] = {"env": "one_state_loop", "record_every": 1_000_000}


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept = only(tables, ["squared_error"], ["final_estimate", "final_squared_error"])
    curves, values = kept["curves"], tables.values
    on_log_axis = curves["episode"].isin(np.round(np.logspace(0, 4, 161)))
    return kept | {
        "curves": curves[on_log_axis & (curves["env"] == "blackjack")],
        "values": values[values["state"] == values["watch_state"]],
    }


def _squared_error(tables: Tables, weighting: str, episodes: int) -> pd.Series[float]:
    setting = {"env": "blackjack", "weighting": weighting, "episodes": episodes}
    return scores(tables, "final_squared_error", **setting)


@claim(
    "Sticking on 20 from a soft 13 against a 2 is worth about −0.27726.",
    f"{BLACKJACK}; the margin is ours",
)
def value_matches(tables: Tables) -> Evidence:
    exact = exact_line(tables, "estimate", "exact", env="blackjack")
    return exactly(exact).near(-0.27726, 0.0003, "exact value")


@claim(
    "Weighted importance sampling has the lower error at the beginning, and goes on to learn.",
    f"{BLACKJACK}; the threshold is ours",
)
def weighted_is_better_early(tables: Tables) -> Evidence:
    gap = _squared_error(tables, "weighted", 10) - _squared_error(tables, "ordinary", 10)
    # After 10 episodes, both estimators are further off than the initial value of 0.
    untrained = exact_line(tables, "estimate", "exact", env="blackjack") ** 2
    left = _squared_error(tables, "weighted", 10_000) / untrained
    return every(
        [
            mean(gap).below(0, "weighted squared error less ordinary, after 10 episodes"),
            mean(left).below(0.5, "share of the initial squared error left after 10,000 episodes"),
        ]
    )


@claim("The error approaches zero for both estimators.", f"{BLACKJACK}; the threshold is ours")
def both_converge(tables: Tables) -> Evidence:
    return every(
        mean(_squared_error(tables, weighting, 10_000)).below(
            0.01, f"{weighting} squared error after 10,000 episodes"
        )
        for weighting in ("ordinary", "weighted")
    )


@claim(
    "On the loop, ordinary estimates rise toward 1, but a million episodes do not settle them.",
    f"{LOOP}; the budget and thresholds are ours",
)
def ordinary_does_not_settle(tables: Tables) -> Evidence:
    estimate = scores(tables, "final_estimate", episodes=1_000_000, **TEN_RUNS)
    is_off = (estimate - 1).abs() > 0.01  # ten standard errors, had the variance been 1
    measure = "share of runs that are above 0.5, yet over 0.01 from 1"
    return share((estimate > 0.5) & is_off).above(0.5, measure)


@claim(
    "On the loop, the weighted estimate is exactly 1 once an episode has counted.",
    f"{LOOP}; the budget and threshold are ours",
)
def weighted_is_exact(tables: Tables) -> Evidence:
    error = scores(tables, "final_squared_error", env="one_state_loop", weighting="weighted")
    return share(error < 1e-12).above(0.99, "share of runs at 1 after 2,000 episodes")


@figure("Mean squared error of one blackjack state's value, with 95% bands.")
def blackjack_error(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes (log scale)", "Mean squared error")
    longest = where(tables.settings, env="blackjack")["episodes"].max()
    for weighting, colour in (("ordinary", "C2"), ("weighted", "C1")):
        setting = {"env": "blackjack", "weighting": weighting, "episodes": longest}
        label = f"{weighting} importance sampling"
        plot_metric(axes, tables, "squared_error", setting, color=colour, label=label)
    use_log_scale(axes, "x")
    axes.set(xlim=(1, max(longest, 2)), ylim=(-0.1, 5))
    axes.legend()
    return drawn


@figure("Ten runs of ordinary importance sampling on the loop, whose variance is infinite.")
def infinite_variance(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes (log scale)", "Estimate of the value", ylim=(0, 3))
    for _, run in where(tables.runs, weighting="ordinary", **TEN_RUNS).groupby("seed"):
        axes.plot(run["episodes"], run["final_estimate"], linewidth=1.1)
    draw_exact_lines(axes, {"exact": exact_line(tables, "estimate", "exact", **TEN_RUNS)})
    axes.set_xscale("log")
    drawn.legend(loc="outside upper right")
    return drawn
