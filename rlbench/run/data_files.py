"""The data files that a user's code opens. A change to one may show in only a few of its runs."""

import os
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from rlbench.engine.block import Runner
from rlbench.engine.locations import is_own_folder
from rlbench.store.manifest import checksum

_recordings: list[set[str]] = []


def data_versions(runners: Sequence[Runner]) -> list[str]:
    """For each runner, the checksums of what its user's code reads in a few episodes."""
    known: dict[Hashable, list[str]] = {}
    versions = []
    for runner in runners:
        found = []
        for code, sample in runner.samples().items():
            variant = code, runner.learner[1]  # a key of its own may name the file
            if variant not in known:
                known[variant] = sorted(map(checksum, _read_by(sample)))
            found += known[variant]
        versions.append(" ".join(found))
    return versions


def _read_by(work: Callable[[], object]) -> list[Path]:
    _listen()
    names: set[str] = set()
    _recordings.append(names)
    try:
        work()
    finally:
        _recordings.pop()
    files = (Path(name).resolve() for name in names if not name.endswith((".py", ".pyc")))
    # The files of /proc and the like have no size.
    return [f for f in files if f.is_file() and f.stat().st_size and is_own_folder(str(f.parent))]


@cache
def _listen() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if _recordings and event == "open":
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                _recordings[-1].add(os.fsdecode(path))

    sys.addaudithook(note)
