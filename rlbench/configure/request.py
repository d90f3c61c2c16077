"""What the user asked for, from Hydra overrides or from Python keywords: values by key."""

import logging
import math
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Glob, Override, RangeSweep
from hydra.errors import HydraException

from rlbench.configure.mappings import (
    MAPPING_KEYS,
    abridged_mapping,
    number_or_text,
    parse_states,
    with_text_keys,
)
from rlbench.engine.keys import MAX_RUNS, spelled
from rlbench.envs.catalog import is_object
from rlbench.errors import InputError
from rlbench.families import KEYS

Grid = dict[str, list[Any]]

# Paths and names: Hydra's grammar would reject their accents and spaces, or read 007 as 7.
_TEXT_KEYS = {"algo", "env", "experiment", "env.start", *(k for k in KEYS if KEYS[k].is_text)}
# One value of these is itself a list.
LIST_KEYS = {"env.bins", "env.low", "env.high", "env.desc", "env.reward_schedule"}
LIST_KEYS |= {key for key in KEYS if KEYS[key].is_list}
_SWEEP_FUNCTION = re.compile(r"(range|choice|glob|sort|shuffle|interval|tag)\(.*\)")
_SCHEDULE = re.compile(r"(?<![^,(\s])([\w.+-]+\s*/\s*\([^(),]*\))")  # as 10/(10+N)
_NAMES_A_FILE = re.compile(r"\.[A-Za-z]{2}\w*(,|$)")
_INSTEAD_OF_ARRAYS = {"env": ", or give rlbench.Mdp.from_arrays(P, R)", "init": ", or give a dict"}
_SWEPT = "hydra.sweeper.params."
_HYDRA_KEYS = {"hydra.run.dir": "out", "hydra.sweep.dir": "out", "hydra.launcher.n_jobs": "n_jobs"}


@dataclass
class Request:
    """Each key has the list of values to sweep. A Glob stands for the configs that it matches."""

    values: Grid = field(default_factory=dict)
    arms: list[Grid] = field(default_factory=list)
    config_dirs: tuple[str, ...] = ()
    config_name: str = "config"
    command: str = ""
    command_keys: tuple[str, ...] = ()  # those that its command took out, to suggest for a typo
    multirun: bool = True
    is_rerun: bool = False  # its arms are stored settings, whose keys all stay
    is_contest: bool = False  # its algorithms must all have the same task


def python_request(
    function: str,
    overrides: Iterable[str],
    arms: Iterable[Mapping[str, Any]],
    config_dir: str | os.PathLike[str] | None,
    keywords: Mapping[str, Any],
) -> Request:
    """The request of a call such as `rlbench.sweep(*overrides, **keywords)`."""
    overrides, arms = list(overrides), list(arms)
    if not all(isinstance(override, str) for override in overrides):
        raise InputError('Give keys by name, as in algo="td0", or as text such as "env.size=19".')
    if not all(isinstance(arm, Mapping) for arm in arms):
        raise InputError('arms must be a list of dicts, such as [{"algo": "td0"}].')
    typed, named = from_overrides(overrides), from_keywords(keywords)
    for key in typed.keys() & named.keys():
        raise InputError(f"{key} is given twice.")
    values = typed | named
    shown = ", ".join(f"{key}={abridged(given)}" for key, given in values.items())
    folders = (os.fspath(config_dir),) if config_dir else ()
    grids = [from_keywords(arm) for arm in arms]
    return Request(values, grids, folders, command=f"rlbench.{function}({shown})")


def abridged(values: list[Any]) -> str:
    if isinstance(values[0], Glob):
        return f"glob({','.join(values[0].include)})"
    shown = values if len(values) <= 12 else [*values[:2], "...", values[-1]]
    return ",".join(abridged_mapping(v) if isinstance(v, dict) else spelled(v) for v in shown)


def from_overrides(overrides: Iterable[str], multirun: bool = True) -> Grid:
    overrides = list(overrides)
    if "hydra.mode=MULTIRUN" in overrides:
        overrides.remove("hydra.mode=MULTIRUN")
        multirun = True
    grid: Grid = {}
    for override in overrides:
        key, values = _parse(override)
        if key.startswith(("hydra.", "hydra/")):
            key, values = _translate_hydra(key, values)
        if key in grid:
            braces = " Put a value with braces in quotes, or the shell splits it."
            advice = f"To sweep it, write -m {key}=A,B.{braces * (key in MAPPING_KEYS)}"
            raise InputError(f"{key} is given twice. {advice}")
        _refuse_repeats(key, values)
        if not multirun and (len(values) > 1 or isinstance(values[0], Glob)):
            instead = _one_value(key, values, override)
            raise InputError(f"{override} has several values. Add -m to sweep them{instead}.")
        if isinstance(values[0], list) and key in {*KEYS, "algo", "env"} - {*LIST_KEYS, "measure"}:
            raise InputError(f"{override} is one list. To sweep it, add -m and drop the brackets.")
        grid[key] = values
    return grid


