"""The best value of one or more keys, chosen on the first seeds and judged on the others."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rlbench.analysis.selection import Missing, scores, where
from rlbench.analysis.stored import rounded
from rlbench.store.tables import Tables


@dataclass(frozen=True)
class Search:
    key: str | tuple[str, ...]  # several are searched together
    score: str
    lower_is_better: bool
    share: float  # of the seeds, to choose on

    @property
    def keys(self) -> list[str]:
        return [self.key] if isinstance(self.key, str) else list(self.key)

    def choosing_seeds(self, runs: pd.DataFrame) -> list[int]:
        seeds = sorted(runs["seed"].unique())
        return seeds[: math.ceil(self.share * len(seeds))]

    def chosen(self, tables: Tables, **setting: Any) -> dict[str, Any]:
        """The setting, with each searched key at its best."""
        runs = where(tables.runs, **setting)
        return setting | self._best(runs[runs["seed"].isin(self.choosing_seeds(runs))])

    def best(self, tables: Tables, **setting: Any) -> Any:
        """The best value, or a tuple of them for a tuple of keys."""
        chosen = self.chosen(tables, **setting)
        return chosen[self.key] if isinstance(self.key, str) else tuple(map(chosen.get, self.key))

    def judged(self, tables: Tables, score: str = "", **setting: Any) -> pd.Series[float]:
        """A score at the best value, by seed, on the seeds that had no say in the choice."""
        choosing = self.choosing_seeds(where(tables.runs, **setting))
        return scores(tables, score or self.score, **self.chosen(tables, **setting)).drop(choosing)

    def in_hindsight(self, tables: Tables, **setting: Any) -> pd.Series[float]:
        """Like `judged`, but at the value that is best on those very seeds, which flatters it.

        A rival that loses even so did not lose through an unlucky choice.
        """
        runs = where(tables.runs, **setting)
        choosing = self.choosing_seeds(runs)
        held_out = runs[~runs["seed"].isin(choosing)]
        setting |= self._best(runs if held_out.empty else held_out)
        return scores(tables, self.score, **setting).drop(choosing)

    def needed(self, tables: Tables) -> pd.DataFrame:
        """The rows of `runs` that `best` and `judged` read."""
        others = [key for key in tables.keys if key not in self.keys]
        parts: list[pd.DataFrame] = []
        for _, runs in tables.runs.groupby(others, dropna=False, sort=False):
            chooses = runs["seed"].isin(self.choosing_seeds(runs))
            at_best = where(runs, **self._best(runs[chooses]))
            parts.append(runs[chooses | runs.index.isin(at_best.index)])
        return pd.concat(parts).sort_index()

    def _best(self, runs: pd.DataFrame) -> dict[str, Any]:
        if not {self.score, *self.keys} <= set(runs):
            raise Missing(f"there is no {self.score} by {' and '.join(self.keys)}")
        # Rounded as when stored, so that stored and fresh tables choose alike.
        loss = rounded(runs[[self.score]], [])[self.score] * (1 if self.lower_is_better else -1)
        by_value = loss.fillna(math.inf).groupby([runs[key] for key in self.keys], sort=False)
        best = by_value.transform("mean").idxmin()
        return {key: runs.at[best, key] for key in self.keys}
