"""Compares the numbers of a rerun with the stored ones, quantity by quantity."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rlbench.analysis.check import statistics
from rlbench.analysis.check.numbers import LAST, Estimates, Numbers, tolerance
from rlbench.analysis.check.statistics import FEW
from rlbench.arrays import Bools, Floats, Ints

# The chance of a false alarm in a whole check: half the 1% promised, as p-values are estimates.
LEVEL = 0.005
# How that chance is shared. Curves have many points, which must not drown the few scores.
SHARES = {"scores": 0.6, "curves": 0.2, "values": 0.2}
_TESTS = {"scores": 5, "curves": 1, "values": 1}  # for each quantity

COLUMNS = (
    "setting",
    "part",
    "quantity",
    "old",
    "new",
    "sd",
    "old_runs",
    "new_runs",
    "p",
    "random",
    "beyond_rounding",
)


def is_identical(old: Numbers, new: Numbers) -> bool:
    """In every number or, if only the leading seeds were rerun, in every score of those runs."""
    runs = len(new.seeds)
    if not np.array_equal(old.seeds[:runs], new.seeds):
        return False
    return (
        old.digest == new.digest
        if runs == len(old.seeds)
        else old.subsets[runs] == new.subsets[runs]
    )


def compare(pairs: dict[str, tuple[Numbers, Numbers]], checks: int = 1) -> pd.DataFrame:
    """One row for each stored quantity of each (old, new) pair, with `changed` set or not.

    `p` has Bonferroni's correction for all the rows, and for this being one of so many `checks`.
    `visible` is the smallest change in a score that would have been found.
    """
    pieces = [
        {"setting": setting, "old_runs": len(old.seeds), "new_runs": len(new.seeds), **piece}
        for setting, (old, new) in pairs.items()
        for piece in _pieces(old, new)
    ]
    lengths = [len(piece["p"]) for piece in pieces]
    columns = {
        name: np.concatenate([piece[name] for piece in pieces])
        if isinstance(pieces[0][name], np.ndarray)
        else np.repeat(np.array([piece[name] for piece in pieces]), lengths)
        for name in (COLUMNS if pieces else ())
    }
    table = pd.DataFrame(columns, columns=list(COLUMNS)).astype(
        {"p": float, "random": bool, "beyond_rounding": bool}
    )
    counts = table.loc[table["random"], "part"].value_counts()
    factors = {part: checks * counts.get(part, 1) * _TESTS[part] / SHARES[part] for part in SHARES}
    table["p"] = (table["p"] * table["part"].map(factors).fillna(1.0)).clip(upper=1)
    table["changed"] = table["p"] < LEVEL
    scores = table[table["random"] & (table["part"] == "scores") & (table["sd"] > 0)]
    table["visible"] = scores["sd"] * [
        statistics.visible_shift(n, m, LEVEL / factors["scores"])
        for n, m in zip(scores["old_runs"], scores["new_runs"], strict=True)
    ]
    return table


def _pieces(old: Numbers, new: Numbers) -> Iterator[dict[str, Any]]:
    n, m = len(old.seeds), len(new.seeds)
    is_deterministic = max(n, m) >= FEW and not (old.has_spread or new.has_spread)
    for part in (*SHARES, "exact"):
        stored: Estimates = getattr(old, part)
        rerun, rows = _aligned(getattr(new, part), stored.labels)
        shift = _shift(stored, rerun)
        is_fixed = is_deterministic or part == "exact"
        if is_fixed:
            p = np.where(shift == 0, 1.0, 0.0)
        else:
            p = statistics.mean_p(shift, stored.sd, n, rerun.sd, m)
        if part == "scores" and not is_fixed:
            p = _with_run_by_run_tests(p, old, new, rows)
        is_constant = (stored.sd == 0) & (rerun.sd == 0) & (shift == 0)
        yield {
            "part": part,
            "quantity": np.array(stored.labels, object),
            "old": stored.mean,
            "new": rerun.mean,
            "sd": stored.sd if n >= min(m, FEW) else rerun.sd,
            "p": np.where(rows < 0, 0.0, p),
            "beyond_rounding": shift != 0,
            "random": (rows >= 0) & ~is_constant & (not is_fixed),
        }


def _aligned(part: Estimates, labels: list[str]) -> tuple[Estimates, Ints]:
    """The estimates with these labels, and their rows. A missing one is NaN, in row -1."""
    if part.labels == labels:
        return part, np.arange(len(labels))
    row_of = {label: row for row, label in enumerate(part.labels)}
    rows = np.array([row_of.get(label, -1) for label in labels], np.int64)
    return Estimates(labels, *(np.append(x, np.nan)[rows] for x in (part.mean, part.sd))), rows


def _shift(old: Estimates, new: Estimates) -> Floats:
    """How far the means differ beyond rounding. NaN if only one of them is a number."""
    is_same: Bools = (old.mean == new.mean) | (np.isnan(old.mean) & np.isnan(new.mean))
    with np.errstate(invalid="ignore"):
        beyond = np.abs(new.mean - old.mean) - tolerance(old.mean, old.sd > 0)
    return np.where(is_same, 0.0, np.maximum(beyond, 0))


def _with_run_by_run_tests(p: Floats, old: Numbers, new: Numbers, rows: Ints) -> Floats:
    stored, rerun = old.samples, [new.samples[row] for row in rows]
    # The test of means counts on every run having the score.
    lacking = [
        s.cuts[-1] >= LAST or np.isnan(r.first).any() for s, r in zip(stored, rerun, strict=True)
    ]
    tests = [np.where(lacking, 1.0, p), *statistics.rank_p(stored, rerun)]

    kept = min(len(stored[0].first), len(new.seeds))
    if np.array_equal(old.seeds[:kept], new.seeds[:kept]):
        runs = (np.array([sample.first[:kept] for sample in side]) for side in (stored, rerun))
        tests.append(statistics.paired_p(*runs))

    if len(old.seeds) >= len(new.seeds):
        sides = zip(stored, old.scores.mean, old.scores.sd, rerun, strict=True)
    else:
        sides = zip(rerun, new.scores.mean[rows], new.scores.sd[rows], stored, strict=True)
    tests.append([statistics.outlier_p(many, mean, sd, few.first) for many, mean, sd, few in sides])
    smallest: Floats = np.min(tests, axis=0)
    return smallest