def from_hydra_node(node: Any, multirun: bool) -> Grid:
    """The overrides that a config's `hydra:` node stands for. As in Hydra, its sweep needs -m."""

    def leaves(value: Any, path: str) -> list[tuple[str, Any]]:
        if not isinstance(value, dict):
            return [(path, value)]
        return [leaf for key in value for leaf in leaves(value[key], f"{path}.{key}")]

    given = dict(leaves(node, "hydra"))
    multirun |= given.pop("hydra.mode", None) == "MULTIRUN"
    if {"hydra.run.dir", "hydra.sweep.dir"} <= given.keys():
        del given["hydra.run.dir" if multirun else "hydra.sweep.dir"]
    if not multirun and any(path.startswith(_SWEPT) for path in given):
        logging.getLogger(__name__).warning("hydra.sweeper.params is left out. Add -m to sweep it.")
    return from_overrides(
        f"{path.removeprefix(_SWEPT)}={spelled(value)}"
        for path, value in given.items()
        if multirun or not path.startswith(_SWEPT)
    )


def as_typed(key: str, text: str) -> Any:
    """What one value would mean on the command line. An environment variable is always text."""
    with suppress(InputError):
        value, *others = _parse(f"{key}={text}")[1]
        if not (others or isinstance(value, str | dict | Glob)):
            return value
    return text


def _one_value(key: str, values: list[Any], override: str) -> str:
    """How to write the single value that a comma may have been meant as."""
    if key in (*LIST_KEYS, "measure"):
        return f", or write {key}={spelled(values)} for one list"
    if key == "env.start":
        several = override.partition("=")[2]
        several = f"{{{several}}}" if ":" in several else f"[{several}]"
        return f", or write 'env.start={several}' for several starts"
    if re.search(r"=-?0,[0-9]+$", override):
        return f", or write {override.replace(',', '.')} for a decimal"
    return ""


def from_keywords(keywords: Mapping[str, Any]) -> Grid:
    """Lists, tuples, ranges and arrays are swept, as are strings such as `range(0,1,0.1)`."""
    grid: Grid = {}
    for key, given in keywords.items():
        if not isinstance(key, str):  # YAML reads `1:` as a number, and `on:` as a flag
            raise InputError(f"{spelled(key)} is not a key.")
        if key == "env" and isinstance(given, Mapping):
            raise InputError("env takes a name. Give each option as a key of its own: env.size.")
        if key in (*_TEXT_KEYS, "init") and getattr(given, "ndim", 0) > 1:
            advice = f"Save it as a CSV{_INSTEAD_OF_ARRAYS.get(key, '')}."
            raise InputError(f"{key} takes a name or a file, not a table. {advice}")
        if key in MAPPING_KEYS and hasattr(given, "to_dict"):  # a Series, which is not to be swept
            given = given.to_dict()
        if isinstance(given, str) and _is_override_text(key, given):
            values = _parse(f"{key}={given}")[1]
        elif isinstance(given, Iterable) and not isinstance(given, str | Mapping):
            if isinstance(given, range):
                _refuse_length(key, len(given))
            values = [_plain(value) for value in given]
            if key in LIST_KEYS and not any(isinstance(value, list) for value in values):
                values = [values]
        else:
            values = [_plain(given)]
        if key in MAPPING_KEYS:
            values = list(map(_plain_mapping, values))
        _refuse_repeats(key, values)
        grid[key] = values
    return grid


