"""Which figures a sweep has. matplotlib is imported only once one is drawn."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

lazy from matplotlib.figure import Figure

from rlbench.errors import InputError, suggest
lazy from rlbench.report.stored import summaries_of
lazy from rlbench.report.style import Style, save, styled
lazy from rlbench.report.sweep.charts import figure_of
lazy from rlbench.report.sweep.learning import learning_charts
lazy from rlbench.report.sweep.sensitivity import sensitivity_charts
lazy from rlbench.report.sweep.values import value_charts
lazy from rlbench.run.sweep import Draw
lazy from rlbench.store.tables import Tables

_NEEDS = {
    "curves": "a metric: for prediction without exact values, give watch_state",
    "sensitivity": "a score, and a key that was swept over four or more numbers",
    "values": "a table of values",
}
KINDS = tuple(_NEEDS)


def sweep_figures(tables: Tables, kinds: Iterable[str] = KINDS) -> Iterator[tuple[str, Figure]]:
    """Those of `kinds` that the sweep has something for."""
    makers = {"curves": learning_charts, "sensitivity": sensitivity_charts, "values": value_charts}
    summaries = summaries_of(tables)
    for kind in kinds:
        if charts := makers[kind](tables, summaries):
            yield kind, figure_of(charts)


def plot(tables: Tables, kind: str | None = None, style: Style = None) -> Figure:
    """One figure; by default the first that the sweep has."""
    if kind is not None and kind not in _NEEDS:
        raise InputError(f"There is no figure {kind!r}. {suggest(str(kind), _NEEDS)}")
    with styled(style):
        for _, figure in sweep_figures(tables, [kind] if kind else _NEEDS):
            figure.draw_without_rendering()  # ticks take on the style only when they are made
            return figure
    kind = kind or "curves"
    raise InputError(f"This sweep has no {kind} figure, which needs {_NEEDS[kind]}.")


def drawer(options: Mapping[str, Any], kinds: Collection[str] = KINDS) -> Draw:
    """The `draw` of `run_sweep`. A style that does not exist is refused now, before any work."""
    style = options["style"]
    if style is not None:
        with styled(style):
            pass

    def draw(tables: Tables, folder: Path) -> None:
        with styled(style):
            for kind, figure in sweep_figures(tables, kinds):
                save(figure, folder / f"{kind}.png")

    return draw
