"""Sorts a plan's settings into tasks, and each task's into contenders with a grid to tune."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlbench.configure.plan import Plan
from rlbench.configure.setting import Setting
from rlbench.engine.block import Layout
from rlbench.engine.keys import is_number, spelled
from rlbench.engine.quantities import COSTLY, split
from rlbench.envs.model import Log
from rlbench.errors import InputError, suggest
from rlbench.families import is_share, leading_metric, quantity, ranking_score

log = logging.getLogger(__name__)

MAX_TASKS = 1_000
MAX_PAIRS = 10_000

SIGNS = {"higher": 1, "lower": -1}

# What is to be learnt and how it is measured: the values of the keys that tuning must leave alone.
Conditions = frozenset[tuple[str, str]]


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
    limits: tuple[float, float]  # of the score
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
        layouts = [contender.grid[0].runner().layout for contender in contenders]
        common = set.intersection(*(set(layout.scores) for layout in layouts))
        telling = {name for name in common if not _is_settled(split(name)[1], layouts)}
        chosen = score or ranking_score(leading_metric(telling) or "rms", common)
        for contender, layout in zip(contenders, layouts, strict=True):
            _refuse_unfit(contender, first.grid[0], chosen, layout.scores)
        direction, shared = better or _direction(chosen), _shared(groups[problem])
        limits = layouts[0].limits.get(split(chosen)[1], quantity(chosen).limits)
        contenders = _at_the_same_points(contenders, layouts, chosen)
        tasks.append(Task(name, chosen, direction, is_share(chosen), limits, shared, contenders))
    if (pairs := count_pairs(tasks)) > MAX_PAIRS:
        raise InputError(f"This makes {pairs:,} comparisons; the limit is {MAX_PAIRS:,}.")
    return tasks


def count_pairs(tasks: Iterable[Task]) -> int:
    return sum(math.comb(len(task.contenders), 2) for task in tasks)


def _at_the_same_points(
    contenders: list[Contender], layouts: list[Layout], score: str
) -> list[Contender]:
    """A mean over the recorded points is fair only if all record alike: as the sparsest does."""
    span, metric = split(score)
    if span == "final" or metric not in COSTLY or len({len(each.points) for each in layouts}) == 1:
        return contenders
    every = {"record_every": max(int(np.diff(each.points, prepend=0).max()) for each in layouts)}
    return [
        replace(contender, grid=[replace(s, keys={**s.keys, **every}) for s in contender.grid])
        for contender in contenders
    ]


def _is_condition(setting: Setting, key: str) -> bool:
    declared = setting.declared(key)
    return declared.is_task if declared else key == "env" or key.startswith("env.")


def _varies(values: Iterable[Any]) -> bool:
    return len({spelled(value) for value in values if value is not None}) > 1


def _contender_keys(plan: Plan, by: Sequence[str]) -> list[str]:
    for key in by:
        if key == "env":
            raise InputError("by=env: scores on different environments cannot be compared.")
        if key not in plan.columns:
            raise InputError(f"by={key} is no key of these settings. {suggest(key, plan.columns)}")
    if by or _varies(setting.label or setting.method.name for setting in plan.settings):
        return [key for key in by if key != "algo"]
    # One algorithm has only its own variants to beat, such as double=true,false.
    switches = []
    for key in plan.columns:
        values = [setting.keys.get(key) for setting in plan.settings]
        is_condition = any(_is_condition(setting, key) for setting in plan.settings)
        if _varies(values) and not is_condition and not any(map(is_number, values)):
            switches.append(key)
    return switches


def _group_by_problem(
    settings: list[Setting], by: Sequence[str]
) -> dict[Conditions, list[Setting]]:
    """A method with no use for a key, as td0 for `behavior`, joins the task of each value."""

    def conditions_of(setting: Setting) -> Conditions:
        keys = [key for key in setting.description if _is_condition(setting, key) and key not in by]
        values = {key: spelled(setting.description[key]) for key in keys}
        budget = "steps" if "steps" in values or "steps" in by else "episodes"
        return frozenset((values | {"aim": setting.method.aim, "budget": budget}).items())

    conditions = [conditions_of(setting) for setting in settings]
    by_keys: dict[frozenset[str], list[Conditions]] = {}
    for each in dict.fromkeys(conditions):
        by_keys.setdefault(frozenset(dict(each)), []).append(each)
    tasks: list[Conditions] = []
    for alike in by_keys.values():
        if max(len(tasks), len(alike)) > MAX_TASKS:
            break
        joined = [
            old | new for old in tasks for new in alike if len(dict(old | new)) == len(old | new)
        ]
        tasks = [
            *joined,
            *(each for each in (*tasks, *alike) if not any(map(each.issubset, joined))),
        ]
    if (count := max(len(tasks), *map(len, by_keys.values()))) > MAX_TASKS:
        raise InputError(f"This makes {count:,} tasks; the limit is {MAX_TASKS:,}.")
    members = {task: [i for i, own in enumerate(conditions) if own <= task] for task in tasks}
    return {
        task: [settings[i] for i in members[task]]
        for task in sorted(tasks, key=members.__getitem__)
    }


def _task_name(problem: Conditions, everything: Iterable[Conditions], columns: list[str]) -> str:
    """The environment, and whatever tells this from the other tasks on it."""
    keys = dict(problem)
    siblings = [dict(other) for other in everything if ("env", keys["env"]) in other]
    naming = [key for key in (*columns, "aim") if _varies(other.get(key) for other in siblings)]
    return " ".join([keys["env"], *(f"{key}={keys[key]}" for key in naming if key in keys)])


def _shared(settings: list[Setting]) -> dict[str, Any]:
    keys = dict.fromkeys(key for setting in settings for key in setting.keys)
    values = {key: [s.keys[key] for s in settings if key in s.keys] for key in keys}
    return {key: seen[0] for key, seen in values.items() if len(set(map(spelled, seen))) == 1}


def _name(setting: Setting, by: Sequence[str]) -> str:
    keys = setting.description
    return " ".join(
        [
            setting.label or keys["algo"],
            *(f"{key}={spelled(keys[key])}" for key in by if key in keys),
        ]
    )


def _contenders(settings: list[Setting], by: Sequence[str], columns: list[str]) -> list[Contender]:
    grids: dict[str, list[Setting]] = {}
    for setting in settings:
        grids.setdefault(_name(setting, by), []).append(setting)
    return [
        Contender(name, grid, [k for k in columns if _varies(spelled(s.keys.get(k)) for s in grid)])
        for name, grid in grids.items()
    ]


def _without_rival(
    name: str, problem: Conditions, groups: dict[Conditions, list[Setting]], by: Sequence[str]
) -> InputError:
    rivals = [(p, _name(s, by)) for p in groups for s in groups[p] if _name(s, by) != name]
    nearest, rival = min(rivals, key=lambda rival: len(rival[0] ^ problem))
    ours, theirs = dict(problem), dict(nearest)
    if ours["aim"] != theirs["aim"]:
        reason = f"one is for {ours['aim']} and the other for {theirs['aim']}"
    elif ours["budget"] != theirs["budget"]:
        reason = "one has a budget of episodes and the other of steps. Give steps= alone, for both"
    else:
        differing = [key for key in ours if theirs.get(key, ours[key]) != ours[key]]
        key = min(differing, key=lambda key: (key != "env", key))
        values = [spelled(keys.get(key)) for keys in (ours, theirs)]
        reason = f"one has {key}={values[0]} and the other {key}={values[1]}. Give both the same"
    return InputError(f"{name} cannot be compared with {rival}: {reason}.")


def _refuse_unfit(
    contender: Contender, first_of_task: Setting, score: str, scores: Sequence[str]
) -> None:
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
    if score.endswith("rms") and not any(name.endswith("rms") for name in scores):
        raise InputError(f"{setting}: the exact values are unknown, so no error can be scored.")
    if score not in scores:
        raise InputError(f"{setting} has no score {score}. {suggest(score, scores)}")


def _is_settled(metric: str, layouts: Sequence[Layout]) -> bool:
    """Whether exploring costs nothing of the return but its discount, as in a maze whose every
    way out pays the same.
    """

    def ties(name: str) -> bool:
        lines = {line[1:] for layout in layouts for line in layout.truth if line[0] == name}
        values = [value for _, value in lines]
        return len({label for label, _ in lines}) > 1 and math.isclose(min(values), max(values))

    return metric == "episode_return" and ties(metric) and not ties("discounted_return")


def _direction(score: str) -> str:
    if better := quantity(score).better:
        return better
    raise InputError(f"score={score} could be good either way. Add better=higher or better=lower.")
