"""The Python interface to `compare`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

lazy from matplotlib.figure import Figure

from rlbench.analysis.compare.keys import split_rules
from rlbench.analysis.compare.results import Findings
from rlbench.analysis.compare.stages import run_comparison
from rlbench.api import Result
from rlbench.configure.plan import make_plan
from rlbench.configure.request import python_request
from rlbench.errors import InputError, suggest
from rlbench.printing import as_html, for_printing
from rlbench.report.compare.files import FILES, writer
from rlbench.report.compare.latex import format_latex
from rlbench.report.compare.terminal import findings_parts, format_findings
lazy from rlbench.report.compare.figures import pages
lazy from rlbench.report.style import Style, styled


class Comparison:
    """The tables `scores`, `differences` and `tuning`. Prints as the command line's report.

    `winners` is the sweep on the fresh seeds, and `searched` the one on the tuning seeds, if any.
    """

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self.scores, self.differences = findings.scores, findings.differences
        self.tuning = findings.tuning
        self.winners = Result(findings.winners)
        self.searched = Result(findings.searched) if findings.searched else None

    def __repr__(self) -> str:
        return for_printing(format_findings(self._findings))

    def _repr_html_(self) -> str:
        return as_html(findings_parts(self._findings))

    def latex(self) -> str:
        return format_latex(self._findings)

    def plot(self, kind: str = "spread", style: Style = None) -> Figure:
        """A new figure: "spread", or "sensitivity" if there was a grid.

        Past 12 panels, "spread_2" and so on hold the rest. `style` is as for a sweep.
        """
        drawers = pages(self._findings)
        if kind not in drawers:
            raise InputError(f"This comparison has no figure {kind!r}. {suggest(kind, drawers)}")
        with styled(style):
            figure = drawers[kind]()
            figure.draw_without_rendering()  # ticks take on the style only when they are made
            return figure


def compare(
    *overrides: str,
    arms: Iterable[Mapping[str, Any]] = (),
    config_dir: str | os.PathLike[str] | None = None,
    **keys: Any,
) -> Comparison:
    """Tune each algorithm on one set of seeds, and compare the winners on fresh ones.

    Takes the arguments of `sweep`, and the keys `score`, `better`, `by` and `tuning_seeds`.
    """
    rules, request = split_rules(python_request("compare", overrides, arms, config_dir, keys))
    plan = make_plan(request)
    return Comparison(run_comparison(plan, rules, writer(plan.options), FILES))
