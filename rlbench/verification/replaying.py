"""Runs the reference, or a variant of it, through a record, to see whether the two agree."""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np

from rlbench.algorithms.acting import Env, pairs, play
from rlbench.algorithms.approximation import weights
from rlbench.arrays import Bools, Floats
from rlbench.engine.block import Update
from rlbench.families.tabular import PREDICTION
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.families.tabular.updates import watched
from rlbench.verification.experience import Episode
from rlbench.verification.recording import Played, Record, estimates, watch
from rlbench.verification.schedule import OwnSchedule
from rlbench.verification.variants import Variant
from rlbench.verification.weights import Slipping, by_pair, over

TOLERANCE = 2e-6  # of the largest value: above single precision, and far below a mistake's effect
_BATCH_TOLERANCE = 1e-3  # for a fixed point that was reached by iterating
_COIN = (0.25, 0.75)


class Disagreement(NamedTuple):
    """The first episode after which the tables differ."""

    number: int
    entries: Bools  # [table, s] or [table, s, a]
    expected: Floats
    updates: list[Update]  # the reference's, if they were asked for


class _Astray(Exception):
    """This way of making the hidden choices is not the one that the user's function took."""


class _Replay:
    """An Env that repeats a recorded episode.

    Some choices leave no mark on it: the action picked at a time limit, or double Q-learning's
    coin. The first of these follow `forced`, and the rest take their first option.
    """

    def __init__(
        self, episode: Episode, forced: tuple[int, ...], check: Callable[[_Replay], None]
    ) -> None:
        self.script, self.forced, self._check = episode, forced, check
        self.widths: list[int] = []  # how many options each hidden choice had
        self.steps = self.actions = 0
        self.exploration = 0.0
        self.has_guessed = False  # an action, since the last step

    def choose(self, options: Sequence[Any]) -> Any:
        self.widths.append(len(options))
        self.has_guessed |= len(options) > 1 and options is not _COIN
        made = len(self.widths) - 1
        return options[self.forced[made] if made < len(self.forced) else 0]

    def reset(self) -> int:
        return int(self.script.states[0])

    def step(self, a: int) -> tuple[int, float, bool, bool]:
        self._check(self)
        self.steps, self.has_guessed = self.steps + 1, False
        return self.script.move(self.steps - 1)

    def epsilon_greedy(self, Q: Floats, s: int) -> Any:
        if self.steps < len(self.script.actions):
            return self.script.actions[self.steps]
        return 0 if self.script.terminated else self.choose(range(self.actions))

    def greedy(self, Q: Floats, s: int) -> Any:
        return self.choose(np.flatnonzero(Q[s] >= Q[s].max() - 1e-12).tolist())

    def max_value(self, Q: Floats, s: int) -> Any:
        return Q[s].max()

    preferred_value = max_value

    def allows(self, s: int, a: int) -> bool:
        return True

    def sample(self, policy: Floats, s: int) -> Any:
        return self.choose(np.flatnonzero(policy[s]).tolist())

    def epsilon(self, s: int) -> float:
        return self.exploration

    def action_count(self, s: int) -> int:
        return self.actions

    def random(self) -> Any:
        return self.choose(_COIN)


