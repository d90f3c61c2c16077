"""The best value of a key, chosen on the first seeds and judged on the others."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rlbench.analysis.selection import Missing, scores, where
from rlbench.analysis.stored import rounded
from rlbench.sweeps.tables import Tables


@dataclass(frozen=True)
class Search:
    key: str
    score: str
    lower_is_better: bool
    share: float  # of the seeds, to choose on

    def best(self, tables: Tables, **setting: Any) -> Any:
        runs = where(tables.runs, **setting)
        return self._best(runs[self._chooses(runs)])

    def judged(self, tables: Tables, score: str = "", **setting: Any) -> "pd.Series[float]":
        """A score at the best value, by seed, on the seeds that had no say in the choice."""
        setting |= {self.key: self.best(tables, **setting)}
        by_seed = scores(tables, score or self.score, **setting).sort_index()
        return by_seed.iloc[self._choosers(len(by_seed)) :]

    def needed(self, tables: Tables) -> pd.DataFrame:
        """The rows of `runs` that `best` and `judged` read."""
        others = [key for key in tables.keys if key != self.key]
        parts = []
        for _, runs in tables.runs.groupby(others, dropna=False, sort=False):
            chooses = self._chooses(runs)
            parts.append(runs[chooses | (runs[self.key] == self._best(runs[chooses]))])
        return pd.concat(parts).sort_index()

    def _choosers(self, seeds: int) -> int:
        return math.ceil(self.share * seeds)

    def _chooses(self, runs: pd.DataFrame) -> "pd.Series[bool]":
        seeds = sorted(runs["seed"].unique())
        return runs["seed"].isin(seeds[: self._choosers(len(seeds))])

    def _best(self, runs: pd.DataFrame) -> Any:
        if self.score not in runs or self.key not in runs:
            raise Missing(f"there is no {self.score} by {self.key}")
        # Rounded as when stored, so that stored and fresh tables choose alike.
        loss = rounded(runs[[self.score]], [])[self.score] * (1 if self.lower_is_better else -1)
        return loss.fillna(math.inf).groupby(runs[self.key], sort=False).mean().idxmin()
