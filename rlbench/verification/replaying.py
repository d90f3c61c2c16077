"""Runs the reference, or a variant of it, through a record, to see whether the two agree."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rlbench.algorithms.acting import pairs, play
from rlbench.arrays import Bools, Floats
from rlbench.engine.block import Update
from rlbench.families.tabular import PREDICTION
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.families.tabular.updates import watch_estimates, watched
from rlbench.families.tabular.workspace import Workspace
from rlbench.verification.experience import Episode
from rlbench.verification.recording import Played, Record, estimates
from rlbench.verification.variants import Variant

TOLERANCE = 1e-6  # above the rounding of single precision, and far below any mistake's effect
_BATCH_TOLERANCE = 1e-3  # for a fixed point that was reached by iterating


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
        self, episode: Episode, forced: tuple[int, ...], check: Callable[["_Replay"], None]
    ) -> None:
        self.script, self.forced, self._check = episode, forced, check
        self.widths: list[int] = []  # how many options each hidden choice had
        self.steps = self.actions = 0
        self.exploration = 0.0

    def choose(self, options: Sequence[Any]) -> Any:
        self.widths.append(len(options))
        made = len(self.widths) - 1
        return options[self.forced[made] if made < len(self.forced) else 0]

    def reset(self) -> int:
        return int(self.script.states[0])

    def step(self, a: int) -> tuple[int, float, bool, bool]:
        self._check(self)
        states, _, rewards, terminated = self.script
        self.steps += 1
        is_last = self.steps == len(rewards)
        ends = is_last and terminated
        return states[self.steps], rewards[self.steps - 1], ends, is_last and not ends

    def epsilon_greedy(self, Q: Floats, s: int) -> Any:
        if self.steps < len(self.script.actions):
            return self.script.actions[self.steps]
        return 0 if self.script.terminated else self.choose(range(self.actions))

    def greedy(self, Q: Floats, s: int) -> Any:
        return self.choose(np.flatnonzero(Q[s] >= Q[s].max() - 1e-12).tolist())

    def max_value(self, Q: Floats, s: int) -> Any:
        return Q[s].max()

    def allows(self, s: int, a: int) -> bool:
        return True

    def sample(self, policy: Floats, s: int) -> Any:
        return self.choose(np.flatnonzero(policy[s]).tolist())

    def epsilon(self, s: int) -> float:
        return self.exploration

    def action_count(self, s: int) -> int:
        return self.actions

    def random(self) -> Any:
        return self.choose((0.25, 0.75))


class _Learner:
    def __init__(self, reference: Algorithm, variants: Sequence[Variant], record: Record) -> None:
        self.variants, self.record, trial = variants, record, record.trial
        self.algorithm = next((v.method for v in variants if v.method), reference)
        self.rule = next((v.rule for v in variants if v.rule), self.algorithm.function)
        self.tolerance = _BATCH_TOLERANCE if "model" in reference.parameters else TOLERANCE
        self.space = space = Workspace(self.algorithm, trial.log, trial.keys, trial.policies)
        self.counts = np.zeros((3, space.table.size))  # of two tables, and their traces' step sizes
        self.seen = np.zeros(space.table.size)
        self.state = [space.memory, self.counts, self.seen, *space.arguments.get("E", ())]
        self.updates: list[Update] = []
        self.episode = self.steps = 0  # where the updates are made
        for write in (variant.write for variant in variants if variant.write):
            space.table = _miswritten(space.table, write, trial.keys["alpha"])

    def differences(self, theirs: Floats) -> Bools:
        ours = estimates(self.space, self.record.tables)
        differ: Bools = ~(np.abs(ours - theirs) <= self.tolerance * (1 + np.abs(ours)))
        differ[:, self.record.trial.log.action_counts == 0] = False  # theirs may zero these
        return differ

    def learn(self, env: _Replay) -> None:
        trial, space = self.record.trial, self.space
        previous = self.record.played[max(self.episode - 1, 0)].episode
        arguments: dict[str, Any] = {"epsilon": trial.keys["epsilon"], **space.arguments}
        arguments |= {"flaws": frozenset(), "Seen": self.seen}
        arguments |= {"episode": env.script, "previous": previous, "counts": self.counts}
        arguments["width"] = space.table.size // len(space.table)
        for variant in self.variants:
            arguments["flaws"] |= set(variant.flaws.split())
            arguments |= variant.change(arguments)
            arguments["episode"] = variant.edit(arguments["episode"])
        env.script = episode = arguments["episode"]
        if not len(episode.rewards):
            return
        env.exploration, env.actions = arguments["epsilon"], trial.log.legal.shape[1]
        names = _parameters(self.rule)
        own = {name: value for name, value in arguments.items() if name in names}
        if self.algorithm.kind == PREDICTION:
            self.rule(space.table, *episode, **own)
        elif "env" in names:
            self.rule(space.table, env, **own)
        else:  # a prediction rule, on state-action pairs
            flat = {k: v.ravel() if isinstance(v, np.ndarray) else v for k, v in own.items()}
            states, actions, *rest = play(space.table, env)
            visited = pairs(space.table, states, actions)
            self.rule(space.table.ravel(), visited, actions[:-1], *rest, **flat)

    def follow(self, played: Played) -> Disagreement | None:
        """Searches the hidden choices for those that give their tables, or else the nearest."""
        saved = [array.copy() for array in self.state]
        waiting: list[tuple[int, ...]] = [()]
        seen: set[tuple[int, int]] = set()
        misses: list[tuple[int, int, Disagreement]] = []

        def check(env: _Replay) -> None:
            self.steps = env.steps + 1
            if env.widths and len(env.widths) >= len(env.forced):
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


@cache
def _parameters(rule: Callable[..., None]) -> frozenset[str]:
    return frozenset(inspect.signature(rule).parameters)


def _miswritten(table: Floats, write: Callable[..., float], alpha: float) -> Floats:
    def overwrite(entry: int, before: float, after: float, _: Any) -> None:
        table.flat[entry] = write(before, before + (after - before) / alpha, alpha)

    return watched(table, overwrite)


def disagreement(
    reference: Algorithm, variants: Sequence[Variant], record: Record, with_updates: bool = False
) -> Disagreement | None:
    learner = _Learner(reference, variants, record)
    if with_updates:
        watch_estimates(learner.space, record.tables, record.trial.log, learner, learner.updates)
    with np.errstate(all="ignore"):
        for learner.episode, played in enumerate(record.played):
            if found := learner.follow(played):
                return found
    return None


def fits(reference: Algorithm, variants: Sequence[Variant], records: Sequence[Record]) -> bool:
    try:
        return not any(disagreement(reference, variants, record) for record in records)
    except (ArithmeticError, KeyError, TypeError):  # the variant needs what this trial lacks
        return False
