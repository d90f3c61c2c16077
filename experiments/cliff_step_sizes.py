"""Step sizes on the cliff

Interim performance is the mean return of the first 100 episodes, and asymptotic performance that of
100,000. Expected SARSA can use a step size of 1, since its target needs no next action.
"""

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Estimate, Evidence, claim, every, mean, reported
from rlbench.analysis.selection import exact_line, only, scores, where
from rlbench.report.exhibits import distinct, figure, plot_rows, plot_truth
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 130
SOURCE = "Sutton and Barto, Figure 6.3"
DEPARTURES = ["Interim points are means of 1,000 runs. Add seeds=50000 for the book's number."]

SCORE, INTERIM, ASYMPTOTIC = "mean_episode_return", 100, 100_000
STEP_SIZES = [k / 20 for k in range(2, 21)]
BOOK_INTERIM = {
    0.1: {"sarsa": -139.3, "q_learning": -150.0, "expected_sarsa": -134.1},
    0.5: {"sarsa": -71.3, "q_learning": -80.6, "expected_sarsa": -56.2},
    1.0: {"sarsa": -72.2, "q_learning": -74.5, "expected_sarsa": -44.1},
}
METHODS = (
    ("sarsa", "SARSA", "C0", "v"),
    ("q_learning", "Q-learning", "C1", "s"),
    ("expected_sarsa", "Expected SARSA", "C2", "x"),
)


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    runs = tables.runs
    compared = runs[runs["alpha"].isin(BOOK_INTERIM) | (runs["episodes"] == ASYMPTOTIC)]
    return only(tables, [], [SCORE], compared) | {
        "truth": tables.truth[tables.truth["metric"] == "episode_return"],
        "values": tables.values.iloc[:0],
    }


def _earned(tables: Tables, algo: str, alpha: float, episodes: int) -> pd.Series[float]:
    return scores(tables, SCORE, algo=algo, alpha=alpha, episodes=episodes)


def _mean(tables: Tables, algo: str, alpha: float, episodes: int) -> Estimate:
    return reported(tables, "summary", score=SCORE, algo=algo, alpha=alpha, episodes=episodes)


@claim("Early on, Expected SARSA beats SARSA and Q-learning at step sizes 0.1, 0.5 and 1.", SOURCE)
def expected_sarsa_leads_early(tables: Tables) -> Evidence:
    return every(
        mean(
            _earned(tables, "expected_sarsa", alpha, INTERIM)
            - _earned(tables, algo, alpha, INTERIM)
        ).above(0, f"Expected SARSA's interim return less that of {algo}, α={alpha:g}")
        for alpha in BOOK_INTERIM
        for algo in ("sarsa", "q_learning")
    )


@claim(
    "The interim returns at step sizes 0.1, 0.5 and 1 are the book's, within 3.",
    f"{SOURCE}; the margin is ours",
)
def interim_matches_the_book(tables: Tables) -> Evidence:
    return every(
        _mean(tables, algo, alpha, INTERIM).near(book, 3, f"interim return of {algo}, α={alpha:g}")
        for alpha, returns in BOOK_INTERIM.items()
        for algo, book in returns.items()
    )


def _settles_at(tables: Tables, algo: str, policy: str) -> Evidence:
    exact = exact_line(tables, "episode_return", policy, algo=algo)
    return every(
        _mean(tables, algo, alpha, ASYMPTOTIC).near(exact, 1, f"asymptotic return at α={alpha:g}")
        for alpha in STEP_SIZES
    )


@claim(
    "In the long run Expected SARSA loses nothing at any step size, within 1.",
    f"{SOURCE}; the margin is ours",
)
def expected_sarsa_is_safe(tables: Tables) -> Evidence:
    return _settles_at(tables, "expected_sarsa", "best ε-soft")


@claim(
    "In the long run Q-learning earns the same at every step size, within 1.",
    f"{SOURCE}; the margin is ours",
)
def q_learning_is_level(tables: Tables) -> Evidence:
    return _settles_at(tables, "q_learning", "ε-greedy around q*")


@claim(
    "In the long run SARSA does well, within 3 of the best, only at a small step size.",
    f"{SOURCE}; the margin is ours",
)
def sarsa_needs_small_steps(tables: Tables) -> Evidence:
    best = exact_line(tables, "episode_return", "best ε-soft", algo="sarsa")
    does_well = _mean(tables, "sarsa", 0.1, ASYMPTOTIC).near(best, 3, "asymptotic return at α=0.1")
    declines = (
        mean(
            _earned(tables, "sarsa", large, ASYMPTOTIC)
            - _earned(tables, "sarsa", small, ASYMPTOTIC)
        ).below(0, f"asymptotic return at α={large} less that at α={small}")
        for small, large in ((0.1, 0.5), (0.5, 1))
    )
    return every([does_well, *declines])


@figure("Mean return per episode by step size, with 95% bands and exact returns.")
def step_sizes(tables: Tables) -> Figure:
    drawn = new_figure(8.4, 4.8)
    axes = drawn.add_subplot(xlabel="Step size α", ylabel="Sum of rewards per episode")
    for episodes, phase, line in ((ASYMPTOTIC, "asymptotic", "-"), (INTERIM, "interim", ":")):
        present = distinct(tables.settings, "algo", episodes=episodes)
        for algo, name, colour, marker in (method for method in METHODS if method[0] in present):
            rows = where(tables.summary, score=SCORE, algo=algo, episodes=episodes)
            look = {"color": colour, "marker": marker, "linestyle": line, "fillstyle": "none"}
            plot_rows(axes, rows, "alpha", label=f"{name}, {phase}", **look)
    plot_truth(axes, tables, "episode_return")
    axes.set_ylim(-160, 0)
    drawn.legend(loc="outside lower center", ncols=3, fontsize="small")
    return drawn
