"""Measures by simulation how often `compare`'s intervals cover, and how often it errs.

    python benchmarks/compare_coverage.py [--trials 2000] [--seeds 32 100] [--pool 20000]

A pool holds two contenders' scores on many seeds, and stands for the truth. Each trial draws a few
of its seeds. Pools are made up, in awkward shapes, or are real runs.
"""

import argparse
from collections.abc import Callable, Iterator

import measure  # noqa: F401 (puts the checkout on the path)
import numpy as np
import pandas as pd
from scipy import stats

import rlbench
from rlbench.analysis.compare.duel import duel
from rlbench.analysis.compare.estimates import (
    TRIM,
    Interval,
    interquartile_mean,
    mean,
    probability_of_improvement,
)
from rlbench.analysis.compare.tuning import pick
from rlbench.arrays import Floats

# Each turns normal luck into a score.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "normal": lambda z: z,
    "skewed (exponential)": lambda z: np.log(stats.norm.cdf(z)),
    "very skewed (lognormal)": lambda z: -np.exp(-z),
    "heavy tails (t, 3 df)": lambda z: stats.t.ppf(stats.norm.cdf(z), 3),
    "bimodal (30% collapse)": lambda z: np.where(z > -0.52, 450, 100) + 20 * z,
    "capped (10% collapse)": lambda z: np.where(z > -1.28, 500, 300 + 100 * z),
    "capped (3% collapse)": lambda z: np.where(z > -1.88, 500, 300 + 100 * z),
    "discrete (5 values)": lambda z: np.clip(np.round(z), -2, 2) * 2 - 15,
    "solved or not (80%)": lambda z: (z > -0.84) * 1.0,
}

NO_INTERVAL = "no interval"  # as when every run scored the same; coverage is of the others

_WALK = {"algo": ["td0", "mc"], "alpha": 0.1}
_CLIFF = {"algo": ["q_learning", "sarsa"], "episodes": 200}
_LAKE = {"algo": ["sarsa", "q_learning"], "env": "FrozenLake-v1", "regret": False}
REAL = [
    (_WALK, {"mean_rms": -1, "final_rms": -1}),
    (_CLIFF, {"mean_episode_return": 1, "final_episode_return": 1, "greedy_terminates": 1}),
    (_LAKE, {"mean_episode_return": 1}),
]
REAL_GRIDS = [
    ({"algo": "td0", "alpha": [0.05, 0.07, 0.1, 0.13, 0.16]}, "mean_rms", -1),
    ({**_CLIFF, "algo": "sarsa", "alpha": [0.5, 0.6, 0.7, 0.8, 0.9]}, "mean_episode_return", 1),
    ({**_LAKE, "algo": "q_learning", "alpha": [0.1, 0.2, 0.3, 0.4]}, "mean_episode_return", 1),
]


def made_up_pool(shape: str, size: int, rng: np.random.Generator) -> Floats:
    """The first contender is a little better, and the two share half of their luck."""
    luck = (rng.normal(size=size) + rng.normal(size=(2, size))) / np.sqrt(2)
    return SHAPES[shape](luck + np.array([[0.3], [0.0]])).astype(float)


def real_pools(keys: dict[str, object], signs: dict[str, int], size: int) -> dict[str, Floats]:
    """By score, [setting, seed]."""
    runs = rlbench.sweep(**keys, seeds=size, raw=False, progress=False, n_jobs=1).runs
    return {
        f"{runs.env[0]} {score}": sign * runs[score].to_numpy().reshape(-1, size)
        for score, sign in signs.items()
    }


def coverage(pool: Floats, seeds: int, trials: int, rng: np.random.Generator) -> dict[str, float]:
    first, second = pool
    truth = {
        "mean": second.mean(),
        "iqm": stats.trim_mean(second, TRIM),
        "difference": first.mean() - second.mean(),
        "improvement": stats.mannwhitneyu(first, second).statistic / len(first) ** 2,
    }

    def covers(estimate: Interval, value: float) -> float:
        is_given = not np.isnan(estimate.low)
        return estimate.low - 1e-12 <= value <= estimate.high + 1e-12 if is_given else np.nan

    hits = []
    for _ in range(trials):
        first, second = pool[:, rng.integers(pool.shape[1], size=seeds)]
        estimates = (
            mean(second),
            interquartile_mean(second),
            duel(first, second).difference,
            probability_of_improvement(first, second),
        )
        hits.append(list(map(covers, estimates, truth.values(), strict=True)))
    table = pd.DataFrame(hits, columns=list(truth), dtype=float)
    return {**table.mean(), NO_INTERVAL: table.isna().any(axis=1).mean()}


def false_winners(
    grid: Floats, contenders: int, seeds: int, trials: int, rng: np.random.Generator
) -> float:
    """How often any of several copies of one algorithm, each tuned on `grid`, beats another.

    The copies share no random numbers. If they did, they would tie on every seed.
    """
    pairs = np.transpose(np.triu_indices(contenders, 1))
    errors = 0
    for _ in range(trials):
        tuning, fresh = rng.integers(grid.shape[1], size=(2, contenders, seeds))
        picks = [pick(grid[:, drawn]) for drawn in tuning]
        scores = [grid[chosen.row, drawn] for chosen, drawn in zip(picks, fresh, strict=True)]
        errors += any(
            duel(scores[i], scores[j], len(pairs), (picks[i].doubt, picks[j].doubt)).verdict
            in ("better", "worse")
            for i, j in pairs
        )
    return errors / trials


def made_up_grids(seeds: int, size: int, rng: np.random.Generator) -> Iterator[tuple[str, Floats]]:
    """The hardest to tune: settings about as far apart as the noise in their means."""
    for step in (1, 2, 3):
        means = -step * np.arange(5)[:, None] / np.sqrt(seeds)
        yield f"5 settings, {step} standard errors apart", means + rng.normal(size=(5, size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[32, 100])
    parser.add_argument("--pool", type=int, default=20_000)
    options = parser.parse_args()
    rng, size, trials = np.random.default_rng(0), options.pool, options.trials

    pools = {shape: made_up_pool(shape, size, rng) for shape in SHAPES}
    for keys, signs in REAL:
        pools |= real_pools(keys, signs, size)
    grids: dict[str, Floats] = {}
    for keys, score, sign in REAL_GRIDS:
        grids |= real_pools(keys, {score: sign}, size)

    def show(title: str, rows: dict[str, dict[str, float]]) -> None:
        table = (100 * pd.DataFrame(rows).T).to_string(float_format="%.1f")
        print(f"\n{title}\n{table}", flush=True)

    def errors(grid: Floats, seeds: int) -> dict[str, float]:
        return {f"{n} copies": false_winners(grid, n, seeds, trials, rng) for n in (2, 3)}

    print(f"Each percentage is good to about {196 * np.sqrt(0.05 * 0.95 / trials):.1f} points.")
    for seeds in options.seeds:
        covered = {name: coverage(pool, seeds, trials, rng) for name, pool in pools.items()}
        show(f"{seeds} seeds: coverage of 95% intervals", covered)
        untuned = {name: errors(pool[1:], seeds) for name, pool in pools.items()}
        show(f"{seeds} seeds: false winners", untuned)
        tuned = grids | dict(made_up_grids(seeds, size, rng))
        show(
            f"{seeds} seeds: false winners after tuning",
            {n: errors(tuned[n], seeds) for n in tuned},
        )


if __name__ == "__main__":
    main()
