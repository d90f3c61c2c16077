"""The results of a sweep as DataFrames, whether they are in memory or in a folder."""

from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import NDArray

from rlbench.configure.setting import cells_of
from rlbench.engine.keys import spelled
from rlbench.errors import InputError
from rlbench.store.csv_files import TEXT_COLUMNS, read_csv
from rlbench.store.manifest import Manifest, axis_of, network_file, read_manifest, verified

ALWAYS = ("curves", "runs", "values", "summary", "truth")
_ASKED_BY = {
    "history": "raw=true",
    "updates": "log_updates=true",
    "run_values": "a table, raw=true and few enough seeds, or with seed=N for one run's values",
}
TABLES = (*ALWAYS, *_ASKED_BY)

Weights = dict[str, NDArray[Any]]


class Tables:
    """Each table is built or read when it is first used."""

    def __init__(
        self,
        manifest: Manifest,
        folder: Path | None,
        sources: dict[str, Callable[[], pd.DataFrame]],
        weights: Callable[[int], Weights],
    ) -> None:
        self.manifest, self.folder = manifest, folder
        self._sources, self._weights = sources, weights
        self.axes = list(dict.fromkeys(map(axis_of, manifest["settings"])))  # columns of `curves`
        self.keys: list[str] = manifest["columns"]  # the columns that name a setting

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the tables themselves, as the ways to build them do not travel."""
        sources = {name: getattr(self, name).copy for name in self._sources}
        weights = [self.networks(setting) for setting in range(len(self.settings))]
        return vars(self) | {"_sources": sources, "_weights": weights.__getitem__}

    def has(self, table: str) -> bool:
        return table in self._sources

    def _table(self, name: str) -> pd.DataFrame:
        if name not in self._sources:
            raise InputError(f"This sweep kept no {name}. Run it with {_ASKED_BY[name]}.")
        table = self._sources[name]()
        for column in table.columns.intersection(list(TEXT_COLUMNS)):
            if table[column].isna().all():  # one type for an empty column, wherever it came from
                table[column] = np.nan
        return table

    @cached_property
    def settings(self) -> pd.DataFrame:
        """One row for each setting, in the order of the manifest."""
        return setting_frame(self.manifest)

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self._table("curves")

    @cached_property
    def runs(self) -> pd.DataFrame:
        return self._table("runs")

    @cached_property
    def values(self) -> pd.DataFrame:
        return self._table("values")

    @cached_property
    def run_values(self) -> pd.DataFrame:
        """As `values`, but for each seed."""
        return self._table("run_values")

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._table("summary")

    @cached_property
    def truth(self) -> pd.DataFrame:
        return self._table("truth")

    @cached_property
    def history(self) -> pd.DataFrame:
        return self._table("history")

    @cached_property
    def updates(self) -> pd.DataFrame:
        return self._table("updates")

    def networks(self, setting: int = 0) -> Weights:
        """The final weights of a row of `settings`, if it has any: each by seed, and `seeds`."""
        return self._weights(setting)


def column_of(name: str, keys: Collection[str]) -> str:
    """Of a metric or a score. A key of a user's own that has its name keeps that."""
    return f"measured_{name}" if name in keys else name


def setting_frame(manifest: Manifest) -> pd.DataFrame:
    def cell(value: Any) -> Any:
        if value is None:
            return np.nan
        return value if isinstance(value, int | float | str) else spelled(value)

    configs = [cells_of(entry["config"], manifest["columns"]) for entry in manifest["settings"]]
    return pd.DataFrame(
        {key: [cell(config.get(key)) for config in configs] for key in manifest["columns"]}
    )


def open_tables(folder: Path, manifest: Manifest | None = None) -> Tables:
    """Tables are read on first use, and refused if another sweep has since replaced them."""
    known = manifest or read_manifest(folder)
    settings = setting_frame(known)
    folder = folder.resolve()

    def stamp(name: str) -> tuple[int, int] | None:
        path = folder / name
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None

    stamps = {name: stamp(name) for name in known["files"]}

    def unchanged(name: str) -> Path:
        if (
            stamp(name) != stamps.get(name)
            and read_manifest(folder)["settings"] != known["settings"]
        ):
            raise InputError(f"{folder} now holds another sweep. Load it again.")
        return verified(folder, known, name)

    def file(table: str) -> str:
        return f"{table}.csv.gz" if f"{table}.csv.gz" in stamps else f"{table}.csv"

    def source(table: str) -> Callable[[], pd.DataFrame]:
        return lambda: read_csv(unchanged(file(table)), settings)

    def weights(setting: int) -> Weights:
        name = network_file(setting)
        return safetensors.numpy.load_file(unchanged(name)) if name in stamps else {}

    tables = [*ALWAYS, *(table for table in _ASKED_BY if file(table) in stamps)]
    return Tables(known, folder, {table: source(table) for table in tables}, weights)
