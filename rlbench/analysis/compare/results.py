"""From the runs of both stages to the comparison's tables."""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlbench.analysis.compare import estimates
from rlbench.analysis.compare.duel import duel
from rlbench.analysis.compare.tasks import SIGNS, Contender, Task, count_pairs
from rlbench.analysis.compare.tuning import edges, pick
from rlbench.arrays import Floats
from rlbench.configure.setting import Setting
from rlbench.engine.intervals import within
from rlbench.engine.keys import spelled
from rlbench.store.tables import Tables, column_of

Row = dict[Any, Any]

_TUNING_COLUMNS = ("score", "mean", "ci_low", "ci_high", "seeds", "diverged", "failed", "unscored")
_DIFFERENCE_COLUMNS = (
    *("task", "first", "second", "score", "better", "winner", "verdict"),
    *("difference", "ci_low", "ci_high", "corrected_low", "corrected_high"),
    *("p_value", "p_corrected", "improvement", "improvement_low", "improvement_high"),
    *("wins", "losses", "seeds", "seeds_needed"),
)


class Stage:
    """A finished sweep, by setting."""

    def __init__(self, settings: list[Setting], tables: Tables) -> None:
        self.tables = tables
        self._indices = {setting.name: index for index, setting in enumerate(settings)}
        self._starts = np.cumsum([0, *(len(setting.seeds) for setting in settings)])
        summary = tables.summary
        index = summary.groupby(tables.keys, dropna=False, sort=False).ngroup()
        rows = zip(index, summary["score"], summary["ci_low"], summary["ci_high"], strict=True)
        self._ends = {(index, score): ends for index, score, *ends in rows}

    def _runs(self, setting: Setting) -> pd.DataFrame:
        index = self._indices[setting.name]
        return self.tables.runs.iloc[self._starts[index] : self._starts[index + 1]]

    def merits(self, task: Task, setting: Setting) -> Floats:
        """The scores by seed, turned so that higher is better. A lost run is -inf."""
        runs = self._runs(setting)
        merits = SIGNS[task.better] * runs[column_of(task.score, self.tables.keys)].to_numpy(float)
        is_scored = (runs["status"] == "ok").to_numpy() & (np.abs(merits) < estimates.LARGEST)
        return np.where(is_scored, merits, -np.inf)

    def steps_used(self, setting: Setting) -> float:
        """By one run, on average."""
        runs, column = self._runs(setting), column_of("total_steps", self.tables.keys)
        return float(runs[column].mean()) if column in runs else np.nan

    def row(self, task: Task, contender: Contender, setting: Setting) -> Row:
        merits, status = self.merits(task, setting), self._runs(setting)["status"]
        mean = estimates.mean(merits, task.is_share).times(SIGNS[task.better])
        if np.isfinite(mean.value):  # the sweep has seen single episodes, and so knows more
            low, high = self._ends[self._indices[setting.name], task.score]
            mean = _within(
                task, mean._replace(low=np.minimum(mean.low, low), high=np.maximum(mean.high, high))
            )
        diverged, failed = (int((status == name).sum()) for name in ("diverged", "failed"))
        unscored = int(np.isinf(merits).sum()) - diverged - failed
        numbers = (task.score, *mean, len(merits), diverged, failed, unscored)
        return {
            **self.tables.settings.iloc[self._indices[setting.name]].to_dict(),
            "task": task.name,
            "contender": contender.name,
            **dict(zip(_TUNING_COLUMNS, numbers, strict=True)),
        }


class Tuned(NamedTuple):
    winner: Setting
    doubt: float
    rows: list[Row]  # of the table `tuning`


@dataclass(frozen=True, repr=False)
class Findings:
    scores: pd.DataFrame  # a row for each task and contender, on the fresh seeds
    differences: pd.DataFrame  # a row for each task and pair of contenders
    tuning: pd.DataFrame  # a row for each task and setting tried, on the tuning seeds
    winners: Tables  # the sweep on the fresh seeds
    searched: Tables | None  # the sweep on the tuning seeds, if there was a grid
    tasks: list[Task]
    single_runs: dict[tuple[str, str], Floats]  # by task and contender; infinite if lost

    @property
    def errors(self) -> list[str]:
        """Why runs failed, in either stage."""
        stages = [tables for tables in (self.searched, self.winners) if tables]
        messages: dict[tuple[str, str, str], int] = {}
        for entry in (entry for tables in stages for entry in tables.manifest["settings"]):
            for error, seed in entry.get("errors", {}).items():
                messages.setdefault((entry["config"]["algo"], entry["config"]["env"], error), seed)
        return [
            f"{algo} failed on {env}, first at seed {seed}: {error}"
            for (algo, env, error), seed in messages.items()
        ]


