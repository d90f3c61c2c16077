"""A comparison as paragraphs and tables, and as plain text."""

import textwrap

from rlbench.analysis.compare.results import Findings
from rlbench.printing import Table
from rlbench.report.compare import wording
from rlbench.report.text import WIDTH, printable, text_table


def format_findings(findings: Findings) -> str:
    parts = findings_parts(findings)
    return "\n\n".join(text_table(*part) if isinstance(part, Table) else part for part in parts)


def findings_parts(findings: Findings) -> list[str | Table]:
    parts: list[str | Table] = []
    for task in findings.tasks:
        in_force = textwrap.fill(printable(wording.in_force(task)), WIDTH, break_on_hyphens=False)
        parts.append(f"{printable(wording.heading(findings, task.name))}\n{in_force}")
        parts.append(_table(wording.score_cells(findings, task.name)))
        parts.append(_table(wording.pair_cells(findings, task.name)))
        parts.append("\n".join(map(printable, wording.warnings(findings, task.name))))
    if len(findings.tasks) > 1 and len(findings.differences):
        parts += [f"Verdicts over the {len(findings.tasks)} tasks", _tally(findings)]
    parts.append(textwrap.fill(wording.method(findings), WIDTH))
    parts.append("\n".join(map(printable, findings.errors)))
    return list(filter(None, parts))


def _table(cells: wording.Cells) -> Table | str:
    return Table(cells[0], cells[1:]) if cells else ""


def _tally(findings: Findings) -> Table:
    """Scores on different tasks have different units, so only their verdicts add up."""
    rows = []
    for names, pair in findings.differences.groupby(["first", "second"], sort=False):
        counts = [(pair["verdict"] == v).sum() for v in ("better", "worse", "same", "open")]
        rows.append([*map(str, names), *map(str, counts)])
    return Table(("A", "B", "A is better", "B is better", "same", "open"), rows)
