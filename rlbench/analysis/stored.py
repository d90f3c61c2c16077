"""The small, stable form in which `report` keeps an experiment in results/NAME/.

Nothing here names a time, a commit or a version, so equal numbers give equal files.
"""

import gzip
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from rlbench.analysis.claims import TEXT_COLUMNS
from rlbench.analysis.experiment import Experiment
from rlbench.analysis.selection import Missing, replaced
from rlbench.configure.request import Request
from rlbench.engine.keys import OPTION_KEYS
from rlbench.errors import InputError
from rlbench.families import AXES
from rlbench.store.csv_files import read_csv, write_csv
from rlbench.store.manifest import Manifest
from rlbench.store.tables import TABLES, Tables

CLAIMS = "claims.csv"
DIGITS = 5
LARGEST_PLAIN_CSV = 100_000  # bytes; a larger table is gzipped
_STABLE = ("format", "experiment", "options", "columns", "grids")


def write_tables(experiment: Experiment, tables: Tables, folder: Path) -> None:
    """Writes the tables, cut down as the module's `keep` asks. Raw tables only if it asks."""
    chosen = {}
    with suppress(Missing), experiment.blamed(tables):
        chosen = dict(experiment.module.get("keep", lambda _: {})(tables))
    kept = replaced(tables, chosen)
    for name in filter(kept.has, TABLES):
        if name in ("history", "run_values") and name not in chosen:
            continue
        path = folder / f"{name}.csv"
        write_csv(rounded(getattr(kept, name), tables.keys), path)
        if path.stat().st_size > LARGEST_PLAIN_CSV:
            with gzip.GzipFile(f"{path}.gz", "wb", compresslevel=6, mtime=0) as packed:
                packed.write(path.read_bytes())
            path.unlink()


def stable_manifest(manifest: Manifest, request: Request) -> Manifest:
    settings = [
        {key: value for key, value in entry.items() if key not in ("version", "seconds")}
        for entry in manifest["settings"]
    ]
    stable = {key: manifest[key] for key in _STABLE}
    overrides = {k: v for k, v in request.values.items() if k not in ("experiment", *OPTION_KEYS)}
    made_by = {"report": True, "command": request.command, "overrides": overrides}
    return stable | made_by | {"files": [], "settings": settings}


def rounded(table: pd.DataFrame, exact: list[str]) -> pd.DataFrame:
    """The table with DIGITS significant digits, but for the `exact` columns."""
    columns = table.select_dtypes(float).columns.difference([*exact, *AXES, "seeds"])
    return table.assign(
        **{name: np.char.mod(f"%.{DIGITS}g", table[name]).astype(float) for name in columns}
    )


def write_claims(claims: pd.DataFrame, folder: Path) -> None:
    write_csv(rounded(claims, []), folder / CLAIMS)


def read_claims(folder: Path) -> pd.DataFrame:
    if not (folder / CLAIMS).is_file():
        raise InputError(f"{folder} has no {CLAIMS}. `python -m rlbench report` writes it.")
    return read_csv(folder / CLAIMS, pd.DataFrame(columns=list(TEXT_COLUMNS), dtype="string"))
