"""You are the predictor

Eight episodes: A, 0, B, 0; six times B, 1; and once B, 0. Batch Monte Carlo fits the returns that
were seen. Batch TD gives the values of the model that best explains them.
"""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, exactly
from rlbench.analysis.selection import of_setting, row
from rlbench.envs.examples import ab
from rlbench.report.exhibits import figure
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 30
SOURCE = "Sutton and Barto, Example 6.4"
DEPARTURES = ["The fixed points are solved for directly, not reached by repeating small updates."]


def _value_is(tables: Tables, algo: str, state: str, book: float) -> Evidence:
    value = row(tables, "values", algo=algo, state=state)["value"]
    return exactly(value).near(book, 0.0001, f"V({state}) by {algo}")


@claim("Batch Monte Carlo and batch TD both give V(B) = 3/4.", SOURCE)
def both_agree_on_b(tables: Tables) -> Evidence:
    return every(_value_is(tables, algo, "B", 0.75) for algo in ("batch_mc", "batch_td"))


@claim("Batch Monte Carlo gives V(A) = 0, the one return that followed A.", SOURCE)
def monte_carlo_fits_the_returns(tables: Tables) -> Evidence:
    return _value_is(tables, "batch_mc", "A", 0)


@claim("Batch TD gives V(A) = 3/4, since A always led to B.", SOURCE)
def td_fits_the_model(tables: Tables) -> Evidence:
    return _value_is(tables, "batch_td", "A", 0.75)


@figure(
    "The maximum-likelihood model of the eight episodes, and the values that each method finds."
)
def model(tables: Tables) -> Figure:
    drawn = new_figure(9.0, 3.4)
    diagram, bars = drawn.subplots(1, 2, width_ratios=(3, 2))
    _draw_model(diagram)
    methods = (("batch_mc", "batch MC", "C1", -0.2), ("batch_td", "batch TD", "C0", 0.2))
    for algo, label, colour, shift in methods:
        rows = of_setting(tables, "values", algo=algo, env="ab")
        x = np.arange(len(rows))
        bars.bar_label(bars.bar(x + shift, rows["value"], 0.38, color=colour, label=label))
        bars.set_xticks(x, [f"V({state})" for state in rows["state"]])
    bars.set(ylim=(0, 1.05), ylabel="Estimated value")
    bars.legend(ncols=2, loc="upper center", columnspacing=1)
    return drawn


def _draw_model(axes: Axes) -> None:
    log = ab()
    following = np.roll(log.state, -1)
    following[log.first_step[1:] - 1] = log.last_state
    moves = Counter(zip(log.state, following, log.reward, strict=True))
    for (s, s_next, r), count in moves.items():
        ends = not log.action_counts[s_next]
        x, y = s_next, (r - 0.5) * ends
        arrow = {"arrowstyle": "-|>", "color": "0.4", "shrinkA": 24, "shrinkB": 12 if ends else 24}
        axes.annotate("", (x, y), (s, 0), arrowprops=arrow | {"linewidth": 1.5})
        text, side = f"r = {r:g}\n{count / np.sum(log.state == s):.0%}", -1 if y < 0 else 1
        axes.text((s + x) / 2, y / 2 + 0.24 * side, text, ha="center", va="center")
        if ends:
            axes.plot(x, y, "s", color="0.6", markersize=18)
    for s in np.unique(log.state):
        axes.plot(s, 0, "o", markersize=42, markerfacecolor="none", markeredgecolor="0.4")
        axes.text(s, 0, log.states[s], ha="center", va="center", fontsize="x-large")
    axes.set(xlim=(-0.3, 2.3), ylim=(-0.8, 0.8))
    axes.set_axis_off()
