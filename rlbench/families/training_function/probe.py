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

    def trials(self, training: Training) -> dict[str, Trial]:
        """A short run's table, mixed into a few numbers, which any change to it would move."""
        if (kind := self.kind) is None or kind == Kind.FUNCTION or not training.function.budgets:
            return {}
        short = _Short(training)

        def outcome(seed: int) -> Floats:
            with _quiet_run(short, seed) as run:
                table = np.ravel(np.asarray(short.reader.read(run.learned, kind)))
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
    """A whole run decides where the short one fails, or shows nothing that could be scored."""
    predicts, reader = training.function.seems_to_predict, training.reader
    # If both fail, its runs will say why.
    found = Probe(Kind.FUNCTION if not reader.encode else Kind.V if predicts else Kind.Q)
    for each in (_Short(training), training) if training.function.budgets else (training,):
        with suppress(AlgorithmError), _quiet_run(each, 0) as run:
            kind = reader.kind_of(run.learned, predicts)
            if kind or (run.learned is None and not (run.yields or run.was_stopped)):
                return Probe(kind, run.yields)
            found = Probe(None, why_unscored=_why_unscored(run, has_states=bool(reader.encode)))
    return found


class _Short(Training):
    """Its rewards are made up, so that values move where real rewards are rare, and never tie."""

    def __init__(self, training: Training) -> None:
        function = training.function
        keys = {key: value for key, value in training.keys.items() if key not in _OF_THE_BUDGET}
        keys["max_episode_steps"] = min(keys["max_episode_steps"], LONGEST)
        keys |= {"episodes": EPISODES} if "episodes" in function.budgets else {"steps": STEPS}
        super().__init__(function, training.problem, keys)

    def wrapped(self, env: Env) -> Env:
        steps = itertools.count()
        return TransformReward(env, lambda _: 1 + 2 * math.sin(next(steps)))


@contextmanager
def _quiet_run(training: Training, seed: int) -> Iterator[Run]:
    sink = io.StringIO()
    with redirect_stdout(sink), redirect_stderr(sink), training.run(seed) as run:
        yield run


def _why_unscored(run: Run, has_states: bool) -> str:
    if run.was_stopped:
        unit = run.env.ledger.budget.axis
        return f"it runs far past its budget, and is stopped. Have it take `{unit}s`, and end there"
    wanted = "Q, V or " * has_states + "a function from an observation to an action"
    return f"it {'yields' if run.yields else 'returns'} {described(run.learned)}, not {wanted}"
