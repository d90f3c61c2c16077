"""Tells a user's code from installed code, and says where in it something went wrong."""

import linecache
import re
import site
import sys
import sysconfig
import traceback
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.machinery import NamespaceLoader
from pathlib import Path
from types import ModuleType

from rlbench.sources import PACKAGE

LOADED = "rlbench_user_file"  # the module that `algo=FILE.py` runs as, wherever the file lies

Sources = Mapping[str, Sequence[str]]  # the lines of each of the user's files or notebook cells


class AlgorithmError(Exception):
    """A user's function failed. The message has their file and line."""


@cache
def _installed() -> tuple[Path, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return (PACKAGE, *(Path(folder).resolve() for folder in folders))


@cache
def is_own_folder(folder: str) -> bool:
    path = Path(folder).resolve()
    is_installed = any(map(path.is_relative_to, _installed()))
    return not is_installed and not {"site-packages", "dist-packages"} & set(path.parts)


def is_own_file(file: str) -> bool:
    return file.endswith(".py") and is_own_folder(file.replace("\\", "/").rpartition("/")[0])


def file_of(module: object) -> str:
    # Not getattr, which would make a lazy module load.
    return str(vars(module).get("__file__") or "") if type(module) is ModuleType else ""


def own_modules() -> dict[str, ModuleType]:
    """The imported modules that are neither installed nor part of Python."""

    def is_own(module: ModuleType) -> bool:
        if isinstance(vars(module).get("__loader__"), NamespaceLoader):  # no __init__.py
            return any(map(is_own_folder, module.__path__))
        return is_own_file(file_of(module)) or vars(module).get("__name__") == LOADED

    return {
        name: module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and is_own(module) and module.__name__ == name
    }


def lines_of(file: str) -> list[str]:
    linecache.checkcache(file)
    return linecache.getlines(file)


def place(file: str, line: int, sources: Sources) -> str:
    """Such as "my_td.py, line 4 (`V[s] += 1`)"."""
    is_cell = file.startswith("<") or Path(file).stem.isdigit()
    text = "".join(sources.get(file, ())[line - 1 : line]).strip()
    return (
        ("" if is_cell else f"{Path(file).name}, ") + f"line {line}" + f" (`{text}`)" * bool(text)
    )


def located(error: BaseException, sources: Sources, fallback: str) -> str:
    """The error in one line, after the last line of the user's that led to it."""
    frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    own = [frame for frame in frames if frame[0] in sources]
    reason = str(error).strip().partition("\n")[0]
    # Without NumPy's numbers, so that one mistake reads the same for every seed.
    if match := re.fullmatch(
        r"index (\d+) is out of bounds for (axis \d+) with size (\d+)", reason
    ):
        reason = f"an index is {'one ' * (match[1] == match[3])}past the end of {match[2]}"
    where = place(*own[-1], sources) if own else fallback
    return f"{where}: {type(error).__name__}" + f": {reason}" * bool(reason)
