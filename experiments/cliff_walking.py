"""Cliff walking

Q-learning learns the shortest path, along the edge, and then falls off it while exploring. SARSA
allows for its own exploration, and keeps away from the edge.
"""

from dataclasses import asdict

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean, share
from rlbench.analysis.selection import exact_line, of_setting, only, scores
from rlbench.envs.grids import FALL_REWARD, STEP_REWARD, cliff_walking
from rlbench.report.exhibits import (
    distinct,
    figure,
    greedy_path,
    one_panel,
    plot_metric,
    plot_truth,
)
from rlbench.report.grids import draw_grid, draw_path
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 120
SOURCE = "Sutton and Barto, Example 6.6"
DEPARTURES = [
    "The book gives no step size; this uses 0.5.",
    "The curves are means of 1,000 runs and are not smoothed. Expected SARSA is added.",
]

LOOKS = {
    "sarsa": {"label": "SARSA", "color": "C0"},
    "q_learning": {"label": "Q-learning", "color": "C1"},
    "expected_sarsa": {"label": "Expected SARSA", "color": "C2"},
}


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept_scores = ["mean_episode_return", "mean_episode_length", "greedy_optimal", "greedy_regret"]
    return only(tables, ["episode_return"], kept_scores)


def _earned(tables: Tables, algo: str) -> pd.Series[float]:
    return scores(tables, "mean_episode_return", algo=algo)


def _falls(tables: Tables, algo: str) -> pd.Series[float]:
    """In an episode. Only a fall makes the return differ from the cost of its steps."""
    walked = STEP_REWARD * scores(tables, "mean_episode_length", algo=algo)
    return (_earned(tables, algo) - walked) / (FALL_REWARD - STEP_REWARD)


@claim("While they learn, SARSA earns more than Q-learning.", SOURCE)
def sarsa_earns_more(tables: Tables) -> Evidence:
    gain = _earned(tables, "sarsa") - _earned(tables, "q_learning")
    return mean(gain).above(0, "SARSA's return less Q-learning's, episodes 101 to 500")


@claim(
    "Q-learning learns the optimal path, along the edge of the cliff.",
    f"{SOURCE}; the threshold is ours",
)
def q_learning_finds_the_edge(tables: Tables) -> Evidence:
    optimal = scores(tables, "greedy_optimal", algo="q_learning")
    return share(optimal).above(0.9, "share of runs whose greedy policy is optimal")


@claim(
    "SARSA learns a longer and safer path: up to 6 more steps, and under half the falls.",
    f"{SOURCE}; the thresholds are ours",
)
def sarsa_keeps_away(tables: Tables) -> Evidence:
    detour = scores(tables, "greedy_regret", algo="sarsa")  # NaN if the path never ends
    spared = _falls(tables, "q_learning") / 2 - _falls(tables, "sarsa")
    return every(
        [
            share(detour.between(0.5, 6.5)).above(
                0.75, "share of runs whose greedy path reaches the goal in 14 to 19 steps"
            ),
            mean(spared).above(0, "half of Q-learning's falls an episode, less SARSA's"),
        ]
    )


@claim(
    "Q-learning earns what an ε-greedy policy around q* does, within 2.",
    f"Our own test, after {SOURCE}",
)
def q_learning_pays_for_exploring(tables: Tables) -> Evidence:
    exact = exact_line(tables, "episode_return", "ε-greedy around q*", algo="q_learning")
    return mean(_earned(tables, "q_learning")).near(exact, 2, "return, episodes 101 to 500")


@claim("Expected SARSA earns more than SARSA.", "Sutton and Barto, Section 6.6")
def expected_sarsa_earns_most(tables: Tables) -> Evidence:
    gain = _earned(tables, "expected_sarsa") - _earned(tables, "sarsa")
    return mean(gain).above(0, "Expected SARSA's return less SARSA's, episodes 101 to 500")


@figure("Return per episode with 95% bands, and the exact returns of three policies.")
def returns(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes", "Sum of rewards during episode", ylim=(-100, -5))
    for algo in distinct(tables.settings, "algo", algo=list(LOOKS), env="cliff_walking"):
        plot_metric(axes, tables, "episode_return", {"algo": algo}, linewidth=1.1, **LOOKS[algo])
    plot_truth(axes, tables, "episode_return")
    axes.legend(ncols=2, loc="lower right", columnspacing=1)
    return drawn


@figure("The greedy path of each method's action values, averaged over runs. C marks the cliff.")
def paths(tables: Tables) -> Figure:
    mdp, drawn = cliff_walking(), new_figure(7.2, 3.0)
    assert mdp.grid is not None
    axes, grid = drawn.add_subplot(), asdict(mdp.grid)
    draw_grid(axes, grid)
    for index, algo in enumerate(distinct(tables.settings, "algo", algo=list(LOOKS))):
        path = greedy_path(mdp, of_setting(tables, "values", algo=algo, env="cliff_walking"))
        look = LOOKS[algo] | {"label": f"{LOOKS[algo]['label']}, {len(path) - 1} steps"}
        draw_path(axes, grid, path, 0.16 * (index - 1), **look)
    drawn.legend(loc="outside lower center", ncols=3, columnspacing=1, fontsize="small")
    return drawn
