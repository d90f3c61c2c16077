"""How a metric or a score is declared, and those that families share.

A metric is measured throughout a run. Each metric M gives the scores final_M, mean_M and late_M.
"""

import math
from typing import Literal, NamedTuple

SPANS = ("final", "mean", "late")


class Quantity(NamedTuple):
    meaning: str = ""
    better: Literal["higher", "lower", ""] = ""
    limits: tuple[float, float] = (-math.inf, math.inf)
    label: str = ""  # on an axis; by default its name
    heading: str = ""  # in the terminal, which leaves out a quantity without one
    spans: tuple[str, ...] = ()  # for a metric: which of its scores the terminal shows
    note: str = ""  # under the terminal's table
    covered_by: str = ""  # a score that says enough in its place, unless this one has a curve
    stands_in_for: str = ""  # the terminal shows it only where that metric says nothing
    falls_like: str = ""  # a metric whose worst late value shows how far a rare run may fall
    exact: str = ""  # the title of its exact lines in the terminal
    priority: float = 0  # settings are ranked by their metric of the highest priority above 0
    log_beyond: float = math.inf  # if never negative: the ratio past which its axis is logarithmic
    is_share: bool = False  # each value is 0 or 1
    is_noisy: bool = False  # each value is a single episode's
    shows_seeds: bool = False  # its curve is drawn over those of the single runs
    is_partial: bool = False  # only some runs have it
    is_count: bool = False  # of things that are rare, and shown as a total


POSITIVE = (0.0, math.inf)
_STEADY = ("late", "mean")

EPISODIC = ("episode_return", "discounted_return", "episode_length")  # of every control method
# The curves that `measure=` turns on.
COSTLY = ("eval_return", "q_rms", "cumulative_regret", "cumulative_reward", "optimal_share")
GREEDY = ("greedy_optimal", "greedy_terminates", "greedy_regret")  # of a final table

QUANTITIES = {
    "eval_return": Quantity(
        "the greedy policy's return: exact on a finite MDP, else sampled",
        "higher",
        label="Greedy evaluation return",
        heading="greedy return",
        spans=("final", "mean"),
        covered_by="greedy_regret",
        falls_like="episode_return",
        exact="Exact greedy return",
        priority=4,
        shows_seeds=True,
    ),
    "episode_return": Quantity(
        "the return of each episode, exploration included",
        "higher",
        label="Return per episode",
        heading="return",
        spans=_STEADY,
        exact="Exact return",
        priority=3,
        is_noisy=True,
    ),
    "discounted_return": Quantity(
        "the same, discounted by gamma",
        "higher",
        heading="discounted",
        spans=_STEADY,
        exact="Exact discounted return",
        priority=2.5,
        is_noisy=True,
    ),
    "episode_length": Quantity(
        "the steps of each episode",
        label="Steps per episode",
        heading="steps",
        spans=_STEADY,
        stands_in_for="episode_return",
        log_beyond=15,
        is_noisy=True,
    ),
    "reward_rate": Quantity(
        "under steps=, the mean reward a step since the last recorded point",
        "higher",
        label="Reward per step",
        heading="reward rate",
        spans=_STEADY,
        exact="Exact reward rate",
        priority=2,
    ),
    "q_rms": Quantity(
        "the error of Q against the exact values",
        "lower",
        POSITIVE,
        label="RMS error of Q",
        heading="Q error",
        exact="Exact Q error",
        spans=("final",),
        log_beyond=50,
    ),
    "cumulative_regret": Quantity(
        "the sum of v*(s) - q*(s, a) over the steps taken",
        "lower",
        POSITIVE,
        heading="cumulative regret",
        spans=("final",),
    ),
    "cumulative_reward": Quantity(
        "the sum of the rewards so far", "higher", heading="cumulative reward", spans=("final",)
    ),
    "optimal_share": Quantity(
        "the share of the steps since the last recorded point whose action was optimal",
        "higher",
        (0.0, 1.0),
        label="Share of optimal actions",
        heading="optimal actions",
        spans=_STEADY,
        exact="Exact share of optimal actions",
    ),
    "rms": Quantity(
        "the error of V against the exact values",
        "lower",
        POSITIVE,
        label="RMS error",
        heading="RMS error",
        exact="Exact RMS error",
        spans=("final", "mean"),
        priority=1,
        log_beyond=50,
    ),
    "estimate": Quantity(
        "the value of watch_state", heading="estimate", spans=("final",), exact="Watched state"
    ),
    "squared_error": Quantity(
        "of that estimate",
        "lower",
        POSITIVE,
        heading="squared error",
        spans=("final",),
        log_beyond=50,
    ),
    "total_steps": Quantity("the steps of a run", limits=POSITIVE),
    "total_episodes": Quantity("the episodes that it began", limits=POSITIVE),
    "truncated_episodes": Quantity(
        "how many of them a time limit cut short",
        limits=POSITIVE,
        heading="truncated",
        note="truncated: episodes cut short by a limit, in all seeds together.",
        is_count=True,
    ),
    "truncated_evaluations": Quantity(
        "how many greedy episodes eval_steps cut short",
        limits=POSITIVE,
        heading="evaluations cut",
        note="evaluations cut: greedy episodes that were stopped before they ended, and count "
        "with their return so far. eval_steps= lets them go on.",
        covered_by="greedy_regret",
        is_count=True,
    ),
    "greedy_optimal": Quantity(
        "1 if the final greedy policy is optimal",
        "higher",
        heading="optimal",
        note="optimal, terminates: shares of the final greedy policies. "
        "regret: their exact loss from the start (at gamma 1, of those that terminate).",
        is_share=True,
    ),
    "greedy_terminates": Quantity(
        "1 if it is sure to terminate", "higher", heading="terminates", is_share=True
    ),
    "greedy_regret": Quantity(
        "its exact loss from the start", "lower", POSITIVE, heading="regret", is_partial=True
    ),
}


def split(score: str) -> tuple[str, str]:
    """Its span and its metric, or "" and the score itself."""
    span, _, metric = score.partition("_")
    return (span, metric) if span in SPANS and metric else ("", score)


def scores_of(*metrics: str) -> tuple[str, ...]:
    return tuple(f"{span}_{metric}" for metric in metrics for span in SPANS)
