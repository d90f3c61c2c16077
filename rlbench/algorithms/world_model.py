"""What a planner knows of the world: each pair's last outcome, and what leads to each state."""

from typing import NamedTuple

import numpy as np

from rlbench.algorithms.acting import Env
from rlbench.algorithms.memory import Room, packed, unpacked
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined_methods


@inlined_methods
class WorldModel(NamedTuple):
    """The book's Model(s, a), which takes the world to be deterministic."""

    reward: Floats  # [s, a]
    outcome: Ints  # [s, a]: the next state and `terminated`, packed; 0 until known
    dates: Floats  # [s, a]: the step at which it was last taken
    visited: Ints  # the first few are the states with a known action
    known: Ints  # [s, i]: the first few are its known actions
    known_count: Ints  # by state
    visited_count: Ints  # this and the next two hold one number
    clock: Floats  # the real steps so far
    update_count: Floats  # of Q so far, which the runner reports

    @classmethod
    def new(cls, room: Room) -> WorldModel:
        states, width = room.shape
        return cls(
            reward=room.floats(states, width),
            outcome=room.ints(states, width),
            dates=room.floats(states, width),
            visited=room.ints(states),
            known=room.ints(states, width),
            known_count=room.ints(states),
            visited_count=room.ints(1),
            clock=room.floats(1),
            update_count=room.floats(1),
        )

    def remember(self, s: int, a: int, r: float, s_next: int, terminated: bool) -> None:
        """A real step."""
        self.make_known(s, a)
        self.clock[0] += 1
        self.reward[s, a], self.dates[s, a] = r, self.clock[0]
        self.outcome[s, a] = packed(s_next, int(terminated))

    def assume_staying(self, env: Env, s: int) -> None:
        """At the first visit to s: each action is taken to stay there, for a reward of 0."""
        if self.known_count[s] == 0:
            for a in range(env.action_count(s)):
                if env.allows(s, a):
                    self.make_known(s, a)
                    self.outcome[s, a] = packed(s, 0)

    def make_known(self, s: int, a: int) -> None:
        if self.outcome[s, a] == 0:
            if self.known_count[s] == 0:
                self.visited[self.visited_count[0]] = s
                self.visited_count[0] += 1
            self.known[s, self.known_count[s]] = a
            self.known_count[s] += 1

    def known_pair(self, u: float) -> tuple[int, int]:
        """From a uniform number: a visited state, and by its later digits a known action."""
        u *= self.visited_count[0]
        s = np.uint32(self.visited[np.uint32(u)])  # unsigned, so that no index is tested for < 0
        a = np.uint32(self.known[s, np.uint32((u - int(u)) * self.known_count[s])])
        return int(np.int64(s)), int(np.int64(a))

    def recall(self, s: int, a: int) -> tuple[float, int, bool]:
        """`r, s_next, terminated`, as they last were."""
        s_next, terminated = unpacked(self.outcome[s, a])
        return self.reward[s, a], int(np.int64(np.uint32(s_next))), terminated == 1

    def tau(self, s: int, a: int) -> float:
        """The steps since the pair was last taken, or since the run began."""
        steps: float = self.clock[0] - self.dates[s, a]
        return steps


@inlined_methods
class Predecessors(NamedTuple):
    """For each state, a doubly linked list of the packed pairs that last led to it."""

    head: Ints  # by state
    later: Ints  # the rest are by [s, a]
    earlier: Ints
    listed_under: Ints  # 1 + that state; 0 if it is in no list

    @classmethod
    def new(cls, room: Room) -> Predecessors:
        return cls(room.ints(room.shape[0]), *(room.ints(*room.shape) for _ in range(3)))

    def link(self, s: int, a: int, s_next: int, terminated: bool) -> None:
        """A step that terminates leads to no state, as nothing is bootstrapped from it."""
        old, new = self.listed_under[s, a], 0 if terminated else s_next + 1
        if old == new:
            return
        if old:
            earlier, later = self.earlier[s, a], self.later[s, a]
            if earlier:
                self.later[unpacked(earlier)] = later
            else:
                self.head[old - 1] = later
            if later:
                self.earlier[unpacked(later)] = earlier
        self.listed_under[s, a] = new
        if new:
            later = self.head[s_next]
            self.head[s_next], self.earlier[s, a], self.later[s, a] = packed(s, a), 0, later
            if later:
                self.earlier[unpacked(later)] = packed(s, a)

    def first_into(self, s: int) -> tuple[int, int]:
        """This and `next_after` give the state -1 when there are no more."""
        return unpacked(self.head[s])

    def next_after(self, s: int, a: int) -> tuple[int, int]:
        return unpacked(self.later[s, a])
