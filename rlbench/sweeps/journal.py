"""Finished blocks, kept in SQLite so that a sweep can go on after any interruption."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy

from rlbench.arrays import Ints
from rlbench.engine.block import Block

_ARRAYS = ("seeds", "status", "scores", "curve_sums", "value_sums", "history")
# With a write-ahead log, a commit does not wait for the disk, so every block can have its own.
# Exclusive locking keeps that log from needing shared memory, which network disks lack.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS blocks
    (setting TEXT, version TEXT, raw INTEGER, seeds BLOB, arrays BLOB);
"""


class Journal:
    """`setting` is a setting's name; `version` covers the code and inputs that ran it."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        try:
            self._database.executescript(_SCHEMA)
            if self._database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("the journal is damaged")
        except sqlite3.Error:
            self.close()
            raise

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
        with self._database:
            row = self._database.execute(
                "INSERT INTO blocks VALUES (?, ?, ?, ?, ?)",
                (setting, version, block.history is not None, seeds, data),
            ).lastrowid
        assert row is not None
        return row

    def read(self, row: int) -> Block:
        query = "SELECT arrays FROM blocks WHERE rowid = ?"
        arrays = safetensors.numpy.load(self._database.execute(query, (row,)).fetchone()[0])
        history = arrays.pop("history", None)
        fields = {name: arrays.pop(name) for name in _ARRAYS[:-1]}
        weights = {name.removeprefix("weights."): array for name, array in arrays.items()}
        return Block(**fields, history=history, weights=weights)  # type: ignore[arg-type]

    def remove(self, rows: list[int]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM blocks WHERE rowid = ?", zip(rows))

    def close(self) -> None:
        self._database.close()
