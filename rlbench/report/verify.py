"""The verdicts on several functions, as a table in the terminal, a notebook, CSV and JUnit XML."""

from collections import Counter
from pathlib import Path

lazy import pandas as pd

from rlbench.printing import for_printing
from rlbench.report.junit import Case, junit
from rlbench.report.text import shortened, text_table
from rlbench.verification.verdict import Verification, html_table
lazy from rlbench.store.csv_files import write_csv

_OUTCOMES = {"passed": "system-out", "failed": "failure", "error": "error"}
_LONGEST_REASON = 120


class Verifications(list[Verification]):
    """True if every function passed. Prints as the command line's table."""

    @property
    def passed(self) -> bool:
        return all(self)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([each.row | {"report": repr(each)} for each in self])

    def __repr__(self) -> str:
        rows = [each.row for each in self]
        for row in rows:
            warnings = f"warning: {row['warnings']}" * bool(row["warnings"])
            reasons = "; ".join(filter(None, (row["reason"], warnings)))
            row["reason"] = shortened(reasons, _LONGEST_REASON)
        columns = ("algo", "against", "verdict", "updates", "action_choice", "reason")
        shown = [column for column in columns if any(row[column] for row in rows)]
        header = [column.replace("_", " ") for column in shown]
        table = text_table(header, ([row[column] for column in shown] for row in rows))
        counts = Counter(row["verdict"] for row in rows)
        tally = f"{counts['passed']} passed, {counts['failed']} failed"
        tally += f", {counts['error']} could not be checked" * bool(counts["error"])
        hint = " For a full report, verify one file, or add csv=FILE." * (not self)
        return for_printing(f"{table}\n\n{tally}.{hint}")

    def _repr_html_(self) -> str:
        return html_table(self)

    def write_csv(self, path: Path) -> None:
        write_csv(self.table.map(lambda text: text.encode(errors="replace").decode()), path)

    def junit(self) -> str:
        cases = []
        for each in self:
            row = each.row
            outcome, kind = _OUTCOMES[row["verdict"]], row["verdict"] * (not each)
            cases.append(Case(each.algo, each.seconds, repr(each), outcome, kind, row["reason"]))
        return junit("verify", cases)
