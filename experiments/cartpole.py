"""CartPole

The pole's state is continuous, so a table needs bins and learns each one apart. DQN's network
generalises between states. A run is solved if its final greedy policy averages 475 or more.
"""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import SUPPORTED, Evidence, claim, every, mean, share
from rlbench.analysis.held_out import Search
from rlbench.analysis.selection import of_setting, only, scores, where
from rlbench.engine.keys import spelled
from rlbench.report.curves import draw_exact_lines, use_log_scale
from rlbench.report.exhibits import distinct, figure, one_panel, plot_metric, plot_rows
from rlbench.report.style import LINE_STYLES
from rlbench.store.tables import Tables

ORDER = 160
APPROXIMATION = "Our own test, after Yan, function approximation"
DEPARTURES = [
    "The slides give no results. Their limits of 4.8 and 24° bound the observations; episodes end "
    "at 2.4 and 12°.",
    "The final network is judged, never the best one seen.",
    "DQN's defaults were tuned beforehand, on other seeds and over more keys. Each table takes its "
    "α and initial ε from the first 16 seeds, and is judged on the other 16. DQN must also beat "
    "the α and ε that suit the table best on those others.",
    "Every method gets 50,000 steps, and is scored on 16 episodes of its final greedy policy.",
]

SOLVED = 475
UNTRAINED = 200  # a return that few untrained networks reach
EVEN_BINS, CHOSEN_BINS = "[12,12,12,12]", "[1,4,8,12]"
TUNING = Search(("alpha", "epsilon"), "final_eval_return", lower_is_better=False, share=0.5)


def _table(bins: str) -> dict[str, Any]:
    return {"algo": "q_learning", "env.bins": bins}


def _tuned_tables(tables: Tables) -> list[dict[str, Any]]:
    all_bins = distinct(tables.settings, "env.bins", algo="q_learning")
    return [TUNING.chosen(tables, **_table(bins)) for bins in all_bins]


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept_scores = ["final_eval_return", "solved", "steps_to_solve"]
    kept = only(tables, ["eval_return", "episode_return"], kept_scores)
    drawn = [{"algo": "dqn"}, *_tuned_tables(tables)]
    kept["curves"] = pd.concat(where(kept["curves"], **setting) for setting in drawn)
    if tables.has("history"):
        kept["history"] = where(tables.history, algo="dqn").filter(
            [*tables.keys, "seed", "step", "eval_return"]
        )
    return kept | {"values": tables.values.iloc[:0]}


@claim("DQN solves CartPole, in at least three runs of four.", "Our own test, after Yan, DQN")
def dqn_solves_it(tables: Tables) -> Evidence:
    solved = scores(tables, "solved", algo="dqn")
    return share(solved).above(0.75, "share of runs whose final network is solved")


def _gain_over(tables: Tables, bins: str) -> Evidence:
    network = scores(tables, "final_eval_return", algo="dqn")
    rivals = {
        "at its chosen α and ε": TUNING.judged(tables, **_table(bins)),
        "at its best α and ε in hindsight": TUNING.in_hindsight(tables, **_table(bins)),
    }
    gains = [
        mean(network.reindex(table.index) - table).above(
            0, f"DQN's final return less Q-learning's on bins {bins}, {tuning}"
        )
        for tuning, table in rivals.items()
    ]
    # An untrained network can outlast an untrained table, which pushes at random.
    learns = share(network > UNTRAINED).above(
        0.5, f"share of DQN's runs that end above {UNTRAINED}"
    )
    return every(gains if learns.verdict == SUPPORTED else [*gains, learns])


@claim("A network does better than a table with 12 bins for every observation.", APPROXIMATION)
def network_beats_even_bins(tables: Tables) -> Evidence:
    return _gain_over(tables, EVEN_BINS)


@claim("A network does better than a small table with bins chosen for the task.", APPROXIMATION)
def network_beats_chosen_bins(tables: Tables) -> Evidence:
    return _gain_over(tables, CHOSEN_BINS)


@figure(
    "The return while learning, exploration included, with 95% bands. Each table is at its chosen "
    "α and initial ε, on all seeds."
)
def returns(tables: Tables) -> Figure:
    drawn, axes = one_panel("Environment steps", "Return while learning", ylim=(0, 515))
    plot_metric(axes, tables, "episode_return", {"algo": "dqn"}, color="C0", label="DQN")
    for index, setting in enumerate(_tuned_tables(tables), 1):
        label = f"Q-learning, bins {setting['env.bins']}"
        plot_metric(axes, tables, "episode_return", setting, color=f"C{index}", label=label)
    drawn.legend(loc="outside lower center", ncols=2)
    return drawn


@figure("DQN's greedy return, with every run behind the mean and its 95% band.")
def greedy(tables: Tables) -> Figure:
    drawn, axes = one_panel("Environment steps", "Greedy return", ylim=(0, 515))
    for _, run in of_setting(tables, "history", algo="dqn").groupby("seed"):
        axes.plot(run["step"], run["eval_return"], color="C0", linewidth=0.5, alpha=0.25)
    plot_metric(axes, tables, "eval_return", {"algo": "dqn"}, color="C0", label="DQN", zorder=4)
    draw_exact_lines(axes, {"solved": SOLVED})
    drawn.legend(loc="outside lower center", ncols=2)
    return drawn


@figure(
    "Each table's final greedy return, by step size and initial ε, on all seeds and "
    "with 95% bands. Dots mark what the first half of the seeds chose."
)
def tuning(tables: Tables) -> Figure:
    drawn, axes = one_panel("Step size α (log scale)", "Greedy return", ylim=(0, 515))
    for index, chosen in enumerate(_tuned_tables(tables)):
        bins, colour = chosen["env.bins"], f"C{index + 1}"
        rows = where(tables.summary, score=TUNING.score, **_table(bins))
        for order, epsilon in enumerate(reversed(distinct(rows, "epsilon"))):
            look = {"color": colour, "linestyle": LINE_STYLES[order % 4]}
            label = f"bins {bins}, ε from {spelled(epsilon)}"
            plot_rows(axes, where(rows, epsilon=epsilon), "alpha", label=label, **look)
        best = where(rows, **chosen)
        axes.plot(best["alpha"], best["mean"], "o", color=colour)
    draw_exact_lines(axes, {"DQN": scores(tables, "final_eval_return", algo="dqn").mean()})
    use_log_scale(axes, "x")
    drawn.legend(loc="outside lower center", ncols=2, fontsize="small")
    return drawn
