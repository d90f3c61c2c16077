"""A score against step size, and the claims that two experiments make of the 19-state walk."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rlbench.analysis.claims import Evidence, every, mean, share
from rlbench.analysis.held_out import Search
from rlbench.analysis.selection import only, where
from rlbench.report.exhibits import distinct, plot_rows
from rlbench.report.style import LINE_STYLES, palette
from rlbench.store.tables import Tables

SCORE = "mean_rms"
BEST_ALPHA = Search("alpha", SCORE, lower_is_better=True, share=0.05)
BOOK_MARGIN = 0.015  # the book's curves are means of 100 runs
UNTRAINED = 0.3**0.5  # the RMS of the true values, as estimates start at 0
DEPARTURES = [
    "The errors are means of 1,000 runs, where the book has 100.",
    "Claims take each curve's best step size from the first 50 seeds, and judge it on the others.",
]


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept = only(tables, [], [SCORE], BEST_ALPHA.needed(tables))
    return kept | {"values": tables.values.iloc[:0]}


def advantage(tables: Tables, better: dict[str, Any], worse: dict[str, Any]) -> Evidence:
    """Evidence that one setting has the lower error, each at its own best step size."""
    names = (" ".join(f"{key}={value}" for key, value in s.items()) for s in (better, worse))
    gap = BEST_ALPHA.judged(tables, **better) - BEST_ALPHA.judged(tables, **worse)
    return mean(gap).below(0, "best error of {} less that of {}".format(*names))


def learns(tables: Tables, **setting: Any) -> Evidence:
    """Evidence that, at its best step size, a setting loses a tenth of its initial error."""
    has_learned = BEST_ALPHA.judged(tables, **setting) < 0.9 * UNTRAINED
    measure = f"share of runs in which {setting['algo']} loses a tenth of its initial error"
    return share(has_learned).above(0.5, measure)


def minima_match(tables: Tables, algo: str, key: str, book: Mapping[float, float]) -> Evidence:
    return every(
        mean(BEST_ALPHA.judged(tables, SCORE, algo=algo, **{key: value})).near(
            error, BOOK_MARGIN, f"best error at {key}={value}"
        )
        for value, error in book.items()
    )


def plot_by_step_size(axes: Axes, rows: pd.DataFrame, key: str, symbol: str, widest: float) -> None:
    """Rows of `summary`: a curve for each value of the key, with a dot at its lowest point.

    Diverging runs make the mean, and far more its interval, leave the page. A band that is wider
    than `widest` is left out.
    """
    colours = palette()[:6]
    for index, value in enumerate(distinct(rows, key)):
        own = where(rows, **{key: value})
        wild = ~(own["ci_high"] - own["ci_low"] < widest)
        own = own.assign(mean=np.fmin(own["mean"], 50 * widest), ci_low=own["ci_low"].mask(wild))
        colour = colours[index % len(colours)]
        look = {"color": colour, "linestyle": LINE_STYLES[index // len(colours) % 4]}
        plot_rows(axes, own, "alpha", label=f"{symbol} = {value:g}", **look)
        lowest = own.nsmallest(1, "mean")
        size = 0.9 * mpl.rcParams["lines.markersize"]
        axes.plot(lowest["alpha"], lowest["mean"], "o", color=colour, markersize=size)


def plot_step_sizes(axes: Axes, tables: Tables, algo: str, key: str, symbol: str) -> None:
    rows = where(tables.summary, score=SCORE, algo=algo, env="random_walk19")
    plot_by_step_size(axes, rows, key, symbol, 0.2)
    axes.set(xlim=(0, 1), ylim=(0.25, 0.55), xlabel="Step size α")
    axes.set_ylabel("RMS error, first 10 episodes")
    axes.label_outer()
