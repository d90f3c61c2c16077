"""Bias and variance

The estimate of the random walk's middle state, from values of 0 and with step size 1/N. Monte Carlo
is right on average and noisy. TD(0) starts out steady, and carries its initial values for long.
"""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import (
    Estimate,
    Evidence,
    claim,
    every,
    exactly,
    mean,
    reported,
    run_sd,
)
from rlbench.analysis.selection import exact_line, of_setting, only, scores
from rlbench.report.curves import draw_curve, use_log_scale
from rlbench.report.exhibits import distinct, figure
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 50
SLIDES = "Rambour, Monte Carlo prediction"
EVERY_VISIT = "Our own test, after Sutton and Barto, Section 5.1"
FOLKLORE = "Our own test of the usual case for bootstrapping, which the slides do not make"
DEPARTURES = [
    "The slides have no figure for this.",
    "At γ = 1 every visit of an episode has the same return, and even every-visit Monte Carlo is "
    "unbiased. Its bias shows at γ = 0.9.",
]

FIRST: dict[str, Any] = {"algo": "mc", "visit": "first", "alpha": "1/N"}
EVERY: dict[str, Any] = {"algo": "mc", "visit": "every", "alpha": "1/N"}
TD: dict[str, Any] = {"algo": "td0", "alpha": "1/N"}
METHODS = ((FIRST, "first-visit MC", "C1"), (EVERY, "every-visit MC", "C2"), (TD, "TD(0)", "C0"))


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, ["estimate"], ["final_estimate"])


def _bias(tables: Tables, method: dict[str, Any], gamma: float, episode: int) -> Estimate:
    wanted = method | {"gamma": gamma}
    estimate = reported(tables, "curves", metric="estimate", episode=episode, **wanted)
    return estimate - exactly(exact_line(tables, "estimate", "exact", **wanted))


@claim("First-visit Monte Carlo is unbiased, within 0.025.", f"{SLIDES}; the margin is ours")
def first_visit_is_unbiased(tables: Tables) -> Evidence:
    return every(
        _bias(tables, FIRST, gamma, episode).near(0, 0.025, f"bias at episode {episode}, γ={gamma}")
        for gamma in (1, 0.9)
        for episode in (10, 100)
    )


@claim("Every-visit Monte Carlo is biased at first.", EVERY_VISIT)
def every_visit_is_biased(tables: Tables) -> Evidence:
    return _bias(tables, EVERY, 0.9, 1).above(0, "bias after one episode, γ=0.9")


@claim("Every-visit bias fades to within 0.01 in 100 episodes.", EVERY_VISIT)
def every_visit_is_consistent(tables: Tables) -> Evidence:
    return _bias(tables, EVERY, 0.9, 100).near(0, 0.01, "bias at episode 100, γ=0.9")


@claim("TD(0) is biased toward its initial values, and less so as it learns.", FOLKLORE)
def td_is_biased(tables: Tables) -> Evidence:
    early, late = (_bias(tables, TD, 1, episode) for episode in (10, 100))
    return every(
        [
            early.below(-0.025, "bias at episode 10, γ=1"),
            (late - early).above(0.05, "bias at episode 100 less that at episode 10, γ=1"),
        ]
    )


def _td_varies_less(tables: Tables, alpha: float | str) -> Evidence:
    td, mc = (
        scores(tables, "final_estimate", gamma=0.9, **method | {"alpha": alpha})
        for method in (TD, EVERY)
    )
    gap = (td - td.mean()) ** 2 - (mc - mc.mean()) ** 2
    exact = exact_line(tables, "estimate", "exact", gamma=0.9, **TD | {"alpha": alpha})
    return every(
        [
            mean(gap).below(0, "variance of TD less every-visit Monte Carlo's, episode 100, γ=0.9"),
            # An estimate that never moves has no variance at all.
            mean(td / exact).near(1, 0.5, "TD's estimate over the exact value, episode 100, γ=0.9"),
        ]
    )


@claim("At the same constant step size, TD(0) varies less than Monte Carlo.", FOLKLORE)
def td_varies_less(tables: Tables) -> Evidence:
    return _td_varies_less(tables, 0.1)


@claim("With step size 1/N, TD(0) ends up varying less than Monte Carlo.", FOLKLORE)
def td_varies_less_with_means(tables: Tables) -> Evidence:
    return _td_varies_less(tables, "1/N")


@figure("Bias with its 95% band, and variance over runs, of the middle state's estimate.")
def bias_and_variance(tables: Tables) -> Figure:
    gammas, drawn = distinct(tables.settings, "gamma"), new_figure(8.4, 6.0)
    grid = drawn.subplots(2, len(gammas), sharex=True, sharey="row", squeeze=False)
    for (bias, variance), gamma in zip(grid.T, gammas, strict=True):
        exact = exact_line(tables, "estimate", "exact", gamma=gamma)
        for method, label, colour in METHODS:
            rows = of_setting(tables, "curves", metric="estimate", gamma=gamma, **method).iloc[1:]
            gaps = (rows[column] - exact for column in ("mean", "ci_low", "ci_high"))
            draw_curve(bias, rows["episode"], *gaps, color=colour, label=label)
            variance.plot(rows["episode"], run_sd(rows) ** 2, color=colour)
        bias.axhline(0, color="0.4", linewidth=1, dashes=(6, 2))
        bias.set_title(f"γ = {gamma:g}, exact value {exact:.3g}")
        variance.set(xlabel="Episodes (log scale)")
        use_log_scale(variance, "x")
    grid[0, 0].set_ylabel("Bias")
    grid[1, 0].set_ylabel("Variance")
    grid[0, -1].legend(loc="lower right")
    return drawn
