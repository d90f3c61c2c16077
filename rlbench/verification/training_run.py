"""One run of a training function through a trial's episodes."""

import math
from collections.abc import Generator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.block import Update
from rlbench.engine.generators import seed_globals
from rlbench.engine.locations import AlgorithmError
from rlbench.engine.user.running import running
from rlbench.families.training_function.function import TrainingFunction
from rlbench.families.training_function.given_policy import GivenPolicy
from rlbench.families.training_function.measured_env import Stopped
from rlbench.families.training_function.returned import Reader
from rlbench.families.training_function.training import Run, explaining_old_gym, follow
from rlbench.verification.experience import Trial
from rlbench.verification.recording import LeftTheLog, Played
from rlbench.verification.scripted_env import ScriptedEnv
from rlbench.verification.variables import MISSING, Place, Variables, at_each_line, fill_in

# The episodes that it is told to play, and stopped short of: `k % (episodes // 100)` needs 100.
BUDGET = 210


def steps_in(trial: Trial, episodes: int) -> int:
    """Of so many episodes, as the script comes round again."""
    return int(np.resize(np.diff(trial.log.first_step), episodes).sum())


class TrainingRun:
    """Runs it, and notes nothing of its tables."""

    def __init__(
        self, function: TrainingFunction, trial: Trial, spare: int = 0, is_binding: bool = False
    ) -> None:
        self.function, self.trial = function, trial
        self.env = ScriptedEnv(trial, self.before_step, spare, is_binding)
        self.reader = Reader(self.env.observation_space, trial.log.legal.shape[1])
        self.variables = Variables(function.snapshot.sources, self.reader)
        self.error, self.was_stopped, self.left_the_log = "", False, False

    def before_step(self) -> None:
        pass

    def watching(self) -> Any:
        return nullcontext()

    def play(self, own: Mapping[str, Any], episodes: int | None = None) -> Any:
        """What it returns or last yields. `own` holds the keys that a trial does not."""
        function, trial = self.function, self.trial
        episodes = episodes or max(len(self.env.script), BUDGET)
        budget = {"episodes": episodes, "steps": steps_in(trial, episodes)}
        values = {**trial.keys, **own, **budget}
        values |= {"steps": None} if "episodes" in function.budgets else {}
        for key, table in trial.policies.items():
            values[key] = None if table is None else GivenPolicy(table, int, key)
        run = Run(0, self.env)  # type: ignore[arg-type]
        try:
            with (
                explaining_old_gym(),
                running(function.snapshot, function.name),
                np.errstate(all="ignore"),
            ):
                seed_globals(0)
                with self.watching():
                    returned = function.call(self.env, 0, values)
                    if isinstance(returned, Generator):
                        follow(returned, run, None, stops_at_budget=False)
                    else:
                        run.learned = returned
        except AlgorithmError as error:
            self.error = str(error)
        except Stopped:
            self.was_stopped = True
        except LeftTheLog:
            self.left_the_log = True
        return run.learned


class Probe(TrainingRun):
    """Plays to its end. Notes its tables before its first step, its budget's last, and the next."""

    def __init__(self, function: TrainingFunction, trial: Trial, spare: int) -> None:
        self.steps, self.budget = 0, steps_in(trial, BUDGET)
        super().__init__(function, trial, self.budget + spare)
        self.seen: list[dict[Place, Floats]] = []

    def before_step(self) -> None:
        self.variables.look()
        if self.steps in (0, self.budget - 1, self.budget):
            self.seen.append(self.variables.tables())
        self.steps += 1


class WatchedRun(TrainingRun):
    """Notes the tables in these places at each step, or at each line if the trial is watched."""

    def __init__(
        self,
        function: TrainingFunction,
        trial: Trial,
        is_binding: bool,
        places: Sequence[Place],
        keys: list[Any],
        ndim: int,
    ) -> None:
        super().__init__(function, trial, is_binding=is_binding)
        self._places, self._keys = places, keys
        self._empty = np.full(trial.log.legal.shape[:ndim], MISSING)
        self.readings: list[Any] = []  # [time][table, s] or [time][table, s, a]
        self._steps: list[int] = []  # the time before each step

    def watching(self) -> Any:
        sources = self.function.snapshot.sources
        return at_each_line(sources, self._at_line) if self.trial.is_watched else nullcontext()

    def _at_line(self) -> None:
        if self._steps:
            self.read()

    def before_step(self) -> None:
        self.variables.look()
        for place in () if self._steps else self._places:
            with suppress(Exception):  # its own lookup will say what is wrong
                fill_in(self.variables.value(place), self._keys)
        self._steps.append(len(self.readings))
        self.read()

    def read(self) -> None:
        tables = (self.variables.as_table(self.variables.value(place)) for place in self._places)
        shape = self._empty.shape
        self.readings.append([t if np.shape(t) == shape else self._empty for t in tables])  # type: ignore[arg-type]

    def played(self, readings: Floats, names: Sequence[str]) -> list[Played]:
        """An episode's updates go on until the next one's first step."""
        env, steps, played = self.env, [*self._steps, len(readings) - 1], []
        first_step = self.trial.log.first_step
        for number, actions in enumerate(env.actions):
            is_last = number + 1 == len(env.actions)
            if is_last and (env.is_in_episode or self.error):
                break
            times = steps[first_step[number] : first_step[number + 1] + 1]
            episode = env.script[number]._replace(actions=np.array(actions))
            updates = self._updates(readings, times, number, names) if self.trial.is_watched else []
            played.append(Played(episode, list(readings[times[:-1]]), readings[times[-1]], updates))
        return played

    def _updates(
        self, readings: Floats, times: list[int], number: int, names: Sequence[str]
    ) -> list[Update]:
        log, updates = self.trial.log, []
        before, after = readings[times[0] : times[-1]], readings[times[0] + 1 : times[-1] + 1]
        for index in map(tuple, np.argwhere((before != after) & ~np.isnan(before))):
            time, table, s, *a = index
            step = int(np.searchsorted(times, times[0] + time, "right")) - 1
            name = names[table] if names else "VQ"[len(a)]
            entry = (name, log.states[s], log.actions[log.action_ids[s, a[0]]] if a else None)
            values = (math.nan, math.nan, float(before[index]), float(after[index]))
            updates.append(Update(number + 1, step, *entry, *values))
        return updates
