"""Picks settings out of the tables, for claims and figures."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rlbench.engine.keys import spelled
from rlbench.store.tables import TABLES, Tables


class Missing(LookupError):
    """The tables lack what a claim or a figure is about, as when an override removed it."""


def where(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values. A list allows any of its values, and None an empty cell."""
    for column, value in wanted.items():
        values = value if isinstance(value, list) else [value]
        cells = table[column] if column in table else pd.Series(np.nan, table.index)
        table = table[cells.isin(values) | (cells.isna() & (None in values))]
    if table.empty:
        raise Missing(f"there is nothing for {_shown(wanted) or 'it'}")
    return table


def of_setting(tables: Tables, table: str, **wanted: Any) -> pd.DataFrame:
    """Like `where`, for rows that must all belong to one setting."""
    if not tables.has(table):
        raise Missing(f"there is no table of {table}")
    rows = where(getattr(tables, table), **wanted)
    if varied := [key for key in tables.keys if rows[key].nunique(dropna=False) > 1]:
        raise Missing(f"{varied[0]} has several values for {_shown(wanted) or 'it'}")
    return rows


def row(tables: Tables, table: str, **wanted: Any) -> pd.Series[Any]:
    """The one row of a table that has these values."""
    rows = of_setting(tables, table, **wanted)
    if len(rows) > 1:
        raise ValueError(f"{table} has {len(rows)} rows for {_shown(wanted)}")
    return rows.iloc[0]


def scores(tables: Tables, score: str, **setting: Any) -> pd.Series[float]:
    """A column of `runs` for one setting, by seed, so that subtracting two pairs them by seed."""
    rows = of_setting(tables, "runs", **setting)
    if score not in rows:
        raise Missing(f"there is no score {score}")
    return rows.set_index("seed")[score]


def exact_line(tables: Tables, metric: str, label: str, **setting: Any) -> float:
    """A value of `truth`. The settings that match must agree on it."""
    values = where(tables.truth, metric=metric, label=label, **setting)["value"].unique()
    if len(values) > 1:
        raise Missing(f"the {label} {metric} has several values for {_shown(setting) or 'it'}")
    return float(values[0])


def only(
    tables: Tables, metrics: list[str], scores: list[str], runs: pd.DataFrame | None = None
) -> dict[str, pd.DataFrame]:
    """For a module's `keep`: these metrics' curves, and these scores of all or the given runs."""
    runs = tables.runs if runs is None else runs
    return {
        "curves": tables.curves[tables.curves["metric"].isin(metrics)],
        "runs": runs.filter([*tables.keys, "seed", "status", *scores]),
    }


def replaced(tables: Tables, frames: Mapping[str, pd.DataFrame]) -> Tables:
    """The same result with some of its tables swapped for others."""

    def table(name: str) -> pd.DataFrame:
        return frames[name] if name in frames else getattr(tables, name)

    sources = {name: functools.partial(table, name) for name in TABLES if tables.has(name)}
    return Tables(tables.manifest, tables.folder, dict(sources), tables.networks)


def among(table: pd.DataFrame, settings: pd.DataFrame) -> pd.DataFrame:
    """The rows that match a row of `settings` in all of its columns."""
    wanted = pd.MultiIndex.from_frame(settings.astype(str).fillna("nan"))
    present = pd.MultiIndex.from_frame(table[settings.columns].astype(str).fillna("nan"))
    return table[present.isin(wanted)]


def _shown(wanted: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={spelled(value)}" for key, value in wanted.items())
