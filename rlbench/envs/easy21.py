"""Easy21, the card game of David Silver's assignment, as exact outcome tables."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from rlbench.arrays import Floats
from rlbench.envs.model import Mdp
from rlbench.envs.tables import END, Outcome, pack_named

FACES, SUMS = range(1, 11), range(1, 22)  # any other sum is bust
CARDS = dict.fromkeys(FACES, 2 / 30) | {-face: 1 / 30 for face in FACES}  # black and red
BUST = 0
DEALER_STICKS = 17


def easy21() -> Mdp:
    """Each side starts with one black card."""
    drawn = np.zeros((22, 22))  # [sum, sum after one more card]
    for total, (card, chance) in product(SUMS, CARDS.items()):
        drawn[total, total + card if total + card in SUMS else BUST] += chance
    # The dealer's sum can fall again, so the chances of its last value solve a linear system.
    hits = np.isin(range(22), range(1, DEALER_STICKS))
    last = np.linalg.solve(np.eye(22) - hits[:, None] * drawn, np.diag(~hits))
    deals = list(product(FACES, SUMS))
    return pack_named(
        (each for deal in deals for each in _outcomes(*deal, drawn[deal[1]], last[deal[0]])),
        start=[*(0.01 * (player in FACES) for _, player in deals), 0.0],
    )


def _outcomes(dealer: int, player: int, drawn: Floats, dealers_last: Floats) -> Iterator[Outcome]:
    state = f"dealer{dealer}_player{player}"
    for total in SUMS:
        yield Outcome(state, "hit", f"dealer{dealer}_player{total}", drawn[total])
    yield Outcome(state, "hit", END, drawn[BUST], -1.0, terminated=True)
    rewards = np.sign(player - np.arange(22))
    for reward in (-1, 0, 1):
        chance = dealers_last[rewards == reward].sum()
        yield Outcome(state, "stick", END, chance, reward, terminated=True)
