"""Every key, what it means, and the values that it accepts. Defaults live in conf/."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from rlbench.errors import InputError, suggest

MAX_SEED = 2**53
MAX_RUNS = 20_000_000
MAX_LAYERS, MAX_WIDTH = 32, 65_536


class Invalid(Exception):
    """Says what the value should have been."""


Check = Callable[[Any], Any]


class Key(NamedTuple):
    check: Check
    meaning: str


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def number(low: float, high: float, schedules: str = "") -> Check:
    """A number or a fraction in a range, or `1/X**p` for a letter X of `schedules`."""
    expected = f"must be a number from {low:g} to {high:g}" + "".join(
        f", or 1/{letter} or 1/{letter}**p with 0 < p <= 1" for letter in schedules
    )

    def check(value: Any) -> float | str:
        if fraction := re.fullmatch(r"(-?[0-9]{1,15})/([1-9][0-9]{0,14})", str(value)):
            value = int(fraction[1]) / int(fraction[2])
        if is_number(value) and low <= value <= high:
            return float(value)
        match = re.fullmatch(r"1/(\w)(?:(?:\*\*|\^)(\d*\.?\d+))?", str(value).replace(" ", ""))
        letters = {letter.lower(): letter for letter in schedules}
        if match and match[1].lower() in letters and 0 < (power := float(match[2] or 1)) <= 1:
            return f"1/{letters[match[1].lower()]}" + (f"**{power}" if power < 1 else "")
        raise Invalid(expected)

    return check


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
    count: int = whole(-1024, 1024)(value)
    return count


def _widths(value: Any) -> list[int]:
    widths = value if isinstance(value, list | tuple) else [value]
    try:
        whole(0, MAX_LAYERS)(len(widths))
        return [whole(1, MAX_WIDTH)(width) for width in widths]
    except Invalid:
        raise Invalid(
            f"must list up to {MAX_LAYERS} layers of 1 to {MAX_WIDTH:,} units, as in [64,64]"
        ) from None


def _device(value: Any) -> str:
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", str(value).lower()):
        raise Invalid("must be cpu, cuda, or a numbered GPU such as cuda:1")
    return str(value).lower()


_unit = number(0, 1)
_steps = whole(1, 10**9)
_episodes = whole(0, 10**9)

# These describe a setting, and are its columns, in this order.
SETTING_KEYS = {
    "alpha": Key(number(0, 1, "N"), "step size: a number, 1/N or 1/N**0.7"),
    "epsilon": Key(number(0, 1, "kN"), "exploration: a number, 1/k or 1/N**0.5"),
    "epsilon_final": Key(optional(_unit), "where a linear decay of epsilon ends"),
    "epsilon_decay": Key(
        optional(whole(1, 10**9)), "episodes (DQN: steps) that the decay takes; by default all"
    ),
    "n": Key(whole(1, 100_000), "steps of an n-step return"),
    "lam": Key(_unit, "lambda"),
    "visit": Key(one_of("every", "first"), "Monte Carlo visits: every or first"),
    "trace": Key(one_of("accumulating", "replacing"), "accumulating or replacing"),
    "weighting": Key(one_of("ordinary", "weighted"), "importance sampling: ordinary or weighted"),
    "policy": Key(optional(text), "the policy to evaluate: uniform, optimal or a CSV"),
    "behavior": Key(optional(text), "the policy that acts, off-policy; by default uniform"),
    "gamma": Key(_unit, "discount"),
    "init": Key(optional(number(-1e12, 1e12)), "initial value of every entry"),
    "episodes": Key(optional(_episodes), "the budget of a tabular run"),
    "lr": Key(_unit, "DQN: Adam's learning rate at the start"),
    "lr_final": Key(optional(_unit), "DQN: where lr ends, falling linearly; null keeps it"),
    "hidden": Key(_widths, "DQN: the widths of the hidden layers, as in [64,64]"),
    "batch_size": Key(whole(1, 10**6), "DQN: transitions in one update"),
    "buffer_size": Key(_steps, "DQN: how many of the latest transitions replay keeps"),
    "learning_starts": Key(whole(0, 10**9), "DQN: steps before the first update"),
    "train_every": Key(_steps, "DQN: steps between updates"),
    "target_period": Key(_steps, "DQN: steps between copies to the target network; 1 for none"),
    "replay": Key(flag, "DQN: false trains on the latest batch_size steps only"),
    "double": Key(flag, "DQN: true for double DQN"),
    "loss": Key(one_of("mse", "huber"), "DQN: mse or huber"),
    "steps": Key(_steps, "DQN: the budget of a run"),
    "eval_episodes": Key(whole(1, 10_000), "DQN: greedy episodes in each evaluation"),
    "eval_steps": Key(optional(_steps), "DQN: cap on an evaluation episode's length"),
    "solved_return": Key(
        optional(number(-1e12, 1e12)), "DQN: the return that solves; by default Gymnasium's"
    ),
    "device": Key(_device, "DQN: cpu or cuda"),
    "max_episode_steps": Key(optional(whole(1, 10**8)), "cap on one episode's length"),
    "flip_at": Key(optional(_episodes), "prediction: rewards change sign after this episode"),
    "burn_in": Key(optional(_episodes), "episodes that the mean scores leave out"),
    "watch_state": Key(optional(text), "prediction: also follow this state's estimate"),
    "watch_action": Key(optional(text), "control: also follow how often this is the first action"),
    "record_every": Key(optional(whole(1, 10**9)), "thins the curves; by default to 1,000 points"),
    "regret": Key(flag, "control: false skips judging each final greedy policy"),
}

SEED_KEYS = {
    "seeds": Key(whole(1, MAX_RUNS), "how many seeds, from 0"),
    "seed": Key(optional(whole(0, MAX_SEED)), "exactly these seeds instead"),
}

# These apply to a sweep as a whole, and change no number.
OPTION_KEYS = {
    "out": Key(optional(text), "the output folder"),
    "overwrite": Key(flag, "true lets this sweep replace a different one in `out`"),
    "raw": Key(flag, "false skips history.csv"),
    "plot": Key(flag, "false skips the figures"),
    "style": Key(optional(text), "of the figures: slides, or a matplotlib style's name or file"),
    "log_updates": Key(flag, "true lists each update of the first seed in updates.csv"),
    "progress": Key(flag, "false hides the progress bar"),
    "n_jobs": Key(_workers, "workers; -1 is one on each core"),
    "backend": Key(
        one_of("auto", "threading", "loky", "dask"), "threading, loky or dask; by default what fits"
    ),
    "address": Key(optional(text), "of a Dask scheduler; without it, backend=dask starts its own"),
}

KEYS = SETTING_KEYS | SEED_KEYS | OPTION_KEYS

# One value of these is itself a list.
LIST_KEYS = ("hidden", "env.bins", "env.low", "env.high", "env.desc", "env.reward_schedule")


def checked(key: str, value: Any, keys: dict[str, Key] = KEYS) -> Any:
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
