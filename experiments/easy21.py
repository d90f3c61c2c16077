"""Easy21

David Silver's assignment, in all its parts: Monte Carlo control, SARSA(λ) on a table, and SARSA(λ)
on 36 coarse features. A card may also subtract, so a hand can come back to a sum that it has had.
Dynamic programming gives the exact action values, against which every error is measured.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Estimate, Evidence, claim, every, exactly, mean, run_sd
from rlbench.analysis.selection import exact_line, of_setting, only, row, scores
from rlbench.report.curves import draw_curve, draw_exact_lines
from rlbench.report.exhibits import distinct, figure
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 3000
QUESTION = "Our own answer to a question in part 5 of Silver's Easy21 assignment"
DEPARTURES = [
    "Errors are against the exact Q*, where the assignment takes Monte Carlo's estimate for it.",
    "The squared error is averaged over the 420 pairs of a state and an action, not summed.",
    "The assignment gives no length for Monte Carlo control. It has a million episodes here.",
    "With α = 1/N, each visit in a trace keeps the step size that it had.",
    "As the assignment has it, the table and the features also differ in α and ε.",
]

CARDS, SUMS = range(1, 11), range(1, 22)
SARSA: dict[str, Any] = {"algo": "sarsa_lambda", "env": "easy21"}
TABLE, COARSE = SARSA | {"features": None}, SARSA | {"features": "easy21"}
SMOOTH, BLACKJACK = SARSA | {"features": "fourier"}, TABLE | {"env": "blackjack"}
MONTE_CARLO: dict[str, Any] = {"algo": "glie_mc", "record_every": 100_000}
ONE_RUN: dict[str, Any] = {"algo": "glie_mc", "record_every": 1_000_000}
PANELS = {"Table, α = 1/N, ε = 100/(100+N)": TABLE, "Coarse coding, α = 0.01, ε = 0.05": COARSE}
SHORT, LONG = 1000, 100_000  # episodes
BEST = "best reachable"
HELP = "log of the error of λ = 1 over that of λ = 0, in Easy21 less in blackjack"


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept = only(tables, ["q_rms"], ["q_rms", "greedy_regret"])
    curves, values = kept["curves"], tables.values
    return kept | {
        "curves": curves[curves["lam"].isin([0, 1])],
        "summary": tables.summary[tables.summary["score"] == "q_rms"],
        "values": values[values["record_every"] == ONE_RUN["record_every"]],
    }


def _errors(tables: Tables, setting: dict[str, Any], lam: float, episodes: int) -> pd.Series[float]:
    """Each run's final mean-squared error."""
    return scores(tables, "q_rms", lam=lam, episodes=episodes, **setting) ** 2


def _least_error(tables: Tables, setting: dict[str, Any]) -> float:
    return exact_line(tables, "q_rms", BEST, **setting) ** 2


@claim(
    "The optimal return is 0.063076. With 15 against a 10, hitting is worth −0.1914 and sticking "
    "−0.2968.",
    "Our own check of the game in part 1 of Silver's assignment, against an independent solution",
)
def exact_values_match(tables: Tables) -> Evidence:
    optimal = exact_line(tables, "episode_return", "optimal", **ONE_RUN)
    parts = [exactly(optimal).near(0.063076, 1e-6, "optimal return from the deal")]
    for action, value in (("hit", -0.1914), ("stick", -0.2968)):
        exact = row(tables, "values", state="dealer10_player15", action=action, **ONE_RUN)["exact"]
        parts.append(exactly(exact).near(value, 1e-4, f"q* of {action}"))
    return every(parts)


@claim(
    "After a million episodes, Monte Carlo control is within 0.02 a game of the optimal policy.",
    "Our own budget and margin, for part 2 of Silver's assignment",
)
def control_has_little_regret(tables: Tables) -> Evidence:
    regret = scores(tables, "greedy_regret", **MONTE_CARLO)
    return mean(regret).below(0.02, "exact regret of the greedy policy")


@claim(
    "Monte Carlo's values can stand in for Q*: their mean-squared error is under a tenth of "
    "SARSA(0)'s after 1,000 episodes.",
    "Our own threshold, for what part 3 of Silver's assignment assumes",
)
def monte_carlo_can_stand_in(tables: Tables) -> Evidence:
    ratio = scores(tables, "q_rms", **MONTE_CARLO) ** 2 / _errors(tables, TABLE, 0, SHORT).mean()
    return mean(ratio).below(0.1, "Monte Carlo's error over SARSA(0)'s mean error")


@claim(
    "With α = 1/N, 1,000 episodes leave the table further from Q* than the zeros it began with.",
    "Our own observation on part 3 of Silver's assignment",
)
def the_table_first_gets_worse(tables: Tables) -> Evidence:
    at_first = (of_setting(tables, "values", **ONE_RUN)["exact"] ** 2).mean()
    return mean(_errors(tables, TABLE, 0, SHORT) - at_first).above(0, "rise in SARSA(0)'s error")


@claim("Bootstrapping helps: on a table, λ = 0 has less error than λ = 1.", QUESTION)
def bootstrapping_helps(tables: Tables) -> Evidence:
    gap = _errors(tables, TABLE, 0, SHORT) - _errors(tables, TABLE, 1, SHORT)
    return mean(gap).below(0, "mean-squared error of λ = 0 less that of λ = 1, at 1,000 episodes")


