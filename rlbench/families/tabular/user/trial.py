"""Tries a user's function before a sweep relies on it."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rlbench.arrays import Ints
from rlbench.engine.block import Keys
from rlbench.engine.meter import STEPS, TOTAL
from rlbench.envs.model import Problem
from rlbench.errors import InputError
from rlbench.families.tabular import PREDICTION, experience
from rlbench.families.tabular.runner import Played, TabularRunner
from rlbench.families.tabular.user.algorithm import UserAlgorithm

STEPS_IN_ALL, FEWEST_STEPS = 20_000, 300  # that are played both ways: a sweep's, and a setting's
_EXPLORING = {
    "epsilon()",
    "epsilon_greedy",
    "epsilon_greedy()",
    "action_and_chance",
    "expected_value",
}
_DIFFERS = (
    "compiled, it gives other results than in Python. The usual causes are a list of whole "
    "numbers such as [0] * n, a power of whole numbers, an overflow, or an unassigned variable"
)

log = logging.getLogger(__name__)


def explores_through_env(algorithm: UserAlgorithm, problem: Problem, keys: Keys) -> bool:
    """False if neither its code nor its conduct shows that it asks `env` for epsilon."""
    if algorithm.snapshot.attributes & _EXPLORING:
        return True
    learned = experience.tried(algorithm, problem, keys)
    return learned is None or learned.asks_epsilon


def try_out(algorithm: UserAlgorithm, runs: Sequence[tuple[TabularRunner, Ints]]) -> None:
    """Refuses a function that learns nothing. Keeps it plain if compiling changes its meaning."""
    seen: set[str] = set()
    tried = []
    for runner, seeds in runs:  # each value of each key once
        values = {f"{id(runner.problem)}", *map(str, runner.keys.items())}
        tried += [(runner, seeds)] * bool(values - seen)
        seen |= values
    if not any(_learns(algorithm, *run) for run in tried):
        table = "V" if algorithm.kind == PREDICTION else "Q"
        raise InputError(
            f"algo={algorithm.name} never changes {table}, so it learns nothing. Change the table "
            f"itself, as `{table} += ...` and `{table}[s] = ...` do; `{table} = {table} + ...` "
            f"makes a new one, which is lost. Two tables must be named {table}1 and {table}2."
        )
    if "gamma" not in (*algorithm.keys, *algorithm.meanings.values()):
        gammas = ",".join(dict.fromkeys(f"{runner.gamma:g}" for runner, _ in runs))
        log.warning("%s takes no gamma, and is scored at gamma=%s.", algorithm.name, gammas)
    runner, seeds = min(tried, key=lambda run: run[0].keys["max_episode_steps"])
    if runner.keys["max_episode_steps"] < STEPS_IN_ALL:  # it may cut an episode only now and then
        tried.append((runner.with_time_limit(2), seeds))
    steps = max(STEPS_IN_ALL // len(tried), FEWEST_STEPS)
    for runner, seeds in tried:
        runner.warm_up()
        if (
            runner.is_worth_compiling
            and algorithm.is_compiled
            and not _agrees(runner, seeds, steps)
        ):
            algorithm.keep_plain(_DIFFERS)


def _learns(algorithm: UserAlgorithm, runner: TabularRunner, seeds: Ints) -> bool:
    """On fixed episodes or, as it may wait for many, in its first run."""
    learned = experience.tried(algorithm, runner.problem, runner.keys)
    if learned is not None and not np.array_equal(learned.first, learned.last):
        return True
    compiled, most = runner.is_worth_compiling, runner.budget.size
    first = _played(runner, seeds[:1], 0, compiled)
    for until in sorted({min(most, 10), most}):
        last = _played(runner, seeds[:1], until, compiled)
        if first is None or last is None:  # its runs will say why they fail
            return True
        counts = (
            runner.problem.legal.ravel()
            if algorithm.kind != PREDICTION
            else runner.problem.legal[:, 0]
        )
        if ((first.finals != last.finals) & ~np.isneginf(last.finals) & counts).any():
            return True
    return False


def _played(runner: TabularRunner, seeds: Ints, until: int, compiled: bool) -> Played | None:
    with suppress(Exception, SystemExit):
        return runner.play(seeds, compiled, until)
    return None


def _agrees(runner: TabularRunner, seeds: Ints, steps: int) -> bool:
    """Over about so many steps: the start of one run, or several whole runs."""
    until, most, runs = min(1, runner.budget.size), runner.budget.size, 1
    with suppress(Exception):  # then Python must fail too
        while 0 < (taken := runner.play(seeds[:1], True, until).meter.counts[0, STEPS]) < steps / 2:
            if until == most:
                runs = int(steps / taken)
                break
            until = min(most, 2 * until)
    compiled, plain = (_played(runner, seeds[:runs], until, way) for way in (True, False))
    if compiled is None or plain is None:
        return compiled is plain
    # The totals keep what an early episode did, which the last table may have forgotten.
    ours, pythons = (
        np.hstack([each.finals, each.meter.tallies[:, :, TOTAL]]) for each in (compiled, plain)
    )
    return np.allclose(ours, pythons, rtol=1e-9, atol=1e-12, equal_nan=True)
