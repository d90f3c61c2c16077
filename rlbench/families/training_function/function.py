"""Recognises a training function, reads its arguments, and calls a fresh copy of it."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from inspect import Parameter
from typing import Any

from rlbench.engine.block import Shared
from rlbench.engine.keys import MEANINGS, POLICIES, is_number
from rlbench.engine.user.arguments import could_mean, default_of, is_taken, is_value, meanings_of
from rlbench.engine.user.loading import Loaded
from rlbench.engine.user.snapshot import take_snapshot
from rlbench.errors import InputError
from rlbench.families.training_function import KEYS
from rlbench.signatures import parameters_of

# An argument of one of these names is rlbench's key, with its meaning and its range.
SHARED = ("alpha", "gamma", "epsilon", "n", "lam", "max_episode_steps", *POLICIES)

_COUNT = "(n|num|nb|no|number|nombre|total|max|train|training)?(_of)?_?(train(ing)?_)?"
# By key, its names in order. The last ones of `steps` often mean n, or an episode's length.
_BUDGETS = {
    "episodes": (f"{_COUNT}episodes?(_?(num|count))?", "(n|num|nb|total|max)_?eps?"),
    "steps": (f"{_COUNT}time_?steps|total_?steps", "steps", f"{_COUNT}steps|budget"),
}
_ENV = "env|environn?e?ment|(gym|train|training|my|the)_env"
_DISCOUNT = "gamma|discount(_factor|_rate)?"
_SEED = "seed|random_(seed|state)"
_TABLE = r"[qv]\d?(_?(table|values|sa))?|table"
_OWN_SCHEDULE = ("epsilon_decay", "epsilon_final")  # rlbench's too, but it applies none here


def is_training_function(function: Callable[..., Any]) -> bool:
    """Whether it takes `env`, and no table."""
    return _env_of(_parameters(function)) is not None


def _parameters(function: Callable[..., Any]) -> dict[str, Parameter]:
    try:
        found = parameters_of(function)
    except ValueError:
        return {}
    gathering = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return {name: each for name, each in found.items() if each.kind not in gathering}


def _find(names: Collection[str], *patterns: str) -> str | None:
    matches = (name for each in patterns for name in names if re.fullmatch(each, name, re.I))
    return next(matches, None)


def _env_of(parameters: dict[str, Parameter]) -> str | None:
    required = [name for name, each in parameters.items() if not _has_default(each)]
    names, env = list(parameters), _find(parameters, _ENV)
    if _find(required, _TABLE):
        return None
    if env is None:  # under another name, it must come before the budget
        is_next = _find(names[1:2], *_BUDGETS["episodes"], *_BUDGETS["steps"])
        return names[0] if is_next else None
    # The other signatures start with a table, which may have any name.
    first = names[0]
    is_key = first in KEYS or (first in MEANINGS and len(first) > 1)
    is_known = is_key or _find([first], *_BUDGETS["episodes"], *_BUDGETS["steps"], _SEED)
    return env if names.index(env) != 1 or is_known else None


class TrainingFunction(Shared):
    """Holds no function, only its snapshot, so it can be pickled for any worker."""

    def __init__(self, own: Loaded) -> None:
        if inspect.iscoroutinefunction(own.function) or inspect.isasyncgenfunction(own.function):
            raise InputError("it must be a plain function, without async.")
        parameters = _parameters(own.function)
        self.name, self.snapshot = own.name, take_snapshot(own.function, own.files)
        self._positional = [n for n, p in parameters.items() if p.kind == p.POSITIONAL_ONLY]
        self._env, self._seed = str(_env_of(parameters)), _find(parameters, _SEED)
        self.budgets = _budgets(parameters)  # from `episodes` or `steps` to its name for that

        self.defaults: dict[str, Any] = {}
        for key, name in self.budgets.items():
            if type(default := default_of(parameters[name])) in (int, float):
                self.defaults[key] = default
        filled = (self._env, self._seed, *self.budgets.values())
        self.keys = tuple(n for n, p in parameters.items() if n not in filled and _is_key(p))
        for name in self.keys:
            default = default_of(parameters[name])
            is_policy = MEANINGS.get(name, name) in POLICIES
            if is_value(default) and not (default is None and (is_policy or name in SHARED)):
                self.defaults[name] = list(default) if isinstance(default, tuple) else default
        self.meanings = meanings_of(self.keys, self.defaults, explores=True)

        inner = inspect.unwrap(own.function)
        code = getattr(inner, "__code__", None)
        discount = None if self.takes("gamma") else _own_discount(inner, self.snapshot.names)
        if discount is not None:
            self.defaults["gamma"] = discount  # so that it is scored against the values it aims at
        names = [*getattr(code, "co_varnames", ()), *self.snapshot.names]
        has_only_v = _find(names, r"v|v_\w+|value_(function|table)") and not _find(names, "q.*")
        self.has_two_tables = all(_find(names, f"q_?(table_?)?[{ends}]") for ends in ("1a", "2b"))
        # Only a hint: what it returns decides.
        self.seems_to_predict = self.takes("policy") or bool(has_only_v)

    def takes(self, key: str) -> bool:
        return key in (*self.keys, *self.meanings.values())

    def call(self, env: Any, seed: int, values: Mapping[str, Any]) -> Any:
        """`values` holds its budget, and its keys under its own names or rlbench's."""
        arguments = {self._env: env} | {name: values.get(key) for key, name in self.budgets.items()}
        if self._seed:
            arguments[self._seed] = seed % 2**32  # all that np.random.seed takes
        for name in self.keys:
            arguments[name] = values[name if name in values else self.meanings[name]]
        positional = [arguments.pop(name) for name in self._positional if name in arguments]
        return self.snapshot.copy()[0](*positional, **arguments)


