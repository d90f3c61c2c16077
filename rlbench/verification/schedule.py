"""Follows a step size or an epsilon that falls in a way of the function's own."""

from collections import defaultdict

import numpy as np

from rlbench.verification.recording import Played, Record

_NO_CHANGE = 1e-9
_NOISE = 1e-6  # of single precision, as a share of the values


class OwnSchedule:
    """An update is linear in the rate, so the function's own update shows which rate it used.

    Those of each entry must start at `first` or below, and never rise. A wrong target shows as
    rates that jump about.
    """

    def __init__(self, record: Record) -> None:
        self._record, self.first = record, 1.0
        # By entry: the highest that its rate can now be, the highest that it has surely been,
        # and how many of its updates in this episode have been followed.
        self.state = np.zeros((3, record.start.size))
        self._ceiling, self._peak, self._followed = self.state
        self._ceiling[:] = np.inf

    def begin(self, played: Played) -> None:
        record, log = self._record, self._record.trial.entries
        self._theirs = defaultdict(list)
        self._followed[:] = 0
        for update in played.updates:
            if abs(update.after - update.before) > _NO_CHANGE:
                index = [record.tables.index(update.table) if record.tables else 0]
                index.append(log.states.index(update.state))
                if update.action is not None:
                    names = [log.actions[each] for each in log.action_ids[index[1]]]
                    index.append(names.index(update.action))
                entry = int(np.ravel_multi_index(index, record.start.shape))
                self._theirs[entry].append(update.after)

    def ahead(self, entry: int) -> float:
        """The value that their next update gives it; NaN if there is none."""
        return float(next(iter(self._theirs[entry][int(self._followed[entry]) :]), np.nan))

    def follow(
        self, entry: int, before: float, at_zero: float, at_one: float, is_guess: bool
    ) -> float:
        """The entry's next value: theirs if a rate that is allowed gives it.

        An update that rests on a guess at a hidden choice sets no bound for later ones.
        """
        span, ceiling = at_one - at_zero, min(self._ceiling[entry], self.first)
        usual = at_zero + ceiling * span
        if max(abs(at_zero - before), abs(at_one - before)) <= _NO_CHANGE:
            return usual
        theirs = before if np.isnan(ahead := self.ahead(entry)) else ahead
        self._followed[entry] += 1
        if abs(span) <= _NO_CHANGE:
            return usual
        rate = (theirs - at_zero) / span
        noise = _NOISE * (1 + abs(theirs) + abs(at_one)) / abs(span)
        has_stopped = abs(theirs - at_zero) <= _NO_CHANGE
        if has_stopped or not -noise <= rate <= ceiling + noise:
            return usual
        if not is_guess:
            self._ceiling[entry] = min(ceiling, rate + noise)
            self._peak[entry] = max(self._peak[entry], rate - noise)
        return theirs

    def is_sound(self, is_given: bool) -> bool:
        """A rate that never fell must be the one given, or else a fraction."""
        lowest = self._ceiling.min()
        return bool(lowest < self._peak.max() or (lowest >= self.first) == is_given)
