"""Time and peak memory of each feature at its usual size and at ten times that.

Every figure is a whole process, so small jobs show mostly start-up. Loading and solving an MDP is
also timed by itself.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from measure import fastest, process, show

from rlbench import exact
from rlbench.envs.mdp_file import read_mdp


def write_mdp(path: Path, states: int, reach: int) -> None:
    """Three actions of three outcomes a state, which lead at most `reach` states away."""
    rng = np.random.default_rng(states)
    state = np.repeat(np.arange(states), 9)
    columns = {
        "state": state,
        "action": np.tile(np.repeat(list("abc"), 3), states),
        "next_state": (state + rng.integers(-reach, reach + 1, len(state))) % states,
        "probability": np.tile([0.5, 0.3, 0.2], 3 * states),
        "reward": rng.normal(size=len(state)).round(3),
        "terminated": rng.random(len(state)) < 0.02,
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def write_log(path: Path, steps: int) -> None:
    rng = np.random.default_rng(steps)
    columns = {
        "episode": np.cumsum(rng.random(steps) < 0.02),
        "state": rng.integers(steps // 100, size=steps),
        "action": rng.choice(["left", "right"], steps),
        "reward": rng.normal(size=steps).round(3),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def write_maze(path: Path, cells: int) -> None:
    side = int(cells**0.5)
    maze = np.where(np.random.default_rng(cells).random((side, side)) < 0.2, "#", ".")
    maze[0, :] = maze[:, -1] = "."
    maze[0, 0], maze[-1, -1] = "S", "G"
    path.write_text("\n".join(map("".join, maze)))


def solving(scratch: Path) -> None:
    for kind, reach in (("local", 5), ("random", 10**6)):
        files = [scratch / f"{kind}{states}.csv" for states in (10_000, 100_000)]
        for file, states in zip(files, (10_000, 100_000), strict=True):
            write_mdp(file, states, reach)
        small, large = fastest(
            *(lambda file=file: exact.optimal_q(read_mdp(str(file)), 0.99) for file in files),
            repeats=3,
        )
        show(
            f"Load and solve a {kind} MDP, 100,000 states against 10,000",
            f"{large:.2f} s, {large / small:.1f}x",
            "15x",
        )


def commands(scratch: Path, only: list[str]) -> None:
    def with_file(
        write: Callable[[Path, int], None], name: str, size: int, keys: str
    ) -> Callable[[int], str]:
        def command(scale: int) -> str:
            write(scratch / f"{scale}{name}", size * scale)
            return f"env={scale}{name} {keys}"

        return command

    def random_mdp(path: Path, states: int) -> None:
        write_mdp(path, states, 10**6)

    features: dict[str, Callable[[int], str]] = {
        "help": lambda _: "--help",
        "list": lambda _: "list",
        "prediction, 100 seeds": lambda k: f"-m algo=td0,mc alpha=0.05,0.1 seeds={100 * k}",
        "control, 100 seeds": lambda k: f"-m algo=sarsa,q_learning seeds={100 * k}",
        "blackjack, 10,000 episodes": lambda k: f"algo=glie_mc episodes={10_000 * k}",
        "Taxi, 100 seeds": lambda k: f"algo=q_learning env=Taxi-v4 seeds={100 * k}",
        "binned CartPole, 10 seeds": lambda k: f"algo=sarsa env=cartpole seeds={10 * k}",
        "MDP file, 10,000 states": with_file(
            random_mdp, "mdp.csv", 10_000, "algo=q_learning seeds=4"
        ),
        "maze, 1,000 cells": with_file(write_maze, "maze.txt", 1000, "algo=q_learning seeds=4"),
        "log, TD(0), 100,000 steps": with_file(write_log, "log.csv", 100_000, "algo=td0"),
        "log, batch TD, 100,000 steps": with_file(write_log, "log.csv", 100_000, "algo=batch_td"),
        "log, SARSA, 100,000 steps": with_file(write_log, "log.csv", 100_000, "algo=sarsa"),
        "log_updates, 50 episodes": lambda k: (
            f"algo=sarsa seeds=1 log_updates=true episodes={50 * k}"
        ),
        "100 settings": lambda k: f"-m alpha=range(0,1,{0.01 / k})",
        "compare, 100 seeds": lambda k: f"compare algo=td0,mc alpha=0.01,0.03,0.1 seeds={100 * k}",
    }
    for number, (name, command) in enumerate(features.items()):
        if only and not any(word in name for word in only):
            continue
        figures = []
        for run, scale in enumerate((1, 1, 10)):  # the first warms the compile cache
            arguments = command(scale).split()
            if "=" in arguments[-1]:
                arguments += [f"out={number}-{run}", "progress=false"]
            figures.append(process("-m", "rlbench", *arguments, cwd=scratch))
        show(name, "; ten times: ".join(f"{s:.1f} s, {mb:.0f} MB" for s, mb in figures[1:]))
        if name.startswith("control"):
            for what, arguments in (
                ("  check of it", lambda out: ("-m", "rlbench", "check", out)),
                (
                    "  rlbench.load(...).history",
                    lambda out: ("-c", f"import rlbench; rlbench.load('{out}').history"),
                ),
            ):
                figures = [process(*arguments(f"{number}-{run}"), cwd=scratch) for run in (1, 2)]
                show(what, "; ten times: ".join(f"{s:.1f} s, {mb:.0f} MB" for s, mb in figures))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        commands(Path(folder), sys.argv[1:])
        solving(Path(folder))
