"""What DQN needs

DQN with and without its two devices. Without replay it trains on its latest steps alone. Without a
target network, its targets come from the network that is being trained.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean
from rlbench.analysis.held_out import Search
from rlbench.analysis.selection import Missing, of_setting, replaced, where
from rlbench.engine.intervals import TAIL
from rlbench.report.curves import draw_curve
from rlbench.report.exhibits import distinct, figure, one_panel
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 170
REPLAY, TARGET = "Yan, experience replay", "Yan, target network"
DEPARTURES = [
    "The slides give no results.",
    "Every variant was tried at nine learning rates from 0.0003 to 0.16. Only the stretch around "
    "its best is rerun here. A claim takes each variant's best, by the score that it compares, "
    "from the first 24 seeds, and judges it on the other 24.",
    "DQN must also beat each variant at the rate that suits it best on those other seeds, so that "
    "an unlucky choice cannot widen the gap.",
    "Only the rate is searched. The other keys were tuned for full DQN, which favours it.",
    "A run that never reaches 475 counts as needing all of its steps.",
]

BEST_RATE = Search("lr", "final_eval_return", lower_is_better=False, share=0.5)
QUICKEST_RATE = Search("lr", "steps_to_solve", lower_is_better=True, share=0.5)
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


def _held_out_history(tables: Tables, variant: str) -> pd.DataFrame:
    setting = _setting(tables, variant)
    rate, seeds = BEST_RATE.best(tables, **setting), BEST_RATE.judged(tables, **setting).index
    return of_setting(tables, "history", lr=rate, seed=list(seeds), **setting)


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return {"history": pd.concat(_held_out_history(tables, variant) for variant in VARIANTS)}


def with_unsolved_at_budget(tables: Tables) -> Tables:
    runs = where(tables.runs, algo="dqn")
    steps = runs["steps_to_solve"].fillna(runs["steps"])
    return replaced(tables, {"runs": runs.assign(steps_to_solve=steps)})


def _against(tables: Tables, search: Search, variant: str) -> dict[str, pd.Series[float]]:
    """DQN's score less the variant's, by seed, at each of two rates for the variant."""
    full, setting = search.judged(tables, **_setting(tables, "DQN")), _setting(tables, variant)
    return {
        "at its chosen rate": full - search.judged(tables, **setting),
        "at its best rate in hindsight": full - search.in_hindsight(tables, **setting),
    }


def _gain_over(tables: Tables, variant: str) -> Evidence:
    return every(
        mean(gain).above(0, f"DQN's final return less that with {variant}, {rate}")
        for rate, gain in _against(tables, BEST_RATE, variant).items()
    )


@claim(
    "Together, replay and a target network improve the final policy.",
    "Our own test, after Yan, DQN",
)
def both_help(tables: Tables) -> Evidence:
    return _gain_over(tables, "neither")


@claim("The target network improves the final policy.", f"Our own test, after {TARGET}")
def target_network_helps(tables: Tables) -> Evidence:
    return _gain_over(tables, "no target network")


@claim("Replay improves the final policy.", f"Our own test, after {REPLAY}")
def replay_helps(tables: Tables) -> Evidence:
    return _gain_over(tables, "no replay")


@claim("Replay saves samples.", f"{REPLAY}; the problem and measure are ours")
def replay_saves_samples(tables: Tables) -> Evidence:
    extra = _against(with_unsolved_at_budget(tables), QUICKEST_RATE, "no replay")
    return every(
        mean(-steps).above(0, f"steps to first reach 475 with no replay, {rate}, less DQN's")
        for rate, steps in extra.items()
    )


@figure(
    "Greedy return of each variant at its chosen learning rate, with 95% bands, on the seeds that "
    "had no say in the choice."
)
def returns(tables: Tables) -> Figure:
    drawn, axes = one_panel("Environment steps", "Greedy return", ylim=(0, 515))
    for variant in VARIANTS:
        rows = _held_out_history(tables, variant)
        by_step = {step: mean(runs) for step, runs in rows.groupby("step")["eval_return"]}
        points = [(at.value, *at.interval(TAIL)) for at in by_step.values()]
        inside = np.clip(points, rows["eval_return"].min(), rows["eval_return"].max())
        label = f"{variant}, rate {rows['lr'].iloc[0]:g}"
        draw_curve(axes, np.array(list(by_step)), *inside.T, label=label)
    drawn.legend(loc="outside lower center", ncols=2)
    return drawn


@figure(
    "The final return of every run, by variant and learning rate. Hollow runs chose the rate, "
    "which is shaded. Filled runs are held out, and bars are their means."
)
def final_returns(tables: Tables) -> Figure:
    drawn = new_figure(9.6, 6.0)
    grid = drawn.subplots(2, 2, sharex=True, sharey=True)
    rates = sorted(distinct(tables.runs, "lr", algo="dqn"))
    for index, (axes, variant) in enumerate(zip(grid.flat, VARIANTS, strict=True)):
        setting = _setting(tables, variant)
        look: dict[str, Any] = {"color": f"C{index}", "alpha": 0.6, "markersize": 3}
        for rate, runs in where(tables.runs, **setting).groupby("lr"):
            x = rates.index(rate)
            spread = x + np.linspace(-0.3, 0.3, len(runs))
            final = runs["final_eval_return"]
            chooses = runs["seed"].isin(BEST_RATE.choosing_seeds(runs))
            axes.plot(spread[chooses], final[chooses], "o", fillstyle="none", **look)
            axes.plot(spread[~chooses], final[~chooses], "o", **look)
            axes.hlines(final[~chooses].mean(), x - 0.35, x + 0.35, color="0.3", zorder=3)
            if rate == BEST_RATE.best(tables, **setting):
                axes.axvspan(x - 0.45, x + 0.45, color="0.5", alpha=0.15, linewidth=0)
        axes.set_xticks(range(len(rates)), [f"{rate:g}" for rate in rates], fontsize="small")
        axes.set(title=variant, xlabel="Learning rate", ylabel="Final greedy return", ylim=(0, 520))
        axes.label_outer()
    return drawn
