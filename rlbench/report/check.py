"""The outcome of a check, as text, HTML, Markdown and JUnit XML."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rlbench.analysis.check.verdicts import CONSISTENT, SKIPPED, Verdict
from rlbench.printing import Table, as_html, for_printing
from rlbench.report.junit import Case, junit
from rlbench.report.text import number, printable

MOST_LINES = 12  # of each kind, for one target


@dataclass(frozen=True)
class Check:
    """True if every target passed. Prints as the command line's report."""

    verdicts: list[Verdict]

    def __bool__(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)

    def __repr__(self) -> str:
        return for_printing("\n".join([*map(as_text, self.verdicts), self.conclusion]))

    def _repr_html_(self) -> str:
        rows = [(printable(each.name), _word(each), _extent(each)) for each in self.verdicts]
        details = [as_text(verdict) for verdict in self.verdicts if _details(verdict)]
        return as_html([Table(("Checked", "Verdict", "Rerun"), rows), *details, self.conclusion])

    @property
    def conclusion(self) -> str:
        failed = [printable(verdict.name) for verdict in self.verdicts if not verdict.passed]
        kinds = pd.Series([verdict.verdict for verdict in self.verdicts]).value_counts(sort=False)
        tally = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
        return f"FAILED: {', '.join(failed)} ({tally})." if failed else f"Passed: {tally}."

    def markdown(self) -> str:
        lines = ["## rlbench check", "", _literal(self.conclusion), ""]
        lines += ["| Checked | Verdict | Rerun |", "|---|---|---|"]
        for verdict in self.verdicts:
            word = verdict.verdict if verdict.passed else f"**{verdict.verdict}**"
            lines.append(f"| {_literal(verdict.name)} | {word} | {_extent(verdict)} |")
        for verdict in self.verdicts:
            if details := _details(verdict):
                lines += ["", f"### {_literal(verdict.name)}", ""]
                lines += [f"- {_literal(line)}" for line in details]
        return "\n".join(lines) + "\n"

    def junit(self) -> str:
        return junit("check", list(map(_case, self.verdicts)))


def _case(verdict: Verdict) -> Case:
    case = Case(verdict.name, verdict.seconds, as_text(verdict))
    if not verdict.passed:
        return case._replace(outcome="failure", kind=verdict.verdict, message=_details(verdict)[0])
    if verdict.verdict == SKIPPED:
        return case._replace(outcome="skipped", message="left out by the keys of this check")
    return case


def as_text(verdict: Verdict) -> str:
    extent = f"{_extent(verdict)}, {verdict.seconds:.1f} s"
    head = f"{printable(verdict.name)}: {_word(verdict)} ({extent})"
    return "\n  ".join([head, *_details(verdict)])


def _word(verdict: Verdict) -> str:
    return verdict.verdict if verdict.passed else verdict.verdict.upper()


def _extent(verdict: Verdict) -> str:
    share = f" of {verdict.stored_runs:,}" * (verdict.runs < verdict.stored_runs)
    settings = f"{verdict.settings:,} setting" + "s" * (verdict.settings != 1)
    return f"{settings}, {verdict.runs:,}{share} run" + "s" * (verdict.stored_runs != 1)


def _details(verdict: Verdict) -> list[str]:
    table = verdict.comparisons
    lines = [f"{subject}: {problem}" for subject, problem in verdict.findings[:MOST_LINES]]
    if len(verdict.findings) > MOST_LINES:
        lines.append(f"... and {len(verdict.findings) - MOST_LINES:,} more of that kind.")
    if table["changed"].any():
        lines += _changes(table[table["changed"]])
    elif len(table):
        why = "Not identical, as exact=true requires. " * (
            verdict.verdict == CONSISTENT and not verdict.passed
        )
        lines.append(why + _largest_difference(table))
        if verdict.verdict == CONSISTENT:
            lines += _sensitivity(table)
    lines += [f"{subject}: {note}" for subject, note in verdict.notes]
    return list(map(printable, lines))


def _changes(changed: pd.DataFrame) -> list[str]:
    """Each setting's clearest change before any setting's second, and scores before the rest."""
    ranked = changed.assign(rest=changed["part"] != "scores").sort_values(
        ["rest", "p"], kind="stable"
    )
    turn = ranked.groupby("setting").cumcount()
    shown = ranked.loc[turn.sort_values(kind="stable").index[:MOST_LINES]]
    lines = [_difference(row) + _certainty(row) for _, row in shown.iterrows()]
    if len(changed) > len(shown):
        settings = changed["setting"].nunique()
        lines.append(f"... and {len(changed) - len(shown):,} more; settings changed: {settings:,}.")
    return lines


def _difference(row: Any) -> str:
    # With as many digits as it takes to tell the two apart.
    old, new = row["old"], row["new"]
    digits = next((d for d in range(4, 18) if number(old, d) != number(new, d)), 4)
    now = "missing" if math.isnan(new) else number(new, digits)
    return f"{row['setting']}: {row['quantity']} was {number(old, digits)}, now {now}"


def _certainty(row: Any) -> str:
    if not row["random"]:
        return ""
    return f" (corrected p = {row['p']:.0e})" if row["p"] > 1e-99 else " (corrected p < 1e-99)"


def _largest_difference(table: pd.DataFrame) -> str:
    moved = table[table["beyond_rounding"]]
    if moved.empty:
        return "The means differ only in their last digits, if at all."
    with np.errstate(all="ignore"):
        size = ((moved["new"] - moved["old"]).abs() / moved["sd"]).replace(np.inf, np.nan).fillna(0)
    order = moved.assign(score=moved["part"] == "scores", size=size).sort_values(["score", "size"])
    return f"Largest difference: {_difference(order.iloc[-1])}."


def _sensitivity(table: pd.DataFrame) -> list[str]:
    """A line for each number of runs, with its main score as the example."""
    scores = table.dropna(subset="visible")
    if scores.empty:
        if table["random"].any() or (table["sd"] > 0).any():
            return ["No score varies with the seed; curves and values were compared."]
        return ["Nothing depends on the seed, so a change in the 7th digit would have been seen."]
    lines = []
    for (old, new), rows in scores.groupby(["old_runs", "new_runs"], sort=False):
        means = rows[rows["quantity"].str.startswith("mean_")]
        row = (means if len(means) else rows).iloc[0]
        lines.append(
            f"Smallest change that {old:,} stored and {new:,} new runs would show: "
            f"{number(row['visible'] / row['sd'], 2)} s.d. of one run, such as "
            f"{number(row['visible'], 2)} in {row['quantity']} ({number(row['old'])}) "
            f"of {row['setting']}."
        )
    return lines[:MOST_LINES]


def _literal(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
