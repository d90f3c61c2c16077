"""Convergence of control

On three states that all stay easy to reach, exploration and step sizes that decay take Q to q*.
On the cliff, the slides' ε = 1/k stops exploring long before SARSA has found the best path.
"""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from rlbench.analysis.claims import Evidence, claim, every, mean, share
from rlbench.analysis.selection import only, scores, where
from rlbench.report.curves import use_log_scale
from rlbench.report.exhibits import figure, one_panel, plot_rows
from rlbench.sweeps.tables import Tables

ORDER = 150
GLIE, SARSA = "Rambour, GLIE Monte Carlo", "Rambour, SARSA"
DEPARTURES = [
    "The slides have no figure for this.",
    "A limit cannot be simulated, and the theorems give no rate. To approach q* here is to lose "
    "over a tenth of the error from episode 1,000 to 10,000, and to stall is to change by less.",
    "Exploration decays with each state's visits, as ε = 1/√N, and not with the episode.",
]

DECAYING: dict[str, Any] = {"env": "ring", "epsilon": "1/N**0.5"}
CONSTANT: dict[str, Any] = {"env": "ring", "epsilon": 0.1}
METHODS = {"glie_mc": ("Monte Carlo", "C1"), "sarsa": ("SARSA", "C0")}


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    runs = tables.runs[tables.runs["episodes"].isin([1000, 10_000, 1_000_000])]
    return only(tables, [], ["q_rms", "greedy_optimal"], runs)


def _errors(tables: Tables, **setting: Any) -> list["pd.Series[float]"]:
    return [scores(tables, "q_rms", episodes=episodes, **setting) for episodes in (1000, 10_000)]


def _keeps_falling(tables: Tables, algo: str) -> Evidence:
    early, late = _errors(tables, algo=algo, **DECAYING)
    return mean(late - early).below(-early.mean() / 10, "change in the error")


@claim("GLIE Monte Carlo approaches q*.", GLIE)
def glie_monte_carlo_converges(tables: Tables) -> Evidence:
    return _keeps_falling(tables, "glie_mc")


@claim("SARSA approaches q* with GLIE exploration and Robbins-Monro step sizes.", SARSA)
def sarsa_converges(tables: Tables) -> Evidence:
    return _keeps_falling(tables, "sarsa")


@claim("With a constant ε and α, Monte Carlo and SARSA stall short of q*.", SARSA)
def constants_stall(tables: Tables) -> Evidence:
    errors = {algo: _errors(tables, algo=algo, **CONSTANT) for algo in METHODS}
    return every(
        mean(late - early).near(0, early.mean() / 10, f"change in the error of {algo}")
        for algo, (early, late) in errors.items()
    )


@claim("ε = 1/k explores enough: SARSA finds the cliff's best path in a million episodes.", GLIE)
def one_over_k_is_enough(tables: Tables) -> Evidence:
    optimal = scores(tables, "greedy_optimal", env="cliff_walking")
    return share(optimal).above(0.5, "share of runs whose greedy policy is optimal")


@figure("RMS error of the action values from q*, with 95% bands.")
def errors(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes (log scale)", "RMS error of Q (log scale)")
    for algo, (name, colour) in METHODS.items():
        for schedule, kind, line in ((DECAYING, "decaying", "-"), (CONSTANT, "constant", "--")):
            rows = where(tables.summary, score="q_rms", algo=algo, **schedule)
            look = {"color": colour, "linestyle": line, "marker": "o"}
            plot_rows(axes, rows, "episodes", label=f"{name}, {kind} ε and α", **look)
    use_log_scale(axes, "x")
    use_log_scale(axes, "y")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.legend(loc="lower left")
    return drawn
