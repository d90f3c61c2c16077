"""Reads from a function's arguments what kind of method it is, and what it must be given."""

import inspect
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

from rlbench.algorithms.memory import is_memory
from rlbench.algorithms.model import Model
from rlbench.algorithms.off_policy import Weighting
from rlbench.algorithms.returns import Visit
from rlbench.algorithms.traces import Trace, Traces
from rlbench.engine.user.arguments import default_of, is_value, meanings_of
from rlbench.engine.user.snapshot import Snapshot
from rlbench.errors import InputError
from rlbench.families.tabular import CONTROL, PREDICTION
from rlbench.families.tabular.algorithm import LEADING, is_table
from rlbench.signatures import parameters_of

_CHOICES: dict[str, type[IntEnum]] = {"visit": Visit, "trace": Trace, "weighting": Weighting}
_MEMORIES = {"traces": Traces, "model": Model}
_NEVER_LEADING = ("alpha", "gamma", "epsilon", "lam", "n", "policy", "behavior")
_EXPECTED = (
    f"Its arguments must start with ({', '.join(LEADING[PREDICTION])}) for prediction, "
    f"or with ({', '.join(LEADING[CONTROL])}) for control. "
    "A whole training loop takes `env` and no table, which it makes itself."
)


class Signature(NamedTuple):
    kind: str
    parameters: dict[str, inspect.Parameter]  # those that rlbench fills, after the leading ones
    defaults: dict[str, Any]
    left_alone: list[str]  # arguments whose default is an object, which no key could spell
    meanings: dict[str, str]  # as in Algorithm


def read_signature(function: Callable[..., Any], snapshot: Snapshot) -> Signature:
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise InputError("it must be a plain function, without yield or async.")
    try:
        found = parameters_of(function).values()
    except ValueError:
        raise InputError(_EXPECTED) from None
    named = [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    _refuse_tables_before_env(function, [each.name for each in named])
    kind = _kind([each.name for each in named if each.kind != each.KEYWORD_ONLY], snapshot)
    if kind is None:
        raise InputError(f"it takes ({', '.join(each.name for each in found)}). {_EXPECTED}")

    signature = Signature(kind, {}, {}, [], {})
    for each in named[len(LEADING[kind]) :]:
        name = each.name
        default = default_of(each)
        if each.kind == each.POSITIONAL_ONLY:
            raise InputError(f"{name} is given by name, so it must come after the /.")
        memory = each.annotation if is_memory(each.annotation) else _MEMORIES.get(name)
        if is_table(name) or memory:
            if default is not each.empty and default is not None:
                what = (
                    "a capitalised argument is a table" if is_table(name) else "it is a workspace"
                )
                raise InputError(f"{name} cannot have a default: {what} that rlbench provides.")
        elif isinstance(default, Visit | Trace | Weighting):
            signature.defaults[name] = default.name.lower()
        elif is_value(default):
            signature.defaults[name] = list(default) if isinstance(default, tuple) else default
        elif default is not each.empty:
            signature.left_alone.append(name)
            continue
        annotation = _CHOICES[name] if _wants_enum(each, snapshot) else memory or each.empty
        signature.parameters[name] = inspect.Parameter(name, each.kind, annotation=annotation)
    explores = kind == CONTROL
    return signature._replace(
        meanings=meanings_of(signature.parameters, signature.defaults, explores)
    )


def _refuse_tables_before_env(function: Callable[..., Any], names: list[str]) -> None:
    tables = names[: names.index("env")] if "env" in names else []
    if len(tables) > 1 and all(is_table(name) or name.lower()[0] == "q" for name in tables):
        further = [name[0].upper() + name[1:] for name in tables if name.upper() != "Q"]
        if len(further) == 2 and all(name[0] == "Q" for name in further):
            further = ["Q1", "Q2"]  # only these start at `init`
        working = ", ".join(["Q", "env", *further, *names[len(tables) + 1 :]])
        raise InputError(
            f"it takes ({', '.join(names)}). Further tables come after env: "
            f"write def {getattr(function, '__name__', 'learn')}({working})."
        )


def _kind(names: list[str], snapshot: Snapshot) -> str | None:
    """The leading arguments may have other names, but not each other's."""
    acts = len(names) > 1 and (names[1].lower().startswith("env") or "reset" in snapshot.names)
    kind = CONTROL if acts and names[1] != "states" else PREDICTION
    usual = LEADING[kind]
    misplaced = (*usual, *_NEVER_LEADING)
    is_right = all(
        name == own or name not in misplaced for name, own in zip(names, usual, strict=False)
    )
    is_right = is_right and "env" not in names[2:]
    return kind if is_right and len(names) >= len(usual) else None


def _wants_enum(parameter: inspect.Parameter, snapshot: Snapshot) -> bool:
    """`visit` and its like come as text to code that spells out their values."""
    if parameter.name not in _CHOICES:
        return False
    choices = _CHOICES[parameter.name]
    is_spelled = any(member.name.lower() in snapshot.constants for member in choices)
    return choices.__name__ in str(parameter.annotation) or not is_spelled
