"""`python -m rlbench report [EXPERIMENT...]`"""

import re
import sys

from rlbench.cli.arguments import Parser
from rlbench.errors import InputError
lazy from rlbench.analysis.stored import CLAIMS, read_claims
lazy from rlbench.configure.request import from_overrides
lazy from rlbench.report.text import text_table
lazy from rlbench.workflows.regenerate import Entry, regenerate

DESCRIPTION = """\
Regenerates results/EXPERIMENT/ (tables, claims, figures) and results/index.html.
Only what is missing or stale is run again. Without names it takes every experiment.

  python -m rlbench report
  python -m rlbench report cliff_walking --redraw style=slides
  python -m rlbench report cliff_step_sizes seeds=50000 out=full
"""
KEYS = """\
keys:
  out       the folder; by default results
  style     slides, a matplotlib style's name, or an .mplstyle file
  n_jobs, backend, progress
            as in a sweep
  Any other key overrides the experiments' own, and needs out=.
"""


def main(arguments: list[str]) -> int:
    parser = Parser("report", DESCRIPTION, KEYS, words="EXPERIMENT | key=value")
    parser.add_argument("--force", action="store_true", help="rerun even what is up to date")
    parser.add_argument("--redraw", action="store_true", help="run nothing; use the stored tables")
    parsed = parser.read(arguments)
    if parsed.config_name != "config":
        raise InputError("report takes no --config-name: an experiment's file holds its keys.")

    words = parsed.overrides
    names = [word for word in words if not re.match(r"[+~]*[\w.]+=", word)]
    overrides = from_overrides(word for word in words if word not in names)
    report = regenerate(names, overrides, tuple(parsed.config_dir), parsed.force, parsed.redraw)
    print(text_table(("experiment", "tables", "figures", "claims"), map(_row, report.entries)))
    for entry in report.entries:
        if remark := entry.error or entry.note:
            print(f"rlbench: {entry.experiment.name}: {remark}", file=sys.stderr)
    print(f"\nOpen {report.page}")
    errors = [entry.error for entry in report.entries if entry.error]
    return max((2 if isinstance(error, InputError) else 1 for error in errors), default=0)


def _row(entry: Entry) -> tuple[str, ...]:
    if entry.error or not (entry.folder / CLAIMS).is_file():
        return entry.experiment.name, "failed" if entry.error else "left out", "", ""
    verdicts = read_claims(entry.folder)["verdict"].value_counts()
    return (
        entry.experiment.name,
        "stored" if entry.run_seconds is None else f"ran in {entry.run_seconds:.1f} s",
        "stored" if entry.draw_seconds is None else "drawn",
        ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()),
    )
