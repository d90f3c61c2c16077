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


def process(*arguments: object, cwd: object = None) -> tuple[float, float]:
    """The seconds and peak megabytes of a Python process."""
    began = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(CHECKOUT)},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: python {' '.join(map(str, arguments))}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<62}{figure:>26}   {f'target {target}' if target else ''}", flush=True)
