"""Tracking a change

Halfway through, the random walk's reward changes from +1 to −1. A running mean weighs the old
episodes as much as the new ones, and a constant step size forgets them.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean, reported
from rlbench.analysis.selection import only, row, scores
from rlbench.engine.keys import spelled
from rlbench.report.exhibits import distinct, figure, plot_metric
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 60
SOURCE = "Our own test, after Rambour, the incremental mean"
DEPARTURES = ["The slides have no figure for this."]

METHODS = {"mc": "First-visit Monte Carlo", "td0": "TD(0)"}


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, ["estimate", "rms"], ["final_rms"])


@claim("After a change, a constant step size recovers, to within 0.15, where 1/N lags.", SOURCE)
def constant_steps_recover(tables: Tables) -> Evidence:
    parts = []
    for algo in METHODS:
        constant, running = (scores(tables, "final_rms", algo=algo, alpha=a) for a in (0.05, "1/N"))
        parts += [
            mean(constant).below(0.15, f"final error of {algo} at α=0.05"),
            mean(constant - running).below(
                0, f"final error of {algo} at α=0.05 less that at α=1/N"
            ),
        ]
    return every(parts)


@claim("While nothing changes, Monte Carlo is more accurate with 1/N.", SOURCE)
def the_mean_is_best_before(tables: Tables) -> Evidence:
    running, constant = (
        reported(tables, "curves", metric="rms", algo="mc", alpha=alpha, episode=200)
        for alpha in ("1/N", 0.05)
    )
    return (running - constant).below(0, "error at episode 200 with α=1/N less that with α=0.05")


@figure("The estimate of the middle state, with 95% bands, as its true value changes sign.")
def estimates(tables: Tables) -> Figure:
    drawn = new_figure(9.0, 4.0)
    for axes, (algo, title) in zip(drawn.subplots(1, 2, sharey=True), METHODS.items(), strict=True):
        for alpha in distinct(tables.settings, "alpha", algo=algo):
            setting = {"algo": algo, "alpha": alpha}
            rows = plot_metric(axes, tables, "estimate", setting, label=f"α = {spelled(alpha)}")
        last = row(tables, "values", state=rows["watch_state"].iloc[0], **setting)
        is_flipped = rows["episode"] > last["flip_at"]
        exact = np.where(is_flipped == is_flipped.iloc[-1], 1, -1) * last["exact"]
        axes.plot(rows["episode"], exact, color="0.4", linewidth=1, dashes=(6, 2), label="exact")
        axes.set_title(title)
    drawn.axes[0].set_ylabel("Estimated value")
    drawn.axes[0].legend(loc="lower left")
    return drawn
