"""The results folder. A file is replaced only if it has changed, and then atomically."""

import filecmp
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rlbench.analysis.check.baseline import BASELINE
from rlbench.errors import InputError, RunError
from rlbench.sources import digest
from rlbench.store.folder import locked
from rlbench.store.manifest import MANIFEST, checksum

STAMPS = "stamps.json"


class ResultsFolder:
    """Knows what made each set of files, so that only stale ones are made again.

    stamps.json can be committed: an entry changes only when its files do. When new code gives the
    same files, that is noted in .report/, which git ignores.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.private = path, path / ".report"

    def scratch(self, name: str) -> Path:
        """An empty folder on the same disk."""
        folder = self.private / "staging" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def is_fresh(self, key: str, inputs: str, files: Iterable[Path]) -> bool:
        stamp = {"inputs": inputs, "files": contents(files)}
        return any(_stamps(folder).get(key) == stamp for folder in (self.path, self.private))

    def stamp(self, key: str, inputs: str, files: Iterable[Path]) -> None:
        stamp = {"inputs": inputs, "files": contents(files)}
        are_new = _stamps(self.path).get(key, {}).get("files") != stamp["files"]
        for folder in [self.private] + [self.path] * are_new:
            staged = self.scratch(STAMPS) / STAMPS
            text = json.dumps(_stamps(folder) | {key: stamp}, indent=1, sort_keys=True)
            staged.write_text(text + "\n", encoding="utf-8", newline="\n")
            staged.replace(folder / STAMPS)


def contents(files: Iterable[Path]) -> str:
    return digest(*(checksum(file) if file.is_file() else "missing" for file in files))


def _stamps(folder: Path) -> dict[str, dict[str, str]]:
    with suppress(OSError, ValueError, TypeError, AttributeError):  # then all is made again
        return {key: dict(v) for key, v in json.loads((folder / STAMPS).read_bytes()).items()}
    return {}


def publish(staged: Path, folder: Path, index: str, old: Iterable[str]) -> None:
    """Move the staged files into the folder, the `index` that lists them last, and drop the old."""
    folder.mkdir(exist_ok=True)
    names = sorted((file.name for file in staged.iterdir()), key=lambda name: (name == index, name))
    for name in set(old).difference(names):
        (folder / name).unlink(missing_ok=True)
    for name in names:
        target = folder / name
        if not (target.is_file() and filecmp.cmp(staged / name, target, shallow=False)):
            (staged / name).replace(target)


def refuse_foreign(folder: Path) -> None:
    """An experiment's folder must be one that `report` made, or hold none of its file names."""
    with suppress(OSError, ValueError, AttributeError):
        if json.loads((folder / MANIFEST).read_bytes()).get("report"):
            return
    is_damaged = (folder / BASELINE).exists()  # only report writes one, and it writes it first
    clashes = [f for f in folder.glob("*") if f.suffix in (".csv", ".json", ".png", ".pdf", ".gz")]
    if folder.is_file() or (clashes and not is_damaged):
        raise InputError(
            f"{(clashes or [folder])[0]} was not written by report, and could be replaced. "
            "Move it, or choose another out=."
        )


@contextmanager
def open_results(path: Path) -> Iterator[ResultsFolder]:
    """Holds the folder's lock, waiting for any other report to finish with it."""
    results = ResultsFolder(path)
    is_ours = _stamps(path) or results.private.is_dir() or any(path.glob(f"*/{BASELINE}"))
    if os.path.lexists(path / STAMPS) and not is_ours:
        raise InputError(f"{path / STAMPS} is damaged, or was not written by report. Move it.")
    with ExitStack() as stack:
        try:
            results.private.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(results.private / "lock", path))
            (results.private / ".gitignore").write_text("*\n")
        except OSError as error:
            raise InputError(f"Cannot write to out={path}: {error.strerror}.") from None
        stack.callback(shutil.rmtree, results.private / "staging", ignore_errors=True)
        try:
            yield results
        except OSError as error:
            raise RunError(f"Cannot write to {path}: {error.strerror or error}.") from None
