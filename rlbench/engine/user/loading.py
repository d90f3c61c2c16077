"""Loads the function that `file.py:function` names."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from rlbench.engine.generators import import_torch_if_among, seeded_imports
from rlbench.engine.locations import LOADED, is_own_file, lines_of, located, own_modules, place
from rlbench.errors import InputError, suggest


class Loaded(NamedTuple):
    """A user's function, while its modules are still imported."""

    name: str  # in tables
    function: Callable[..., Any]
    files: list[str]  # that running its file brought in; none if it was given from Python


@contextmanager
def loaded(source: str | Callable[..., Any], name: str, key: str = "algo") -> Iterator[Loaded]:
    """From `file.py:function`, or from a function. Errors within the block name it."""
    try:
        if callable(source):
            yield Loaded(name, source, [])
        else:
            with _from_file(source) as found:
                yield Loaded(name, *found)
    except InputError as error:
        raise InputError(f"{key}={name}: {error}") from None


@contextmanager
def _from_file(name: str) -> Iterator[tuple[Callable[..., Any], list[str]]]:
    """The file runs as a script would, less its `__main__` part. What it imports from beside it is
    read afresh and forgotten afterwards, so that a long session sees every edit.
    """
    file, colon, function = name.rpartition(":")
    if not (colon and file.endswith(".py")):
        file, function = name, ""
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        beside = [other.name for other in path.parent.glob("*.py")]
        hint = suggest(path.name, beside) if beside else ""
        raise InputError(f"there is no file {file}. {hint}".strip())
    if LOADED in sys.modules:
        raise InputError('it starts rlbench itself. Put that under `if __name__ == "__main__":`.')
    with _importing_beside(path) as module:
        before = own_modules()
        _execute(path, module)
        imported = [
            vars(new).get("__file__") for n, new in own_modules().items() if n not in before
        ]
        yield _choose(module, function, file), [str(path), *filter(None, imported)]


@contextmanager
def _importing_beside(path: Path) -> Iterator[ModuleType]:
    def neighbours() -> list[str]:
        return [
            name
            for name, module in own_modules().items()
            if Path(vars(module).get("__file__") or next(iter(module.__path__))).is_relative_to(
                path.parent / name.partition(".")[0]
            )
            or vars(module).get("__file__") == str(path.with_name(f"{name}.py"))
        ]

    hidden = {name: sys.modules.pop(name) for name in neighbours()}
    module = sys.modules[LOADED] = ModuleType(LOADED)
    module.__file__ = str(path)
    # Python's own cache misses an edit within a second that keeps the file's size.
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    try:
        yield module
    finally:
        for name in (*neighbours(), LOADED):
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = usual


def _execute(path: Path, module: ModuleType) -> None:
    try:
        code = compile(path.read_bytes(), path, "exec", dont_inherit=True)
        import_torch_if_among(code.co_names)
        with seeded_imports():
            exec(code, vars(module))
    except SyntaxError as error:
        file = error.filename or str(path)
        where = place(file, error.lineno or 1, {file: lines_of(file)})
        raise InputError(f"{where}: {type(error).__name__}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
        sources = {file: lines_of(file) for file in files if is_own_file(file)}
        raise InputError(located(error, sources, path.name)) from None


def _choose(module: ModuleType, name: str, file: str) -> Callable[..., Any]:
    """Without a name, a file's only function."""
    defined = [
        key
        for key, value in vars(module).items()
        if callable(value) and not inspect.isclass(value) and inspect.getmodule(value) is module
    ]
    function = vars(module).get(name or (defined[0] if len(defined) == 1 else ""))
    if callable(function):
        return function  # type: ignore[no-any-return]
    if not defined:
        raise InputError(f"{file} defines no function.")
    problem = f"{file} has no function {name}" if name else f"name a function, as in {file}:NAME"
    raise InputError(f"{problem}. {suggest(name, defined)}")
