"""An output folder. Only files that rlbench wrote are ever replaced, and each one atomically.

`.rlbench/` holds the lock, the journal, files being written, and one previous copy.
"""

import errno
import logging
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import numpy as np

from rlbench.arrays import Ints
from rlbench.configure.setting import name_of
from rlbench.errors import InputError, RunError
from rlbench.store import publishing
from rlbench.store.journal import Journal
from rlbench.store.manifest import MANIFEST, PRIVATE, Manifest, seeds_of
from rlbench.store.publishing import REPLACING, STAMPS, foreign_error

_OF_THE_DISK = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_PERM")

log = logging.getLogger(__name__)


class _Contents:
    """What is in a folder now. Refuses one where a `needed` name is someone else's."""

    def __init__(self, path: Path, needed: Sequence[str]) -> None:
        self.path = path
        self.manifest: Manifest | None = None
        self.unchanged: set[str] = set()
        self.changed: set[str] = set()
        if os.path.lexists(path / MANIFEST):
            if not publishing.is_plain_file(path / MANIFEST):
                raise foreign_error(path / MANIFEST)
            self.manifest = publishing.listing(path)
            if self.manifest.get("report"):
                raise InputError(f"Only `report` writes to {path}. Choose another out=.")
            self.unchanged, self.changed = publishing.listed_files(path, self.manifest)
        for name in needed:
            if self.is_taken(name) and name not in self.changed:
                raise foreign_error(path / name)
            parent = (path / name).parent
            if parent != path and os.path.lexists(parent) and not parent.is_dir():
                raise foreign_error(parent)

    def is_taken(self, name: str) -> bool:
        return name not in self.unchanged and os.path.lexists(self.path / name)

    def free_name(self, wanted: Path) -> str:
        name, number = wanted.as_posix(), 1
        while self.is_taken(name):
            number += 1
            name = wanted.with_stem(f"{wanted.stem}-{number}").as_posix()
        return name


class Folder:
    def __init__(self, path: Path, needed: Sequence[str], journal: Journal) -> None:
        self.path, self.journal, self._needed = path, journal, set(needed)
        self.staging = path / PRIVATE / "staging"
        manifest = _Contents(path, needed).manifest
        self.stored = None if "is_damaged" in (manifest or ()) else manifest
        self._replacing = path / REPLACING

    def start_afresh(self) -> None:
        """Forgets the stored runs. Until new tables are published, the old ones protect nothing."""
        self._replacing.touch()
        self.journal.remove([block.row for block in self.journal.index()])

    def refuse_dropping(self, planned: dict[str, Ints]) -> None:
        """`planned` is the new sweep's seeds by setting name."""
        stored = [(block.setting, block.seeds) for block in self.journal.index()]
        for entry in (
            self.stored["settings"] if self.stored and not self._replacing.exists() else ()
        ):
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

    def staged(self) -> list[Path]:
        return [file for file in sorted(self.staging.rglob("*")) if file.is_file()]

    def publish(self, manifest: Manifest) -> None:
        """Move the staged files into place, and list them in the manifest."""
        now = _Contents(self.path, sorted(self._needed))
        for name in now.changed & self._needed:
            kept = now.free_name(Path(name).with_stem(f"{Path(name).stem}-edited"))
            (self.path / name).replace(self.path / kept)
            log.warning("%s had been changed, and is kept as %s.", self.path / name, kept)
        manifest["files"] = []
        for file in self.staged():
            manifest["files"].append(now.free_name(file.relative_to(self.staging)))
            file.replace(self.staging / manifest["files"][-1])
        replaced = [MANIFEST, *sorted(now.unchanged), STAMPS] if now.manifest else []
        publishing.begin(self.path, self.staging, manifest, replaced)
        publishing.finish(self.path)
        self._replacing.unlink(missing_ok=True)


@contextmanager
def open_folder(path: Path, needed: Sequence[str] = ()) -> Iterator[Folder]:
    """Holds the folder's lock, waiting for any other command to finish with it.

    `needed` are the files that must have their own names. Others get a number if theirs is taken.
    """
    private = path / PRIVATE
    with ExitStack() as stack:
        try:
            _refuse_before_adding(path, needed)
            private.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(private / "lock", path))
            tempfile.TemporaryFile(dir=path).close()
            shutil.rmtree(private / "staging", ignore_errors=True)
            (private / ".gitignore").write_text("*\n")
            publishing.finish(path)
            journal = _open_journal(private / "journal.sqlite")
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot write to out={path}: {_reason(error)}.") from None
        try:
            yield Folder(path, needed, journal)
        except BrokenPipeError:  # of the terminal's output
            raise
        except (OSError, sqlite3.Error) as error:
            raise RunError(f"Cannot write to {path}: {_reason(error)}.") from None
        finally:
            shutil.rmtree(private / "staging", ignore_errors=True)
            with suppress(sqlite3.Error):
                journal.close()


def locked(file: Path, folder: Path) -> AbstractContextManager[object]:
    try:
        return _acquired(filelock.FileLock(file, fallback_to_soft=False), folder)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise
    # The file system has no locks, so the lock is a file's existence.
    return _acquired(filelock.SoftFileLock(file.with_suffix(".soft")), folder)


def _acquired(lock: filelock.BaseFileLock, folder: Path) -> AbstractContextManager[object]:
    try:
        return lock.acquire(blocking=False)
    except filelock.Timeout:
        is_soft = isinstance(lock, filelock.SoftFileLock)  # it can outlive its command
        advice = f" If none is running, delete {lock.lock_file}." * is_soft
        log.log(
            logging.WARNING if is_soft else logging.INFO,
            "Waiting for another command to finish with %s.%s",
            folder,
            advice,
        )
        return lock.acquire()


def _refuse_before_adding(path: Path, needed: Sequence[str]) -> None:
    """Leaves no trace in someone else's folder. Ours can be judged only under its lock."""
    if not (path / PRIVATE).exists():
        try:
            _Contents(path, needed)
        except InputError:
            if not (path / PRIVATE).exists():
                raise


def _open_journal(path: Path) -> Journal:
    try:
        return Journal(path)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(_OF_THE_DISK):
            raise
        path.unlink()  # it only saves time, as its runs can be made again
        return Journal(path)


def _reason(error: Exception) -> str:
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR_WRITE")):
        return "the disk is full, or failing"
    if isinstance(error, FileExistsError):
        return f"{error.filename} is not a folder"
    return getattr(error, "strerror", None) or str(error)
