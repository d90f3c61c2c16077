"""A user's own function beside the built-in one that it copies, compiled and as plain Python."""

import logging
from functools import partial

from measure import fastest, show

import rlbench


def td0(V, states, actions, rewards, terminated, alpha, gamma):
    T = len(rewards)
    for t in range(T):
        s, r, s_next = states[t], rewards[t], states[t + 1]
        target = r if terminated and t == T - 1 else r + gamma * V[s_next]
        V[s] += alpha * (target - V[s])


def sarsa(Q, env, alpha, gamma):
    s, done = env.reset(), False
    a = env.epsilon_greedy(Q, s)
    while not done:
        s_next, r, terminated, truncated = env.step(a)
        a_next = env.epsilon_greedy(Q, s_next)
        target = r if terminated else r + gamma * Q[s_next, a_next]
        Q[s, a] += alpha * (target - Q[s, a])
        s, a, done = s_next, a_next, terminated or truncated


class Uncompiled:
    """numba compiles no object that is called like a function."""

    def __init__(self, function):
        self.__wrapped__ = function

    def __call__(self, *leading, **keys):
        self.__wrapped__(*leading, **keys)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for function, seeds, keys in ((td0, 40_000, {}), (sarsa, 2_000, {"regret": False})):
        name, few = function.__name__, seeds // 400
        sweep = partial(rlbench.sweep, raw=False, n_jobs=1, progress=False, **keys)
        built_in, compiled, plain = fastest(
            partial(sweep, algo=name, seeds=seeds),
            partial(sweep, algo=function, seeds=seeds),
            partial(sweep, algo=Uncompiled(function), seeds=few),
            repeats=3,
        )
        show(f"your own {name}, compiled", f"{compiled / built_in:.2f}x the built-in's time")
        show(f"your own {name}, plain Python", f"{plain / few / built_in * seeds:.0f}x")
