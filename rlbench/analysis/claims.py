"""Claims: what a source says, turned into an estimate and the range that it must lie in.

A claim is supported if its whole 95% interval lies in that range, contradicted if none of it
does, and otherwise inconclusive.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rlbench.analysis.selection import Missing, row
from rlbench.engine.intervals import TAIL, mean_interval, sd_of, share_interval, skew_of, student
from rlbench.store.tables import Tables

SUPPORTED, CONTRADICTED = "supported", "contradicted"
INCONCLUSIVE, NOT_EVALUATED = "inconclusive", "not evaluated"

TEXT_COLUMNS = ("claim", "verdict", "sentence", "source", "measure")
NUMBER_COLUMNS = ("estimate", "ci_low", "ci_high", "holds_above", "holds_below", "seeds")


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Callable[[float], tuple[float, float]]  # for the chance of missing on each side
    seeds: int

    def __sub__(self, other: Estimate) -> Estimate:
        """For means whose runs are not at hand. Its interval holds however they are correlated."""

        def interval(tail: float) -> tuple[float, float]:
            (low, high), (other_low, other_high) = self.interval(tail), other.interval(tail)
            return low - other_high, high - other_low

        return Estimate(self.value - other.value, interval, max(self.seeds, other.seeds))

    def above(self, bound: float, measure: str) -> Evidence:
        return self.between(bound, math.inf, measure)

    def below(self, bound: float, measure: str) -> Evidence:
        return self.between(-math.inf, bound, measure)

    def near(self, target: float, margin: float, measure: str) -> Evidence:
        """Equivalence: the only way to claim that there is no difference."""
        return self.between(target - margin, target + margin, measure)

    def between(self, low: float, high: float, measure: str) -> Evidence:
        return Evidence(self, low, high, measure)


@dataclass(frozen=True)
class Evidence:
    """An estimate, and the open range in which the claim holds."""

    estimate: Estimate
    low: float
    high: float
    measure: str
    tail: float = TAIL

    @property
    def interval(self) -> tuple[float, float]:
        return self.estimate.interval(self.tail)

    @property
    def verdict(self) -> str:
        low, high = self.interval
        if self.low < low and high < self.high:
            return SUPPORTED
        return CONTRADICTED if high <= self.low or low >= self.high else INCONCLUSIVE

    @property
    def room(self) -> float:
        """How far inside the range the interval stays; negative when it reaches outside."""
        low, high = self.interval
        return float(np.nan_to_num(np.minimum(low - self.low, self.high - high), nan=-np.inf))


def every(parts: Iterable[Evidence]) -> Evidence:
    """The weakest of several parts that must all hold, with Bonferroni's wider intervals."""
    parts = list(parts)
    if not parts:
        raise Missing("there is nothing to compare")
    widened = [replace(part, tail=part.tail / len(parts)) for part in parts]
    order = (CONTRADICTED, INCONCLUSIVE, SUPPORTED)
    weakest = min(widened, key=lambda part: (order.index(part.verdict), part.room))
    note = f" (the weakest of {len(parts)} comparisons)" * (len(parts) > 1)
    return replace(weakest, measure=weakest.measure + note)


def mean(per_run: ArrayLike) -> Estimate:
    """A failed or unpaired run makes it unknown, rather than drop out."""
    sample = np.asarray(per_run, float)
    count = len(sample)
    with np.errstate(all="ignore"):
        value = float(sample.sum() / count)
        sd, skew = (sample.std(ddof=1), skew_of(sample)) if count > 1 else (math.nan, 0.0)
    return Estimate(value, lambda tail: _ends(mean_interval(value, sd, skew, count, tail)), count)


def share(per_run: ArrayLike) -> Estimate:
    """The share of runs for which something is true."""
    sample = np.asarray(per_run, float)
    value, count = float(sample.mean()), len(sample)
    return Estimate(value, lambda tail: _ends(share_interval(value, count, tail)), count)


def exactly(value: float) -> Estimate:
    """A number that involves no sampling."""
    return Estimate(float(value), lambda tail: (float(value), float(value)), 1)


def reported(tables: Tables, table: str, **wanted: Any) -> Estimate:
    """The mean in one row of `curves` or `summary`, with its interval, or else Student's."""
    found = row(tables, table, **wanted)
    value, count = float(found["mean"]), int(found["seeds"])

    def interval(tail: float) -> tuple[float, float]:
        low, high = mean_interval(value, run_sd(found), 0.0, count, tail)
        stretch = student(count, tail) / student(count)
        shown = [value + stretch * (found[end] - value) for end in ("ci_low", "ci_high")]
        return _ends((np.fmin(low, shown[0]), np.fmax(high, shown[1])))

    return Estimate(value, interval, count)


def run_sd(rows: Any) -> Any:
    """The standard deviation of one run, for one setting's rows of `curves` or `summary`."""
    return sd_of(rows, int(np.max(rows["seeds"])))


def _ends(ends: tuple[Any, Any]) -> tuple[float, float]:
    return float(ends[0]), float(ends[1])


Test = Callable[[Tables], Evidence]


@dataclass(frozen=True)
class Claim:
    sentence: str
    source: str
    test: Test

    def judge(self, tables: Tables) -> dict[str, Any]:
        about = {"claim": self.test.__name__, "sentence": self.sentence, "source": self.source}
        try:
            evidence = self.test(tables)
        except Missing as reason:
            return about | {"verdict": NOT_EVALUATED, "measure": str(reason)}
        estimate = evidence.estimate
        numbers = (estimate.value, *evidence.interval, evidence.low, evidence.high, estimate.seeds)
        about |= {"verdict": evidence.verdict, "measure": evidence.measure}
        return about | dict(zip(NUMBER_COLUMNS, numbers, strict=True))


def claim(sentence: str, source: str) -> Callable[[Test], Claim]:
    """Marks a function of an experiment's module as the test of a sentence."""
    return lambda test: Claim(sentence, source, test)


def judge(claims: Iterable[Claim], tables: Tables) -> pd.DataFrame:
    """One row for each claim."""
    rows = [claim.judge(tables) for claim in claims]
    frame = pd.DataFrame(rows, columns=[*TEXT_COLUMNS, *NUMBER_COLUMNS])
    return frame.astype(dict.fromkeys(NUMBER_COLUMNS, float))
