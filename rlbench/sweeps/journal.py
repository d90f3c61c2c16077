"""Finished blocks, kept in SQLite so that a sweep can go on after any interruption."""

import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy

from rlbench.arrays import Ints
from rlbench.engine.block import Block

COMMIT_SECONDS = 0.25
_ARRAYS = ("seeds", "status", "scores", "curve_sums", "value_sums", "history")
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE IF NOT EXISTS blocks (setting TEXT, version TEXT, raw INTEGER, seeds BLOB, arrays BLOB);
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY);
COMMIT;
"""


class Journal:
    """`setting` is a setting's name; `version` covers the code and inputs that ran it."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)
        self._committed = time.monotonic()

    def index(self) -> Iterator[tuple[int, str, str, bool, Ints]]:
        """Each block's row, setting, version, whether it has history, and its seeds."""
        rows = self._database.execute("SELECT rowid, setting, version, raw, seeds FROM blocks")
        for row, setting, version, raw, seeds in rows.fetchall():
            yield row, setting, version, bool(raw), np.frombuffer(seeds, "<i8")

    def add(self, setting: str, version: str, block: Block) -> int:
        arrays = {name: getattr(block, name) for name in _ARRAYS}
        arrays |= {f"weights.{name}": array for name, array in block.weights.items()}
        data = safetensors.numpy.save(
            {
                name: np.ascontiguousarray(array)
                for name, array in arrays.items()
                if array is not None
            }
        )
        seeds = block.seeds.astype("<i8").tobytes()
        row = self._database.execute(
            "INSERT INTO blocks VALUES (?, ?, ?, ?, ?)",
            (setting, version, block.history is not None, seeds, data),
        ).lastrowid
        assert row is not None
        if time.monotonic() - self._committed > COMMIT_SECONDS:
            self.commit()
        return row

    def read(self, row: int) -> Block:
        query = "SELECT arrays FROM blocks WHERE rowid = ?"
        arrays = safetensors.numpy.load(self._database.execute(query, (row,)).fetchone()[0])
        history = arrays.pop("history", None)
        fields = {name: arrays.pop(name) for name in _ARRAYS[:-1]}
        weights = {name.removeprefix("weights."): array for name, array in arrays.items()}
        return Block(**fields, history=history, weights=weights)  # type: ignore[arg-type]

    def remove(self, rows: list[int]) -> None:
        self._database.executemany("DELETE FROM blocks WHERE rowid = ?", [(row,) for row in rows])

    def files(self) -> set[str]:
        """The files of the folder that are ours, even if no manifest got to list them."""
        return {name for (name,) in self._database.execute("SELECT name FROM files")}

    def set_files(self, names: set[str]) -> None:
        self._database.execute("DELETE FROM files")
        self._database.executemany("INSERT INTO files VALUES (?)", [(name,) for name in names])
        self.commit()

    def commit(self) -> None:
        self._database.commit()
        self._committed = time.monotonic()

    def close(self) -> None:
        try:
            self.commit()
        finally:
            self._database.close()
