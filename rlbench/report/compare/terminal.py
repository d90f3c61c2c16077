"""A comparison as plain text."""

import textwrap

from rlbench.analysis.compare.results import Findings
from rlbench.report.compare import wording
from rlbench.report.text import WIDTH, printable, text_table


def format_findings(findings: Findings) -> str:
    parts = []
    for task in findings.tasks:
        in_force = textwrap.fill(printable(wording.in_force(task)), WIDTH, break_on_hyphens=False)
        parts.append(f"{printable(wording.heading(findings, task.name))}\n{in_force}")
        parts.append(_table(wording.score_cells(findings, task.name)))
        parts.append(_table(wording.pair_cells(findings, task.name)))
        parts.append("\n".join(map(printable, wording.warnings(findings, task.name))))
    if len(findings.tasks) > 1 and len(findings.differences):
        parts.append(_tally(findings))
    parts.append(textwrap.fill(wording.method(findings), WIDTH))
    parts.append("\n".join(map(printable, findings.errors)))
    return "\n\n".join(filter(None, parts))


def _table(cells: wording.Cells) -> str:
    return text_table(cells[0], cells[1:]) if cells else ""


def _tally(findings: Findings) -> str:
    """Scores on different tasks have different units, so only their verdicts add up."""
    rows = []
    for names, pair in findings.differences.groupby(["first", "second"], sort=False):
        counts = [(pair["verdict"] == v).sum() for v in ("better", "worse", "same", "open")]
        rows.append([*map(str, names), *map(str, counts)])
    table = text_table(("A", "B", "A is better", "B is better", "same", "open"), rows)
    return f"Verdicts over the {len(findings.tasks)} tasks\n\n{table}"
