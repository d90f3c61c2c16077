"""Checks `env.KEY=` options against the annotations of the function that builds the problem."""

import inspect
import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from rlbench.errors import InputError, suggest

MAX_REWARD = 1e100  # squares of returns must not overflow


class Between(NamedTuple):
    """The range of a numeric option, ends included."""

    low: float
    high: float


Reward = Annotated[float, Between(-MAX_REWARD, MAX_REWARD)]


def checked(builder: Callable[..., Any], options: Mapping[str, Any], env: str) -> dict[str, Any]:
    """The options as the builder's keyword arguments. One with `**kwargs` takes any name."""
    parameters = inspect.signature(builder).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    arguments = {}
    for key, value in options.items():
        if key in parameters:
            arguments[key] = _value(key, value, parameters[key].annotation)
        elif takes_any:
            arguments[key] = value
        else:
            raise unknown_option(env, key, [name for name in parameters if name != "source"])
    return arguments


def unknown_option(env: str, key: str, known: list[str]) -> InputError:
    return InputError(f"{env} has no option env.{key}. {suggest(key, [*known, 'start'])}")


def _value(key: str, value: Any, annotation: Any) -> Any:
    """Flags and ranged numbers are checked here; a builder checks anything else itself."""
    if annotation is bool and not isinstance(value, bool):
        raise InputError(f"env.{key} must be true or false, not {value!r}.")
    if get_origin(annotation) is not Annotated:
        return value
    kind, (low, high) = get_args(annotation)
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not low <= value <= high
        or (kind is int and not (isinstance(value, Integral) or value == math.floor(value)))
    ):
        wanted = (
            f"a whole number from {low:,} to {high:,}"
            if kind is int
            else f"a number from {low:g} to {high:g}"
        )
        raise InputError(f"env.{key} must be {wanted}, not {value!r}.")
    return kind(value)