def _is_override_text(key: str, given: str) -> bool:
    """Whether a keyword's text is meant as on the command line, like `"td0,mc"` or `"0.1"`."""
    if key in KEYS and key not in _TEXT_KEYS and re.fullmatch(r"[0-9.,]+", given):
        return True
    return (key == "algo" and "," in given) or bool(_SWEEP_FUNCTION.fullmatch(given))


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        short = float(f"{value:.12g}")  # 0.3, not the 0.30000000000000004 of a range
        return short if abs(short - value) <= 8 * math.ulp(value) else value
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _plain_mapping(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return _plain(value)
    return {key: _plain_mapping(each) for key, each in with_text_keys(value).items()}


def _parse(override: str) -> tuple[str, list[Any]]:
    left, equals, right = override.partition("=")
    key = left.lstrip("+")
    if key.startswith("~"):
        raise InputError(f"{override}: keys cannot be deleted. Leave it out to use its default.")
    if not equals or not key or not right:
        raise InputError(f"{override!r} is not of the form key=value. See --help.")
    if key == "env.start" and right[0] in "{[" and "${" not in right:
        return key, parse_states(key, right)
    is_text = key in _TEXT_KEYS or (key == "init" and _NAMES_A_FILE.search(right))
    if is_text and right[0] not in "'\"[" and not _SWEEP_FUNCTION.fullmatch(right):
        is_file = os.path.exists(re.sub(r":\w+$", "", right))  # noqa: PTH110, as Path's can raise
        is_whole = key == "out" or "${" in right or is_file
        names = [right] if is_whole else [name.strip() for name in right.split(",")]
        read = number_or_text if key == "init" else str
        return key, [None if name == "null" else read(name) for name in names]
    if not {"'", '"'} & set(right):  # Hydra's grammar takes parentheses only in quotes
        right = _SCHEDULE.sub(r"'\1'", right)
    try:
        values = _values(_parser(key).parse_override(f"{key}={right}"))
        return key, list(map(_plain_mapping, values)) if key in MAPPING_KEYS else values
    except (HydraException, ArithmeticError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot read {override}: {reason}. Put text in quotes.") from None


def _parser(key: str) -> OverridesParser:
    """Hydra 1.3 sorts a range by swapping its ends, which moves its values. This lists it first."""
    parser = OverridesParser.create()
    functions = parser.functions.functions
    hydra_sort = functions["sort"]

    def listed(value: Any) -> Any:
        return ChoiceSweep(list=_range(key, value)) if isinstance(value, RangeSweep) else value

    functions["sort"] = lambda *values, **named: hydra_sort(
        *map(listed, values), **{name: listed(value) for name, value in named.items()}
    )
    return parser


def _values(override: Override) -> list[Any]:
    key, value = override.key_or_group, override.value()
    if isinstance(value, Glob) or not override.is_sweep_override():
        return [value]
    if isinstance(value, RangeSweep):
        return _range(key, value)
    if not isinstance(value, ChoiceSweep):
        raise InputError(f"{key}: a grid needs its values. Use range(start,stop,step) or a list.")
    value.shuffle = False  # order changes no number, but would change the tables and their folder
    return list(override.sweep_iterator(Override._convert_value))


def _range(key: str, value: RangeSweep) -> list[Any]:
    # In decimals, so that range(0.1,0.5,0.1) has 0.3 and stops short of 0.5.
    start, stop, step = (Decimal(str(part)) for part in (value.start, value.stop, value.step))
    if not step or not (stop - start + step).is_finite():
        raise InputError(f"{key}: a range needs finite ends and a step other than 0.")
    count = math.ceil((stop - start) / step)
    _refuse_length(key, count)
    if all(isinstance(part, int) for part in (value.start, value.stop, value.step)):
        return list(range(int(start), int(stop), int(step)))
    return [float(start + i * step) for i in range(count)]


def _translate_hydra(key: str, values: list[Any]) -> tuple[str, list[Any]]:
    if key in _HYDRA_KEYS:
        return _HYDRA_KEYS[key], values
    if key == "hydra/launcher" and values in (["joblib"], ["basic"]):
        return ("backend", ["auto"]) if values == ["joblib"] else ("n_jobs", [1])
    if "launcher" in key:
        instead = "Use n_jobs= and backend="
    elif key == "hydra.searchpath":
        instead = "Use --config-dir"
    elif "sweeper" in key or key == "hydra.mode":
        instead = "Use -m with lists of values, hydra.sweeper.params in a config, or experiment="
    else:
        instead = "Use out= for the folder, and progress= for what is shown"
    raise InputError(f"{key} has no effect here, as rlbench runs the sweep itself. {instead}.")


def _refuse_length(key: str, count: int) -> None:
    if count > MAX_RUNS:
        raise InputError(f"{key} has {count:,} values; a sweep may have {MAX_RUNS:,} runs.")


def _refuse_repeats(key: str, values: list[Any]) -> None:
    if not values:
        raise InputError(f"{key} has no values.")
    seen = set()
    for value in values:
        mark = id(value) if is_object(value) else spelled(value)
        if mark in seen:
            advice = f"For one list, write {key}={spelled(values)}" if key in LIST_KEYS else ""
            raise InputError(f"{key} repeats {spelled(value)}. {advice or 'Give each value once'}.")
        seen.add(mark)
