"""Finished blocks, kept in SQLite so that a sweep can go on after any interruption."""

import sqlite3
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from rlbench.arrays import Ints
from rlbench.engine.block import Block

_ARRAYS = ("seeds", "status", "scores", "curve_sums", "value_sums", "late_extremes")
_IF_KEPT = ("history", "values")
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
_FIELDS = ("setting", "version", "raw", "seeds", "arrays")  # the last begins with their checksum


class Stored(NamedTuple):
    row: int
    setting: str
    version: str
    has_history: bool
    seeds: Ints


def _checksum(*parts: bytes | memoryview) -> bytes:
    total = 0
    for part in parts:
        total = zlib.crc32(part, total)
    return total.to_bytes(4)


class Journal:
    """`setting` is a setting's name; `version` covers the code and inputs that ran it."""

    def __init__(self, path: Path) -> None:
        # The folder's lock is held, so SQLite needs none: some file systems do not have its kind.
        vfs = "win32-none" if sys.platform == "win32" else "unix-none"
        self._database = sqlite3.connect(f"{path.resolve().as_uri()}?vfs={vfs}", uri=True)
        try:
            self._database.executescript(_SCHEMA)
            if self._database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("the journal is damaged")
            self.remove(list(self._damaged_rows()))
        except sqlite3.Error, UnicodeDecodeError:
            self.close()
            raise

    def _damaged_rows(self) -> Iterator[int]:
        fields = ", ".join(f"IFNULL(CAST({name} AS BLOB), x'')" for name in _FIELDS)
        types = "typeof(setting) || typeof(version) || typeof(raw) || typeof(seeds)"
        query = f"SELECT rowid, {types} || typeof(arrays), {fields} FROM blocks"
        for row, found, *values, data in self._database.execute(query):
            is_whole = data[:4] == _checksum(*values, memoryview(data)[4:])
            if not is_whole or found != "texttextintegerblobblob":
                yield row

    def index(self) -> Iterator[Stored]:
        query = "SELECT rowid, setting, version, raw, seeds FROM blocks"
        for row, setting, version, raw, seeds in self._database.execute(query).fetchall():
            yield Stored(row, setting, version, bool(raw), np.frombuffer(seeds, "<i8"))

    def add(self, setting: str, version: str, block: Block) -> int:
        arrays = {name: getattr(block, name) for name in (*_ARRAYS, *_IF_KEPT)}
        arrays |= {f"weights.{name}": array for name, array in block.weights.items()}
        arrays["seconds"] = np.array([block.seconds])
        arrays["witness"] = np.frombuffer(block.witness.encode(), np.uint8)
        data = safetensors.numpy.save(
            {
                name: np.ascontiguousarray(array)
                for name, array in arrays.items()
                if array is not None
            }
        )
        seeds, raw = block.seeds.astype("<i8").tobytes(), int(block.history is not None)
        checksum = _checksum(setting.encode(), version.encode(), b"%d" % raw, seeds, data)
        with self._database:
            row = self._database.execute(
                "INSERT INTO blocks VALUES (?, ?, ?, ?, ?)",
                (setting, version, raw, seeds, checksum + data),
            ).lastrowid
        assert row is not None
        return row

    def read(self, row: int) -> Block:
        query = "SELECT substr(arrays, 5) FROM blocks WHERE rowid = ?"
        arrays = safetensors.numpy.load(self._database.execute(query, (row,)).fetchone()[0])
        kept = {name: arrays.pop(name, None) for name in _IF_KEPT}
        witness = arrays.pop("witness").tobytes().decode()
        fields = {name: arrays.pop(name) for name in _ARRAYS}
        fields["seconds"] = arrays.pop("seconds").item()
        weights = {name.removeprefix("weights."): array for name, array in arrays.items()}
        return Block(**fields, **kept, weights=weights, witness=witness)  # type: ignore[arg-type]

    def remove(self, rows: list[int]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM blocks WHERE rowid = ?", zip(rows))

    def close(self) -> None:
        self._database.close()
