"""What a control method is given to act with, and helpers for reading Q."""

from typing import Protocol

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined

NO_ACTION = "the policy gives no action for a state that was reached"


class Env(Protocol):
    """A control method's only source of experience and of random numbers."""

    def reset(self) -> int:
        """Start the episode, and give its first state."""

    def reset_at(self, s: int) -> None:
        """Start the episode in `s`, which only a problem with a transition table can."""

    def step(self, a: int) -> tuple[int, float, bool, bool]:
        """Take an action, and give `s_next, r, terminated, truncated`."""

    def epsilon_greedy(self, Q: Floats, s: int) -> int:
        """The action to take next, by `explore`. In a log, it is the action that was recorded."""

    def action_and_chance(self, Q: Floats, s: int) -> tuple[int, float]:
        """As `epsilon_greedy`, and the probability that it had of choosing that action."""

    def preferred_value(self, Q: Floats, s: int) -> float:
        """The mean value of a choice that epsilon leaves alone: the max, or softmax's or UCB's."""

    def greedy(self, Q: Floats, s: int) -> int:
        """An action of highest value, with ties broken at random."""

    def max_value(self, Q: Floats, s: int) -> float:
        """The value of that action."""

    def sample(self, policy: Floats, s: int) -> int:
        """An action drawn from a policy."""

    def epsilon(self, s: int) -> float:
        """The probability that the next choice in `s` explores."""

    def action_count(self, s: int) -> int:
        """The legal actions of `s` are below this. Q is -inf for the others."""

    def allows(self, s: int, a: int) -> bool:
        """Whether an action is legal. An environment's mask can leave gaps among them."""

    def random(self) -> float:
        """A uniform number in [0, 1)."""


@inlined
def max_value(Q: Floats, s: int) -> float:
    best: float = Q[s, 0]
    for a in range(1, Q.shape[1]):
        best = Q[s, a] if Q[s, a] > best else best
    return best


@inlined
def expected_value(Q: Floats, s: int, env: Env, policy: Floats | None) -> float:
    """The mean of Q[s] under `policy`, or under the policy that acts when there is none."""
    count, total, probability = 0, 0.0, 0.0
    for a in range(env.action_count(s)):
        if env.allows(s, a):
            weight = 1.0 if policy is None else policy[s, a]
            count, total, probability = count + 1, total + weight * Q[s, a], probability + weight
    if policy is not None:
        if count > 0 and probability == 0:
            raise ValueError(NO_ACTION)
        return total
    epsilon = env.epsilon(s)
    return (1 - epsilon) * env.preferred_value(Q, s) + epsilon * total / count


@inlined
def play(Q: Floats, env: Env) -> tuple[Ints, Ints, Floats, bool]:
    """One epsilon-greedy episode. Its last state has an action too, which is not taken."""
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    steps = [(s, a, 0.0)]
    terminated = truncated = False
    while not (terminated or truncated):
        s, r, terminated, truncated = env.step(a)
        a = 0 if terminated else env.epsilon_greedy(Q, s)
        steps.append((s, a, r))
    states, actions, rewards = columns(steps)
    return states, actions, rewards, terminated


@inlined
def columns(steps: list[tuple[int, int, float]]) -> tuple[Ints, Ints, Floats]:
    """From each S_t and A_t with the reward that led there."""
    states, actions = np.empty(len(steps), np.int64), np.empty(len(steps), np.int64)
    rewards = np.empty(len(steps))
    for t in range(len(steps)):
        states[t], actions[t], rewards[t] = steps[t]
    return states, actions, rewards[1:]


@inlined
def pairs(Q: Floats, states: Ints, actions: Ints) -> Ints:
    """A number for each state and action: its place in Q.ravel()."""
    places: Ints = states * Q.shape[1] + actions
    return places
