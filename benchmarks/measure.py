"""What the benchmarks share. Run each from the checkout, as `python benchmarks/NAME.py`."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(CHECKOUT))


def fastest(*works: Callable[[], object], repeats: int = 5) -> list[float]:
    """The least seconds that each took, in turns, so that all meet the same machine."""
    best = [float("inf")] * len(works)
    for _ in range(repeats):
        for i, work in enumerate(works):
            began = time.perf_counter()
            work()
            best[i] = min(best[i], time.perf_counter() - began)
    return best


# A process's peak memory starts at its parent's, so a small Python in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def process(*arguments: object, cwd: object = None) -> tuple[float, float]:
    """The seconds and peak megabytes of a Python process."""
    command = [sys.executable, "-c", _MEASURE, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    seconds, megabytes = subprocess.check_output(command, cwd=cwd, env=environment).split()
    return float(seconds), float(megabytes)


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<62}{figure:>26}   {f'target {target}' if target else ''}", flush=True)
