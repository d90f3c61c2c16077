"""Finds out what a training function returns, from a short run."""

import io
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import NamedTuple

import numpy as np
from gymnasium.wrappers import TransformReward

from rlbench.arrays import Floats
from rlbench.engine.block import Trial
from rlbench.engine.locations import AlgorithmError
from rlbench.engine.rules import SAMPLED_ENTRIES
from rlbench.families.training_function.returned import Kind, described
from rlbench.families.training_function.training import Run, Training
from rlbench.policy import Env

# Stored results hold the outcomes of short runs, so these must never change.
EPISODES, STEPS, LONGEST = 11, 200, 20
TOLERANCE = 1e-6  # above the rounding of single precision

_OF_THE_BUDGET = ("episodes", "steps", "burn_in")


class Probe(NamedTuple):
    kind: Kind | None
    yields: bool = False
    why_unscored: str = ""  # if the user may have meant it to be
    places: tuple[int, ...] = ()  # of its tables, among the parts of what it returns

    def trials(self, training: Training) -> dict[str, Trial]:
        """A short run's table, mixed into a few numbers, which any change to it would move."""
        if (kind := self.kind) is None or kind == Kind.FUNCTION or not training.function.budgets:
            return {}
        short = _Short(training)

        def outcome(seed: int) -> Floats:
            with _quiet_run(short, seed) as run:
                table = np.ravel(np.asarray(short.reader.read_at(run.learned, kind, self.places)))
            places = np.flatnonzero(np.isfinite(table) & (table != 0))
            return np.asarray(np.cos(np.outer(range(SAMPLED_ENTRIES), places)) @ table[places])

        return {"short run": Trial(outcome, TOLERANCE, is_by_seed=True)}

    def sample(self, training: Training) -> list[str]:
        """What a short run makes of its table, which is the same in every process."""
        with suppress(AlgorithmError):
            for trial in self.trials(training).values():
                return [f"{value:.6g}" for value in trial.outcome(0)]
        return []


def probe(training: Training) -> Probe:
    """A whole run decides where the short one fails, goes on too long, or leaves it unclear."""
    function, reader = training.function, training.reader
    predicts = function.seems_to_predict
    # If both fail, its runs will say why.
    found = Probe(Kind.FUNCTION if not reader.encode else Kind.V if predicts else Kind.Q)
    for each in (_Short(training), training) if function.budgets else (training,):
        with suppress(AlgorithmError), _quiet_run(each, 0) as run:
            learned, is_late = run.learned, run.yields and run.learned is None
            if run.was_stopped and learned is None:
                found = Probe(None, why_unscored=why_stopped(training))
            elif found.places:  # the short run has shown them
                break
            elif kind := reader.kind_of(learned, predicts):
                places = reader.places_of(learned, kind, function.has_two_tables)
                found = Probe(kind, run.yields, places=places)
            else:
                found = Probe(None, why_unscored=_why_unread(run, has_states=bool(reader.encode)))
            is_unclear = not found.kind and (
                is_late or next(reader.tables(learned), None) is not None
            )
            if not (is_unclear or run.was_stopped or run.env.extra_episodes):
                break
    return found


class _Short(Training):
    """Its rewards are made up, so that values move where real rewards are rare, and never tie."""

    def __init__(self, training: Training) -> None:
        function = training.function
        keys = {key: value for key, value in training.keys.items() if key not in _OF_THE_BUDGET}
        keys["max_episode_steps"] = min(keys["max_episode_steps"], LONGEST)
        # So that a list of its returns is not as long as V.
        episodes = EPISODES + (len(training.problem.states) == EPISODES)
        keys |= {"episodes": episodes} if "episodes" in function.budgets else {"steps": STEPS}
        super().__init__(function, training.problem, keys)

    def wrapped(self, env: Env) -> Env:
        steps = itertools.count()
        return TransformReward(env, lambda _: 1 + 2 * math.sin(next(steps)))


@contextmanager
def _quiet_run(training: Training, seed: int) -> Iterator[Run]:
    sink = io.StringIO()
    with redirect_stdout(sink), redirect_stderr(sink), training.run(seed) as run:
        yield run


def why_stopped(training: Training) -> str:
    advice = "Have it take `episodes` or `steps`, and end there"
    if training.function.budgets:
        advice = "Test episodes count too, so play fewer or leave them out"
    return f"it runs far past its budget, and is stopped before it returns. {advice}"


def _why_unread(run: Run, has_states: bool) -> str:
    if run.learned is None and not run.yields:
        return ""
    tables = "Q or V by the environment's own observations, nor " * has_states
    verb = "yields" if run.yields else "returns"
    wanted = f"{tables}a function from an observation to an action"
    return f"it {verb} {described(run.learned)}. That is not {wanted}"
