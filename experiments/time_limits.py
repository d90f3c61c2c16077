"""Time limits

A time limit is not the end of the world: the last state's estimate stands for the rest of the
return. Tabular methods run here on the discounted random walk, with and without a limit of
four steps, which cuts three episodes in four short.
"""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean, share
from rlbench.analysis.selection import only, row, scores, where
from rlbench.report.exhibits import figure
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 95
SOURCE = "Our own test, after Sutton and Barto, Section 7.1"
Q_LEARNING = "Rambour, Q-learning; the problem, budget and margin are ours"
DEPARTURES = [
    "Step sizes differ between methods and are not tuned: compare each method only with itself.",
    "The sources have no figure for this, and no time limits. A cut episode gives n-step returns.",
    "Errors of Q are measured from q*, or from the target policy's values where there is one. "
    "On-policy control here explores at least 80% of the time, so it stays far from q*.",
]

LIMITED, FREE = 4, 1000
MARGIN = 0.05
VARIANTS = ("algo", "trace", "weighting", "policy")


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, ["rms"], ["final_rms", "q_rms", "greedy_optimal"])


def _methods(tables: Tables) -> list[dict[str, Any]]:
    methods = where(tables.settings, max_episode_steps=LIMITED).filter(VARIANTS).drop_duplicates()
    return [
        {str(key): None if pd.isna(value) else value for key, value in method.items()}
        for _, method in methods.iterrows()
    ]


def _score(tables: Tables, method: dict[str, Any]) -> str:
    return str(where(tables.summary, score=["final_rms", "q_rms"], **method)["score"].iloc[0])


def _errors(tables: Tables, limit: int, **method: Any) -> pd.Series[float]:
    return scores(tables, _score(tables, method), max_episode_steps=limit, **method)


def _name(method: dict[str, Any]) -> str:
    notes = [method.get("trace"), method.get("weighting")]
    if method["algo"] == "expected_sarsa" and method.get("policy"):
        notes.append("off-policy")
    return ", ".join(filter(None, [method["algo"], *notes]))


def _learns(tables: Tables, method: dict[str, Any]) -> Evidence:
    """Control is judged by its policy, as on-policy Q ends about as far from q* as it began."""
    limited, name = method | {"max_episode_steps": LIMITED}, _name(method)
    if _score(tables, method) == "q_rms":
        optimal = scores(tables, "greedy_optimal", **limited)
        return share(optimal).above(0.75, f"share of runs in which {name} finds the best policy")
    initial = row(tables, "curves", metric="rms", episode=0, **limited)["mean"]
    left = _errors(tables, LIMITED, **method) / initial
    return mean(left).below(2 / 3, f"share of its initial error that {name} is left with")


@claim(
    f"A method that bootstraps at a time limit still learns, and loses under {MARGIN} in accuracy.",
    SOURCE,
)
def a_limit_costs_little(tables: Tables) -> Evidence:
    methods = _methods(tables)
    costs = (
        mean(_errors(tables, LIMITED, **method) - _errors(tables, FREE, **method)).below(
            MARGIN, f"error of {_name(method)} with the limit less that without"
        )
        for method in methods
    )
    return every([*costs, *(_learns(tables, method) for method in methods)])


@claim(f"Q-learning finds q*, within {MARGIN}, while it explores.", Q_LEARNING)
def q_learning_finds_q_star(tables: Tables) -> Evidence:
    return every(
        mean(_errors(tables, LIMITED, algo=algo)).below(MARGIN, f"error of {algo} with the limit")
        for algo in ("q_learning", "double_q")
    )


@claim(
    "An update toward another policy's action learns that policy's values, with no ratios.",
    Q_LEARNING,
)
def no_ratios_are_needed(tables: Tables) -> Evidence:
    return every(
        mean(_errors(tables, FREE, algo=algo, policy="uniform")).below(MARGIN, f"error of {algo}")
        for algo in ("off_policy_sarsa", "expected_sarsa")
    )


@claim(
    "A whole episode's ratios leave Monte Carlo with a larger error than TD, which takes one.",
    "Our own test, after Rambour, Off-Policy Monte-Carlo and Off-Policy TD",
)
def one_ratio_is_steadier(tables: Tables) -> Evidence:
    ordinary = _errors(tables, FREE, algo="off_policy_mc", weighting="ordinary")
    gain = ordinary - _errors(tables, FREE, algo="off_policy_td")
    return mean(gain).above(0, "error of off-policy Monte Carlo less that of off-policy TD")


@figure("Each method's error after 1,000 episodes, with 95% intervals.")
def errors(tables: Tables) -> Figure:
    drawn, methods = new_figure(6.4, 6.4), _methods(tables)
    axes = drawn.add_subplot(xlabel="RMS error")
    for limit, label, marker in ((FREE, "no limit", "o"), (LIMITED, "at most 4 steps", "x")):
        rows = pd.DataFrame(
            row(tables, "summary", score=_score(tables, method), max_episode_steps=limit, **method)
            for method in methods
        )
        reach = [rows["mean"] - rows["ci_low"], rows["ci_high"] - rows["mean"]]
        axes.errorbar(rows["mean"], list(map(_name, methods)), xerr=reach, fmt=marker, label=label)
    axes.invert_yaxis()
    axes.grid(axis="y", alpha=0.3)
    axes.legend(loc="upper right")
    return drawn
