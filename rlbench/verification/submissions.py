"""From the files, folders and patterns that were named, to the functions to verify."""

import ast
import glob
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rlbench.configure.plan import is_own_algorithm
from rlbench.engine.keys import spelled
from rlbench.errors import InputError

Source = str | os.PathLike[str] | Callable[..., Any]

_USAGE = "Name your function, as in: verify algo=my_td.py:learn against=td0"


def find_sources(given: Source | Iterable[Source]) -> tuple[list[Any], bool]:
    """Each as `FILE.py`, `FILE.py:FUNCTION` or a function, and whether just one was asked for."""
    if callable(given):
        return [given], True
    if isinstance(given, str | os.PathLike):
        word = os.fspath(given)
        found = _expanded(word)
        return found, found == [word]
    if not isinstance(given, Iterable):
        raise InputError(_USAGE)
    sources = [source for each in given for source in find_sources(each)[0]]
    if not sources:
        raise InputError(_USAGE)
    return list(dict.fromkeys(sources)), False


def name_of(source: Any) -> str:
    return spelled(getattr(source, "func", source))


def _expanded(word: str) -> list[str]:
    file, function = re.fullmatch(r"(.*?)(:\w*)?", word, re.S).groups("")  # type: ignore[union-attr]
    file = os.path.expanduser(file)  # noqa: PTH111, as Path would rewrite the rest
    if os.path.isdir(file):  # noqa: PTH112, as Path's can raise
        file = str(Path(glob.escape(file), "*.py"))
    elif os.path.exists(file) and is_own_algorithm(word):  # noqa: PTH110
        return [word]
    elif "," in word:
        parts = (part.strip() for part in word.strip("[]").split(","))
        return list(dict.fromkeys(each for part in parts if part for each in _expanded(part)))
    if not re.search(r"[*?[]", file):
        if not is_own_algorithm(word):
            raise InputError(f"{word or 'algo='} is no Python file. {_USAGE}")
        return [word]
    matches = sorted(glob.glob(file, recursive=True))  # noqa: PTH207, as it may be absolute
    if files := [match + function for match in matches if match.endswith(".py")]:
        return files
    raise InputError(f"No Python file matches {word}.")


def with_function(source: Any, against: str | None) -> Any:
    """`FILE.py:FUNCTION`, if the file leaves no doubt. Otherwise loading it says what is wrong."""
    if callable(source) or not source.endswith(".py"):
        return source
    try:
        tree = ast.parse(Path(source).expanduser().read_bytes())
    except OSError, SyntaxError, ValueError:
        return source
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    if len(functions) == 1:
        return source

    def learns(node: ast.FunctionDef) -> bool:
        names = [each.arg.lower() for each in (*node.args.posonlyargs, *node.args.args)]
        return any("env" in name for name in names) or (len(names) > 4 and names[0][0] == "v")

    def is_outermost(node: ast.FunctionDef) -> bool:
        others = (each for other in functions if other is not node for each in ast.walk(other))
        return not any(isinstance(each, ast.Name) and each.id == node.name for each in others)

    def named(pattern: str) -> Callable[[ast.FunctionDef], bool]:
        return lambda node: re.match(pattern, node.name, re.I) is not None

    method = ".*" + (against or "").replace("_", "_?")
    is_no_aside = named("(?!_|eval|test|plot|show|render|demo|main)")
    for test in (learns, is_no_aside, is_outermost, named("(learn|train)$"), named(method)):
        functions = list(filter(test, functions)) or functions
    return f"{source}:{functions[0].name}" if len(functions) == 1 else source
