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

ROOT = Path(__file__).resolve().parent.parent
IMPORTS = ["-c", "import hydra, numba, seaborn"]
HEADLINE = ["-m", "rlbench", "-m", "algo=td0,mc", "alpha=0.05,0.1"]


def timed(arguments: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """The seconds until the first line of output, and until the end."""
    began = time.perf_counter()
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        first = time.perf_counter() - began
        process.stdout.read()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return first, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"RLBENCH_CACHE": f"{folder}/cache"}
        # An installed package has its bytecode, as the libraries that it is compared with do.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        timed(IMPORTS, environment)
        _, cold = timed([*HEADLINE, f"out={folder}/cold"], environment)
        times = [
            (timed(IMPORTS, environment)[1], *timed([*HEADLINE, f"out={folder}/{i}"], environment))
            for i in range(repeats)
        ]
    imports, table, whole = map(min, zip(*times, strict=True))
    print(f"import hydra, numba, seaborn  {imports:5.2f} s")
    print(f"table on screen               {table:5.2f} s  {table / imports:.2f}x (target 0.7x)")
    print(f"whole command                 {whole:5.2f} s  {whole / imports:.2f}x (target 1.2x)")
    print(f"extra with an empty cache     {cold - whole:5.2f} s  (target 10 s)")


if __name__ == "__main__":
    main()
