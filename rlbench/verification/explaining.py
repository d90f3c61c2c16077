"""Searches for the variants with which the reference makes the same updates as the function."""

import heapq
import itertools
from collections.abc import Iterator, Sequence

from rlbench.families.tabular.algorithm import Algorithm
from rlbench.verification.recording import Record
from rlbench.verification.replaying import agreed_episodes
from rlbench.verification.variants import Variant

MOST_MISTAKES = 2  # at once
_FLUKE = 3  # episodes that a schedule of the function's own may explain by chance

Reading = tuple[Variant, ...]
_Numbers = tuple[int, ...]  # of a reading's variants


class Explainer:
    """A reading grows by one or two variants at a time, as long as it explains more episodes.

    Those with the fewest mistakes go first, and then the shortest.
    """

    def __init__(
        self, reference: Algorithm, variants: Sequence[Variant], records: Sequence[Record]
    ) -> None:
        self._reference, self._variants, self._records = reference, variants, records
        self.episodes = sum(len(record.played) for record in records)
        self._agreed: dict[_Numbers, int] = {}
        self._waiting: list[tuple[int, int, _Numbers, _Numbers]] = [(0, 0, (), ())]

    def explanation(self, mistakes: int) -> Reading | None:
        """The first reading with at most so many mistakes that explains every episode."""
        while self._waiting and self._waiting[0][0] <= mistakes:
            *_, numbers, parent = self._waiting[0]
            if numbers not in self._agreed and self._is_promising(numbers, parent):
                reading = self._reading(numbers)
                agreed = agreed_episodes(self._reference, reading, self._records)
                if agreed == self.episodes:
                    return reading
                heapq.heappop(self._waiting)
                if all(agreed > each for each in self._of_parts(numbers)):
                    self._grow(numbers)
                self._agreed[numbers] = agreed
            else:
                heapq.heappop(self._waiting)
        return None

    def nearest(self) -> Reading:
        """Of the readings tried, the one without mistakes that explains the most."""

        def merit(numbers: _Numbers) -> int:
            falls = any(variant.falling for variant in self._reading(numbers))
            return self._agreed[numbers] - _FLUKE * falls

        fair = (numbers for numbers in self._agreed if not self._mistakes(numbers))
        return self._reading(max(fair, key=merit, default=()))

    def _reading(self, numbers: _Numbers) -> Reading:
        return tuple(self._variants[number] for number in numbers)

    def _mistakes(self, numbers: _Numbers) -> int:
        return sum(not self._variants[number].is_fair for number in numbers)

    def _of_parts(self, numbers: _Numbers) -> Iterator[int]:
        for size in range(len(numbers)):
            parts = itertools.combinations(numbers, size)
            yield from (self._agreed[part] for part in parts if part in self._agreed)

    def _is_promising(self, numbers: _Numbers, parent: _Numbers) -> bool:
        """Not if one of the new variants spoils an episode that was explained."""
        so_far = self._agreed.get(parent, 0)
        singly = (tuple(sorted({*parent, number})) for number in numbers)
        if any(self._agreed.get(each, so_far) < so_far for each in singly):
            return False
        pairs = itertools.combinations(self._reading(numbers), 2)
        return all(one.goes_with(other) for one, other in pairs)

    def _grow(self, parent: _Numbers) -> None:
        others = [number for number in range(len(self._variants)) if number not in parent]
        for added in (*itertools.combinations(others, 1), *itertools.combinations(others, 2)):
            numbers = tuple(sorted(parent + added))
            if (mistakes := self._mistakes(numbers)) <= MOST_MISTAKES:
                heapq.heappush(self._waiting, (mistakes, len(numbers), numbers, parent))
