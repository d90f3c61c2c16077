"""How often a whole check fails when only the seeds differ.

Usage: python benchmarks/check_false_alarms.py [--checks 400] [--pool 4000] [--dqn-pool 0]

Settings from every experiment are run once on a large pool of seeds. Each check then compares two
disjoint draws from the pool, over all the settings' scores, curves and values.
"""

import argparse
import dataclasses
import sys
from typing import NamedTuple

import measure  # noqa: F401 (puts the checkout on the path)
import numpy as np
from scipy.stats import binomtest

from rlbench.analysis.check.differences import compare
from rlbench.analysis.check.numbers import Numbers, estimates_of, sample_of
from rlbench.analysis.experiment import experiment_names, find_experiment
from rlbench.arrays import Floats, Ints
from rlbench.configure.setting import Setting
from rlbench.engine.block import Status
from rlbench.engine.sums import TOTAL

# Stored and new runs: experiments, sweeps, subsets of seeds, and few stored runs topped up.
SIZES = ((1000, 1000), (100, 100), (10, 10), (1000, 4), (32, 4), (1000, 1), (3, 100), (1, 100))
LONGEST = 2000  # episodes
POINTS = 50  # of each curve
TARGET = 0.01
# Besides each experiment's first and last setting: the heaviest tails that the experiments have.
HEAVY = [{"algo": "td_lambda", "lam": 0.9, "alpha": alpha} for alpha in (0.407, 0.607, 1.0)]


class Pool(NamedTuple):
    """Each array is [quantity, run]."""

    scores: Floats
    curves: Floats
    values: Floats

    def numbers(self, runs: Ints) -> Numbers:
        parts = [estimates_of(list(map(str, range(len(a)))), a[:, runs]) for a in self]
        samples = [sample_of(row) for row in self.scores[:, runs]]
        exact = estimates_of([], np.empty((0, 1)))
        return Numbers(np.arange(len(runs)), "", {}, "", samples, *parts, exact)


def chosen_settings(with_dqn: bool) -> list[Setting]:
    chosen = {}
    for name in experiment_names():
        settings = [
            setting
            for setting in find_experiment(name).plan().settings
            if len(setting.seeds) > 1
            and setting.env["name"] != "cartpole"
            and setting.keys.get("episodes", 0) <= LONGEST
            and (with_dqn or setting.method.name != "dqn")
        ]
        heavy = [s for s in settings if any(h.items() <= s.description.items() for h in HEAVY)]
        chosen |= {setting.name: setting for setting in (*settings[:1], *settings[-1:], *heavy)}
    return list(chosen.values())


def run_pool(setting: Setting, size: int) -> Pool:
    every = max(1, setting.keys.get("episodes", setting.keys.get("steps")) // POINTS)
    runner = dataclasses.replace(setting, keys={**setting.keys, "record_every": every}).runner()
    # One seed a block, as a block keeps only the sum of its runs' values.
    blocks = [runner.run(seed, raw=False) for seed in np.arange(size)[:, None]]
    return Pool(
        np.array([[*block.scores[0], block.status[0] == Status.DIVERGED] for block in blocks]).T,
        np.array([block.curve_sums[TOTAL] for block in blocks]).T,
        np.array([block.value_sums[TOTAL] for block in blocks]).T,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=400, help="for each pair of sizes")
    parser.add_argument("--pool", type=int, default=4000, help="seeds of each tabular setting")
    parser.add_argument("--dqn-pool", type=int, default=0, help="seeds of each DQN setting")
    parsed = parser.parse_args()
    pools = {
        setting.name: run_pool(
            setting, parsed.dqn_pool if setting.method.name == "dqn" else parsed.pool
        )
        for setting in chosen_settings(parsed.dqn_pool > 0)
    }
    print(f"{len(pools)} settings\nstored   new  comparisons  false alarms  95% interval")
    random, worst = np.random.default_rng(0), 0.0
    for old, new in SIZES:
        alarms = 0
        for _ in range(parsed.checks):
            pairs = {}
            for name, pool in pools.items():
                if old + new <= pool.scores.shape[1]:
                    runs = random.choice(pool.scores.shape[1], old + new, replace=False)
                    pairs[name] = pool.numbers(runs[:old]), pool.numbers(runs[old:])
            table = compare(pairs)
            alarms += bool(table["changed"].any())
        low, high = binomtest(alarms, parsed.checks).proportion_ci()
        share = f"{alarms} of {parsed.checks}"
        print(f"{old:>6}{new:>6}{len(table):>13,}{share:>14}  {low:.2%} to {high:.2%}", flush=True)
        worst = max(worst, alarms / parsed.checks)
    print(f"At most {worst:.2%} of whole checks; the target is {TARGET:.0%}.")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
