"""The files of a comparison."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlbench.analysis.compare.results import Findings
from rlbench.analysis.compare.stages import Write
from rlbench.report.compare.latex import format_latex
from rlbench.report.sweep.figures import drawer
from rlbench.store.csv_files import write_csv
lazy from rlbench.report.compare.figures import pages
lazy from rlbench.report.style import save, styled

_TABLES = ("scores", "differences", "tuning")
_LATEX = "comparison.tex"
FILES = (*(f"{table}.csv" for table in _TABLES), _LATEX)


def writer(options: Mapping[str, Any]) -> Write:
    """The `write` of `run_comparison`. A style that does not exist is refused now."""
    draw_curves = drawer(options, ["curves"])

    def write(findings: Findings, folder: Path) -> None:
        for table in _TABLES:
            write_csv(getattr(findings, table), folder / f"{table}.csv")
        (folder / _LATEX).write_text(format_latex(findings), encoding="utf-8", newline="\n")
        if options["plot"]:
            with styled(options["style"]):
                for name, draw in pages(findings).items():
                    save(draw(), folder / f"{name}.png")
            draw_curves(findings.winners, folder)

    return write
