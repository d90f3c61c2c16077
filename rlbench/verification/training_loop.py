"""Records a training function, which is given an environment and makes its own table."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.keys import checked, is_number
from rlbench.errors import InputError
from rlbench.families import KEYS
from rlbench.families.tabular import CONTROL, PREDICTION
from rlbench.families.training_function.function import TrainingFunction
from rlbench.families.training_function.measured_env import SPARE_STEPS
from rlbench.families.training_function.returned import Kind, described
from rlbench.verification.experience import ACTIONS, LAST, TRIALS, Trial
from rlbench.verification.recording import Played, Record, Solution, cut_short
from rlbench.verification.training_run import BUDGET, Probe, TrainingRun, WatchedRun
from rlbench.verification.variables import MISSING, Place
from rlbench.verification.verdict import Mistake

_OTHER_WIDTHS = (4, 2, 6)  # for code that has the actions of one environment written into it
_STEPS_WITHOUT_BUDGET = 500_000
_NO_CAP = 10**6
_ONE_TABLE, _ONE_OF_TWO = r"[qv](_?(table|values))?", r"q.*[012ab]"
_START = r"init|initial.*|optimistic.*|default.*|[qv]_?(0|init.*)|init_[qv].*"


class TrainingLoop(Solution):
    is_whole_loop = True

    def __init__(self, function: TrainingFunction) -> None:
        self.function, self.name, self.snapshot = function, function.name, function.snapshot
        self.defaults = {k: v for k, v in function.defaults.items() if k in function.keys}
        self.names = {
            function.meanings.get(name, name): name
            for name in function.keys
            if _means_the_same(name, self.defaults)
        }
        self.is_told_epsilon = "epsilon" in self.names
        self._mistakes, self._warnings = list[Mistake](), list[Mistake]()
        self._raised: dict[str, int] = {}  # its own caps on an episode's steps
        self._single: list[Place] = []  # where it keeps its table
        self._pair: list[Place] = []  # or its two
        self._keys: list[Any] = []  # of that, if it is a dict
        self._fill: float | None = None  # what a missing entry starts at; NaN if at random
        self._shortfall = 0  # 1 if it plays one episode too few
        self._failed: Probe | None = None  # a first run that showed no table

    def _own(self, trial: Trial) -> dict[str, Any]:
        usual = {self.names[key] for key in self.names if key in trial.keys}
        return {k: v for k, v in self.defaults.items() if k not in usual} | self._raised

    def prepare(self, trial_for: Callable[[Sequence[str]], Trial], kind: str | None) -> None:
        """Finds out from a first run what it learns, and where it keeps that."""
        predicts = kind == PREDICTION if kind else self.function.seems_to_predict
        self.kind, self.tables = PREDICTION if predicts else CONTROL, set()
        first = None
        for actions in (ACTIONS, *(tuple(map(str, range(width))) for width in _OTHER_WIDTHS)):
            probe, returned = self._probe(trial_for(actions))
            first = first or (probe, returned)
            if returned is None and not probe.was_stopped:
                named = probe.variables.tables().keys()
                places = (p for p in named if re.fullmatch(_ONE_TABLE, str(p[-1]), re.I))
                returned = next(map(probe.variables.value, places), None)
            found = probe.reader.kind_of(returned, predicts)
            if found and not probe.error:
                break
        else:
            (probe, returned), found, actions = first, None, ACTIONS  # type: ignore[misc]
            if probe.error or probe.env.was_left:
                self._failed = probe
                return
        if found not in (Kind.Q, Kind.V):
            raise InputError(f"algo={self.name}: {_why_no_table(probe, returned, found)}")
        self.kind, self.actions = CONTROL if found == Kind.Q else PREDICTION, actions
        if actions != ACTIONS:
            advice = "Take it from env.action_space.n, or it will work on few environments."
            evidence = f"It failed with {len(ACTIONS)} actions, so it was given {len(actions)}."
            self._warnings.append(Mistake("fixed number of actions", advice, evidence))
        self._locate(probe, np.asarray(probe.reader.read(returned, found)))
        self._count_episodes(probe)

    def _probe(self, trial: Trial) -> tuple[Probe, Any]:
        spare = SPARE_STEPS if self.function.budgets else _STEPS_WITHOUT_BUDGET
        for each in (trial, trial.without_time_limits()):
            probe = Probe(self.function, each, spare)
            returned = probe.play(self._own(each))
            if not probe.env.overran:
                break
        return self._probe(trial) if self._raise_cap(probe) else (probe, returned)

    def _locate(self, probe: Probe, returned: Floats) -> None:
        """Among the tables that change as it trains, those that end as the one returned."""
        if not probe.seen:
            return
        first, ended = probe.seen[0], probe.variables.tables()
        latest = probe.seen[1] if len(probe.seen) > 1 else ended
        live = {
            place: table
            for place, table in ended.items()
            if table.shape == returned.shape == np.shape(latest.get(place, 0))
            and not np.array_equal(first.get(place, 0), latest[place])
        }
        if len(probe.seen) == 2 and not probe.env.is_in_episode:
            # Not a table that it reworks at the end, as by dividing sums by counts.
            unmet = np.setdiff1d(range(LAST), probe.env.episode.states)
            live = {p: table for p, table in live.items() if _same(latest[p][unmet], table[unmet])}
        self._single = [place for place, table in live.items() if _same(table, returned)][:1]
        for pair in itertools.combinations(live, 2):
            one, other = (np.where(live[place] == MISSING, 0, live[place]) for place in pair)
            names = (re.fullmatch(_ONE_OF_TWO, _name(place), re.I) for place in pair)
            forms = (one + other, (one + other) / 2, *[one, other] * all(names))
            is_pair = one.any() and other.any() and not _same(one, other) and returned.ndim == 2
            if is_pair and any(_same(form, returned) for form in forms):
                self._pair, self.tables = list(pair), {"Q1", "Q2"}
                break
        for place in self._single or self._pair:
            value = probe.variables.value(place)
            self._keys += list(value) if isinstance(value, Mapping) else []
        if not (self._single or self._pair or self.function.budgets):
            raise InputError(f"algo={self.name}: have it take the number of `episodes` to play.")

    def _count_episodes(self, probe: Probe) -> None:
        played, asked = len(probe.env.actions), BUDGET
        self._shortfall = int(played == asked - 1)
        ended, places = probe.variables.tables(), self._single or self._pair
        learns_on = len(probe.seen) == 3 and not all(
            _same(ended[place], probe.seen[2].get(place, 0)) for place in places
        )  # further episodes may only test what it has learnt
        if self.function.budgets and (played < asked or (learns_on and not probe.was_stopped)):
            found = Mistake(
                "wrong number of episodes",
                "Train for as long as it is told. Check the loop's range, and where `return` is.",
                f"Told to play {asked} episodes of {probe.budget:,} steps in all, "
                f"it played {played}.",
            )
            (self._warnings if abs(played - asked) == 1 else self._mistakes).append(found)

    def _raise_cap(self, run: TrainingRun) -> bool:
        """Whether it left an episode where an argument such as `max_steps=100` told it to."""
        steps = len(run.env.actions[-1]) if run.env.is_in_episode and not run.error else 0
        for name, value in self._own(run.trial).items():
            if steps > 2 and type(value) is int and abs(value - steps) <= 1:
                self._raised[name] = _NO_CAP
                advice = "It never learns from the later steps of a longer episode. Leave time "
                advice += "limits to the environment, which says so with `truncated`."
                evidence = f"It left an episode at {name}={value}, and was checked with no cap."
                self._warnings.append(Mistake("a time limit of its own", advice, evidence))
                return True
        return False

    def record(self, trial: Trial, tables: tuple[str, ...]) -> Record:
        places = (self._pair or self._single * 2) if tables else (self._single or self._pair)
        is_binding = bool(trial.source) and (self.kind == CONTROL or "behavior" in self.names)
        ndim = 1 + (self.kind == CONTROL)
        keys = [] if trial.source else self._keys
        run = WatchedRun(self.function, trial, is_binding, places, keys, ndim)
        run.play(self._own(trial))
        if self._raise_cap(run):
            return self.record(trial, tables)
        result = Record(trial, tables, np.zeros((len(tables) or 1, *trial.log.legal.shape[:ndim])))
        result.error, result.overran, result.left_the_log = (
            run.error, run.env.overran, run.left_the_log
        )  # fmt: skip
        if places and run.readings:
            run.read()
            readings = self._filled(np.array(run.readings))
            readings = readings if tables else readings.mean(axis=1, keepdims=True)
            result.start, result.played = readings[0], run.played(readings, tables)
        elif not (self._failed or run.error) and (trial.is_watched or len(run.env.script) == 1):
            result.played = list(self._by_rerunning(run, result)) if not run.env.was_left else []
        ended = self._failed if self._failed and not (run.error or run.env.was_left) else run
        result.error = result.error or ended.error
        if ended.env.is_in_episode and not (ended.error or ended.left_the_log):
            result.error = f"{self.name}: it left an episode before that had ended"
            result.mistakes.append(cut_short(len(ended.env.actions[-1]), ended.env.episode))
        if tables and not (self._pair or self._failed):
            advice = "Keep two tables, and return both or their mean. `Q1 = Q2 = ...` makes one."
            result.mistakes.append(Mistake("one table in place of two", advice, ""))
        if len(run.env.seeds) > 2 and len(set(run.env.seeds)) == 1:
            advice = "Give env.reset() a seed only the first time. rlbench ignores it, but "
            advice += "elsewhere a random environment would draw the same numbers in every episode."
            evidence = f"Each episode began with env.reset(seed={run.env.seeds[0]})."
            result.warnings.append(Mistake("the environment is reseeded", advice, evidence))
        result.mistakes += self._mistakes
        result.warnings += self._warnings
        return result

    def _filled(self, readings: Floats) -> Floats:
        """Gives each entry that a dict lacks the value that it will start with."""
        is_missing = readings == MISSING
        first = np.take_along_axis(readings, (~is_missing).argmax(axis=0)[None], axis=0)[0]
        if self._fill is None:  # the first trial is watched, so it shows entries as they are made
            values, counts = np.unique(first[first != MISSING], return_counts=True)
            comes_by_rows = readings.ndim == 4 and not np.ptp(is_missing * 1, axis=3).any()
            starts = (v for k, v in self.defaults.items() if re.fullmatch(_START, k, re.I))
            self._fill = next(filter(is_number, starts), 0.0)
            if counts.max(initial=0) > 0.6 * counts.sum():
                self._fill = values[counts.argmax()]
            elif comes_by_rows:
                self._fill = np.nan
        start = np.where(first == MISSING, 0, first) if np.isnan(self._fill) else self._fill
        return np.where(is_missing, start, readings)

    def _by_rerunning(self, whole: TrainingRun, result: Record) -> Iterator[Played]:
        """For a table that is made only at the end: what it returns after 1, 2, ... episodes."""
        kind = Kind.Q if self.kind == CONTROL else Kind.V
        for number, episode in enumerate(whole.env.script[: len(whole.env.actions)]):
            run = TrainingRun(self.function, whole.trial, SPARE_STEPS)
            returned = run.play(self._own(whole.trial), number + 1 + self._shortfall)
            if run.error or run.env.is_in_episode or len(run.env.actions) <= number:
                result.error = run.error or f"{self.name}: it did not play as long as it was told"
                return
            table = np.asarray(run.reader.read(returned, kind))
            table = np.broadcast_to(table, result.start.shape)
            if number == 0:  # a state that it has not met shows how it starts
                unmet = np.delete(table[0], episode.states, axis=0)
                result.start[:] = np.nan_to_num(unmet.flat[0]) if unmet.size else 0
            table = np.where(np.isnan(table), result.start, table)  # the mean of no returns
            yield Played(episode._replace(actions=np.array(run.env.actions[number])), [], table, [])


def _means_the_same(name: str, defaults: Mapping[str, Any]) -> bool:
    """Not `trace="replace"` or `init="zeros"`, which keep their own values."""
    try:
        if name in TRIALS and isinstance(defaults.get(name), str | bool):
            checked(name, defaults[name], KEYS)
    except InputError:
        return False
    return True


def _name(place: Place) -> str:
    """Such as `Q1`, or `Q0` for `Q[0]`."""
    return "".join(map(str, place[-2:])) if isinstance(place[-1], int) else str(place[-1])


def _same(table: Any, returned: Any) -> bool:
    return bool(np.all(np.isclose(table, returned, equal_nan=True) | (table == MISSING)))


def _why_no_table(probe: Probe, returned: Any, kind: Kind | None) -> str:
    if not probe.env.actions:
        return "it never stepped the `env` that it was given."
    if probe.was_stopped and returned is None:
        return "it plays far more episodes than it is told to. Have it take `episodes`, and stop."
    what = kind.value if kind == Kind.POLICY else described(returned)
    return (
        f"it returns {what}, and no table. verify compares tables, so return Q or V, "
        "as an array or a dict by state."
    )
