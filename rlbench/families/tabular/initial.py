"""`init` as a table: a file, or a dict."""

import json
import re
from functools import lru_cache
from typing import Any

from rlbench.arrays import Floats
from rlbench.envs.files import existing_file, read_text
from rlbench.envs.initial_values import initial_values
from rlbench.envs.model import Problem
from rlbench.errors import InputError
from rlbench.sources import digest


def is_initial_table(init: Any) -> bool:
    """Text that is no fraction names a file."""
    is_path = isinstance(init, str) and not re.fullmatch(r"[-0-9./]*", init)
    return is_path or isinstance(init, dict)


def file_contents(init: Any) -> str:
    """A hash that changes with the file, if `init` names one."""
    if not isinstance(init, str):
        return ""
    try:
        return digest(read_text(existing_file(init)))
    except InputError as error:
        raise InputError(f"init={init} must be a number, or a CSV of values. {error}") from None


def initial_table(init: Any, problem: Problem, by_action: bool) -> tuple[Problem, Floats]:
    """As `initial_values`, but read once for all the settings that share it."""
    return _read(json.dumps(init, default=repr), file_contents(init), problem, by_action)


@lru_cache(maxsize=16)
def _read(init: str, contents: str, problem: Problem, by_action: bool) -> tuple[Problem, Floats]:
    return initial_values(json.loads(init), problem, by_action)
