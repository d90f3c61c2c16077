"""Judges two contenders that ran on the same seeds."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from rlbench.analysis.compare.estimates import RISK, Interval, Mean, critical, looks_like_share
from rlbench.arrays import Floats

_POWER = float(stats.norm.ppf(0.8))  # the seeds needed give a verdict four times in five
ROUNDING = 1e-10  # scores this close, relatively, differ only by the order of the arithmetic
_VERDICTS = {1: "better", -1: "worse", 0: "open"}  # by the sign that is proven
_UNKNOWN = Interval(np.nan, np.nan, np.nan)


class Duel(NamedTuple):
    verdict: str  # the first is "better", "worse" or the "same" on every seed, or it is "open"
    difference: Interval  # of the means, first less second
    corrected: Interval  # holds together with the other comparisons, and allows for tuning error
    p_value: float
    p_corrected: float
    wins: int
    losses: int
    seeds_needed: float  # to settle an open question; NaN if there is no telling


def duel(
    first: Floats,
    second: Floats,
    comparisons: int = 1,
    doubts: tuple[float, float] = (0.0, 0.0),
    is_share: bool = False,
) -> Duel:
    """`doubts` is how much each contender may have lost by an unlucky pick in tuning."""
    is_tied = np.isclose(first, second, rtol=ROUNDING, atol=0)
    wins = int(np.count_nonzero((first > second) & ~is_tied))
    losses = len(first) - wins - int(is_tied.sum())
    lost = [int(np.isinf(scores).sum()) for scores in (first, second)]
    if any(lost):
        return _by_signs(wins, losses, lost[0] - lost[1], len(first), comparisons)

    if is_tied.all():  # nothing shows how far apart they could be on a rare seed
        unbounded = _UNKNOWN._replace(value=0.0)
        return Duel("same", unbounded, unbounded, 1.0, 1.0, 0, 0, np.nan)

    gaps = np.where(is_tied, 0.0, first - second)
    sign = -1 if gaps.sum() < 0 else 1
    lead, doubt = float(sign * gaps.mean()), doubts[::sign]
    most = 1.0 if is_share or looks_like_share(np.append(first, second)) else np.inf
    if most == 1 or wins + losses < len(gaps) / 2:
        # Few disagreements prove little, so add one of each sign (Bonett and Price 2012).
        typical = 1.0 if most == 1 else np.sqrt(np.square(gaps).sum() / (wins + losses))
        gaps = np.append(gaps, [-typical, typical])
    mean, risk = Mean(sign * gaps), RISK / comparisons
    # No evidence is stronger than every seed that differs falling the same way by chance.
    least_p = min(1.0, 2.0 ** (1 - wins - losses))

    def interval(risk: float, behind: float = 0.0, ahead: float = 0.0) -> Interval:
        _, low, high = mean.interval(risk)
        low = min(low, 0.0) if least_p >= risk else low
        return Interval(lead, max(low - behind, -most), min(high + ahead, most))

    plain, corrected = interval(RISK), interval(risk, doubt[1], doubt[0])
    p_value, p_doubted = (max(mean.p_above(level), least_p) for level in (0.0, doubt[1]))
    verdict = _VERDICTS[sign * (corrected.low > 0)]
    needed = np.nan
    if verdict == "open" and lead:
        reach = mean.value - mean.interval(risk).low + doubt[1] + _POWER * mean.error
        enough_signs = (2 - math.log2(risk)) / (wins + losses)
        needed = _rounded_up(len(first) * max((reach / mean.value) ** 2, enough_signs))
    return Duel(
        verdict,
        plain.times(sign),
        corrected.times(sign),
        p_value,
        min(1.0, p_doubted * comparisons),
        wins,
        losses,
        needed,
    )


def _by_signs(wins: int, losses: int, more_lost: int, seeds: int, comparisons: int) -> Duel:
    """Lost runs leave no mean, so count the seeds won. The side that lost more runs cannot win."""
    p_value = float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    sign, risk = int(np.sign(wins - losses)), RISK / comparisons
    can_win = sign != 0 and sign * more_lost <= 0
    verdict = _VERDICTS[sign * (can_win and p_value < risk)]
    needed = np.nan
    if verdict == "open" and can_win:
        reach = critical(risk) + _POWER
        needed = _rounded_up(seeds * reach**2 * (wins + losses) / (wins - losses) ** 2)
    p_corrected = min(1.0, p_value * comparisons)
    return Duel(verdict, _UNKNOWN, _UNKNOWN, p_value, p_corrected, wins, losses, needed)


def _rounded_up(count: float) -> float:
    """To two digits, as the estimate deserves no more."""
    unit = 10 ** max(0, math.floor(math.log10(count)) - 1)
    return float(math.ceil(count / unit) * unit)
