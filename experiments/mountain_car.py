"""Mountain car

An underpowered car must back away from its goal to reach it. Semi-gradient SARSA learns on 8
tilings of 8 by 8 tiles, and explores only because its values start too high.
"""

from itertools import pairwise
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, exactly, mean
from rlbench.analysis.held_out import Search
from rlbench.analysis.selection import of_setting, only, scores, where
from rlbench.report.curves import use_log_scale
from rlbench.report.exhibits import figure, one_panel, plot_metric
from rlbench.report.step_sizes import plot_by_step_size
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 2001
DEPARTURES = [
    "Tiles are not hashed, and an episode is cut at 5,000 steps.",
    "The cost to go is shown from above, on a lattice of 25 by 25 points. The book gives no "
    "step size for it; this uses 0.3.",
    "Claims take each n's best step size from the first 20 seeds, and judge it on the others.",
]

STEPS, LATE_STEPS = "mean_episode_length", "late_episode_length"
ALPHAS = (0.1, 0.2, 0.5)
ONE_RUN = {"algo": "sarsa", "alpha": 0.3}
MOMENTS = [{"steps": 428}, *({"episodes": n} for n in (12, 104, 1000, 9000))]
EARLY: dict[str, Any] = {"algo": "nstep_sarsa", "episodes": 50}
ONE_STEP, EIGHT_STEP = {"algo": "sarsa", "alpha": 0.5}, {"n": 8, "episodes": 500}
BEST_ALPHA = Search("alpha", STEPS, lower_is_better=True, share=0.2)


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept = only(tables, ["episode_length"], [STEPS, LATE_STEPS])
    return kept | {
        "curves": where(kept["curves"], episodes=500),
        "values": where(tables.values, **ONE_RUN),
        "summary": where(tables.summary, score=[STEPS, LATE_STEPS]),
    }


def _cost_to_go(tables: Tables, moment: dict[str, int]) -> pd.Series[float]:
    """By velocity and position."""
    best = of_setting(tables, "values", **ONE_RUN, **moment).groupby("state")["value"].max()
    points = [tuple(map(float, state[1:].split("_y")))[::-1] for state in best.index]
    return -best.set_axis(pd.MultiIndex.from_tuples(points)).sort_index()


@claim(
    "The cost to go rises from its optimistic start, and in the end its peak is within 15% of the "
    "steps that an episode takes.",
    "Our own test, after Sutton and Barto, Figure 10.1",
)
def cost_to_go_grows(tables: Tables) -> Evidence:
    peaks = [_cost_to_go(tables, moment).max() for moment in MOMENTS]
    steps = scores(tables, LATE_STEPS, **ONE_RUN, **MOMENTS[-1]).mean()
    rise = exactly(min(later - earlier for earlier, later in pairwise(peaks[:-1])))
    return every(
        [
            rise.above(0, "least rise of one run's peak, from one panel to the next"),
            exactly(peaks[-1]).near(steps, 0.15 * steps, "one run's peak after 9,000 episodes"),
        ]
    )


@claim(
    "Of 0.1, 0.2 and 0.5, a larger step size learns faster, and is still ahead after 500 episodes.",
    "Sutton and Barto, Figure 10.2",
)
def larger_steps_learn_faster(tables: Tables) -> Evidence:
    def steps(score: str, alpha: float) -> pd.Series[float]:
        return scores(tables, score, algo="sarsa", alpha=alpha)

    return every(
        mean(steps(score, small) - steps(score, large)).above(
            0, f"{when} steps at α={small} less those at α={large}"
        )
        for score, when in ((STEPS, "mean"), (LATE_STEPS, "late"))
        for small, large in pairwise(ALPHAS)
    )


@claim(
    "Eight-step SARSA learns faster than one-step SARSA, and ends with shorter episodes.",
    "Sutton and Barto, Figure 10.3",
)
def eight_steps_beat_one(tables: Tables) -> Evidence:
    return every(
        mean(scores(tables, score, **ONE_STEP) - scores(tables, score, **EIGHT_STEP)).above(
            0, f"{when} steps at n=1 less those at n=8"
        )
        for score, when in ((STEPS, "mean"), (LATE_STEPS, "late"))
    )


@claim(
    "In the first 50 episodes, n = 4 does better than 1 and than 16.",
    "Sutton and Barto, Figure 10.4",
)
def intermediate_n_is_best(tables: Tables) -> Evidence:
    def steps(n: int) -> pd.Series[float]:
        return BEST_ALPHA.judged(tables, n=n, **EARLY)

    return every(
        mean(steps(4) - steps(n)).below(0, f"fewest steps at n=4 less those at n={n}")
        for n in (1, 16)
    )


@figure("The cost to go, −max Q, in one run with α = 0.3. Each panel has its own scale.")
def cost_to_go(tables: Tables) -> Figure:
    drawn = new_figure(9.6, 5.2)
    panels = drawn.subplots(2, 3).ravel()
    for axes, moment in zip(panels, MOMENTS, strict=False):
        cost, ((unit, count),) = _cost_to_go(tables, moment).unstack(), moment.items()
        mesh = axes.pcolormesh(cost.columns, cost.index, cost, vmin=0, rasterized=True)
        drawn.colorbar(mesh)
        axes.set(title=f"{unit[:-1].title()} {count:,}", xlabel="Position", ylabel="Velocity")
        axes.set(xticks=(-1.2, -0.5, 0.5), yticks=(-0.07, 0, 0.07))
    panels[-1].remove()
    return drawn


@figure("Steps per episode with 95% bands, by step size and by n.")
def learning(tables: Tables) -> Figure:
    drawn = new_figure(9.0, 3.9)
    by_alpha, by_n = drawn.subplots(1, 2, sharey=True)
    for alpha, colour in zip(ALPHAS, ("C2", "C1", "C0"), strict=True):
        setting, label = {"algo": "sarsa", "alpha": alpha}, f"n = 1, α = {alpha}"
        plot_metric(by_alpha, tables, "episode_length", setting, color=colour, label=label)
    plot_metric(by_n, tables, "episode_length", ONE_STEP, color="C0", label="n = 1, α = 0.5")
    plot_metric(by_n, tables, "episode_length", EIGHT_STEP, color="C3", label="n = 8, α = 0.3")
    for axes in (by_alpha, by_n):
        use_log_scale(axes, "y")
        axes.set(xlabel="Episode", ylabel="Steps per episode", ylim=(100, 1000))
        axes.legend()
        axes.label_outer()
    return drawn


@figure("Early learning by step size for each n, with 95% bands. Dots mark the lowest points.")
def step_sizes(tables: Tables) -> Figure:
    drawn, axes = one_panel("Step size α, over all 8 tilings", "Steps per episode, first 50")
    plot_by_step_size(axes, where(tables.summary, score=STEPS, **EARLY), "n", "n", 100)
    axes.set(xlim=(0, 1.7), ylim=(210, 300))
    drawn.legend(loc="outside right center")
    return drawn
