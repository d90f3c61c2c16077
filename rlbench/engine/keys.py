"""How a key is declared, and the keys that families share. Defaults live in conf/."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rlbench.engine.quantities import COSTLY
from rlbench.errors import InputError, suggest

MAX_SEED = 2**53
MAX_RUNS = 20_000_000


class Invalid(Exception):
    """Says what the value should have been."""


Check = Callable[[Any], Any]


class Key(NamedTuple):
    check: Check
    meaning: str
    is_task: bool = False  # it says what is learnt or how that is measured, so it is never tuned
    is_incidental: bool = False  # a claim holds whatever its value
    is_quiet: bool = False  # it gets a column only if it varies
    is_list: bool = False  # one value is itself a list
    is_text: bool = False  # a path or a name, which Hydra's grammar must leave alone
    label: str = ""  # on an axis


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def number(low: float, high: float, schedules: str = "") -> Check:
    """A number or a fraction in a range, or `1/X**p` or `c/(c+X)` for a letter X of `schedules`."""
    expected = f"must be a number from {low:g} to {high:g}" + "".join(
        f", or 1/{x} or 1/{x}**p with 0 < p <= 1, or c/(c+{x}) with c > 0" for x in schedules
    )

    def check(value: Any) -> float | str:
        if fraction := re.fullmatch(r"(-?[0-9]{1,15})/([1-9][0-9]{0,14})", str(value)):
            value = int(fraction[1]) / int(fraction[2])
        if is_number(value) and low <= value <= high:
            return float(value)
        for letter in schedules:
            if schedule := _schedule(str(value).replace(" ", "").lower(), letter):
                return schedule
        raise Invalid(expected)

    return check


def _schedule(typed: str, letter: str) -> str | None:
    """In its one spelling, if it is one."""
    x, c = letter.lower(), r"(\d*\.?\d+(?:e[+-]?\d+)?)"
    if match := re.fullmatch(rf"1/{x}(?:(?:\*\*|\^)(\d*\.?\d+))?", typed):
        power = float(match[1] or 1)
        return f"1/{letter}" + f"**{power}" * (power < 1) if 0 < power <= 1 else None
    if match := re.fullmatch(rf"{c}/\((?:{c}\+{x}|{x}\+{c})\)", typed):
        scale = float(match[1])
        if 0 < scale == float(match[2] or match[3]) < math.inf:
            return f"{spelled(scale)}/({spelled(scale)}+{letter})"
    return None


def schedule_terms(schedule: str) -> tuple[float, float]:
    """The p of `1/X**p` and the c of `c/(c+X)`. The one that it lacks is 1."""
    return float(schedule.partition("**")[2] or 1), float(schedule.partition("/")[0])


def whole(low: int, high: int) -> Check:
    def check(value: Any) -> int:
        if is_number(value) and low <= value <= high and value == math.floor(value):
            return int(value)
        raise Invalid(f"must be a whole number from {low:,} to {high:,}")

    return check


def one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if str(value).lower() not in choices:
            raise Invalid(f"is not known. {suggest(str(value), choices)}".rstrip("."))
        return str(value).lower()

    return check


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise Invalid("must be true or false")
    return value


def text(value: Any) -> str:
    if isinstance(value, list | dict | None) or callable(value) or value == "":
        raise Invalid("must be a name")
    return str(value)


def optional(check: Check) -> Check:
    return lambda value: None if value is None else check(value)


def _workers(value: Any) -> int:
    if value == 0:
        raise Invalid("must be a number of workers, or -1 for one on each core")
    workers: int = whole(-1024, 1024)(value)
    return workers


def _costly_metrics(value: Any) -> list[str] | None:
    names = list(map(one_of(*COSTLY), value if isinstance(value, list | tuple) else [value]))
    return [name for name in COSTLY if name in names] or None


unit = number(0, 1)
positive = whole(1, 10**9)
count = whole(0, 10**9)

POLICIES = ("policy", "behavior")

# For the families to pick from.
SHARED_KEYS = {
    "alpha": Key(
        number(0, 1, "N"), "step size: a number, 1/N, 1/N**0.7 or 10/(10+N)", label="Step size α"
    ),
    "epsilon": Key(
        number(0, 1, "kN"),
        "exploration: a number, 1/k, 1/N**0.5 or 100/(100+N)",
        label="Exploration ε",
    ),
    "epsilon_final": Key(optional(unit), "where a linear decay of epsilon ends"),
    "epsilon_decay": Key(optional(positive), "how much of the budget that takes; by default all"),
    "n": Key(whole(1, 100_000), "steps of an n-step return", label="Steps n"),
    "lam": Key(unit, "lambda", label="λ"),
    "policy": Key(
        optional(text),
        "the policy to evaluate: uniform, optimal or a CSV",
        is_task=True,
        is_text=True,
    ),
    "behavior": Key(
        optional(text),
        "the policy that acts, off-policy; by default uniform",
        is_task=True,
        is_text=True,
    ),
    "gamma": Key(unit, "discount", is_task=True, label="Discount γ"),
    "episodes": Key(optional(count), "the budget of a run", is_task=True),
    "steps": Key(optional(positive), "the budget of a run, in place of episodes", is_task=True),
    "eval_episodes": Key(
        optional(whole(1, 10_000)), "greedy episodes in a sampled evaluation", is_task=True
    ),
    "eval_steps": Key(optional(positive), "cap on an evaluation episode's length", is_task=True),
    "max_episode_steps": Key(optional(positive), "cap on one episode's length", is_task=True),
    "burn_in": Key(optional(count), "how much of the budget mean scores leave out", is_task=True),
    "watch_state": Key(
        optional(text), "also follow this state's estimate", is_task=True, is_text=True
    ),
    "measure": Key(
        optional(_costly_metrics),
        f"curves that cost time: any of [{','.join(COSTLY)}]",
        is_task=True,
        is_incidental=True,
    ),
    "record_every": Key(
        optional(positive),
        "thins the curves; by default to about 1,000 points at most",
        is_task=True,
        is_incidental=True,
        is_quiet=True,
    ),
    "regret": Key(
        flag,
        "control: false skips the three greedy_ scores",
        is_task=True,
        is_incidental=True,
        is_quiet=True,
    ),
}


def shared(*names: str) -> dict[str, Key]:
    return {name: SHARED_KEYS[name] for name in names}


ARM_KEYS = {
    "label": Key(
        optional(text), "replaces the algorithm's name in tables and legends", is_text=True
    ),
    "seeds": Key(whole(1, MAX_RUNS), "how many seeds, from 0"),
    "seed": Key(optional(whole(0, MAX_SEED)), "exactly these seeds instead"),
}

# These apply to a sweep as a whole, and change no number.
OPTION_KEYS = {
    "out": Key(optional(text), "the output folder", is_text=True),
    "overwrite": Key(flag, "true lets this sweep replace a different one in `out`"),
    "raw": Key(flag, "false skips history.csv and run_values.csv"),
    "plot": Key(flag, "false skips the figures"),
    "style": Key(
        optional(text), "of the figures: slides, or a matplotlib style's name or file", is_text=True
    ),
    "log_updates": Key(flag, "true lists each update of the first seed in updates.csv"),
    "progress": Key(flag, "false hides the progress bar"),
    "n_jobs": Key(_workers, "workers; -1 is one on each core"),
    "backend": Key(
        one_of("auto", "threading", "loky", "dask"), "threading, loky or dask; by default what fits"
    ),
    "address": Key(optional(text), "of a Dask scheduler; without it, backend=dask starts its own"),
}


# What people also call the keys.
_OTHER_NAMES = {
    "alpha": "a lr eta learning_rate step step_size stepsize",
    "gamma": "g y discount discount_factor discount_rate",
    "epsilon": "e eps explore exploration",
    "lam": "l lambda_ _lambda lambd lamb lamda lmbda lmbd lmb trace_decay",
    "n": "n_step n_steps nstep nsteps steps",
    "policy": "pi target target_policy",
    "behavior": "b mu behaviour behavior_policy behaviour_policy",
}
MEANINGS = {name: key for key, names in _OTHER_NAMES.items() for name in names.split()}


def checked(key: str, value: Any, keys: Mapping[str, Key]) -> Any:
    """The value in its one spelling. Keys of a user's own algorithm pass as they are."""
    try:
        return keys[key].check(value) if key in keys else value
    except Invalid as expected:
        message = f"{key}={spelled(value)} {expected}"
        raise InputError(message if message.endswith("?") else f"{message}.") from None


def spelled(value: Any) -> str:
    """A value as it is typed on the command line."""
    if type(value) in (str, int):
        return str(value)
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, list | tuple):
        return f"[{','.join(map(spelled, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return getattr(value, "__name__", None) or str(value)
