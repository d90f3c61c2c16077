"""The access-control queuing task (Sutton and Barto, Example 10.2). It never ends."""

from itertools import product
from math import comb
from typing import Annotated

from rlbench.envs.model import Mdp
from rlbench.envs.options import Between
from rlbench.envs.tables import Outcome, pack_named

PRIORITIES = (1, 2, 4, 8)  # equally likely; each is what its customer pays


def access_control(
    servers: Annotated[int, Between(1, 200)], free_probability: Annotated[float, Between(0, 1)]
) -> Mdp:
    """After each decision every busy server may come free, even one that was just taken."""
    p, states, outcomes = free_probability, list(product(range(servers + 1), PRIORITIES)), []
    for free, priority in states:
        for taken, action in enumerate(("reject", "accept") if free else ("reject",)):
            busy = servers - free + taken
            for freed, following in product(range(busy + 1), PRIORITIES):
                chance = comb(busy, freed) * p**freed * (1 - p) ** (busy - freed) / len(PRIORITIES)
                state, reached = _name(free, priority), _name(free - taken + freed, following)
                outcomes.append(Outcome(state, action, reached, chance, taken * priority))
    return pack_named(outcomes, start=[(free == servers) / len(PRIORITIES) for free, _ in states])


def _name(free: int, priority: int) -> str:
    return f"free{free}_priority{priority}"
