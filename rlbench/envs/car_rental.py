"""Jack's car rental (Sutton and Barto, Example 4.2). It never ends.

A day's income is given as its mean for each next state. That leaves every value as it is, and the
table ten times smaller than one that lists each number of rentals.
"""

import dataclasses
from itertools import product
from math import exp, factorial

import numpy as np

from rlbench.arrays import Floats
from rlbench.envs.model import Mdp
from rlbench.envs.tables import pack

CAPACITY, MOST_MOVED = 20, 5
RENT, MOVING_COST = 10.0, 2.0
CARS = range(CAPACITY + 1)


def car_rental() -> Mdp:
    """An action is the number of cars moved overnight from the first lot to the second."""
    lots, moves = np.array(list(product(CARS, CARS))), np.arange(-MOST_MOVED, MOST_MOVED + 1)
    state, action = np.nonzero((moves <= lots[:, :1]) & (-moves <= lots[:, 1:]))
    moved = moves[action]
    first = np.minimum(lots[state, 0] - moved, CAPACITY)
    second = np.minimum(lots[state, 1] + moved, CAPACITY)
    chance1, income1 = _day(requests=3, returns=3)
    chance2, income2 = _day(requests=4, returns=2)
    cost = MOVING_COST * np.abs(moved)
    # By state and action, and by the cars at each lot in the evening.
    mdp = pack(
        states=tuple(f"first{i}_second{j}" for i, j in lots),
        actions=tuple(map(str, moves)),
        start=np.full(len(lots), 1 / len(lots)),
        state=state[:, None, None],
        action=action[:, None, None],
        next_state=np.arange(len(lots)).reshape(len(CARS), len(CARS)),
        probability=chance1[first, :, None] * chance2[second, None, :],
        reward=income1[first, :, None] + income2[second, None, :] - cost[:, None, None],
        terminated=False,
    )
    return dataclasses.replace(mdp, policies={"move_nothing": 1.0 * (mdp.action_ids == MOST_MOVED)})


def _day(requests: float, returns: float) -> tuple[Floats, Floats]:
    """By a lot's cars in the morning and in the evening: the chance, and the mean income."""
    chance, income = np.zeros((2, len(CARS), len(CARS)))
    for cars in CARS:
        for rented, renting in enumerate(_poisson(requests, cars)):
            left = cars - rented
            joint = renting * _poisson(returns, CAPACITY - left)
            chance[cars, left:] += joint
            income[cars, left:] += joint * RENT * rented
    return chance, income / chance


def _poisson(mean: float, cap: int) -> Floats:
    """The distribution of min(N, cap), with the whole tail at the cap."""
    below = [exp(-mean) * mean**n / factorial(n) for n in range(cap)]
    return np.array([*below, 1 - sum(below)])
