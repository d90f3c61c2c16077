"""Blackjack with an infinite deck (Sutton and Barto, Example 5.1), as exact outcome tables.

There are no naturals: 21 on two cards counts as any other 21, for the player and the dealer.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from rlbench.envs.model import Mdp
from rlbench.envs.tables import END, Outcome, pack_named

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}  # an ace is 1
FIRST_CHOICE = 12  # below this sum no card can bust, so the player always hits
DEALER_STICKS = 17


class Hand(NamedTuple):
    total: int = 0
    soft: bool = False  # an ace counts as 11

    def plus(self, card: int) -> Hand:
        hard_total = self.total - 10 * self.soft + card
        soft = (self.soft or card == 1) and hard_total <= 11
        return Hand(hard_total + 10 * soft, soft)


def blackjack() -> Mdp:
    hands = [Hand(total, soft) for soft in (False, True) for total in range(FIRST_CHOICE, 22)]
    deals = list(product(hands, CARDS))
    dealt = _hit_until(FIRST_CHOICE, Hand())
    mdp = pack_named(
        (outcome for hand, shown in deals for outcome in _outcomes(hand, shown)),
        start=[*(dealt[hand] * CARDS[shown] for hand, shown in deals), 0.0],
    )
    stick20 = [(hand.total < 20, hand.total >= 20) for hand, _ in deals]
    return dataclasses.replace(mdp, policies={"stick20": np.array([*stick20, (0.0, 0.0)])})


def _name(hand: Hand, shown: int) -> str:
    return f"{'soft' if hand.soft else 'hard'}{hand.total}_vs_{'ace' if shown == 1 else shown}"


def _outcomes(hand: Hand, shown: int) -> Iterator[Outcome]:
    state = _name(hand, shown)
    bust = 0.0
    for card, chance in CARDS.items():
        drawn = hand.plus(card)
        if drawn.total > 21:
            bust += chance
        else:
            yield Outcome(state, "hit", _name(drawn, shown), chance)
    yield Outcome(state, "hit", END, bust, -1.0, terminated=True)

    rewards: dict[int, float] = defaultdict(float)
    for dealer, chance in _hit_until(DEALER_STICKS, Hand().plus(shown)).items():
        wins = dealer.total > 21 or hand.total > dealer.total
        rewards[1 if wins else 0 if hand.total == dealer.total else -1] += chance
    for reward, chance in rewards.items():
        yield Outcome(state, "stick", END, chance, reward, terminated=True)


@cache
def _hit_until(total: int, hand: Hand) -> dict[Hand, float]:
    """The chance of each final hand, for someone who hits below `total`."""
    if hand.total >= total:
        return {hand: 1.0}
    finals: dict[Hand, float] = defaultdict(float)
    for card, chance in CARDS.items():
        for final, onward in _hit_until(total, hand.plus(card)).items():
            finals[final] += chance * onward
    return dict(finals)