def _extra_help(tables: Tables, episodes: int) -> Estimate:
    here, there = (
        np.log(_errors(tables, game, 1, episodes) / _errors(tables, game, 0, episodes))
        for game in (TABLE, BLACKJACK)
    )
    return mean(here - there)


@claim("Over 1,000 episodes, bootstrapping helps more in Easy21 than in blackjack.", QUESTION)
def it_helps_more_than_in_blackjack(tables: Tables) -> Evidence:
    return _extra_help(tables, SHORT).above(0, HELP)


@claim("That depends on the budget: over 10,000 episodes, it helps more in blackjack.", QUESTION)
def later_it_helps_less(tables: Tables) -> Evidence:
    return _extra_help(tables, 10_000).below(0, HELP)


@claim("At 1,000 episodes, coarse coding has less error than the table at every λ.", QUESTION)
def features_lead_early(tables: Tables) -> Evidence:
    return every(
        mean(_errors(tables, COARSE, lam, SHORT) - _errors(tables, TABLE, lam, SHORT)).below(
            0, f"mean-squared error of coarse coding less the table's, at λ = {lam:g}"
        )
        for lam in distinct(tables.runs, "lam", episodes=SHORT, **COARSE)
    )


@claim("The table wins in the end: at 100,000 episodes it has the lower error.", QUESTION)
def the_table_wins_in_the_end(tables: Tables) -> Evidence:
    gap = _errors(tables, TABLE, 0, LONG) - _errors(tables, COARSE, 0, LONG)
    return mean(gap).below(0, "SARSA(0)'s mean-squared error on the table less that on features")


@claim(
    "Better features are not enough. 32 cosines can come closer to Q* than the 36 boxes can, but "
    "with the same α and ε, SARSA(0) ends further from it.",
    QUESTION,
)
def better_features_are_not_enough(tables: Tables) -> Evidence:
    least = _least_error(tables, SMOOTH) - _least_error(tables, COARSE)
    gap = _errors(tables, SMOOTH, 0, LONG) - _errors(tables, COARSE, 0, LONG)
    return every(
        [
            exactly(least).below(0, "least mean-squared error of cosines less that of boxes"),
            mean(gap).above(0, "error on cosines less that on boxes, at 100,000 episodes"),
        ]
    )


@figure("The highest action value in each state, from one run of Monte Carlo control and exactly.")
def values(tables: Tables) -> Figure:
    drawn, (cards, sums) = new_figure(9.0, 3.9), np.meshgrid(CARDS, SUMS)
    best = of_setting(tables, "values", **ONE_RUN).groupby("state")[["value", "exact"]].max()
    titles = {"value": "Monte Carlo control, a million episodes", "exact": "Exact V*"}
    panels = drawn.subplots(1, 2, subplot_kw={"projection": "3d"})
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        height = [[best[column][f"dealer{c}_player{total}"] for c in CARDS] for total in SUMS]
        look = {"vmin": -0.4, "vmax": 1, "cmap": "cividis", "edgecolor": "0.85", "linewidth": 0.2}
        axes.plot_surface(cards, sums, np.array(height), **look)
        axes.set(zlim=(-0.5, 1), zticks=[-0.5, 0, 0.5, 1], facecolor="none")
        axes.set(xticks=[1, 4, 7, 10], yticks=[1, 6, 11, 16, 21])
        axes.set(xlabel="Dealer showing", ylabel="Player sum")
        axes.set_box_aspect((1, 1.3, 0.65), zoom=0.95)
        axes.view_init(24, -40)
        axes.set_title(title, y=0.95)
    return drawn


def _two_panels(tables: Tables, x: str) -> tuple[Figure, list[tuple[Any, dict[str, Any]]]]:
    drawn = new_figure(9.0, 3.8)
    panels = drawn.subplots(1, 2)
    for axes, title in zip(panels, PANELS, strict=True):
        axes.set(title=title, xlabel=x, ylabel="Mean-squared error against Q*")
    draw_exact_lines(panels[1], {BEST: _least_error(tables, COARSE)})
    return drawn, list(zip(panels, PANELS.values(), strict=True))


@figure("SARSA(λ)'s error after 1,000 episodes, with 95% bands. The panels' scales differ.")
def by_lambda(tables: Tables) -> Figure:
    drawn, panels = _two_panels(tables, "λ")
    for axes, setting in panels:
        lams = sorted(distinct(tables.runs, "lam", episodes=SHORT, **setting))
        means = [mean(_errors(tables, setting, lam, SHORT)) for lam in lams]
        low, high = np.transpose([each.interval(0.025) for each in means])
        draw_curve(axes, lams, [each.value for each in means], low, high, marker="o")
        axes.set_ylim(0, 1.1 * high.max())
    axes.legend(loc="lower right")
    return drawn


@figure("SARSA(λ)'s error by episode, with 95% bands. The panels' scales differ.")
def learning(tables: Tables) -> Figure:
    drawn, panels = _two_panels(tables, "Episodes")
    for axes, setting in panels:
        for lam in (0, 1):
            rows = of_setting(tables, "curves", metric="q_rms", lam=lam, episodes=SHORT, **setting)
            # The mean of a square is the square of the mean, plus the variance.
            squares = (rows[end] ** 2 + run_sd(rows) ** 2 for end in ("mean", "ci_low", "ci_high"))
            draw_curve(axes, rows["episode"], *squares, label=f"λ = {lam}")
        axes.set_ylim(bottom=0)
        axes.legend()
    return drawn
