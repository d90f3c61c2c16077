"""Copies of a Gymnasium environment, each of which depends on its own seed alone."""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench.arrays import Bools, Floats, Ints, Singles
from rlbench.engine.generators import global_generators, reseed
from rlbench.engine.masks import NOTHING_LEGAL, legal_actions
from rlbench.engine.seeding import Seeder, mark_of
from rlbench.envs.wrappers import copy_statistics
from rlbench.families.deep.copies import Copies
from rlbench.policy import normalizer_of, state_vector

if TYPE_CHECKING:
    from rlbench.families.deep.interface import Interface


class DrawsWereShared(Exception):
    """The copies drew from one generator in turn, so the stack must start again."""


class SharedGenerators:
    """Reseeding before every step keeps the copies apart, but is slow. It is done once needed."""

    def __init__(self, seeder: Seeder, is_users: bool) -> None:
        self._generators = [*seeder.shared, *global_generators()] if is_users else []
        self.in_use: set[int] = set()
        self._marks: list[bytes] = []

    def watch(self) -> None:
        self._marks = list(map(mark_of, self._generators))

    def check(self) -> None:
        marks, self._marks = self._marks, []
        used = {k for k, mark in enumerate(marks) if mark != mark_of(self._generators[k])}
        if used - self.in_use:
            self.in_use |= used
            raise DrawsWereShared

    def reseed(self, stream: random.Random) -> None:
        seed = stream.getrandbits(32)
        for k in self.in_use:
            reseed(self._generators[k], (seed + k * 2654435761) % 2**32)


class GymnasiumCopies(Copies):
    """`runs` is each copy's run. Under a mask, a state ends in a 1 for each legal action."""

    def __init__(
        self,
        interface: Interface,
        runs: Ints,
        time_limit: int,
        seeder: Seeder,
        shared: SharedGenerators,
    ) -> None:
        super().__init__(len(runs), interface.state_size, time_limit)
        self._interface, self._seeder, self._shared = interface, seeder, shared
        self._envs = [seeder.make(seed) for seed in runs.tolist()]
        self._streams = [random.Random(0)] * len(runs)
        self._vector = state_vector(self._envs[0].observation_space)
        self._size = interface.state_size - interface.is_masked * interface.actions
        self._masks: list[dict[int, Bools]] = [{} for _ in runs]  # the latest, by one-hot state

    def reset(self, seeds: Sequence[int], repeat: bool = True) -> None:
        self._shared.check()
        super().reset(seeds, repeat)
        self._shared.watch()

    def _start(self, i: int, seed: int | None) -> Singles:
        if seed is not None:
            if self._interface.is_users:
                self._streams[i] = random.Random(seed)
            observation, info = self._seeder.start(self._envs[i], seed)
        else:
            if self._shared.in_use:
                self._shared.reseed(self._streams[i])
            observation, info = self._envs[i].reset()
        s = np.ones(self._interface.state_size, np.float32)
        s[: self._size] = self._vector(observation)
        if self._interface.is_masked:
            self._mask(i, s, info.get("action_mask"), ends=False)
        return s

    def _advance(self, a: Ints, r: Floats, s_next: Singles, terminated: Bools, ends: Bools) -> None:
        actions, is_masked, shared = a.tolist(), self._interface.is_masked, self._shared
        observations = s_next[:, : self._size]
        s_next[self.running, self._size :] = 1
        for i in self.running.nonzero()[0].tolist():
            if shared.in_use:
                shared.reseed(self._streams[i])
            observation, r[i], is_over, truncated, info = self._envs[i].step(actions[i])
            observations[i] = self._vector(observation)
            if is_over or truncated:
                terminated[i], ends[i] = is_over, True
            if is_masked and not is_over and "action_mask" in info:
                self._mask(i, s_next[i], info["action_mask"], truncated)

    def _mask(self, i: int, s: Singles, mask: Any, ends: bool) -> None:
        if mask is None:
            return
        legal = legal_actions(mask, self._interface.actions)
        if legal.any():
            s[self._size :] = legal
            if self._interface.one_hot:
                self._masks[i][int(s[0])] = legal.copy()
        elif not ends:
            raise ValueError(NOTHING_LEGAL)

    def learn_from(self, training: GymnasiumCopies) -> None:
        each = len(self._envs) // len(training._envs)
        for i, env in enumerate(self._envs):
            self._masks[i] = training._masks[i // each]
            copy_statistics(env, training._envs[i // each])

    def saved(self) -> dict[str, Any]:
        saved: dict[str, Any] = {}
        if self._interface.is_masked and self._interface.one_hot:
            shape = len(self._envs), self._interface.inputs, self._interface.actions
            legal = saved["legal"] = np.ones(shape, np.float32)
            for i, masks in enumerate(self._masks):
                for s, mask in masks.items():
                    legal[i, s] = mask
        if normalizer_of(self._envs[0]):
            found: list[Any] = list(map(normalizer_of, self._envs))
            saved["observation_mean"] = np.array([each.obs_rms.mean for each in found], float)
            saved["observation_variance"] = np.array(
                [each.obs_rms.var + each.epsilon for each in found], float
            )
        return saved

    def close(self) -> None:
        for env in self._envs:
            env.close()
