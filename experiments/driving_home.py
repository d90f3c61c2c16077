"""Driving home

One trip, and what each method would change. Monte Carlo moves every prediction to the actual
outcome, and must wait for it. TD moves each one to the next prediction, at once.
"""

from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, exactly
from rlbench.analysis.selection import of_setting
from rlbench.report.exhibits import figure
from rlbench.report.style import new_figure
from rlbench.store.tables import Tables

ORDER = 10
SOURCE = "Sutton and Barto, Example 6.1"


def _changes(tables: Tables, algo: str, book: list[int]) -> Evidence:
    updates = of_setting(tables, "updates", algo=algo)
    return every(
        exactly(update.after - update.before).near(change, 0.001, f"change at {update.state}")
        for (_, update), change in zip(updates.iterrows(), book, strict=True)
    )


@claim("Monte Carlo changes the five estimates by +13, +3, +8, +3 and 0 minutes.", SOURCE)
def monte_carlo_changes(tables: Tables) -> Evidence:
    return _changes(tables, "mc", [13, 3, 8, 3, 0])


@claim("TD(0) changes the five estimates by +10, −5, +5, +3 and 0 minutes.", SOURCE)
def td_changes(tables: Tables) -> Evidence:
    return _changes(tables, "td0", [10, -5, 5, 3, 0])


@figure(
    "The predicted total time in each situation. Arrows are the changes that each method makes."
)
def changes(tables: Tables) -> Figure:
    to_go = of_setting(tables, "updates", algo="mc")["target"].to_numpy()
    outcome, elapsed = to_go[0], to_go[0] - to_go
    drawn = new_figure(9.6, 4.2)
    methods = (("mc", "Monte Carlo", "C1"), ("td0", "TD(0)", "C0"))
    for axes, (algo, title, colour) in zip(drawn.subplots(1, 2, sharey=True), methods, strict=True):
        updates = of_setting(tables, "updates", algo=algo)
        before, after = (elapsed + updates[column].to_numpy() for column in ("before", "after"))
        situations = [state.replace("_", "\n") for state in [*updates["state"], "arrive_home"]]
        axes.plot(situations, [*before, outcome], "o-", color="0.45")
        axes.axhline(outcome, color="0.45", linewidth=1, dashes=(6, 2))
        axes.text(5.2, outcome + 0.4, "actual outcome", fontsize="small", ha="right")
        arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 2, "shrinkB": 0}
        for x, (start, end) in enumerate(zip(before, after, strict=True)):
            if start != end:
                axes.annotate("", (x, end), (x, start), arrowprops=arrow)
                change = f"{end - start:+.3g}".replace("-", "−")
                y, side = (end - 0.3, "top") if end < start else (end + 0.1, "bottom")
                axes.text(x, y, change, color=colour, ha="center", va=side)
        axes.set(title=title, xlabel="Situation", xlim=(-0.55, 5.3))
        axes.tick_params(axis="x", labelsize="small")
        axes.margins(y=0.12)
    drawn.axes[0].set_ylabel("Predicted total time (minutes)")
    return drawn
