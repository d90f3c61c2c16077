"""The queue of prioritized sweeping: a binary heap in which each pair stands at most once."""

from typing import NamedTuple

from rlbench.algorithms.memory import Room, packed, unpacked
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined_methods


@inlined_methods
class PriorityQueue(NamedTuple):
    """Places count from 1, and place i has a priority no lower than those of 2i and 2i + 1."""

    pairs: Ints  # by place, packed
    priorities: Floats  # by place
    place: Ints  # [s, a]; 0 if it is not in the queue
    length: Ints  # one number

    @classmethod
    def new(cls, room: Room) -> PriorityQueue:
        places = room.size + 1
        return cls(room.ints(places), room.floats(places), room.ints(*room.shape), room.ints(1))

    def is_empty(self) -> bool:
        return not self.length[0]

    def enqueue(self, s: int, a: int, priority: float) -> None:
        """A pair that is there already keeps the higher of its two priorities."""
        i = self.place[s, a]
        if i == 0:
            i = self.length[0] = self.length[0] + 1
        elif priority <= self.priorities[i]:
            return
        while i > 1 and self.priorities[i >> 1] < priority:
            self.seat(i, self.pairs[i >> 1], self.priorities[i >> 1])
            i >>= 1
        self.seat(i, packed(s, a), priority)

    def dequeue(self) -> tuple[int, int]:
        """Takes out a pair of the highest priority."""
        first, last = unpacked(self.pairs[1]), self.length[0]
        pair, priority, i = self.pairs[last], self.priorities[last], 1
        while 2 * i < last:
            child = 2 * i + (self.priorities[2 * i + 1] > self.priorities[2 * i])
            if self.priorities[child] <= priority:
                break
            self.seat(i, self.pairs[child], self.priorities[child])
            i = child
        self.seat(i, pair, priority)
        self.place[first], self.length[0] = 0, last - 1
        return first

    def seat(self, i: int, pair: int, priority: float) -> None:
        self.pairs[i], self.priorities[i], self.place[unpacked(pair)] = pair, priority, i
