"""Where the time of `python -m rlbench report` goes.

    python benchmarks/report.py                  # the tabular experiments, from nothing
    python benchmarks/report.py all              # with DQN
    python benchmarks/report.py cliff_step_sizes seeds=50000

It writes to a temporary folder. Compiling shows up only where the compile cache is cold.
"""

import os
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from measure import fastest

from rlbench.analysis.experiment import experiment_names, find_experiment
from rlbench.configure.request import from_overrides
from rlbench.families.tabular.runner import TabularRunner
from rlbench.report.text import text_table
from rlbench.run.sweep import _Sweep
from rlbench.workflows import regenerate
from rlbench.workflows import tables as running

TIMED = {
    "compile": (TabularRunner, "warm_up"),
    "run": (_Sweep, "run"),
    "keep": (running, "write_tables"),
    "baseline": (running, "write_baseline"),
}


def is_tabular(name):
    return all(s.method.name != "dqn" for s in find_experiment(name).plan().settings)


def measure(names, overrides):
    """The report, and the wall seconds of each phase by experiment."""
    seconds, current = defaultdict(Counter), []

    def timed(phase, function):
        def call(*arguments):
            began = time.perf_counter()
            try:
                return function(*arguments)
            finally:
                seconds[current[-1]][phase] += time.perf_counter() - began

        return call

    def run_tables(experiment, *rest):
        current.append(experiment.name)
        running.run_tables(experiment, *rest)

    with ExitStack() as stack:
        stack.enter_context(patch.object(regenerate, "run_tables", run_tables))
        for phase, (owner, name) in TIMED.items():
            stack.enter_context(patch.object(owner, name, timed(phase, getattr(owner, name))))
        return regenerate.regenerate(names, overrides), seconds


def main(words):
    names = [word for word in words if "=" not in word]
    if names in ([], ["all"]):
        names = [name for name in experiment_names() if names or is_tabular(name)]
    with tempfile.TemporaryDirectory() as out:
        overrides = from_overrides([f"out={out}", *(word for word in words if "=" in word)])
        before = os.times()
        report, seconds = measure(names, overrides)
        *cpu, wall = (after - start for after, start in zip(os.times(), before, strict=True))
        size = sum(file.stat().st_size for file in Path(out).rglob("*") if file.is_file())
        [again] = fastest(lambda: regenerate.regenerate(names, overrides), repeats=1)

    rows = {}
    for entry in report.entries:
        if entry.error:
            raise entry.error
        spent = seconds[entry.experiment.name]
        storing = spent["keep"] + spent["baseline"]
        tables = entry.run_seconds - spent["run"] - storing
        simulating = spent["run"] - spent["compile"]
        parts = (spent["compile"], simulating, tables, storing, entry.draw_seconds)
        rows[entry.experiment.name] = parts
    rows["all"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    header = ("seconds", "compile", "simulate", "full tables", "stored tables", "draw (CPU)")
    cells = [(name, *(f"{part:.1f}" for part in parts)) for name, parts in rows.items()]
    print(text_table(header, cells, right=range(1, 6)))
    print(f"\n{wall:.0f} s in all, {wall / rows['all'][1]:.2f}x the simulation alone.")
    print(f"{sum(cpu):.0f} CPU seconds, on {os.cpu_count()} cores; DQN's workers are not counted.")
    print(f"{size / 1e6:.1f} MB written. With nothing stale, a report takes {again:.1f} s.")


if __name__ == "__main__":
    main(sys.argv[1:])
