"""The user's own modules: hashing them, and carrying them to workers that lack them."""

import ast
import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from rlbench.engine.user.locations import is_own_file
from rlbench.sources import STARTED, digest

_PROCESS = uuid.uuid4().hex


class Source(NamedTuple):
    path: str
    text: bytes


def _own_file(module: Any) -> Path | None:
    # Not getattr, which would make a lazy module load.
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return (
        Path(file) if isinstance(file, str) and is_own_file(file) and Path(file).exists() else None
    )


def code_digest(values: Iterable[Any]) -> str:
    """Hashes the files that define these, and the user's own modules that those import."""
    hashes: dict[str, str] = {}
    waiting = [getattr(value, "__module__", None) or "" for value in values if callable(value)]
    while waiting:
        name = waiting.pop()
        module = sys.modules.get(name)
        spec = getattr(module, "__spec__", None) if module else _own_spec(name)
        file = Path(getattr(module, "__file__", None) or getattr(spec, "origin", None) or "")
        if name in hashes or not file.is_file():
            continue
        # A file saved since this process began may not be what it runs, so no other may reuse it.
        is_unsure = module and file.stat().st_mtime > STARTED
        hashes[name] = digest(file.read_bytes(), f"{_PROCESS} {id(spec)}" if is_unsure else "")
        if is_own_file(str(file)):
            waiting += filter(_own_spec, _imports(file, spec.parent if spec else None))
    return digest(*sorted(hashes.values()))


def _imports(file: Path, package: str | None) -> Iterator[str]:
    """Every name that may be a module which the file imports."""
    with suppress(SyntaxError, ImportError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _own_spec(name: str) -> importlib.machinery.ModuleSpec | None:
    """Finding a module imports its package, so a library's is ruled out first."""
    try:
        for part in (name.partition(".")[0], name):
            spec = importlib.util.find_spec(part)
            if spec is None or (spec.origin and not is_own_file(spec.origin)):
                return None
    except (ImportError, ValueError):
        return None
    return spec


def loaded_sources() -> dict[str, Source]:
    """The user's modules that this process has imported, by name."""
    files = {name: _own_file(module) for name, module in list(sys.modules.items())}
    return {
        name: Source(str(file), file.read_bytes())
        for name, file in files.items()
        if file and name not in ("__main__", "__mp_main__")
    }


def install(sources: dict[str, Source]) -> None:
    """Lets a worker import these, though it may have served other versions of them before."""
    if any(_FINDER.sources.get(name, source) != source for name, source in sources.items()):
        for stale in _FINDER.sources:  # any of them may hold on to the changed one
            sys.modules.pop(stale, None)
    _FINDER.sources |= sources
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}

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
        lines = importlib.util.decode_source(text).splitlines(keepends=True)
        linecache.cache[path] = (len(text), None, lines, path)
        exec(compile(text, path, "exec"), vars(module))


_FINDER = _Finder()
