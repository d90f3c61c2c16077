"""When the model is wrong

In one maze the short way closes, and in the other a shortcut opens. Dyna-Q+ plans with a bonus for
what it has long not tried, and notices both. Dyna-Q misses the shortcut, and often stays blocked.
"""

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean, share
from rlbench.analysis.selection import only, scores
from rlbench.report.exhibits import distinct, figure, one_panel, plot_metric
from rlbench.store.tables import Tables

ORDER = 1804
BOOK = "Sutton and Barto"
DEPARTURES = [
    "The book gives no parameters. These use α = 1, ε = 0.1 and γ = 0.95, with n = 10 and "
    "κ = 0.0001 in the blocking maze, and n = 50 and κ = 0.001 in the shortcut maze.",
]

BLOCKING, SHORTCUT = "blocking_maze", "shortcut_maze"
TOTAL, AFTER, LATE = "final_cumulative_reward", "mean_reward_rate", "late_reward_rate"
LONG_WAY = 16  # steps, so that a reward rate above 1/16 needs the shortcut


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, ["cumulative_reward"], [TOTAL, AFTER, LATE])


def _lead(tables: Tables, score: str, env: str) -> pd.Series[float]:
    plus, plain = (scores(tables, score, env=env, algo=algo) for algo in ("dyna_q_plus", "dyna_q"))
    return plus - plain


@claim(
    "In both mazes Dyna-Q+ earns more than Dyna-Q, in all and after the change.",
    f"{BOOK}, Figures 8.4 and 8.5",
)
def the_bonus_pays(tables: Tables) -> Evidence:
    return every(
        mean(_lead(tables, score, env)).above(0, f"the lead of Dyna-Q+ in {what}, in {env}")
        for env in (BLOCKING, SHORTCUT)
        for score, what in ((TOTAL, "total reward"), (AFTER, "reward a step after the change"))
    )


def _finds_the_new_way(tables: Tables, algo: str) -> Evidence:
    is_earning = scores(tables, LATE, env=BLOCKING, algo=algo) > 0
    return share(is_earning).above(0.5, "share of runs that reach the goal in the last 300 steps")


@claim("Once blocked, Dyna-Q+ finds the new way in most runs.", f"{BOOK}, Figure 8.4")
def dyna_q_plus_gets_round(tables: Tables) -> Evidence:
    return _finds_the_new_way(tables, "dyna_q_plus")


@claim(
    "Once blocked, Dyna-Q finds the new way in most runs too.",
    f"{BOOK}, Figure 8.4; the parameters are ours",
)
def dyna_q_gets_round(tables: Tables) -> Evidence:
    return _finds_the_new_way(tables, "dyna_q")


@claim(
    "Dyna-Q+ takes the shortcut, and Dyna-Q does not.", f"{BOOK}, Figure 8.5; the shares are ours"
)
def only_the_bonus_finds_the_shortcut(tables: Tables) -> Evidence:
    plus, plain = (
        share(scores(tables, LATE, env=SHORTCUT, algo=algo) > 1 / LONG_WAY)
        for algo in ("dyna_q_plus", "dyna_q")
    )
    measure = "runs that end up earning more than the long way allows"
    return every(
        [
            plus.above(0.8, f"share of Dyna-Q+ {measure}"),
            plain.below(0.2, f"share of Dyna-Q {measure}"),
        ]
    )


def _rewards(tables: Tables, env: str, change: str) -> Figure:
    drawn, axes = one_panel("Time steps", "Cumulative reward")
    for algo, label, colour in (("dyna_q_plus", "Dyna-Q+", "C1"), ("dyna_q", "Dyna-Q", "C0")):
        setting = {"env": env, "algo": algo}
        plot_metric(axes, tables, "cumulative_reward", setting, color=colour, label=label)
    for step in distinct(tables.settings, "burn_in", env=env):
        axes.axvline(step, color="0.4", linewidth=1, dashes=(6, 2), label=change)
    axes.set(xlim=0, ylim=0)
    axes.legend(loc="lower right")
    return drawn


@figure("Figure 8.4: the blocking maze, with 95% bands.")
def blocking(tables: Tables) -> Figure:
    return _rewards(tables, BLOCKING, "the gap moves")


@figure("Figure 8.5: the shortcut maze, with 95% bands.")
def shortcut(tables: Tables) -> Figure:
    return _rewards(tables, SHORTCUT, "the shortcut opens")
