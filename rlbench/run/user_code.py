"""Sends the source of the user's own modules to workers, which import it afresh for each sweep.

cloudpickle.register_pickle_by_value would not do: an environment then pays wrong rewards if it sets
another module's variable, and fails if it holds a lock or imports a module inside a function.
"""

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
from typing import Any

from rlbench.engine.locations import file_of, own_modules

Modules = dict[str, tuple[Path, bytes]]  # each one's file and source, by name


def loaded_sources() -> Modules:
    files = {name: Path(file_of(module)) for name, module in own_modules().items()}
    return {
        name: (file, file.read_bytes())
        for name, file in files.items()
        if file.is_file() and name not in ("__main__", "__mp_main__")
    }


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self._sent: Modules = {}
        self._resident: set[str] = set()  # the modules that the worker had before any sweep
        self._installed_at = 0.0

    def install(self, sent: Modules) -> None:
        """Forgets the user's modules, which may have read old files, and any edited library."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
            self._resident = set(sys.modules)
        imported = sys.modules.keys() - self._resident
        edited = set(map(_package, filter(self._is_edited, imported)))
        edited -= set(map(_package, self._resident))  # they cannot go in part
        own = own_modules().keys() | self._sent.keys()
        for name in imported:
            if name in own or _package(name) in edited:
                sys.modules.pop(name, None)
        self._sent, self._installed_at = sent, time.time()
        importlib.invalidate_caches()

    def _is_edited(self, name: str) -> bool:
        with suppress(OSError):
            file = file_of(sys.modules.get(name))
            return bool(file) and Path(file).stat().st_mtime > self._installed_at
        return False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name in self._sent:
            # Under the driver's path, so that a shared disk gives it the files beside it.
            loader: Any = self  # the stubs still ask for load_module, which Python has dropped
            return importlib.util.spec_from_file_location(name, self._sent[name][0], loader=loader)
        if any(known.startswith(f"{name}.") for known in self._sent):  # a namespace package
            found = importlib.machinery.PathFinder.find_spec(name, path)
            return found or importlib.machinery.ModuleSpec(name, None, is_package=True)
        return None

    def is_package(self, name: str) -> bool:
        return self._sent[name][0].name == "__init__.py"

    def exec_module(self, module: ModuleType) -> None:
        file, source = self._sent[module.__name__]
        lines = importlib.util.decode_source(source).splitlines(keepends=True)
        linecache.cache[str(file)] = (len(source), None, lines, str(file))
        exec(compile(source, file, "exec"), vars(module))


def _package(module: str) -> str:
    return module.partition(".")[0]


install = _Importer().install
