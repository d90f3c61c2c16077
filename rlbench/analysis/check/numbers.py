"""What a check needs to know about each setting, whether from tables or from a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlbench.arrays import Floats, Ints
from rlbench.configure.setting import name_of
from rlbench.engine.intervals import sd_of
from rlbench.engine.quantities import split
from rlbench.sources import digest
from rlbench.store.manifest import seeds_of
from rlbench.store.tables import Tables, column_of

# Numbers closer than these are the same. The digits that a baseline keeps are finer than both.
RANDOM_TOLERANCE, FIXED_TOLERANCE, NEAR_ZERO = 1e-4, 1e-7, 1e-9
RANDOM_DIGITS, FIXED_DIGITS = 5, 10

# The numbers of leading seeds whose runs get a digest of their own.
SUBSETS = (
    *range(1, 9),
    10,
    16,
    20,
    32,
    50,
    64,
    *(k * 10**e for e in range(2, 8) for k in (1, 2, 5)),
)
OCTILES = np.arange(1, 8) / 8
LAST = 1e300


class Estimates(NamedTuple):
    """Quantities, each with its mean and its standard deviation over seeds."""

    labels: list[str]
    mean: Floats
    sd: Floats


class Sample(NamedTuple):
    """One score over the seeds. It is NaN in a run that does not have it."""

    first: Floats  # run by run; a baseline keeps only the leading ones
    cuts: Floats  # the octiles
    counts: Ints  # the runs in each of the groups of `grouped`


@dataclass(frozen=True)
class Numbers:
    seeds: Ints
    digest: str  # of every number
    subsets: dict[int, str]  # of the exact values and of so many leading runs
    failure: str  # why runs failed, if any did
    samples: list[Sample]  # in the order of `scores`
    scores: Estimates
    curves: Estimates
    values: Estimates
    exact: Estimates

    @property
    def has_spread(self) -> bool:
        return any((part.sd > 0).any() for part in (self.scores, self.curves, self.values))


def tolerance(value: Floats, is_random: Any = True) -> Floats:
    share: Floats = np.where(is_random, RANDOM_TOLERANCE, FIXED_TOLERANCE)
    return np.abs(value) * share + NEAR_ZERO


def rounded(value: float, digits: int = RANDOM_DIGITS) -> float:
    return float(f"{value:.{digits}g}")


def ordered(scores: Floats) -> Floats:
    """Finite stand-ins that rank a missing or overflowed score last."""
    return np.nan_to_num(scores, nan=LAST).clip(-LAST, LAST)


def grouped(scores: Floats, cuts: Floats) -> Ints:
    """How many scores lie below, at and between the cuts, in order."""
    edges = np.sort(np.concatenate([cuts - tolerance(cuts), cuts + tolerance(cuts)]))
    return np.bincount(edges.searchsorted(ordered(scores)), minlength=len(edges) + 1)


def sample_of(scores: Floats) -> Sample:
    octiles = np.sort(ordered(scores))[(OCTILES * len(scores)).astype(int)]
    cuts = np.array(sorted({rounded(cut) for cut in octiles.tolist()}))
    return Sample(scores, cuts, grouped(scores, cuts))


def estimates_of(labels: list[str], runs: Floats) -> Estimates:
    """From a [quantity, run] array. Runs that lack a quantity are left out of it."""
    known = ~np.isnan(runs)
    with np.errstate(all="ignore"):
        mean = runs.sum(1, where=known) / known.sum(1)
        sd = np.sqrt(np.square(runs - mean[:, None]).sum(1, where=known) / (known.sum(1) - 1))
    is_fixed = np.ptp(ordered(runs), axis=1) <= tolerance(ordered(runs[:, 0]), False)
    return Estimates(labels, np.where(is_fixed, runs[:, 0], mean), np.where(is_fixed, 0.0, sd))


def setting_name(config: dict[str, Any]) -> str:
    """Without unset keys, so that adding an optional key to rlbench renames nothing."""
    return name_of({key: value for key, value in config.items() if value is not None})


def numbers_by_setting(tables: Tables, stored: Sequence[Numbers | None] = ()) -> dict[str, Numbers]:
    """By setting name, in the order of the settings.

    Given each one's `stored` numbers, they leave out what rlbench did not yet measure then.
    """
    # These say little that the curves do not, and each further test weakens the others.
    runs, summary = tables.runs, tables.summary[~tables.summary["score"].str.match("late_|total_")]
    columns = {
        name: runs[column_of(name, tables.keys)].to_numpy(float)
        for name in summary["score"].unique()
    }
    columns["diverged"] = (runs["status"] == "diverged").to_numpy(float)
    score_names, seed = summary["score"].to_numpy(), runs["seed"].to_numpy()
    curves = _curves(_measured(tables, tables.curves), tables.axes)
    values, truth = _values(_measured(tables, tables.values)), tables.truth
    exact = tables.values["exact"].to_numpy(float)
    lines = (truth["metric"].astype(str) + " of the " + truth["label"].astype(str)).to_numpy()
    line_values = truth["value"].to_numpy(float)

    every = (runs, summary, tables.curves, tables.values, truth)
    result = {}
    metrics, line_metrics = (table["metric"].to_numpy() for table in (tables.curves, truth))
    for entry, old, (run_rows, score_rows, curve_rows, value_rows, truth_rows) in zip(
        tables.manifest["settings"],
        [*stored] or [None] * len(tables.settings),
        zip(*(_rows(tables, t) for t in every), strict=True),
        strict=True,
    ):
        seeds = seeds_of(entry)
        if not np.array_equal(seed[run_rows], seeds) or not len(score_rows):
            continue  # its rows are missing, which the comparison reports
        names = [*score_names[score_rows], "diverged"]
        if old:
            names = [name for name in old.scores.labels if name in names]
            kept = [split(name)[1] for name in names if split(name)[0] == "mean"]
            curve_rows = curve_rows[np.isin(metrics[curve_rows], kept)]
            lined = [label.split()[1] for label in old.exact.labels if " of the " in label]
            truth_rows = truth_rows[np.isin(line_metrics[truth_rows], lined)]
        scores = np.array([columns[name][run_rows] for name in names])
        known = value_rows[~np.isnan(exact[value_rows])]
        truths = np.concatenate([exact[known], line_values[truth_rows]])
        labels = [f"exact {label}" for label in (*values["label"][known], *lines[truth_rows])]
        curve, value = _part(curves, curve_rows, len(seeds)), _part(values, value_rows, len(seeds))
        result[setting_name(entry["config"])] = Numbers(
            seeds=seeds,
            digest=_digest(scores, curve.mean, value.mean, truths),
            subsets={
                size: _digest(scores[:, :size], truths)[:6]
                for size in SUBSETS
                if size <= len(seeds)
            },
            failure=next(iter(entry.get("errors", ())), ""),
            samples=[sample_of(row) for row in scores],
            scores=estimates_of(names, scores),
            curves=curve,
            values=value,
            exact=Estimates(labels, truths, np.zeros(len(truths))),
        )
    return result


def _digest(*arrays: Floats) -> str:
    # NaN has many bit patterns, and a CSV file keeps none of them.
    return digest(*(np.where(np.isnan(a), np.nan, a + 0.0).astype("<f8").tobytes() for a in arrays))


def _rows(tables: Tables, table: pd.DataFrame) -> list[Ints]:
    """The positions of each setting's rows."""
    count = len(tables.settings)
    both = pd.concat([tables.settings, table[tables.keys]]) if len(table) else tables.settings
    groups = both.groupby(tables.keys, dropna=False, sort=False).ngroup().to_numpy()
    order = groups[count:].argsort(kind="stable")
    starts = groups[count:][order].searchsorted(np.arange(count + 1))
    return [order[starts[group] : starts[group + 1]] for group in groups[:count]]


