"""CartPole

The pole's state is continuous, so a table needs bins and learns each one apart. DQN's network
generalises between states. A run is solved if its final greedy policy averages 475 or more.
"""

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import SUPPORTED, Evidence, claim, every, mean, share
from rlbench.analysis.selection import of_setting, only, scores
from rlbench.report.curves import draw_curve, draw_exact_lines
from rlbench.report.exhibits import distinct, figure, one_panel, plot_metric
from rlbench.sweeps.tables import Tables

ORDER = 160
APPROXIMATION = "Yan, function approximation"
DEPARTURES = [
    "The slides give no results. Their limits of 4.8 and 24° bound the observations; episodes end "
    "at 2.4 and 12°.",
    "The final network is judged, never the best one seen.",
    "Tables get more steps than DQN, and are scored on 100 last episodes without exploration.",
]

SOLVED = 475
UNTRAINED = 200  # a return that few untrained networks reach
EVEN_BINS, CHOSEN_BINS = "[12,12,12,12]", "[1,4,8,12]"


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept_scores = ["final_eval_return", "solved", "steps_to_solve", "mean_episode_return"]
    kept = only(tables, ["eval_return", "episode_return", "episode_length"], kept_scores)
    if tables.has("history"):
        kept["history"] = tables.history[tables.history["algo"] == "dqn"]
    return kept | {"values": tables.values.iloc[:0]}


@claim("DQN solves CartPole, in at least three runs of four.", "Yan, DQN")
def dqn_solves_it(tables: Tables) -> Evidence:
    solved = scores(tables, "solved", algo="dqn")
    return share(solved).above(0.75, "share of runs whose final network is solved")


def _gain_over(tables: Tables, bins: str) -> Evidence:
    network = scores(tables, "final_eval_return", algo="dqn")
    table = scores(tables, "mean_episode_return", algo="q_learning", **{"env.bins": bins})
    gain = mean(network - table).above(0, f"DQN's final return less Q-learning's on bins {bins}")
    # An untrained network can outlast an untrained table, which pushes at random.
    learns = share(network > UNTRAINED).above(
        0.5, f"share of DQN's runs that end above {UNTRAINED}"
    )
    return gain if learns.verdict == SUPPORTED else every([gain, learns])


@claim("A network does better than a table with 12 bins for every observation.", APPROXIMATION)
def network_beats_even_bins(tables: Tables) -> Evidence:
    return _gain_over(tables, EVEN_BINS)


@claim("A network does better than a small table with bins chosen for the task.", APPROXIMATION)
def network_beats_chosen_bins(tables: Tables) -> Evidence:
    return _gain_over(tables, CHOSEN_BINS)


@figure(
    "DQN's greedy return, with every run behind the mean and its 95% band. Q-learning's curves are "
    "its returns while it explores, against the mean steps taken so far."
)
def returns(tables: Tables) -> Figure:
    drawn, axes = one_panel("Environment steps", "Return", ylim=(0, 515))
    for _, run in of_setting(tables, "history", algo="dqn").groupby("seed"):
        axes.plot(run["step"], run["eval_return"], color="C0", linewidth=0.5, alpha=0.25)
    plot_metric(axes, tables, "eval_return", {"algo": "dqn"}, color="C0", label="DQN", zorder=4)
    for index, bins in enumerate(distinct(tables.settings, "env.bins", algo="q_learning")):
        setting = {"algo": "q_learning", "env.bins": bins, "record_every": None}
        earned, lengths = (
            of_setting(tables, "curves", metric=metric, **setting)
            for metric in ("episode_return", "episode_length")
        )
        band = (earned[column] for column in ("mean", "ci_low", "ci_high"))
        line = draw_curve(axes, lengths["mean"].cumsum(), *band, color=f"C{index + 1}")
        line.set(linewidth=0.9, label=f"Q-learning, bins {bins}")
    draw_exact_lines(axes, {"solved": SOLVED})
    drawn.legend(loc="outside lower center", ncols=2)
    return drawn
