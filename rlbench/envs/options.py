"""Finds the function that builds a problem, and checks `env.KEY=` against its annotations."""

import importlib.util
import inspect
import math
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Annotated, Any, NamedTuple, cast, get_args, get_origin

import numpy as np

from rlbench.arrays import Floats
from rlbench.envs.model import Problem
from rlbench.errors import InputError, suggest
from rlbench.signatures import parameters_of

MAX_REWARD = 1e100  # squares of returns must not overflow
UNBOUNDED = 1e30  # some environments write the largest float for infinity


class Between(NamedTuple):
    """The range of a numeric option, ends included."""

    low: float
    high: float


Reward = Annotated[float, Between(-MAX_REWARD, MAX_REWARD)]


def builder_named(name: str) -> Callable[..., Problem]:
    module, _, function = name.partition(".")
    package = f"rlbench.envs.{module}"
    found = importlib.import_module(package) if importlib.util.find_spec(package) else None
    builder: Callable[..., Problem] | None = getattr(found, function, None)
    if not callable(builder):
        raise InputError(f"env.builder must be a module.function of rlbench.envs, not {name}.")
    return builder


def checked(
    builder: Callable[..., Any], options: Mapping[str, Any], env: str, also: Sequence[str] = ()
) -> dict[str, Any]:
    """The options as the builder's keyword arguments. One with `**kwargs` takes any name.

    `also` names options that the caller handles, for the hint after a wrong name.
    """
    parameters = parameters_of(builder)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    arguments = dict(options)
    for key, value in options.items():
        if key in parameters:
            arguments[key] = _value(key, value, parameters[key])
        elif not takes_any:
            known = [name for name in (*parameters, *also, "start", "horizon") if name != "source"]
            raise InputError(f"{env} has no option env.{key}. {suggest(key, known)}")
    return arguments


def as_name(value: Any) -> str:
    """A state or action given as an option, spelt as the readers spell names."""
    return unicodedata.normalize("NFC", str(value))


def _value(key: str, value: Any, parameter: inspect.Parameter) -> Any:
    """Flags and ranged numbers are checked here; a builder checks anything else itself."""
    annotation = parameter.annotation
    unannotated_flag = annotation is parameter.empty and isinstance(parameter.default, bool)
    if (annotation in (bool, "bool") or unannotated_flag) and not isinstance(value, bool):
        raise InputError(f"env.{key} must be true or false, not {value!r}.")
    if get_origin(annotation) is not Annotated or not isinstance(get_args(annotation)[1], Between):
        return value
    return in_range(key, value, *get_args(annotation))


def in_range(key: str, value: Any, kind: type, bounds: Between) -> Any:
    """The value of `env.KEY` as an int or a float. Text may be a decimal, or a fraction."""
    low, high = bounds
    if isinstance(value, str) and kind is float:
        with suppress(ValueError, ArithmeticError):
            top, _, bottom = value.partition("/")
            value = float(top) / float(bottom or 1)
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not low <= cast(float, value) <= high
        or (kind is int and value != math.floor(value))
    ):
        wanted = (
            f"a whole number from {low:,} to {high:,}"
            if kind is int
            else f"a number from {low:g} to {high:g}"
        )
        raise InputError(f"env.{key} must be {wanted}, not {value!r}.")
    return kind(value)


def by_axis(key: str, given: Any, defaults: Floats) -> Floats:
    """An option that is one number or a list of them, in which null stands for the default."""
    values = (
        list(given) if isinstance(given, list | tuple | np.ndarray) else [given] * len(defaults)
    )
    if len(values) != len(defaults) or any(
        isinstance(value, bool) or not isinstance(value, Real | None) for value in values
    ):
        raise InputError(
            f"{key} must be a number, or a list of {len(defaults)} numbers, not {given!r}."
        )
    pairs = zip(values, defaults, strict=True)
    return np.array(
        [d if v is None else min(max(v, -UNBOUNDED), UNBOUNDED) for v, d in pairs],
        dtype=np.float64,
    )
