"""Times the headline command as a whole process, against importing its main libraries.

    python benchmarks/startup.py [--repeats N]

The two take turns, and the fastest of each counts, so that other work on the machine cancels out.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from measure import CHECKOUT

IMPORTS = ["-c", "import hydra, numba, seaborn"]
HEADLINE = ["-m", "rlbench", "-m", "algo=td0,mc", "alpha=0.05,0.1"]


class Times(NamedTuple):
    first_line: float
    whole: float
    cpu: float


def timed(arguments: list[str], environment: dict[str, str]) -> Times:
    began, used = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, *arguments]
    with subprocess.Popen(
        command, cwd=CHECKOUT, env=environment, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout
        process.stdout.readline()
        first = time.perf_counter() - began
        process.stdout.read()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Times(first, time.perf_counter() - began, sum(os.times()[2:4]) - used)


def first_runs() -> None:
    """Each command when the cache holds only those before it, against the same command again."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "episodes.csv")
        log.write_text("episode,state,action,reward\n1,A,left,1\n1,B,right,2\n2,A,right,0\n")
        environment = os.environ | {"RLBENCH_CACHE": f"{folder}/cache"}
        commands = {
            "SARSA on a small log": ["algo=sarsa", f"env={log}"],
            "SARSA and Q-learning on the cliff": ["algo=sarsa,q_learning"],
            "the same on Taxi": ["algo=sarsa,q_learning", "env=Taxi-v4"],
        }
        for k, (name, keys) in enumerate(commands.items()):
            cold, *warm = (
                timed(["-m", "rlbench", "-m", *keys, f"out={folder}/{k}-{i}"], environment).whole
                for i in range(4)
            )
            print(f"first run of {name}: {cold:.1f} s, {cold / min(warm):.2f}x a later one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"RLBENCH_CACHE": f"{folder}/cache"}
        # An installed package has its bytecode, as the libraries that it is compared with do.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        timed(IMPORTS, environment)
        cold = timed([*HEADLINE, f"out={folder}/cold"], environment)
        times = [
            (timed(IMPORTS, environment), timed([*HEADLINE, f"out={folder}/{i}"], environment))
            for i in range(repeats)
        ]
    imports, warm = (Times(*map(min, zip(*side, strict=True))) for side in zip(*times, strict=True))
    print(f"import hydra, numba, seaborn: {imports.whole:.2f} s ({imports.cpu:.2f} s of CPU)")
    print(f"table on screen: {warm.first_line / imports.whole:.2f}x (target 0.7x)")
    print(f"whole command: {warm.whole / imports.whole:.2f}x (target 1.2x)", end="")
    print(f", {warm.cpu / imports.cpu:.2f}x in CPU time")
    print(f"with an empty cache: {cold.whole - warm.whole:.1f} s more (target 10 s)", end="")
    print(f", {cold.cpu - warm.cpu:.1f} s more of CPU")
    first_runs()


if __name__ == "__main__":
    main()
