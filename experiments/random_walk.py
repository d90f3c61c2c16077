"""Random walk

Five states in a row, and a reward of 1 for leaving on the right. TD(0) and Monte Carlo learn the
values of a random policy from the same walks.
"""

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean, reported
from rlbench.analysis.selection import Missing, of_setting, row, scores
from rlbench.engine.keys import spelled
from rlbench.report.exhibits import distinct, figure, one_panel, plot_metric
from rlbench.report.style import LINE_STYLES
from rlbench.store.tables import Tables

ORDER = 20
SOURCE = "Sutton and Barto, Example 6.2"
DEPARTURES = ["The errors are means of 1,000 runs, where the book has 100."]

CURVES = 7
ALL_RUNS, ONE_RUN = {"record_every": None}, {"record_every": 100}


def _error(tables: Tables, score: str, algo: str, alpha: float) -> pd.Series[float]:
    return scores(tables, score, algo=algo, alpha=alpha, **ALL_RUNS)


def _initial_error(tables: Tables) -> float:
    return float(row(tables, "curves", algo="td0", alpha=0.15, episode=0, **ALL_RUNS)["mean"])


@claim("TD(0) is consistently better than Monte Carlo on this task.", SOURCE)
def td_beats_monte_carlo(tables: Tables) -> Evidence:
    td_steps, mc_steps = (distinct(tables.runs, "alpha", algo=a, **ALL_RUNS) for a in ("td0", "mc"))
    if len(td_steps) + len(mc_steps) < CURVES:
        raise Missing("some of the book's step sizes were not run")
    return every(
        mean(_error(tables, "mean_rms", "td0", td) - _error(tables, "mean_rms", "mc", mc)).below(
            0, f"mean error of TD at α={td} less Monte Carlo's at α={mc}"
        )
        for td in td_steps
        for mc in mc_steps
    )


@claim(
    "At a larger step size TD(0) still halves its error, but ends with more of it.",
    f"Our own test, after {SOURCE}",
)
def large_steps_fluctuate(tables: Tables) -> Evidence:
    large, small = (_error(tables, "final_rms", "td0", alpha) for alpha in (0.15, 0.05))
    return every(
        [
            mean(large - small).above(0, "error after 100 episodes at α=0.15 less that at α=0.05"),
            mean(large).below(_initial_error(tables) / 2, "error after 100 episodes at α=0.15"),
        ]
    )


@claim(
    "At a high step size the error of TD(0) goes down, and then up again.",
    "Sutton and Barto, Exercise 6.5",
)
def error_rises_again(tables: Tables) -> Evidence:
    early, late = (
        reported(tables, "curves", algo="td0", alpha=0.15, episode=episode, **ALL_RUNS)
        for episode in (25, 100)
    )
    return every(
        [
            early.below(_initial_error(tables), "error at episode 25, α=0.15"),
            (late - early).above(0, "error at episode 100 less that at episode 25, α=0.15"),
        ]
    )


@figure("The values that one run of TD(0) has learned, at α = 0.1.")
def values(tables: Tables) -> Figure:
    drawn, axes = one_panel("State", "Estimated value", ylim=(0, 1))
    for episodes in distinct(tables.values, "episodes", **ONE_RUN):
        rows = of_setting(tables, "values", episodes=episodes, **ONE_RUN)
        label = f"after {episodes} episode{'s' * int(episodes != 1)}"
        axes.plot(rows["state"], rows["value"], "o-", label=label)
    axes.plot(rows["state"], rows["exact"], "x--", color="0.4", linewidth=1, label="true values")
    axes.legend()
    return drawn


@figure("RMS error over the five states, averaged over runs, with 95% bands.")
def errors(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes", "RMS error")
    for algo, name, colour in (("mc", "MC", "C1"), ("td0", "TD", "C0")):
        for index, alpha in enumerate(distinct(tables.settings, "alpha", algo=algo, **ALL_RUNS)):
            setting, label = {"algo": algo, "alpha": alpha}, f"{name}, α = {spelled(alpha)}"
            look = {"color": colour, "linestyle": LINE_STYLES[index % 4], "label": label}
            plot_metric(axes, tables, "rms", setting | ALL_RUNS, **look)
    axes.set_ylim(0)
    axes.legend(ncols=2, loc="upper right")
    return drawn
