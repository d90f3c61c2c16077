"""Traces on the mountain car

SARSA(λ) on the same tiles as in Chapter 10, with accumulating, replacing and dutch traces.
"""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean, share
from rlbench.analysis.held_out import Search
from rlbench.analysis.selection import only, scores, where
from rlbench.report.exhibits import figure, one_panel, plot_rows
from rlbench.report.step_sizes import plot_by_step_size
from rlbench.store.tables import Tables

ORDER = 2210
SOURCE = "Sutton and Barto, Figure 12.11"
DEPARTURES = [
    "The book does not give the λ of Figure 12.11; this uses 0.9.",
    "The book has 100 runs a point. This has 30 in Figure 12.10, and 60 in Figure 12.11, but for "
    "accumulating traces, which have 30, and 10 at α = 1.",
    "Claims choose a best step size on the first fifth of the runs, and judge it on the rest.",
]

STEPS, RETURN = "mean_episode_length", "mean_episode_return"
FEWEST_STEPS = Search("alpha", STEPS, lower_is_better=True, share=0.2)
MOST_RETURN = Search("alpha", RETURN, lower_is_better=False, share=0.2)
KINDS: list[dict[str, Any]] = [
    {"algo": "true_online_sarsa"},
    *({"trace": trace, "episodes": 20} for trace in ("replacing", "clearing", "accumulating")),
]
TRUE_ONLINE, REPLACING, CLEARING, ACCUMULATING = KINDS
LABELS = ("True online", "Replacing", "Replacing, clearing other actions", "Accumulating")


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    summary = where(tables.summary, score=[STEPS, RETURN])
    return only(tables, [], [STEPS, RETURN]) | {"values": tables.values[:0], "summary": summary}


@claim(
    "With replacing traces, λ = 0.92 learns faster than λ = 0, by 20 steps an episode or more.",
    "Sutton and Barto, Figure 12.10; the margin is ours",
)
def traces_speed_learning(tables: Tables) -> Evidence:
    without, traced = (FEWEST_STEPS.judged(tables, episodes=50, lam=lam) for lam in (0, 0.92))
    return mean(without - traced).above(20, "fewest steps at λ=0 less those at λ=0.92")


@claim("At small step sizes, true online SARSA(λ) beats replacing traces.", SOURCE)
def true_online_wins_at_small_steps(tables: Tables) -> Evidence:
    def earned(kind: dict[str, Any], alpha: float) -> pd.Series[float]:
        return scores(tables, RETURN, alpha=alpha, **kind)

    return every(
        mean(earned(TRUE_ONLINE, alpha) - earned(REPLACING, alpha)).above(
            0, f"its return less that of replacing traces, at α={alpha}"
        )
        for alpha in (0.2, 0.4, 0.6)
    )


@claim(
    "True online SARSA(λ) is clearly the best: at each one's best step size, it saves 5% of "
    "the steps that replacing traces take.",
    f"{SOURCE}; the margin is ours",
)
def true_online_is_clearly_best(tables: Tables) -> Evidence:
    dutch, replacing = (MOST_RETURN.judged(tables, **kind) for kind in (TRUE_ONLINE, REPLACING))
    return mean(dutch - 0.95 * replacing).above(0, "its return less 0.95 times the other's")


@claim("Clearing the other actions' traces does worse than leaving them.", SOURCE)
def clearing_is_worse(tables: Tables) -> Evidence:
    left, cleared = (MOST_RETURN.judged(tables, **kind) for kind in (REPLACING, CLEARING))
    return mean(left - cleared).above(0, "best return without clearing less that with it")


@claim(
    "Accumulating traces fail at α = 1, where the others do well.",
    f"{SOURCE}; the threshold is ours",
)
def accumulating_traces_fail(tables: Tables) -> Evidence:
    has_failed = scores(tables, STEPS, alpha=1, **ACCUMULATING) > 1000
    return share(has_failed).above(0.5, "share of runs with over 1,000 steps an episode")


@figure("Replacing traces by step size for each λ, with 95% bands. Dots mark the lowest points.")
def lambdas(tables: Tables) -> Figure:
    drawn, axes = one_panel("Step size α, over all 8 tilings", "Steps per episode, first 50")
    plot_by_step_size(axes, where(tables.summary, score=STEPS, episodes=50), "lam", "λ", 100)
    axes.set(ylim=(160, 300))
    drawn.legend(loc="outside right center")
    return drawn


@figure("Four kinds of trace by step size, with 95% bands.")
def kinds(tables: Tables) -> Figure:
    drawn, axes = one_panel("Step size α, over all 8 tilings", "Return per episode, first 20")
    for kind, label in zip(KINDS, LABELS, strict=True):
        rows = where(tables.summary, score=RETURN, **kind)
        rows = rows.assign(ci_low=rows["ci_low"].mask(rows["ci_high"] - rows["ci_low"] > 200))
        plot_rows(axes, rows, "alpha", marker="o", label=label)
    axes.set(ylim=(-650, -200))
    axes.legend(loc="lower right")
    return drawn