Columns = dict[str, Any]


def _measured(tables: Tables, table: pd.DataFrame) -> pd.DataFrame:
    """Without the settings' columns, of which a user's may be called run_sd."""
    return table.drop(columns=tables.keys).rename(columns={"measured_run_sd": "run_sd"})


def _columns(labels: pd.Series[Any], table: pd.DataFrame, mean: str) -> Columns:
    spreads = table.columns.intersection(["ci_low", "ci_high", "run_sd"])
    columns = {"label": labels.to_numpy(object), "mean": table[mean].to_numpy(float)}
    return columns | {name: table[name].to_numpy(float) for name in spreads}


def _curves(curves: pd.DataFrame, axes: list[str]) -> Columns:
    labels = curves["metric"].astype(str)
    for axis in axes:
        points = curves[axis].fillna(0).astype("int64").astype(str)
        labels = labels.where(curves[axis].isna(), labels + f" at {axis} " + points)
    return _columns(labels, curves, "mean")


def _values(values: pd.DataFrame) -> Columns:
    state, action = values["state"].astype(str), values["action"].astype(str)
    labels = ("V(" + state + ")").where(values["action"].isna(), "Q(" + state + ", " + action + ")")
    return _columns(labels, values, "value")


def _part(columns: Columns, rows: Ints, runs: int) -> Estimates:
    own = {name: column[rows] for name, column in columns.items()}
    with np.errstate(all="ignore"):
        sd = sd_of(own, runs) if runs > 1 else np.zeros(len(rows))
    return Estimates(own["label"].tolist(), own["mean"], sd)
