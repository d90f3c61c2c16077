"""How many Dask workers one driver can keep busy.

Usage: python benchmarks/cluster.py [SECONDS_OF_WORK]. Starts a scheduler and two workers on
127.0.0.1, and compares CPU times while blocks run and are stored. Writing the tables is left out.
The driver and the scheduler each use one core, so the busier of them sets the limit.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import distributed
import psutil
from measure import CHECKOUT

import rlbench
from rlbench.run import cluster, schedule

LOCAL_ONLY = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
SWEEP = {"algo": "q_learning", "plot": False, "progress": False}


def start(stack, role, *options):
    command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOCAL_ONLY, *options]
    process = stack.enter_context(
        subprocess.Popen(command, cwd=CHECKOUT, stderr=subprocess.DEVNULL)
    )
    stack.callback(process.kill)
    return psutil.Process(process.pid)


def measure(processes, **keys):
    """Tasks, and the CPU seconds of each process from the first result to the last."""
    marks, run = [], cluster.Cluster.run

    def marking(pool, tasks):
        for done in run(pool, tasks):
            yield done
            marks.append([sum(process.cpu_times()[:2]) for process in processes])

    with tempfile.TemporaryDirectory() as out, patch.object(cluster.Cluster, "run", marking):
        rlbench.sweep(**SWEEP, **keys, backend="dask", out=out)
    return len(marks) - 1, [last - first for first, last in zip(marks[0], marks[-1], strict=True)]


def report(label, tasks, seconds):
    driver, scheduler, *workers = (1000 * each / tasks for each in seconds)
    limit = sum(workers) / max(driver, scheduler)
    print(f"{label:<26}{tasks:>6}{sum(workers):>9.0f}{driver:>9.1f}{scheduler:>11.1f}{limit:>9.0f}")
    return max(driver, scheduler) / 1000


def main(work):
    rlbench.sweep(**SWEEP, seeds=1)
    began = time.process_time()
    rlbench.sweep(**SWEEP, seeds=1000, raw=False, n_jobs=1)
    seeds = int(1000 * work / (time.process_time() - began))

    with ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "scheduler.json"
        processes = [psutil.Process()]
        processes.append(start(stack, "scheduler", "--port", "0", "--scheduler-file", file))
        while not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        processes += [start(stack, "worker", address, "--no-nanny", "--nthreads=1") for _ in "ab"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2)
        measure(processes, address=address, seeds=500)  # the workers load the compiled code

        print("CPU milliseconds a task, and how many workers they could serve at least")
        print(f"{'':<26}{'tasks':>6}{'workers':>9}{'driver':>9}{'scheduler':>11}{'at least':>9}")
        report("raw=false", *measure(processes, address=address, seeds=seeds, raw=False))
        report("raw=true", *measure(processes, address=address, seeds=seeds // 4))
        # Two workers leave the driver mostly polling, which more would not add to. With tiny
        # tasks it never waits, so this is the cost of one more task.
        with patch.object(schedule, "LONGEST_BUNDLE", 1e-9):
            each = report(
                "one seed a task", *measure(processes, address=address, seeds=1000, raw=False)
            )
    for seconds in (cluster.Cluster.bundle_seconds, schedule.LONGEST_BUNDLE):
        print(f"At that cost, tasks of {seconds:g} s keep {seconds / each:,.0f} workers busy.")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 20.0)