def tune(task: Task, contender: Contender, stage: Stage | None) -> Tuned:
    if stage is None or not contender.tuned:
        return Tuned(contender.grid[0], 0.0, [])
    best, doubt = pick(np.stack([stage.merits(task, setting) for setting in contender.grid]))
    rows = [
        stage.row(task, contender, setting) | {"chosen": index == best}
        for index, setting in enumerate(contender.grid)
    ]
    return Tuned(contender.grid[best], doubt, rows)


def findings_of(
    tasks: list[Task], picks: list[list[Tuned]], searched: Stage | None, fresh: Stage
) -> Findings:
    scores, differences, single_runs = [], [], {}
    comparisons = count_pairs(tasks)
    for task, tuned in zip(tasks, picks, strict=True):
        entrants = []
        for contender, (winner, doubt, _) in zip(task.contenders, tuned, strict=True):
            merits = fresh.merits(task, winner)
            entrants.append(_Entrant(contender.name, merits, doubt))
            single_runs[task.name, contender.name] = SIGNS[task.better] * merits
            row = fresh.row(task, contender, winner)
            last = {"tuning_doubt": doubt, column_of("total_steps", row): fresh.steps_used(winner)}
            scores.append(row | _more_scores(task, contender, winner, merits) | last)
        for first, second in itertools.combinations(entrants, 2):
            differences.append(_difference(task, first, second, comparisons))
    tuning = [row for tuned in picks for one in tuned for row in one.rows]
    tuning_columns = [*fresh.tables.keys, "task", "contender", *_TUNING_COLUMNS, "chosen"]
    return Findings(
        pd.DataFrame(scores),
        pd.DataFrame(differences, columns=_DIFFERENCE_COLUMNS),
        pd.DataFrame(tuning, columns=tuning_columns),
        fresh.tables,
        searched.tables if searched else None,
        tasks,
        single_runs,
    )


def _within(task: Task, found: estimates.Interval) -> estimates.Interval:
    low, high = within((found.low, found.high), found.value, task.limits)
    return found._replace(low=float(low), high=float(high))


def _more_scores(task: Task, contender: Contender, winner: Setting, merits: Floats) -> Row:
    iqm = _within(task, estimates.interquartile_mean(merits).times(SIGNS[task.better]))
    ends = edges(winner.keys, [setting.keys for setting in contender.grid], contender.tuned)
    own = [f"{k}={spelled(v)}" for k, v in winner.keys.items() if k not in task.shared]
    return {
        **dict(zip(("iqm", "iqm_low", "iqm_high"), iqm, strict=True)),
        "better": task.better,
        "setting": " ".join(word for word in own if word not in contender.name.split()) or None,
        "settings_tried": len(contender.grid),
        "edge": " ".join(f"{key}={end}" for key, end in ends.items()) or None,
    }


class _Entrant(NamedTuple):
    name: str
    merits: Floats
    doubt: float


def _difference(task: Task, first: _Entrant, second: _Entrant, comparisons: int) -> tuple[Any, ...]:
    doubts = first.doubt, second.doubt
    result = duel(first.merits, second.merits, comparisons, doubts, task.is_share)
    winner = {"better": first.name, "worse": second.name}.get(result.verdict)
    return (
        *(task.name, first.name, second.name, task.score, task.better, winner, result.verdict),
        *result.difference.times(SIGNS[task.better]),
        *result.corrected.times(SIGNS[task.better])[1:],
        *(result.p_value, result.p_corrected),
        *estimates.probability_of_improvement(first.merits, second.merits),
        *(result.wins, result.losses, len(first.merits), result.seeds_needed),
    )
