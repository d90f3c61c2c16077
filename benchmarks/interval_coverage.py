"""How often the 95% intervals of summary.csv hold the true mean, for every default score.

    python benchmarks/interval_coverage.py [SEEDS] [SWEEPS]

Each setting is swept SWEEPS times on SEEDS fresh seeds. The truth is the mean over all of them.
"""

import sys

import measure  # noqa: F401 (puts the checkout on the path)
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request
from rlbench.store.gathered import Gathered
from rlbench.store.summary import summarise

PREDICTION = ("mc", "td0", "nstep_td", "td_lambda", "true_online_td", "batch_td", "off_policy_td")
CONTROL = ("sarsa", "q_learning", "expected_sarsa", "double_q", "nstep_sarsa", "sarsa_lambda")
SETTINGS = [
    *({"algo": algo} for algo in (*PREDICTION, *CONTROL)),
    {"algo": "off_policy_mc", "env": "one_state_loop"},
    {"algo": "off_policy_mc", "env": "one_state_loop", "episodes": 1000, "alpha": "1/N"},
    {"algo": "td_lambda", "env": "random_walk19", "lam": 0.9, "alpha": 0.3},
    {"algo": "glie_mc", "env": "blackjack", "episodes": 2000},
    {"algo": "sarsa", "env": "windy_gridworld"},
    {"algo": "q_learning", "env": "maximization_bias", "watch_action": "left"},
    {"algo": "q_learning", "env": "FrozenLake-v1", "episodes": 500},
    {"algo": "sarsa", "steps": 10_000},
    {"algo": "td0", "steps": 1000},
    {"algo": "q_learning", "env": "FrozenLake8x8-v1", "episodes": 300},
]


def outcomes(keys, seeds, sweeps):
    (setting,) = make_plan(Request({key: [value] for key, value in keys.items()}, [])).settings
    runner = setting.runner()
    for batch in np.arange(seeds * sweeps).reshape(sweeps, seeds):
        outcome = Gathered(runner.layout, batch)
        outcome.add(runner.run(batch, False), None)
        yield outcome


def coverage(keys, found):
    rows = [(name, *score) for each in found for name, score in summarise({}, each).scores.items()]
    scores = pd.DataFrame(rows, columns=["score", "mean", "low", "high", "runs", "sd"])
    for name, rows in scores.groupby("score", sort=False):
        truth = (rows["mean"] * rows["runs"]).sum() / max(rows["runs"].sum(), 1)
        shown, slack = rows.dropna(subset="low"), 1e-12 * abs(truth)
        holds = (shown["low"] - slack <= truth) & (truth <= shown["high"] + slack)
        setting = " ".join(f"{key}={value}" for key, value in keys.items())
        yield setting, name, len(shown), holds.mean()


def rows_for(keys, seeds, sweeps):
    return list(coverage(keys, outcomes(keys, seeds, sweeps)))


def show(results, sweeps):
    columns = ["setting", "score", "shown", "covers"]
    table = pd.DataFrame([row for rows in results for row in rows], columns=columns)
    print(table.nsmallest(25, "covers").round(3).to_string(index=False))
    shown = table["shown"].sum()
    print(
        f"\n{len(table)} scores. {shown / len(table) / sweeps:.1%} of intervals are shown, and "
        f"{(table['covers'] * table['shown']).sum() / shown:.1%} of those cover."
    )
    return table


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 100
    sweeps = int(sys.argv[2]) if sys.argv[2:] else 500
    show(Parallel(-1)(delayed(rows_for)(keys, seeds, sweeps) for keys in SETTINGS), sweeps)
