"""manifest.json: what a folder holds, and what made it."""

import json
import os
import platform
import subprocess
import zlib
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from rlbench.arrays import Ints
from rlbench.engine.keys import MAX_RUNS
from rlbench.errors import InputError
from rlbench.families import FAMILIES
from rlbench.sources import ROOT, digest, fingerprint

FORMAT = 2
MANIFEST = "manifest.json"
PRIVATE = ".rlbench"  # beside it: the lock, the journal and files on their way in or out
Manifest = dict[str, Any]

# Everything that can change a number. Read once, to describe the code that this process runs.
CODE = fingerprint(
    "*.py",
    *(
        f"{part}/**/*.py"
        for part in (
            "algorithms",
            "engine",
            "envs",
            "exact",
            "families",
            "configure",
            "run",
            "store",
        )
    ),
)
_NUMERIC_PACKAGES = ["numpy", "numba", "scipy", "gymnasium"]
_NUMERIC_PACKAGES += [package for family in FAMILIES for package in family.packages]


@cache
def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def code_identity() -> dict[str, str | None]:
    """Runs are reused, and workers trusted, only under the same code and numeric libraries."""
    return {"rlbench": CODE} | {package: _version(package) for package in _NUMERIC_PACKAGES}


@cache
def code_version() -> str:
    return digest(*map(str, code_identity().values()))


@cache
def provenance() -> Manifest:
    packages = ("rlbench", *_NUMERIC_PACKAGES, "pandas", "hydra-core", "joblib")
    versions = {package: version for package in packages if (version := _version(package))}
    return {
        "fingerprint": CODE,
        "commit": _commit(),
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version(), **versions},
    }


def _commit() -> str | None:
    """Of rlbench itself: from its checkout, or from what pip noted when installing from git."""
    try:
        if (ROOT / ".git").exists():
            command = ["git", "-C", str(ROOT), "rev-parse", "HEAD"]
            return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
        origin = json.loads(metadata.distribution("rlbench").read_text("direct_url.json") or "{}")
    except OSError, metadata.PackageNotFoundError:
        return None
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit


def seed_ranges(seeds: Ints) -> list[list[int]]:
    """Ascending seeds as [start, stop) pairs."""
    if seeds[-1] - seeds[0] < len(seeds):
        return [[int(seeds[0]), int(seeds[-1]) + 1]]
    breaks = np.flatnonzero(np.diff(seeds) != 1) + 1
    return [[int(part[0]), int(part[-1]) + 1] for part in np.split(seeds, breaks)]


def seeds_of(entry: Manifest) -> Ints:
    """The seeds of one of a manifest's `settings`."""
    return np.concatenate([np.arange(start, stop) for start, stop in entry["seeds"]])


def axis_of(entry: Manifest) -> str:
    """Of one of a manifest's `settings`. Format 1 did not say."""
    return str(entry.get("axis") or ("episode" if "episodes" in entry["config"] else "step"))


def relative(path: str | Path, start: Path) -> str:
    """Relative, so that a folder kept in a repository means the same in every clone."""
    try:
        return Path(os.path.relpath(Path(path).resolve(), start.resolve())).as_posix()
    except ValueError:  # on another drive
        return str(Path(path).resolve())


def network_file(setting: int) -> str:
    return f"networks/{setting}.safetensors"


def is_data(name: str) -> bool:
    """Whether a file holds numbers, rather than a picture of them."""
    return name.endswith((".csv", ".csv.gz", ".safetensors"))


def checksum(path: Path) -> str:
    """Shows an edit. Carriage returns do not count, since git may add them on checkout."""
    total = 0
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            total = zlib.crc32(chunk.replace(b"\r", b""), total)
    return f"{total:08x}"


def _seal(manifest: Manifest) -> str:
    """A checksum of the parts that say what the tables hold, however the JSON is laid out."""
    parts = [manifest[key] for key in ("files", "checksums", "columns", "grids", "options")]
    for entry in manifest["settings"]:
        parts.append([entry.get(key) for key in ("config", "seeds", "grid", "errors", "failed")])
    return digest(json.dumps(parts, default=repr, sort_keys=True))


def write_manifest(manifest: Manifest, folder: Path) -> None:
    """Also notes the checksums of the data among its `files`, which must be in `folder` by now."""
    data = [name for name in manifest["files"] if is_data(name) and (folder / name).is_file()]
    manifest["checksums"] = {name: checksum(folder / name) for name in data}
    manifest["seal"] = _seal(manifest)

    # A line for each setting: readable, and far quicker than `indent`.
    def line(value: Any) -> str:
        return json.dumps(value, default=repr)

    entries = {key: line(value) for key, value in manifest.items() if key != "settings"}
    entries["settings"] = "[\n  " + ",\n  ".join(map(line, manifest["settings"])) + "\n ]"
    body = ",\n".join(f' "{key}": {value}' for key, value in entries.items())
    (folder / MANIFEST).write_text(f"{{\n{body}\n}}\n", encoding="utf-8", newline="\n")


class Damaged(InputError):
    """A manifest that cannot be read."""


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        if (folder / PRIVATE).is_dir():
            raise InputError(f"The sweep in {folder} is unfinished. Run its command again.")
        raise InputError(f"{folder} holds no results: there is no {MANIFEST} in it.")
    try:
        manifest: Manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{folder} has format {manifest['format']}. Upgrade rlbench to open it."
            )
        _require_shape(manifest)
        if not all(map(is_inside, manifest["files"])):
            raise InputError(f"{path} is damaged: it lists a file outside its folder.")
        if "seal" in manifest and manifest["seal"] != _seal(manifest):
            raise ValueError
    except InputError:
        raise
    except ValueError, LookupError, TypeError, AttributeError:
        advice = " Run its command again." * (folder / PRIVATE).is_dir()
        raise Damaged(f"{path} is damaged, or was not written by rlbench.{advice}") from None
    return manifest


def is_inside(name: str) -> bool:
    return not (Path(name).anchor or ".." in Path(name).parts or "\0" in name)


def _require_shape(manifest: Manifest) -> None:
    """Raises if a part that is read later is missing, or of another kind."""
    settings, columns, grids = manifest["settings"], manifest["columns"], manifest["grids"]
    configs = [entry["config"] for entry in settings]
    pairs = [pair for entry in settings for pair in entry["seeds"]]
    keys, required = set(columns), {"algo", "env"}
    is_right = (
        all(isinstance(name, str) for name in (*manifest["files"], *columns))
        and required <= keys <= {key for config in configs for key in config}
        and all(
            required <= config.keys() and entry["seeds"]
            for config, entry in zip(configs, settings, strict=True)
        )
        and all(
            type(start) is type(stop) is int and 0 < stop - start <= MAX_RUNS
            for start, stop in pairs
        )
        and all(isinstance(entry.get("errors", {}), dict) for entry in settings)
        and all(entry["grid"] in grids for entry in settings if "grid" in entry)
        and all(grid.keys() == {"rows", "cells", "moves", "wind"} for grid in grids.values())
        and isinstance(manifest["checksums"], dict)
        and manifest["options"].keys() >= {"raw", "log_updates"}
    )
    if not is_right:
        raise ValueError


def verified(folder: Path, manifest: Manifest, name: str) -> Path:
    """One of the folder's files, unless it differs from what rlbench wrote."""
    path, expected = folder / name, manifest["checksums"].get(name)
    if expected and path.is_file() and checksum(path) != expected:
        raise InputError(
            f"{path} has been edited or cut short since it was written. "
            "Run its command again, or read it with pandas."
        )
    return path
