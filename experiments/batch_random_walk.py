"""Random walk under batch updating

After each new episode, both methods are run to convergence on all the episodes so far.
"""

from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean, reported
from rlbench.analysis.selection import scores
from rlbench.report.exhibits import figure, one_panel, plot_metric
from rlbench.store.tables import Tables

ORDER = 40
SOURCE = "Sutton and Barto, Figure 6.2"
DEPARTURES = [
    "The errors are means of 1,000 runs, where the book has 100.",
    "The fixed points are solved for directly. A state not yet visited keeps its initial value.",
]

BOOK = {
    "batch_td": {25: 0.076, 50: 0.048, 100: 0.036},
    "batch_mc": {25: 0.112, 50: 0.080, 100: 0.053},
}
BOOK_MARGIN = 0.015  # about three standard errors of the book's 100 runs


@claim("Batch TD is consistently better than batch Monte Carlo.", SOURCE)
def td_beats_monte_carlo(tables: Tables) -> Evidence:
    return every(
        mean(scores(tables, score, algo="batch_td") - scores(tables, score, algo="batch_mc")).below(
            0, f"TD's error less Monte Carlo's, {when}"
        )
        for score, when in (("mean_rms", "over all episodes"), ("final_rms", "at episode 100"))
    )


@claim(
    "The errors after 25, 50 and 100 episodes are the book's, within 0.015.",
    f"{SOURCE}; the margin is ours",
)
def matches_the_book(tables: Tables) -> Evidence:
    return every(
        reported(tables, "curves", algo=algo, episode=episode).near(
            error, BOOK_MARGIN, f"error of {algo} at episode {episode}"
        )
        for algo, errors in BOOK.items()
        for episode, error in errors.items()
    )


@figure("RMS error over the five states, with 95% bands. Circles are read off the book's figure.")
def errors(tables: Tables) -> Figure:
    drawn, axes = one_panel("Episodes", "RMS error")
    for algo, label, colour in (("batch_mc", "batch MC", "C1"), ("batch_td", "batch TD", "C0")):
        plot_metric(axes, tables, "rms", {"algo": algo}, color=colour, label=label)
        axes.plot([*BOOK[algo]], [*BOOK[algo].values()], "o", color=colour, fillstyle="none")
    axes.set_ylim(0, 0.3)
    axes.legend()
    return drawn
