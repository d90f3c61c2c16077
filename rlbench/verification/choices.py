"""Tests a control method's choice of actions, by counting them over many short episodes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from rlbench.arrays import Floats
from rlbench.families.tabular.algorithm import is_estimate
from rlbench.families.tabular.user.algorithm import UserAlgorithm
from rlbench.verification.experience import ACTIONS, STATES, Trial, as_log
from rlbench.verification.recording import Player, keys_of
from rlbench.verification.verdict import Mistake

FALSE_ALARM = 1e-6  # of each test
_EPSILON = 0.3
_TIE_EPISODES, _EXPLORING_EPISODES = 600, 1200  # a share that is off by 0.12 or so is caught

# The values of an episode's first and second state: their actions are often chosen by two lines.
_TIES = np.array([[[1.0, 1, 1], [1, 1, 1]], [[1, 0, 1], [1, 0, 1]]])
_DISTINCT = np.array([[0.0, 2, 1], [0, 1, 2]])


def _soft(values: Floats, epsilon: float) -> Floats:
    shares: Floats = epsilon / len(values) + (1 - epsilon) * (values == values.max())
    return shares


_WRONG_CHOICES: dict[tuple[str, str], Callable[[Floats], Floats]] = {
    ("no exploration", "With probability epsilon, take a random action."): (
        lambda values: _soft(values, 0)
    ),
    ("epsilon inverted", "Epsilon is the probability of exploring, not of being greedy."): (
        lambda values: _soft(values, 1 - _EPSILON)
    ),
    ("exploration skips the greedy action", "Explore uniformly among all the actions."): (
        lambda values: _soft(values, _EPSILON * len(values) / (len(values) - 1))
    ),
    ("argmin in place of argmax", "The greedy action has the highest value."): (
        lambda values: _soft(-values, _EPSILON)
    ),
    ("never greedy", "With probability 1 - epsilon, take the best action."): (
        lambda values: _soft(values, 1)
    ),
    ("next action chosen in the old state", "Choose a_next from Q[s_next]."): (
        lambda values: _soft(_DISTINCT[0], _EPSILON)
    ),
}


def _chance(counts: Floats, shares: Floats) -> float:
    """Of counts at least this far from the shares, by Pearson's test."""
    expected = np.maximum(counts.sum() * shares, 1e-9)
    return float(chdtrc(len(counts) - 1, ((counts - expected) ** 2 / expected).sum()))


def _count(
    algorithm: UserAlgorithm, trial: Trial, values: Floats, epsilon: float, episodes: int
) -> Floats:
    """How often it takes each action in each of two states, from tables that hold `values`."""
    log = as_log([[0, 1, len(STATES) - 1]], np.random.default_rng(0))
    still = {"epsilon": epsilon, "alpha": 0.0}  # so that no update changes the second choice
    trial = replace(trial, log=log, keys={**trial.keys, **still})
    player, (episode,) = Player(algorithm, trial, ()), trial.episodes()
    space, counts = player.space, np.zeros(values.shape)
    for table in (space.table, *(v for name, v in space.arguments.items() if is_estimate(name))):
        table[:2] = values
    fresh = space.memory.copy()
    with player.opened():
        for number in range(episodes):
            space.memory[:] = fresh
            counts[[0, 1], player.play(number, episode).actions] += 1
    return counts


def _evidence(values: Floats, epsilon: float, counts: Floats, shares: Floats) -> str:
    def listed(numbers: Floats, form: str) -> str:
        return ", ".join(format(number, form) for number in numbers)

    return (
        f"With values [{listed(values, 'g')}] and epsilon={epsilon:g}, it took "
        f"{', '.join(ACTIONS)} {listed(counts, '.0f')} times; "
        f"expected about {listed(shares * counts.sum(), '.0f')}."
    )


def choice_mistakes(algorithm: UserAlgorithm, trial: Trial) -> list[Mistake]:
    found = (_tie_mistake(algorithm, trial), _exploration_mistake(algorithm, trial))
    return [mistake for mistake in found if mistake]


def _tie_mistake(algorithm: UserAlgorithm, trial: Trial) -> Mistake | None:
    for table in _TIES:
        taken = _count(algorithm, trial, table, 0.0, _TIE_EPISODES)
        for values, counts in zip(table, taken, strict=True):
            tied = values == values.max()  # only these, so that its own exploration does no harm
            if _chance(counts[tied], np.full(tied.sum(), 1 / tied.sum())) < FALSE_ALARM:
                advice = "Choose evenly among the best actions. argmax always takes the first."
                return Mistake(
                    "biased ties", advice, _evidence(values, 0, counts, tied / tied.sum())
                )
    return None


def _exploration_mistake(algorithm: UserAlgorithm, trial: Trial) -> Mistake | None:
    names = {*keys_of(algorithm), *algorithm.snapshot.names}
    is_told_epsilon = bool(names & {"epsilon", "epsilon_greedy"})
    taken = _count(algorithm, trial, _DISTINCT, _EPSILON, _EXPLORING_EPISODES)
    for values, counts in zip(_DISTINCT, taken, strict=True):
        shares = _soft(values, _EPSILON)
        # With an epsilon of its own, any rate above 0 will do.
        rate = min(1.0, (1 - counts[values.argmax()] / counts.sum()) / (1 - 1 / len(values)))
        own = shares if is_told_epsilon or rate == 0 else _soft(values, rate)
        if _chance(counts, own) < FALSE_ALARM:
            fitting = (
                texts
                for texts, wrong in _WRONG_CHOICES.items()
                if _chance(counts, wrong(values)) > 1e-4
            )
            unknown = ("not epsilon-greedy", "Explore uniformly with probability epsilon.")
            return Mistake(*next(fitting, unknown), _evidence(values, _EPSILON, counts, shares))
    return None
