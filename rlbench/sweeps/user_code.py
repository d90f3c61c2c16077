"""Carries the user's own modules to workers that lack them."""

import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from rlbench.engine.user.locations import is_own_file, own_modules


class Source(NamedTuple):
    path: str
    text: bytes


def _file(module: Any) -> Path | None:
    # Not getattr, which would make a lazy module load.
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return Path(file) if isinstance(file, str) else None


def loaded_sources() -> dict[str, Source]:
    """The user's modules that this process has imported, by name."""
    files = {name: _file(module) for name, module in list(sys.modules.items())}
    return {
        name: Source(str(file), file.read_bytes())
        for name, file in files.items()
        if file and is_own_file(str(file)) and file.exists()
        if name not in ("__main__", "__mp_main__")
    }


def install(sources: dict[str, Source]) -> None:
    """Lets a worker import these afresh: what an earlier sweep imported may have read old files."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
        _FINDER.resident = set(sys.modules)
    imported = set(sys.modules) - _FINDER.resident
    changed = {name.partition(".")[0] for name in imported if _has_changed(sys.modules.get(name))}
    changed -= {name.partition(".")[0] for name in _FINDER.resident}  # they cannot go in part
    libraries = {name for name in imported if name.partition(".")[0] in changed}
    for stale in (own_modules().keys() & imported) | libraries | _FINDER.loaded:
        sys.modules.pop(stale, None)
    _FINDER.sources, _FINDER.installed_at = sources, time.time()
    _FINDER.loaded.clear()
    importlib.invalidate_caches()


def _has_changed(module: Any) -> bool:
    """Since the last sweep began."""
    with suppress(OSError):
        return (file := _file(module)) is not None and file.stat().st_mtime > _FINDER.installed_at
    return False


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.resident: set[str] = set()  # the modules that the worker had before any sweep
        self.loaded: set[str] = set()
        self.installed_at = 0.0

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name in self.sources:
            # Under the driver's path, so that a shared disk gives it the files beside it.
            file = Path(self.sources[name].path)
            folders = [str(file.parent)] if file.name == "__init__.py" else None
            return importlib.util.spec_from_file_location(
                name, file, loader=self, submodule_search_locations=folders
            )
        if any(known.startswith(f"{name}.") for known in self.sources):  # a namespace package
            found = importlib.machinery.PathFinder.find_spec(name, path)
            return found or importlib.machinery.ModuleSpec(name, None, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        path, text = self.sources[module.__name__]
        self.loaded.add(module.__name__)
        lines = importlib.util.decode_source(text).splitlines(keepends=True)
        linecache.cache[path] = (len(text), None, lines, path)
        exec(compile(text, path, "exec"), vars(module))


_FINDER = _Finder()
