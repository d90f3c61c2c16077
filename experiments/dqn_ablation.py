"""What DQN needs

DQN with and without its two devices. Without replay it trains on its latest steps alone. Without a
target network, its targets come from the network that is being trained.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, mean
from rlbench.analysis.held_out import Search
from rlbench.analysis.selection import Missing, where
from rlbench.report.exhibits import distinct, figure, one_panel, plot_metric
from rlbench.report.style import new_figure
from rlbench.sweeps.tables import Tables

ORDER = 170
REPLAY, TARGET = "Yan, experience replay", "Yan, target network"
DEPARTURES = [
    "The slides give no results.",
    "Every variant gets the same three learning rates. Claims take its best from the first quarter "
    "of the seeds, and judge it on the others.",
    "A run that never reaches 475 counts as needing all of its steps.",
]

BEST_RATE = Search("lr", "final_eval_return", lower_is_better=False, share=0.25)
VARIANTS = {
    "DQN": (True, True),
    "no target network": (True, False),
    "no replay": (False, True),
    "neither": (False, False),
}


def _setting(tables: Tables, variant: str) -> dict[str, Any]:
    replay, has_target = VARIANTS[variant]
    periods = distinct(tables.runs, "target_period", algo="dqn")
    if not (fitting := [period for period in periods if (period > 1) == has_target]):
        raise Missing(f"there is no run of the variant {variant!r}")
    return {"replay": replay, "target_period": fitting}


def _gain_over(tables: Tables, variant: str) -> Evidence:
    full, ablated = (BEST_RATE.judged(tables, **_setting(tables, v)) for v in ("DQN", variant))
    return mean(full - ablated).above(0, f"DQN's final return less that with {variant}")


def _steps_to_solve(tables: Tables, variant: str) -> "pd.Series[float]":
    setting = _setting(tables, variant)
    budget = where(tables.runs, **setting)["steps"].max()
    return BEST_RATE.judged(tables, "steps_to_solve", **setting).fillna(budget)


@claim("Together, replay and a target network improve the final policy.", "Yan, DQN")
def both_help(tables: Tables) -> Evidence:
    return _gain_over(tables, "neither")


@claim("The target network improves the final policy.", TARGET)
def target_network_helps(tables: Tables) -> Evidence:
    return _gain_over(tables, "no target network")


@claim("Replay improves the final policy.", REPLAY)
def replay_helps(tables: Tables) -> Evidence:
    return _gain_over(tables, "no replay")


@claim("Replay saves samples.", REPLAY)
def replay_saves_samples(tables: Tables) -> Evidence:
    saved = _steps_to_solve(tables, "no replay") - _steps_to_solve(tables, "DQN")
    return mean(saved).above(0, "steps to first reach 475 without replay, less those with it")


@figure("Greedy return of each variant at its chosen learning rate, with 95% bands.")
def returns(tables: Tables) -> Figure:
    drawn, axes = one_panel("Environment steps", "Greedy return", ylim=(0, 515))
    for variant in VARIANTS:
        setting = _setting(tables, variant)
        rate = BEST_RATE.best(tables, **setting)
        label = f"{variant}, rate {rate:g}"
        plot_metric(axes, tables, "eval_return", setting | {"lr": rate}, label=label)
    drawn.legend(loc="outside lower center", ncols=2)
    return drawn


@figure("The final return of every run, by variant and learning rate, and how many were solved.")
def final_returns(tables: Tables) -> Figure:
    drawn = new_figure(9.6, 3.8)
    for index, (axes, variant) in enumerate(
        zip(drawn.subplots(1, len(VARIANTS), sharey=True), VARIANTS, strict=True)
    ):
        by_rate = where(tables.runs, **_setting(tables, variant)).groupby("lr")
        for x, (_, runs) in enumerate(by_rate):
            spread = x + np.linspace(-0.25, 0.25, len(runs))
            axes.plot(spread, runs["final_eval_return"], "o", color=f"C{index}", alpha=0.6)
            solved = f"{runs['solved'].sum():.0f}/{len(runs)}"
            axes.text(x, 525, solved, ha="center", fontsize="small")
        axes.set_xticks(range(len(by_rate)), [f"{rate:g}" for rate in by_rate.groups])
        axes.set(title=variant, xlabel="Learning rate", ylim=(0, 570))
    drawn.axes[0].set_ylabel("Final greedy return")
    return drawn
