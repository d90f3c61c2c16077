"""DQN's speed beside rejax, Stable-Baselines3 and RL Zoo's setting, all measured in this run.

    python benchmarks/dqn.py --sb3 PEERS/bin/python --rejax PEERS_JAX/bin/python

Each peer needs a virtual environment of its own: `pip install stable-baselines3`, and
`pip install rejax==0.1.3 gymnax==0.0.9`. A peer that is not given is left out.
"""

import argparse
import json
import subprocess
import time

import numpy as np
import psutil
from measure import CHECKOUT, fastest

import rlbench
from rlbench.configure.plan import make_plan
from rlbench.configure.request import python_request

SEEDS = 32
# rejax's network is always 64 x 64.
SHARED = {"hidden": [64, 64], "batch_size": 64, "train_every": 4, "lr": 0.012}
SHORT = {"steps": 5000, "buffer_size": 5000, "epsilon_decay": 1000}
NO_EVALUATION = {"record_every": 10**9, "eval_episodes": 1, "eval_steps": 1}


def setting(**keys):
    keys = {"algo": "dqn", **NO_EVALUATION, **keys}
    return make_plan(python_request("sweep", (), (), None, keys)).settings[0]


def ours(setting, seeds):
    runner, start = setting.runner(), time.process_time()
    runner.run(np.arange(seeds), raw=False)
    return (time.process_time() - start) / seeds


def peer(python, name, setting, seeds):
    command = [
        python,
        CHECKOUT / "benchmarks/dqn_peers.py",
        name,
        json.dumps(setting.keys),
        str(seeds),
    ]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def per_update(title, setting, options):
    keys = setting.keys
    updates = (keys["steps"] - keys["learning_starts"]) / keys["train_every"]

    def row(name, seconds, note=""):
        print(f"  {name:<30}{seconds / updates * 1e6:8.1f}  {note}", flush=True)

    print(f"64 x 64, batch 64, {title}: CPU microseconds for each seed and update, one core")
    stacked, alone = ours(setting, SEEDS), ours(setting, 1)
    row(f"rlbench, {SEEDS} seeds", stacked)
    row("rlbench, one seed", alone)
    if options.rejax:
        seconds = peer(options.rejax, "rejax", setting, SEEDS)["seconds"] / SEEDS
        row(f"rejax, {SEEDS} seeds", seconds, f"{seconds / stacked:.1f}x (target 3x)")
    if options.sb3:
        seconds = peer(options.sb3, "sb3", setting, 1)["seconds"]
        note = f"{seconds / stacked:.1f}x (target 35x); one seed {seconds / alone:.1f}x (target 3x)"
        row("Stable-Baselines3", seconds, note)


def one_core(options):
    process = psutil.Process()
    cores = process.cpu_affinity()
    process.cpu_affinity(cores[:1])  # the peers inherit this
    try:
        ours(setting(**SHORT), 2)  # imports torch and compiles
        per_update("50,000 steps", setting(**SHARED), options)
        # rejax's time for an update grows with its buffer, and ours hardly does.
        per_update("5,000 steps and a buffer to match", setting(**SHARED, **SHORT), options)
    finally:
        process.cpu_affinity(cores)


def two_cores(_options):
    def seconds(**keys):
        keys |= {"algo": "dqn", "progress": False, **SHARED, **NO_EVALUATION}
        return fastest(lambda: rlbench.sweep(**keys), repeats=1)[0]

    print("Two cores against one: wall seconds, workers already started")
    seconds(seeds=4, n_jobs=1, **SHORT)
    for seeds in (SEEDS, 3 * SEEDS):
        seconds(seeds=4, n_jobs=2, backend="loky", **SHORT)
        two, one = (seconds(seeds=seeds, n_jobs=n_jobs) for n_jobs in (2, 1))
        print(f"  {seeds} seeds: {one:.1f} and {two:.1f}, {one / two:.2f}x (target 1.8x)")


def whole_job(options):
    print(f"{SEEDS} trained agents on one core: CPU seconds")
    start = time.process_time()
    runs = rlbench.sweep(algo="dqn", seeds=SEEDS, n_jobs=1, progress=False).runs
    seconds = time.process_time() - start
    print(f"  rlbench, with evaluation: {seconds:.0f}; {runs['solved'].sum():.0f} solved")
    if options.sb3:
        zoo = peer(options.sb3, "zoo", setting(), options.zoo_seeds)
        total, solved = zoo["seconds"] / options.zoo_seeds * SEEDS, np.array(zoo["returns"]) >= 475
        print(
            f"  RL Zoo's setting, scaled up from {len(solved)} seeds: {total:.0f}, "
            f"{total / seconds:.0f}x; {solved.sum()} of {len(solved)} solved"
        )


PARTS = {"one_core": one_core, "two_cores": two_cores, "whole_job": whole_job}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sb3", metavar="PYTHON", help="a Python that has Stable-Baselines3")
    parser.add_argument("--rejax", metavar="PYTHON", help="a Python that has rejax")
    parser.add_argument("--zoo-seeds", type=int, default=2)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    for part in [options.only] if options.only else PARTS:
        PARTS[part](options)