def _own_discount(function: Any, names: Collection[str]) -> float | None:
    """The one value that it gives to gamma in its body, or else that of a global that it reads."""
    variables = getattr(function, "__globals__", {})
    read = [(name, variables[name]) for name in names if name in variables]
    # In a body, `discount = 1` starts a running product of gammas.
    assigned = [pair for pair in _assignments(function) if pair[0] != "discount"]
    for pairs in (assigned, read):
        if values := [value for name, value in pairs if _find([name], _DISCOUNT)]:
            is_clear = all(is_number(value) and value == values[0] for value in values)
            return values[0] if is_clear and could_mean("gamma", values[0]) else None
    return None


def _assignments(function: Any) -> Iterator[tuple[str, Any]]:
    """Each variable that its body sets, with the value if that is a constant."""
    with suppress(OSError, TypeError, SyntaxError):  # its source may not be known
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
            if isinstance(node, ast.Assign):
                sides = (getattr(side, "elts", [side]) for side in (node.targets[0], node.value))
                for name, value in zip(*sides, strict=False):
                    if isinstance(name, ast.Name):
                        yield name.id, value.value if isinstance(value, ast.Constant) else None


def _budgets(parameters: dict[str, Parameter]) -> dict[str, str]:
    """Beside `episodes`, steps are a budget only if either may be left out."""
    found = {key: name for key, names in _BUDGETS.items() if (name := _find(parameters, *names))}
    if len(found) == 2 and any(parameters[name].default is not None for name in found.values()):
        is_long = _find([found["steps"]], _BUDGETS["steps"][0])
        del found[
            "episodes" if is_long and _has_default(parameters[found["episodes"]]) else "steps"
        ]
    return found


def _has_default(parameter: Parameter) -> bool:
    return parameter.default is not parameter.empty


def _is_key(parameter: Parameter) -> bool:
    """An argument that cannot be one keeps its default, as `plot=False` and `net=Net()` do."""
    name, default = parameter.name, default_of(parameter)
    if MEANINGS.get(name, name) in POLICIES and len(name) > 1 and _has_default(parameter):
        if callable(default):  # a policy gives way to ours, but a rule such as f(Q, s) stays
            return len(_parameters(default)) == 1
        if name in POLICIES:  # Stable-Baselines3 has policy="MlpPolicy"
            return could_mean(name, default)
    is_ours = (is_taken(name) or name in KEYS) and name not in (*SHARED, *_OWN_SCHEDULE)
    if is_ours and not _has_default(parameter) and MEANINGS.get(name) not in POLICIES:
        raise InputError(f"{name} is a key or a column of rlbench's. Rename it.")
    return not _has_default(parameter) or (is_value(default) and not is_ours)
