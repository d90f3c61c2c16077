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
from rlbench.report.curves import draw_exact_lines, use_log_scale
from rlbench.report.exhibits import figure, one_panel, plot_rows
from rlbench.store.tables import Tables

ORDER = 150
GLIE, SARSA = "Rambour, GLIE Monte Carlo", "Rambour, SARSA"
OUR_CRITERION = "the problem, budget and criterion are ours"
DEPARTURES = [
    "The slides have no figure for this.",
    "A limit cannot be simulated, and the theorems give no rate. To approach q* here is to end "
    "300,000 episodes with an RMS error under 5% of the RMS of q*, having lost over a fifth of it "
    "since episode 30,000.",
    "To stall is to lose half of the initial error, and then to stay above that 5% and lose under "
    "a fifth from episode 1,000 to 10,000.",
    "Exploration decays with each state's visits, as ε = 1/√N, and not with the episode.",
]

DECAYING: dict[str, Any] = {"env": "ring", "epsilon": "1/N**0.5"}
CONSTANT: dict[str, Any] = {"env": "ring", "epsilon": 0.1}
METHODS = {"glie_mc": ("Monte Carlo", "C1"), "sarsa": ("SARSA", "C0")}
CLOSE = 0.05  # of the size of q*
FALLING = 0.8  # of the error, after ten times the episodes


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(
        tables, [], ["q_rms", "greedy_optimal"], tables.runs[tables.runs["episodes"] >= 1000]
    )


def _size(tables: Tables) -> float:
    """The RMS of q*, which is also the initial error."""
    exact = where(tables.values, env="ring").drop_duplicates(["state", "action"])["exact"]
    return float((exact**2).mean() ** 0.5)


def _errors(tables: Tables, episodes: int, **setting: Any) -> list[pd.Series[float]]:
    """After a tenth of the episodes and after all of them, as shares of the size of q*."""
    budgets = (episodes // 10, episodes)
    return [scores(tables, "q_rms", episodes=n, **setting) / _size(tables) for n in budgets]


def _approaches(tables: Tables, algo: str) -> Evidence:
    early, late = _errors(tables, 300_000, algo=algo, **DECAYING)
    return every(
        [
            mean(late).below(CLOSE, "final error, over the size of q*"),
            mean(late - FALLING * early).below(
                0, "final error less four fifths of that at episode 30,000, over the size of q*"
            ),
        ]
    )


@claim("GLIE Monte Carlo approaches q*: within 5%, and still falling.", f"{GLIE}; {OUR_CRITERION}")
def glie_monte_carlo_converges(tables: Tables) -> Evidence:
    return _approaches(tables, "glie_mc")


@claim(
    "SARSA approaches q* with GLIE exploration and Robbins-Monro step sizes: within 5%, and still "
    "falling.",
    f"{SARSA}; {OUR_CRITERION}",
)
def sarsa_converges(tables: Tables) -> Evidence:
    return _approaches(tables, "sarsa")


@claim(
    "With a constant ε and α, Monte Carlo and SARSA learn, and then stall short of q*.",
    f"Our own test, after {SARSA}, whose conditions are sufficient and not said to be necessary",
)
def constants_stall(tables: Tables) -> Evidence:
    parts = []
    for algo in METHODS:
        early, late = _errors(tables, 10_000, algo=algo, **CONSTANT)
        fall = f"final error of {algo} less four fifths of that at episode 1,000"
        parts += [
            mean(late).between(CLOSE, 0.5, f"final error of {algo}, over the size of q*"),
            mean(late - FALLING * early).above(0, f"{fall}, over the size of q*"),
        ]
    return every(parts)


@claim(
    "With ε = 1/k and α = 0.5, a million episodes take SARSA to the cliff's best path.",
    "Our own budget and step size, after Rambour, GLIE, which speaks only of the limit",
)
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
    draw_exact_lines(axes, {f"{CLOSE:.0%} of the size of q*": CLOSE * _size(tables)})
    use_log_scale(axes, "x")
    use_log_scale(axes, "y")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    drawn.legend(loc="outside lower center", ncols=2, fontsize="small", handlelength=4)
    return drawn
