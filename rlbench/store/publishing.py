"""Swaps a folder's results for new ones, in steps that a later command can finish.

The new files wait in `ready`. The old ones leave for `outgoing`, manifest first, and the new ones
arrive, manifest last. So a folder with a manifest holds one whole sweep.
"""

import itertools
import json
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rlbench.configure.setting import name_of
from rlbench.errors import InputError
from rlbench.store.manifest import (
    MANIFEST,
    PRIVATE,
    Damaged,
    Manifest,
    checksum,
    is_data,
    is_inside,
    read_manifest,
    seeds_of,
    write_manifest,
)

STAMPS = f"{PRIVATE}/stamps.json"  # each file's size and time, to tell if someone changed it
REPLACING = f"{PRIVATE}/replacing"  # exists from overwrite=true until its tables are published

log = logging.getLogger(__name__)


def is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def foreign_error(path: Path, was: str = "was") -> InputError:
    return InputError(
        f"{path} {was} not written by rlbench, and would be replaced. "
        "Move it, or choose another out=."
    )


def _stamp(path: Path) -> list[int]:
    return [path.stat().st_size, path.stat().st_mtime_ns]


def _stamps(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / STAMPS).read_bytes()))
    return {}


def listing(folder: Path) -> Manifest:
    """The manifest or, if ours has been damaged, what the stamps tell of it."""
    try:
        return read_manifest(folder)
    except Damaged as error:
        stamps = _stamps(folder)
        if MANIFEST not in stamps:
            raise foreign_error(folder / MANIFEST, "is damaged, or was") from error
    files = [name for name in stamps if is_inside(name) and name != MANIFEST]
    return {"files": files, "settings": [], "is_damaged": True}


def listed_files(folder: Path, manifest: Manifest) -> tuple[set[str], set[str]]:
    """The manifest's files that are still as rlbench wrote them, and those changed since."""
    names = {name for name in manifest["files"] if is_plain_file(folder / name)}
    stamps = _stamps(folder)
    # The times of a copy say nothing.
    is_copy = stamps.get(MANIFEST) != _stamp(folder / MANIFEST) and "is_damaged" not in manifest
    checksums = manifest.get("checksums", {})
    changed = {
        name
        for name in names
        if stamps.get(name) != _stamp(folder / name)
        and (checksums[name] != checksum(folder / name) if name in checksums else not is_copy)
    }
    return names - changed, changed


def begin(folder: Path, staging: Path, manifest: Manifest, replaced: list[str]) -> None:
    """After this the swap is certain. `replaced` are the old files, in leaving order."""
    write_manifest(manifest, staging)
    names = [*manifest["files"], MANIFEST]
    stamps = {name: _stamp(staging / name) for name in names}
    (staging / PRIVATE).mkdir()
    (staging / STAMPS).write_text(json.dumps(stamps | {"/replaces": replaced}))
    for name in (*names, STAMPS):
        with (staging / name).open("r+b") as file:
            os.fsync(file.fileno())
    staging.replace(folder / PRIVATE / "ready")


def finish(folder: Path) -> None:
    """Does whatever is left of a swap, if one has begun."""
    ready, outgoing = folder / PRIVATE / "ready", folder / PRIVATE / "outgoing"
    if (ready / STAMPS).exists() and "/replaces" not in _stamps(ready):
        shutil.rmtree(ready)  # it is damaged, and the journal can give its files again
    if (ready / STAMPS).exists():
        for name in _stamps(ready)["/replaces"]:
            if is_plain_file(folder / name) and not (outgoing / name).exists():
                _move(folder / name, outgoing / name)
        _move(ready / STAMPS, folder / STAMPS)
    if (ready / MANIFEST).exists():
        files = [file.relative_to(ready) for file in ready.rglob("*") if file.is_file()]
        for name in sorted(files, key=lambda name: name == Path(MANIFEST)):
            if os.path.lexists(folder / name):
                raise foreign_error(folder / name)
            _move(ready / name, folder / name)
    if (outgoing / MANIFEST).exists() and not _is_extended(outgoing, folder):
        spares_previous = _finished(outgoing) < _finished(folder / PRIVATE / "previous")
        previous = _room_for(folder, "failed" if spares_previous else "previous")
        outgoing.replace(previous)
        log.info("The results that were in %s are now in %s.", folder, previous)
    for spent in (ready, outgoing):
        shutil.rmtree(spent, ignore_errors=True)
    if not os.path.lexists(folder / MANIFEST) and any(
        is_data(name) and (folder / name).is_file() for name in _stamps(folder)
    ):
        (folder / MANIFEST).touch()  # a deleted one is mended as a damaged one is


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _is_extended(old_folder: Path, folder: Path) -> bool:
    """Whether the new files hold all that the old ones do."""
    if not (folder / MANIFEST).exists():
        return False
    old, new = listing(old_folder), listing(folder)
    if "is_damaged" in old or (folder / REPLACING).exists():  # only the files themselves can tell
        data = [name for name in old["files"] if is_data(name) and (old_folder / name).is_file()]
        checksums = new.get("checksums", {})
        return all(checksum(old_folder / name) == checksums.get(name) for name in data)
    runs = {(name_of(entry["config"]), entry.get("version")): entry for entry in new["settings"]}
    for entry in old["settings"]:
        twin = runs.get((name_of(entry["config"]), entry.get("version")))
        if twin is None or twin.get("errors") not in (None, entry.get("errors")):
            return False
        if twin["seeds"] != entry["seeds"] and not np.isin(seeds_of(entry), seeds_of(twin)).all():
            return False
    return all(name in new["files"] for name in old["files"] if is_data(name))


def _finished(folder: Path) -> float:
    """The share of its runs that did not fail."""
    with suppress(InputError, OSError):
        settings = read_manifest(folder)["settings"]
        failed: int = sum(entry.get("failed", "errors" in entry) for entry in settings)
        return 1 - failed / sum(len(seeds_of(entry)) for entry in settings)
    return 0.0


def _room_for(folder: Path, copy: str) -> Path:
    """Deletes the earlier copy. If anything else is in its place, the next name is tried."""
    numbered = (f"{copy}-{number}" for number in itertools.count(2))
    places = (folder / PRIVATE / name for name in itertools.chain([copy], numbered))
    return next(filter(_vacate, places))


def _vacate(place: Path) -> bool:
    if place.is_dir() and not place.is_symlink():
        with suppress(InputError):  # no manifest, or someone else's
            unchanged, _ = listed_files(place, listing(place))
            for name in (*unchanged, MANIFEST):
                (place / name).unlink()
        (place / STAMPS).unlink(missing_ok=True)
        for directory, _folders, _files in os.walk(place, topdown=False):
            with suppress(OSError):  # not empty
                Path(directory).rmdir()
    return not os.path.lexists(place)
