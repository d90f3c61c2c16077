"""The k-armed testbed. Each pull is an episode of one step."""

import math
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

from rlbench.envs.model import Mdp
from rlbench.envs.options import MAX_REWARD, Between, Reward
from rlbench.envs.tables import END, pack
from rlbench.envs.varying import Line, Varying, varying

Spread = Annotated[float, Between(0, MAX_REWARD)]


def bandit(
    arms: Annotated[int, Between(1, 10_000)], mean: Reward, spread: Spread, reward_sd: Spread
) -> Varying:
    """Sutton and Barto, section 2.3. Each arm's value is normal, with a `mean` and a `spread`."""
    table = pack(
        states=("s", END),
        actions=tuple(f"a{arm}" for arm in range(arms)),
        start=0,
        state=0,
        action=np.arange(arms),
        next_state=1,
        reward=mean,
        reward_sd=reward_sd,
        terminated=True,
        time_limit=1,
    )
    lines = partial(_lines, arms, mean, spread)
    return varying(table, redraw=partial(_redraw, spread), lines=lines)


def _redraw(spread: float, table: Mdp, generator: np.random.Generator) -> Mdp:
    return replace(table, reward=generator.normal(table.reward, spread))


def _lines(arms: int, mean: float, spread: float, epsilon: float) -> list[Line]:
    lead = spread * _mean_of_largest(arms)
    returns = {"optimal over all draws": mean + lead}
    lines = [("eval_return", *line) for line in returns.items()]
    if epsilon > 0:
        returns["ε-greedy around q* over all draws"] = mean + (1 - epsilon) * lead
        share = 1 - epsilon + epsilon / arms if spread else 1.0
        lines.append(("optimal_share", "ε-greedy around q*", share))
    metrics = ("episode_return", "discounted_return", "reward_rate")
    return lines + [(metric, *line) for metric in metrics for line in returns.items()]


def _mean_of_largest(count: int) -> float:
    """Of so many standard normal numbers. On this smooth integrand, a plain sum is exact."""
    x = np.linspace(-10, 10, 2001)
    below = np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in x])
    density = count * below ** (count - 1) * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    return round(float(np.trapezoid(x * density, x)), 12)
