"""The files of a comparison."""

from pathlib import Path

from rlbench.analysis.compare.results import Findings
from rlbench.report.compare.latex import format_latex
from rlbench.sweeps.csv_files import write_csv

_TABLES = ("scores", "differences", "tuning")
_LATEX = "comparison.tex"
FILES = (*(f"{table}.csv" for table in _TABLES), _LATEX)


def write_files(findings: Findings, folder: Path, plot: bool) -> None:
    for table in _TABLES:
        write_csv(getattr(findings, table), folder / f"{table}.csv")
    (folder / _LATEX).write_text(format_latex(findings), encoding="utf-8", newline="\n")
    if plot:
        from rlbench.report.compare.figures import figures
        from rlbench.report.style import save, styled

        with styled():
            for name, figure in figures(findings):
                save(figure, folder / f"{name}.png")
