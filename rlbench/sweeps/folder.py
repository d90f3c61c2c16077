"""An output folder. Only files that rlbench wrote are ever replaced, and each one atomically.

`.rlbench/` holds the lock, the journal, files being written, and one previous copy.
"""

import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import numpy as np

from rlbench.arrays import Ints
from rlbench.errors import InputError, RunError
from rlbench.sweeps.journal import Journal
from rlbench.sweeps.manifest import MANIFEST, Manifest, read_manifest, seeds_of, write_manifest
from rlbench.sweeps.setting import name_of

log = logging.getLogger(__name__)


class Folder:
    def __init__(self, path: Path, journal: Journal) -> None:
        self.path, self.journal = path, journal
        self.staging = path / ".rlbench" / "staging"
        self.previous = path / ".rlbench" / "previous"
        self.stored = read_manifest(path) if (path / MANIFEST).exists() else None
        self._ours = journal.files() | ({MANIFEST, *self.stored["files"]} if self.stored else set())

    def is_foreign(self, name: str) -> bool:
        return name not in self._ours and os.path.lexists(self.path / name)

    def refuse_foreign(self, names: list[str]) -> None:
        for name in filter(self.is_foreign, names):
            raise InputError(
                f"{self.path / name} was not written by rlbench, and would be replaced. "
                "Move it, or choose another out=."
            )

    def refuse_dropping(self, planned: dict[str, Ints]) -> None:
        """`planned` is the new sweep's seeds by setting name."""
        stored = [(name, seeds) for _, name, _, _, seeds in self.journal.index()]
        for entry in self.stored["settings"] if self.stored else ():
            stored.append((name_of(entry["config"]), seeds_of(entry)))
        for name, seeds in stored:
            kept = planned.get(name, np.array([-1]))
            missing = seeds[kept[np.minimum(kept.searchsorted(seeds), len(kept) - 1)] != seeds]
            if len(missing):
                shown = " ".join(part for part in name.split() if not part.endswith("=null"))
                raise InputError(
                    f"{self.path} holds runs that this sweep would drop, such as seed "
                    f"{missing[0]} of {shown}. Choose another out=, or add overwrite=true."
                )

    def stage(self) -> Path:
        """An empty folder to write the new files in."""
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()
        return self.staging

    def publish(self, manifest: Manifest) -> None:
        """Move the staged files into place. The manifest leaves first and returns last."""
        staged = [file for file in sorted(self.staging.rglob("*")) if file.is_file()]
        names = [self._free_name(file.relative_to(self.staging)) for file in staged]
        manifest["files"] = names
        write_manifest(manifest, self.staging)
        for file in (*staged, self.staging / MANIFEST):
            with file.open("r+b") as handle:
                os.fsync(handle.fileno())
        self.journal.set_files(self._ours | {MANIFEST, *names})

        if self.stored and not _extends(manifest, self.stored):
            shutil.rmtree(self.previous, ignore_errors=True)
            _move(self.path / MANIFEST, self.previous / MANIFEST)
            log.info("The results that were in %s are now in %s.", self.path, self.previous)
        if not (self.path / MANIFEST).exists() and (self.previous / MANIFEST).exists():
            for name in read_manifest(self.previous)["files"]:  # also after an interrupted move
                if (self.path / name).exists() and not (self.previous / name).exists():
                    _move(self.path / name, self.previous / name)
        for name in (MANIFEST, *self._ours.difference(names)):
            (self.path / name).unlink(missing_ok=True)
        for file, name in zip(staged, names, strict=True):
            _move(file, self.path / name)
        _move(self.staging / MANIFEST, self.path / MANIFEST)
        self.journal.set_files({MANIFEST, *names})

    def _free_name(self, wanted: Path) -> str:
        name, number = wanted.as_posix(), 1
        while self.is_foreign(name):
            number += 1
            name = wanted.with_stem(f"{wanted.stem}-{number}").as_posix()
        return name


def _extends(new: Manifest, old: Manifest) -> bool:
    """Whether the new files hold all that the old ones do."""
    runs = {(name_of(entry["config"]), entry["version"]): entry for entry in new["settings"]}
    for entry in old["settings"]:
        twin = runs.get((name_of(entry["config"]), entry["version"]))
        if twin is None or not (
            twin["seeds"] == entry["seeds"] or np.isin(seeds_of(entry), seeds_of(twin)).all()
        ):
            return False
    return all(name in new["files"] for name in old["files"] if name.endswith(".csv"))


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


@contextmanager
def open_folder(path: Path) -> Iterator[Folder]:
    """Holds the folder's lock, waiting for any other command to finish with it."""
    private = path / ".rlbench"
    with ExitStack() as stack:
        try:
            if (path / MANIFEST).exists() and not private.exists():
                read_manifest(path)  # refuse someone else's folder before adding to it
            private.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(private / "lock")
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except filelock.Timeout:
                log.info("Waiting for another command to finish with %s.", path)
                stack.enter_context(lock.acquire())
            (private / ".gitignore").write_text("*\n")
            journal = _open_journal(private / "journal.sqlite")
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot write to out={path}: {_reason(error)}.") from None
        stack.callback(shutil.rmtree, private / "staging", ignore_errors=True)
        try:
            yield Folder(path, journal)
            journal.commit()
        except (OSError, sqlite3.Error) as error:
            raise RunError(f"Cannot write to {path}: {_reason(error)}.") from None
        finally:
            with suppress(sqlite3.Error):
                journal.close()


def _open_journal(path: Path) -> Journal:
    try:
        return Journal(path)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            raise
        path.unlink()  # it only saves time, as its runs can be made again
        return Journal(path)


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
