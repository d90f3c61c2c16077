"""Carries the user's own modules to workers that lack them."""

import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from rlbench.engine.user.locations import is_own_file, own_modules


class Source(NamedTuple):
    path: str
    text: bytes


def _own_file(module: Any) -> Path | None:
    # Not getattr, which would make a lazy module load.
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return (
        Path(file) if isinstance(file, str) and is_own_file(file) and Path(file).exists() else None
    )


def loaded_sources() -> dict[str, Source]:
    """The user's modules that this process has imported, by name."""
    files = {name: _own_file(module) for name, module in list(sys.modules.items())}
    return {
        name: Source(str(file), file.read_bytes())
        for name, file in files.items()
        if file and name not in ("__main__", "__mp_main__")
    }


def install(sources: dict[str, Source]) -> None:
    """Lets a worker import these afresh: what an earlier sweep imported may have read old files."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
        _FINDER.resident = set(sys.modules)
    for stale in own_modules().keys() - _FINDER.resident | _FINDER.loaded:
        sys.modules.pop(stale, None)
    _FINDER.sources = sources
    _FINDER.loaded.clear()


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.resident: set[str] = set()  # the modules that the worker had before any sweep
        self.loaded: set[str] = set()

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
