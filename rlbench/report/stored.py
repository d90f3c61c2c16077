"""A sweep's tables, taken apart again by setting."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlbench.configure.setting import cells_of
from rlbench.engine.block import Entries
from rlbench.store.manifest import axis_of
from rlbench.store.summary import Score, Summary, Values
from rlbench.store.tables import Tables, column_of

Columns = dict[str, NDArray[Any]]


def by_setting(tables: Tables, table: pd.DataFrame) -> list[Columns]:
    """Each setting's rows as arrays, in the manifest's order. Its rows must be adjacent."""
    settings = tables.settings
    keys = [key for key in tables.keys if settings[key].nunique(dropna=False) > 1] or ["algo"]
    codes = np.column_stack(
        [pd.Index(settings[key].unique()).get_indexer(pd.Index(table[key])) for key in keys]
    )
    own = np.column_stack([pd.factorize(settings[key], use_na_sentinel=False)[0] for key in keys])
    starts = np.flatnonzero(np.diff(codes, axis=0, prepend=-2).any(axis=1))
    rows = {
        codes[start].tobytes(): slice(start, stop)
        for start, stop in zip(starts, [*starts[1:], len(table)], strict=False)
    }
    columns = {name: table[name].to_numpy() for name in table.columns if name not in tables.keys}
    return [
        {name: column[rows.get(code.tobytes(), slice(0))] for name, column in columns.items()}
        for code in own
    ]


def summaries_of(tables: Tables) -> list[Summary]:
    """What the sweep announced when it ended."""
    fields = [column_of(name, tables.keys) for name in Score._fields]
    fields = [name for name in fields if name in tables.summary]  # format 1 has no run_sd
    parts = (by_setting(tables, table) for table in (tables.summary, tables.truth, tables.values))
    return [
        Summary(
            setting=cells_of(entry["config"], tables.keys),
            scores={row[0]: Score(*row[1:]) for row in _rows(scores, "score", *fields)},
            diverged=int(scores["diverged"][0]),
            failed=int(scores["failed"][0]),
            errors=entry.get("errors", {}),
            truth=_rows(truth, "metric", "label", "value"),
            values=_values(values),
            config=entry["config"],
            axis=axis_of(entry),
            seconds=entry.get("seconds"),
        )
        for entry, scores, truth, values in zip(tables.manifest["settings"], *parts, strict=True)
    ]


def _rows(columns: Columns, *names: str) -> tuple[Any, ...]:
    return tuple(zip(*(columns[name].tolist() for name in names), strict=True))


def _values(rows: Columns) -> Values | None:
    if not len(rows["state"]):
        return None
    actions = rows["action"] if isinstance(rows["action"][0], str) else None
    entries = Entries(rows["state"], actions, rows["exact"])
    return Values(entries, rows["value"], rows["ci_low"], rows["ci_high"])
