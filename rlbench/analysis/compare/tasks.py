"""Sorts a plan's settings into tasks, and each task's into contenders with a grid to tune."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rlbench.envs.model import Log
from rlbench.errors import InputError, suggest
from rlbench.sweeps.keys import is_number, spelled
from rlbench.sweeps.plan import Plan
from rlbench.sweeps.setting import Setting

log = logging.getLogger(__name__)

MAX_TASKS = 1_000
MAX_PAIRS = 10_000

# With env.KEY, these say what is to be learnt or how it is measured, so tuning them would cheat.
PROBLEM_KEYS = (
    *("env", "gamma", "policy", "behavior", "episodes", "steps", "max_episode_steps", "flip_at"),
    *("burn_in", "watch_state", "watch_action", "record_every", "regret"),
    *("eval_episodes", "eval_steps", "solved_return", "device"),
)
DEFAULT_SCORES = {
    "prediction": "mean_rms",
    "control": "mean_episode_return",
    "dqn": "mean_eval_return",
}
_KINDS = {"prediction": "for prediction", "control": "for tabular control", "dqn": "a network"}
SIGNS = {"higher": 1, "lower": -1}
_ENDINGS = {
    "higher": ("_return", "greedy_optimal", "greedy_terminates", "solved"),
    "lower": ("_rms", "_squared_error", "greedy_regret", "steps_to_solve"),
}

Problem = frozenset[tuple[str, str]]  # the values of the problem keys, and the kind of method


@dataclass(frozen=True)
class Contender:
    name: str
    grid: list[Setting]
    tuned: list[str]  # the keys that vary in the grid


@dataclass(frozen=True)
class Task:
    name: str
    score: str
    better: str  # a key of SIGNS
    is_share: bool  # every run scores 0 or 1
    shared: dict[str, Any]  # the keys on which all the settings that have them agree
    contenders: list[Contender]


def make_tasks(plan: Plan, by: Sequence[str], score: str | None, better: str | None) -> list[Task]:
    """`by` is the keys that, like `algo`, tell contenders apart."""
    by = _contender_keys(plan, by)
    groups = _group_by_problem(plan.settings, by)
    everyone = {_name(setting, by) for setting in plan.settings}
    if len(plan.settings) == len(groups) and len(everyone) == 1:
        raise InputError(
            "There is nothing to compare. Name two algorithms, as in "
            "algo=td0,mc alpha=0.01,0.03,0.1."
        )
    fields = {problem: _contenders(groups[problem], by, plan.columns) for problem in groups}
    with_rivals = {c.name for field in fields.values() if len(field) > 1 for c in field}
    contests = {p: field for p, field in fields.items() if len(field) > 1 or len(everyone) == 1}
    for problem, (alone, *_) in fields.items():
        if problem not in contests:
            if alone.name not in with_rivals:
                raise _without_rival(alone.name, problem, groups, by)
            name = _task_name(problem, groups, plan.columns)
            log.warning("Leaving out %s, where only %s runs.", name, alone.name)
    tasks = []
    for problem, contenders in contests.items():
        name, first = _task_name(problem, contests, plan.columns), contenders[0]
        chosen = score or DEFAULT_SCORES[first.grid[0].method.kind]
        for contender in contenders:
            _refuse_unfit(contender, first.grid[0], chosen)
        is_share = chosen in first.grid[0].runner().layout.shares
        direction, shared = better or _direction(chosen), _shared(groups[problem])
        tasks.append(Task(name, chosen, direction, is_share, shared, contenders))
    if (pairs := count_pairs(tasks)) > MAX_PAIRS:
        raise InputError(f"This makes {pairs:,} comparisons; the limit is {MAX_PAIRS:,}.")
    return tasks


def count_pairs(tasks: Iterable[Task]) -> int:
    return sum(math.comb(len(task.contenders), 2) for task in tasks)


def _is_problem_key(key: str) -> bool:
    return key in PROBLEM_KEYS or key.startswith("env.")


def _varies(values: Iterable[Any]) -> bool:
    return len({spelled(value) for value in values if value is not None}) > 1


def _contender_keys(plan: Plan, by: Sequence[str]) -> list[str]:
    for key in by:
        if key == "env":
            raise InputError("by=env: scores on different environments cannot be compared.")
        if key not in plan.columns:
            raise InputError(f"by={key} is no key of these settings. {suggest(key, plan.columns)}")
    if by or _varies(setting.method.name for setting in plan.settings):
        return [key for key in by if key != "algo"]
    # One algorithm has only its own variants to beat, such as double=true,false.
    switches = []
    for key in plan.columns:
        values = [setting.keys.get(key) for setting in plan.settings]
        if _varies(values) and not _is_problem_key(key) and not any(map(is_number, values)):
            switches.append(key)
    return switches


def _group_by_problem(settings: list[Setting], by: Sequence[str]) -> dict[Problem, list[Setting]]:
    """A method with no use for a key, as td0 for `behavior`, joins the task of each value."""

    def problem_of(setting: Setting) -> Problem:
        keys = [key for key in setting.description if _is_problem_key(key) and key not in by]
        values = {key: spelled(setting.description[key]) for key in keys}
        return frozenset((values | {"kind": setting.method.kind}).items())

    problems = [problem_of(setting) for setting in settings]
    distinct = dict.fromkeys(problems)
    if len(distinct) > MAX_TASKS:
        raise InputError(f"This makes {len(distinct):,} tasks; the limit is {MAX_TASKS:,}.")
    return {
        task: [s for s, problem in zip(settings, problems, strict=True) if problem <= task]
        for task in distinct
        if not any(task < other for other in distinct)
    }


def _task_name(problem: Problem, everything: Iterable[Problem], columns: list[str]) -> str:
    """The environment, and whatever tells this from the other tasks on it."""
    keys = dict(problem)
    siblings = [dict(other) for other in everything if ("env", keys["env"]) in other]
    naming = [key for key in (*columns, "kind") if _varies(other.get(key) for other in siblings)]
    return " ".join([keys["env"], *(f"{key}={keys[key]}" for key in naming if key in keys)])


def _shared(settings: list[Setting]) -> dict[str, Any]:
    keys = dict.fromkeys(key for setting in settings for key in setting.keys)
    values = {key: [s.keys[key] for s in settings if key in s.keys] for key in keys}
    return {key: seen[0] for key, seen in values.items() if len(set(map(spelled, seen))) == 1}


def _name(setting: Setting, by: Sequence[str]) -> str:
    keys = setting.description
    return " ".join([keys["algo"], *(f"{key}={spelled(keys[key])}" for key in by if key in keys)])


def _contenders(settings: list[Setting], by: Sequence[str], columns: list[str]) -> list[Contender]:
    grids: dict[str, list[Setting]] = {}
    for setting in settings:
        grids.setdefault(_name(setting, by), []).append(setting)
    return [
        Contender(name, grid, [k for k in columns if _varies(spelled(s.keys.get(k)) for s in grid)])
        for name, grid in grids.items()
    ]


def _without_rival(
    name: str, problem: Problem, groups: dict[Problem, list[Setting]], by: Sequence[str]
) -> InputError:
    rivals = [(p, _name(s, by)) for p in groups for s in groups[p] if _name(s, by) != name]
    nearest, rival = min(rivals, key=lambda rival: len(rival[0] ^ problem))
    ours, theirs = dict(problem), dict(nearest)
    if ours["kind"] != theirs["kind"]:
        reason = (
            f"one is {_KINDS[ours['kind']]} and the other {_KINDS[theirs['kind']]}, "
            "and those have different scores and budgets"
        )
    else:
        key = min(dict(problem ^ nearest), key=lambda key: (key != "env", key))
        values = [spelled(keys.get(key)) for keys in (ours, theirs)]
        reason = f"one has {key}={values[0]} and the other {key}={values[1]}. Give both the same"
    return InputError(f"{name} cannot be compared with {rival}: {reason}.")


def _refuse_unfit(contender: Contender, first_of_task: Setting, score: str) -> None:
    setting = contender.grid[0]
    if isinstance(setting.problem, Log):
        raise InputError(
            f"env={setting.env['name']} replays the same episodes for every seed, so there are no "
            "fresh seeds to score on. Sweep it with -m instead."
        )
    if len(setting.seeds) < 2:
        raise InputError("A comparison needs at least 2 seeds, and 6 to name a winner.")
    seeds = first_of_task.seeds
    if any(len(s.seeds) != len(seeds) or (s.seeds != seeds).any() for s in contender.grid):
        raise InputError(
            f"The arms on {setting.env['name']} have different seeds, and runs are paired by "
            "seed. Give seeds= once, for all of them."
        )
    scores = setting.runner().layout.scores
    if score.endswith("_rms") and not any(name.endswith("_rms") for name in scores):
        raise InputError(f"{setting}: the exact values are unknown, so no error can be scored.")
    if score not in scores:
        raise InputError(f"{setting} has no score {score}. {suggest(score, scores)}")


def _direction(score: str) -> str:
    for better, endings in _ENDINGS.items():
        if score.endswith(endings):
            return better
    raise InputError(f"score={score} could be good either way. Add better=higher or better=lower.")
