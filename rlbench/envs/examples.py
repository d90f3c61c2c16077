"""The smallest examples, most of them from Sutton and Barto."""

from typing import Annotated

import numpy as np

from rlbench.arrays import Floats
from rlbench.envs.model import Log, Mdp
from rlbench.envs.options import MAX_REWARD, Between, Reward
from rlbench.envs.tables import END, ONLY_ACTION, Outcome, every_action, pack, pack_named


def maximization_bias(
    noisy_actions: Annotated[int, Between(1, 10_000)],
    reward_mean: Reward,
    reward_sd: Annotated[float, Between(0, MAX_REWARD)],
) -> Mdp:
    """Example 6.7. Going left loses on average, but some action in B usually looks good."""
    noisy = (
        Outcome("B", f"a{number}", END, reward=reward_mean, reward_sd=reward_sd, terminated=True)
        for number in range(noisy_actions)
    )
    return pack_named(
        [Outcome("A", "left", "B"), Outcome("A", "right", END, terminated=True), *noisy]
    )


def one_state_loop(stay: Annotated[float, Between(0, 1)]) -> Mdp:
    """Example 5.5. Always going left is worth 1."""
    outcomes = [
        Outcome("s", "left", "s", stay),
        Outcome("s", "left", END, 1 - stay, reward=1.0, terminated=True),
        Outcome("s", "right", END, terminated=True),
    ]
    return pack_named(outcomes, policies={"left": np.array([[1.0, 0.0], [0.0, 0.0]])})


def ring() -> Mdp:
    """Three states in a circle, all of them starts, so that no policy starves any of them.

    Staying in C pays 1. A step ends the episode one time in four, and otherwise does what the
    other action would one time in five.
    """
    outcomes = []
    for state, onward in ("AB", "BC", "CA"):
        for action, meant, slip in (("stay", state, onward), ("move", onward, state)):
            reward = float(state == "C" and action == "stay")
            outcomes += [
                Outcome(state, action, meant, 0.6, reward),
                Outcome(state, action, slip, 0.15, reward),
                Outcome(state, action, END, 0.25, reward, terminated=True),
            ]
    return pack_named(outcomes, start=[1 / 3, 1 / 3, 1 / 3, 0.0])


def baird() -> Mdp:
    """Figure 11.1. It never ends and pays nothing, so every value is 0."""
    states = "1234567"
    outcomes = []
    for state in states:
        outcomes += [Outcome(state, "dashed", upper, 1 / 6) for upper in states[:6]]
        outcomes += [Outcome(state, "solid", "7")]
    chances = {"solid": (0.0, 1.0), "mostly_dashed": (6 / 7, 1 / 7)}
    policies = {name: np.array([row] * 7) for name, row in chances.items()}
    return pack_named(outcomes, start=[1 / 7] * 7, policies=policies)


def gambler(heads: Annotated[float, Between(0, 1)], goal: Annotated[int, Between(2, 2000)]) -> Mdp:
    """Example 4.3. A state is the capital, and an action the stake."""
    capital, stake = np.arange(1, goal)[:, None, None], np.arange(1, goal // 2 + 1)[:, None]
    reached = capital + stake * np.array([1, -1])
    is_over = (reached == 0) | (reached == goal)
    return pack(
        states=(*map(str, range(1, goal)), END),
        actions=tuple(map(str, stake.ravel())),
        start=[1 / (goal - 1)] * (goal - 1) + [0],
        state=capital - 1,
        action=stake - 1,
        next_state=np.where(is_over, goal, reached) - 1,
        probability=np.array([heads, 1 - heads]) * (stake <= np.minimum(capital, goal - capital)),
        reward=reached == goal,
        terminated=is_over,
    )


def river_swim(size: Annotated[int, Between(2, 10_000)]) -> Mdp:
    """Strehl and Littman's. A small reward is easy to reach, and a large one lies upstream."""
    outcomes = []
    for s in range(size):
        here, back = str(s), str(max(s - 1, 0))
        outcomes += [Outcome(here, "left", back, reward=5.0 * (s == 0))]
        if s == size - 1:
            outcomes += [Outcome(here, "right", back, 0.7), Outcome(here, "right", here, 0.3, 1e4)]
        else:
            onward = ((back, 0.1), (here, 0.6), (str(s + 1), 0.3))
            outcomes += [Outcome(here, "right", state, chance) for state, chance in onward]
    return pack_named(outcomes)


def driving_home() -> Log:
    """Example 6.1. Rewards are the minutes that each leg took; values are the minutes to go."""
    legs = [
        ("leaving_office", 5),
        ("reaching_car", 15),
        ("exiting_highway", 10),
        ("secondary_road", 10),
        ("home_street", 3),
    ]
    return _log([legs], "home", initial_values=np.array([30.0, 35.0, 15.0, 10.0, 3.0, 0.0]))


def ab() -> Log:
    """Example 6.4."""
    return _log([[("A", 0), ("B", 0)], *[[("B", 1)]] * 6, [("B", 0)]], END)


def _log(
    episodes: list[list[tuple[str, int]]], end: str, initial_values: Floats | None = None
) -> Log:
    """Episodes of (state, reward) that all terminate in `end`."""
    visited, rewards = zip(*(step for episode in episodes for step in episode), strict=True)
    states = (*dict.fromkeys(visited), end)
    return Log(
        states=states,
        actions=(ONLY_ACTION,),
        action_ids=every_action([name != end for name in states], 1),
        initial_values=initial_values,
        first_step=np.cumsum([0, *map(len, episodes)], dtype=np.int64),
        state=np.array([states.index(name) for name in visited], dtype=np.int64),
        action=np.zeros(len(visited), dtype=np.int64),
        reward=np.array(rewards, dtype=np.float64),
        last_state=np.full(len(episodes), len(states) - 1, dtype=np.int64),
        terminated=np.ones(len(episodes), dtype=np.bool_),
        has_actions=False,
    )
