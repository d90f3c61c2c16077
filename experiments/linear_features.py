"""Bases and tilings

Gradient Monte Carlo on the 1,000-state walk, with different features. All but the single tiling
could fit the true values closely; they differ in how fast they get there.
"""

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean
from rlbench.analysis.selection import exact_line, only, scores
from rlbench.report.curves import draw_exact_lines
from rlbench.report.exhibits import figure, one_panel, plot_metric
from rlbench.report.style import LINE_STYLES, new_figure
from rlbench.store.tables import Tables

ORDER = 1905
TILINGS_SOURCE = "Sutton and Barto, Figure 9.10"
DEPARTURES = ["The unweighted error is added, and so is the least error that one tiling allows."]

ORDERS, VE = (5, 10, 20), "√VE"


def keep(tables: Tables) -> dict[str, pd.DataFrame]:
    kept = only(tables, ["weighted_rms", "rms"], ["final_weighted_rms", "final_rms"])
    return kept | {"values": tables.values.iloc[:0]}


def _basis(name: str, order: int) -> dict[str, object]:
    return {"features": name, "features.order": order}


def _tiles(tilings: int) -> dict[str, object]:
    return {"features": "tiles", "features.tilings": tilings}


def _gain_from_tilings(tables: Tables, score: str) -> pd.Series[float]:
    return scores(tables, score, **_tiles(1)) - scores(tables, score, **_tiles(50))


@claim(
    "At orders 5, 10 and 20, the Fourier basis ends with a lower error than polynomials.",
    "Sutton and Barto, Figure 9.5",
)
def fourier_beats_polynomials(tables: Tables) -> Evidence:
    def error(name: str, order: int) -> pd.Series[float]:
        return scores(tables, "final_weighted_rms", **_basis(name, order))

    return every(
        mean(error("fourier", order) - error("polynomial", order)).below(
            0, f"Fourier's final {VE} less the polynomials', at order {order}"
        )
        for order in ORDERS
    )


@claim("Fifty tilings end with a lower error than one, and than one could reach.", TILINGS_SOURCE)
def many_tilings_win(tables: Tables) -> Evidence:
    least = exact_line(tables, "weighted_rms", "best reachable", **_tiles(1))
    return mean(scores(tables, "final_weighted_rms", **_tiles(50))).below(least, f"final {VE}")


@claim(
    "Fifty tilings also win if every state counts alike.",
    f"Our own test, after {TILINGS_SOURCE}",
)
def many_tilings_win_unweighted(tables: Tables) -> Evidence:
    gain = _gain_from_tilings(tables, "final_rms")
    return mean(gain).above(0, "one tiling's final RMS error less that of fifty")


@figure("Weighted error of the two bases at three orders, with 95% bands.")
def bases(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes", VE, ylim=(0, 0.42))
    for name, colour in (("polynomial", "C1"), ("fourier", "C0")):
        for order, style in zip(ORDERS, LINE_STYLES, strict=False):
            look = {"color": colour, "linestyle": style, "label": f"{name.title()}, order {order}"}
            plot_metric(axes, tables, "weighted_rms", _basis(name, order), **look)
    axes.legend(ncols=2)
    return drawn


@figure("One tiling against fifty, with 95% bands: weighted by time spent, and unweighted.")
def tilings(tables: Tables) -> Figure:
    drawn = new_figure(9.0, 3.9)
    panels = drawn.subplots(1, 2, sharey=True)
    for axes, metric, title in zip(panels, ("weighted_rms", "rms"), (VE, "RMS"), strict=True):
        plot_metric(axes, tables, metric, _tiles(1), color="C1", label="1 tiling")
        plot_metric(axes, tables, metric, _tiles(50), color="C0", label="50 tilings")
        least = exact_line(tables, metric, "best reachable", **_tiles(1))
        draw_exact_lines(axes, {"best with 1 tiling": least})
        axes.set(xlabel="Episodes", ylabel="Error", title=title, ylim=(0, 0.56))
        axes.legend()
        axes.label_outer()
    return drawn