class _Learner:
    def __init__(
        self, reference: Algorithm, variants: Sequence[Variant], record: Record, is_watched: bool
    ) -> None:
        self.variants, self.record, trial = variants, record, record.trial
        self.algorithm = next((v.method for v in variants if v.method), reference)
        self.rule = next((v.rule for v in variants if v.rule), self.algorithm.function)
        self.tolerance = _BATCH_TOLERANCE if "model" in reference.parameters else TOLERANCE
        self.space = space = trial.workspace(self.algorithm, trial.keys)
        for table in () if trial.coding else space.estimates:
            table[:] = record.start.mean(axis=0)
        for name, start in zip(record.tables, record.start, strict=False):
            space.arguments[name][:] = start
        size = max(math.prod(space.table.shape), weights(space.table).size)
        self.counts = np.zeros((3, size))  # of two tables, and their traces' step sizes
        self.seen, self.schedule = np.zeros(size), OwnSchedule(record)
        self.is_moot = False  # the trial can say nothing of this reading
        self.falling = next((variant for variant in variants if variant.falling), None)
        self.state = [space.memory, self.counts, self.seen, self.schedule.state]
        self.state += space.arguments.get("E", ())
        self.updates: list[Update] = []
        self.episode = self.steps = 0  # where the updates are made
        if is_watched:
            watch(space, record, self, self.updates)
        if any(variant.write or variant.falling == "alpha" for variant in variants):
            for number, name in enumerate(record.tables):
                space.arguments[name] = self._rewritten(space.arguments[name], number)
            if not record.tables:
                w = self._rewritten(weights(space.table), 0)
                space.table = over(space.table, w) if trial.coding else w

    def _rewritten(self, table: Floats, number: int) -> Floats:
        """Each step toward a target is replaced by the variant's own."""
        write = next((variant.write for variant in self.variants if variant.write), None)
        note, plain = getattr(table, "listener", None), table.view(np.ndarray)

        def rewrite(entry: int, before: float, after: float, variables: Any) -> None:
            target = before + (after - before) / self.alpha
            plain.flat[entry] = after = (
                write(before, target, self.alpha)
                if write
                else self._follow(number * plain.size + entry, before, before, target)
            )
            if note:
                note(entry, before, after, variables)

        return watched(plain, rewrite)

    def _follow(self, entry: int, before: float, at_zero: float, at_one: float) -> float:
        return self.schedule.follow(entry, before, at_zero, at_one, self.env.has_guessed)

    def differences(self, theirs: Floats) -> Bools:
        ours = estimates(self.space, self.record.tables)
        counts = self.record.trial.entries.action_counts > 0  # theirs may zero the others
        scale = 1 + np.abs(ours[:, counts]).max(initial=0, where=np.isfinite(ours[:, counts]))
        differ: Bools = ~(np.abs(ours - theirs) <= self.tolerance * scale) & (ours != theirs)
        differ[:, ~counts | self.is_moot] = False
        return differ

    def _table(self, flaws: frozenset[str], is_by_pair: bool) -> Any:
        """As the rule gets it."""
        table = self.space.table
        if not self.record.trial.coding:
            return table.ravel() if is_by_pair else table
        slip = next((variant.slip for variant in self.variants if variant.slip), None)
        rereading = float(self.alpha) if "rereading_value" in flaws else 0.0
        return Slipping(
            by_pair(table) if is_by_pair else table, slip, "in_values" in flaws, rereading
        )

    def learn(self, env: _Replay) -> None:
        trial, space, self.env = self.record.trial, self.space, env
        previous = self.record.played[max(self.episode - 1, 0)].episode
        arguments: dict[str, Any] = {"epsilon": trial.keys["epsilon"], **space.arguments}
        arguments |= {"flaws": frozenset(), "Seen": self.seen, "follow": self._follow}
        arguments |= {"episode": env.script, "previous": previous, "counts": self.counts}
        arguments["ahead"] = self.schedule.ahead
        arguments["theirs"] = self.record.played[self.episode].after[0]
        arguments["width"] = math.prod(space.table.shape[1:])
        arguments["columns"] = math.prod(weights(space.table).shape[1:])
        for variant in self.variants:
            arguments["flaws"] |= set(variant.flaws.split())
            arguments |= variant.fixed
            arguments |= variant.change(arguments)
            arguments["episode"] = variant.edit(arguments["episode"])
        env.script = episode = arguments["episode"]
        if not len(episode.rewards):
            return
        if self.falling:
            self.schedule.first = float(arguments[self.falling.falling])
        self.alpha: Any = arguments.get("alpha")
        env.exploration, env.actions = arguments["epsilon"], trial.log.legal.shape[1]
        # Only features that are 0 or 1 have replacing traces.
        self.is_moot = bool(arguments.get("trace") and trial.coding and not trial.coding.is_binary)
        names = _parameters(self.rule)
        own = {name: value for name, value in arguments.items() if name in names}
        is_by_pair = self.algorithm.kind != PREDICTION and "env" not in names
        table = self._table(arguments["flaws"], is_by_pair)
        if self.algorithm.kind == PREDICTION:
            self.rule(table, *episode, **own)
        elif not is_by_pair:
            self.rule(table, env, **own)
        else:  # a prediction rule, on state-action pairs
            flat = {k: v.ravel() if isinstance(v, np.ndarray) else v for k, v in own.items()}
            states, actions, *rest = play(space.table, cast(Env, env))
            visited = pairs(space.table, states, actions)
            self.rule(table, visited, actions[:-1], *rest, **flat)

    def follow(self, played: Played) -> Disagreement | None:
        """Searches the hidden choices for those that give their tables, or else the nearest."""
        if self.falling:
            self.schedule.begin(played)
        saved = [array.copy() for array in self.state]
        waiting: list[tuple[int, ...]] = [()]
        seen: set[tuple[int, int]] = set()
        misses: list[tuple[int, int, Disagreement]] = []

        def check(env: _Replay) -> None:
            self.steps = env.steps + 1
            if env.widths and len(env.widths) >= len(env.forced) and played.before_steps:
                mark = (env.steps, hash(self.space.memory.tobytes()))
                if self.differences(played.before_steps[env.steps]).any() or mark in seen:
                    raise _Astray
                seen.add(mark)

        while waiting:
            for array, values in zip(self.state, saved, strict=True):
                array[...] = values
            self.updates.clear()
            env = _Replay(played.episode, waiting.pop(), check)
            try:
                self.learn(env)
                wrong, reached = self.differences(played.after), env.steps + 1
                if not wrong.any():
                    return None
            except _Astray:
                wrong, reached = self.differences(played.before_steps[env.steps]), env.steps
            if wrong.any():
                expected = estimates(self.space, self.record.tables)
                miss = Disagreement(self.episode, wrong, expected, self.updates.copy())
                misses.append((-reached, int(wrong.sum()), miss))
                misses = [min(misses, key=lambda miss: miss[:2])]
            for made in range(len(env.forced), len(env.widths)):
                start = env.forced + (0,) * (made - len(env.forced))
                waiting += [(*start, other) for other in range(1, env.widths[made])]
        return misses[0][2]

    def first_disagreement(self) -> Disagreement | None:
        with np.errstate(all="ignore"):
            for number, played in enumerate(self.record.played):
                self.episode = number
                if found := self.follow(played):
                    return found
        return None


@cache
def _parameters(rule: Callable[..., None]) -> frozenset[str]:
    return frozenset(inspect.signature(rule).parameters)


def disagreement(
    reference: Algorithm, variants: Sequence[Variant], record: Record, with_updates: bool = False
) -> Disagreement | None:
    return _Learner(reference, variants, record, with_updates).first_disagreement()


def agreed_episodes(
    reference: Algorithm, variants: Sequence[Variant], records: Sequence[Record]
) -> int:
    """How many episodes the two agree in, before they first differ."""
    agreed = 0
    for record in records:
        try:
            learner = _Learner(reference, variants, record, is_watched=False)
            found, falling = learner.first_disagreement(), learner.falling
        except ArithmeticError, LookupError, TypeError:  # the variant needs what this trial lacks
            break
        if found:
            return agreed + found.number
        if falling and not learner.schedule.is_sound(is_given=not falling.fixed):
            break
        agreed += len(record.played)
    return agreed


def fits(reference: Algorithm, variants: Sequence[Variant], records: Sequence[Record]) -> bool:
    episodes = sum(len(record.played) for record in records)
    return agreed_episodes(reference, variants, records) == episodes
