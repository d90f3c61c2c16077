"""n-step TD

A walk of 19 states. Each point is the RMS error at the ends of the first ten episodes, averaged.
Every setting learns from the same walks.
"""

from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every
from rlbench.report import step_sizes
from rlbench.report.exhibits import figure
from rlbench.report.step_sizes import advantage, minima_match, plot_step_sizes
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 70
SOURCE = "Sutton and Barto, Figure 7.2"
DEPARTURES = step_sizes.DEPARTURES
keep = step_sizes.keep


@claim("An intermediate n does better than one-step TD and than Monte Carlo's extreme.", SOURCE)
def intermediate_n_is_best(tables: Tables) -> Evidence:
    return every(advantage(tables, {"n": 4}, {"n": n}) for n in (1, 512))


@claim(
    "The lowest errors for n = 1, 2, 4, 8, 32 and 512 are the book's, within 0.015.",
    f"{SOURCE}; the margin is ours",
)
def matches_the_book(tables: Tables) -> Evidence:
    book: dict[float, float] = {1: 0.346, 2: 0.281, 4: 0.267, 8: 0.279, 32: 0.361, 512: 0.491}
    return minima_match(tables, "nstep_td", "n", book)


@figure("Error by step size for each n, with 95% bands. Dots mark the lowest points.")
def errors(tables: Tables) -> Figure:
    drawn = new_figure(7.4, 4.4)
    plot_step_sizes(drawn.add_subplot(), tables, "nstep_td", "n", "n")
    drawn.legend(loc="outside right center")
    return drawn
