"""A training function's loop in a sweep, against the same loop on a bare environment."""

import logging
from functools import partial

import gymnasium
from measure import fastest, show

import rlbench

STEPS = 100_000


def loop(env, steps):
    """Does nothing but step, which shows the cost of measuring at its worst."""
    env.reset()
    for step in range(steps):
        _, _, terminated, truncated, _ = env.step((step * 2654435761 >> 13) & 1)
        if terminated or truncated:
            env.reset()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for name in ("CartPole-v1", "FrozenLake-v1"):
        made, unwrapped, measured = fastest(
            partial(loop, gymnasium.make(name), STEPS),
            partial(loop, gymnasium.make(name).unwrapped, STEPS),
            partial(rlbench.sweep, algo=loop, env=name, steps=STEPS, seeds=1, progress=False),
        )
        show(f"{name}, against gymnasium.make", f"{measured / made:.2f}x")
        show(f"{name}, against the unwrapped environment", f"{measured / unwrapped:.2f}x")
