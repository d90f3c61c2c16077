"""The cells and sentences that the terminal and the LaTeX table share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rlbench.analysis.compare.estimates import RISK
from rlbench.analysis.compare.results import Findings
from rlbench.analysis.compare.tasks import Task
from rlbench.engine.keys import spelled
from rlbench.report.text import interval, number
from rlbench.store.tables import column_of

UNEVEN = 1.25  # a ratio of steps used that is worth a warning
Cells = list[list[str]]  # the header, then the rows


def rows_of(table: pd.DataFrame, task: str) -> list[dict[Any, Any]]:
    return table[table["task"] == task].to_dict("records")


def lost_runs(row: dict[Any, Any]) -> str:
    kinds = {"diverged": "diverged", "failed": "failed", "unscored": "had no score"}
    counts = [f"{row[kind]:,} {words}" for kind, words in kinds.items() if row[kind]]
    return f"{' and '.join(counts)}, of {row['seeds']:,} runs" if counts else ""


def _cells(header: list[str], rows: Cells) -> Cells:
    """Without the columns that are empty."""
    kept = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*kept, strict=True)]


def steps_used(findings: Findings, task: str) -> dict[str, float]:
    """By contender, in a mean run. Empty if the budget says that already."""
    rows, column = rows_of(findings.scores, task), column_of("total_steps", findings.winners.keys)
    steps = {row["contender"]: row[column] for row in rows if math.isfinite(row[column])}
    return {} if all(row[column] == row.get("steps") for row in rows) else steps


def score_cells(findings: Findings, task: str) -> Cells:
    steps = steps_used(findings, task)
    rows = [
        [
            row["contender"],
            text_of(row["setting"]) + " (edge)" * bool(text_of(row["edge"])),
            interval(row["mean"], row["ci_low"], row["ci_high"])
            if not lost_runs(row)
            else f"none: {lost_runs(row)}",
            interval(row["iqm"], row["iqm_low"], row["iqm_high"]),
            f"{steps[row['contender']]:,.0f}" if row["contender"] in steps else "",
        ]
        for row in rows_of(findings.scores, task)
    ]
    return _cells(["contender", "setting", "mean", "interquartile mean", "steps used"], rows)


def pair_cells(findings: Findings, task: str) -> Cells:
    rows = [
        [
            row["first"],
            row["second"],
            interval(row["difference"], row["corrected_low"], row["corrected_high"]),
            "{improvement:.2f} [{improvement_low:.2f}, {improvement_high:.2f}]".format_map(row),
            _verdict(row),
        ]
        for row in rows_of(findings.differences, task)
    ]
    return _cells(["A", "B", "A - B, corrected", "P(A beats B)", "verdict"], rows)


def text_of(cell: Any) -> str:
    return cell if isinstance(cell, str) else ""


def _verdict(row: dict[Any, Any]) -> str:
    if row["verdict"] == "same":
        return "the same on every seed"
    if row["verdict"] != "open":
        return f"{row['winner']} is better"
    if math.isnan(row["seeds_needed"]):
        return "open"
    return f"open: needs about {number(row['seeds_needed'], 2)} seeds"


def method(findings: Findings) -> str:
    """How to read the tables."""
    sentences = ["Brackets hold 95% intervals over seeds."]
    if pairs := len(findings.differences):
        corrections = [f"{pairs:,} comparisons (Bonferroni)"] * (pairs > 1)
        corrections += ["the chance of an unlucky pick in tuning"] * bool(findings.searched)
        corrected = f", and allow for {' and for '.join(corrections)}" if corrections else ""
        sentences.append(f"Differences are paired by seed{corrected}.")
        sentences.append("P(A beats B) compares one run of each; ties count half.")
    if any(np.isinf(scores).any() for scores in findings.single_runs.values()):
        sentences.append(
            "A run that diverged, failed or had no score ranks last and leaves no mean, so "
            "verdicts on its contender count the seeds won."
        )
    return " ".join(sentences)


def heading(findings: Findings, task: str) -> str:
    first, tried = rows_of(findings.scores, task)[0], findings.tuning["task"] == task
    seeds = f"{first['seeds']:,} seeds"
    if tried.any():
        tuning_seeds = findings.tuning["seeds"][tried].iloc[0]
        seeds = f"tuned on {tuning_seeds:,} seeds, scored on {first['seeds']:,} fresh ones"
    return f"{task}: {first['score']}, {first['better']} is better; {seeds}"


def in_force(task: Task) -> str:
    shown = {key: value for key, value in task.shared.items() if value is not None}
    return "With " + " ".join(f"{key}={spelled(value)}" for key, value in shown.items())


def _extra_steps(runs: pd.DataFrame, row: dict[Any, Any]) -> float:
    if "extra_steps" not in runs:
        return 0.0
    return float(
        runs["extra_steps"][(runs["algo"] == row["algo"]) & (runs["env"] == row["env"])].mean()
    )


def warnings(findings: Findings, task: str) -> Iterator[str]:
    tried = rows_of(findings.tuning, task)
    for row in rows_of(findings.scores, task):
        name = row["contender"]
        for key, end in (edge.split("=") for edge in text_of(row["edge"]).split()):
            yield (
                f"{name} did best at the edge of its grid, with the {end} {key}. "
                f"Try {end.removesuffix('st')}r values."
            )
        if row["tuning_doubt"] > (row["ci_high"] - row["ci_low"]) / 2 > 0:
            yield (
                f"Another setting of {name} may be up to {number(row['tuning_doubt'], 2)} better "
                "than the one picked. More tuning_seeds would tell."
            )
        if (extra := _extra_steps(findings.winners.runs, row)) > 0:
            yield (
                f"A run of {name} took {number(extra, 3)} steps past its budget or a time limit. "
                "What it returned may have learnt from them."
            )
        grid = [setting for setting in tried if setting["contender"] == name]
        if spoilt := sum(bool(lost_runs(setting)) for setting in grid):
            yield (
                f"{name} had runs that diverged, failed or had no score in {spoilt} of its "
                f"{len(grid)} settings. Tuning prefers the settings with the fewest."
            )
        scores = findings.single_runs[task, name]
        if np.isfinite(scores[0]) and (scores == scores[0]).all():
            yield (
                f"Every run of {name} scored the same. An outcome as common as "
                f"{1 - RISK ** (1 / len(scores)):.1%} of runs could have been missed."
            )
    steps = sorted(steps_used(findings, task).items(), key=lambda item: item[1])
    if steps and steps[-1][1] > UNEVEN * steps[0][1] > 0:
        (fewest, low), (most, high) = steps[0], steps[-1]
        yield (
            f"{most} used {number(high / low, 2)} times as many steps as {fewest}. "
            "To compare them at equal steps, give steps= as the budget."
        )
    if len(rows_of(findings.scores, task)) == 1:
        yield "There is one contender. To compare the values of a key, name it in by=."
