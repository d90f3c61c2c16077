"""Baird's counterexample

Every true value is 0, and the features can say so. Yet off-policy semi-gradient TD diverges, even
if each update is replaced by its expectation. TDC and emphatic TD are stable in expectation.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, exactly, mean, share
from rlbench.analysis.selection import only, row, scores
from rlbench.arrays import Floats
from rlbench.configure.compose import read_yaml
from rlbench.report.exhibits import figure, plot_metric
from rlbench.report.style import new_figure
from rlbench.sources import CONF
from rlbench.store.tables import Tables

ORDER = 2102
DEPARTURES = [
    "The sampled curves are means of 100 runs, where the book shows one. w₁ stands for w₁ to w₆, "
    "which are alike in expectation.",
    "Semi-gradient TD is run as TDC with β = 0, which is the book's w ← w + αρδx. The slides' "
    "off_policy_td has the same expected update, but its runs vary far more.",
    "Some printings number Figures 11.5 and 11.6 as 11.6 and 11.7.",
]

_NODE = read_yaml(CONF / "features" / "baird.yaml")["features"]
X = np.array(list(_NODE["rows"].values()), float)
MU = np.full(len(X), 1 / len(X))
SWEEPS = 1000
SEMI_GRADIENT = "semi-gradient TD"
WEIGHTS = {"weight_1": "w₁", "weight_7": "w₇", "weight_8": "w₈"}


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    return only(tables, ["weighted_rms", *WEIGHTS], ["final_weighted_rms"])


def expected_path(algo: str, gamma: float, alpha: float, beta: float = 0.0) -> pd.DataFrame:
    """After each sweep of expected updates. The target policy always goes to the last state."""
    w, v, m = np.array(_NODE["weights"], float), np.zeros(X.shape[1]), MU.copy()
    path = [w]
    for _ in range(SWEEPS):
        delta = _errors(w, gamma)
        change = X.T @ (m * delta)
        if algo == "tdc":
            change -= gamma * X[-1] * (MU @ X @ v)
            v = v + beta * X.T @ (MU * (delta - X @ v))
        if algo == "emphatic_td":
            m[-1] = MU[-1] + gamma * m.sum()
        path.append(w := w + alpha * change)
    frame = pd.DataFrame(path, columns=[f"weight_{k + 1}" for k in range(len(w))])
    # The features can give any values, so projecting the Bellman error changes nothing.
    return frame.assign(
        weighted_rms=[np.sqrt(MU @ (X @ w) ** 2) for w in path],
        root_pbe=[np.sqrt(MU @ _errors(w, gamma) ** 2) for w in path],
    )


def _errors(w: Floats, gamma: float) -> Floats:
    return np.asarray(gamma * X[-1] @ w - X @ w)


def _expected(tables: Tables, algo: str) -> pd.DataFrame:
    setting = row(tables, "summary", algo=algo, score="final_weighted_rms")
    return expected_path(algo, setting["gamma"], setting["alpha"], setting.get("beta", 0.0))


@claim(
    "Semi-gradient off-policy TD diverges, sampled or in expectation: its error grows 50-fold.",
    "Sutton and Barto, Figure 11.2; the threshold is ours",
)
def semi_gradient_td_diverges(tables: Tables) -> Evidence:
    first, last = _expected(tables, SEMI_GRADIENT)["weighted_rms"].iloc[[0, -1]]
    sampled = mean(scores(tables, "final_weighted_rms", algo=SEMI_GRADIENT))
    return every(
        [
            sampled.above(50 * first, "final √VE"),
            exactly(last).above(50 * first, "final √VE in expectation"),
        ]
    )


@claim(
    "TDC takes the projected Bellman error to almost 0, but √VE is still near 2 after 1,000 steps.",
    "Sutton and Barto, Figure 11.5; the margins are ours",
)
def tdc_is_stable_but_slow(tables: Tables) -> Evidence:
    last = _expected(tables, "tdc").iloc[-1]
    return every(
        [
            mean(scores(tables, "final_weighted_rms", algo="tdc")).near(2, 0.25, "final √VE"),
            exactly(last["weighted_rms"]).near(2, 0.25, "final √VE in expectation"),
            exactly(last["root_pbe"]).below(0.05, "final √PBE in expectation"),
        ]
    )


@claim(
    "Emphatic TD takes the error to 0 in expectation, but its runs vary too much to show it: few "
    "end with √VE below 0.1.",
    "Sutton and Barto, Figure 11.6 and its text; the thresholds are ours",
)
def emphatic_td_converges_only_in_expectation(tables: Tables) -> Evidence:
    last = _expected(tables, "emphatic_td")["weighted_rms"].iloc[-1]
    has_converged = scores(tables, "final_weighted_rms", algo="emphatic_td") < 0.1
    return every(
        [
            share(has_converged).below(0.25, "share of runs that end with √VE below 0.1"),
            exactly(last).below(1e-6, "final √VE in expectation"),
        ]
    )


def _plot(axes: Axes, tables: Tables, algo: str, labels: dict[str, str], is_sampled: bool) -> None:
    path = _expected(tables, algo)
    for index, (metric, label) in enumerate(labels.items()):
        look: dict[str, Any] = {"color": f"C{index}", "label": label}
        if not is_sampled:
            axes.plot(path[metric], **look)
        elif metric != "root_pbe":
            plot_metric(axes, tables, metric, {"algo": algo}, **look)
    axes.set(
        title="Sampled" if is_sampled else "Expected", xlabel="Steps" if is_sampled else "Sweeps"
    )


def _both(tables: Tables, algo: str, labels: dict[str, str]) -> Figure:
    drawn = new_figure(8.4, 3.7)
    sampled, expected = drawn.subplots(1, 2, sharey=True)
    _plot(sampled, tables, algo, labels, is_sampled=True)
    _plot(expected, tables, algo, labels, is_sampled=False)
    drawn.legend(handles=expected.get_lines(), loc="outside right center")
    return drawn


@figure("The weights of semi-gradient off-policy TD, with 95% bands, and of its expected updates.")
def divergence(tables: Tables) -> Figure:
    return _both(tables, SEMI_GRADIENT, WEIGHTS)


@figure("The weights and errors of TDC, with 95% bands, and of its expected updates.")
def tdc(tables: Tables) -> Figure:
    return _both(tables, "tdc", WEIGHTS | {"weighted_rms": "√VE", "root_pbe": "√PBE"})


@figure("The expected updates of emphatic TD, and where each of its sampled runs ends.")
def emphatic(tables: Tables) -> Figure:
    drawn = new_figure(8.4, 3.7)
    expected, sampled = drawn.subplots(1, 2)
    _plot(expected, tables, "emphatic_td", WEIGHTS | {"weighted_rms": "√VE"}, is_sampled=False)
    expected.legend(ncols=4, columnspacing=1, loc="upper right")
    errors = scores(tables, "final_weighted_rms", algo="emphatic_td")
    sampled.ecdf(errors.clip(1e-100, 1e100), color="C3")
    sampled.set(title="Sampled", xscale="log", xlabel="Final √VE", ylabel="Share of runs below it")
    return drawn
