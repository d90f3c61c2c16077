"""TD(λ)

The forward view, the backward view and true online TD(λ) on the walk of 19 states. Each point is
the RMS error at the ends of the first ten episodes, averaged.
"""

from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean, share
from rlbench.analysis.selection import scores
from rlbench.report import step_sizes
from rlbench.report.exhibits import figure
from rlbench.report.step_sizes import BEST_ALPHA, advantage, learns, minima_match, plot_step_sizes
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 80
DEPARTURES = [
    *step_sizes.DEPARTURES,
    "The λ-return's targets come from the table as it changes during the sweep over an episode. "
    "Only that reading gives the book's Figure 12.3.",
]
keep = step_sizes.keep

TITLES = {
    "lambda_return": "Offline λ-return",
    "td_lambda": "TD(λ), accumulating traces",
    "true_online_td": "True online TD(λ)",
}


def _matches(tables: Tables, algo: str, errors: list[float]) -> Evidence:
    book = dict(zip((0, 0.4, 0.8, 0.9, 0.99, 1), errors, strict=True))
    return minima_match(tables, algo, "lam", book)


@claim("For each method, an intermediate λ beats both 0 and 1.", "Sutton and Barto, Chapter 12")
def intermediate_lambda_is_best(tables: Tables) -> Evidence:
    return every(
        advantage(tables, {"algo": algo, "lam": 0.8}, {"algo": algo, "lam": lam})
        for algo in TITLES
        for lam in (0, 1)
    )


@claim(
    "The λ-return's lowest errors are the book's, within 0.015.",
    "Sutton and Barto, Figure 12.3; the margin is ours",
)
def lambda_return_matches(tables: Tables) -> Evidence:
    return _matches(tables, "lambda_return", [0.346, 0.276, 0.262, 0.285, 0.422, 0.491])


@claim(
    "TD(λ)'s lowest errors are the book's, within 0.015.",
    "Sutton and Barto, Figure 12.6; the margin is ours",
)
def td_lambda_matches(tables: Tables) -> Evidence:
    return _matches(tables, "td_lambda", [0.346, 0.276, 0.265, 0.292, 0.433, 0.502])


@claim(
    "True online TD(λ)'s lowest errors are the book's, within 0.015.",
    "Sutton and Barto, Figure 12.8; the margin is ours",
)
def true_online_matches(tables: Tables) -> Evidence:
    return _matches(tables, "true_online_td", [0.346, 0.276, 0.259, 0.280, 0.415, 0.490])


@claim(
    "At its best step size, TD(λ) does about as well as the λ-return: within 0.01 at λ = 0.8.",
    "Sutton and Barto, Figure 12.6; the margin is ours",
)
def backward_view_matches_forward(tables: Tables) -> Evidence:
    backward, forward = (
        BEST_ALPHA.judged(tables, algo=algo, lam=0.8) for algo in ("td_lambda", "lambda_return")
    )
    alike = mean(backward - forward).near(0, 0.01, "best error of TD(λ) less the λ-return's")
    return every([alike, learns(tables, algo="td_lambda", lam=0.8)])


@claim(
    "When the step size is too large, TD(λ) is much worse than the λ-return, even unstable.",
    "Sutton and Barto, Figure 12.6; the thresholds are ours",
)
def accumulating_traces_diverge(tables: Tables) -> Evidence:
    stored = BEST_ALPHA.choosing_seeds(tables.runs)  # only these are kept for every step size
    backward, forward = (
        scores(tables, "mean_rms", algo=algo, lam=0.95, alpha=1).loc[stored]
        for algo in ("td_lambda", "lambda_return")
    )
    measure = "share of runs in which TD(λ) has over twice the error, at λ=0.95 and α=1"
    is_worse = share(backward > 2 * forward).above(0.5, measure)
    return every([is_worse, learns(tables, algo="lambda_return", lam=0.95)])


@claim("True online TD(λ) is slightly better than the λ-return.", "Sutton and Barto, Figure 12.8")
def true_online_is_best(tables: Tables) -> Evidence:
    online, offline = ({"algo": a, "lam": 0.8} for a in ("true_online_td", "lambda_return"))
    return advantage(tables, online, offline)


@figure(
    "Error by step size for each λ, with 95% bands. Dots mark the lowest points. "
    "Accumulating traces leave the top of the figure as they diverge."
)
def errors(tables: Tables) -> Figure:
    drawn = new_figure(11.0, 4.4)
    for axes, (algo, title) in zip(drawn.subplots(1, 3), TITLES.items(), strict=True):
        plot_step_sizes(axes, tables, algo, "lam", "λ")
        axes.set_title(title)
    drawn.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    return drawn
